"""``legged-amp motions convert``"""

import argparse
import logging
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from legged_amp.cli import options
from legged_amp.configs.documents import validate
from legged_amp.configs.motion_files import ReadSettings
from legged_amp.errors import JobError, LeggedAmpError, suggest
from legged_amp.files import file_error, write_bytes
from legged_amp.motion_data.remarks import retarget_command, tell_remarks
from legged_amp.paths import Inputs, check_free, check_path, make_folder

if TYPE_CHECKING:
    from legged_amp.motion_data.clip import Clip
    from legged_amp.robots.model import Robot

log = logging.getLogger(__name__)


def add_parser(actions: Any) -> None:
    summary = "read motion files, change or cut them as asked, and save them"
    parser = actions.add_parser("convert", help=summary, description=summary, allow_abbrev=False)
    parser.add_argument("sources", metavar="SOURCE", nargs="+", help="a file, a folder or a name from the catalogue")
    options.add_reading_options(parser, "; by default the first built-in one that fits")
    parser.add_argument("--out", required=True, type=Path, help="CLIP.npz for one file, or a folder for several")
    parser.add_argument("--overwrite", action="store_true", help="replace --out, or the pieces of an earlier call")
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
    edits.add_argument("--by-gait", action="store_true", help="cut by the timeline of `motions inspect`, and label")
    edits.add_argument("--keep", nargs="+", metavar="GAIT", help="of those pieces; by default all but stand")
    smooth = {"nargs": "?", "const": 0.02, "metavar": "SECONDS", "type": options.positive}
    edits.add_argument("--smooth", help="blur over this standard deviation; 0.02 by default", **smooth)
    edits.add_argument("--resample", metavar="FPS", type=options.positive, help="to this many frames a second")
    edits.add_argument("--floor", action="store_true", help="move the root so that the lowest foot meets the floor")
    edits.add_argument("--mirror", action="store_true", help="swap left and right")
    edits.add_argument("--label", metavar="NAME", help="which can serve as a style")
    edits.add_argument("--weight", type=options.finite, help="how often training draws it, against other clips")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    """A file that cannot be converted does not stop the others."""
    settings = options.reading_settings(arguments)
    options.check_sources(arguments.sources)

    from legged_amp.motion_data.containers.motion_file import MotionFile
    from legged_amp.motion_data.editing import Edits, edited
    from legged_amp.motion_data.formats.writing import choose_format, suffix_of
    from legged_amp.motion_data.source_files import list_source, nothing_found, read_robot_clip

    files = [listed for source in arguments.sources for listed in list_source(source)]
    out, robot = check_path(arguments.out), options.robot_of_files(arguments, settings)
    is_one_file = (
        len(files) == 1 and not files[0].in_folder and not (arguments.by_gait and not out.suffix) and not out.is_dir()
    )
    format_name = choose_format(arguments.format, out if is_one_file else Path())
    paths = [out] if is_one_file else options.files_in_folder([f.path for f in files], out, suffix_of(format_name))
    _check_options(arguments, format_name)
    edits = validate(Edits, {key: getattr(arguments, key) for key in Edits.model_fields}, "command line")
    inputs = Inputs([*(listed.path for listed in files), arguments.robot, settings.read.source_robot])
    for listed, path in zip(files, paths, strict=True) if not (edits.split or edits.by_gait) else ():
        inputs.check_spared(path, but_for=listed.path)
    converted, failed = [], 0
    for listed, path in zip(files, paths, strict=True):
        try:
            if read := listed.read(lambda file: read_robot_clip(MotionFile(file), robot, settings.read)):
                log.info("%s: read as %s, for the robot '%s'.", listed.path, read.format_name, read.robot.name)
                tell_remarks(listed.path, read.remarks)
                _save(edited(read.clip, read.robot, edits), read.robot, path, format_name, inputs, arguments)
                converted.append(read.robot.name)
        except JobError:
            raise
        except LeggedAmpError as error:
            log.error("%s", error)
            failed += 1
    if not converted and not failed:
        raise nothing_found(" ".join(arguments.sources))
    if converted and settings.read.source_robot not in (None, arguments.robot):
        command = retarget_command(files[0].path, shlex.quote(arguments.robot or "ROBOT"), settings.read.source_robot)
        log.warning("It is still a clip of '%s'. To carry it over, use: %s", converted[0], command)
    if failed and len(files) > 1:
        log.error("%d file(s) were converted, and %d were not.", len(converted), failed)
    return 2 if failed else 0


def _check_options(arguments: argparse.Namespace, format_name: str) -> None:
    from legged_amp.motion_data.analysis.timeline import GAIT_NAMES

    if arguments.keep and not arguments.by_gait:
        raise LeggedAmpError("command line: --keep chooses among the pieces of --by-gait. Add that.")
    for gait in set(arguments.keep or ()) - set(GAIT_NAMES):
        raise LeggedAmpError(f"--keep: no stretch is ever called '{gait}'. {suggest(gait, GAIT_NAMES)}")
    if arguments.label is not None and format_name != "native":
        raise LeggedAmpError(f"command line: {format_name} has no place for --label. Save as .npz, or leave it out.")
    if arguments.weight is not None and format_name not in ("native", "amp_for_hardware"):
        raise LeggedAmpError(f"command line: {format_name} has no place for --weight. Save as .npz, or leave it out.")


def _save(
    clips: list["Clip"], robot: "Robot", out: Path, format_name: str, inputs: Inputs, arguments: argparse.Namespace
) -> None:
    from legged_amp.motion_data.analysis.checks import ClipChecks
    from legged_amp.motion_data.formats.writing import as_pieces, earlier_pieces, encode
    from legged_amp.robots.kinematics import kinematics_of

    legs = (
        arguments.out_leg_order
        and validate(ReadSettings, {"leg_order": arguments.out_leg_order}, "--out-leg-order").leg_order
    )
    named, earlier = {out: clips[0]}, []
    if arguments.split or arguments.by_gait:
        named = as_pieces(clips, out, arguments.by_gait)
        earlier = earlier_pieces(out, named)
        for path in (*named, *earlier):
            inputs.check_spared(path)
    for path in (*named, *earlier):
        check_free(path, arguments.overwrite)
    encoded = [encode(clip, robot, format_name, bool(arguments.resample), legs) for clip in named.values()]
    if format_name == "amp_for_hardware" and not legs:
        log.info("%s: legs are written as FR FL RR RL (--out-leg-order sets another).", out)
    make_folder(out.parent)
    for path, (clip, data) in zip(named, encoded, strict=True):
        write_bytes(path, data)
        print(options.printable(f"{path}: {clip.summary}"))
        for finding in ClipChecks(clip, kinematics_of(robot)).findings():
            log.warning("%s: %s.", path, finding)
    for path in earlier:
        try:
            path.unlink()
        except OSError as error:
            raise file_error(path, "an earlier call's piece cannot be removed", error) from error
        log.info("%s: removed, since it was a piece of an earlier call.", path)
