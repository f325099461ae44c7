"""``policy.onnx`` and ``eval.json`` are of one policy, and one that passed is never traded for one that fails."""

import json

import pytest

from legged_amp.evaluation.evaluator import Evaluator
from legged_amp.runs.folder import RunFolder
from legged_amp.tasks.exam import Evaluation
from legged_amp.training import recorder, saved_run
from tests.support import TINY_FLAGS

WORDS = ["train", "a1", *TINY_FLAGS, "--motions", "synthetic:stand", "--eval.episodes", 3, "--resume"]


def iteration_of(controller):
    """Its normalizer counts the same number of samples in each iteration, after those of the warm start."""
    return (int(controller.actor.normalizer.count) - 2 * 16 * 8192) // 20


@pytest.fixture
def grades(monkeypatch, finished_run):
    """By iteration and episodes: a score, which passes from 1 on. The policy's file holds its iteration."""
    figures, grades = RunFolder(finished_run).read_evaluation(), {}

    def evaluate(self, controller, episodes, *_):
        score = grades[iteration_of(controller)][episodes > 1]
        return Evaluation(figures | {"passed": score >= 1, "of": iteration_of(controller)}, [score])

    def export(controller, robot, experiment, figures, path):
        path.write_text(json.dumps([iteration_of(controller), figures["passed"]]))

    monkeypatch.setattr(Evaluator, "evaluate", evaluate)
    monkeypatch.setattr(saved_run, "export_policy", export)
    monkeypatch.setattr(recorder, "draw_curves", lambda *arguments: None)
    return grades


def results(folder):
    figures, (iteration, passed) = (json.loads((folder / name).read_text()) for name in ("eval.json", "policy.onnx"))
    assert figures["of"] == figures["training"]["iteration"] == iteration and figures["passed"] == passed
    return iteration


@pytest.mark.parametrize(
    ("later", "kept"),
    [
        ({2: (0.5, 0.5), 3: (0.9, 0.9)}, 1),
        ({2: (9, 0.5), 3: (9, 0.5)}, 1),  # the quick exam flatters them
        ({2: (0.5, 0.5), 3: (1, 1)}, 3),  # of two that pass, the later has learned more that the exam does not show
    ],
)
def test_a_resume_keeps_a_policy_that_passed(tmp_path, run, grades, later, kept):
    grades |= {1: (2, 2)} | later
    for iterations in (1, 3):
        assert run(*WORDS, "--eval.interval", 1, "--max-iterations", iterations, "--out", tmp_path)[0] == 0
    assert results(tmp_path) == kept


def test_the_best_is_chosen_on_one_and_the_same_exam(tmp_path, run, grades):
    grades |= {1: (0.9, 0.3), 2: (0.5, 0.2), 3: (0.1, 0.6), 4: (0.1, 0.4)}
    kept = []
    for iterations in (2, 3, 4):
        assert run(*WORDS, "--eval.interval", 1, "--max-iterations", iterations, "--out", tmp_path)[0] == 0
        kept.append(results(tmp_path))
    assert kept == [1, 3, 3]


def test_an_export_takes_the_exam_along_and_a_resume_that_trains_nothing_keeps_it(tmp_path, run, grades):
    grades |= {1: (2, 2), 2: (0.5, 0.5)}
    train, folder = [*WORDS, "--eval.interval", 1, "--max-iterations", 2], tmp_path / "run"
    assert run(*train, "--out", folder)[0] == 0 and results(folder) == 1
    for flag, iteration in (("--latest", 2), ("--best", 1)):
        assert run("export", folder, flag)[0] == 0 and results(folder) == iteration
        assert run(*train, "--out", folder)[0] == run("export", folder)[0] == 0 and results(folder) == iteration
        assert json.loads(run("eval", folder, "--json")[1])["of"] == iteration
    assert run("export", folder, "--latest", "--out", tmp_path / "a.onnx")[0] == 0 and results(folder) == 1
    assert json.loads((tmp_path / "a.onnx").read_text()) == [2, False]
    for out in ("a.onnx", "a.txt"):
        assert run("export", folder, "--out", tmp_path / out)[0] == 2
    assert run("export", folder, "--latest", "--out", folder / "policy.onnx", "--overwrite")[0] == 2
