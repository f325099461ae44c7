"""A network that predicts the robot's next state, fitted to the engine's transitions."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from legged_amp import rotations
from legged_amp.envs.height_map import places_of
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.robots.touching import GroundTouch

_SHARE_OF_NEW_VELOCITY = 0.625  # what four steps of semi-implicit Euler make of a steady acceleration
_SOLES_WITHIN, _BODY_WITHIN = 0.04, 0.1  # of the standing height: where the height above the floor tells most
_POINTS_OF_THE_BODY = 20
_AROUND_A_FOOT = [(-0.15, 0), (0.07, 0), (0.15, 0), (0.25, 0), (0, 0.1), (0, -0.1)]  # in standing heights
_TARGET_UNIT_RAD, _LIMIT, _LEAST_STD, _HUBER_BELOW = 0.15, 10.0, 0.02, 0.1
_ROOT_VALUES, _ROOT_WEIGHT = 10, 2.0  # the root's few values decide whether the robot stays up


class Windows(NamedTuple):
    """Stretches of real physics."""

    states: Tensor
    """(steps + 1, windows, packed state)."""
    targets: Tensor
    """(steps, windows, J): what the motors were given, after any delay and offset."""
    is_physical: Tensor
    """(steps, windows): false from a reset or a push on."""
    physics: Tensor
    """(windows, any): the randomized parameters of each robot."""


class WorldModel(nn.Module):
    """It sees no place or heading, and gives the change of the velocities. Positions follow from those, with a small
    correction, and the heights of the feet and the body above the floor follow by exact kinematics.
    """

    input_mean: Tensor
    input_std: Tensor
    output_std: Tensor
    error_std: Tensor

    def __init__(
        self,
        kinematics: Kinematics,
        hidden: Sequence[int],
        physics: int,
        dt: float,
        bf16: bool,
        on_terrain: bool = False,
    ) -> None:
        super().__init__()
        self._kinematics, self._dt, self._bf16 = kinematics, dt, bf16
        self._joints = joints = len(kinematics.robot.joints)
        described = self.describe(Posture(kinematics.at_rest(kinematics.default_joint_pos[None]), kinematics)).shape[1]
        self._soles = kinematics.spheres_b(kinematics.default_joint_pos).shape[:2].numel()
        self._body = GroundTouch(kinematics.robot, kinematics.default_joint_pos.device, _POINTS_OF_THE_BODY)
        self._outputs = [3, 3, joints, 1, 3, joints]  # the velocities' changes; corrections of height, tilt and angles
        layers: list[nn.Module] = []
        around = kinematics.default_joint_pos.new_tensor(_AROUND_A_FOOT)[: len(_AROUND_A_FOOT) * on_terrain]
        self._around, ground = around * kinematics.standing_height, len(around) * len(kinematics.robot.feet)
        for inputs, outputs in pairwise([described + _POINTS_OF_THE_BODY + joints + physics + ground, *hidden]):
            layers += [nn.Linear(inputs, outputs), nn.LayerNorm(outputs), nn.SiLU()]
        self.mlp = nn.Sequential(*layers, last := nn.Linear(hidden[-1], sum(self._outputs)))
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        self.register_buffer("input_mean", torch.zeros(described - self._soles))
        self.register_buffer("input_std", torch.ones(described - self._soles))
        self.register_buffer("output_std", torch.ones(sum(self._outputs)))
        self.register_buffer("error_std", torch.ones(described))

    def describe(self, posture: Posture) -> Tensor:
        """All of a state that physics depends on, with the heights of the soles' spheres last."""
        state = posture.state
        root = [posture.height[..., None], posture.gravity_b, posture.lin_vel_b, state.ang_vel_b]
        limbs = [state.joint_pos, state.joint_vel, posture.feet_b.flatten(-2), posture.sphere_heights.flatten(-2)]
        return torch.cat([*root, *limbs], -1)

    def forward(self, posture: Posture, targets: Tensor, physics: Tensor) -> Tensor:
        """The packed state a control step later."""
        described, soles = self.describe(posture).split([len(self.input_mean), self._soles], -1)
        heights = torch.cat([soles / _SOLES_WITHIN, self._body.heights(posture) / _BODY_WITHIN], -1)
        touching = 1 - torch.tanh(heights / self._kinematics.standing_height)
        pull = (targets - posture.state.joint_pos) / _TARGET_UNIT_RAD
        inputs = torch.cat([(described - self.input_mean) / self.input_std, 2 * touching, pull, physics], -1)
        inputs = torch.cat([inputs, self._edges(posture)], -1) if len(self._around) else inputs
        with torch.autocast(inputs.device.type, torch.bfloat16, enabled=self._bf16):
            outputs = self.mlp(inputs.clamp(-_LIMIT, _LIMIT))
        return self.integrate(posture, outputs.float() * self.output_std)

    def _edges(self, posture: Posture) -> Tensor:
        """How much more, or less, each foot would be touching the ground a little way off. Zeros on level ground."""
        assert posture.ground is not None
        heading, size = rotations.heading(posture.state.root_quat_w), self._kinematics.standing_height
        around = posture.ground.seen(places_of(posture.feet_w, heading[:, None], self._around))
        soles, rise = posture.sole_heights[..., None], around - posture.ground_heights[..., None]
        here, there = (torch.tanh(heights / (_SOLES_WITHIN * size)) for heights in (soles, soles - rise))
        return 2 * (here - there).flatten(1)

    def inherit(self, old: Mapping[str, Tensor]) -> None:
        """From a model with or without the inputs for terrain, which come last."""
        weights = old[key := "mlp.0.weight"]
        more = self.state_dict()[key].shape[1] - weights.shape[1]
        self.load_state_dict({**old, key: nn.functional.pad(weights, (0, more))})

    def integrate(self, posture: Posture, changes: Tensor) -> Tensor:
        state, dt, share = posture.state, self._dt, _SHARE_OF_NEW_VELOCITY
        lin_change, ang_change, joint_change, rise, tilt, bend = changes.split(self._outputs, -1)
        ang_vel, joint_vel = state.ang_vel_b, state.joint_vel
        # Nothing that is fitted depends on the heading, so the correction must not turn it.
        turn = torch.linalg.cross(posture.gravity_b, tilt).add(ang_vel.add(ang_change, alpha=share), alpha=dt)
        quat = rotations.multiply(state.root_quat_w, nn.functional.pad(turn / 2, (1, 0), value=1.0))
        quat = nn.functional.normalize(quat, dim=-1)
        lin_vel = rotations.rotate(quat, posture.lin_vel_b + lin_change)
        root_pos = (state.root_pos_w + nn.functional.pad(rise, (2, 0))).add(
            state.lin_vel_w.lerp(lin_vel, share), alpha=dt
        )
        joint_pos = (state.joint_pos + bend).add(joint_vel.add(joint_change, alpha=share), alpha=dt)
        return RobotState.of(root_pos, quat, lin_vel, ang_vel + ang_change, joint_pos, joint_vel + joint_change).packed

    def loss(self, real: Windows, like: Posture) -> Tensor:
        """Each step is fed the model's own last one. An error of 1 is as large as what a control step changes."""
        posture, predicted = like.of(real.states[0]), []
        for targets in real.targets:
            posture = like.of(self(posture, targets, real.physics))
            predicted.append(self.describe(posture))
        errors = (torch.stack(predicted) - self.describe(like.of(real.states[1:]))) / self.error_std
        losses = nn.functional.smooth_l1_loss(errors, torch.zeros_like(errors), reduction="none", beta=_HUBER_BELOW)
        return (losses.mean(-1) * real.is_physical).sum() / real.is_physical.sum().clamp(min=1)

    @torch.no_grad()
    def measure_scales(self, real: Windows, like: Posture) -> None:
        """Once, from the first steps of many windows."""
        # A reset stands in for no change, so that no shape depends on data.
        before, after = (
            like.of(real.states[0]),
            like.of(real.states[1].where(real.is_physical[0, :, None], real.states[0])),
        )
        velocities = [after.lin_vel_b - before.lin_vel_b, after.state.ang_vel_b - before.state.ang_vel_b]
        changes = torch.cat([*velocities, after.state.joint_vel - before.state.joint_vel], -1)
        drifted = like.of(self.integrate(before, nn.functional.pad(changes, (0, 4 + self._joints))))
        of_root = [(after.height - drifted.height)[:, None], after.gravity_b - drifted.gravity_b]
        misses = torch.cat([*of_root, after.state.joint_pos - drifted.state.joint_pos], -1)
        self.output_std.copy_(torch.cat([changes, misses * real.is_physical[0, :, None]], -1).std(0))
        described = self.describe(before)
        self.input_mean.copy_(described[:, : -self._soles].mean(0))
        self.input_std.copy_(described[:, : -self._soles].std(0) + _LEAST_STD)
        self.error_std.copy_((self.describe(after) - described).std(0) + 1e-4)
        self.error_std[:_ROOT_VALUES] /= _ROOT_WEIGHT
