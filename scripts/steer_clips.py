"""Write clips of a biped's gait under changing commands, to teach a tracker long runs, starts, stops and turns.

python scripts/steer_clips.py ROBOT OUT COUNT TOP_SPEED SOURCE...
"""

import sys
from pathlib import Path

import torch

from legged_amp.configs.loading import read_layers
from legged_amp.motion_data.formats import native
from legged_amp.tasks.velocity.reference_gait.playing import played
from legged_amp.training.preparation import prepare_new

COMMANDS, HELD_S, STANDS_S = 6, 2.5, 3.5
robot, out, count, top, *sources = sys.argv[1:]
ranges = {"commands.forward": [-1.5, float(top)], "commands.sideways": [-0.5, 0.5], "commands.yaw_rate": [-1.5, 1.5]}
settings = {"motions": sources, "gait.start_from": None, "commands.acceleration": 2.5, "retarget.scale_time": False}
task = prepare_new(read_layers(robot, settings | ranges)).task
dt = task.motion.control_dt
torch.manual_seed(0)
Path(out).mkdir(exist_ok=True)
for number in range(int(count)):
    commands = task.draw_commands(COMMANDS).repeat_interleave(round(HELD_S / dt), 0)
    commands = torch.nn.functional.pad(commands, (0, 0, 0, round(STANDS_S / dt)))
    native.write(played(task.goal, commands, task.robot, dt, f"steered {number}"), Path(out) / f"steered_{number}.npz")
