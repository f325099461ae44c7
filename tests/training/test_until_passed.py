"""With no limit, a run ends when its exam is passed."""

import signal

import pytest

from legged_amp.runs.metrics import read_metrics
from legged_amp.tasks.exam import Evaluation
from legged_amp.training import recorder
from legged_amp.training.status import Pace
from tests.support import TINY_FLAGS, checkpoint_hash, logged_iterations

pytestmark = pytest.mark.usefixtures("no_export")
WORDS = ["train", "a1", *TINY_FLAGS, "--eval.interval", 2, "--eval.episodes", 3, "--until_passed.min_iterations", 3]
WORDS += ["--until_passed.max_iterations", 11, "--motions", "synthetic:stand", "--resume"]


@pytest.fixture
def exam(monkeypatch, finished_run):
    """``passes`` says from which iteration the quick and the full exam are passed."""
    figures = recorder.RunFolder(finished_run).read_evaluation()

    class Exam:
        def __init__(self):
            self.passes, self.signal_at, self.sat = {1: 2, 3: 6}, None, []

    def evaluate(self, controller, episodes, progress, poll):
        exam.sat.append((progress["iteration"], episodes))
        if exam.sat[-1] == exam.signal_at:
            signal.raise_signal(signal.SIGUSR1)
            poll(0)
        evaluation = Evaluation(figures | {"passed": progress["iteration"] >= exam.passes[episodes]}, [0])
        self._latest = self._best = recorder._Examined(controller, progress, evaluation)
        return evaluation

    monkeypatch.setattr(recorder.Recorder, "evaluate", evaluate)
    return (exam := Exam())


def test_it_ends_at_the_first_full_pass_and_a_stop_in_that_exam_changes_no_bit(tmp_path, run, exam):
    code, printed, _ = run(*WORDS, "--out", tmp_path / "whole")
    assert code == 0 and exam.sat == [(2, 1), (4, 1), (4, 3), (6, 1), (6, 3)] and "To go on" not in printed
    exam.signal_at = (6, 3)
    assert run(*WORDS, "--out", tmp_path / "broken")[0] == 138
    exam.signal_at = None
    code, _, said = run(*WORDS, "--out", tmp_path / "broken")
    assert (
        code == 0
        and "has passed" in said
        and checkpoint_hash(tmp_path / "broken") == checkpoint_hash(tmp_path / "whole")
    )
    assert run(*WORDS, "--out", tmp_path / "broken", "--max-iterations", 9)[0] == 0
    assert logged_iterations(tmp_path / "broken")[-1] == 9


def test_at_its_cap_it_says_how_to_go_on(tmp_path, run, exam):
    exam.passes = {1: 99, 3: 99}
    code, printed, said = run(*WORDS, "--out", tmp_path)
    assert code == 0 and logged_iterations(tmp_path)[-1] == 11 and "exam in" in said and "at most" in said
    assert "does not pass the exam yet" in printed and "--resume --max-minutes" in printed


def test_the_time_left_is_not_misled_by_a_slow_start():
    pace = Pace(evaluation_interval=100)
    estimates = [pace.note_iteration(seconds) or pace.seconds_each for seconds in (3, 0.2, 0.2, 0.2, 0.2)]
    pace.note_evaluation(5)
    assert estimates == [None] * 4 + [0.2] and pace.seconds_each == pytest.approx(0.25)


@pytest.mark.parametrize("envs", [4, 16])
def test_schedules_take_the_same_steps_with_any_number_of_environments(tmp_path, run, exam, envs):
    exam.passes = {1: 99, 3: 99}
    sizes = [
        "--env.schedule_envs",
        8,
        "--env.num_envs",
        envs,
        "--until_passed.max_iterations",
        4,
        "--noise.iterations",
        4,
    ]
    assert run(*WORDS, *sizes, "--out", tmp_path)[0] == 0
    rows = read_metrics(tmp_path / "metrics.jsonl")
    halfway = next(row for row in rows if row["steps"] - 6 * envs == 2 * 8 * 6)
    assert rows[-1]["steps"] == 4 * 8 * 6 and halfway["ppo/std"] == pytest.approx((0.35 + 0.08) / 2)
