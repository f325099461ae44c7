"""From a request to a finished run, on every rank. The command line and the API both come here."""

import logging
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager

from legged_amp.errors import InterruptedBySignal
from legged_amp.learning.hardware import sole_use_of_torch
from legged_amp.motion_data.clip import Clip
from legged_amp.runs.folder import RunFolder
from legged_amp.tasks.exam import Figures, Summary
from legged_amp.training.preparation import Prepared, prepare_new, prepare_resumed
from legged_amp.training.ranks import Ranks
from legged_amp.training.request import Request
from legged_amp.training.status import Reporter

log = logging.getLogger(__name__)


def launch(
    request: Request,
    reporting: Callable[[bool], AbstractContextManager[Reporter]],
    held: Mapping[str, Clip] | None = None,
) -> tuple[Summary, Figures | None]:
    """``reporting`` is told whether this is the first rank, which alone gets figures. ``held`` are clips in memory."""

    def prepare() -> tuple[RunFolder, bool, Prepared]:
        folder = RunFolder(request.path)
        if request.given is None:
            return folder, True, prepare_resumed(folder, request.name_or_path, request.overrides)
        folder.check_unused()
        if request.asks_to_resume:
            log.info("%s holds no run to resume, so a new one starts there.", folder.path)
        return folder, False, prepare_new(request.given, held)

    ranks = Ranks()
    with sole_use_of_torch(), ranks.joined():
        folder, resumes, prepared = ranks.from_first(prepare)
        from legged_amp.training.job import train  # its libraries take seconds, which a refusal need not wait for

        on_ranks = f" with {ranks.size} ranks" * (ranks.size > 1)
        log.info(
            "Training %s on %d clip(s)%s, in %s", prepared.task.robot.name, len(prepared.clips), on_ranks, folder.path
        )
        try:
            with reporting(ranks.is_first) as report:
                return prepared.task.summary, train(prepared, folder, resumes, ranks, report)
        except InterruptedBySignal:
            log.info("Stopped, with a checkpoint in %s. Add --resume to go on.", folder.path)
            raise
