"""``legged-amp doctor``"""

import argparse
import json
import platform
import textwrap
from contextlib import closing
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING, Any

from legged_amp import __version__
from legged_amp.cli.options import printable
from legged_amp.cli.settings import add_setting_flags, read_overrides
from legged_amp.configs.loading import load_experiment, with_overrides
from legged_amp.errors import LeggedAmpError
from legged_amp.resources import usable_cores

if TYPE_CHECKING:
    from legged_amp.configs.experiment import Experiment

_LIBRARIES = ("torch", "rsl-rl-lib", "mujoco", "numpy", "scipy", "onnx", "onnxruntime", "example-robot-data")


def add_parser(commands: Any) -> None:
    summary = "show versions, devices and engines; with --sim, check that engine on this machine"
    parser = commands.add_parser("doctor", help=summary, description=summary, allow_abbrev=False)
    parser.add_argument("--json", action="store_true", help="print the findings as JSON, and nothing else")
    add_setting_flags(parser, only=("sim", "physics.device", "physics.isaacgym_python", "physics.patience_seconds"))
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    """Exits with 1 if a check fails, and with 2 if the engine that was asked for is absent."""
    overrides = read_overrides(arguments)
    experiment = load_experiment("a1", overrides)
    report = {"versions": _versions(), "devices": _devices()}
    if "sim" in overrides:
        report["engines"] = {experiment.sim: _engine(experiment)}
        report["checks"] = _checks(experiment)
    else:
        report["engines"] = _all_engines(experiment)
    if arguments.json:
        print(json.dumps({"format_version": 1} | report, indent=1))
    else:
        for title, rows in report.items():
            print(title.capitalize())
            for name, text in rows.items():
                print(printable(f"  {name:20} {textwrap.indent(text, ' ' * 23).lstrip()}"))
    return int(any(outcome != "passed" for outcome in report.get("checks", {}).values()))


def _versions() -> dict[str, str]:
    def installed(name: str) -> str:
        try:
            return version(name)
        except PackageNotFoundError:
            return f"missing. Run: pip install {name}"

    return {"legged-amp": __version__, "python": platform.python_version()} | {n: installed(n) for n in _LIBRARIES}


def _devices() -> dict[str, str]:
    import torch

    from legged_amp.learning.hardware import cpu_has_bf16

    bf16 = "with bf16" if cpu_has_bf16() else "without bf16, so updates are slower"
    devices = {"cpu": f"{usable_cores()} usable core(s), {platform.machine()}, {bf16}"}
    for index in range(torch.cuda.device_count()):
        card = torch.cuda.get_device_properties(index)
        devices[f"cuda:{index}"] = f"{card.name}, {card.total_memory / 2**30:.0f} GiB"
    if len(devices) == 1:
        fix = "check `nvidia-smi` and CUDA_VISIBLE_DEVICES" if torch.version.cuda else "install a CUDA build of torch"
        devices["cuda"] = f"none. If there is an NVIDIA GPU, {fix}."
    return devices


def _engine(experiment: "Experiment") -> str:
    from legged_amp.sim.engines import describe_engine, engine_device

    found = describe_engine(experiment.sim, experiment.physics.isaacgym_python)
    try:
        return f"{found}, on {engine_device(experiment.engine)}"
    except LeggedAmpError:
        device = engine_device(experiment.engine, cpu_will_do=True)
        return f"{found}, on {device}. It sees no GPU, so it trains only with --device cpu"


def _all_engines(experiment: "Experiment") -> dict[str, str]:
    from legged_amp.configs.experiment import ENGINES

    engines = {}
    for name in ENGINES:
        try:
            engines[name] = _engine(with_overrides(experiment, {"sim": name}))
        except LeggedAmpError as error:
            engines[name] = f"missing. {error}"
    return engines


def _checks(experiment: "Experiment") -> dict[str, str]:
    from legged_amp.robots.loading import load_robot
    from legged_amp.sim.conformance import bench_options, run_checks
    from legged_amp.sim.engines import make_simulator, options_for

    robot = load_robot(experiment.robot)
    bench = bench_options(robot)
    options = replace(options_for(experiment.engine, bench.num_envs, bench.max_physics_dt), control_dt=bench.control_dt)
    with closing(make_simulator(experiment.sim, robot, options)) as simulator:
        return run_checks(robot, simulator)
