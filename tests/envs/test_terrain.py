"""The terrain on each engine, its curriculum, and a user's own."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import legged_amp as la
from legged_amp.configs.experiment import ENGINES, TERRAIN_KINDS, TerrainSettings
from legged_amp.envs.reward_terms import level_smoothness
from legged_amp.envs.terrain import Curriculum, HeightScan
from legged_amp.robots.kinematics import CPU
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.sim.terrain.ground import Ground, NearbyBoxes
from legged_amp.sim.terrain.kinds import Landscape
from legged_amp.sim.terrain.own import read_own_terrain
from legged_amp.tasks.velocity.over_terrain import walks_over
from tests.support import TINY_FLAGS, settle, tiny_env, tiny_task

KINDS = TERRAIN_KINDS[:-1]


@pytest.fixture(scope="module")
def ground():
    return Ground(Landscape().terrain(KINDS, [0, 4]), CPU)


def place(ground, kind, *offset):
    return torch.tensor(ground.terrain.rows[KINDS.index(kind)][1].centre) + torch.tensor(offset)


def at(kinematics, ground, places):
    start = kinematics.at_rest(kinematics.default_joint_pos.repeat(len(places), 1))
    start.root_pos_w[:, :2] = places
    start.root_pos_w[:, 2] -= Posture(start, kinematics, ground).sole_heights.amin(1)
    return start


@pytest.mark.parametrize("engine", ENGINES)
def test_robots_stand_on_the_terrain_that_the_critic_sees(robot, kinematics, engine):
    ground = Ground(Landscape().terrain(KINDS, [0, 2]), CPU)
    places = torch.stack([place(ground, kind, *where) for kind in KINDS for where in ((1.85, 0.3), (-2.2, -1.25))])
    end = settle(engine, robot, at(kinematics, ground, places[:-2]), 40, terrain=ground.terrain)[-1]
    end = Posture(end, kinematics, ground)
    assert not end.has_fallen.any() and end.sole_heights.abs().median() < 0.005 and end.sole_heights.min() > -0.02
    assert end.ground_heights.abs().max() > 0.15 and end.gravity_b[0, 0] < -0.07 < 0.07 < end.gravity_b[2, 0]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_riser_stops_a_foot_and_a_gap_swallows_one(robot, kinematics, engine):
    terrain = Landscape(TerrainSettings(gap=0.1)).terrain(["stairs up", "gaps"], [8])
    ground, toe = Ground(terrain, CPU), kinematics.feet_b(kinematics.default_joint_pos)[:, 0].max()
    middles = torch.tensor([tile.centre for tile in terrain.tiles])
    start = at(kinematics, ground, middles + torch.tensor([[0.76 - toe, 0], [0.95 - toe, 0]]))
    start.lin_vel_w[0, 0], start.root_pos_w[0, 2] = 0.8, start.root_pos_w[0, 2] + 0.03
    feet = Posture(
        RobotState(torch.stack([s.packed for s in settle(engine, robot, start, 15, terrain=terrain)])), kinematics
    ).feet_w
    assert 0.8 - 0.03 < feet[:, 0, :, 0].max() - middles[0, 0] < 0.8 - 0.005 and feet[-1, 0, :, 2].min() < 0.03
    assert feet[-1, 1, :, 2].min() < -0.05


def test_each_kind_has_its_stated_size(ground):
    line = torch.stack([torch.arange(0.0025, 4, 0.005), torch.zeros(800)], 1)
    seen = {kind: ground.seen(place(ground, kind, 0, 0) + line) for kind in KINDS}
    rises = {kind: heights.diff() for kind, heights in seen.items()}
    assert np.degrees(np.arctan(rises["slope up"][200:500].mean().item() / 0.005)) == pytest.approx(15, abs=0.1)
    assert rises["stairs up"].nonzero()[:, 0].tolist() == [159 + 60 * step for step in range(6)]
    for kind, size in {"stairs up": 0.08, "stairs down": 0.08, "kerbs": 0.08, "boxes": 0.06}.items():
        assert rises[kind][rises[kind] != 0].abs().tolist() == pytest.approx([size] * rises[kind].count_nonzero(), 1e-3)
    assert rises["rough"][:150].abs().max() < 1e-5 and 0.03 < np.ptp(seen["rough"].numpy()) <= 0.06
    assert (seen["gaps"] < -0.5).sum() == 2 * 32 and not ground(place(ground, "gaps", 0, 0) + line).any()


@given(st.integers(0, 2**31), st.sampled_from(KINDS))
def test_the_device_the_tile_and_its_nearest_box_agree_on_the_ground(ground, seed, kind):
    tile = ground.terrain.rows[KINDS.index(kind)][1]
    xy = tile.centre + np.random.default_rng(seed).integers(-600, 600, (32, 2)) * 0.005 + 0.0025
    heights = tile.height_at(xy)
    assert ground.seen(torch.tensor(xy).float()).numpy() == pytest.approx(heights, abs=1e-4)
    if kind != "rough":
        box = NearbyBoxes(ground.terrain, 1, CPU)(torch.tensor(xy).float())[:, 0].numpy()
        angle, apart = -2 * np.arctan2(box[:, 5], box[:, 3]), np.column_stack([xy, heights]) - box[:, :3]
        assert apart[:, 2] * np.cos(angle) - apart[:, 0] * np.sin(angle) == pytest.approx(box[:, 9], abs=1e-4)


def test_the_prior_sees_a_plateau_as_the_floor_and_a_blind_actor_sees_no_heights(robot, trot, ground):
    motion = tiny_task(robot, [trot]).motion
    state = trot.posture(motion.kinematics).state[:10]
    raised = Posture(state.moved(torch.tensor([*place(ground, "stairs up", 5, 0), 0.48])), motion.kinematics, ground)
    assert torch.allclose(motion.features(raised), motion.features(Posture(state, motion.kinematics)), atol=1e-4)
    on_flat, on_rough = (tiny_env(robot, [trot], terrain__levels=levels) for levels in (0, 4))
    assert on_flat.actor_obs.shape == on_rough.actor_obs.shape
    assert on_rough.critic_obs.shape[1] == on_flat.critic_obs.shape[1] + 36


def test_the_critics_scan_turns_and_mirrors_with_the_robot(kinematics, ground):
    start, scan = at(kinematics, ground, place(ground, "slope up", 1.6, 0).repeat(3, 1)), HeightScan(CPU)
    uphill, to_left, to_right = scan(Posture(start.turned(torch.tensor([0, 1, -1]) * torch.pi / 2), kinematics, ground))
    assert uphill[-1] == pytest.approx(0.7 * np.tan(np.radians(15)), abs=0.01)
    assert to_left.std() > 0.05 and torch.allclose(scan.reflection(to_left), to_right, atol=2e-3)


@pytest.mark.parametrize("kind", ["stairs", "gaps"])
def test_clips_that_are_carried_over_the_terrain_stand_on_it_and_clear_it(robot, trot, kinematics, kind):
    shares = {f"{other}_share": other == kind for other in ("slope", "stairs", "rough", "kerbs", "boxes", "gaps")}
    landscape = Landscape(TerrainSettings(levels=1, step=0.1, **{key: float(x) for key, x in shares.items()}))
    torch.manual_seed(0)
    walks = walks_over(landscape, tiny_task(robot, [trot]).motion, torch.tensor([[0.6, 0, 0]] * 24), 0).posture
    soles, seen = walks.sole_heights, walks.ground.seen(walks.feet_w[..., :2])
    assert (seen != seen[:, :1, :1]).any(2).any(1).sum() >= 8  # of the walks meet an edge
    assert (soles > -0.02).float().mean() > 0.99 and (soles < 0.01).any(2).float().mean() > 0.9
    assert ((soles < 0.005) & (seen < walks.ground_heights)).float().mean() < 0.004


def test_the_curriculum_promotes_those_that_cross_and_demotes_the_stuck_and_the_fallen():
    ground = Ground(Landscape().terrain(["stairs up", "gaps"], range(5)), CPU)
    curriculum, command = Curriculum(ground, [4, 1], 5, control_dt=5.0), torch.tensor([[0.6, 0, 0]]).repeat(5, 1)
    curriculum.adopt_levels(torch.tensor([2]))
    twist, before = command * torch.tensor([[1], [0.1], [1], [1], [1]]), curriculum.centre.clone()
    gone = 5 * twist
    gone[3] = gone[3, [1, 0, 2]]  # along the stairs, and not across
    ended, fell = torch.tensor([1, 1, 1, 1, 0]).bool(), torch.tensor([0, 0, 1, 0, 0]).bool()
    curriculum.update(command, twist, before + gone, ended, fell)
    assert curriculum.level.tolist() == [4, 1, 1, 2, 2] and torch.equal(curriculum.centre[4], before[4])
    assert tuple(curriculum.centre[0, :2].tolist()) == ground.terrain.rows[0][4].centre and before[4, 0] > 0


def test_a_trained_policy_goes_on_from_the_upper_half_of_its_levels():
    curriculum = Curriculum(Ground(Landscape().terrain(["stairs up"], range(6)), CPU), [1], 200, control_dt=0.02)
    curriculum.go_on_from(7)
    assert set(curriculum.level.tolist()) == {3, 4, 5}


def test_sharp_moves_are_free_only_at_a_step_or_on_the_way_to_one(kinematics, ground):
    places = torch.stack([place(ground, "stairs up", x, 0) for x in (0, 0.4, 0.4, 1.5)])
    state = at(kinematics, ground, places)
    state.lin_vel_w[2, 0] = 1.5
    targets = torch.zeros(4, 12)
    step = SimpleNamespace(after=Posture(state, kinematics, ground))
    robots = SimpleNamespace(
        joint_targets=targets + 1, previous_joint_targets=targets, earlier_joint_targets=targets, _transition=step
    )
    assert level_smoothness(robots).tolist() == [12, 12, 0, 0]


def test_robots_that_are_spread_out_start_above_the_ground_and_leave_beyond_the_obstacles(ground):
    curriculum = Curriculum(ground, [1] * len(KINDS), 500, control_dt=0.02, spread_out=True)
    starts = curriculum.centre
    feet = starts[:, None, :2] + 0.5 * (torch.rand(500, 8, 2) - 0.5)
    assert (starts[:, 2:] - ground(feet)).min() > -0.04 and not curriculum.has_left(starts).any()
    middles = ground.middle_of(starts[:, :2])
    assert not curriculum.has_left(middles + 2.5).any() and curriculum.has_left(middles + 3.5).all()


def own(path, **settings):
    return read_own_terrain(TerrainSettings(levels=2, file=str(path), **settings))


@pytest.mark.parametrize(("name", "dtype"), [("a.png", np.uint8), ("a.PNG", np.uint16), ("a.tif", np.float32)])
def test_a_height_image_has_x_to_the_right_and_y_up(tmp_path, name, dtype):
    pixels = np.full((40, 80), 10, dtype)
    pixels[:20, 40:] = 200
    Image.fromarray(pixels).save(tmp_path / name)
    relief = own(tmp_path / name, own_width=6, own_height=0.2)
    assert relief.half_extent == pytest.approx([3, 1.5])
    assert relief.height_at(np.array([[2, 1], [2, -1], [-2, 1]])) == pytest.approx([0.2, 0, 0], abs=1e-6)


@pytest.mark.parametrize("suffix", [".obj", ".stl", ".ply", ".glb"])
def test_a_mesh_gives_its_top_surface_in_metres(tmp_path, suffix):
    floor, step = (
        trimesh.creation.box(bounds=[[5, 0, -1], [11, 4, 0]]),
        trimesh.creation.box(bounds=[[9, 2, 0], [11, 4, 0.15]]),
    )
    mesh = floor + step
    mesh.vertices = mesh.vertices[:, [0, 2, 1]] * (1, 1, -1) if suffix == ".glb" else mesh.vertices
    mesh.export(tmp_path / f"yard{suffix}")
    relief = own(tmp_path / f"yard{suffix}")
    assert relief.height_at(np.array([[1.03, 1], [0.97, 1], [2, -1], [2.99, 1.99]])) == pytest.approx(
        [0.15, 0, 0, 0.15], abs=1e-5
    )


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.txt", lambda path: path.write_text("1 2"), "a terrain is a height image"),
        ("a.png", lambda path: path.write_text("1 2"), "cannot be read as an image"),
        ("a.png", lambda path: Image.new("L", (9, 9)).save(path), "not flat"),
        ("a.png", lambda path: Image.new("L", (90, 9)).save(path), "each side must be"),
        ("a.stl", lambda path: path.write_text("solid"), "holds no triangles"),
        ("a.obj", lambda path: trimesh.creation.box([4000, 4000, 170]).export(path), "in metres"),
        ("a.obj", lambda path: trimesh.creation.box([4, 0.5, 4]).export(path), "own_up_axis"),
    ],
)
def test_a_file_that_is_no_terrain_is_refused(tmp_path, name, write, message):
    write(tmp_path / name)
    with pytest.raises(la.LeggedAmpError, match=f"{name}: .*{message}"):
        own(tmp_path / name)


def test_a_run_keeps_its_own_terrain_and_is_examined_on_it(tmp_path, run):
    Image.fromarray(np.tile(np.arange(64, dtype=np.uint8), (64, 1))).save(tmp_path / "ramp.png")
    others = [
        word for kind in ("slope", "stairs", "rough", "kerbs", "boxes") for word in (f"--terrain.{kind}_share", 0)
    ]
    terrain = ["--terrain.levels", 2, "--terrain.file", tmp_path / "ramp.png", "--terrain.own_width", 2, *others]
    code, printed, said = run(
        "train", "a1", *TINY_FLAGS, "--max-iterations", 1, *terrain, "--policy.sees_ground", "--out", tmp_path / "run"
    )
    assert code == 0 and "does not cross: own" in printed, said
    (tmp_path / "ramp.png").unlink()
    figures = la.evaluate(tmp_path / "run")
    assert [(row["kind"], row["level"]) for row in figures["terrain"]] == [("own", 0)]
    assert not figures["criteria"]["terrain"] and "does not cross: own at 50%" in figures["problems"][0]
    assert run("train", "a1", "--init", tmp_path / "run", "--max-iterations", 1, "--out", tmp_path / "next")[0] == 0
    assert (tmp_path / "next" / "terrain.npz").read_bytes()
