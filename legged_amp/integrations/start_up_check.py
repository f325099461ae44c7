"""An environment's first observation against the robot's model and the clips."""

from torch import Tensor

from legged_amp.envs.expert_motion import ExpertMotion
from legged_amp.errors import LeggedAmpError
from legged_amp.integrations.observation import ObservationReader

_CLIP_FRAMES = 2048
_PAST_A_LIMIT_RAD, _FROM_THE_CLIPS_RAD = 0.35, 0.6
_SOLE_HEIGHTS = (-0.2, 0.6)  # of the standing height: robots are often dropped in
_LEAST_ALIKE_GRAVITY = 0.8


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
