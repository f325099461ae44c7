"""The few points of a source that the retargeting follows, whatever they were read from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.skeletons.skeleton import unit
from legged_amp.retargeting.anatomy import Anatomy
from legged_amp.robots.frames import Frames
from legged_amp.robots.model import Robot
from legged_amp.robots.roles import ARM_PARTS, CORNERS, SIDES

PALM_LEGS = 0.1  # from the wrist to the middle of the hand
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
    hands: dict[str, list[np.ndarray]] = field(default_factory=dict)
    """For each side that shows it: points beside the wrist, towards the elbow's crook, the fingers and the thumb."""
    first_frame: int = 0
    frames_for_one: int = 1
    """In its file, of which a start may be left out, and between whose frames others may be added."""

    def in_the_file(self, frames: np.ndarray) -> np.ndarray:
        return self.first_frame + (frames / self.frames_for_one).round().astype(int)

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

    def palm(self, side: str) -> np.ndarray:
        wrist, elbow = self.points[f"{side}_hand"], self.points[f"{side}_elbow"]
        return self.hands[side][1] if side in self.hands else wrist + PALM_LEGS * self.leg_length * unit(wrist - elbow)

    def moved(self, change: Callable[[np.ndarray], np.ndarray], *remarks: str, **others: Any) -> "Performer":
        """With that change to the track of every point."""
        return replace(
            self,
            points={role: change(track) for role, track in self.points.items()},
            leg_joints={leg: list(map(change, tracks)) for leg, tracks in self.leg_joints.items()},
            hands={side: list(map(change, tracks)) for side, tracks in self.hands.items()},
            remarks=(*self.remarks, *filter(None, remarks)),
            **others,
        )


def performer_of_clip(clip: Clip, robot: Robot) -> Performer:
    frames = Frames.of(robot, clip.joint_pos, clip.root_pos, clip.root_turn.as_matrix())
    anatomy = Anatomy(robot)
    points = {role: frames.link_origin(link) for role, link in anatomy.roles.items()}
    legs, lengths = anatomy.feet, []
    for leg, index in legs.items():
        foot = robot.feet[index]
        if len(legs) == 2:
            turn = anatomy.pose.turns[0, foot.body]
            toe = np.array(foot.pos) + turn[0] * max(0.05, *(np.subtract(foot.spheres, foot.pos) @ turn[0]))
            points[f"{leg}_toe"] = frames.point(foot.body, toe)
        chain = [points[f"{leg}_{part}"] for part in ("hip", "knee", "ankle" if len(legs) == 2 else "foot")]
        lengths.append(chain_length(chain))
    hands, turns = {}, frames.turns @ anatomy.pose.turns.mT
    for side, arm in anatomy.arms.items():
        forearm, hand = (turns[:, robot.joints[joint].body] for joint in (arm.elbow, [arm.elbow, *arm.wrist][-1]))
        directions = forearm @ arm.crook, hand @ arm.fore, hand @ arm.crook
        hands[side] = [points[f"{side}_hand"] + PALM_LEGS * anatomy.leg_length * direction for direction in directions]
    kept: dict[str, Any] = {"weight": clip.weight, "label": clip.label, "notes": _lasting_notes(clip)}
    return Performer(clip.origin, clip.fps, points, float(np.mean(lengths)), is_robot=True, hands=hands, **kept)


def _lasting_notes(clip: Clip) -> dict[str, np.ndarray]:
    """Texts and single values. Arrays of numbers go by the old frames, joints or feet."""
    return {
        key: value
        for key, value in clip.notes.items()
        if key != "quality" and (value.size == 1 or (value.dtype.kind in "US" and len(value) != len(clip.root_pos)))
    }


def chain_length(points: list[np.ndarray]) -> float:
    return float(np.median(np.linalg.norm(np.diff(points, axis=0), axis=-1).sum(0)))
