"""Film the README's pictures from the shipped policies, with no caption and no ghost.

python scripts/film_readme.py walking | stairs | performing DANCE
"""

import sys
from dataclasses import replace
from pathlib import Path

from PIL import Image, ImageSequence

from legged_amp.training.pretrained import open_run
from legged_amp.training.saved_run import SavedRun
from legged_amp.viewing.staging import take_of_policy
from legged_amp.viewing.video import write_video

RUNS = {"walking": "g1", "performing": "g1-tracker", "stairs": "go2-stairs"}
COMMANDS = {"walking": [(1.0, 0, 0), (0.8, 0, 0.6), (2.2, 0, 0)], "stairs": [(0.6, 0, 0)]}
FRAMES, WIDTH, STAIRS_LEVEL = 150, 720, 7
AROUND_A_G1, AROUND_A_GO2 = (160, 50, 560, 400), (0, 50, 720, 350)

name, clips = sys.argv[1], sys.argv[2:]
saved = SavedRun(open_run(f"pretrained:{RUNS[name]}"), overrides={"motions": clips} if clips else {})
tile = saved.task.landscape.usual_tile(STAIRS_LEVEL)
seconds = 11 if clips else 6  # a dance begins by standing
take = take_of_policy(saved.controller, saved.task, saved.engine, seconds, COMMANDS.get(name, ()), tile)
path = Path(__file__).parents[1] / "docs" / f"{name}.gif"
write_video(replace(take, poses=take.poses[-FRAMES:], captions=[()] * FRAMES, ghost=None), path, WIDTH)
with Image.open(path) as gif:
    first, *others = (frame.crop(AROUND_A_GO2 if tile else AROUND_A_G1) for frame in ImageSequence.Iterator(gif))
first.save(path, save_all=True, append_images=others, loop=0, duration=40)
