"""The dict ``amp`` in a user's algorithm settings."""

from collections.abc import Mapping
from os import PathLike, fspath
from typing import Any

from legged_amp.configs.documents import validate
from legged_amp.configs.experiment import AmpSettings
from legged_amp.configs.motion_files import ReadSettings, RetargetSettings
from legged_amp.configs.values import Factor, Positive
from legged_amp.errors import LeggedAmpError

_OF_OUR_TRAINER = (
    *("discriminator", "conditioned", "stretch_clips", "mend_clips", "ramp_iterations"),
    *("blend", "task_weight", "style_scale", "reward_coef"),
)


class PluginSettings(AmpSettings):
    robot: str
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
        return self.model_dump(include=AmpSettings.model_fields.keys() - {*_OF_OUR_TRAINER, "features", "spacing"})


def _with_paths_as_text(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {_with_paths_as_text(key): _with_paths_as_text(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_with_paths_as_text, value))
    return fspath(value) if isinstance(value, PathLike) else value
