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
    """Call ``step`` every ``control_dt`` seconds, and hold the joints at its targets with the gains in ``metadata``.

    Args:
        path: A ``policy.onnx``, as ``legged-amp train`` or ``export`` wrote it.

    Attributes:
        joint_names: The order of every joint array, J long.
        control_dt: Seconds between steps.
        styles: The K names that ``step`` chooses between. Empty for a policy with one style.
        metadata: The file's own, with ``default_joint_pos`` (rad), ``kp`` (N m/rad), ``kd`` (N m s/rad),
            ``effort_limit`` (N m) and ``armature`` (kg m^2) for each joint; ``robust``; and ``exam``, with
            ``passed`` and each of its ``criteria``. A policy that sees the ground has ``height_points``, N pairs of
            metres ahead of the root and to its left, which turn with its heading alone.

    Raises:
        LeggedAmpError: The file is missing or damaged, or is of a later release.
    """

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
        self.styles: list[str] = self.metadata.get("styles", [])
        self._widths = {entry.name: entry.shape[1] for entry in self._session.get_inputs()}
        self._other_inputs = self._widths.keys() - {*SENSOR_INPUTS, "state"}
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
        style: ArrayLike | None = None,
        **other_inputs: ArrayLike,
    ) -> np.ndarray:
        """One control step, for one robot's vectors or for a batch of rows.

        Args:
            base_ang_vel: (3,) or (B, 3), rad/s, in the root frame.
            projected_gravity: (3,) or (B, 3), of unit length, in the root frame: (0, 0, -1) when upright.
            command: (3,) or (B, 3): forward m/s, leftward m/s and yaw rad/s. Only an exact zero stands still.
                A task of your own has those that the metadata's ``command_names`` lists.
            joint_pos: (J,) or (B, J), rad, absolute.
            joint_vel: (J,) or (B, J), rad/s.
            style: One of ``styles``, a name for each of B robots, or (K,) or (B, K) one-hot. None takes the first.
            **other_inputs: Any further inputs of the graph, by name. A policy that sees the ground has
                ``heights``, (N,) or (B, N): the ground at each of ``height_points``, less the root's height, m. NaN is
                an unknown height.

        Returns:
            (J,) or (B, J) absolute joint targets, rad.

        Raises:
            ValueError: An input is missing, has the wrong shape or is not finite, or a style is unknown. The state is
                kept.
        """
        batch = np.shape(joint_pos)[:-1]
        if self.styles or style is not None:
            other_inputs["style"] = self._one_hot(self.styles[0] if style is None else style, batch)
        if other_inputs.keys() != self._other_inputs:
            raise ValueError(f"the policy's other inputs are {sorted(self._other_inputs)}, not {sorted(other_inputs)}")
        feed, sensed = {}, (base_ang_vel, projected_gravity, command, joint_pos, joint_vel)
        for name, given in (*zip(SENSOR_INPUTS, sensed, strict=True), *other_inputs.items()):
            values = np.asarray(given, dtype=np.float32)
            if values.shape != (*batch, self._widths[name]):
                raise ValueError(f"{name} has shape {values.shape}, not {(*batch, self._widths[name])}")
            if name != "heights" and not np.isfinite(values).all():
                raise ValueError(f"{name} is not finite")
            feed[name] = values.reshape(-1, self._widths[name])
        rows = len(feed["command"])
        state = np.zeros((rows, self._widths["state"]), np.float32) if self._state is None else self._state
        if len(state) != rows:
            raise ValueError(f"the batch went from {len(state)} to {rows} robots; call reset() first")
        targets, self._state = self._session.run(OUTPUTS, feed | {"state": state})
        return targets.reshape(*batch, -1)

    def _one_hot(self, style: ArrayLike, batch: tuple[int, ...]) -> np.ndarray:
        given = np.asarray(style)
        if given.dtype.kind != "U":
            return given
        if unknown := set(given.ravel().tolist()) - set(self.styles):
            raise ValueError(f"the policy has no style {min(unknown)!r}; its styles are {self.styles}")
        return np.broadcast_to(given, batch)[..., None] == np.array(self.styles)
