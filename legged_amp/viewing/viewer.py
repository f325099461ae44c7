"""The live viewer's page: a robot that stays in the middle, a floor that moves under it, and a panel."""

import io
import math
import socket
import time
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any, Protocol

import numpy as np
import viser

from legged_amp.errors import LeggedAmpError
from legged_amp.robots.frames import as_quat
from legged_amp.robots.meshes import Mesh
from legged_amp.robots.model import Robot
from legged_amp.sim.terrain.tiles import Tile
from legged_amp.viewing.shapes import robot_shapes
from legged_amp.viewing.take import FPS, frames_of, size_of

_CELL_M = 0.5
_GROUND_COLOUR = (176, 168, 150)
_CAMERA_CLIMB = 0.1  # the share of a change in the ground's height that is followed in a frame
_NOTICE_SECONDS = 8
_PHONE_ASPECT = 0.7
_HALF_VIEW, _LEAST_ASPECT = 0.31, 1.15  # a tangent; and the width, in heights, that holds the robot and its ghost


class Stage:
    def __init__(self, robot: Robot, host: str, port: int) -> None:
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
        self.server.on_client_connect(self._aim_camera)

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


def play(stage: Stage, panels: Sequence[Panel]) -> None:
    """Until Ctrl-C. Controls are read here, once a frame, so no engine is touched from another thread."""
    by_title = {panel.title: panel for panel in panels}
    choice = stage.gui.add_dropdown("Show", list(by_title), visible=len(panels) > 1, order=0)
    while True:
        started, shown = time.monotonic(), by_title[choice.value]
        for panel in panels:
            panel.folder.visible = panel is shown
        if stage.server.get_clients():
            shown.advance()
        time.sleep(max(0.002, started + 1 / FPS - time.monotonic()))


def within_range(slider: Any) -> float:
    """Its value. A number that is typed beside a slider can be past its ends, and is put back."""
    value = slider.value
    if (bounded := min(max(value, slider.min), slider.max)) != value:
        slider.value = bounded
    return bounded
