"""Loading torch takes seconds, so what is plainly wrong is refused before it."""

import os
from collections.abc import Sequence
from pathlib import Path

from legged_amp.configs.experiment import check_engine_name
from legged_amp.configs.layers import merge
from legged_amp.configs.loading import UNNAMED
from legged_amp.configs.motion_sources import parse_source
from legged_amp.files import check_exists, exists
from legged_amp.learning.registry import check_learner_name
from legged_amp.paths import check_path
from legged_amp.robots.spec import find_spec, read_spec
from legged_amp.runs.location import check_holds_no_run, find_run
from legged_amp.tasks.names import check_task_name
from legged_amp.training.request import Request


def check_request(request: Request) -> None:
    if request.given is None or int(os.environ.get("WORLD_SIZE", 1)) > 1:  # only the first rank need see the files
        return
    experiment = merge([UNNAMED, *request.given]).experiment
    check_holds_no_run(request.path)
    check_engine_name(experiment.sim)
    check_learner_name(experiment.learner)
    check_task_name(experiment.task)
    if experiment.robot:
        read_spec(find_spec(experiment.robot))
    if experiment.init:  # its own copies of the clips may stand in for files that are gone
        find_run(experiment.init)
    else:
        check_motions(experiment.motions)


def check_motions(motions: Sequence[str]) -> None:
    """Of settings whose paths are absolute by now."""
    sources = [parse_source(text, lambda name: name[:1] == os.sep and exists(Path(name))).source for text in motions]
    if paths := [check_path(source) for source in sources if Path(source).is_absolute()]:
        for path in paths:
            check_exists(path)
        from legged_amp.motion_data.source_files import glance_at

        glance_at(paths)
