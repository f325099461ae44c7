"""The prior beside someone else's rollout, in which a step that ends an episode shows the next one's first frame."""

import warnings
from collections.abc import Mapping
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from legged_amp.amp.prior import MotionPrior
from legged_amp.amp.saturation import SaturationWatch
from legged_amp.amp.windows import FrameWindows
from legged_amp.configs.documents import validate
from legged_amp.configs.experiment import AmpSettings, CommandSettings, SyntheticSettings
from legged_amp.configs.motion_files import ReadSettings, RetargetSettings
from legged_amp.configs.motion_sources import read_sources
from legged_amp.configs.values import Factor, Positive
from legged_amp.envs.expert_motion import ExpertMotion
from legged_amp.errors import LeggedAmpError, check_format_version
from legged_amp.files import exists, read_json
from legged_amp.integrations.observation import ObservationReader, check_observation
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.synthetic.gaits import cover_commands
from legged_amp.retargeting.sources import load_clips
from legged_amp.robots.loading import load_robot
from legged_amp.robots.model import ROBOT_FORMAT_VERSION, Robot

_OF_OUR_TRAINER = (
    *("discriminator", "conditioned", "stretch_clips", "mend_clips", "adapt_clips", "ramp_iterations"),
    *("blend", "task_weight", "style_scale", "reward_coef"),
)
_FORMAT_VERSION = 1


class PluginSettings(AmpSettings):
    robot: str | Robot
    motions: Any
    style_weight: Factor = 4.0
    mirror: bool = True
    group: str = "amp"
    asset_name: str = "robot"
    joint_names: tuple[str, ...] | None = None
    control_dt: Positive | None = None
    read: ReadSettings = ReadSettings()
    retarget: RetargetSettings = RetargetSettings()

    @classmethod
    def of(cls, given: Mapping[str, Any] | None) -> "PluginSettings":
        if not isinstance(given, Mapping):
            raise LeggedAmpError("AmpPPO needs algorithm.amp, a dict such as {'robot': 'go1', 'motions': ['clips/']}.")
        for key in given.keys() & _OF_OUR_TRAINER:
            raise LeggedAmpError(f"amp: '{key}' is for `legged-amp train`. Here 'style_weight' weighs the prior.")
        return validate(cls, _with_paths_as_text(given), "amp")

    @property
    def of_the_prior(self) -> dict[str, Any]:
        return self.model_dump(
            include=AmpSettings.model_fields.keys() - {*_OF_OUR_TRAINER, "features", "key_bodies", "spacing"}
        )


def _with_paths_as_text(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {_with_paths_as_text(key): _with_paths_as_text(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_with_paths_as_text, value))
    return fspath(value) if isinstance(value, PathLike) else value


class RolloutPrior:
    def __init__(
        self, settings: PluginSettings, joint_names: list[str], control_dt: float, steps: int, first: Tensor
    ) -> None:
        """``first`` is the environment's first observation, and ``steps`` the length of a rollout."""
        device, count = first.device, len(first)
        self._motion = motion = _expert_motion(settings, control_dt, device)
        self._read, self._labels = ObservationReader(motion.kinematics, joint_names), motion.features.labels
        for doubt in check_observation(first, self._read, motion):
            warnings.warn(doubt, stacklevel=2)
        self._prior = MotionPrior(len(self._labels), **settings.of_the_prior).to(device)
        self._saturation = SaturationWatch(self._prior, motion.sample_windows, self._labels)
        self._windows = FrameWindows(count, len(self._labels), settings.frames, settings.spacing, device)
        self._rollout, self._step = self._windows.current().repeat(steps, 1, 1, 1), 0
        self._scale, self._spacing_seconds = settings.style_weight * control_dt, settings.spacing * control_dt
        self.forget_the_past()

    def forget_the_past(self) -> None:
        self._windows.history.fill_(torch.nan)

    def reward(self, observation: Tensor, dones: Tensor) -> Tensor:
        """To add to the step's. A window that would span a reset holds NaN, so the prior leaves it out."""
        self._windows.history.masked_fill_(dones.reshape(-1, 1, 1).bool(), torch.nan)
        self._windows.push(self._motion.features(self._read(observation)))
        self._rollout[self._step % len(self._rollout)] = window = self._windows.current()
        self._step += 1
        is_whole, style = window.isfinite().all(2).all(1), self._prior.style_reward(window)
        # The others' mean, so that an episode's first steps and its last are neither good nor bad.
        return self._scale * torch.where(is_whole, style, (style * is_whole).sum() / is_whole.sum().clamp(min=1))

    def update(self) -> dict[str, float]:
        windows, self._step = self._rollout[: self._step].flatten(0, 1), 0
        figures = self._prior.update(windows, self._motion.sample_windows)
        if warning := self._saturation.check(figures, windows[windows.isfinite().all(2).all(1)]):
            warnings.warn(warning, stacklevel=2)
        return figures

    def state_dict(self) -> dict[str, Any]:
        parts = {"prior": self._prior.state_dict(), "saturation": self._saturation.state_dict()}
        return {"format_version": _FORMAT_VERSION, "windows": self._window_layout, **parts}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        check_format_version("The checkpoint's prior", state.get("format_version"), _FORMAT_VERSION)
        if state["windows"] != self._window_layout:
            raise LeggedAmpError(
                "The checkpoint's prior saw other windows. Set amp's robot, features, frames and spacing as they were, "
                "or load with 'amp': False in load_cfg."
            )
        self._prior.load_state_dict(state["prior"])
        self._saturation.load_state_dict(state["saturation"])

    @property
    def _window_layout(self) -> list[Any]:
        return [self._motion.frames, round(self._spacing_seconds, 6), *self._labels]


def _expert_motion(settings: PluginSettings, control_dt: float, device: torch.device) -> ExpertMotion:
    robot, held = settings.robot, settings.motions
    if isinstance(robot, str):
        is_a_runs = Path(robot).suffix == ".json"  # which needs no MuJoCo to be read
        robot = validate(Robot, read_json(Path(robot), ROBOT_FORMAT_VERSION), robot) if is_a_runs else load_robot(robot)
    if isinstance(held, list) and held and all(isinstance(clip, Clip) for clip in held):  # as make_env gives them
        return ExpertMotion(robot, lambda: held, settings, control_dt, settings.mirror, device)
    if not (sources := read_sources(settings.motions, lambda name: exists(Path(name)), "amp")):
        raise LeggedAmpError("amp: 'motions' is empty. Name a file or a folder of clips.")
    synthesize = partial(cover_commands, robot, commands=CommandSettings(), lift=SyntheticSettings().lift)
    clips = load_clips(sources, robot, settings.read, settings.retarget, synthesize)
    return ExpertMotion(robot, lambda: clips, settings, control_dt, settings.mirror, device)
