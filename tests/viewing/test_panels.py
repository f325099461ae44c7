"""The viewer's panels, on a server with no page."""

import threading
from contextlib import closing

import pytest

from legged_amp.errors import LeggedAmpError
from legged_amp.runs.folder import RunFolder
from legged_amp.training.saved_run import SavedRun
from legged_amp.viewing import live_drive, policy_panel
from legged_amp.viewing.clip_panel import ClipPanel
from legged_amp.viewing.staging import take_of_clip
from legged_amp.viewing.viewer import Stage
from tests.support import wait_for


@pytest.fixture(scope="module")
def stage(robot):
    with closing(Stage(robot.model_copy(update={"model_file": None}), "127.0.0.1", 18080)) as stage:
        yield stage


@pytest.mark.parametrize(("speed", "seconds"), [("0.25x", 0.2), ("2x", 1.6)])
def test_a_clip_plays_at_the_chosen_speed(stage, robot, trot, speed, seconds):
    panel = ClipPanel(stage, {"trot": lambda: take_of_clip(trot, robot)})
    panel._speed.value = speed
    for _ in range(20):
        panel.advance()
    assert panel._time.value == pytest.approx(seconds)


def test_the_robot_goes_on_while_a_slow_engine_starts_or_fails(stage, finished_run, monkeypatch):
    saved, compiled, notices = SavedRun(RunFolder(finished_run)), threading.Event(), []
    monkeypatch.setattr(policy_panel, "_installed_engines", lambda engine: ["mujoco", "warp"])
    monkeypatch.setattr(stage, "announce", lambda *words: notices.append(" ".join(words)))

    def fails_slowly(*_):
        compiled.wait(60)
        raise LeggedAmpError("No driver.")

    with closing(policy_panel.PolicyPanel(stage, saved.controller, saved.task, saved.experiment.engine)) as panel:
        monkeypatch.setattr(live_drive, "drive_from_rest", fails_slowly)
        panel._engine.value, panel._sliders[0].value = "warp", 8.0
        panel.advance()
        assert (
            panel._state.value.startswith("upright in mujoco") and "Starting warp. Warp comp" in stage._waiting.content
        )
        assert panel._sliders[0].value == saved.experiment.commands.forward[1]
        compiled.set()
        wait_for(lambda: panel.advance() or panel._engine.value == "mujoco")
        assert "No driver." in notices[0] and not stage._waiting.content


def test_a_tour_reaches_the_greatest_speed(finished_run):
    saved = SavedRun(RunFolder(finished_run))
    assert max(command[0] for command in saved.task.steering().tour()) == saved.experiment.commands.forward[1]
