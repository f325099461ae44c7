"""Write a controller as ONNX or TorchScript, and prove that the file does what the controller does."""

import io
import json
import logging
import warnings
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from legged_amp.configs.experiment import Experiment
from legged_amp.deploy.runner import METADATA_KEY, OUTPUTS, POLICY_FORMAT_VERSION, PolicyRunner
from legged_amp.errors import LeggedAmpError
from legged_amp.files import atomic_write
from legged_amp.learning.networks import Controller
from legged_amp.robots.model import Robot
from legged_amp.tasks.exam import Figures

_TOLERANCE_RAD = 1e-4
Step = Callable[..., np.ndarray]
"""From a file's inputs but the state, by name, to its joint targets."""
_CHECKED_STEPS, _CHECKED_ROBOTS = 8, 5
_IR_VERSION = 8  # the least for the opset, so that the onnxruntime of a robot's old Python reads it


def export_policy(controller: Controller, robot: Robot, experiment: Experiment, figures: Figures, path: Path) -> None:
    """``figures`` are of its exam. A file that disagrees with the controller never replaces ``path``."""
    controller = deepcopy(controller)
    controller.interface.goal = controller.interface.goal.for_export()
    points = controller.height_points
    metadata = {
        **controller.interface.goal.facts,
        **({} if points is None else {"height_points": points.double().round(decimals=4).tolist()}),
        "format_version": POLICY_FORMAT_VERSION,
        "robot": robot.name,
        "joint_names": robot.joint_names,
        "control_dt": experiment.env.control_dt,
        "robust": experiment.robust,
        "exam": {key: figures[key] for key in ("passed", "criteria")},
        "default_joint_pos": robot.per_joint("default"),
        **{field: robot.per_joint(field) for field in ("kp", "kd", "effort_limit", "armature")},
    }
    with atomic_write(path) as scratch, warnings.catch_warnings(action="ignore"):
        step = (_write_torchscript if path.suffix == ".pt" else _write_onnx)(controller, metadata, scratch)
        difference = _largest_difference(controller, step)
        if not difference <= _TOLERANCE_RAD:
            raise LeggedAmpError(
                f"{path}: not written, since the file would be {difference:.2g} rad off the trained policy. "
                "Install the versions of torch, onnx and onnxruntime in constraints.txt, and export again."
            )


class _Graph(nn.Module):
    """A controller whose command is given as the graph's separate inputs."""

    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self.controller = controller

    def forward(self, inputs: list[Tensor]) -> tuple[Tensor, Tensor]:
        ang_vel, gravity, command, joint_pos, joint_vel, *others, state = inputs
        return self.controller(ang_vel, gravity, torch.cat([command, *others], -1), joint_pos, joint_vel, state)


def _write_torchscript(controller: Controller, metadata: dict[str, Any], path: Path) -> Step:
    example = _readings(controller, 2, torch.Generator()) | {"state": torch.zeros(2, controller.state_size)}
    metadata = metadata | {"inputs": {name: values.shape[1] for name, values in example.items()}}
    traced = torch.jit.trace(_Positional(_Graph(controller).eval()), tuple(example.values()), check_trace=False)
    buffer = io.BytesIO()
    torch.jit.save(torch.jit.freeze(traced.eval()), buffer, {f"{METADATA_KEY}.json": json.dumps(metadata)})
    # The archive's debug records hold the paths of the machine that exported.
    with ZipFile(buffer) as whole, ZipFile(path, "w") as kept:
        for name in (name for name in whole.namelist() if not name.endswith(".debug_pkl")):
            kept.writestr(name, whole.read(name))
    module, states = (
        torch.jit.load(io.BytesIO(path.read_bytes())),
        [torch.zeros(_CHECKED_ROBOTS, controller.state_size)],
    )

    def step(**readings: np.ndarray) -> np.ndarray:
        targets, states[0] = module(*map(torch.from_numpy, readings.values()), states[0])
        return targets.numpy()

    return step


class _Positional(nn.Module):
    def __init__(self, graph: _Graph) -> None:
        super().__init__()
        self.controller = graph

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        return self.controller(list(inputs))


def _write_onnx(controller: Controller, metadata: dict[str, Any], path: Path) -> Step:
    example = _readings(controller, 2, torch.Generator()) | {"state": torch.zeros(2, controller.state_size)}
    batch = torch.export.Dim("batch")
    for library in ("torch.onnx", "onnxscript"):  # they list the optional packages and the optimisations that they skip
        logging.getLogger(library).setLevel(logging.ERROR)
    program = torch.onnx.export(
        _Graph(controller).eval(),
        (list(example.values()),),
        input_names=list(example),
        output_names=list(OUTPUTS),
        dynamic_shapes=[[{0: batch}] * len(example)],
        opset_version=18,
        verbose=False,
    )
    assert program is not None
    model = program.model_proto
    graph, model.ir_version = model.graph, _IR_VERSION
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del part.metadata_props[:]  # stack traces, with the paths of the machine that exported
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(metadata)})
    path.write_bytes(model.SerializeToString())
    return PolicyRunner(path).step


@torch.no_grad()
def _largest_difference(controller: Controller, step: Step) -> float:
    """Over several steps, so that the state is compared too."""
    generator = torch.Generator().manual_seed(0)
    state = torch.zeros(_CHECKED_ROBOTS, controller.state_size)
    differences = []
    for _ in range(_CHECKED_STEPS):
        readings = _readings(controller, len(state), generator)
        readings["command"][0] = 0  # a zero may take its own path through the graph
        if "heights" in readings:
            readings["heights"][1], readings["heights"][2, ::3] = torch.nan, torch.nan
        targets, state = _Graph(controller)([*readings.values(), state])
        exported = step(**{name: values.numpy() for name, values in readings.items()})
        differences.append(np.abs(exported - targets.numpy()))
    return float(np.max(differences))


def _readings(controller: Controller, rows: int, generator: torch.Generator) -> dict[str, Tensor]:
    """Plausible values of every input but the state."""
    default, widths = controller.interface.default_joint_pos, controller.interface.goal.inputs.widths
    commands = {name: (torch.zeros(width), 0.3) for name, width in widths.items() if width}
    if (points := controller.height_points) is not None:
        commands["heights"] = (torch.full([len(points)], -0.3), 0.05)
    means_and_stds = {
        "base_ang_vel": (torch.zeros(3), 0.5),
        "projected_gravity": (torch.tensor([0.0, 0, -1]), 0.02),
        "command": commands["command"],
        "joint_pos": (default, 0.2),
        "joint_vel": (0 * default, 2.0),
    } | commands
    return {
        name: mean + std * torch.randn(rows, len(mean), generator=generator)
        for name, (mean, std) in means_and_stds.items()
    }
