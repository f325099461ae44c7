import shutil

import numpy as np
import pytest
import torch

from benchmarks.set_up import environment_of
from legged_amp.learning.ppo.learner import Trainer
from legged_amp.learning.ppo.transfer import Inheritance, unfamiliar
from legged_amp.runs.checkpoints import load_init
from legged_amp.runs.folder import RunFolder
from legged_amp.training.preparation import prepare_new
from legged_amp.training.saved_run import SavedRun
from tests.support import REPOSITORY, TINY_FLAGS, checkpoint_hash, tiny_experiment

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
    prepared = prepare_new(tiny_experiment(init=str(finished_run), **NARROW, **changes))
    trainer = Trainer(
        environment_of(prepared), prepared.experiment.learner, Inheritance(**prepared.init["inheritance"])
    )
    old, new = SavedRun(RunFolder(finished_run)).controller, trainer.controller()
    assert new.interface.size > old.interface.size and np.ptp(targets_of(old), axis=1).max() > 0.01
    np.testing.assert_allclose(targets_of(new, style), targets_of(old), atol=1e-5)
    trainer.warm_start(lambda: False)
    assert np.isfinite(trainer.iterate(0)["ppo/value"])


def test_only_what_the_old_run_never_saw_is_cloned(finished_run):
    straight = {"commands__forward": [-0.9, 0.9], "motions": ["trot=synthetic:trot", "pace=synthetic:pace"]}
    prepared = prepare_new(tiny_experiment(init=str(finished_run), **NARROW | straight))
    pool = prepared.task.demonstrations(2000)
    is_new = unfamiliar(pool, prepared.task.interface, Inheritance(**prepared.init["inheritance"])).float()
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
    code, _, said = run(*words, 3, "--out", tmp_path / "parts", "--robust")
    assert code == 2 and f"--init {tmp_path / 'parts'}" in said


@pytest.mark.parametrize(
    ("words", "message"),
    [(["g1"], "joints or feet"), (["a1", "--policy.hidden", 8], "policy.hidden"), (["a1", "--init", "."], "not a run")],
)
def test_what_cannot_fit_is_refused_before_anything_is_written(finished_run, tmp_path, run, words, message):
    code, _, said = run("train", words[0], "--init", finished_run, *words[1:], "--out", tmp_path / "new")
    assert code == 2 and message in said and not (tmp_path / "new").exists()
