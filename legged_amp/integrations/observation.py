"""The way from the observation that a user's environment adds to our own state, and its first check."""

from collections.abc import Sequence

import torch
from torch import Tensor

from legged_amp import rotations
from legged_amp.envs.expert_motion import ExpertMotion
from legged_amp.errors import LeggedAmpError
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState

_ROOT_WIDTHS = (1, 3, 3, 3)
_CLIP_FRAMES = 2048
_PAST_A_LIMIT_RAD, _FROM_THE_CLIPS_RAD = 0.35, 0.6
_SOLE_HEIGHTS = (-0.2, 0.6)  # of the standing height: robots are often dropped in
_LEAST_ALIKE_GRAVITY = 0.8


class ObservationReader:
    def __init__(self, kinematics: Kinematics, joint_names: Sequence[str]) -> None:
        ours = kinematics.robot.joint_names
        if missing := [name for name in ours if list(joint_names).count(name) != 1]:
            raise LeggedAmpError(
                f"amp: the environment lacks or repeats joints of '{kinematics.robot.name}': {', '.join(missing)}. "
                f"It has: {', '.join(joint_names)}. Give a spec of its own model as 'robot', or its joints under our "
                "names as 'joint_names'."
            )
        self._kinematics, self._widths = kinematics, (*_ROOT_WIDTHS, len(joint_names), len(joint_names))
        self._order = torch.tensor(list(map(joint_names.index, ours)), device=kinematics.default_joint_pos.device)
        self.width = sum(self._widths)

    def __call__(self, observation: Tensor) -> Posture:
        """At an arbitrary heading, on which no feature depends."""
        height, gravity, lin_vel, ang_vel, joint_pos, joint_vel = observation.float().split(self._widths, -1)
        x, y, z = gravity.unbind(-1)
        # The shortest turn from that gravity to straight down. Upside down any will do.
        quat = torch.stack([1 - z, torch.where(z > 0.9999, 1, -y), x, 0 * z], -1)
        quat = torch.nn.functional.normalize(quat, dim=-1)
        root = (torch.nn.functional.pad(height, (2, 0)), quat, rotations.rotate(quat, lin_vel), ang_vel)
        return Posture(RobotState.of(*root, joint_pos[:, self._order], joint_vel[:, self._order]), self._kinematics)


def check_observation(observation: Tensor, read: ObservationReader, motion: ExpertMotion) -> list[str]:
    """Refuses what cannot be right, and returns what is doubtful."""
    if observation.shape[1:] != (read.width,):
        raise LeggedAmpError(
            f"amp: the observation has shape {tuple(observation.shape)}, not (envs, {read.width}). "
            "Its group must hold amp_observation alone, with no history."
        )
    if not (observation[:, 1:4].norm(dim=1) - 1).abs().max() < 1e-2:
        raise LeggedAmpError("amp: the observation's gravity is not of unit length. Turn off its noise and its scale.")
    seen, doubts = read(observation), []
    clips = motion.postures(motion.library.sample(_CLIP_FRAMES), observation.new_zeros(1))
    angles, (lows, highs) = seen.state.joint_pos.median(0).values, clips.state.joint_pos[:, 0].aminmax(dim=0)
    for joint, angle, low, high in zip(motion.robot.joints, *(t.tolist() for t in (angles, lows, highs)), strict=True):
        found = f"amp: '{joint.name}' starts at {angle:.2f} rad, and the clips keep it within {low:.2f} to {high:.2f}."
        fix = "Check that the angles are absolute, and the joints' names and signs."
        if not joint.lower - _PAST_A_LIMIT_RAD <= angle <= joint.upper + _PAST_A_LIMIT_RAD:
            raise LeggedAmpError(f"{found} That is past its limits. {fix}")
        if not low - _FROM_THE_CLIPS_RAD <= angle <= high + _FROM_THE_CLIPS_RAD:
            doubts.append(f"{found} {fix}")
    if seen.gravity_b.mean(0) @ clips.gravity_b[:, 0].mean(0) < _LEAST_ALIKE_GRAVITY:
        doubts.append("amp: the robots do not start upright as the clips are. Check that their root has Z up.")
    sole = float(seen.sole_heights.amin(1).median())
    uses_heights = any(label.startswith(("height", "clearance")) for label in motion.features.labels)
    if uses_heights and not _SOLE_HEIGHTS[0] < sole / motion.kinematics.standing_height < _SOLE_HEIGHTS[1]:
        doubts.append(
            f"amp: by our model of '{motion.robot.name}', the lowest foot starts {sole:+.2f} m from the floor. "
            "Check 'robot'. On rough ground, leave height and clearance out of 'features'."
        )
    return doubts
