"""Drive a robot with policy.onnx. Replace SimulatedRobot with your robot's own interface.

    python examples/control_loop.py RUN/policy.onnx ROBOT.xml

ROBOT.xml is a MuJoCo scene: a floor, and the robot on a free joint.
"""

import sys

import mujoco
import numpy as np

from legged_amp import PolicyRunner

DEAD_BAND = 0.05
MOST_TILT_COSINE = 0.5


class SimulatedRobot:
    def __init__(self, scene: str, metadata: dict) -> None:
        self.model = mujoco.MjModel.from_xml_path(scene)
        self.data = mujoco.MjData(self.model)
        joints = [self.model.joint(name) for name in metadata["joint_names"]]  # by name, never by position
        self.angles, self.rates = [j.qposadr[0] for j in joints], [j.dofadr[0] for j in joints]
        self.model.opt.timestep, self.model.dof_armature[self.rates] = 0.002, metadata["armature"]
        self.data.qpos[self.angles] = metadata["default_joint_pos"]
        mujoco.mj_forward(self.model, self.data)
        while self.data.ncon and self.data.contact.dist.min() < 0 and self.data.qpos[2] < 2:  # out of the floor
            self.data.qpos[2] += 0.001
            mujoco.mj_forward(self.model, self.data)

    def read(self) -> tuple[np.ndarray, ...]:
        """The gyroscope, the orientation as wxyz, and the joints' angles and rates."""
        return self.data.qvel[3:6], self.data.qpos[3:7], self.data.qpos[self.angles], self.data.qvel[self.rates]

    def hold(self, targets: np.ndarray, kp: np.ndarray, kd: np.ndarray, limit: np.ndarray, seconds: float) -> None:
        """A real robot's motor drivers run this loop, and you sleep until the next tick."""
        for _ in range(round(seconds / self.model.opt.timestep)):
            torque = kp * (targets - self.data.qpos[self.angles]) - kd * self.data.qvel[self.rates]
            self.data.qfrc_applied[self.rates] = np.clip(torque, -limit, limit)
            mujoco.mj_step(self.model, self.data)


def drive(policy: PolicyRunner, robot: SimulatedRobot, command: tuple[float, float, float], seconds: float) -> bool:
    """Start with the robot standing in default_joint_pos. Returns whether it stayed upright."""
    kp, kd, limit = (np.array(policy.metadata[key]) for key in ("kp", "kd", "effort_limit"))
    stick = np.where(np.abs(command) < DEAD_BAND, 0, command)  # only an exact zero stands still
    policy.reset()
    for _ in range(round(seconds / policy.control_dt)):
        gyroscope, (w, x, y, z), joint_pos, joint_vel = robot.read()
        gravity = [2 * (w * y - x * z), -2 * (w * x + y * z), 2 * (x * x + y * y) - 1]
        if gravity[2] > -MOST_TILT_COSINE:  # the policy knows nothing of a fall: go limp, with damping
            robot.hold(joint_pos, 0 * kp, kd, limit, 1.0)
            return False
        robot.hold(policy.step(gyroscope, gravity, stick, joint_pos, joint_vel), kp, kd, limit, policy.control_dt)
    return True


if __name__ == "__main__":
    runner = PolicyRunner(sys.argv[1])
    simulated = SimulatedRobot(sys.argv[2], runner.metadata)
    upright = drive(runner, simulated, (0.8, 0, 0), 8)
    print(f"{'Upright' if upright else 'Fallen'}, {simulated.data.qpos[0]:.2f} m ahead")
