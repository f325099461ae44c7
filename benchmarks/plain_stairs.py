"""Stairs and gaps, as boxes in plain MuJoCo, on the maker's colliders, sharing no code with legged-amp.

python -m benchmarks.plain_stairs RUN [--steps 0.05 0.12 0.17] [--gaps 0.25] [--tries 20]

The robot sets off from rest at 0.6 m/s, with the torque-speed curve, joint friction and 10 ms of delay. Each try has
its own distance from the first edge, and a heading within 0.1 rad of straight on. Nothing steers it. It has crossed
when, with no fall and within 8 s, its root is 0.6 m past the last edge and at about a standing height.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.plain_mujoco import Boxes, PlainMujoco
from benchmarks.tables import markdown_table

STEPS, TREAD_M, SPEED, SECONDS, PAST_M, DEEP_M = 6, 0.3, 0.6, 8.0, 0.6, 0.6


def stairs(height: float, goes_up: bool) -> Boxes:
    edges = [-20, *(TREAD_M * np.arange(STEPS)), 20]
    tops = height * np.arange(STEPS + 1)[:: 1 if goes_up else -1]
    return [box for box in zip(edges, edges[1:], tops, strict=False) if box[2]]


def gap(width: float) -> Boxes:
    return [(-20, 0, DEEP_M), (width, 20, DEEP_M)]


def crossings(run: Path, boxes: Boxes, last_edge: float, tries: int) -> dict[str, str]:
    world, random, speeds = PlainMujoco(run / "policy.onnx", True, 0.2, 0.01, boxes), np.random.default_rng(0), []
    beyond = max([0, *(top for near, far, top in boxes if near <= last_edge + PAST_M < far)])
    for _ in range(tries):
        start = (random.uniform(-1.2, -0.7), random.uniform(-0.1, 0.1))
        episode = world.run((SPEED, 0, 0), seconds=SECONDS, settling=0, start=start)
        x, z = episode.states[:, 0], episode.states[:, 2]
        standing = z[0] - max([0, *(top for near, far, top in boxes if near <= start[0] < far)])
        if not episode.fell and x[-1] > last_edge + PAST_M and abs(z[-1] - beyond - standing) < 0.3 * standing:
            seconds = world.meta["control_dt"] * np.count_nonzero((x > -PAST_M) & (x < last_edge + PAST_M))
            speeds.append((last_edge + 2 * PAST_M) / seconds)
    return {"crossed": f"{len(speeds)} of {tries}", "m/s, level": f"{np.mean(speeds):.2f}" if speeds else "-"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("--steps", type=float, nargs="*", default=[0.05, 0.12, 0.17], help="heights, m")
    parser.add_argument("--gaps", type=float, nargs="*", default=[0.25], help="widths, m")
    parser.add_argument("--tries", type=int, default=20)
    given, end = parser.parse_args(), TREAD_M * (STEPS - 1)
    cases = {
        f"{100 * height:g} cm {way}": (stairs(height, way == "up"), end)
        for height in given.steps
        for way in ("up", "down")
    } | {f"a gap of {100 * width:g} cm": (gap(width), width) for width in given.gaps}
    print(markdown_table([{"ground": name} | crossings(given.run, *case, given.tries) for name, case in cases.items()]))


if __name__ == "__main__":
    main()
