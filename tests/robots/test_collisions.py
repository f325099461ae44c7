from functools import cache
from pathlib import Path

import mujoco
import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from legged_amp.motion_data.synthetic.gaits import generate_gait
from legged_amp.robots.adding.capsules import fit_capsules
from legged_amp.robots.collisions import Collisions
from legged_amp.robots.convex import Solids, separation
from legged_amp.robots.frames import Frames
from legged_amp.robots.loading import built_in_robot
from legged_amp.robots.meshes import Mesh, read_meshes
from legged_amp.robots.model import Collider
from legged_amp.robots.spec import find_model
from legged_amp.sim.mujoco_model import build_model
from legged_amp.sim.options import SimOptions

SHAPES = ("sphere", "capsule", "cylinder", "box")
DIRECTIONS = trimesh.creation.icosphere(5).vertices


@cache
def collisions_of(name):
    return Collisions(built_in_robot(name))


def random_solids(shape, random, count=60):
    poses = zip(random.uniform(-0.08, 0.08, (count, 3)), Rotation.random(count, random).as_quat(), strict=True)
    return Solids.of([Collider(shape=shape, size=random.uniform(0.01, 0.08, 3), pos=p, quat=q) for p, q in poses])


def random_poses(robot, count):
    return np.random.default_rng(0).uniform(
        robot.per_joint("lower"), robot.per_joint("upper"), (count, len(robot.joints))
    )


def outside(solids, points):
    """(points,): how far each is from the nearest of some spheres and capsules."""
    each = (solids[np.full(len(points), index)] for index in range(len(solids.ball)))
    return np.min([np.linalg.norm(one.nearest(points) - points, axis=1) - one.ball for one in each], 0)


@pytest.mark.parametrize(("first", "second"), [(a, b) for a in SHAPES for b in SHAPES if a <= b])
def test_the_distance_is_the_widest_gap_in_any_direction_and_the_witnesses_lie_on_the_surfaces(first, second):
    random = np.random.default_rng(0)
    a, b = random_solids(first, random), random_solids(second, random)
    rows, distance, normal, points = separation(a, b, np.inf)
    widest = ((b.centre - a.centre) @ DIRECTIONS.T - a.reach(DIRECTIONS) - b.reach(DIRECTIONS)).max(1)
    assert len(rows) == 60 and (distance < 0).any() and (distance > 0).any()
    assert (distance > widest - 1e-3).all() and (distance < widest + 4e-3).all()
    for solids, point, sign in ((a, points[:, 0], 1), (b, points[:, 1], -1)):
        assert (np.linalg.norm(solids.nearest(point) - point, axis=1) < solids.ball + 1.5e-3).all()
        assert np.allclose(
            sign * np.vecdot(point - solids.centre, normal), solids.reach(normal[:, None])[:, 0], atol=2e-3
        )
    assert np.array_equal(separation(a, b, 0.01)[0], np.flatnonzero(distance < 0.01))


@pytest.mark.parametrize("name", ["a1", "go2", "g1", "g1-23dof"])
def test_mujoco_collides_the_same_pairs_at_the_same_depths(name):
    robot, collisions = built_in_robot(name), collisions_of(name)
    model, poses = build_model(robot, SimOptions(1, 0.02, 0.005)), random_poses(robot, 60)
    data, found, deepest = mujoco.MjData(model), collisions.contacts(Frames.of(robot, poses)), []
    for frame, pose in enumerate(poses):
        data.qpos[2] = 5
        data.qpos[[model.joint(joint).qposadr[0] for joint in robot.joint_names]] = pose
        mujoco.mj_forward(model, data)
        theirs = np.sort(model.geom_bodyid[data.contact.geom] - 1).reshape(-1, 2)
        ours, depths = np.sort(found.bodies[found.frame == frame]), found.distance[found.frame == frame]
        assert {*map(tuple, theirs[data.contact.dist < -1e-3])} <= {*map(tuple, ours)}
        assert {*map(tuple, ours[depths < -1e-3])} <= {*map(tuple, theirs)}
        deepest.append(-data.contact.dist.min(initial=0))
    assert max(deepest) > 0.002 and np.allclose(collisions.deepest_overlap(poses)[0], deepest, atol=3e-3)


def test_the_deepest_overlap_keeps_the_batchs_shape_and_names_the_bodies(g1):
    poses = np.tile(g1.per_joint("default"), (2, 3, 1))
    poses[1, 2, g1.joint_names.index("left_hip_roll_joint")] = -0.4
    depth, names = collisions_of("g1").deepest_overlap(poses)
    assert np.argwhere(depth).tolist() == [[1, 2]] and depth[1, 2] > 0.03 and names[0, 0].tolist() == ["", ""]
    assert names[1, 2, 0].startswith("left_") and names[1, 2, 1].startswith("right_")


@pytest.mark.parametrize("name", ["a1", "go1", "go2"])
def test_a_quadrupeds_gaits_have_no_overlap(name):
    for gait in ("stand", "trot", "pace"):
        clip = generate_gait(built_in_robot(name), gait, (0, 0, 0) if gait == "stand" else (0.8, 0.1, 0.5), 1)
        assert not collisions_of(name).deepest_overlap(clip.joint_pos)[0].any()


@pytest.mark.parametrize("name", ["g1", "g1-23dof", "g1-locked-waist"])
def test_a_g1s_arms_and_legs_collide_and_it_stands_on_its_feet_alone(name):
    robot, collisions = built_in_robot(name), collisions_of(name)
    for pair in [("torso_link", "left_shoulder_yaw_link"), ("left_hip_roll_link", "left_wrist_yaw_link")]:
        assert tuple(sorted(robot.links[link].body for link in pair)) in collisions.body_pairs
    heights = collisions.lowest_points(Frames.at_default(robot))[0, :, 2]
    assert heights[:-8].min() > heights[-8:].max() + 0.002


def test_the_g1s_hulls_stay_within_its_colliders(g1):
    meshes, _ = read_meshes(g1, find_model(g1.model_file, Path()), "visual")
    pose, (bodies, colliders) = Frames.at_default(g1), zip(*g1.all_colliders, strict=True)
    solids = Solids.of(colliders).moved(pose.origins[0, bodies, :], pose.turns[0, bodies, :])
    for mesh in meshes:
        corners = mesh.vertices[(DIRECTIONS[:162] @ mesh.vertices.T).argmax(1)]
        points = pose.origins[0, mesh.body] + corners @ pose.turns[0, mesh.body].T
        assert outside(solids, points).max() < (0.017 if "ankle" in g1.bodies[mesh.body].name else 0.009)


def test_a_capsule_is_fitted_by_itself_and_a_slab_by_several(g1):
    rod, slab = trimesh.creation.capsule(0.2, 0.04), trimesh.creation.box((0.05, 0.2, 0.3))
    ((_, capsule),) = fit_capsules(g1, [Mesh(0, rod.vertices, rod.faces)])
    assert capsule[6] == pytest.approx(0.04, abs=0.008) and abs(capsule[2] - capsule[5]) == pytest.approx(0.2, abs=0.03)
    radii = [capsule[6] for _, capsule in fit_capsules(g1, [Mesh(0, slab.vertices, slab.faces)])]
    assert len(radii) > 2 and max(radii) < 0.05
