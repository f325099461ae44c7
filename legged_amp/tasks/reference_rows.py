"""How an actor sees a reference motion. Trackers and walkers see theirs alike, so one can start from the other."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from legged_amp import rotations
from legged_amp.envs.observations import Goal, Groups
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.posture import Posture
from legged_amp.robots.roles import legs_and_waist
from legged_amp.robots.state import RobotState

PREVIEW_S = (0.08, 0.18, 0.32, 0.5)


class ReferenceRows(nn.Module):
    """A row tells of one moment. The actor sees the present one, and the root, feet and legs of some that are ahead."""

    _previewed: Tensor
    _default: Tensor
    _down: Tensor

    def __init__(self, kinematics: Kinematics) -> None:
        super().__init__()
        joints, feet, legs = len(kinematics.robot.joints), len(kinematics.robot.feet), legs_and_waist(kinematics.robot)
        readings = {"ang_vel": 3, "gravity": 3, "joint_pos": joints, "joint_vel": joints}
        self.groups = Groups(targets=joints, **readings, lin_vel=3, height=1, soles=feet, feet=3 * feet)
        columns = self.groups.split(torch.arange(self.groups.size))
        others = [columns[name] for name in ("ang_vel", "gravity", "lin_vel", "height", "soles", "feet")]
        buffers = {"_previewed": torch.cat([columns["joint_pos"][legs], *others]), "_down": torch.tensor([0.0, 0, -1])}
        for name, values in (buffers | {"_default": torch.tensor(kinematics.robot.per_joint("default"))}).items():
            self.register_buffer(name, values, persistent=False)
        self._legs, self.seen_size = len(legs), self.groups.size + len(PREVIEW_S) * len(self._previewed)

    def of(self, states: RobotState, kinematics: Kinematics) -> Tensor:
        """The targets are those at which the motors' damping leaves the joints on this pose."""
        posture, (kp, kd) = Posture(states, kinematics), (kinematics.robot.per_joint(k) for k in ("kp", "kd"))
        joint_pos = states.joint_pos - kinematics.default_joint_pos
        return self.groups.join(
            targets=states.joint_pos
            + torch.tensor(kd) / torch.tensor(kp) * states.joint_vel
            - kinematics.default_joint_pos,
            ang_vel=states.ang_vel_b,
            gravity=posture.gravity_b - torch.tensor([0, 0, -1]),
            joint_pos=joint_pos,
            joint_vel=states.joint_vel,
            lin_vel=posture.lin_vel_b,
            height=posture.height[..., None],
            soles=posture.sole_heights,
            feet=posture.feet_b.flatten(-2),
        )

    def seen(self, rows: Tensor) -> Tensor:
        """From (robots, 1 + previews, row), the present first."""
        previewed = rows.gather(2, self._previewed.expand(*rows.shape[:2], -1))
        legs, others = previewed[:, 1:, : self._legs] - previewed[:, :1, : self._legs], previewed[:, 1:, self._legs :]
        return torch.cat([rows[:, 0], legs.flatten(1), others.flatten(1)], 1)

    def states(self, rows: Tensor) -> RobotState:
        """Over the origin, and tilted by the shortest turn."""
        row = self.groups.split(rows)
        x, y, z = (row["gravity"] + self._down).unbind(-1)
        quat = nn.functional.normalize(torch.stack([1 - z, -y, x, 0 * z], -1), dim=-1)
        root_pos, lin_vel = nn.functional.pad(row["height"], (2, 0)), rotations.rotate(quat, row["lin_vel"])
        return RobotState.of(
            root_pos, quat, lin_vel, row["ang_vel"], row["joint_pos"] + self._default, row["joint_vel"]
        )

    def tracked(self, rows: Tensor) -> Tensor:
        """As ``tracking_errors.tracked`` has it of a posture."""
        row = self.groups.split(rows)
        pose: Sequence[Tensor] = [row["joint_pos"] + self._default, row["gravity"] + self._down, row["height"]]
        return torch.cat([*pose, row["soles"].clamp(min=0), row["feet"], row["lin_vel"], row["ang_vel"]], -1)


class ReferenceGoal(Goal):
    """Its observation opens with a row whose targets are those of the next step."""

    def __init__(self, joints: int) -> None:
        super().__init__()
        self._joints = joints

    def pose_offset(self, observation: Tensor) -> Tensor:
        return observation[..., : self._joints]

    def expected_readings(self, observation: Tensor) -> Tensor:
        return observation[..., self._joints : 3 * self._joints + 6]
