"""From a BVH file to a policy and its plots. Editors and jupytext open each "# %%" as a cell.

python examples/notebook.py walk.bvh g1 2000
"""

# %% Your file, the robot to carry it to, and how long to train
import logging
import sys

import matplotlib.pyplot as plt
import numpy as np

import legged_amp as la

SOURCE, ROBOT, ITERATIONS = sys.argv[1:] if len(sys.argv) == 4 else ("walk.bvh", "g1", 2000)

# The package says nothing unless asked. It tells what it assumed of a file, and what is wrong with one.
logging.basicConfig(format="%(message)s")
logging.getLogger("legged_amp").setLevel(logging.INFO)

# %% Retarget and tidy
clip = la.edit_clip(la.retarget(SOURCE, robot=ROBOT), smooth=0.02, floor=True)
la.save_clip(clip, "retargeted.npz", overwrite=True)

figure, (angles, learning) = plt.subplots(1, 2, figsize=(11, 3.5), layout="constrained")
angles.plot(np.arange(len(clip.joint_pos)) / clip.fps, clip.joint_pos[:, :6], label=clip.joint_names[:6])
angles.set(title="The clip", xlabel="seconds", ylabel="rad")
angles.legend(fontsize=7)


# %% Train, on the velocities that the clip shows
def show_progress(row):
    if row["iteration"] % 100 == 0:
        print(f"iteration {row['iteration']}: task reward {row['reward/task']:.2f}")


run = la.train(ROBOT, motions=[clip], commands_from_clips=True, max_iterations=int(ITERATIONS), callback=show_progress)

# %% What it learned. run.path / "curves.png" also has the footfalls
rows = run.metrics()
for key in ("reward/task", "reward/style"):
    learning.plot([row["steps"] for row in rows], [row[key] for row in rows], label=key)
learning.set(title="Training", xlabel="steps")
learning.legend()
figure.savefig(run.path / "notebook.png")
print("Falls:", run.evaluation()["fall_rate"])

# %% One step of the controller, upright and at rest
policy = run.policy()
pose = np.array(policy.metadata["default_joint_pos"])
print("Joint targets:", policy.step([0, 0, 0], [0, 0, -1], [0.5, 0, 0], pose, 0 * pose).round(2))
