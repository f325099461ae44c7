"""The robot and the clips that an experiment names."""

from legged_amp.configs.experiment import Experiment
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.synthetic import cover_commands
from legged_amp.retargeting.sources import load_clips
from legged_amp.robots.model import Robot


def experiment_clips(experiment: Experiment, robot: Robot) -> list[Clip]:
    flags = experiment.read
    if flags.source_robot == experiment.robot:
        flags = flags.model_copy(update={"source_robot": None})

    def synthesize(gait: str) -> list[Clip]:
        return cover_commands(robot, gait, experiment.commands, experiment.synthetic.lift)

    return load_clips(experiment.motions, robot, flags, experiment.retarget, synthesize)
