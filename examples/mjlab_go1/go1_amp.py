"""mjlab's Go1 velocity task, with the prior, on a synthetic pace. Install it, and use mjlab's own commands.

pip install -e examples/mjlab_go1
train Go1-Amp --env.scene.num-envs 4096 --gpu-ids all
play Go1-Amp --checkpoint-file logs/rsl_rl/go1_velocity/RUN/model_1000.pt
"""

from dataclasses import dataclass, field

from mjlab.managers import ObservationGroupCfg, ObservationTermCfg
from mjlab.rl import RslRlPpoAlgorithmCfg
from mjlab.tasks.registry import load_env_cfg, load_rl_cfg, load_runner_cls, register_mjlab_task

from legged_amp import amp_observation

TASK = "Mjlab-Velocity-Flat-Unitree-Go1"


@dataclass
class AmpAlgorithmCfg(RslRlPpoAlgorithmCfg):
    amp: dict = field(default_factory=lambda: {"robot": "go1", "motions": "synthetic:pace"})


env, play, agent = load_env_cfg(TASK), load_env_cfg(TASK, play=True), load_rl_cfg(TASK)
for cfg in (env, play):
    cfg.observations["amp"] = ObservationGroupCfg({"state": ObservationTermCfg(func=amp_observation)})
agent.algorithm = AmpAlgorithmCfg(**vars(agent.algorithm) | {"class_name": "legged_amp.AmpPPO"})
register_mjlab_task("Go1-Amp", env, play, agent, load_runner_cls(TASK))
