"""A task's exam: the episodes that it sets, how they are graded, and how the grades are told. All on the CPU."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from legged_amp.robots.posture import Heights
from legged_amp.robots.state import RobotState

Figures = dict[str, Any]
"""The content of ``eval.json``."""


@dataclass(frozen=True)
class Trials:
    start: RobotState
    """(episodes,), on a flat floor at the origin."""
    commands: Tensor
    """(episodes, control steps, command size)."""
    goal_state: Tensor | None = None
    """(episodes, its size) at the start, if not zeros."""

    def __getitem__(self, index: Any) -> "Trials":
        return Trials(
            self.start[index], self.commands[index], None if self.goal_state is None else self.goal_state[index]
        )

    def repeated(self, times: int) -> "Trials":
        return self[torch.arange(len(self.commands)).repeat(times)]


@dataclass(frozen=True)
class Recording:
    """(episodes, control steps) of what happened."""

    states: RobotState
    """After each step."""
    joint_targets: Tensor
    power: Tensor
    """Mean watts that the motors put in."""
    fallen: Tensor
    """Whether the robot was down, or its physics blew up."""
    ground: Heights | None = None
    """The terrain's height, unless the floor is flat."""

    def __getitem__(self, index: Any) -> "Recording":
        targets, power, fallen = (values[index] for values in (self.joint_targets, self.power, self.fallen))
        return Recording(self.states[index], targets, power, fallen, self.ground)


@dataclass(frozen=True)
class Table:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    """What its measures mean, for a report."""


@dataclass
class Evaluation:
    figures: Figures
    """With ``passed``, ``criteria``, ``problems``, ``success_rate`` and ``fall_rate``, whatever the task."""
    score: list[float]
    """Of two policies that failed the same exam, the better has the greater list."""
    styled: list[tuple[Tensor, RobotState]] = field(default_factory=list)
    """Stretches that should look like the clips, each after its command."""


class Exam(ABC):
    def parts(self, is_quick: bool) -> list["Exam"]:
        """What is sat in turn, where all at once would take too much memory. A quick exam may leave some out."""
        return [self]

    def combined(self, evaluations: Sequence[Evaluation]) -> Evaluation:
        """From those of its parts."""
        return evaluations[0]

    @abstractmethod
    def trials(self, episodes: int) -> Trials:
        """``episodes`` of each kind. It draws from no shared random generator."""

    @abstractmethod
    def outcomes(self, trials: Trials, recording: Recording) -> dict[str, Tensor]:
        """A value for each episode: ``success_rate``, ``fall_rate``, and any errors."""

    def stress_trials(self, episodes: int) -> Trials:
        """What ``eval --stress`` repeats under each hardship, and grades by ``outcomes``."""
        return self.trials(episodes)

    def terrain_trials(self, episodes: int, metres: float) -> Trials:
        """What is repeated on each tile, where the obstacles end within so many metres along X."""
        return self.stress_trials(episodes)

    def terrain_outcomes(self, trials: Trials, recording: Recording, metres: Tensor) -> dict[str, Tensor]:
        """Of those, with each episode's own metres."""
        return self.outcomes(trials, recording)

    def grade(self, trials: Trials, recording: Recording) -> Evaluation:
        figures: Figures = {key: float(x.double().mean()) for key, x in self.outcomes(trials, recording).items()}
        success = figures["success_rate"]
        problems = [f"The policy fails {1 - success:.0%} of the episodes. Train for longer."] * (success < 1)
        figures |= {"episodes": len(trials.commands), "problems": problems}
        figures |= {"passed": not problems, "criteria": {"success": not problems}}
        return Evaluation(figures, [success, -figures["fall_rate"]])


class Summary:
    """Tells of the figures alone, so that it also serves a stored ``eval.json`` of any release."""

    headline: Mapping[str, str] = {"success_rate": "Success", "fall_rate": "Falls"}
    """The figures that runs are compared by, with their headings."""
    rules = ""
    """What the exam is, in a few sentences."""

    def verdict(self, figures: Figures) -> list[str]:
        return [f"The policy {'passes' if figures['passed'] else 'does not pass'} its exam.", *figures["problems"]]

    def tables(self, figures: Figures) -> list[Table]:
        return [Table("From rest", list(self.headline.values()), [[shown(figures[key]) for key in self.headline]])]


def terrain_sentences(figures: Figures) -> list[str]:
    crossed = [f"{row['kind']} of {row['greatest']}" for row in figures.get("terrain", ()) if row["level"]]
    return [f"It crosses: {', '.join(crossed)}."] * bool(crossed)


def terrain_tables(figures: Figures) -> list[Table]:
    """For a run of any task that was examined on terrain."""
    if not (kinds := figures.get("terrain")):
        return []
    note = (
        "A size is crossed if 80% of its episodes get across, as do those of every smaller size. "
        f"To pass, every kind must be crossed up to level {figures['terrain_min_level']}."
    )
    levels = [f"level {each['level']}" for each in kinds[0]["levels"]]
    rows = [
        [row["kind"], row["greatest"], row["trained_up_to"], *(f"{each['success_rate']:.0%}" for each in row["levels"])]
        for row in kinds
    ]
    return [Table("Terrain: the episodes that get across", ["kind", "crosses", "trained to", *levels], rows, [note])]


def shown(value: float | None, form: str = ".2f") -> str:
    return "-" if value is None else format(value, form)
