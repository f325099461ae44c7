"""The exam of a user's task: its own test of success, how like the clips it moves, and any built-in exam."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from legged_amp.envs.expert_motion import ExpertMotion
from legged_amp.envs.starts import exam_starts
from legged_amp.motion_data.analysis.gait import measure_gait, phase_cosine
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.tasks import hooks
from legged_amp.tasks.exam import Evaluation, Exam, Figures, Recording, Summary, Table, Trials, shown
from legged_amp.tasks.own.episodes import Guide, OwnEpisodes, the_same_draws
from legged_amp.tasks.velocity.exam import means
from legged_amp.tasks.velocity.measures import follows

_LEAST_SHARE_OF_SUCCESS, _GAIT_S, _WALKS_AT_M_PER_S, _NEAR_RAD = 0.9, 2.0, 0.25, 0.15
_STYLE = {"pose_error_rad": "Pose error, rad", "cadence_ratio": "Cadence ratio", "phase_cosine": "Phase cosine"}


def begun(episodes: OwnEpisodes, kinematics: Kinematics, start: RobotState, commands: Tensor) -> Trials:
    """As the user resets them, with the first state after each command."""
    with the_same_draws():
        moved, state = episodes.reset(commands[:, 0], Posture(start, kinematics))
    return Trials(moved or start, torch.cat([commands, state[:, None].expand(-1, commands.shape[1], -1)], -1))


class OwnExam(Exam):
    """It holds each of some drawn commands. Where one has a velocity, that must be followed too."""

    def __init__(self, episodes: OwnEpisodes, commands: Tensor, motion: ExpertMotion, steps: int) -> None:
        self._episodes, self._commands, self._motion, self._steps = episodes, commands, motion, steps
        self.kinematics = Kinematics(motion.robot)

    def trials(self, episodes: int) -> Trials:
        held = self._commands.repeat_interleave(episodes, 0)[:, None].expand(-1, self._steps, -1)
        start = exam_starts(self.kinematics, len(self._commands), episodes)
        return begun(self._episodes, self.kinematics, start, held)

    def outcomes(self, trials: Trials, recording: Recording) -> dict[str, Tensor]:
        own, guide, half = self._episodes, Guide(self._episodes), self._steps // 2
        whole = Posture(recording.states, self.kinematics, recording.ground)
        # The velocity task's reward needs more than a recording holds.
        asked = ["success", "terminate", *["reward"] * (not own.layout.built_in_size)]
        guide.robots(trials.commands[:, 0], whole.of(trials.start.packed))
        answers = [
            torch.stack([own.ask(hook, robots) for hook in asked])
            for command, state in zip(trials.commands.unbind(1), recording.states.packed.unbind(1), strict=True)
            for robots in [guide.robots(command, whole.of(state))]
        ]
        success, failed, *reward = torch.stack(answers, -1)
        failed = recording.fallen if type(own.hooks).terminate is hooks.Task.terminate else failed.bool()
        holds = (success[:, half:].mean(1) >= _LEAST_SHARE_OF_SUCCESS) & ~failed.any(1)
        if own.layout.has_velocity:
            error = whole.twist_b[:, half:].mean(1) - trials.commands[:, -1, :3]
            holds &= follows(error[:, :2].norm(dim=1), error[:, 2].abs())
        outcomes = {"success_rate": holds, "fall_rate": recording.fallen.any(1)}
        return outcomes | ({"task_reward": reward[0].mean(1)} if reward else {})

    def grade(self, trials: Trials, recording: Recording) -> Evaluation:
        outcomes, layout = self.outcomes(trials, recording), self._episodes.layout
        episodes, styled = [], []
        for row, command in enumerate(trials.commands[:, 0]):
            episodes.append({key: float(values[row]) for key, values in outcomes.items()})
            if not recording.fallen[row].any():
                style, twist, states = self._style_of(recording.states[row], layout.style(command))
                episodes[-1] |= style
                styled.append((torch.cat([twist[: layout.built_in_size], layout.style(command)]), states))
        keys, each = [*outcomes, *_STYLE], len(episodes) // len(self._commands)
        rows = [
            {"commands": {name: float(x) for name, x in layout.named(command).items()}}
            | means(episodes[index * each :][:each], keys)
            for index, command in enumerate(self._commands)
        ]
        figures: Figures = means(episodes, keys) | {"episodes": len(episodes), "own_commands": rows}
        success = figures["success_rate"]
        problems = [f"The policy fails {1 - success:.0%} of the task's own episodes. Train for longer."] * (success < 1)
        figures |= {"problems": problems, "passed": not problems, "criteria": {"success": not problems}}
        return Evaluation(figures, [success, -figures["fall_rate"]], styled)

    def _style_of(self, states: RobotState, style: Tensor) -> tuple[Figures, Tensor, RobotState]:
        """The gait is measured where the robot goes fastest. With the figures come that velocity and stretch."""
        clips, dt = self._motion.gaits[int(style.argmax()) if len(style) else 0], self._motion.control_dt
        length = min(self._steps, round(_GAIT_S / dt))
        twists = Posture(states, self.kinematics).twist_b.unfold(0, length, 1).mean(-1)
        first = int(twists[:, :2].norm(dim=1).argmax())
        twist, stretch = twists[first], states[first : first + length]
        figures: Figures = {"pose_error_rad": clips.pose_error(states.joint_pos)}
        if twist[:2].norm() > _WALKS_AT_M_PER_S and (reference := clips.nearest_gait(twist)):
            gait = measure_gait(stretch, 1 / dt, self.kinematics)
            figures["cadence_ratio"] = gait.cadence_hz / reference.gait.cadence_hz
            figures["phase_cosine"] = phase_cosine(gait, reference.gait) if gait.is_stepping else None
        return figures, twist, stretch


class BothExams(Exam):
    """The built-in exam, with the user's commands at the middles of their ranges, and then the user's own."""

    def __init__(self, built_in: Exam, own: OwnExam, episodes: OwnEpisodes) -> None:
        self._built_in, self._own, self._episodes = built_in, own, episodes

    def parts(self, is_quick: bool) -> list[Exam]:
        return [self, self._own]

    def combined(self, evaluations: Sequence[Evaluation]) -> Evaluation:
        (built_in, own), figures = evaluations, evaluations[0].figures
        figures = figures | {
            "own_commands": own.figures["own_commands"],
            "own_success_rate": own.figures["success_rate"],
            "passed": figures["passed"] and own.figures["passed"],
            "criteria": figures["criteria"] | own.figures["criteria"],
            "problems": own.figures["problems"] + figures["problems"],
        }
        return replace(built_in, figures=figures, score=[built_in.score[0] + own.score[0], *built_in.score[1:]])

    def trials(self, episodes: int) -> Trials:
        return self._widened(self._built_in.trials(episodes))

    def stress_trials(self, episodes: int) -> Trials:
        return self._widened(self._built_in.stress_trials(episodes))

    def terrain_trials(self, episodes: int, metres: float) -> Trials:
        return self._widened(self._built_in.terrain_trials(episodes, metres))

    def outcomes(self, trials: Trials, recording: Recording) -> dict[str, Tensor]:
        return self._built_in.outcomes(self._narrowed(trials), recording)

    def terrain_outcomes(self, trials: Trials, recording: Recording, metres: Tensor) -> dict[str, Tensor]:
        return self._built_in.terrain_outcomes(self._narrowed(trials), recording, metres)

    def grade(self, trials: Trials, recording: Recording) -> Evaluation:
        return self._built_in.grade(self._narrowed(trials), recording)

    def _widened(self, trials: Trials) -> Trials:
        layout = self._episodes.layout
        commands = layout.whole(trials.commands, torch.tensor(layout.middles))
        return replace(begun(self._episodes, self._own.kinematics, trials.start, commands), start=trials.start)

    def _narrowed(self, trials: Trials) -> Trials:
        return replace(trials, commands=self._episodes.layout.built_in(trials.commands))


class OwnSummary(Summary):
    def __init__(self, built_in: Summary | None) -> None:
        self._built_in = built_in
        own = {"own_success_rate": "Own success"} if built_in else _STYLE
        self.headline = {**(built_in or Summary).headline, **own}
        self.rules = (built_in.rules + " " if built_in else "") + (
            "The task's own episodes start at rest and hold one of 8 drawn commands. One succeeds if it does not "
            "terminate, and the task's test of success holds in 90% of its second half."
        )

    def verdict(self, figures: Figures) -> list[str]:
        if self._built_in:
            return self._built_in.verdict(figures)
        opening, *problems = super().verdict(figures)
        if (error := figures.get("pose_error_rad")) is None:
            return [opening, *problems]
        likeness = "keeps near its clips" if error <= _NEAR_RAD else "does not move like its clips"
        return [opening, f"It {likeness}: its joints are {error:.2f} rad from their nearest pose.", *problems]

    def tables(self, figures: Figures) -> list[Table]:
        if "own_commands" not in figures:
            return super().tables(figures)
        columns = {"success_rate": "Success", "fall_rate": "Falls"} | _STYLE
        rows = [
            [", ".join(f"{value:.2f}" for value in row["commands"].values())]
            + [shown(row[key], ".0%" if key.endswith("rate") else ".2f") for key in columns]
            for row in figures["own_commands"]
        ]
        names = ", ".join(figures["own_commands"][0]["commands"])
        own = Table("The task's own episodes, and their style", [names, *columns.values()], rows)
        return [own, *(self._built_in.tables(figures) if self._built_in else ())]
