"""A tape of tensor operations stands in for a CUDA graph: it too keeps memory and numbers as they were recorded."""

from contextlib import nullcontext

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from legged_amp import cuda_graphs
from legged_amp.envs.environment import Environment
from legged_amp.envs.tensor_trees import tensors_in
from legged_amp.learning.ppo.learner import PpoLearner
from legged_amp.training import assembly
from tests.support import EVERY_KIND_OF_ITERATION, rolling_over, task_of, tiny_layers, tiny_learner, with_recipes


class Tape(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls, self.overwritten = [], []

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        assert not operation.__name__.startswith(("_local_scalar", "nonzero"))
        named = dict(zip((part.name for part in operation._schema.arguments), arguments, strict=False)) | options
        written = [named.get(p.name) for p in operation._schema.arguments if p.alias_info and p.alias_info.is_write]
        if operation.is_view or torch.Tag.inplace_view in operation.tags:
            return operation(*arguments, **options)
        self.overwritten += [(tensor, tensor.clone()) for tensor in tensors_in(written)]
        result = operation(*arguments, **options)
        self.calls.append((operation, arguments, options, [] if written else [t.detach() for t in tensors_in(result)]))
        return result

    def undo(self):
        with torch._C._AutoDispatchBelowADInplaceOrView():
            for tensor, before in reversed(self.overwritten):
                tensor.copy_(before)

    def replay(self):
        with torch._C._AutoDispatchBelowADInplaceOrView():
            for operation, arguments, options, results in self.calls:
                for held, new in zip(results, list(tensors_in(operation(*arguments, **options))), strict=False):
                    held.copy_(new)


@pytest.fixture
def tapes(monkeypatch):
    made = []

    def capture(function):
        with torch.random.fork_rng(devices=[]), cuda_graphs._capturable_optimizers(), Tape() as tape:
            result = function()
        tape.undo()
        made.append(tape)
        return tape.replay, result

    monkeypatch.setattr(cuda_graphs, "capture", capture)
    monkeypatch.setattr(cuda_graphs, "side_stream", nullcontext)
    monkeypatch.setattr(torch.Tensor, "is_cpu", False, raising=False)
    return made


def test_the_tape_freezes_what_python_changes(tapes):
    state = {"in place": torch.zeros(()), "rebound": torch.zeros(()), "number": 0}

    def count(step):
        state["in place"] += step
        state["rebound"], state["number"] = state["rebound"] + step, state["number"] + 1
        return torch.stack([state["in place"], state["rebound"], step * state["number"]])

    graphed = cuda_graphs.Graphed(count)
    assert [graphed(torch.ones(())).tolist() for _ in range(6)][2:] == [[3, 3, 3], [4, 4, 4], [5, 4, 4], [6, 4, 4]]


@pytest.mark.parametrize("kind", EVERY_KIND_OF_ITERATION)
def test_replayed_iterations_learn_exactly_what_plain_ones_do(monkeypatch, tapes, robot, trot, kind):
    sizes = {"ppo__steps": 5, "ppo__epochs": 1, "ppo__mini_batches": 2, "env__episode_seconds": 0.3}
    schedules = {"warm_start__fade_iterations": 5, "noise__iterations": 20, "amp__replay_size": 330}
    experiment = with_recipes(tiny_layers(precision="fp32", **sizes, **schedules, **kind), [trot])
    clips, outcomes = [trot, rolling_over(robot)] if experiment.get_up else [trot], []
    for graphs in (False, True):
        torch.manual_seed(0)
        monkeypatch.setattr(assembly, "Environment", lambda *given, graphs=graphs: Environment(*given[:-1], graphs))
        simulator = assembly.build_simulator(experiment, task := task_of(experiment, robot, clips))
        learner = PpoLearner(assembly.build_environment(experiment, task, simulator), experiment)
        logs = [{k: v for k, v in learner.iterate(n).items() if "time" not in k} for n in range(11)]
        outcomes.append((logs, [*learner.shared_tensors(), *tensors_in(learner.own_state())]))
    assert len(tapes) == 3 + ("warm_start" in learner.stateful_parts)
    assert outcomes[0][0] == outcomes[1][0]
    assert all(map(torch.equal, outcomes[0][1], outcomes[1][1]))
    assert not learner.ppo.state_dict()["optimizer"]["param_groups"][0]["capturable"]


@pytest.mark.cuda
def test_graphs_on_a_gpu_go_on_learning(robot, trot):
    learner = tiny_learner(robot, [trot], sim="warp", cuda_graphs=True, warm_start__fade_iterations=6)
    weights = []
    for iteration in range(14):
        assert learner.iterate(iteration)["ppo/kl"] > 0
        weights.append(learner.actor.mlp[0].weight.sum().item())
    assert learner.env.cuda_graphs and len(set(weights)) == len(weights)
    assert learner.style.prior.state_dict()["replay.added"] == 14 * 8 * 6
