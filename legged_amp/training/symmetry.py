"""Mirror augmentation of PPO's mini-batches."""

import torch
from rsl_rl.storage import RolloutStorage

from legged_amp.envs.observations import ActorInterface, critic_reflection
from legged_amp.robots.mirror import Mirror


class BatchMirror:
    """Reflects half of a mini-batch, the other half in the next epoch. Doubling it would double the cost."""

    def __init__(self, mirror: Mirror, interface: ActorInterface, device: torch.device) -> None:
        self._actor = interface.reflection(mirror).to(device)
        self._critic = critic_reflection(mirror).to(device)
        self._actions = mirror.joints.to(device)

    def reflect_half(self, batch: RolloutStorage.Batch, epoch: int) -> slice:
        """In place. Returns the rows that were left as they were.

        A reflected sample keeps its old log-probability: it is what the mirror image of the old policy would draw.
        """
        count, half = len(batch.actions), len(batch.actions) // 2
        reflected, kept = (slice(count - half, count), slice(count - half)) if epoch % 2 else (slice(half), slice(half, count))
        for values, reflect in (
            (batch.observations["actor"], self._actor),
            (batch.observations["critic"], self._critic),
            (batch.actions, self._actions),
        ):
            values[reflected] = reflect(values[reflected])
        return kept
