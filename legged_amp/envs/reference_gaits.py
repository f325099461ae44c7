"""The clips as a yardstick for a rollout."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor

from legged_amp.motion_data.analysis.gait import Gait, measure_gait
from legged_amp.motion_data.analysis.segments import split_into_segments, twist_distance
from legged_amp.motion_data.analysis.strides import Stride, find_strides
from legged_amp.motion_data.clip import Clip
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.mirror import Mirror
from legged_amp.robots.state import RobotState

_POSES_AT_ONCE = 20_000
_MOST_POSES = 50_000
_MOST_TRIED = 40


@dataclass(frozen=True)
class ReferenceGait:
    name: str
    gait: Gait
    states: RobotState


class ReferenceGaits:
    def __init__(self, clips: Sequence[Clip], kinematics: Kinematics, mirror: Mirror | None) -> None:
        self.kinematics, self._mirror = kinematics, mirror
        self._clips, self._names = clips, [Path(clip.origin).name for clip in clips]
        self.segments = split_into_segments(clips, kinematics, mirror)
        self.twists = torch.stack([segment.twist for segment in self.segments])
        self._measured: dict[int, ReferenceGait] = {}
        used = [clip for clip in clips if clip.weight]
        stride = 1 + sum(len(clip.joint_pos) for clip in used) // _MOST_POSES
        poses = torch.cat([torch.tensor(clip.joint_pos[::stride], dtype=torch.float32) for clip in used])
        self._poses = torch.cat([poses, mirror.joints(poses)]) if mirror else poses

    @cached_property
    def strides(self) -> list[Stride]:
        """Of a biped."""
        return find_strides(self._clips, Kinematics(self.kinematics.robot, dtype=torch.float64), self._mirror)

    def nearest_gait(self, command: Tensor, travelling: bool = False) -> ReferenceGait | None:
        """The stretch of clip nearest in velocity that steps steadily. A shuffle serves only if none does."""
        unsteady = None
        for tried, index in enumerate(twist_distance(self.twists, command).argsort(stable=True).tolist()):
            found = self.gait_of(index)
            if travelling and not found.gait.travels:
                continue
            if found.gait.is_steady:
                return found
            unsteady = unsteady or (found if found.gait.is_stepping else None)
            if unsteady and tried >= _MOST_TRIED:
                break
        return unsteady

    def gait_of(self, index: int) -> ReferenceGait:
        """Of one of the ``segments``."""
        if index not in self._measured:
            segment = self.segments[index]
            name, states = self._names[segment.clip] + " (mirrored)" * segment.mirrored, segment.states(self._mirror)
            self._measured[index] = ReferenceGait(
                name, measure_gait(states, segment.source.fps, self.kinematics), states
            )
        return self._measured[index]

    def pose_error(self, joint_pos: Tensor) -> float:
        """Mean over frames of the RMS joint distance to the nearest clip frame."""
        return float(self.pose_distances(joint_pos).mean()) / joint_pos.shape[-1] ** 0.5

    def pose_distances(self, joint_pos: Tensor) -> Tensor:
        """From each of the (frames, J) poses to the nearest clip frame."""
        nearest = [torch.cdist(joint_pos, poses).amin(1) for poses in self._poses.split(_POSES_AT_ONCE)]
        return torch.stack(nearest).amin(0)
