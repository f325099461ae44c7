"""Rewrites a built-in spec's colliders as `robots add` fits them, in the spec's own standing pose.

python scripts/fit_colliders.py g1
python scripts/fit_colliders.py h1 unitree_ros/robots/h1_description/urdf/h1.urdf    # a copy that has its meshes
"""

import re
import sys
from pathlib import Path

from legged_amp.configs.yaml_files import format_yaml
from legged_amp.robots.adding.inference import collider_spec
from legged_amp.robots.adding.shapes import fitted_colliders
from legged_amp.robots.loading import load_robot
from legged_amp.robots.meshes import read_meshes
from legged_amp.robots.spec import find_model, find_spec

name, *given = sys.argv[1:]
robot, spec = load_robot(name), find_spec(name)
meshes, missing = read_meshes(robot, find_model(given[0] if given else str(robot.model_file), Path()), "visual")
if missing:
    sys.exit(f"{missing[0]} is missing. Give a copy of the model that has its meshes.")
colliders = [collider_spec(robot, *pair).model_dump(mode="json") for pair in fitted_colliders(robot, meshes)]
lines = "".join(f"  - {format_yaml(collider, inline=True)}" for collider in colliders)
heading = "colliders:  # fitted to the maker's meshes\n"
spec.write_text(re.sub(r"colliders:.*\n(  - .*\n)+", heading + lines, spec.read_text()))
