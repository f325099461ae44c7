"""A motion file that is dropped on the viewer's page, or opened with its button."""

import logging
from collections import deque
from collections.abc import Callable
from multiprocessing.pool import AsyncResult, ThreadPool
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from legged_amp.errors import LeggedAmpError
from legged_amp.viewing.clip_panel import ClipPanel
from legged_amp.viewing.take import Take
from legged_amp.viewing.viewer import MOST_UPLOAD_BYTES, TOO_LARGE, Stage

log = logging.getLogger(__name__)


class Dropping:
    """The take is made in a thread, so that the robot goes on meanwhile. It then joins the clips."""

    def __init__(self, stage: Stage, clips: ClipPanel, take_of: Callable[[Path], Take]) -> None:
        self._stage, self._clips, self._take_of = stage, clips, take_of
        self._files: deque[Any] = deque(maxlen=1)
        self._job: tuple[str, AsyncResult[Take]] | None = None
        self._worker = ThreadPool(1)  # a daemon, so that Ctrl-C does not wait for it
        button = stage.gui.add_upload_button("Open a motion file", hint="or drop one on the page", order=0.5)
        button.on_upload(lambda event: self._files.append(button.value))

    def advance(self) -> None:
        if self._job is None and self._files:
            file = self._files.pop()
            name = "".join(c if c.isalnum() or c in "._- " else "_" for c in file.name[-100:]).lstrip(".") or "motion"
            self._job = name, self._worker.apply_async(self._performed, (name, file.content))
            self._stage.wait_for("file", f"Reading {name}. A long motion takes a while.")
        elif self._job and self._job[1].ready():
            (name, result), self._job = self._job, None
            self._stage.wait_for("file", None)
            try:
                self._clips.add(name, result.get())
            except LeggedAmpError as error:
                log.error("%s", error)
                self._stage.announce("It cannot be shown", str(error))

    def close(self) -> None:
        self._worker.terminate()

    def _performed(self, name: str, content: bytes) -> Take:
        if len(content) > MOST_UPLOAD_BYTES:
            raise LeggedAmpError(f"{name}: {TOO_LARGE}")
        with TemporaryDirectory() as folder:
            (path := Path(folder, name)).write_bytes(content)
            try:
                return self._take_of(path)
            except LeggedAmpError as error:
                raise LeggedAmpError(str(error).replace(str(path.resolve()), name).replace(str(path), name)) from error
