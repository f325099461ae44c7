"""The exam of a policy with several styles: the velocity exam in each, and every change between two."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import permutations

import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d

from legged_amp.configs.experiment import CommandSettings, EvalSettings
from legged_amp.envs.reference_gaits import ReferenceGaits
from legged_amp.envs.starts import exam_starts
from legged_amp.robots.state import RobotState
from legged_amp.tasks.exam import Evaluation, Exam, Figures, Recording, Trials
from legged_amp.tasks.velocity.commands import TWIST
from legged_amp.tasks.velocity.course import Course
from legged_amp.tasks.velocity.exam import LIKENESS, OUTCOME, VelocityEvaluation, VelocityExam, known, means
from legged_amp.tasks.velocity.trials import CHANGE_OF_STYLE_S, Manoeuvre, style_command
from legged_amp.tasks.velocity.verdict import judged

_STRIDE_S = 0.6  # two gaits share some poses, so they are told apart over about a stride
_MEANS = (*OUTCOME, *LIKENESS, "course_success_rate")
_WORST = {"jitter_rad": max, "foot_lift_m": min, "landings_per_stride": max}


class StylesExam(Exam):
    """Its trials are each style's own, and then the changes. A robot shows the style whose poses it is nearer to."""

    def __init__(
        self, ranges: CommandSettings, settings: EvalSettings, gaits: Mapping[str, ReferenceGaits], dt: float
    ) -> None:
        self._gaits, self._dt, self._command = gaits, dt, style_command(ranges, settings.style_speed)
        self._exams = {style: VelocityExam(ranges, settings, clips, dt) for style, clips in gaits.items()}
        self._one_hot = dict(zip(gaits, torch.eye(len(gaits)), strict=True))
        self._kinematics, steps = next(iter(gaits.values())).kinematics, next(iter(self._exams.values())).steps
        self._changes = {
            (old, new): Course([Manoeuvre(f"{old} to {new}", self._command, self._command)], gaits[old], dt, steps)
            for old, new in permutations(gaits, 2)
        }

    def trials(self, episodes: int) -> Trials:
        parts = [_with_style(exam.trials(episodes), self._one_hot[style]) for style, exam in self._exams.items()]
        rest = exam_starts(self._kinematics, 1, 1).packed
        for (old, new), change in self._changes.items():
            style = torch.where(change.since_change[..., None] < 0, self._one_hot[old], self._one_hot[new])
            parts.append(_with_style(Trials(RobotState(rest.expand(len(style), -1)), change.commands), style))
        return _joined(parts)

    def stress_trials(self, episodes: int) -> Trials:
        return self._in_each_style(next(iter(self._exams.values())).stress_trials(episodes))

    def terrain_trials(self, episodes: int, metres: float) -> Trials:
        return self._in_each_style(next(iter(self._exams.values())).terrain_trials(episodes, metres))

    def terrain_outcomes(self, trials: Trials, recording: Recording, metres: Tensor) -> dict[str, Tensor]:
        return next(iter(self._exams.values())).terrain_outcomes(_without_style(trials, slice(None)), recording, metres)

    def _in_each_style(self, trials: Trials) -> Trials:
        return _joined([_with_style(trials, style) for style in self._one_hot.values()])

    def outcomes(self, trials: Trials, recording: Recording) -> dict[str, Tensor]:
        return next(iter(self._exams.values())).outcomes(_without_style(trials, slice(None)), recording)

    def grade(self, trials: Trials, recording: Recording) -> Evaluation:
        each_change = len(next(iter(self._changes.values())).commands)
        first_change = len(trials.commands) - each_change * len(self._changes)
        each_style, graded = first_change // len(self._exams), {}
        for index, (style, exam) in enumerate(self._exams.items()):
            rows = slice(index * each_style, (index + 1) * each_style)
            graded[style] = exam.grade(_without_style(trials, rows), recording[rows])
        changes = [
            self._grade_change(*pair, recording[first_change + index * each_change :][:each_change])
            for index, pair in enumerate(self._changes)
        ]
        parts = [evaluation.figures for evaluation in graded.values()]
        figures = parts[0] | means(parts, _MEANS) | {"episodes": sum(part["episodes"] for part in parts)}
        figures |= {key: worst(known(parts, key), default=None) for key, worst in _WORST.items()}
        if len(known(parts, "jitter_rad")) < len(parts):  # a style fell where that is measured
            figures["jitter_rad"] = None
        for key in ("per_command", "course"):
            figures[key] = [{"style": style} | row for style, own in graded.items() for row in own.figures[key]]
        figures["unreached_clips"] = [name for part in parts for name in part["unreached_clips"]]
        figures["styles"] = [
            {"style": style} | {key: own.figures[key] for key in ("passed", *_MEANS, *_WORST)}
            for style, own in graded.items()
        ]
        figures["style_changes"] = changes
        figures["style_change_success_rate"] = means(changes, ["success_rate"])["success_rate"]
        styled = [(torch.cat([c, self._one_hot[s]]), states) for s, own in graded.items() for c, states in own.styled]
        samples = [replace(sample, style=style) for style, own in graded.items() for sample in own.gaits]
        samples.sort(key=lambda sample: abs(sample.command[0] - self._command[0]))  # so that plots show each style
        return VelocityEvaluation(*judged(figures), styled, gaits=samples, robot=self._kinematics.robot)

    def _grade_change(self, old: str, new: str, recording: Recording) -> Figures:
        change, reach = self._changes[old, new], round(_STRIDE_S / 2 / self._dt)
        from_old, from_new = (
            torch.stack([*map(self._gaits[style].pose_distances, recording.states.joint_pos)]) for style in (old, new)
        )
        lead = from_old - from_new
        shows_new = avg_pool1d(lead, 2 * reach + 1, 1, reach, count_include_pad=False) > 0
        showed_old = (lead * ((change.since_change < 0) & (change.since_change > -2 * _STRIDE_S))).sum(1) < 0
        seconds = (change.since_change * ~shows_new).amax(1).clamp(min=0)
        has_changed = showed_old & shows_new[:, -1]
        (row,) = change.grade(recording, has_changed & (seconds <= CHANGE_OF_STYLE_S))
        took = float(seconds.max()) if has_changed.all() else None
        return row | {"from": old, "to": new, "command": list(self._command), "seconds": took}


def _with_style(trials: Trials, style: Tensor) -> Trials:
    return Trials(trials.start, torch.cat([trials.commands, style.expand(*trials.commands.shape[:2], -1)], -1))


def _without_style(trials: Trials, rows: slice) -> Trials:
    return Trials(trials.start[rows], trials.commands[rows, :, :TWIST])


def _joined(parts: list[Trials]) -> Trials:
    starts = torch.cat([part.start.packed for part in parts])
    return Trials(RobotState(starts), torch.cat([part.commands for part in parts]))
