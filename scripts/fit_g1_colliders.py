"""Rewrites the colliders of the G1's spec, as `robots add` fits them to the maker's meshes in the spec's own pose."""

import re
from pathlib import Path

from legged_amp.configs.yaml_files import format_yaml
from legged_amp.robots.adding.inference import collider_spec
from legged_amp.robots.adding.shapes import colliders_for
from legged_amp.robots.loading import load_robot
from legged_amp.robots.meshes import read_meshes
from legged_amp.robots.spec import find_model, find_spec

robot, spec = load_robot("g1"), find_spec("g1")
meshes, _ = read_meshes(robot, find_model(str(robot.model_file), Path()), "visual")
colliders = [collider_spec(robot, *pair).model_dump(mode="json") for pair in colliders_for(robot, meshes, 0.65)]
lines = "".join(f"  - {format_yaml(collider, inline=True)}" for collider in colliders)
spec.write_text(
    re.sub(r"colliders:.*\n(  - .*\n)+", f"colliders:  # fitted to the maker's meshes\n{lines}", spec.read_text())
)
