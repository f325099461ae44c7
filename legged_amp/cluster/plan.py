"""From one experiment, seeds and swept values to a list of runs."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from legged_amp.configs.experiment import Experiment
from legged_amp.configs.layers import Layer, Level, merge, values_of
from legged_amp.configs.loading import CONFIG_FORMAT_VERSION, UNNAMED, flags_layer, read_layers
from legged_amp.configs.yaml_files import format_yaml
from legged_amp.errors import LeggedAmpError
from legged_amp.files import write_text

_MOST_RUNS = 1000


@dataclass(frozen=True)
class PlannedRun:
    given: list[Layer]
    experiment: Experiment
    """What those layers say, without the recipes."""
    folder: Path
    file: Path
    """The settings as they were submitted, so that later edits do not reach a job in the queue."""

    @property
    def wants_gpu(self) -> bool:
        device, physics = self.experiment.device, self.experiment.physics.device
        on_engine = self.experiment.sim in ("warp", "isaacgym") and (device if physics == "auto" else physics) != "cpu"
        return on_engine or device.startswith("cuda")

    def write(self) -> None:
        """Presets stay bases, since the run that ``init`` names comes between them and the user's own values."""
        values, presets = values_of(self.experiment), [x.name for x in self.given if x.level == Level.PRESET]
        own = {key: values[key] for layer in self.given if layer.level == Level.USER for key in layer.values}
        write_text(self.file, format_yaml({"format_version": CONFIG_FORMAT_VERSION, "base": presets} | own))


def plan_runs(
    name: str, overrides: Mapping[str, Any], sweeps: Mapping[str, Sequence[Any]], out: Path
) -> list[PlannedRun]:
    """One for each combination of the swept values."""
    if (count := math.prod(map(len, sweeps.values()))) > _MOST_RUNS:
        raise LeggedAmpError(f"command line: {count:,} runs are past the limit of {_MOST_RUNS:,}. Sweep fewer values.")
    for key in sweeps.keys() & overrides.keys():
        raise LeggedAmpError(f"command line: '{key}' is both swept and set. Leave one out.")
    runs: dict[str, PlannedRun] = {}
    for index, values in enumerate(product(*sweeps.values())):
        swept = dict(zip(sweeps, values, strict=True))
        label = ",".join(f"{key}={_as_name(value)}" for key, value in swept.items())[-150:] or "run"
        label += f"-{index}" * (label in runs)
        given = read_layers(name, {**overrides, **swept})
        asked = _experiment(given)  # max_minutes would start again with each requeue
        bounds = {
            "max_total_minutes": asked.max_total_minutes or asked.max_minutes,
            "max_iterations": asked.max_iterations,
        }
        given.append(flags_layer(bounds))
        runs[label] = PlannedRun(given, _experiment(given), out / label, out / "jobs" / f"{label}.yaml")
    return list(runs.values())


def _experiment(given: list[Layer]) -> Experiment:
    """With the engine of the run that it starts from, unless it names its own."""
    experiment = merge([UNNAMED, *given]).experiment
    if experiment.init is None:
        return experiment
    from legged_amp.training.pretrained import open_run

    engine = Layer("", Level.INIT, {"sim": open_run(experiment.init).read_experiment().sim})
    return merge([UNNAMED, *given, engine]).experiment


def _as_name(value: Any) -> str:
    words = value if isinstance(value, list) else [value]
    return re.sub(r"[^A-Za-z0-9.+-]+", "_", "_".join(Path(str(word)).name for word in words))[-40:]
