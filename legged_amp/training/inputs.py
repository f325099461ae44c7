"""The robot and the clips that an experiment names."""

from functools import partial

from legged_amp.configs.experiment import Experiment
from legged_amp.envs.tasks.registry import find_task
from legged_amp.motion_data.clip import Clip
from legged_amp.retargeting.sources import load_clips
from legged_amp.robots.model import Robot


def experiment_clips(experiment: Experiment, robot: Robot) -> list[Clip]:
    flags = experiment.read
    if flags.source_robot == experiment.robot:
        flags = flags.model_copy(update={"source_robot": None})
    synthesize = partial(find_task(experiment.task).synthetic_clips, experiment, robot)
    return load_clips(experiment.motions, robot, flags, experiment.retarget, synthesize)
