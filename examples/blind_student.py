"""A blind, recurrent Go2 learns from the shipped one that sees the ground, under rsl_rl's own distillation runner.

python examples/blind_student.py
"""

from rsl_rl.runners import DistillationRunner

import legged_amp as la

TEACHER = "pretrained:go2-stairs"

# With no map, the student cannot know of a gap, or of a high step before its foot meets it.
terrain = {"levels": 3, "gaps_share": 0}
env = la.make_env("go2", init=TEACHER, terrain=terrain, randomization={"map_lost_share": 0}, env={"num_envs": 256})
student = {
    "class_name": "RNNModel",
    "rnn_type": "gru",
    "rnn_hidden_dim": 128,
    "hidden_dims": [128],
    "obs_normalization": True,
    "distribution_cfg": {"class_name": "GaussianDistribution", "init_std": 0.1},
}
settings = {
    "algorithm": {"class_name": "Distillation", "learning_rate": 2e-3, "gradient_length": 8, "num_learning_epochs": 2},
    "obs_groups": {"student": ["policy"], "teacher": ["policy", "ground"]},
    "student": student,
    "teacher": env.teacher(TEACHER),
    "num_steps_per_env": 24,
    "save_interval": 100,
}
runner = DistillationRunner(env, settings, log_dir="runs/student")
runner.alg.teacher_loaded = True
runner.learn(300)

figures = env.export(runner.get_inference_policy(), "runs/student/policy.onnx", overwrite=True)
print(figures["passed"], figures["problems"], {row["kind"]: row["greatest"] for row in figures["terrain"]})
