"""Which layer gives a setting its value."""

import json
from itertools import product

import pytest

from legged_amp import LeggedAmpError
from legged_amp.configs.layers import KEYS, Level, changes, merge
from legged_amp.configs.loading import PRESETS, RECIPES, UNNAMED, read_file, read_layers, recipes_for
from legged_amp.configs.yaml_files import read_mapping
from legged_amp.runs.folder import RunFolder
from legged_amp.training.settings import resolve
from tests.support import tiny_learner, with_recipes


@pytest.mark.parametrize("name", [*PRESETS, *RECIPES])
def test_each_recipe_and_preset_is_a_file_that_can_be_a_base(name):
    assert read_file(name)[-1].values and read_file(name)[-1].level == Level.PRESET


@pytest.mark.parametrize(
    "change",
    [
        {"policy.clock": False},
        {"motions": ["synthetic:trot@2"]},
        {"motions": ["synthetic:pace"]},
        {"warm_start.steps": 0},
        {"amp.task_weight": 1},
        {"randomization.push": 1},
        {"env.num_envs": 64},
    ],
    ids=str,
)
def test_changing_one_setting_changes_one_setting(change):
    assert changes(*(with_recipes(read_layers("a1", given)) for given in ({}, change))).keys() == change.keys()


def test_no_recipe_goes_by_a_robots_name():
    a1, go2 = (with_recipes(read_layers(name, {"robust": True})) for name in ("a1", "go2"))
    scaled = {f"randomization.{key}" for key in ("payload", "centre_of_mass", "twist_friction")}
    assert changes(a1, go2).keys() <= {"robot", *scaled}


@pytest.mark.parametrize(
    ("kind", "task", "learner"), [*product(["quadruped", "biped"], ["velocity", "track"], ["ppo", "model"])]
)
def test_a_harder_run_is_never_shorter_and_a_robust_one_collides(kind, task, learner):
    switches = ["robust", *["get-up"] * (task == "velocity"), "terrain"]
    subsets = [
        {tag for tag, on in zip(switches, ons, strict=True) if on} for ons in product([0, 1], repeat=len(switches))
    ]
    runs = [
        merge([UNNAMED, *recipes_for([kind, task, learner, *(tag for tag in switches if tag in own)])]).experiment
        for own in subsets
    ]
    for (fewer, easy), (more, hard) in product(zip(subsets, runs, strict=True), repeat=2):
        if fewer <= more:
            assert easy.until_passed.min_iterations <= hard.until_passed.min_iterations, (fewer, more)
            assert easy.until_passed.max_iterations <= hard.until_passed.max_iterations, (fewer, more)
        assert hard.physics.all_colliders or not hard.robust


@pytest.mark.parametrize(
    ("given", "learner", "recipe"),
    [
        ({}, "model", "get-up+model+quadruped"),
        ({"learner": "ppo"}, "ppo", "get-up+ppo+quadruped"),
        ({"terrain.levels": 2}, "ppo", "get-up+ppo+quadruped"),
        ({"init": "pretrained:go2"}, "ppo", "get-up+ppo+quadruped"),
    ],
    ids=str,
)
def test_a_quadruped_that_gets_up_takes_the_recipe_of_the_learner_that_it_ends_up_with(trot, given, learner, recipe):
    settings = resolve(read_layers("go2", {"get_up": True, **given}), lambda *_: [trot]).settings
    assert (settings.experiment.learner, settings.sources["reward.haste_weight"]) == (learner, recipe)


def test_a_dry_run_names_every_source_and_writes_nothing(tmp_path, run, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.yaml").write_text("base: [g1, robust]\ngait: {start_from: null}\namp: {frames: 5, spacing: 2}")
    code, printed, _ = run("train", "mine.yaml", "--amp.frames", 6, "--dry-run", "--json")
    rows = json.loads(printed)
    assert code == 0 and tuple(rows) == KEYS and [path.name for path in tmp_path.iterdir()] == ["mine.yaml"]
    assert rows["amp.frames"] == {"value": 6, "from": "command line"}
    expected = {"amp.spacing": "mine.yaml", "commands.forward": "g1", "randomization.push": "robust+velocity+biped"}
    expected |= {"policy.history": "robust", "physics.solver": "biped", "seed": "default"}
    assert {key: rows[key]["from"] for key in expected} == expected
    assert "scaled to the robot" in run("train", "mine.yaml", "--dry-run")[1]


def test_a_run_stores_what_its_dry_run_prints(finished_run, run):
    sources = read_mapping(finished_run / "config.yaml")["sources"]
    assert (sources["robot"], sources["env.num_envs"], sources["seed"]) == ("a1", "command line", "default")
    rows = json.loads(run("train", "a1", "--out", finished_run, "--resume", "--dry-run", "--json")[1])
    stored = RunFolder(finished_run).read_settings()
    assert rows == {key: {"value": value, "from": sources[key]} for key, value in stored.values.items()}


@pytest.mark.parametrize(
    "given",
    [
        {"task": "track", "amp.frames": 3},
        {"task": "track", "track.reward": "adversarial", "amp.discriminator": False},
        {"get_up": True, "physics.all_colliders": False},
    ],
    ids=str,
)
def test_a_flag_that_cannot_hold_is_refused(trot, given):
    with pytest.raises(LeggedAmpError, match=f"'{[*given][-1]}' is"):
        with_recipes(read_layers("a1", given), [trot])


def test_the_papers_method_has_nothing_of_ours_and_trains(robot, trot):
    paper = with_recipes(read_layers("amp-paper"))
    amp, reward = paper.amp, paper.reward
    assert (amp.frames, amp.spacing, amp.hidden, paper.policy.hidden) == (2, 1, (1024, 512), (512, 256, 128))
    ours = [
        paper.mirror,
        paper.policy.clock,
        paper.policy.averaging,
        paper.warm_start.steps,
        paper.commands.acceleration,
    ]
    ours += [amp.conditioned, amp.stretch_clips, amp.standardize_reward, amp.ramp_iterations, reward.weights]
    assert not any([*ours, reward.progress, reward.miss_weight, reward.tapping_weight, reward.smoothing_seconds])
    given = {key.replace(".", "__"): value for key, value in read_file("amp-paper")[-1].values.items()}
    learner = tiny_learner(robot, [trot], **given | {"env__num_envs": 8, "amp__batch_size": 8, "amp__replay_size": 99})
    assert len(learner.env.task.window_labels) == 43 and 0 < learner.iterate(0)["reward/task"] < 1


@pytest.mark.parametrize("command", ["train", "submit"])
def test_no_folder_hides_a_shipped_policy(tmp_path, run, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    code, _, said = run(command, "go2", "--out", "pretrained:go2")
    assert code == 2 and "--init" in said and not list(tmp_path.iterdir())


@pytest.mark.parametrize("words", [["train"], ["submit"], ["submit", "--gpus", 4], ["submit", "--local"]])
def test_a_gpu_engine_with_no_gpu_is_refused(tmp_path, run, monkeypatch, words):
    monkeypatch.setattr("legged_amp.cluster.executors.check_slurm", lambda: None)
    monkeypatch.setattr("torch.version.cuda", None)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    code, _, said = run(words[0], "go2", "--sim", "warp", *words[1:], "--out", tmp_path / "run")
    assert code == 2 and "--device cpu" in said and not (tmp_path / "run").exists()
