"""Joint centres from the Plug-in Gait markers, which sit on the skin. Distances are shares of the body's own."""

from pathlib import Path

import numpy as np

from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.skeletons.skeleton import unit

_LEGS = tuple(side + part for side in "LR" for part in ("ASI", "KNE", "ANK", "HEE", "TOE"))
_BACK_OF_PELVIS = (("LPSI", "RPSI"), ("SACR",))
_UPPER_ARMS = ("LSHO", "LELB", "RSHO", "RELB")
_WRISTS = (("WRA", "WRB"), ("WRI",), ("WRA",), ("WRB",), ("FIN",))
_HIP_BACK, _HIP_OUT, _HIP_DOWN = 0.29, 0.36, 0.35  # of the pelvis's depth, width and width, from between the ASIs
_KNEE_IN, _ANKLE_IN, _SHOULDER_DOWN, _ELBOW_IN = 0.14, 0.1, 0.12, 0.08  # of the shank's length
_TRUNK, _HALF_SHOULDERS, _ARM_BONE = 1.2, 0.42, 0.65  # likewise, where the upper body has no markers
_FINGER_UP = 0.05  # likewise, from the hand's axis to its back
_OF_LIMBS = ("THI KNE", "KNE TIB ANK", "ANK HEE TOE", "SHO UPA ELB", "ELB FRM WRA WRB WRI", "WRA WRB WRI FIN")
_SEGMENTS = [[side + part for part in parts.split()] for parts in _OF_LIMBS for side in "LR"]
_SEGMENTS += [["LASI", "RASI", "LPSI", "RPSI", "SACR"], ["LSHO", "RSHO", "C7", "T10", "CLAV", "STRN", "RBAK"]]
GUIDES = {"LELB": "RSHO", "RELB": "LSHO"}
"""Without the trunk to go by, a forearm's twist would pass for a swivel of the elbow."""

Markers = dict[str, np.ndarray]


def needed_markers(markers: Markers, path: Path) -> list[str]:
    back = _first_whole(markers, _BACK_OF_PELVIS)
    if lacking := [name for name in (*_LEGS, *(back or _BACK_OF_PELVIS[0])) if name not in markers]:
        raise LeggedAmpError(
            f"{path}: it lacks the Plug-in Gait markers {', '.join(lacking)}. "
            f"It has {', '.join(markers) or 'none':.120}. Label them so, or export a skeleton as FBX or BVH."
        )
    left, right = (_first_whole(markers, _WRISTS, side) for side in "LR")
    arms = [*_UPPER_ARMS, *left, *right] if left and right and _first_whole(markers, (_UPPER_ARMS,)) else []
    return [*_LEGS, *back, *arms]


def _first_whole(markers: Markers, choices: tuple[tuple[str, ...], ...], side: str = "") -> list[str]:
    sided = ([side + name for name in names] for names in choices)
    return next((names for names in sided if markers.keys() >= set(names)), [])


def neighbours_of(name: str) -> list[str]:
    """The markers that keep their distance from it."""
    return sorted({other for segment in _SEGMENTS if name in segment for other in segment} - {name})


def joint_centres(markers: Markers) -> tuple[list[str], list[int], np.ndarray, list[str]]:
    """Names, parents, (frames, joints, 3) places, and what was assumed."""

    def middle(*names: str) -> np.ndarray:
        return np.mean([markers[name] for name in names if name in markers], 0)

    def length(vectors: np.ndarray) -> float:
        return float(np.median(np.linalg.norm(vectors, axis=-1)))

    front, across = middle("LASI", "RASI"), markers["LASI"] - markers["RASI"]
    depth, left = front - middle("LPSI", "RPSI", "SACR"), unit(across)
    up = unit(np.cross(depth, left))
    handedness = np.sign((up * (front - middle("LKNE", "RKNE"))).sum())
    up, shank = handedness * up, length(markers["LKNE"] - markers["LANK"])
    pelvis = front - _HIP_BACK * depth - _HIP_DOWN * length(across) * up
    has_arms = "LSHO" in markers
    # A pelvis tilts forward, so without shoulders the trunk follows the legs' mean direction.
    trunk = unit(middle("LSHO", "RSHO") - pelvis if has_arms else (pelvis - middle("LANK", "RANK")).mean(0))
    joints = [("PELO", -1, pelvis)]
    for side, sign in (("L", 1), ("R", -1)):
        knee, ankle, heel, toe = (markers[side + part] for part in ("KNE", "ANK", "HEE", "TOE"))
        inward = sign * handedness * shank * unit(np.cross(toe - heel, knee - ankle))
        leg = [pelvis + sign * _HIP_OUT * length(across) * left, knee + _KNEE_IN * inward, ankle + _ANKLE_IN * inward]
        if has_arms:
            inward = sign * shank * unit(markers["RSHO"] - markers["LSHO"])
            shoulder = markers[side + "SHO"] - _SHOULDER_DOWN * shank * trunk
            wrist = middle(*_first_whole(markers, _WRISTS, side))
            arm = [shoulder, markers[side + "ELB"] + _ELBOW_IN * inward, wrist]
        else:
            arm = [
                pelvis + shank * ((_TRUNK - bones * _ARM_BONE) * trunk + sign * (_HALF_SHOULDERS + 0.1 * bones) * left)
                for bones in range(3)
            ]
        for names, chain in ((("HJC", "KJC", "AJC", "TOE"), [*leg, toe]), (("SJC", "EJC", "WJC"), arm)):
            for place, (name, track) in enumerate(zip(names, chain, strict=True)):
                joints.append((side + name, len(joints) - 1 if place else 0, track))
    assumed = [] if has_arms else ["it lacks the markers of the arms, so the trunk is held upright and the arms hang"]
    return [j[0] for j in joints], [j[1] for j in joints], np.stack([j[2] for j in joints], 1), assumed


def arm_rotations(markers: Markers, centres: Markers) -> Markers:
    """Of the forearms and hands whose wrists have two markers. As in SMPL, they are none in a T-pose, palms down."""
    rotations: Markers = {}
    shank = np.median(np.linalg.norm(markers["LKNE"] - markers["LANK"], axis=-1))
    left, up = centres["LHJC"] - centres["RHJC"], centres["LHJC"] - centres["LKJC"]
    handedness = np.sign((np.cross(left, up) * (markers["LTOE"] - markers["LHEE"])).sum()) or 1

    def frame(x: np.ndarray, to_thumb: np.ndarray) -> np.ndarray:
        y = unit(np.cross(to_thumb, x))
        return np.stack([unit(x), y, np.cross(unit(x), y)], -1)

    for side, sign in (("L", handedness), ("R", -handedness)):
        if markers.keys() >= {side + "WRA", side + "WRB"}:
            wrist, to_thumb = centres[side + "WJC"], markers[side + "WRA"] - markers[side + "WRB"]
            forearm = hand = frame(sign * (wrist - centres[side + "EJC"]), to_thumb)
            if side + "FIN" in markers:
                hand = frame(sign * (markers[side + "FIN"] - _FINGER_UP * shank * forearm[..., 1] - wrist), to_thumb)
            if np.allclose(np.linalg.det([forearm, hand]), 1):  # unless two markers are in one place
                rotations |= {side + "EJC": forearm, side + "WJC": hand}
    return rotations
