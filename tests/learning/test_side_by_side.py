import threading

import pytest
import torch

from legged_amp.learning import hardware
from legged_amp.learning.hardware import SideBySide
from legged_amp.training.ranks import hash_of
from tests.support import tiny_learner


def test_the_parts_run_at_once_and_the_second_keeps_the_callers_grad_mode():
    meeting = threading.Barrier(2, timeout=60)

    def part():
        meeting.wait()
        return torch.is_grad_enabled()

    side_by_side = SideBySide(1)
    with torch.no_grad():
        assert side_by_side(part, part) == (False, False)
    assert side_by_side(part, part) == (True, True)


def test_an_inner_call_does_not_wait_for_a_busy_helper():
    side_by_side, is_done = SideBySide(1), threading.Event()

    def inner():
        result = side_by_side(threading.get_ident, threading.get_ident)
        is_done.set()
        return result

    assert side_by_side(inner, lambda: is_done.wait(60)) == ((threading.get_ident(),) * 2, True)


def test_an_error_of_the_second_part_reaches_the_caller():
    has_begun = threading.Event()
    with pytest.raises(ZeroDivisionError):
        SideBySide(1)(lambda: has_begun.wait(60), lambda: (has_begun.set(), 1 / 0))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"noise__kind": "learned", "policy__estimates_velocity": True},
        {"learner": "model", "noise__kind": "fixed", "precision": "bf16"},
    ],
)
def test_a_second_thread_changes_no_bit(robot, trot, monkeypatch, settings):
    monkeypatch.setattr(hardware, "usable_cores", lambda: 2)

    def trained(threads):
        torch.manual_seed(0)
        learner = tiny_learner(robot, [trot], threads__learner=threads, env__num_envs=64, **settings)
        assert (learner._side_by_side._helper is None) == bool(threads)
        learner.warm_start(lambda: False)
        for iteration in range(6):
            learner.iterate(iteration)
        return hash_of([*learner.shared_tensors(), torch.get_rng_state()])

    assert trained(None) == trained(1)
