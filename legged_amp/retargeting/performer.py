"""The few points of a source that the retargeting follows, whatever they were read from."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from legged_amp.motion_data.clip import Clip
from legged_amp.robots.frames import Frames
from legged_amp.robots.model import Robot
from legged_amp.robots.roles import ARM_PARTS, CORNERS, SIDES, feet_by_leg, find_roles

BIPED_ROLES = tuple(f"{side}_{part}" for side in SIDES for part in ("hip", "knee", "ankle", "toe", *ARM_PARTS))
QUADRUPED_ROLES = tuple(f"{corner}_{part}" for corner in CORNERS for part in ("hip", "foot"))


@dataclass(frozen=True)
class Performer:
    origin: str
    fps: float
    points: dict[str, np.ndarray]
    """(frames, 3) for each role."""
    leg_length: float
    """Along the bones, from hip to ankle or, for a quadruped, to foot."""
    is_robot: bool
    remarks: tuple[str, ...] = ()
    leg_joints: dict[str, list[np.ndarray]] = field(default_factory=dict)
    """For pictures: all of each leg's joints, from its end up to the hip."""
    may_drift: bool = False
    mapped_profile: str = ""
    """The text of a profile, if the skeleton was mapped by its shape."""
    weight: float = 1.0
    label: str | None = None
    notes: dict[str, np.ndarray] = field(default_factory=dict)
    """Those of a source clip that hold on any robot, such as its licence."""

    @property
    def is_biped(self) -> bool:
        return "left_ankle" in self.points

    @property
    def legs(self) -> tuple[str, ...]:
        return SIDES if self.is_biped else CORNERS

    @property
    def hips(self) -> np.ndarray:
        return self.of_legs("hip")

    @property
    def ends(self) -> np.ndarray:
        return self.of_legs("ankle" if self.is_biped else "foot")

    def of_legs(self, part: str) -> np.ndarray:
        """(frames, legs, 3)"""
        return np.stack([self.points[f"{leg}_{part}"] for leg in self.legs], 1)


def performer_of_clip(clip: Clip, robot: Robot) -> Performer:
    frames = Frames.of(robot, clip.joint_pos, clip.root_pos, clip.root_turn.as_matrix())
    points = {role: frames.link_origin(link) for role, link in find_roles(robot).items()}
    legs, lengths = feet_by_leg(robot), []
    for leg, index in legs.items():
        foot = robot.feet[index]
        if len(legs) == 2:
            turn = Frames.at_default(robot).turns[0, foot.body]
            toe = np.array(foot.pos) + turn[0] * max(0.05, *(np.subtract(foot.spheres, foot.pos) @ turn[0]))
            points[f"{leg}_toe"] = frames.point(foot.body, toe)
        else:
            points[f"{leg}_foot"] = frames.point(foot.body, foot.pos)
        chain = [points[f"{leg}_{part}"] for part in ("hip", "knee", "ankle" if len(legs) == 2 else "foot")]
        lengths.append(chain_length(chain))
    kept: dict[str, Any] = {"weight": clip.weight, "label": clip.label, "notes": _lasting_notes(clip)}
    return Performer(clip.origin, clip.fps, points, float(np.mean(lengths)), is_robot=True, **kept)


def _lasting_notes(clip: Clip) -> dict[str, np.ndarray]:
    """Texts and single values. Arrays of numbers go by the old frames, joints or feet."""
    return {
        key: value
        for key, value in clip.notes.items()
        if key != "quality" and (value.size == 1 or (value.dtype.kind in "US" and len(value) != len(clip.root_pos)))
    }


def chain_length(points: list[np.ndarray]) -> float:
    return float(np.median(np.linalg.norm(np.diff(points, axis=0), axis=-1).sum(0)))
