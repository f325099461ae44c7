"""A Go2 that follows a velocity and a body height at once, trained on from the shipped policy.

python examples/body_height.py
legged-amp play runs/body-height --plugin examples/body_height.py
"""

import torch

import legged_amp as la


class BodyHeight(la.VelocityTask):
    commands = {"height": (0.24, 0.33)}
    mirror_signs = {"height": 1}

    def reset(self, robots: la.TaskInputs) -> None:
        robots.state["mean height"] = robots.height

    def update(self, robots: la.TaskInputs) -> None:
        """A trot bobs, so the height is averaged over about a stride."""
        robots.state["mean height"] = robots.state["mean height"].lerp(robots.height, 0.1)

    def reward(self, robots: la.TaskInputs) -> torch.Tensor:
        error = (robots.height - robots.commands["height"]).abs()
        return super().reward(robots) * (0.4 + 0.7 * torch.exp(error / -0.03))

    def success(self, robots: la.TaskInputs) -> torch.Tensor:
        return (robots.state["mean height"] - robots.commands["height"]).abs() < 0.02


la.register_task("body-height", BodyHeight)
# The clips have one height, so the discriminator is shown only where the feet are as seen from above, and their lift.
la.register_feature("footprints", lambda robots: robots.foot_positions[..., :2].flatten(1))

if __name__ == "__main__":
    run = la.train(
        "go2",
        init="pretrained:go2",
        task="body-height",
        amp={"features": ["gravity", "footprints", "clearance"], "standardize_reward": True},
        commands={"forward": [0, 1.2]},
        eval={"course_speed": 1.2},
        reward={"miss_weight": 0.9},
        until_passed={"min_iterations": 400},
        out="runs/body-height",
    )
    print(run.evaluation()["passed"], run.evaluation()["problems"])
