"""Overlaps and depths on the maker's own meshes, by MuJoCo. The solver never sees these, only the spec's colliders."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import mujoco
import numpy as np
from scipy.spatial import ConvexHull

from legged_amp.motion_data.clip import Clip
from legged_amp.robots.frames import Frames, as_quat
from legged_amp.robots.meshes import read_meshes
from legged_amp.robots.model import Robot
from legged_amp.robots.spec import find_model

_NEIGHBOURS = 2  # joints apart, at most


@dataclass(frozen=True)
class Measured:
    overlap: np.ndarray
    """(frames,): the deepest that two hulls overlap."""
    pairs: list[str]
    """For each frame, which two."""
    heights: np.ndarray
    """(frames, bodies): of each body's lowest vertex."""

    def worst_pairs(self, deeper_than: float) -> Counter[str]:
        return Counter(pair for pair, depth in zip(self.pairs, self.overlap, strict=True) if depth > deeper_than)


class Hulls:
    """The convex hull of each visual mesh."""

    def __init__(self, robot: Robot) -> None:
        self.robot, spec = robot, mujoco.MjSpec()
        meshes, _ = read_meshes(robot, find_model(robot.model_file or "", Path()), "visual")
        self._corners = [(mesh.body, mesh.vertices[ConvexHull(mesh.vertices).vertices]) for mesh in meshes]
        bodies = [spec.worldbody.add_body(name=body.name) for body in robot.bodies]
        for body in bodies:
            body.add_freejoint()
            body.add_geom(size=(1e-3, 0, 0), contype=0, conaffinity=0, mass=1)
        for index, (body, corners) in enumerate(self._corners):
            spec.add_mesh(name=str(index), uservert=corners.ravel())
            bodies[body].add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=str(index))
        chains = [set(robot.chain(body)) for body in range(len(bodies))]
        for one, other in zip(*np.triu_indices(len(bodies), 1), strict=True):
            if len(chains[one] ^ chains[other]) <= _NEIGHBOURS:
                spec.add_exclude(bodyname1=bodies[one].name, bodyname2=bodies[other].name)
        spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_MULTICCD
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)

    def measure(self, clip: Clip, step: int = 1) -> Measured:
        frames = Frames.of(
            self.robot, clip.joint_pos[::step], clip.root_pos[::step], clip.root_turn[::step].as_matrix()
        )
        quats = as_quat(frames.turns.reshape(-1, 3, 3)).reshape(*frames.origins.shape[:2], 4)
        model, data, overlap, pairs = self._model, self._data, [], []
        for poses in np.concatenate([frames.origins, quats], -1):
            data.qpos[:] = poses.ravel()
            mujoco.mj_kinematics(model, data)
            mujoco.mj_collision(model, data)
            touching = {tuple(geoms) for geoms in data.contact.geom.tolist()}
            depths = {geoms: -mujoco.mj_geomDistance(model, data, *geoms, 0.0, None) for geoms in touching}
            deepest = max(depths, key=depths.__getitem__, default=())
            overlap.append(depths.get(deepest, 0.0))
            pairs.append(" and ".join(sorted(model.body(model.geom_bodyid[geom]).name for geom in deepest)))
        heights = np.full(frames.origins.shape[:2], np.inf)
        for body, corners in self._corners:
            lowest = (frames.turns[:, body, 2] @ corners.T).min(1) + frames.origins[:, body, 2]
            heights[:, body] = np.minimum(heights[:, body], lowest)
        return Measured(np.array(overlap), pairs, heights)
