"""A recurrent A1, trained by rsl_rl's own runner on our environment, with our plug-in for the prior.

python examples/recurrent_policy.py
"""

from rsl_rl.runners import OnPolicyRunner

import legged_amp as la

env = la.make_env("a1", policy={"history": 1}, commands={"forward": [0, 1.2]})
model = {"hidden_dims": [128], "obs_normalization": True}
noise = {"class_name": "GaussianDistribution", "init_std": 0.5}
algorithm = {"class_name": "legged_amp.AmpPPO", "amp": env.amp, "gamma": 0.97, "lam": 0.9, "entropy_coef": 0.0}
settings = {
    "algorithm": algorithm | {"desired_kl": 0.03, "num_learning_epochs": 4},
    "obs_groups": {"actor": ["policy"], "critic": ["critic"]},
    "actor": model | {"class_name": "RNNModel", "rnn_type": "gru", "rnn_hidden_dim": 96, "distribution_cfg": noise},
    "critic": model | {"class_name": "MLPModel", "hidden_dims": [128, 128]},
    "num_steps_per_env": 12,
    "save_interval": 100,
}
runner = OnPolicyRunner(env, settings, log_dir="runs/recurrent")
runner.learn(500)

figures = env.export(runner.get_inference_policy(), "runs/recurrent/policy.onnx", overwrite=True)
print(figures["passed"], figures["success_rate"], figures["problems"])
