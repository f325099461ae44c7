"""Our environment under rsl_rl's stock runners, and their models as controllers of ours."""

from copy import deepcopy
from typing import Any

import torch
from rsl_rl.env import VecEnv
from rsl_rl.models import MLPModel, RNNModel
from tensordict import TensorDict
from torch import Tensor, nn

from legged_amp.envs.environment import Environment
from legged_amp.envs.observations import ActorInterface
from legged_amp.errors import LeggedAmpError
from legged_amp.learning.networks import Controller, DeterministicActor
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState

_SENSED = (["policy"], ["policy", "ground"])


class GroupedEnv(VecEnv):
    """Rewards are multiplied by the control period, as in Isaac Lab, and as the prior's plug-in expects."""

    def __init__(self, env: Environment, cfg: dict[str, Any]) -> None:
        self._env, interface = env, env.task.interface
        self.num_envs, self.num_actions, self.device, self.cfg = (
            env.num_envs,
            interface.num_joints,
            env.task.device,
            cfg,
        )
        self.step_dt, self.joint_names = env.control_dt, list(env.task.robot.joint_names)
        self.max_episode_length = env.episode_steps

    @property
    def episode_length_buf(self) -> Tensor:
        return self._env.tensors["age"]

    @episode_length_buf.setter
    def episode_length_buf(self, ages: Tensor) -> None:
        self._env.tensors["age"].copy_(ages)

    def get_observations(self) -> TensorDict:
        env = self._env
        state = RobotState(env.simulator.state().packed.to(self.device))
        posture, ground = (
            Posture(state, env.task.motion.kinematics, env.ground),
            env.task.interface.groups.columns["ground"],
        )
        raw = [posture.height[:, None], posture.gravity_b, posture.lin_vel_b, state.ang_vel_b, state.joint_pos]
        groups = {
            "policy": env.actor_obs[:, : ground.start].clone(),
            "ground": env.actor_obs[:, ground].clone(),
            "critic": env.critic_obs.clone(),
            "amp": torch.cat([*raw, state.joint_vel], 1),
        }
        return TensorDict({name: values for name, values in groups.items() if values.shape[1]}, [self.num_envs])

    @torch.no_grad()
    def step(self, actions: Tensor) -> tuple[TensorDict, Tensor, Tensor, dict[str, Any]]:
        env, step = self._env, self._env.step(actions)
        log = {"Task/reward": step.task_reward.mean()}
        log |= {"Task/terrain_level": env.curriculum.level.float().mean()} if env.curriculum else {}
        extras = {"time_outs": step.truncated, "log": log}
        return self.get_observations(), step.task_reward * self.step_dt, step.terminated | step.truncated, extras


class FixedTeacher(nn.Module):
    """A trained run's actor, as a distillation's teacher."""

    is_recurrent = False

    def __init__(self, *unused: Any, controller: Controller) -> None:
        super().__init__()
        self.controller = controller

    def forward(self, observations: TensorDict) -> Tensor:
        groups = _SENSED[self.controller.interface.ground is not None]
        action = self.controller.actor(torch.cat([observations[name] for name in groups], -1))
        return self.controller.interface.bounded(action)

    def reset(self, dones: Tensor | None = None) -> None:
        return


def controller_of(model: Any, interface: ActorInterface) -> Controller:
    """A copy, on the CPU."""
    if type(model) not in (MLPModel, RNNModel):
        raise LeggedAmpError(f"A {type(model).__name__} cannot be exported here. Give rsl_rl's MLPModel or RNNModel.")
    if list(model.obs_groups) not in _SENSED:
        raise LeggedAmpError(
            f"The model sees the groups {model.obs_groups}, which a robot cannot measure. "
            "Give it ['policy'], or ['policy', 'ground']."
        )
    interface = deepcopy(interface) if "ground" in model.obs_groups else interface.blind()
    actor = deepcopy(DeterministicActor(model))
    if type(model) is MLPModel:
        return Controller(interface, actor).cpu().eval().requires_grad_(False)
    return Controller(interface, _Recurrent(actor, model.rnn.rnn)).cpu().eval().requires_grad_(False)


class _Recurrent(nn.Module):
    """One step of an LSTM or a GRU, by cells, which export at any batch size."""

    def __init__(self, actor: DeterministicActor, rnn: nn.RNNBase) -> None:
        super().__init__()
        self.actor, self._is_lstm, self._width = actor, isinstance(rnn, nn.LSTM), rnn.hidden_size
        kind, inputs = nn.LSTMCell if self._is_lstm else nn.GRUCell, [rnn.input_size, *[self._width] * rnn.num_layers]
        self.cells = nn.ModuleList(kind(size, self._width) for size in inputs[:-1])
        for layer, cell in enumerate(self.cells):
            cell.load_state_dict({name: getattr(rnn, f"{name}_l{layer}") for name in cell.state_dict()})
        self.memory_size = rnn.num_layers * self._width * (1 + self._is_lstm)

    def forward(self, observation: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        values, after = self.actor.normalizer(observation), list[Tensor]()
        for cell, before in zip(self.cells, memory.split(self._width * (1 + self._is_lstm), 1), strict=True):
            own = cell(values, before.split(self._width, 1)) if self._is_lstm else (cell(values, before),)
            values, after = own[0], [*after, *own]
        return self.actor.mean_action(self.actor.mlp(values)), torch.cat(after, 1)
