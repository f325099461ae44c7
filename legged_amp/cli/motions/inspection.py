"""``legged-amp motions inspect``"""

import argparse
import json
import logging
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

from legged_amp.cli import options
from legged_amp.cli.settings import add_setting_flags
from legged_amp.errors import LeggedAmpError
from legged_amp.paths import Inputs, check_free, check_path

log = logging.getLogger(__name__)

_MOST_STRETCHES = 200


def add_parser(actions: Any) -> None:
    summary = "say what clips show, and what is wrong with them"
    parser = actions.add_parser("inspect", help=summary, description=summary, allow_abbrev=False)
    parser.add_argument("sources", metavar="SOURCE", nargs="+", help="a file, a folder or a name from the catalogue")
    options.add_reading_options(parser, "; by default the first built-in one that fits")
    add_setting_flags(parser, only=("retarget.",))
    parser.add_argument("--json", action="store_true", help="print the figures as JSON, and nothing else")
    parser.add_argument(
        "--plot", metavar="PNG", type=Path, help="draw a picture; several are numbered PNG_000 and so on"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace --plot if it exists")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    """A file that cannot be read does not stop the others."""
    settings = options.reading_settings(arguments)
    options.check_sources(arguments.sources, arguments.json)

    from legged_amp.motion_data.inspection import INSPECTION_FORMAT_VERSION, describe_clip
    from legged_amp.motion_data.source_files import list_source, nothing_found
    from legged_amp.retargeting.sources import read_for_inspection
    from legged_amp.robots.loading import load_robot

    robots = load_robot(arguments.robot) if arguments.robot else None, options.robot_of_files(arguments, settings)
    plot = arguments.plot and check_path(arguments.plot)
    files = [listed for source in arguments.sources for listed in list_source(source)]
    clips: list[dict[str, Any]] = []
    errors, inputs = [], Inputs(listed.path for listed in files)
    for listed in files:
        try:
            if read := listed.read(lambda path: read_for_inspection(path, *robots, settings.read, settings.retarget)):
                if plot:
                    from legged_amp.viewing.inspection_plot import draw_inspection

                    path = plot.parent / f"{plot.stem}_{len(clips):03d}{plot.suffix}" if len(files) > 1 else plot
                    inputs.check_spared(path)
                    check_free(path, arguments.overwrite)
                    draw_inspection(read.checks, read.robot, path)
                clips.append(describe_clip(read))
                if not arguments.json:
                    print(options.printable(_table(clips[-1])))
        except LeggedAmpError as error:
            log.error("%s", error)
            errors.append(str(error))
    if not clips and not errors:
        raise nothing_found(" ".join(arguments.sources))
    if arguments.json:
        print(json.dumps({"format_version": INSPECTION_FORMAT_VERSION, "clips": clips, "errors": errors}, indent=1))
    if any(clip["robot"] != arguments.robot for clip in clips) and settings.read.source_robot:
        log.info("To use these clips on another robot, see `legged-amp retarget`.")
    return 2 if errors else 0


def _table(clip: dict[str, Any]) -> str:
    spans = {name: f"{low:.2f} to {high:.2f}" for name, (low, high) in clip["velocity_range"].items()}
    timeline, seconds = clip["timeline"], defaultdict[str, float](float)
    for stretch in timeline:
        seconds[stretch["gait"]] += stretch["seconds"][1] - stretch["seconds"][0]
    shares = ", ".join(f"{gait} {seconds[gait]:.1f} s" for gait in sorted(seconds, key=lambda gait: -seconds[gait]))
    twist = clip["foot_twist_rad"]
    rows = [
        ("format", f"{clip['format']}, for the robot '{clip['robot']}'"),
        *(("note", remark) for remark in clip["remarks"]),
        ("duration", f"{clip['duration_s']:.2f} s: {clip['frames']} frames at {clip['fps']:.5g} a second"),
        ("velocity", "forward {forward} m/s, leftward {sideways} m/s, yaw {yaw_rate} rad/s".format(**spans)),
        ("gait", clip["gait"] + f" at {clip['cadence_hz']:.2f} Hz" * bool(clip["cadence_hz"])),
        *[("label", clip["label"])] * bool(clip["label"]),
        *([("timeline", shares), *(("", line) for line in _timeline(timeline))] if len(timeline) > 1 else ()),
        ("foot skate", "no foot is planted" if clip["foot_skate"] is None else f"{clip['foot_skate']:.3f} m/s"),
        ("penetration", f"{clip['penetration_m'] * 1000:.0f} mm"),
        (
            "whole body",
            f"{clip['under_floor_m'] * 1000:.0f} mm under the floor, limbs overlap {clip['overlap_m'] * 1000:.0f} mm",
        ),
        ("joint speed", f"up to {clip['top_joint_speed']:.1f} rad/s"),
        *([] if twist is None else [("foot heading", f"up to {math.degrees(twist):.0f} degrees from the body's")]),
        ("loop seam", f"jumps {clip['seam_rad']:.2f} rad" if clip["seam_rad"] else "smooth"),
        *(("fault", f"{finding['kind'].replace('_', ' ')}: {finding['text']}") for finding in clip["findings"]),
    ]
    rows += [] if clip["findings"] else [("faults", "none")]
    return "\n".join([clip["file"], *(f"  {label:12} {text}" for label, text in rows)])


def _timeline(stretches: list[dict[str, Any]]) -> list[str]:
    lines = []
    for stretch in stretches[:_MOST_STRETCHES]:
        (start, end), (forward, leftward, yaw_rate) = stretch["seconds"], stretch["velocity"]
        what = " ".join(filter(None, [stretch["gait"], stretch["direction"]])) + f", {stretch['turn']}" * bool(
            stretch["turn"]
        )
        speeds = f"{forward:5.2f} m/s forward {leftward:5.2f} left {yaw_rate:5.2f} rad/s"
        lines.append(f"{start:6.1f} to {end:6.1f} s  {what:26} {speeds * (stretch['gait'] != 'faulty')}".rstrip())
    return lines + [f"and {len(stretches) - len(lines)} more, which --json lists"] * (len(stretches) > len(lines))
