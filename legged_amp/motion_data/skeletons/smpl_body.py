"""The bones of an SMPL body at rest, in metres: X to its left, Y up, Z forward, and the arms spread."""

import re
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array

from legged_amp.errors import LeggedAmpError
from legged_amp.files import MIB
from legged_amp.motion_data.containers.fields import Fields
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.containers.pickles import is_pickle, read_pickle
from legged_amp.paths import check_path

_MAX_MODEL_BYTES = 1024 * MIB
_MOST_FILES = 10_000
# Round figures for an adult of 1.7 m, and no licensed model's: name, parent, and offset from it on the left side.
_BONES = (
    ("pelvis", None, (0, 0, 0)),
    ("{}_hip", "pelvis", (0.07, -0.09, 0)),
    ("spine1", "pelvis", (0, 0.11, -0.03)),
    ("{}_knee", "{}_hip", (0.04, -0.39, 0)),
    ("spine2", "spine1", (0, 0.14, 0)),
    ("{}_ankle", "{}_knee", (-0.01, -0.41, -0.04)),
    ("spine3", "spine2", (0, 0.05, 0.03)),
    ("{}_foot", "{}_ankle", (0.03, -0.06, 0.12)),
    ("neck", "spine3", (0, 0.21, -0.04)),
    ("{}_collar", "spine3", (0.08, 0.12, -0.03)),
    ("head", "neck", (0, 0.08, 0.05)),
    ("{}_shoulder", "{}_collar", (0.1, 0.03, -0.01)),
    ("{}_elbow", "{}_shoulder", (0.26, -0.01, -0.03)),
    ("{}_wrist", "{}_elbow", (0.25, 0, 0)),
)
_JOINTS = [
    (name.format(side), parent and parent.format(side), (sign * x, y, z))
    for name, parent, (x, y, z) in _BONES
    for side, sign in (("left", 1), ("right", -1))[: 1 + ("{}" in name)]
]
NAMES = tuple(name for name, _, _ in _JOINTS)
FEET = ("left_ankle", "right_ankle")
PARENTS = tuple(NAMES.index(parent) if parent else -1 for _, parent, _ in _JOINTS)


def ordinary_offsets() -> np.ndarray:
    return np.array([offset for _, _, offset in _JOINTS], float)


def offsets_from_model(given: str, kind: str, gender: str, betas: np.ndarray) -> tuple[np.ndarray, Path]:
    """Each joint's offset from its parent, for this person's shape, and the model's file."""
    path = check_path(given)
    path = _find_model(path, kind, gender) if path.is_dir() else path
    joints, by_beta = _read_model(path, path.stat().st_mtime_ns if path.exists() else 0)
    count = min(len(betas), by_beta.shape[-1])
    joints = joints + by_beta[..., :count] @ betas[:count]
    return joints - np.vstack([np.zeros(3), joints[list(PARENTS[1:])]]), path


def _find_model(folder: Path, kind: str, gender: str) -> Path:
    """By the words in its path, as in smplh/male/model.npz, SMPLX_FEMALE.pkl or basicmodel_m_lbs_10.pkl."""
    gender = next((word for word in ("female", "male") if word in gender.lower()), "neutral")
    for path in sorted(islice(folder.rglob("*"), _MOST_FILES)):
        name = f"{folder.resolve().name}/{path.relative_to(folder)}".lower()
        kinds = [re.sub(r"[-+_]", "", found) for found in re.findall(r"smpl(?:[-+_]?[hx](?![a-z]))?", name)]
        is_that_gender = {gender, gender[0]} & set(re.findall(r"[a-z]+", name))
        if path.suffix.lower() in (".npz", ".pkl") and is_that_gender and kinds[-1:] in ([], [kind]):
            return path
    raise LeggedAmpError(f"{folder}: holds no {gender} {kind.upper()} model. Give its file as --body-model.")


@lru_cache(3)
def _read_model(path: Path, _modified: int) -> tuple[np.ndarray, np.ndarray]:
    """The joints of the mean shape, and how each beta moves them."""
    file = MotionFile(path, _MAX_MODEL_BYTES)
    values = read_pickle(file.data, path, keep_instances=True) if is_pickle(file.data) else file.fields.values
    keys = ("v_template", "shapedirs", "J_regressor")
    if not (isinstance(values, dict) and all(key in values for key in keys)):
        raise LeggedAmpError(f"{path}: not an SMPL body model: it lacks {', '.join(keys)}. Give the model's own file.")
    try:
        fields = Fields({key: _plain_array(values[key]) for key in keys}, path)
    except (KeyError, ValueError, TypeError, IndexError, AttributeError, MemoryError) as error:
        raise LeggedAmpError(f"{path}: a damaged body model ({error!r:.80}). Copy it again.") from error
    vertices = fields.numbers("v_template", None, 3)
    regressor = fields.numbers("J_regressor", None, len(vertices))[: len(NAMES)]
    if len(regressor) < len(NAMES):
        raise fields.error(f"a model of {len(regressor)} joints, and not of a body. Give SMPL, SMPL-H or SMPL-X.")
    return regressor @ vertices, np.tensordot(regressor, fields.numbers("shapedirs", len(vertices), 3, None), 1)


def _plain_array(value: Any) -> Any:
    """The published pickles hold scipy's sparse matrices and chumpy's arrays, which come as their attributes."""
    if not isinstance(value, dict):
        return value
    if "indptr" in value:
        shape = tuple(value.get("_shape") or value["shape"])
        kind = csc_array if len(value["indptr"]) == shape[1] + 1 else csr_array
        matrix = kind((value["data"].copy(), value["indices"].copy(), value["indptr"].copy()), shape=shape)
        matrix.check_format(full_check=True)
        return matrix[: len(NAMES)].toarray()
    if "idxs" in value:
        return _plain_array(value["a"]).ravel()[value["idxs"]].reshape(value["preferred_shape"])
    return value["x"]
