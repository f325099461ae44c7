"""The viewer's controls: one panel steers a policy, and one scrubs clips."""

import logging
import math
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import torch

from legged_amp import rotations
from legged_amp.configs.experiment import EngineSettings
from legged_amp.envs.reference_gaits import ReferenceGait
from legged_amp.envs.starts import exam_starts
from legged_amp.envs.tasks.protocol import Task
from legged_amp.errors import LeggedAmpError
from legged_amp.evaluation.rollout import AnyController, Drive, evaluation_options
from legged_amp.robots.kinematics import Kinematics
from legged_amp.sim.engines import ENGINES, describe_engine
from legged_amp.viewing.staging import looped, placed_beside, poses_of
from legged_amp.viewing.take import FPS, Take
from legged_amp.viewing.viewer import Stage

log = logging.getLogger(__name__)

_PUSHES = {"Ahead": 0.0, "Left": math.pi / 2, "Back": math.pi, "Right": -math.pi / 2}


class PolicyPanel:
    title = "Policy"

    def __init__(self, stage: Stage, controller: AnyController, task: Task, engine: EngineSettings) -> None:
        self._stage, self._controller, self._settings = stage, controller, engine
        self._steering, self._kinematics = task.steering(), Kinematics(task.robot)
        self._clicks: deque[str] = deque()
        self._recent: deque[np.ndarray] = deque(maxlen=FPS)
        self._gaits: dict[tuple[float, ...], ReferenceGait | None] = {}
        self._drive, self._engine_in_use = self._start(engine.name), engine.name
        self._seconds = self._owed_steps = 0.0
        gui = stage.gui
        with gui.add_folder(self.title) as self.folder:
            self._sliders = [
                gui.add_slider(s.label, min(s.low, 0), max(s.high, 0.05), 0.05, 0.0, disabled=s.low == s.high == 0)
                for s in self._steering.sliders
            ]
            styles = self._steering.styles
            self._style = gui.add_dropdown("Style", styles) if styles else None
            self._measured = gui.add_text("Measured", "", disabled=True, hint="as the sliders are, over a second")
            self._state = gui.add_text("State", "", disabled=True)
            self._push = gui.add_slider("Push, m/s", 0.1, 3.0, 0.1, 1.0)
            gui.add_button_group("Push it", list(_PUSHES)).on_click(
                lambda event: self._clicks.append(event.target.value)
            )
            self._engine = gui.add_dropdown("Engine", _installed_engines(engine), initial_value=engine.name)
            self._with_ghost = gui.add_checkbox("Nearest clip", True, hint="as a blue ghost")
            gui.add_button("Restart").on_click(lambda event: self._clicks.append("Restart"))

    def advance(self) -> None:
        if self._engine.value != self._engine_in_use:
            self._switch_engine(self._engine.value)
        values = [round(slider.value, 2) for slider in self._sliders]
        style = self._style.value if self._style else None
        drive, command = self._drive, self._steering.command(values, style)
        heading = rotations.heading(drive.posture.state.root_quat_w)
        while self._clicks:
            click = self._clicks.popleft()
            drive.push(
                heading + _PUSHES[click], torch.tensor([self._push.value])
            ) if click in _PUSHES else drive.restart()
        self._seconds += 1 / FPS
        self._owed_steps += 1 / FPS / drive.options.control_dt
        while self._owed_steps > 0.5:
            drive.step(torch.tensor([command]).float())
            self._owed_steps -= 1
        self._recent.append(self._steering.measured(drive.posture)[0].numpy())
        self._measured.value = ", ".join(f"{value:.2f}" for value in np.mean(self._recent, 0).round(2) + 0.0)
        poses = poses_of(drive.posture.state)
        x, y = poses[0, :2].round(1) + 0.0
        where = f"{'fallen' if drive.fell else 'upright'} in {self._engine_in_use}, at {x:.1f}, {y:.1f} m"
        self._state.value = f"{where}, {style}" if style else where
        self._stage.show(poses[0], self._ghost(command, poses, heading.numpy()))

    def close(self) -> None:
        self._drive.close()

    def _ghost(self, command: tuple[float, ...], poses: np.ndarray, heading: np.ndarray) -> np.ndarray | None:
        if not self._with_ghost.value:
            return None
        if command not in self._gaits:
            self._gaits = {command: self._steering.ghost(command)}
        if gait := self._gaits[command]:
            return placed_beside(looped(gait, np.array([self._seconds])), poses[:, :3], heading, self._stage.size)[0]
        return None

    def _start(self, engine: str) -> Drive:
        options, start = (
            evaluation_options(replace(self._settings, name=engine), 1),
            exam_starts(self._kinematics, 1, 1),
        )
        return Drive(self._controller, self._kinematics, engine, options, start, self._settings.evaluation_delay)

    def _switch_engine(self, engine: str) -> None:
        self._state.value = f"starting {engine}"
        try:
            started = self._start(engine)
        except LeggedAmpError as error:
            log.error("%s", error)
            self._engine.value = self._engine_in_use
            return
        self._drive.close()
        self._drive, self._engine_in_use = started, engine


class ClipPanel:
    title = "Clips"

    def __init__(self, stage: Stage, takes: Mapping[str, Callable[[], Take]]) -> None:
        """Each take is made only when it is chosen."""
        self._stage, self._takes, self._name = stage, takes, next(iter(takes))
        self._take = takes[self._name]()
        gui = stage.gui
        with gui.add_folder(self.title) as self.folder:
            self._choice = gui.add_dropdown("Clip", list(takes))
            self._time = gui.add_slider("Time, s", 0.0, self._duration, 1 / FPS, 0.0)
            self._playing = gui.add_checkbox("Play", True)
            self._frame = gui.add_text("Frame", "", disabled=True)
            self._with_source = gui.add_checkbox(
                "Source", True, hint="as orange lines", visible=self._take.skeleton is not None
            )
        self._time.on_update(self._pause_if_scrubbed)

    def advance(self) -> None:
        if self._choice.value != self._name:
            self._name = self._choice.value
            self._take = self._takes[self._name]()
            self._time.value, self._time.max = 0.0, self._duration
        take = self._take
        frame = (round(self._time.value * FPS) + self._playing.value) % len(take.poses)
        if self._playing.value:
            self._time.value = frame / FPS
        self._frame.value = take.captions[frame][0].rpartition(" ")[2]
        skeleton = take.skeleton[frame] if take.skeleton is not None and self._with_source.value else None
        self._stage.show(take.poses[frame], skeleton=skeleton)

    @property
    def _duration(self) -> float:
        return (len(self._take.poses) - 1) / FPS

    def _pause_if_scrubbed(self, event: object) -> None:
        if getattr(event, "client", None):
            self._playing.value = False


def _installed_engines(engine: EngineSettings) -> list[str]:
    found = []
    for name in ENGINES:
        with suppress(LeggedAmpError):
            describe_engine(name, engine.physics.isaacgym_python)
            found.append(name)
    return found
