"""A G1 that walks to a point and faces a given way, with the gait of the shipped walker.

python examples/walk_to_a_point.py
legged-amp play runs/walk-to --plugin examples/walk_to_a_point.py
"""

import torch

import legged_amp as la


class WalkTo(la.VelocityTask):
    commands = {"x": (-2.5, 2.5), "y": (-2.5, 2.5), "facing": (-torch.pi, torch.pi)}
    hold_seconds, exam_seconds = 10, 24

    def steer(self, robots: la.TaskInputs) -> dict[str, torch.Tensor]:
        """The policy is told the goal as seen from the robot: metres ahead, metres to the left, and the turn."""
        goal = robots.commands
        apart = torch.complex(goal["x"] - robots.position[:, 0], goal["y"] - robots.position[:, 1])
        seen = apart * torch.exp(-1j * robots.heading)
        return {"x": seen.real, "y": seen.imag, "facing": torch.exp(1j * (goal["facing"] - robots.heading)).angle()}

    def velocity(self, commands: dict[str, torch.Tensor]) -> torch.Tensor:
        """From afar it turns toward the goal and walks. Near the goal it steps into place, and there it stands."""
        x, y, facing = commands["x"], commands["y"], commands["facing"]
        distance = (x * x + y * y + 1e-6).sqrt()
        far = ((distance - 0.4) / 0.4).clamp(0, 1)
        turn = (1.5 * (far * torch.atan2(y, x) + (1 - far) * facing)).clamp(-0.9, 0.9)
        velocity = torch.stack([(1.2 * x).clamp(-0.3, 1.0), (1.2 * y).clamp(-0.25, 0.25), turn], 1)
        return velocity * ((distance > 0.1) | (facing.abs() > 0.12))[:, None]

    def reward(self, robots: la.TaskInputs) -> torch.Tensor:
        return 0.9 * super().reward(robots) + 0.1 * torch.exp(-self.distance(robots))

    def success(self, robots: la.TaskInputs) -> torch.Tensor:
        return (self.distance(robots) < 0.2) & (self.steer(robots)["facing"].abs() < 0.25)

    def distance(self, robots: la.TaskInputs) -> torch.Tensor:
        return (robots.position - robots.command[:, :2]).norm(dim=1)


la.register_task("walk-to", WalkTo)

if __name__ == "__main__":
    run = la.train("g1", task="walk-to", until_passed={"min_iterations": 200}, out="runs/walk-to")
    print({key: run.evaluation()[key] for key in ("passed", "success_rate", "pose_error_rad", "cadence_ratio")})
