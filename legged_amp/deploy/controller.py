"""The whole controller as one torch module: sensors in, joint targets out."""

import torch
from torch import Tensor, nn

from legged_amp.envs.observations import ActorInterface


class Controller(nn.Module):
    """Its state is the clock's phase, the last action, and the past sensor frames."""

    def __init__(self, interface: ActorInterface, actor: nn.Module) -> None:
        super().__init__()
        self.interface, self.actor = interface, actor
        self._state_parts = [1, interface.num_joints, (interface.history - 1) * interface.frame_size]
        self.state_size = sum(self._state_parts)

    def forward(
        self,
        base_ang_vel: Tensor,
        projected_gravity: Tensor,
        command: Tensor,
        joint_pos: Tensor,
        joint_vel: Tensor,
        state: Tensor,
    ) -> tuple[Tensor, Tensor]:
        interface = self.interface
        phase, last_action, past = state.split(self._state_parts, -1)
        goal, next_phase = interface.goal(command, phase)
        frame = interface.frame(base_ang_vel, projected_gravity, joint_pos, joint_vel, last_action)
        observation = interface.observe(goal, frame, past)
        action = interface.bounded(self.actor(observation))
        return interface.joint_targets(action), torch.cat([next_phase, action, interface.past(observation)], -1)
