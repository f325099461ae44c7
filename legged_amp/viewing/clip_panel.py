"""The viewer's controls for playing and scrubbing clips."""

from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from legged_amp.viewing.take import FPS, Take
from legged_amp.viewing.viewer import Stage, within_range

_SPEEDS = {f"{speed:g}x": speed for speed in (0.1, 0.25, 0.5, 1, 2, 4)}
_UNSEEN_S = 1e-9


class ClipPanel:
    title = "Clips"

    def __init__(self, stage: Stage, takes: Mapping[str, Callable[[], Take]]) -> None:
        """Each take is made only when it is chosen."""
        self._stage, self._takes, self._name = stage, dict(takes), next(iter(takes))
        self._take, self._position = takes[self._name](), 0.0
        self._scrubbed_to: deque[float] = deque(maxlen=1)
        gui = stage.gui
        with gui.add_folder(self.title) as self.folder:
            self._choice: Any = gui.add_dropdown("Clip", list(takes))
            self._time = gui.add_slider("Time, s", 0.0, self._duration, 1 / FPS, 0.0)
            self._playing = gui.add_checkbox("Play", True)
            self._speed = gui.add_dropdown("Speed", list(_SPEEDS), initial_value="1x")
            self._frame = gui.add_text("Frame", "", disabled=True)
            self._with_source = gui.add_checkbox(
                "Source", True, hint="as orange lines", visible=self._take.skeleton is not None
            )
        self._time.on_update(self._note_scrub)

    def add(self, name: str, take: Take) -> None:
        """And show it, from its start."""
        self._takes[name], self._name = lambda: take, ""
        self._choice.options = list(self._takes)
        self._choice.value, self._playing.value, self._stage.shown.value = name, True, self.title

    def advance(self) -> None:
        if self._choice.value != self._name:
            self._name = self._choice.value
            self._take, self._position = self._takes[self._name](), 0.0
            self._time.value, self._time.max = 0.0, self._duration
            self._with_source.visible = self._take.skeleton is not None
        take = self._take
        if self._scrubbed_to:
            self._position, self._playing.value = round(self._scrubbed_to.pop() * FPS), False
            # An earlier time may still be on its way to the page, and viser sends only a value that has changed.
            self._time.value = self._position / FPS + _UNSEEN_S
        elif self._playing.value:
            self._position = (self._position + _SPEEDS[self._speed.value]) % len(take.poses)
            self._time.value = int(self._position) / FPS
        frame = int(self._position) % len(take.poses)
        self._frame.value = take.moments[frame]
        skeleton = take.skeleton[frame] if take.skeleton is not None and self._with_source.value else None
        self._stage.show(take.poses[frame], None if take.ghost is None else take.ghost[frame], skeleton)

    @property
    def _duration(self) -> float:
        return (len(self._take.poses) - 1) / FPS

    async def _note_scrub(self, event: Any) -> None:
        """As a coroutine it runs at once, before playing moves the slider on."""
        if event.client:
            self._scrubbed_to.append(within_range(self._time))
