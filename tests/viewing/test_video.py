import ctypes.util
import re
import shutil
from dataclasses import replace

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image, ImageSequence

from legged_amp.motion_data.formats import native
from legged_amp.runs.folder import RunFolder
from legged_amp.training import recorder, saved_run
from legged_amp.training.saved_run import SavedRun
from legged_amp.viewing.shapes import robot_shapes
from legged_amp.viewing.staging import take_of_clip, take_of_policy
from tests.mocap import walking_person

SMALL = ["--seconds", 0.4, "--width", 320]


def frames_of(path):
    reader = imageio_ffmpeg.read_frames(str(path))
    width, height = next(reader)["size"]
    return np.array([np.frombuffer(frame, np.uint8).reshape(height, width, 3) for frame in reader], dtype=int)


@pytest.mark.parametrize("library", ["EGL", "OSMesa"])
def test_a_run_is_filmed_with_its_meshes_and_its_ghost(finished_run, tmp_path, run, monkeypatch, library):
    if not ctypes.util.find_library(library):
        pytest.skip(f"needs {library}")
    monkeypatch.setenv("MUJOCO_GL", library.lower())
    code, _, said = run("play", finished_run, "--video", tmp_path / "-a b;é.MP4", "--command", 0.8, 0, 0, *SMALL)
    frames = frames_of(tmp_path / "-a b;é.MP4")[:, 50:]  # below the caption
    assert (code, said) == (0, "") and len(frames) == 10 and np.abs(frames[0] - frames[5]).max() > 50
    assert (frames[..., 2] - frames[..., 0] > 90).mean() > 0.005 and (frames.max(-1) < 90).mean() > 0.005


def test_with_no_opengl_mocap_is_drawn_in_lines_beside_its_source(tmp_path, run, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "no such library")
    (tmp_path / "walk.bvh").write_text(walking_person(seconds=1))
    code, _, said = run("play", tmp_path / "walk.bvh", "--robot", "g1", "--video", tmp_path / "walk.gif", *SMALL)
    with Image.open(tmp_path / "walk.gif") as gif:
        frames = np.array([frame.convert("RGB") for frame in ImageSequence.Iterator(gif)], dtype=int)
    assert code == 0 and "apt install libosmesa6" in said and len(frames) == 11
    assert (frames[..., 0] - frames[..., 2] > 80).any((1, 2)).all() and np.abs(frames[0] - frames[5]).max() > 50


def test_the_camera_and_the_ghost_keep_up_with_the_commands(finished_run):
    saved = SavedRun(RunFolder(finished_run))
    films = (saved.controller, saved.task, saved.experiment.engine, 2, [(0, 0, 0), (1.2, 0, 0)])
    take = take_of_policy(*films, None)
    assert (
        "forward 0.00" in take.captions[0][0]
        and "forward 1.20" in take.captions[-1][0]
        and "trot_1.20" in take.captions[-1][2]
    )
    assert np.ptp(take.ghost[:25, 7:], axis=0).max() == 0 < 0.5 < np.ptp(take.ghost[25:, 7:], axis=0).max()
    assert np.linalg.norm(take.cameras()[0] - take.poses[:, :3], axis=1).max() < take.size
    on_stairs = take_of_policy(*films, saved.task.landscape.tile("stairs down", 2))
    assert on_stairs.ghost is None and "stairs down" in on_stairs.captions[-1][-1]


def test_real_meshes_are_thinned_and_missing_ones_replaced(robot, caplog):
    real, simple = robot_shapes(robot), robot_shapes(robot.model_copy(update={"model_file": "absent.urdf"}))
    assert 10_000 < sum(len(mesh.faces) for mesh in real) < 40_000 and "absent.urdf" in caplog.text
    for shapes in (real, simple):
        assert {mesh.body for mesh in shapes} == set(range(13))
        assert -0.23 < min(mesh.vertices[:, 2].min() for mesh in shapes if mesh.body == robot.feet[0].body) < -0.2


def test_training_films_each_evaluation(finished_run, tmp_path, run, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "disable")
    monkeypatch.setattr(recorder, "_VIDEO_SECONDS", 0.2)
    monkeypatch.setattr(saved_run, "export_policy", lambda *arguments: None)
    folder = shutil.copytree(finished_run, tmp_path / "run")
    assert (
        run("train", "a1", "--out", folder, "--resume", "--max-iterations", 5, "--eval.interval", 4, "--eval.video")[0]
        == 0
    )
    assert [len(frames_of(path)) for path in folder.glob("videos/iteration_000000[45].mp4")] == [5, 5]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["clip.npz", "--video", "a.avi"], ".mp4 or .gif"),
        (["clip.npz", "--video", "old.mp4"], "--overwrite"),
        (["clip.npz", "--video", "a.mp4", "--terrain", "rough"], "not for a clip"),
        (["clip.npz", "--video", "a.mp4", "--seconds", 9999], "at most 600 s"),
        (["clip.npz", "--port", 80], "outside 1024"),
        ([".", "--video", "a.mp4"], "not a run folder"),
        (["absent", "--video", "a.mp4"], "no such file"),
    ],
)
def test_a_mistake_is_named(tmp_path, monkeypatch, run, trot, words, message):
    monkeypatch.chdir(tmp_path)
    native.write(trot, tmp_path / "clip.npz")
    (tmp_path / "old.mp4").write_text("mine")
    code, _, said = run("play", *words)
    assert (
        code == 2
        and message in said
        and len(list(tmp_path.iterdir())) == 2
        and (tmp_path / "old.mp4").read_text() == "mine"
    )


def test_the_measured_velocity_leaves_out_the_sway_of_a_stride_to_the_last_frame(robot, trot):
    sway = 0.05 * np.sin(4 * np.pi * np.arange(len(trot.root_pos)) / trot.fps)[:, None] * (0, 1, 0)
    captions = take_of_clip(replace(trot, root_pos=trot.root_pos + sway), robot).captions
    leftward = [float(re.search(r"left (\S+)", caption[1])[1]) for caption in captions]
    assert leftward == pytest.approx([0.1] * len(captions), abs=0.05)
