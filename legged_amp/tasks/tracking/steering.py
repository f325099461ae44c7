"""A tracking policy has nothing to steer, and its ghost is the reference."""

from legged_amp.tasks.goal import COMMAND_SIZE
from legged_amp.tasks.steering import Script, Steering
from legged_amp.tasks.tracking.performance import Performance


class TrackingSteering(Steering):
    def __init__(self, performance: Performance) -> None:
        super().__init__(COMMAND_SIZE)
        stages = [
            "lead-in" if seconds < 0 else f"{seconds:.1f} s" if seconds <= performance.clip_seconds else "ending"
            for seconds in performance.seconds.tolist()
        ]
        self.script = Script(performance.name, performance.states, performance.control_dt, stages)
