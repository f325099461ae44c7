"""Run an exported policy. Needs numpy and onnxruntime, and nothing else."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import ArrayLike

from legged_amp.errors import LeggedAmpError, check_format_version
from legged_amp.files import MIB, read_bytes

POLICY_FORMAT_VERSION = 1
METADATA_KEY = "legged_amp"
SENSOR_INPUTS = ("base_ang_vel", "projected_gravity", "command", "joint_pos", "joint_vel")
OUTPUTS = ("joint_targets", "next_state")


class PolicyRunner:
    """Call ``step`` every ``control_dt`` seconds, and hold the joints at its targets with the gains in ``metadata``."""

    def __init__(self, path: str | Path) -> None:
        model = read_bytes(Path(path), 1024 * MIB)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # a pool only adds jitter at this size
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
            self.metadata: dict[str, Any] = json.loads(self._session.get_modelmeta().custom_metadata_map[METADATA_KEY])
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise LeggedAmpError(
                f"{path}: not a legged-amp policy, or a damaged one. Write it again with: legged-amp export RUN"
            ) from error
        check_format_version(path, self.metadata.get("format_version"), POLICY_FORMAT_VERSION)
        self.joint_names: list[str] = self.metadata["joint_names"]
        self.control_dt: float = self.metadata["control_dt"]
        self._widths = {entry.name: entry.shape[1] for entry in self._session.get_inputs()}
        self._state: np.ndarray | None = None

    def reset(self) -> None:
        """Forget the past, as before a start from rest."""
        self._state = None

    def step(
        self,
        base_ang_vel: ArrayLike,
        projected_gravity: ArrayLike,
        command: ArrayLike,
        joint_pos: ArrayLike,
        joint_vel: ArrayLike,
    ) -> np.ndarray:
        """Absolute joint targets, rad, for one robot's vectors or for a batch of rows.

        Raises ValueError, and keeps its state, if an input has the wrong shape or is not finite.
        """
        batch = np.shape(joint_pos)[:-1]
        feed = {}
        for name, given in zip(
            SENSOR_INPUTS, (base_ang_vel, projected_gravity, command, joint_pos, joint_vel), strict=True
        ):
            values = np.asarray(given, dtype=np.float32)
            if values.shape != (*batch, self._widths[name]):
                raise ValueError(f"{name} has shape {values.shape}, not {(*batch, self._widths[name])}")
            if not np.isfinite(values).all():
                raise ValueError(f"{name} is not finite")
            feed[name] = values.reshape(-1, self._widths[name])
        rows = len(feed["command"])
        state = np.zeros((rows, self._widths["state"]), np.float32) if self._state is None else self._state
        if len(state) != rows:
            raise ValueError(f"the batch went from {len(state)} to {rows} robots; call reset() first")
        targets, self._state = self._session.run(OUTPUTS, feed | {"state": state})
        return targets.reshape(*batch, -1)
