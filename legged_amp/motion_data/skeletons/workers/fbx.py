"""Samples one take of an FBX file, through ufbx."""

from array import array
from pathlib import Path
from typing import Any

import ufbx

from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.containers.takes import choose_take
from legged_amp.motion_data.skeletons.workers.process import MAX_VALUES, Parsed, serve

_AXES = ("x", "-x", "y", "-y", "z", "-z")
_alive: list[Any] = []  # the binding frees objects that others still point into


def parse(source: Path, path: Path, take: str | None) -> Parsed:
    """Ten numbers a pose: translation, xyzw and scale. A node that is not animated has one pose."""
    scene = ufbx.load_memory(
        source.read_bytes(),
        ignore_geometry=True,
        ignore_embedded=True,
        file_format=ufbx.FileFormat.FBX,
        inherit_mode_handling=ufbx.InheritModeHandling.HELPER_NODES,
    )
    nodes, stacks, settings = list(scene.nodes), list(scene.anim_stacks), scene.settings
    anims = [stack.anim for stack in stacks]
    baked = [ufbx.bake_anim(scene, anim) for anim in anims]
    moving = [_moving_nodes(bake) for bake in baked]
    _alive.extend([scene, nodes, stacks, settings, anims, baked])
    takes = [index for index, found in enumerate(moving) if found]  # exporters often leave an empty one
    if not takes:
        return {"animated": []}, b""
    chosen = takes[choose_take([stacks[index].name for index in takes], take, path)]
    stack, bake, fps = stacks[chosen], baked[chosen], settings.frames_per_second
    start, end = max(stack.time_begin, bake.key_time_min), min(stack.time_end, bake.key_time_max)
    start, end = (start, end) if end > start else (bake.key_time_min, bake.key_time_max)
    frames = int((end - start) * fps + 1e-3) + 1
    if not 0 < 10 * frames * len(moving[chosen]) <= MAX_VALUES:
        raise LeggedAmpError(f"{path}: past the limit of {MAX_VALUES // 10:,} poses of bones. Export a shorter take.")
    numbers = array("d")
    for index, node in enumerate(nodes):
        for frame in range(frames if index in moving[chosen] else 1):
            for part in ufbx.evaluate_transform(anims[chosen], node, start + frame / fps):
                numbers.extend(part)
    return {
        "names": [node.name for node in nodes],
        "parents": [node.parent.typed_id if node.parent else -1 for node in nodes],
        "animated": sorted(moving[chosen]),
        "frames": frames,
        "fps": fps,
        "unit_m": settings.unit_meters,
        "up_axis": dict(enumerate(_AXES)).get(settings.axes.up),
        "name": stack.name,
    }, numbers.tobytes()


def _moving_nodes(bake: Any) -> set[int]:
    nodes = list(bake.nodes)
    _alive.append(nodes)
    return {
        node.typed_id
        for node in nodes
        if not (node.constant_translation and node.constant_rotation and node.constant_scale)
    }


if __name__ == "__main__":
    serve(parse)
