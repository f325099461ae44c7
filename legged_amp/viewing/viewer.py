"""The live viewer's page: a robot that stays in the middle, a floor that moves under it, and a panel."""

import io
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
from legged_amp.viewing.shapes import robot_shapes
from legged_amp.viewing.take import FPS, frames_of, size_of

_CELL_M = 0.5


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
        self.server.on_client_connect(self._aim_camera)

    def show(self, pose: np.ndarray, ghost: np.ndarray | None = None, skeleton: np.ndarray | None = None) -> None:
        origin = pose[:3] * (1, 1, 0)
        with self.server.atomic():
            self._floor.position = -origin % (2 * _CELL_M)
            for (whole, bodies), own in ((self._robot, pose), (self._ghost, ghost)):
                whole.visible = own is not None
                if own is not None:
                    frames = frames_of(self.robot, own[None])
                    for body, place, quat in zip(bodies, frames.origins[0], as_quat(frames.turns[0]), strict=True):
                        body.position, body.wxyz = place - origin, quat
            self._bones.visible = skeleton is not None
            if skeleton is not None:
                self._bones.points = (skeleton - origin).astype(np.float32)

    def close(self) -> None:
        with redirect_stdout(io.StringIO()):
            self.server.stop()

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
        client.camera.fov = 0.6
        client.camera.position = self.size * np.array([2.3, -2.7, 1.3])
        client.camera.look_at = self.size * np.array([0.2, 0.35, 0.45])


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
