"""The clips that an experiment names."""

import logging
import os
from collections.abc import Mapping, Sequence
from functools import partial

from legged_amp.configs.experiment import Experiment
from legged_amp.configs.motion_sources import parse_source
from legged_amp.errors import LeggedAmpError, suggest
from legged_amp.motion_data.clip import Clip
from legged_amp.retargeting.sources import load_clips
from legged_amp.robots.model import Robot
from legged_amp.tasks.registry import task_of

log = logging.getLogger(__name__)


def experiment_clips(experiment: Experiment, robot: Robot, held: Mapping[str, Clip] | None = None) -> list[Clip]:
    flags = experiment.read
    if flags.source_robot == experiment.robot:
        flags = flags.model_copy(update={"source_robot": None})
    synthesize = partial(task_of(experiment).synthetic_clips, experiment, robot)
    # Paths are absolute by now, so nothing in the present folder is meant.
    sources = [
        parse_source(text, lambda name: name[:1] == os.sep and os.access(name, os.F_OK)) for text in experiment.motions
    ]
    clips = load_clips(sources, robot, flags, experiment.retarget, synthesize, held)
    clips = _of_styles(clips, experiment.style_names) if experiment.style_names else clips
    return clips + task_of(experiment).added_clips(experiment, robot, clips)


def _of_styles(clips: list[Clip], styles: Sequence[str]) -> list[Clip]:
    labels = sorted({clip.label for clip in clips if clip.label and clip.weight})
    for style in styles:
        if style not in labels:
            known = suggest(style, labels) if labels else "`legged-amp motions convert --by-gait` labels clips."
            raise LeggedAmpError(f"'styles': no clip with a weight above 0 is labelled '{style}'. {known}")
    kept = [clip for clip in clips if clip.label in (None, *styles)]
    if others := [label for label in labels if label not in styles]:
        log.info(
            "%d clip(s) are left out, since no style is called %.200s.", len(clips) - len(kept), " or ".join(others)
        )
    if len(styles) > 1 and (shared := sum(clip.label is None for clip in kept)):
        log.info("%d clip(s) have no style, and serve every one.", shared)
    return kept
