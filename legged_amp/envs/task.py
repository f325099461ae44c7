"""The parts of the locomotion task that need no simulator, on one device."""

from collections.abc import Sequence

import torch
from torch import Tensor

from legged_amp.amp.features import Features
from legged_amp.configs.experiment import Experiment
from legged_amp.envs.commands import CommandSampler
from legged_amp.envs.height_scan import HeightScan
from legged_amp.envs.observations import ActorInterface
from legged_amp.envs.rewards import TaskReward
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.library import Moments, MotionLibrary
from legged_amp.robots.kinematics import CPU, Kinematics
from legged_amp.robots.mirror import Mirror
from legged_amp.robots.model import Robot
from legged_amp.robots.posture import Posture
from legged_amp.sim.ground import Ground
from legged_amp.sim.terrain import make_terrain


class Task:
    def __init__(self, experiment: Experiment, robot: Robot, clips: Sequence[Clip], device: torch.device = CPU) -> None:
        _check_lengths(clips, experiment)
        self.experiment, self.robot, self.device = experiment, robot, device
        self.kinematics = Kinematics(robot, device)
        self.mirror = Mirror(robot) if experiment.mirror else None
        self.library = MotionLibrary(clips, Kinematics(robot), self.mirror, device)
        self.features = Features(robot, experiment.amp.features)
        self.interface = ActorInterface(robot, experiment.policy, experiment.env.control_dt, self.mirror)
        self.has_clock = experiment.policy.clock and experiment.amp.uses_style
        if self.has_clock:
            self.interface.clock.fit(self.library.rhythms, self.kinematics.standing_height)
        self.interface.to(device)
        self.commands = CommandSampler(experiment.commands, device)
        self.reward = TaskReward(experiment.reward, self.interface, self.kinematics.standing_height, self.has_clock)
        levels = experiment.terrain.levels
        self.ground = Ground(make_terrain(levels), device) if levels else None
        self.scan = HeightScan(device) if levels else None
        conditions = [f"command {name}" for name in experiment.commands.ranges] if experiment.amp.conditioned else []
        self.window_labels = self.features.labels + conditions

    def clip_postures(self, moments: Moments, steps: Tensor) -> Posture:
        """The clips at whole control steps from the moments."""
        return Posture(self.library.states(moments, steps.double() * self.experiment.env.control_dt), self.kinematics)

    def clip_windows(self, moments: Moments) -> Tensor:
        """The feature windows that end at the moments."""
        amp = self.experiment.amp
        steps = torch.arange(1 - amp.frames, 1, device=self.device) * amp.spacing
        return self.features(self.clip_postures(moments, steps))

    def sample_clip_windows(self, count: int) -> Tensor:
        """What the discriminator is to call real."""
        after = self.experiment.window_seconds
        if not self.experiment.amp.conditioned:
            return self.clip_windows(self.library.sample(count, after))
        commands = self.commands.moving(count)
        return self.with_command(self.clip_windows(self.library.sample_near(commands, after)), commands)

    def with_command(self, windows: Tensor, command: Tensor) -> Tensor:
        if not self.experiment.amp.conditioned:
            return windows
        return torch.cat([windows, command[:, None].expand(-1, windows.shape[1], -1)], -1)

    def clip_frames(self, moments: Moments) -> tuple[Tensor, Tensor]:
        """The sensor frames, newest first, of a robot that has followed the clips, and the action that goes on."""
        lead = self.experiment.warm_start.lead_seconds / self.experiment.env.control_dt
        steps = -torch.arange(self.interface.history + 1, device=self.device)
        actions = self.interface.action_for(self.clip_postures(moments, steps + lead).state.joint_pos)
        return self.interface.frame_of(self.clip_postures(moments, steps[:-1]), actions[:, 1:]), actions[:, 0]


def _check_lengths(clips: Sequence[Clip], experiment: Experiment) -> None:
    for clip in clips:
        if clip.duration < experiment.window_seconds - 1e-9:
            raise LeggedAmpError(
                f"{clip.origin}: at {clip.duration:.3f} s the clip is shorter than the discriminator's window of "
                f"{experiment.window_seconds:.3f} s. Use a longer clip, or lower amp.frames or amp.spacing."
            )
