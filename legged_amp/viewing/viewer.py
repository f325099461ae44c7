"""The live viewer's page: a robot that stays in the middle, a floor that moves under it, and a panel."""

import html
import io
import json
import math
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import viser
from viser._messages import RunJavascriptMessage

from legged_amp.errors import LeggedAmpError
from legged_amp.files import MIB
from legged_amp.robots.frames import as_quat
from legged_amp.robots.meshes import Mesh
from legged_amp.robots.model import Robot
from legged_amp.sim.terrain.tiles import Tile
from legged_amp.viewing.shapes import robot_shapes
from legged_amp.viewing.take import FPS, frames_of, size_of

MOST_UPLOAD_BYTES = 256 * MIB
TOO_LARGE = "The file is past the page's limit of 256 MiB. Give it to `legged-amp play` instead."
SLIDER_KEYS = (("I", "K"), ("U", "O"), ("J", "L"))  # more and less of each; viser's camera has WASD and the arrows
_CELL_M = 0.5
_GROUND_COLOUR = (176, 168, 150)
_CAMERA_CLIMB = 0.1  # the share of a change in the ground's height that is followed in a frame
_NOTICE_SECONDS = 8
_PHONE_ASPECT, _RESHAPED_BY = 0.7, 0.1
_HALF_VIEW, _LEAST_ASPECT = 0.31, 1.15  # a tangent; and the width, in heights, that holds the robot and its ghost


class Stage:
    def __init__(self, robot: Robot, host: str, port: int, name: str = "") -> None:
        """``name`` is of the run or the clip."""
        self.robot, self.size = robot, size_of(robot)
        with redirect_stdout(io.StringIO()):  # its banner
            self.server = viser.ViserServer(host, port, label="legged-amp", verbose=False)
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.server.get_port()}"
        self.gui: Any = self.server.gui  # its handles' values are typed as read-only, and are not
        scene = self.server.scene
        # Sharing would open a tunnel to the outside.
        self.gui.configure_theme(control_width="large", show_share_button=False, show_logo=False)
        self.gui.main_panel.dock_right()
        self._floor = scene.add_grid("/floor", 30, 30, cell_size=_CELL_M, section_size=2 * _CELL_M)
        shapes = robot_shapes(robot)
        self._robot, self._ghost = self._add_robot("robot", shapes, False), self._add_robot("ghost", shapes, True)
        self._bones = scene.add_line_segments(
            "/source", np.zeros((1, 2, 3)), (242, 128, 26), thickness=0.02 * self.size, visible=False
        )
        self._seen = scene.add_point_cloud(
            "/seen", np.zeros((1, 3)), (230, 64, 38), point_size=0.02 * self.size, point_shape="circle", visible=False
        )
        self._tile: Tile | None = None
        self._terrain, self._ground_height = scene.add_frame("/terrain", show_axes=False), 0.0
        self._aspects: dict[int, float] = {}
        self._waits: dict[str, str] = {}
        title = ", ".join(filter(None, [name, f"on the {robot.name}" if name else robot.name]))
        self.gui.add_html(_paragraph(title, "font-weight: 600"), order=-2)
        self._waiting = self.gui.add_html("", order=-1)
        self.shown: Any = self.gui.add_dropdown("Show", [""], order=0)
        self.gui.add_button("Aim the camera", order=0.6).on_click(lambda event: self._aspects.clear())
        keys = ["space", "R", *(key for pair in SLIDER_KEYS for key in pair)]
        options = {"title": f"{title}: legged-amp", "keys": keys, "mostBytes": MOST_UPLOAD_BYTES, "tooLarge": TOO_LARGE}
        script = Path(__file__).with_name("page.js").read_text(encoding="utf-8")
        # viser has no public way to run a script.
        once = f"if (!window.leggedAmp) {{ const options = (window.leggedAmp = {json.dumps(options)});\n{script} }}"
        self.gui._websock_interface.queue_message(RunJavascriptMessage(once))

    def show(
        self,
        pose: np.ndarray,
        ghost: np.ndarray | None = None,
        skeleton: np.ndarray | None = None,
        tile: Tile | None = None,
        seen: np.ndarray | None = None,
    ) -> None:
        origin = np.array([*pose[:2], self._follow_ground(tile, pose[:2])])
        with self.server.atomic():
            self._floor.visible, self._terrain.visible = tile is None, tile is not None
            self._floor.position, self._terrain.position = -origin % (2 * _CELL_M), -origin
            for (whole, bodies), own in ((self._robot, pose), (self._ghost, ghost)):
                whole.visible = own is not None
                if own is not None:
                    frames = frames_of(self.robot, own[None])
                    for body, place, quat in zip(bodies, frames.origins[0], as_quat(frames.turns[0]), strict=True):
                        body.position, body.wxyz = place - origin, quat
            self._seen.visible = seen is not None
            if seen is not None:
                self._seen.points = (seen - origin + (0, 0, 0.005)).astype(np.float32)
            self._bones.visible = skeleton is not None
            if skeleton is not None:
                self._bones.points = (skeleton - origin).astype(np.float32)

    def announce(self, title: str, text: str) -> None:
        for client in self.server.get_clients().values():
            client.add_notification(title, text, auto_close_seconds=_NOTICE_SECONDS)

    def wait_for(self, what: str, text: str | None) -> None:
        """Say what is being made ready, until it is called again with None."""
        self._waits = {key: said for key, said in (self._waits | {what: text or ""}).items() if said}
        self._waiting.content = "".join(_paragraph(said, "color: #b45309") for said in self._waits.values())

    def aim_cameras(self) -> None:
        """Of pages that are new, or whose shape has changed."""
        for number, client in self.server.get_clients().items():
            if abs(self._aspects.get(number, 0) / client.camera.aspect - 1) > _RESHAPED_BY:
                self._aspects[number] = client.camera.aspect
                self._aim_camera(client)

    def close(self) -> None:
        with redirect_stdout(io.StringIO()):
            self.server.stop()

    def _follow_ground(self, tile: Tile | None, position: np.ndarray) -> float:
        """Draws a new tile. Returns the height that the camera takes for the floor's."""
        is_new, self._tile = tile is not self._tile, tile
        if tile and is_new:
            self.server.scene.add_mesh_simple("/terrain/mesh", *tile.mesh(), color=_GROUND_COLOUR, flat_shading=True)
        height = float(tile.height_at(position, in_gaps=False)) if tile else 0.0
        self._ground_height = height if is_new else self._ground_height + _CAMERA_CLIMB * (height - self._ground_height)
        return self._ground_height

    def _add_robot(self, name: str, shapes: Sequence[Mesh], is_ghost: bool) -> tuple[Any, list[Any]]:
        scene = self.server.scene
        whole = scene.add_frame(f"/{name}", show_axes=False, visible=False)
        bodies = [scene.add_frame(f"/{name}/{index}", show_axes=False) for index in range(len(self.robot.bodies))]
        for index, shape in enumerate(shapes):
            red, green, blue = (70, 140, 240) if is_ghost else (int(30 + 190 * part) for part in shape.colour)
            looks: dict[str, Any] = {"color": (red, green, blue), "opacity": 0.45 if is_ghost else None}
            scene.add_mesh_simple(
                f"/{name}/{shape.body}/{index}", shape.vertices, shape.faces, flat_shading=True, **looks
            )
        return whole, bodies

    def _aim_camera(self, client: viser.ClientHandle) -> None:
        """The field of view is vertical, so on a narrow page it is widened. A phone's panel covers the lower half."""
        half_view = _HALF_VIEW * max(1, _LEAST_ASPECT / client.camera.aspect)
        lowered = 2.3 * half_view * (client.camera.aspect < _PHONE_ASPECT)
        client.camera.fov = 2 * math.atan(half_view)
        client.camera.position = self.size * np.array([2.3, -2.7, 1.3])
        client.camera.look_at = self.size * np.array([0.2, 0.35, 0.45 - lowered])


def _paragraph(text: str, style: str) -> str:
    return (
        f'<p style="margin: 0.3em 0.8em; font-size: 0.85em; overflow-wrap: anywhere; {style}">{html.escape(text)}</p>'
    )


class Panel(Protocol):
    """Some controls, and what they put on the stage."""

    title: str
    folder: Any

    def advance(self) -> None:
        """By one frame."""


def check_address(host: str, port: int) -> None:
    """viser would wait for ever on an address that it cannot bind."""
    try:
        family, *_, address = socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)[0]
        with socket.socket(family) as trial:
            trial.bind(address)
    except (OSError, UnicodeError) as error:
        raise LeggedAmpError(
            f"--host {host}: cannot be listened on ({error}). Give an address of this machine."
        ) from error
    if not 1024 <= port < 64_000:
        raise LeggedAmpError(f"--port {port}: is outside 1024 to 63999. Choose another.")


def play(stage: Stage, panels: Sequence[Panel], each_frame: Callable[[], None]) -> None:
    """Until Ctrl-C. Controls are read here, once a frame, so no engine is touched from another thread."""
    by_title = {panel.title: panel for panel in panels}
    stage.shown.options, stage.shown.visible = list(by_title), len(panels) > 1
    while True:
        started, shown = time.monotonic(), by_title[stage.shown.value]
        for panel in panels:
            panel.folder.visible = panel is shown
        if stage.server.get_clients():
            stage.aim_cameras()
            shown.advance()
        each_frame()
        time.sleep(max(0.002, started + 1 / FPS - time.monotonic()))


def within_range(slider: Any) -> float:
    """Its value. A number that is typed beside a slider can be past its ends, and is put back."""
    value = slider.value
    if (bounded := min(max(value, slider.min), slider.max)) != value:
        slider.value = bounded
    return bounded
