"""The viewer's robot, which goes on while its next engine or ground is made ready."""

from dataclasses import dataclass, replace
from multiprocessing.pool import AsyncResult, ThreadPool

import torch

from legged_amp.configs.experiment import EngineSettings
from legged_amp.evaluation.rollout import AnyController, Drive
from legged_amp.robots.kinematics import Kinematics
from legged_amp.sim.terrain.tiles import Tile
from legged_amp.tasks.steering import Command, Script
from legged_amp.viewing.staging import drive_from_rest


@dataclass(frozen=True)
class Place:
    engine: str
    tile: Tile | None

    def __str__(self) -> str:
        return f"{self.engine}, on {self.tile.kind} {self.tile.level}" if self.tile else self.engine


class LiveDrive:
    def __init__(
        self,
        controller: AnyController,
        kinematics: Kinematics,
        engine: EngineSettings,
        tile: Tile | None,
        script: Script | None,
    ) -> None:
        self._controller, self._kinematics, self._engine, self._script = controller, kinematics, engine, script
        self.drive, self.place = drive_from_rest(controller, kinematics, engine, tile, script), Place(engine.name, tile)
        self.next_place: Place | None = None
        self._next_drive: AsyncResult[Drive] | None = None
        # One lasting daemon: an engine's workers die with the thread that started them, and Ctrl-C must not wait.
        self._builder = ThreadPool(1)

    def prepare(self, place: Place, command: Command) -> None:
        self.next_place, self._next_drive = place, self._builder.apply_async(self._warmed_up, (place, command))

    def move_if_ready(self) -> bool:
        """Raises what preparing raised, and then stays where it is."""
        if not (self.next_place and self._next_drive and self._next_drive.ready()):
            return False
        place, self.next_place = self.next_place, None
        drive = self._next_drive.get()
        self.drive.close()
        self.drive, self.place = drive, place
        return True

    def close(self) -> None:
        self._builder.terminate()
        self.drive.close()

    def _warmed_up(self, place: Place, command: Command) -> Drive:
        drive = drive_from_rest(
            self._controller, self._kinematics, replace(self._engine, name=place.engine), place.tile, self._script
        )
        drive.step(torch.tensor([command]).float())  # Warp compiles on its first step
        drive.restart()
        return drive
