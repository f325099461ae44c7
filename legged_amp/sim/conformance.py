"""Checks that an engine keeps our conventions. Each raises ConformanceError with what it measured."""

from collections.abc import Callable
from contextlib import closing

import torch
from torch import Tensor

from legged_amp import rotations
from legged_amp.robots.collisions import Collisions
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import GRAVITY, Robot
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.sim.options import SimOptions
from legged_amp.sim.protocol import Simulator

_CONTROL_DT = 0.02
_PHYSICS_DT = 0.002
_IN_THE_AIR_M = 20.0
_REACHED_FOR_M = 0.015


class ConformanceError(Exception):
    pass


class _Bench:
    """One robot per joint."""

    def __init__(self, simulator: Simulator, robot: Robot) -> None:
        self.simulator, self.kinematics = simulator, Kinematics(robot)
        self.count = len(robot.joints)
        self.default = self.kinematics.default_joint_pos.repeat(self.count, 1)

    def start(self, lift: float = 0.0) -> RobotState:
        state = self.kinematics.at_rest(self.default)
        state.root_pos_w[:, 2] += lift
        return state

    def run(self, start: RobotState | None, targets: Tensor, steps: int) -> RobotState:
        if start:
            self.simulator.set_state(torch.ones(self.count, dtype=torch.bool), start)
        for _ in range(steps):
            self.simulator.step(targets)
        return self.simulator.state().to(targets.device)


def _expect(what: str, measured: Tensor, expected: Tensor | float, tolerance: float) -> None:
    error = float((measured - expected).abs().max())
    if not error <= tolerance:
        raise ConformanceError(f"{what} is off by {error:.3g}, where {tolerance:.3g} is allowed")


def _turn_between(before: RobotState, after: RobotState) -> Tensor:
    return rotations.to_rotation_vector(rotations.multiply(rotations.conjugate(before.root_quat_w), after.root_quat_w))


def _state_round_trip(bench: _Bench) -> None:
    generator = torch.Generator().manual_seed(0)
    pos, tilt, lin_vel, ang_vel = 2 * torch.rand(4, bench.count, 3, generator=generator) - 1
    bend, joint_vel = 2 * torch.rand(2, *bench.default.shape, generator=generator) - 1
    pos[:, 2] += _IN_THE_AIR_M
    quat = rotations.from_rotation_vector(tilt)
    start = RobotState.of(pos, quat, lin_vel, 2 * ang_vel, bench.default + 0.1 * bend, joint_vel)
    read = bench.run(start, bench.default, 0)
    _expect("the orientation read back", _turn_between(start, read), 0, 1e-4)
    read.root_quat_w[:] = quat
    _expect("the state read back", read.packed, start.packed, 1e-4)
    # A wrong frame, used both ways, would come back whole. So the robot must also move as its velocities say.
    start.joint_vel[:] = 0
    moved = bench.run(start, start.joint_pos, 1)
    velocity = (moved.root_pos_w - pos) / _CONTROL_DT
    _expect("the linear velocity, in m/s", velocity, (lin_vel + moved.lin_vel_w) / 2, 0.03)
    _expect("the angular velocity, in rad/s", _turn_between(start, moved) / _CONTROL_DT, start.ang_vel_b, 0.15)


def _one_hot_action(bench: _Bench) -> None:
    nudges = 0.2 * torch.eye(bench.count)
    end = bench.run(bench.start(_IN_THE_AIR_M), bench.default + nudges, 40)
    _expect("the joints' movement, in rad", end.joint_pos - bench.default, nudges, 0.01)
    # An engine that mixed up its legs, both ways, would pass that. Stood on one long leg, it tips the wrong way.
    kinematics = bench.kinematics
    feet = kinematics.feet_b(bench.default)
    foot = torch.arange(bench.count) % feet.shape[1]
    deepening = (feet - kinematics.feet_b(bench.default + nudges))[:, foot, 2].T
    pose = bench.default + 0.3 * deepening / deepening.abs().amax(1, keepdim=True)
    lean = Posture(bench.run(kinematics.at_rest(pose), pose, 8), kinematics).gravity_b[:, :2]
    towards_foot = lean * (feet[0, foot, :2] - feet[0, :, :2].mean(0))
    _expect("the lean towards the leg that was lengthened", towards_foot.clamp(min=0), 0, 1e-4)


def _free_fall(bench: _Bench) -> None:
    start, seconds = bench.start(_IN_THE_AIR_M), 25 * _CONTROL_DT
    end = bench.run(start, bench.default, 25)
    down = torch.tensor([0, 0, -GRAVITY])
    _expect("the velocity, in m/s", end.lin_vel_w, down * seconds, 0.005)
    _expect("the distance fallen, in m", end.root_pos_w - start.root_pos_w, down * seconds**2 / 2, 0.01)


def _pd_step_response(bench: _Bench) -> None:
    """Whatever the inertia, the torque's integral is zero between two rests: the error's integral is step kd / kp."""
    robot, step = bench.kinematics.robot, 0.1
    targets = bench.default + step * torch.eye(bench.count)
    states = [bench.run(None if index else bench.start(_IN_THE_AIR_M), targets, 1) for index in range(50)]
    errors = torch.stack([(targets - state.joint_pos).diagonal() for state in states]) / step
    lag = torch.tensor(robot.per_joint("kd")) / torch.tensor(robot.per_joint("kp"))
    _expect("the lag against kd / kp, as a share", (0.5 + errors.sum(0)) * _CONTROL_DT / lag, 1, 0.15)
    _expect("the last error, as a share of the step", errors[-1], 0, 0.01)


def _standing(bench: _Bench) -> None:
    end = Posture(bench.run(bench.start(), bench.default, 150), bench.kinematics)
    _expect("the height, as a share of the standing height", end.height / bench.kinematics.standing_height, 0.92, 0.08)
    _expect("the soles' height, in m", end.sole_heights, 0, 0.015)
    _expect("the tilt, in rad", end.gravity_b[:, :2], 0, 0.1)
    _expect("the velocity, in m/s", end.lin_vel_b, 0, 0.02)


def _partial_reset(bench: _Bench) -> None:
    targets = bench.default + 0.2 * torch.eye(bench.count)
    undisturbed = bench.run(bench.start(0.02), targets, 10)
    before = bench.run(bench.start(0.02), targets, 5)
    chosen, restart = torch.arange(bench.count) % 3 == 1, bench.start(1.0)
    bench.simulator.set_state(chosen, restart)
    after = bench.run(None, targets, 0)
    _expect("the reset robots' position", after.root_pos_w[chosen], restart.root_pos_w[chosen], 1e-5)
    _expect("the others' state", after.packed[~chosen], before.packed[~chosen], 1e-6)
    _expect("the others' later state", bench.run(None, targets, 5).packed[~chosen], undisturbed.packed[~chosen], 1e-3)


def _limbs_collide(bench: _Bench) -> None:
    """In the air, each robot reaches for a pose in which two of its bodies would overlap."""
    robot, generator = bench.kinematics.robot, torch.Generator().manual_seed(0)
    collisions, limits = Collisions(robot), torch.tensor([robot.per_joint("lower"), robot.per_joint("upper")])
    poses = (bench.default[0] + 0.4 * torch.randn(2000, bench.count, generator=generator)).clamp(*limits)
    depths = torch.tensor(collisions.deepest_overlap(poses)[0])
    chosen = (depths - _REACHED_FOR_M).abs().argsort()[: bench.count]
    end = bench.run(bench.start(_IN_THE_AIR_M), bench.default, 0)
    for share in torch.linspace(0.1, 1.5, 15).clamp(max=1):
        end = bench.run(None, bench.default.lerp(poses[chosen], share), 2)
    left = torch.tensor(collisions.deepest_overlap(end.joint_pos)[0]) / depths[chosen]
    _expect("the limbs' overlap, as a share of what was reached for,", left.quantile(0.75), 0, 0.3)


CHECKS: dict[str, Callable[[_Bench], None]] = {
    "state round trip": _state_round_trip,
    "one-hot action": _one_hot_action,
    "free fall": _free_fall,
    "PD step response": _pd_step_response,
    "standing": _standing,
    "partial reset": _partial_reset,
    "limbs collide": _limbs_collide,
}


def bench_options(robot: Robot) -> SimOptions:
    return SimOptions(len(robot.joints), _CONTROL_DT, _PHYSICS_DT)


def run_check(name: str, robot: Robot, make: Callable[[Robot, SimOptions], Simulator]) -> None:
    with closing(make(robot, bench_options(robot))) as simulator:
        CHECKS[name](_Bench(simulator, robot))


def run_checks(robot: Robot, simulator: Simulator) -> dict[str, str]:
    """Each check's outcome, on a simulator that has the ``bench_options``."""
    bench, outcomes = _Bench(simulator, robot), dict.fromkeys(CHECKS, "passed")
    for name, check in CHECKS.items():
        try:
            check(bench)
        except ConformanceError as error:
            outcomes[name] = f"FAILED: {error}"
    return outcomes
