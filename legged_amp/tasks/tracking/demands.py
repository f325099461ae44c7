"""Where a clip asks for more than the robot has."""

import numpy as np

from legged_amp.motion_data.analysis.checks import ClipChecks
from legged_amp.motion_data.analysis.spans import describe_seconds, find_spans
from legged_amp.motion_data.clip import Clip
from legged_amp.robots.kinematics import Kinematics

_RANGE_SLACK_RAD, _MOST_NAMED = 0.01, 4


def excessive_demands(clip: Clip, kinematics: Kinematics) -> list[str]:
    checks, names, found = ClipChecks(clip, kinematics), kinematics.robot.joint_names, []
    for excess, slack, what, unit, outcome in (
        (
            checks.past_range,
            _RANGE_SLACK_RAD,
            "range",
            "rad",
            "The robot will stop at its limits, which counts as error.",
        ),
        (checks.past_top_speed, 0, "speed", "rad/s", "A real robot will lag there. Smooth the clip, or slow it down."),
    ):
        worst = excess.max(0)
        joints = [joint for joint in np.argsort(-worst) if worst[joint] > slack]
        places = [
            f"{names[j]} by {worst[j]:.2f} {unit}, at {describe_seconds(find_spans(excess[:, j] > slack), clip.fps)}"
            for j in joints[:_MOST_NAMED]
        ]
        if places:
            others = f"; and {len(joints) - len(places)} more by less" * (len(joints) > len(places))
            found.append(
                f"{clip.origin}: asks for more {what} than the robot has: {'; '.join(places)}{others}. {outcome}"
            )
    for end, is_down in zip(("begins", "ends"), checks.posture.has_fallen[[0, -1]], strict=True):
        if is_down:
            found.append(
                f"{clip.origin}: {end} with the robot down, and the way between that and standing is only a blend. "
                "Keep the part of the take where the performer stands."
            )
    return found
