"""The viewer's controls for steering a policy."""

import logging
import math
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np
import torch

from legged_amp import rotations
from legged_amp.configs.experiment import ENGINES, TERRAIN_KINDS, EngineSettings
from legged_amp.deploy.unitree.run_policy import Show
from legged_amp.envs.reference_gaits import ReferenceGait
from legged_amp.errors import LeggedAmpError
from legged_amp.evaluation.rollout import AnyController
from legged_amp.evaluation.show import ShowController
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import GRAVITY
from legged_amp.sim.engines import describe_engine
from legged_amp.sim.terrain.tiles import Tile
from legged_amp.tasks.protocol import Task
from legged_amp.tasks.steering import Command
from legged_amp.viewing.live_drive import LiveDrive, Place
from legged_amp.viewing.staging import looped, placed_beside, points_seen, poses_of
from legged_amp.viewing.take import FPS
from legged_amp.viewing.viewer import SLIDER_KEYS, Stage, within_range

log = logging.getLogger(__name__)

_PUSHES = {"Ahead": 0.0, "Left": math.pi / 2, "Back": math.pi, "Right": -math.pi / 2}
_STEPS_OF_A_KEY, _USUAL_PUSH = 2, 0.3  # the second in the unit of speed that g and the standing height make
_FLAT, _USUAL_LEVEL, _TOP_LEVEL = "flat", 4, 10
_RESTARTS = "the robot starts again from rest"
_SLOW_TO_START = {
    "warp": "Warp compiles its kernels on first use, which takes minutes.",
    "isaacgym": "It takes a while.",
}


class PolicyPanel:
    title = "Policy"

    def __init__(
        self, stage: Stage, controller: AnyController, task: Task, engine: EngineSettings, tile: Tile | None = None
    ) -> None:
        self._stage, self._steering = stage, task.steering()
        self._tile_of = cache(task.landscape.tile)
        tile = tile and self._tile_of(tile.kind, tile.level)
        self._live = LiveDrive(controller, Kinematics(task.robot), engine, tile, self._steering.script)
        kinds = [kind for kind in TERRAIN_KINDS if kind != "own" or task.landscape.own]
        self._show = controller if isinstance(controller, ShowController) else None
        self._requests: deque[Callable[[], None]] = deque()
        self._recent: deque[np.ndarray] = deque(maxlen=FPS)
        self._gaits: dict[Command, ReferenceGait | None] = {}
        self._seconds = self._owed_steps = 0.0
        self.buttons: dict[str, Callable[[object], None]] = {}
        gui, push = stage.gui, _USUAL_PUSH * math.sqrt(GRAVITY * task.motion.kinematics.standing_height)
        with gui.add_folder(self.title) as self.folder:
            self._sliders = [
                gui.add_slider(
                    s.label,
                    min(s.low, s.rest),
                    max(s.high, s.rest + s.step),
                    s.step,
                    s.rest,
                    disabled=s.low == s.high == s.rest,
                )
                for s in self._steering.sliders
            ]
            styles = self._steering.styles
            self._style = gui.add_dropdown("Style", styles) if styles else None
            self._measured = gui.add_text(
                "Measured", "", disabled=True, visible=bool(self._sliders), hint="as the sliders are, over a second"
            )
            self._state = gui.add_text("State", "", disabled=True)
            if self._show:
                self._add_skills(gui, self._show)
            self._push_speed = gui.add_slider("Push, m/s", 0.1, 3.0, 0.1, round(min(3, max(0.1, push)), 1))
            gui.add_button_group("Push it", list(_PUSHES)).on_click(
                lambda event: self._requests.append(partial(self._push, _PUSHES[event.target.value]))
            )
            gui.add_button("Knock it over").on_click(self._requesting(lambda: self._live.drive.knock_over()))
            self._engine = gui.add_dropdown(
                "Engine", _installed_engines(engine), initial_value=engine.name, hint=_RESTARTS
            )
            self._ground = gui.add_dropdown(
                "Ground", [_FLAT, *kinds], initial_value=tile.kind if tile else _FLAT, hint=_RESTARTS
            )
            self._level = gui.add_slider("Level", 1, _TOP_LEVEL, 1, tile.level if tile else _USUAL_LEVEL)
            self._with_ghost = gui.add_checkbox(
                "The clip" if self._steering.script else "Nearest clip", True, hint="as a blue ghost"
            )
            gui.add_button("Restart").on_click(self._requesting(self._restart))
            self._add_keys(gui)

    def advance(self) -> None:
        while self._requests:
            self._requests.popleft()()
        style = self._style.value if self._style else None
        command = self._steering.command([round(within_range(slider), 6) for slider in self._sliders], style)
        self._follow_choice_of_place(command)
        drive = self._live.drive
        self._seconds += 1 / FPS
        self._owed_steps += 1 / FPS / drive.options.control_dt
        while self._owed_steps > 0.5:
            drive.step(torch.tensor([command]).float())
            self._owed_steps -= 1
        if (tile := self._live.place.tile) and not tile.holds(poses_of(drive.posture.state)[0, :2]):
            self._stage.announce("The edge of the tile", f"So {_RESTARTS}.")
            self._restart()
        self._recent.append(self._steering.measured(drive.posture)[0].numpy())
        self._measured.value = ", ".join(f"{value:.2f}" for value in np.mean(self._recent, 0).round(2) + 0.0)
        poses = poses_of(drive.posture.state)
        self._state.value = self._describe(poses[0, :2], style)
        seen = points_seen(drive.posture.state, drive.height_points, tile)
        self._stage.show(poses[0], self._ghost(command, poses), tile=tile, seen=None if seen is None else seen[0])

    def close(self) -> None:
        self._live.close()

    def _add_skills(self, gui: Any, controller: ShowController) -> None:
        """The buttons of the robot's remote."""

        def add(label: str, press: Callable[[Show], None]) -> None:
            self.buttons[label] = self._requesting(lambda: press(controller.of(self._live.drive)))
            gui.add_button(label).on_click(self.buttons[label])

        for skill in (skill for skill in controller.skills if skill.entry["button"]):
            add(f"Perform {skill.entry['name']}", partial(Show.ask_for, skill=skill))
        add("Break off", Show.break_off)
        if not all(skill.entry["button"] for skill in controller.skills):
            add("Get up", controller.rise)

    def _add_keys(self, gui: Any) -> None:
        keys = {"space": ("Stop", self._stop), "R": ("Restart", self._restart)}
        legend = []
        for slider, (more, less) in zip(self._sliders, SLIDER_KEYS, strict=False):
            if not slider.disabled:
                keys[more] = f"{slider.label}: more", partial(_nudge, slider, _STEPS_OF_A_KEY)
                keys[less] = f"{slider.label}: less", partial(_nudge, slider, -_STEPS_OF_A_KEY)
                legend.append(f"**{more} {less}** {slider.label.partition(',')[0].lower()}")
        for key, (label, action) in keys.items():
            gui.add_command(label, hotkey=key).on_trigger(self._requesting(action))
        gui.add_markdown(f"Keys: {', '.join([*legend, '**space** stop', '**R** restart'])}")

    def _requesting(self, action: Callable[[], None]) -> Callable[[object], None]:
        """A key that is pressed while another panel is shown must not act later."""
        return lambda event: self._requests.append(action) if self.folder.visible else None

    def _stop(self) -> None:
        for slider, own in zip(self._sliders, self._steering.sliders, strict=True):
            slider.value = own.rest

    def _restart(self) -> None:
        self._live.drive.restart()

    def _push(self, bearing: float) -> None:
        self._live.drive.push(self._heading + bearing, torch.tensor([within_range(self._push_speed)]))

    @property
    def _heading(self) -> torch.Tensor:
        return rotations.heading(self._live.drive.posture.state.root_quat_w)

    def _follow_choice_of_place(self, command: Command) -> None:
        live = self._live
        try:
            if live.move_if_ready():
                self._stage.announce(f"Now in {live.place}", f"So {_RESTARTS}.")
        except LeggedAmpError as error:
            log.error("%s", error)
            self._stage.announce("It did not start", str(error))
            self._engine.value, self._ground.value = (
                live.place.engine,
                live.place.tile.kind if live.place.tile else _FLAT,
            )
        self._level.visible = is_rough = self._ground.value != _FLAT
        tile = self._tile_of(self._ground.value, int(within_range(self._level))) if is_rough else None
        chosen = Place(self._engine.value, tile)
        if chosen != live.place and not live.next_place:
            live.prepare(chosen, command)
        why = live.next_place and _SLOW_TO_START.get(live.next_place.engine, "")
        waiting = f"Starting {live.next_place}. {why} Until then the robot goes on in {live.place}."
        self._stage.wait_for("place", waiting if live.next_place else None)

    def _describe(self, position: np.ndarray, style: str | None) -> str:
        live = self._live
        x, y = position.round(1) + 0.0
        state = f"{'fallen' if live.drive.is_down else 'upright'} in {live.place}, at {x:.1f}, {y:.1f} m"
        stage = script.stages[script.row_at(live.drive.seconds)] if (script := self._steering.script) else None
        if self._show and (skill := self._show.of(live.drive).skill):
            stage = skill.entry["name"]
        return ", ".join(filter(None, [state, style, stage]))

    def _ghost(self, command: Command, poses: np.ndarray) -> np.ndarray | None:
        if not self._with_ghost.value:
            return None
        if command not in self._gaits:
            self._gaits = {command: self._steering.ghost(command)}
        if script := self._steering.script:
            played = poses_of(script.states[[script.row_at(self._live.drive.seconds)]])
        elif gait := self._gaits[command]:
            played = looped(gait, np.array([self._seconds]))
        else:
            return None
        ghost = placed_beside(played, poses[:, :3], self._heading.numpy(), self._stage.size, turns=not script)[0]
        ghost[2] += tile.height_at(ghost[:2], in_gaps=False) if (tile := self._live.place.tile) else 0
        return ghost


def _nudge(slider: Any, steps: int) -> None:
    slider.value = round(slider.value + steps * slider.step, 6)


def _installed_engines(engine: EngineSettings) -> list[str]:
    found = []
    for name in ENGINES:
        with suppress(LeggedAmpError):
            describe_engine(name, engine.physics.isaacgym_python)
            found.append(name)
    return found
