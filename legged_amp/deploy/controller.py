"""The whole controller as one torch module: sensors in, joint targets out."""

import torch
from torch import Tensor, nn

from legged_amp.envs.observations import COMMAND_SIZE, ActorInterface


class Controller(nn.Module):
    """Its state is the last action, then the past sensor frames."""

    def __init__(self, interface: ActorInterface, actor: nn.Module) -> None:
        super().__init__()
        self.interface, self.actor = interface, actor
        self.state_size = interface.num_joints + interface.size - COMMAND_SIZE - interface.frame_size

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
        last_action, past = state[:, : interface.num_joints], state[:, interface.num_joints :]
        frame = interface.frame(base_ang_vel, projected_gravity, joint_pos, joint_vel, last_action)
        observation = interface.observe(command, frame, past)
        action = interface.bounded(self.actor(observation))
        return interface.joint_targets(action), torch.cat([action, interface.past(observation)], -1)
