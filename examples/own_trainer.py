"""The motion prior in a trainer of your own. It needs torch alone.

A point in the plane is asked for nothing but to keep moving. Its "clips" circle anticlockwise, so the prior has to
teach the direction. The trainer is plain REINFORCE.
"""

import torch

from legged_amp import FrameWindows, MotionPrior

ENVS, STEPS, FRAMES, TURN = 256, 8, 2, 0.3


def on_circle(angle: torch.Tensor) -> torch.Tensor:
    """The one feature function, for clips and policy alike."""
    return torch.stack([angle.cos(), angle.sin()], -1)


def sample_clip_windows(count: int) -> torch.Tensor:
    return on_circle(2 * torch.pi * torch.rand(count, 1) + TURN * torch.arange(FRAMES))


def train(iterations: int = 200) -> float:
    """Returns the turn per step that was learned."""
    prior = MotionPrior(
        num_features=2, frames=FRAMES, hidden=(64, 64), gradient_penalty=0.1, learning_rate=3e-3, task_weight=0.1
    )
    windows = FrameWindows(ENVS, num_features=2, frames=FRAMES)
    mean_turn = torch.tensor(-0.1, requires_grad=True)
    optimizer = torch.optim.Adam([mean_turn], 0.01)

    for _ in range(iterations):
        angle = 2 * torch.pi * torch.rand(ENVS)
        windows.reset(torch.ones(ENVS, dtype=torch.bool), on_circle(angle))
        policy = torch.distributions.Normal(mean_turn, 0.15)
        turns, seen = policy.sample((STEPS, ENVS)), []
        for turn in turns:
            angle = angle + turn
            windows.push(on_circle(angle))
            seen.append(windows.current())
        rollout = torch.stack(seen)

        task_reward = (turns.abs() > 0.05).float()
        reward = prior.blend(task_reward, prior.style_reward(rollout))
        optimizer.zero_grad()
        (-(reward - reward.mean()) * policy.log_prob(turns)).mean().backward()
        optimizer.step()
        prior.update(rollout, sample_clip_windows)
    return mean_turn.item()


if __name__ == "__main__":
    torch.manual_seed(0)
    print(f"Learned a turn of {train():.2f} rad a step; the clips turn by {TURN}.")
