"""Isaac Lab 3's flat Go2 velocity task, with the prior. NOT RUN: it is written from Isaac Lab's source alone.

Import this module from your tasks' package, and train `Go2-Amp` with rsl_rl as you would any task.
"""

import gymnasium as gym
from isaaclab.managers import ObservationGroupCfg, ObservationTermCfg
from isaaclab.utils.configclass import configclass
from isaaclab_tasks.core.velocity.config.go2.agents.rsl_rl_ppo_cfg import UnitreeGo2FlatPPORunnerCfg
from isaaclab_tasks.core.velocity.config.go2.flat_env_cfg import UnitreeGo2FlatEnvCfg

from legged_amp import amp_observation


@configclass
class AmpGroupCfg(ObservationGroupCfg):
    state = ObservationTermCfg(func=amp_observation)


@configclass
class Go2AmpEnvCfg(UnitreeGo2FlatEnvCfg):
    def __post_init__(self):
        super().__post_init__()
        self.observations.amp = AmpGroupCfg()


@configclass
class Go2AmpRunnerCfg(UnitreeGo2FlatPPORunnerCfg):
    def __post_init__(self):
        super().__post_init__()
        self.algorithm.class_name = "legged_amp.AmpPPO"  # by name, so that it is imported only once Kit runs
        self.algorithm.amp = {"robot": "go2", "motions": "synthetic:pace", "style_weight": 1.5}


gym.register(
    "Go2-Amp",
    "isaaclab.envs:ManagerBasedRLEnv",
    disable_env_checker=True,
    kwargs={"env_cfg_entry_point": f"{__name__}:Go2AmpEnvCfg", "rsl_rl_cfg_entry_point": f"{__name__}:Go2AmpRunnerCfg"},
)
