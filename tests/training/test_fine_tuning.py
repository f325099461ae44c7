import shutil

import numpy as np
import pytest
import torch

from benchmarks.set_up import learner_of
from legged_amp.configs.layers import values_of
from legged_amp.configs.loading import read_layers
from legged_amp.learning.ppo.behavior_cloning import unfamiliar
from legged_amp.motion_data.formats import native
from legged_amp.runs import location
from legged_amp.runs.checkpoints import load_init
from legged_amp.runs.folder import RunFolder
from legged_amp.runs.metrics import read_metrics
from legged_amp.training.preparation import prepare_new, resolve_new
from legged_amp.training.pretrained import open_run
from legged_amp.training.saved_run import SavedRun
from legged_amp.training.settings import INIT
from tests.support import REPOSITORY, TINY_FLAGS, checkpoint_hash, dry_run, tiny_layers

pytestmark = pytest.mark.usefixtures("no_export")
NARROW = {"commands__forward": [0.6, 0.6], "commands__sideways": [0, 0], "commands__yaw_rate": [0, 0]}


def targets_of(controller, style=()):
    """For a few steps of the same made-up readings."""
    random, state, targets = torch.Generator().manual_seed(0), torch.zeros(5, controller.state_size), []
    for _ in range(4):
        spin, gravity, angles, rates = (0.1 * torch.randn(5, n, generator=random) for n in (3, 3, 12, 12))
        angles, command = angles + controller.interface.default_joint_pos, torch.tensor([[0.0, 0, 0, *style]] * 5)
        out, state = controller(spin, gravity - torch.eye(3)[2], command, angles, rates, state)
        targets.append(out)
    return torch.stack(targets).numpy()


@pytest.mark.parametrize(
    ("changes", "style"),
    [
        ({"robust": True, "terrain__levels": 1, "noise__kind": "state_dependent"}, ()),
        ({"motions": ["trot=synthetic:trot", "pace=synthetic:pace"], "policy__history": 3}, (0, 1)),
    ],
)
def test_the_policy_starts_as_the_old_one_though_its_inputs_grow(finished_run, changes, style):
    prepared = prepare_new(tiny_layers(init=str(finished_run), **NARROW, **changes))
    learner = learner_of(prepared)
    old, new = SavedRun(RunFolder(finished_run)).controller, learner.controller()
    assert new.interface.groups.size > old.interface.groups.size and np.ptp(targets_of(old), axis=1).max() > 0.01
    np.testing.assert_allclose(targets_of(new, style), targets_of(old), atol=1e-5)
    learner.warm_start(lambda: False)
    assert np.isfinite(learner.iterate(0)["ppo/value"])


def test_only_what_the_old_run_never_saw_is_cloned(finished_run):
    straight = {"commands__forward": [-0.9, 0.9], "motions": ["trot=synthetic:trot", "pace=synthetic:pace"]}
    prepared = prepare_new(tiny_layers(init=str(finished_run), **NARROW | straight))
    pool = prepared.task.demonstrations(2000)
    is_new = unfamiliar(pool, prepared.task.interface, prepared.init["inheritance"]).float()
    speed, trots = pool.command[:, 0], pool.command[:, 3] == 1
    assert is_new[trots & (speed > 0)].mean() < 0.05
    assert is_new[trots & (speed < -0.5)].mean() > 0.6 and is_new[~trots & (speed > 0)].mean() > 0.9


def test_the_origin_is_only_read_is_recorded_and_is_not_needed_to_resume(tmp_path, run):
    old = shutil.copytree(REPOSITORY / "tests" / "stored" / "run_1", tmp_path / "old")
    before = {path: path.read_bytes() for path in old.rglob("*") if path.is_file()}
    words = ["train", "a1", *TINY_FLAGS, "--init", old, "--commands.forward", -0.3, 0.3, "--resume", "--max-iterations"]
    assert run(*words, 2, "--out", tmp_path / "whole")[0] == run(*words, 1, "--out", tmp_path / "parts")[0] == 0
    assert before == {path: path.read_bytes() for path in old.rglob("*") if path.is_file()}
    shutil.rmtree(old)
    assert run(*words, 2, "--out", tmp_path / "parts")[0] == 0
    assert checkpoint_hash(tmp_path / "parts") == checkpoint_hash(tmp_path / "whole")
    assert load_init(tmp_path / "parts" / "checkpoints")["origin"] == {"run": str(old), "iteration": 2, "steps": 24}
    code, _, said = run(*words, 3, "--out", tmp_path / "parts", "--robust", "false")
    assert code == 2 and f"--init {tmp_path / 'parts'}" in said


@pytest.mark.parametrize(
    ("words", "message"),
    [(["g1"], "joints or feet"), (["a1", "--policy.hidden", 8], "policy.hidden"), (["a1", "--init", "."], "not a run")],
)
def test_what_cannot_fit_is_refused_before_anything_is_written(finished_run, tmp_path, run, words, message):
    code, _, said = run("train", words[0], "--init", finished_run, *words[1:], "--out", tmp_path / "new")
    assert code == 2 and message in said and not (tmp_path / "new").exists()


def differences(new, old):
    return {key for key in new if new[key] != old[key]} - {
        "init",
        "max_iterations",
        "threads.physics",
        "threads.learner",
    }


def test_only_what_the_user_gives_changes_and_each_change_is_printed(run):
    old = values_of(open_run("pretrained:go2").read_experiment())
    new, said = dry_run(run, "go2", "--init", "pretrained:go2", "--commands.forward", -0.5, 1)
    assert differences(new, old) == {"commands.forward"} and new["robust"] and new["actuators.deployed_gains"]
    assert "commands.forward: [0.0, 1.8] -> [-0.5, 1.0] (command line)" in said


def test_a_recipe_that_is_new_to_the_run_brings_its_values_but_spares_the_users(tmp_path, run):
    own = ["--motions", "synthetic:stand", "--randomization.push", 0.3, "--policy.history", 6, "--max-iterations", 1]
    assert run("train", "a1", *TINY_FLAGS, *own, "--out", tmp_path)[0] == 0
    robust, _ = dry_run(run, "a1", "--init", tmp_path, "--robust")
    assert (robust["randomization.push"], robust["policy.history"], robust["motions"]) == (0.3, 6, ["synthetic:stand"])
    assert robust["actuators.realistic"] and robust["randomization.sensor_noise"] == 1
    assert robust["until_passed.min_iterations"] == dry_run(run, "a1", "--robust")[0]["until_passed.min_iterations"]
    rough, _ = dry_run(run, "go2-rough", "--init", "pretrained:go2")
    assert rough["terrain.levels"] == 5 and rough["robust"] and rough["physics.all_colliders"]


def test_a_gpu_keeps_the_networks_and_the_discriminator(finished_run):
    old = RunFolder(finished_run).read_experiment()
    resolved = resolve_new(read_layers("a1", {"init": str(finished_run)}), on_gpu=True)
    new = resolved.settings.experiment
    assert (new.policy, new.amp.hidden) == (old.policy, old.amp.hidden) and resolved.settings.sources[
        "amp.hidden"
    ] == INIT
    assert resolved.origin.bequest(new, SavedRun(RunFolder(finished_run)).task)["inheritance"]["prior"]


def test_a_mocap_run_goes_on_with_its_own_clips_and_schedules(tmp_path, run, trot):
    native.write(trot, tmp_path / "take.npz")
    brief = [*TINY_FLAGS, "--noise.iterations", 4, "--max-iterations", 2]
    assert run("train", "a1", "--motions", f"dog={tmp_path}/take.npz@3", *brief, "--out", tmp_path / "old")[0] == 0
    (tmp_path / "take.npz").unlink()
    first_std = {}
    for name, change in (("on", ["--commands.forward", 0, 1]), ("anew", ["--reward.tapping_weight", 0.1])):
        assert (
            run("train", "a1", "--init", tmp_path / "old", *change, "--max-iterations", 1, "--out", tmp_path / name)[0]
            == 0
        )
        (clip,) = RunFolder(tmp_path / name).read_clips()
        assert (clip.label, clip.weight) == ("dog", 3) and np.allclose(clip.joint_pos, trot.joint_pos)
        first_std[name] = read_metrics(tmp_path / name / "metrics.jsonl")[0]["ppo/std"]
    assert first_std == pytest.approx({"on": (0.35 + 0.08) / 2, "anew": 0.35})


def test_a_shipped_run_whose_settings_changed_is_not_served_from_the_cache(tmp_path, monkeypatch):
    shutil.copytree(location.SHIPPED / "go2", tmp_path / "go2")
    monkeypatch.setattr(location, "SHIPPED", tmp_path)
    assert open_run("pretrained:go2").read_experiment().reward.flight_weight == 0
    config = tmp_path / "go2/config.yaml"
    config.write_text(config.read_text().replace("  flight_weight: 0.0", "  flight_weight: 0.25"))
    assert open_run("pretrained:go2").read_experiment().reward.flight_weight == 0.25
