"""A biped's walk and run, in any direction, with arm swing. Lengths are in leg lengths."""

import math

import torch
from torch import Tensor

from legged_amp import rotations
from legged_amp.motion_data.stepping import Twist, overreach, reach, travel
from legged_amp.motion_data.synthetic.footsteps import Footsteps, Poses, plan_footsteps
from legged_amp.robots.frames import Frames
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import GRAVITY
from legged_amp.robots.roles import SIDES, feet_by_leg, find_roles

RUNS_ABOVE = 0.58  # of sqrt(g times the standing height)
_DUTY_FACTORS = {"stand": 1.0, "walk": 0.58, "run": 0.36}
_CADENCES = {"stand": 0.3, "walk": 0.32, "run": 0.4}  # on the spot, in units of sqrt(g / leg length)
_ON_POINTS = 1.45  # a robot that has no ankles balances by stepping, and so steps more often
_CADENCE_GAIN, _MAX_STROKE = 0.03, (0.9, 0.3)
_CROUCH, _SHARE_OF_LIFT, _LEAST_GAP = 0.01, 0.5, 0.22
_TOE_DOWN_RAD, _LEAN_RAD, _ARM_SWING_RAD, _ELBOW_RAD = 0.6, 0.1, 0.8, 1.3
_HEEL_KICK = 0.75  # a runner's foot leaves the floor sooner than it comes down
_MOST_TURNING_LEAN_RAD = 0.125  # ankles roll little further
_PASSES, _SLACK = 12, 0.05  # a leg may lack the joints to turn or to level its foot


class BipedGait:
    names, usual = (*_DUTY_FACTORS, "walk-run"), "walk-run"

    def __init__(self, kinematics: Kinematics, gait: str, twist: Twist) -> None:
        robot, self._kinematics, self._twist = kinematics.robot, kinematics, twist
        is_fast = abs(twist[0]) > RUNS_ABOVE * math.sqrt(GRAVITY * kinematics.standing_height)
        self.name = gait if gait != "walk-run" else "run" if is_fast else "walk"
        self._duty, self._roles, self._pose = _DUTY_FACTORS[self.name], find_roles(robot), Frames.at_default(robot)
        self._leg = kinematics.standing_height + float(self._pose.link_origin(self._roles["left_hip"])[0, 2])
        self._left = feet_by_leg(robot)["left"]
        self._sides = torch.tensor([-1.0, -1.0], dtype=torch.float64).index_fill(0, torch.tensor(self._left), 1)
        # Upright, the gait could only be followed by drifting out of the turn.
        centripetal = self._sides.new_tensor([-twist[1], twist[0], 0]) * twist[2]
        self._lean_into_turn = (centripetal / GRAVITY).clamp(-_MOST_TURNING_LEAN_RAD, _MOST_TURNING_LEAN_RAD)

    @property
    def natural_cadence(self) -> float:
        forward, leftward, _ = self._twist
        on_the_spot = (
            _CADENCES[self.name]
            * math.sqrt(GRAVITY / self._leg)
            * (1 if self._kinematics.has_flat_feet else _ON_POINTS)
        )
        reachable = self._duty * math.hypot(forward / _MAX_STROKE[0], leftward / _MAX_STROKE[1]) / self._leg
        return max(on_the_spot + _CADENCE_GAIN * math.hypot(forward, leftward) / self._leg, reachable)

    def poses(self, times: Tensor, cadence: float, lift: float) -> Poses:
        kinematics, default = self._kinematics, self._kinematics.default_joint_pos
        if self.name == "stand":
            rest = kinematics.at_rest(default.repeat(len(times), 1))
            return Poses(rest.root_pos_w, rest.root_quat_w, rest.joint_pos, torch.ones(len(times), 2).bool(), 0.0)
        stance = kinematics.feet_b(default)
        corners = kinematics.spheres_b(default) - stance[:, None]
        # Going sideways, the trailing foot must not land on the leading one.
        stance[:, 1] = self._sides * stance[:, 1].abs().clamp(
            min=(_LEAST_GAP * self._leg + abs(self._twist[1]) / cadence / 2) / 2
        )
        footholds = stance - kinematics.standing_height * self._lean_into_turn
        steps = plan_footsteps(self._twist, times, footholds, (1 - self._sides) / 4, cadence, self._duty)
        stroke = self._twist[0] * self._duty / cadence / self._leg
        pitch = _TOE_DOWN_RAD * max(stroke, 0) * torch.sin(torch.pi * steps.swing) * (1 - steps.swing) * 2
        turns = rotations.multiply(rotations.from_yaw(steps.yaw), rotations.from_pitch(pitch))
        spheres = steps.places[:, :, None] + rotations.rotate(turns[:, :, None], corners)
        rise = steps.swing ** (_HEEL_KICK if self.name == "run" else 1)
        soles = _SHARE_OF_LIFT * lift * kinematics.standing_height * torch.sin(torch.pi * rise)
        spheres[..., 2] += (soles + kinematics.foot_radius - spheres[..., 2].amin(-1))[..., None]
        root_pos, root_quat = self._root(times, steps, cadence, float(stance[:, 1].abs().mean()))
        root_pos[:, 2] -= (
            overreach(kinematics, root_pos, root_quat, spheres.mean(2), default).max() + _CROUCH * self._leg
        )
        in_legs = {joint for foot in kinematics.robot.feet for joint in self._own_joints(foot.body)}
        others = [joint for joint in range(len(default)) if joint not in in_legs]
        places = rotations.rotate_inverse(root_quat[:, None, None], spheres - root_pos[:, None, None])
        joint_pos, miss = reach(kinematics, places, self._with_arms(steps, stroke), _PASSES, others)
        return Poses(root_pos, root_quat, joint_pos, steps.swing == 0, miss * (miss > _SLACK * self._leg))

    def _root(self, times: Tensor, steps: Footsteps, cadence: float, half_width: float) -> tuple[Tensor, Tensor]:
        """A walk vaults over its planted leg, and a run sinks into it. Both sway as an inverted pendulum must."""
        path, heading = travel(self._twist, times)
        half_stroke = math.hypot(*self._twist[:2]) * self._duty / cadence / 2
        dip = self._leg - math.sqrt(max(self._leg**2 - half_stroke**2, self._leg**2 / 2))
        from_mid_stance = 2 * torch.pi * (steps.phase[:, self._left] - self._duty / 2)
        bounce = -GRAVITY / (4 * math.pi * cadence) ** 2 if self.name == "run" else dip / 6
        sway = half_width * 4 / math.pi / (1 + (2 * math.pi * cadence) ** 2 * self._leg / GRAVITY)
        height = self._kinematics.standing_height + bounce * torch.cos(2 * from_mid_stance)
        lean = _LEAN_RAD * self._twist[0] / math.sqrt(GRAVITY * self._leg)
        ahead, left, _ = self._lean_into_turn.tolist()
        tilt = rotations.from_rotation_vector(times.new_tensor([[-left, lean + ahead, 0]]).expand(len(times), -1))
        offset = torch.stack([0 * height, sway * from_mid_stance.cos(), height], 1)
        return path + rotations.rotate(heading, offset), rotations.multiply(heading, tilt)

    def _own_joints(self, body: int) -> list[int]:
        """Of the limb that ends in it, from the trunk outwards, without a waist that several limbs share."""
        robot = self._kinematics.robot
        ends = [foot.body for foot in robot.feet] + [link.body for role, link in self._roles.items() if "elbow" in role]
        return robot.leg_chain(body, ends)[::-1]

    def _with_arms(self, steps: Footsteps, stroke: float) -> Tensor:
        """Each arm swings against the leg of its side. In a run the elbows bend."""
        robot, joint_pos = self._kinematics.robot, self._kinematics.default_joint_pos.repeat(len(steps.phase), 1)
        sideways = [(self._pose.turns[0, joint.body] @ joint.axis)[1] for joint in robot.joints]
        for side, foot in zip(SIDES, (self._left, 1 - self._left), strict=True) if "left_hand" in self._roles else ():
            elbow, hand = (self._roles[f"{side}_{part}"] for part in ("elbow", "hand"))
            ahead, _, up = (self._pose.link_origin(hand) - self._pose.link_origin(elbow))[0]
            bend = max(0.0, _ELBOW_RAD - math.atan2(ahead, -up)) * (self.name == "run")
            swing = -_ARM_SWING_RAD * stroke * torch.sin(2 * torch.pi * (steps.phase[:, foot] - self._duty / 2))
            pitching = [joint for joint in self._own_joints(elbow.body) if abs(sideways[joint]) > 0.7]
            for joint, backwards in zip(pitching, (swing, torch.full_like(swing, -bend)), strict=False):
                joint_pos[:, joint] += math.copysign(1, sideways[joint]) * backwards
        return joint_pos.clamp(*(joint_pos.new_tensor(robot.per_joint(end)) for end in ("lower", "upper")))
