"""``legged-amp motions convert``"""

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

from legged_amp.cli import options
from legged_amp.configs.documents import validate
from legged_amp.configs.motion_files import ReadSettings
from legged_amp.errors import LeggedAmpError
from legged_amp.files import write_bytes
from legged_amp.motion_data.formats.remarks import tell_remarks
from legged_amp.motion_data.paths import check_path

if TYPE_CHECKING:
    from legged_amp.motion_data.clip import Clip
    from legged_amp.robots.model import Robot

log = logging.getLogger(__name__)


def add_parser(actions: Any) -> None:
    summary = "read a motion file, change it as asked, and save it"
    parser = actions.add_parser("convert", help=summary, description=summary, allow_abbrev=False)
    parser.add_argument("file", metavar="FILE", type=Path)
    options.add_reading_options(parser, "; by default the first built-in one that fits")
    parser.add_argument("--out", required=True, metavar="CLIP.npz", type=Path)
    parser.add_argument("--overwrite", action="store_true", help="replace --out if it exists")
    formats = "native, amp_for_hardware (.txt, .json), unitree_csv (.csv), gmr (.pkl) or isaac_lab"
    parser.add_argument("--format", help=f"{formats}; by default it follows the extension")
    parser.add_argument(
        "--out-leg-order",
        nargs="+",
        metavar="LEG",
        help="of an AMP_for_hardware file: FR FL RR RL, the original's, by default; FL FR RL RR for forks such as WMP",
    )
    edits = parser.add_argument_group("changes, made in this order")
    edits.add_argument("--trim", nargs=2, metavar=("START", "END"), type=options.finite, help="keep these seconds")
    edits.add_argument("--split", action="store_true", help="save each usable segment, as CLIP_000.npz and so on")
    smooth = {"nargs": "?", "const": 0.02, "metavar": "SECONDS", "type": options.positive}
    edits.add_argument("--smooth", help="blur over this standard deviation; 0.02 by default", **smooth)
    edits.add_argument("--resample", metavar="FPS", type=options.positive, help="to this many frames a second")
    edits.add_argument("--floor", action="store_true", help="move the root so that the lowest foot meets the floor")
    edits.add_argument("--mirror", action="store_true", help="swap left and right")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    settings = options.reading_settings(arguments)

    from legged_amp.motion_data.analysis.checks import ClipChecks
    from legged_amp.motion_data.containers.motion_file import MotionFile
    from legged_amp.motion_data.formats.writing import choose_format, encode
    from legged_amp.retargeting.source_files import read_robot_clip
    from legged_amp.robots.kinematics import Kinematics

    out, format_name = check_path(arguments.out), choose_format(arguments.format, arguments.out)
    legs = (
        arguments.out_leg_order
        and validate(ReadSettings, {"leg_order": arguments.out_leg_order}, "--out-leg-order").leg_order
    )
    read = read_robot_clip(MotionFile(arguments.file), options.robot_of_files(arguments, settings), settings.read)
    log.info("%s: read as %s, for the robot '%s'.", arguments.file, read.format_name, read.robot.name)
    tell_remarks(arguments.file, read.remarks)
    clips = _edited(read.clip, read.robot, arguments)
    paths = [out.parent / f"{out.stem}_{i:03d}{out.suffix}" for i in range(len(clips))] if arguments.split else [out]
    for path in paths:
        options.check_free(path, arguments.overwrite)
    encoded = [encode(clip, read.robot, format_name, bool(arguments.resample), legs) for clip in clips]
    if format_name == "amp_for_hardware" and not legs:
        log.info("%s: legs are written as FR FL RR RL (--out-leg-order sets another).", out)
    options.make_folder(out.parent)
    for path, (clip, data) in zip(paths, encoded, strict=True):
        write_bytes(path, data)
        print(options.printable(f"{path}: {clip.summary}"))
        for finding in ClipChecks(clip, Kinematics(read.robot)).findings():
            log.warning("%s: %s.", path, finding)
    if settings.read.source_robot not in (None, arguments.robot):
        log.warning(
            "It is still a clip of '%s'. To carry it over, use: legged-amp retarget FILE --robot %s --source-robot %s "
            "--out CLIP.npz",
            read.robot.name,
            arguments.robot or "ROBOT",
            settings.read.source_robot,
        )
    return 0


def _edited(clip: "Clip", robot: "Robot", arguments: argparse.Namespace) -> list["Clip"]:
    from legged_amp.motion_data import editing
    from legged_amp.robots.kinematics import Kinematics

    kinematics = Kinematics(robot)
    parts = [editing.trim(clip, *arguments.trim) if arguments.trim else clip]
    if arguments.split:
        spans = editing.usable_spans(parts[0], kinematics, off_floor_is_usable=arguments.floor)
        if not spans:
            raise LeggedAmpError(
                f"{clip.origin}: no second of it is usable. See why with `legged-amp motions inspect`, or add --floor."
            )
        log.info("Usable: frames %s.", ", ".join(f"{first}-{last}" for first, last in spans))
        parts = [editing.cut(parts[0], span) for span in spans]
    if arguments.smooth:
        parts = [editing.smooth(part, arguments.smooth) for part in parts]
    if arguments.resample:
        parts = [editing.resample(part, arguments.resample) for part in parts]
    if arguments.floor:
        parts = [editing.put_on_floor(part, kinematics) for part in parts]
    return [editing.mirror(part, robot) for part in parts] if arguments.mirror else parts
