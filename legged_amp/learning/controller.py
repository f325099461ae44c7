"""The whole controller as one torch module: sensors in, joint targets out."""

import torch
from torch import Tensor, nn

from legged_amp.envs.observations import ActorInterface


class Controller(nn.Module):
    """Its state is the goal's, the last action, and the past sensor frames."""

    def __init__(self, interface: ActorInterface, actor: nn.Module) -> None:
        super().__init__()
        self.interface, self.actor = interface, actor
        past = (interface.history - 1) * interface.frame_size
        self._state_parts = [interface.goal.state_size, interface.num_joints, past]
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
        """``command`` has the goal's other inputs after it."""
        interface = self.interface
        goal_state, last_action, past = state.split(self._state_parts, -1)
        goal, goal_state = interface.goal(command, goal_state)
        frame = interface.frame(base_ang_vel, projected_gravity, joint_pos, joint_vel, last_action)
        observation = interface.observe(command, goal, frame, past)
        action = interface.bounded(self.actor(observation))
        targets = interface.joint_targets(action, observation)
        return targets, torch.cat([goal_state, action, interface.past(observation)], -1)
