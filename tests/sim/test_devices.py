"""What a GPU needs of an iteration, as far as it can be shown without one."""

import json
import sys
from contextlib import closing, nullcontext, suppress
from dataclasses import replace
from importlib.metadata import version

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from legged_amp import LeggedAmpError
from legged_amp.configs.loading import load_experiment, read_layers
from legged_amp.envs.tensor_trees import tensors_in
from legged_amp.learning import hardware
from legged_amp.learning.registry import find_learner
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.loading import load_robot
from legged_amp.robots.state import RobotState
from legged_amp.sim import engines
from legged_amp.sim.conformance import CHECKS, run_check
from legged_amp.sim.engines import make_simulator
from legged_amp.sim.options import SimOptions
from legged_amp.sim.protocol import Simulator
from legged_amp.training.assembly import build_environment
from legged_amp.training.preparation import resolve_new
from legged_amp.training.ranks import hash_of
from tests.support import (
    EVERY_KIND_OF_ITERATION,
    TINY_FLAGS,
    Wrapped,
    rolling_over,
    task_of,
    tiny_layers,
    tiny_learner,
    with_recipes,
)

META = torch.device("meta")


class Watch(TorchDispatchMode):
    """Notes what would make a GPU wait: a value read, a shape that follows data, or a tensor from elsewhere."""

    def __init__(self, device):
        super().__init__()
        self.device, self.faults, self.count = device, [], 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        result, name = operation(*arguments, **(options or {})), operation.__name__
        tensors = list(tensors_in([arguments, options, result]))
        masks = name.startswith("index") and any(tensor.dtype == torch.bool for tensor in tensors_in(arguments[1]))
        strangers = any(tensor.device != self.device and tensor.dim() for tensor in tensors)
        if masks or strangers or name.startswith(("_local_scalar", "nonzero", "masked_select", "lift_fresh")):
            self.faults.append(name)
        self.count += 1
        return result


class OneDevice(TorchDispatchMode):
    """For set-up, which may read values and send tensors over. A GPU refuses any other mixing of devices."""

    def __init__(self):
        super().__init__()
        self.faults, self.count = [], 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        name, tensors = operation.__name__, list(tensors_in([arguments, options]))
        if name.startswith("_local_scalar") and tensors[0].is_meta:
            return True if tensors[0].dtype == torch.bool else 1
        if name.startswith(("index.", "index_put")) and tensors[0].is_meta:  # indices may be the host's
            tensors = [tensors[0], *tensors_in(arguments[2:])]
        if len({tensor.device for tensor in tensors if tensor.dim()}) > 1 and not name.startswith("copy_"):
            self.faults.append(name)
        self.count += any(tensor.is_meta for tensor in tensors)
        return operation(*arguments, **(options or {}))


class Hollow(Simulator):
    """The meta device has shapes and no values, so reading one is an error."""

    device = META

    def __init__(self, robot):
        self._width = 13 + 2 * len(robot.joints)

    def state(self):
        return RobotState(torch.empty(8, self._width, device=META))

    def set_state(self, mask, state):
        assert mask.is_meta and state.packed.is_meta

    def step(self, joint_targets):
        assert joint_targets.is_meta


@pytest.mark.parametrize(
    "sin", [lambda x: x.sum().item(), lambda x: x[x > 0], lambda x: x + torch.tensor([1.0, 2]), lambda x: x.to(META)]
)
def test_the_watch_sees_each_kind_of_wait(sin):
    values = torch.ones(2)
    with Watch(values.device) as watch:
        sin(values)
    assert watch.faults


def test_the_watch_on_set_up_sees_devices_mixed():
    with OneDevice() as watch, suppress(RuntimeError):
        torch.ones(2).to(META) * torch.ones(2)
    assert watch.faults == ["mul.Tensor"]


@pytest.fixture
def on_meta(monkeypatch):
    for owner, name in ((sys.modules["torch.optim.adam"], "_device_dtype_check_for_fused"), (torch, "_fused_adam_")):
        monkeypatch.setattr(owner, name, lambda *_, **__: None)  # the fused kernel has no meta form
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # which knows no meta device


def check_set_up_and_an_iteration(experiment, robot, clips, origin=None):
    with OneDevice() as set_up:
        task = task_of(experiment, robot, clips, META)
        inheritance = origin.bequest(experiment, task)["inheritance"] if origin else None
        env = build_environment(experiment, task, Hollow(robot))
        learner = find_learner(experiment.learner)(env, experiment, inheritance)
        learner.warm_start(lambda: False)
    assert set_up.count > 300 and not set_up.faults
    env._steps = -2  # so that it draws new starts
    with Watch(META) as watch:
        meanwhile, steps = learner.begin(0), learner.collect()
        meanwhile()
        figures = learner.learn(steps, 0, 0)
    assert watch.count > 1000 and not watch.faults
    assert {"ppo": "ppo/kl", "model": "model/error"}[experiment.learner] in figures
    assert all(figure.is_meta for figure in figures.values())


SHORT = {"precision": "fp32", "ppo__steps": 3, "ppo__epochs": 1, "model__steps": 3, "warm_start__steps": 1}
WITH_THE_MODEL = [{"task": "track", "robust": True}, {"task": "track", "track__reward": "adversarial"}, {}]
WITH_THE_MODEL += [{"get_up": True}, {"terrain__levels": 1, "policy__sees_ground": True}]


@pytest.mark.parametrize("hard", [*EVERY_KIND_OF_ITERATION, *(own | {"learner": "model"} for own in WITH_THE_MODEL)])
def test_an_iteration_stays_on_its_device_and_reads_nothing(on_meta, monkeypatch, robot, trot, hard):
    monkeypatch.setattr("legged_amp.learning.model.learner._FIRST_STEPS", 5)
    experiment = with_recipes(tiny_layers(**SHORT, **hard), [trot])
    check_set_up_and_an_iteration(experiment, robot, [trot, rolling_over(robot) if experiment.get_up else trot])


@pytest.mark.system
@pytest.mark.filterwarnings("ignore:.*copying from a non-meta")
@pytest.mark.parametrize(
    ("name", "more"),
    [
        ("go2", {"init": "pretrained:go2", "terrain__levels": 1, "policy__sees_ground": True}),
        ("g1", {"init": "pretrained:g1"}),
        ("g1", {"init": "pretrained:g1", "terrain__levels": 1, "policy__sees_ground": True}),
        ("g1", {"task": "track", "motions": ["synthetic:walk"]}),
    ],
)
def test_so_do_bipeds_and_runs_that_start_from_another(on_meta, monkeypatch, name, more):
    monkeypatch.setattr("legged_amp.learning.model.learner._FIRST_STEPS", 5)
    resolved = resolve_new(tiny_layers(name, **SHORT, **more))
    assert resolved.origin
    check_set_up_and_an_iteration(resolved.settings.experiment, resolved.robot, resolved.read_clips(), resolved.origin)


@pytest.mark.parametrize("name", ["ppo", "model"])
def test_a_checkpoint_without_the_replays_is_smaller_and_fills_them_again(robot, trot, name):
    old, new = (tiny_learner(robot, [trot], learner=name) for _ in range(2))
    old.warm_start(lambda: False)
    old.iterate(0)
    whole, old.stores_replays = old.own_state(), False
    assert sum(map(torch.numel, tensors_in(old.own_state()))) < sum(map(torch.numel, tensors_in(whole))) / 2
    for part, stored in old.stateful_parts.items():
        new.stateful_parts[part].load_state_dict(stored.state_dict())
    new.load_own_state(old.own_state())
    before = hash_of(new.shared_tensors())
    assert new.warm_start(lambda: False) and hash_of(new.shared_tensors()) == before
    assert new.iterate(1).keys() >= {"amp/loss", "reward/task"} and hash_of(new.shared_tensors()) != before


def test_warp_is_driven_in_place_and_without_waiting(robot, kinematics):
    targets, mask = kinematics.default_joint_pos.repeat(2, 1), torch.tensor([True, False])
    start = kinematics.at_rest(targets)
    with closing(make_simulator("warp", robot, SimOptions(2, 0.02, 0.01))) as simulator:
        with Watch(simulator.device) as watch:
            simulator.set_state(mask, start)
            simulator.step(targets)
            simulator.state()
        assert not watch.faults
        assert simulator._qpos.data_ptr() == simulator._data.qpos.ptr


@pytest.mark.parametrize(("room", "overflows"), [(1, True), (16, False)])
def test_warp_reports_an_overflow_of_contacts(robot, kinematics, caplog, capfd, room, overflows):
    targets = kinematics.default_joint_pos.repeat(2, 1)
    with closing(make_simulator("warp", robot, SimOptions(2, 0.02, 0.01, contacts_per_env=room))) as simulator:
        simulator.set_state(torch.ones(2, dtype=torch.bool), kinematics.at_rest(targets))
        simulator.step(targets)
        simulator.check()
        assert ("Raise physics.contacts_per_env from 1" in caplog.text) == overflows
    assert not capfd.readouterr().out


def test_pybullets_workers_agree_with_one_process(robot, kinematics):
    targets, results = kinematics.default_joint_pos + 0.1 * torch.randn(17, 12), []
    for threads in (1, 2):
        with closing(make_simulator("pybullet", robot, SimOptions(17, 0.02, 0.004, threads=threads))) as simulator:
            assert len(simulator._workers) == 2 * (threads - 1)
            for step in range(6):
                simulator.set_state(torch.arange(17) % 6 == step, kinematics.at_rest(targets))
                simulator.step(targets)
            results.append(simulator.state().packed)
    assert torch.allclose(*results, atol=1e-3)


def test_a_gpu_brings_larger_batches_but_keeps_the_networks_and_what_the_user_gave(monkeypatch):
    assert with_recipes(read_layers("a1", {"sim": "warp", "device": "cpu"})).env.num_envs == 512
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    sized = with_recipes(read_layers("g1", {"sim": "warp", "amp.batch_size": 99}))
    assert (sized.env.num_envs, sized.amp.batch_size) == (4096, 99)
    assert (sized.policy.hidden, sized.amp.hidden) == ((512, 256), (128, 128))
    assert hardware.learner_device(sized.engine) == torch.device("cuda:0")
    assert engines.engine_device(load_experiment("a1", {"sim": "warp", "device": "cuda:1"}).engine) == "cuda:1"
    on_cpu = with_recipes(read_layers("a1"))
    assert (on_cpu.env.num_envs, hardware.learner_device(on_cpu.engine).type) == (512, "cpu")
    with pytest.raises(LeggedAmpError, match="no GPU mode"):
        engines.engine_device(load_experiment("a1", {"physics.device": "cuda"}).engine)


def test_doctor_lists_and_checks(run, monkeypatch):
    monkeypatch.setitem(engines._PACKAGES, "warp", ("not_installed", "", "mujoco-warp"))
    code, out, _ = run("doctor", "--json")
    report = json.loads(out)
    assert code == 0 and report["versions"]["torch"] == version("torch") and "cpu" in report["devices"]
    assert "pip install mujoco-warp" in report["engines"]["warp"] and "on cpu" in report["engines"]["isaacgym"]
    assert run("doctor", "--sim", "warp")[0] == 2
    code, out, _ = run("doctor", "--sim", "mujoco")
    assert code == 0 and out.count("passed") == len(CHECKS)

    class Frozen(Wrapped):
        def step(self, targets):
            pass

    monkeypatch.setattr(engines, "make_simulator", lambda *given: Frozen(make_simulator(*given)))
    code, out, _ = run("doctor", "--sim", "mujoco")
    assert code == 1 and "FAILED" in out


@pytest.mark.cuda
@pytest.mark.parametrize("check", CHECKS)
def test_warp_conforms_on_a_gpu(robot, check):
    run_check(check, robot, lambda robot, options: make_simulator("warp", robot, replace(options, device="cuda:0")))


@pytest.mark.cuda
def test_a_gpu_steps_by_one_graph_and_an_iteration_never_waits(robot, trot):
    learner = tiny_learner(robot, [trot], sim="warp", ppo__steps=50)
    learner.iterate(0)
    assert learner.env.simulator._graph is not None
    torch.cuda.set_sync_debug_mode("error")
    try:
        figures = learner.learn(learner.collect(), 1, 1)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert figures["reward/total"].is_cuda and figures["reward/total"].isfinite()


@pytest.mark.cuda
@pytest.mark.parametrize("flags", [["--sim", "warp"], ["--device", "cuda"]])
def test_a_whole_run_with_a_gpu(tmp_path, run, flags):
    assert run("train", "a1", "--out", tmp_path, "--max-iterations", 3, *TINY_FLAGS, *flags)[0] == 0
    assert run("eval", tmp_path, "--sim", "mujoco")[0] == 0


@pytest.mark.parametrize(("name", "tolerance"), [("go2", 0.01), ("g1", 0.025)])
def test_pybullets_armature_is_near_mujocos(name, tolerance):
    robot = load_robot(name)
    kinematics, paths = Kinematics(robot), []
    hip = robot.chain(robot.feet[0].body)[-2 if name == "go2" else -1]
    start = kinematics.at_rest(kinematics.default_joint_pos[None]).moved(torch.tensor([0, 0, 9]))
    for engine in ("mujoco", "pybullet"):
        with closing(make_simulator(engine, robot, SimOptions(1, 0.01, 0.001))) as simulator:
            simulator.set_state(torch.ones(1, dtype=torch.bool), start)
            targets = start.joint_pos + 0.2 * torch.eye(len(robot.joints))[hip]
            paths.append(torch.cat([simulator.step(targets) or simulator.state().joint_pos for _ in range(30)]))
    assert (paths[0] - paths[1]).abs().max() < tolerance
