"""``legged-amp play``"""

import argparse
import logging
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from legged_amp.cli import options
from legged_amp.cli.settings import add_setting_flags, read_overrides
from legged_amp.configs.experiment import TERRAIN_KINDS
from legged_amp.configs.loading import PRETRAINED_PREFIX, names_a_pretrained_run
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.remarks import tell_remarks
from legged_amp.paths import check_free, make_folder

if TYPE_CHECKING:
    from legged_amp.evaluation.rollout import AnyController
    from legged_amp.robots.model import Robot
    from legged_amp.sim.terrain.tiles import Tile
    from legged_amp.training.saved_run import SavedRun
    from legged_amp.viewing.take import Take

log = logging.getLogger(__name__)

_TERRAINS, _USUAL_LEVEL = ("flat", *(kind.replace(" ", "-") for kind in TERRAIN_KINDS)), 4
_BY_DEFAULT = f"{PRETRAINED_PREFIX}go2"
_FOR_VIDEO = ("command", "style", "seconds", "width")
_LONGEST_S, _WIDTHS = 600, (160, 3840)


def add_parser(commands: Any) -> None:
    summary = "watch a run or a clip, in the browser or as a video"
    parser = commands.add_parser("play", help=summary, description=summary, allow_abbrev=False)
    add = parser.add_argument
    add(
        "target",
        metavar="RUN_OR_CLIP",
        type=Path,
        nargs="?",
        default=_BY_DEFAULT,
        help=f"a run folder, a clip, or a mocap file to retarget; by default {_BY_DEFAULT}",
    )
    add("--host", default="127.0.0.1", help="where the viewer listens; by default on loopback alone")
    add("--port", type=int, default=8080, help="8080 by default, or the next that is free")
    add("--video", metavar="FILE", type=Path, help="write an .mp4 or .gif, and open no viewer")
    add("--overwrite", action="store_true", help="replace --video if it exists")
    add(
        "--seconds",
        type=options.positive,
        help="of video; by default 10 of a run, or its whole performance, and a clip's first 60",
    )
    add("--width", type=options.count, help="of the video, in pixels; by default 854, or 480 for a GIF")
    add(
        "--command",
        nargs="+",
        action="append",
        type=options.finite,
        metavar="VALUE",
        help="for a run's video: FORWARD LEFT TURN, or a task's own values; repeat it for several in turn",
    )
    add("--style", action="append", help="for the video of a run that has styles; repeat it for several in turn")
    add("--terrain", choices=_TERRAINS, help="for a run; by default the stairs of one that trained on terrain")
    add("--level", type=int, choices=range(1, 11), metavar="1-10", help="of that terrain")
    add("--source", metavar="FILE", type=Path, help="for a retargeted clip: show the file that it came from beside it")
    options.add_skill_option(parser, "in the viewer")
    options.add_policy_options(parser)
    add_setting_flags(parser, only=("sim",))
    options.add_reading_options(parser, "; for a clip, by default the one that fits")
    add_setting_flags(parser, only=("retarget.", "motions", "track.lead_in_seconds", "track.starts_lying"))
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    is_run = arguments.target.is_dir() or names_a_pretrained_run(arguments.target)
    _check_options(arguments, is_run)
    if is_run:
        options.check_run(arguments.target, read_overrides(arguments))
    else:
        options.check_sources([str(arguments.target)])

    from legged_amp.learning.hardware import torch_threads
    from legged_amp.training.pretrained import open_run
    from legged_amp.training.saved_run import SavedRun, which_policy
    from legged_amp.viewing.video import check_video_path, write_video

    if arguments.video:
        check_video_path(arguments.video)
        check_free(arguments.video, arguments.overwrite)
    with torch_threads(1):
        saved = (
            SavedRun(
                open_run(arguments.target), which_policy(arguments.best, arguments.latest), _overrides(arguments)[0]
            )
            if is_run
            else None
        )
        if arguments.video:
            take = _take_of_run(saved, arguments) if saved else take_of_file(arguments, arguments.seconds or 60)
            make_folder(arguments.video.parent)
            write_video(take, arguments.video, arguments.width)
            print(options.printable(f"Video: {arguments.video}"))
        elif saved:
            _serve(saved.robot, _takes_of_clips(saved), saved, arguments)
        else:
            take = take_of_file(arguments, None)
            _serve(take.robot, {options.printable(arguments.target.name): lambda: take}, None, arguments)
    return 0


def _check_options(arguments: argparse.Namespace, is_run: bool) -> None:
    unused = ("robot", "source") if is_run else ("command", "style", "terrain", "level", "best", "latest", "skill")
    if not is_run and "motions" in read_overrides(arguments):
        raise LeggedAmpError("command line: --motions is for a tracker. Give its run first, or leave it out.")
    for name in filter(vars(arguments).get, unused):
        raise LeggedAmpError(f"command line: --{name} is not for a {'run' if is_run else 'clip'}. Leave it out.")
    if options.skills_of(arguments) and arguments.video:
        raise LeggedAmpError("command line: --skill gives the viewer a button. Leave out --video.")
    for name in filter(vars(arguments).get, () if arguments.video else _FOR_VIDEO):
        raise LeggedAmpError(f"command line: --{name} is for a video. Add --video FILE, or leave it out.")
    if (arguments.seconds or 0) > _LONGEST_S or not _WIDTHS[0] <= (arguments.width or _WIDTHS[0]) <= _WIDTHS[1]:
        raise LeggedAmpError(
            "command line: a video is at most {} s, and {} to {} pixels wide.".format(_LONGEST_S, *_WIDTHS)
        )


def _overrides(arguments: argparse.Namespace) -> tuple[dict[str, Any], dict[str, Any]]:
    """For the run, and for the clips of its skills."""
    given = read_overrides(arguments)
    of_skills = {key: value for key, value in given.items() if arguments.skill and key != "sim"}
    return {key: value for key, value in given.items() if key not in of_skills}, of_skills


def _controller(saved: "SavedRun", arguments: argparse.Namespace) -> "AnyController":
    from legged_amp.deploy.unitree.run_policy import Policy
    from legged_amp.evaluation.show import ShowController
    from legged_amp.training.show import stage_show

    if not arguments.skill:
        return saved.controller
    with TemporaryDirectory() as folder:
        walker = Policy(stage_show(saved, options.skills_of(arguments), _overrides(arguments)[1], Path(folder)))
    for skill in (skill for skill in walker.skills if skill.entry["doubts"]):
        log.warning("Skill '%s': %s", skill.entry["name"], " ".join(skill.entry["doubts"]))
    return ShowController(walker, walker.skills)


def _take_of_run(saved: "SavedRun", arguments: argparse.Namespace) -> "Take":
    from legged_amp.viewing.staging import take_of_policy

    seconds, asked, styles = arguments.seconds, arguments.command or (), arguments.style or ()
    return take_of_policy(saved.controller, saved.task, saved.engine, seconds, asked, _tile(saved, arguments), styles)


def _tile(saved: "SavedRun", arguments: argparse.Namespace) -> "Tile | None":
    landscape, kind = saved.task.landscape, arguments.terrain
    if kind is None:
        return landscape.usual_tile(arguments.level)
    return None if kind == "flat" else landscape.tile(kind.replace("-", " "), arguments.level or _USUAL_LEVEL)


def _takes_of_clips(saved: "SavedRun") -> dict[str, Callable[[], "Take"]]:
    from legged_amp.viewing.staging import take_of_clip

    return {Path(clip.origin).name: partial(take_of_clip, clip, saved.robot) for clip in saved.task.motion.clips}


def _serve(
    robot: "Robot", takes: dict[str, Callable[[], "Take"]], saved: "SavedRun | None", arguments: argparse.Namespace
) -> None:
    from legged_amp.viewing.clip_panel import ClipPanel
    from legged_amp.viewing.dropping import Dropping
    from legged_amp.viewing.policy_panel import PolicyPanel
    from legged_amp.viewing.viewer import Panel, Stage, check_address, play

    check_address(arguments.host, arguments.port)
    controller, name = _controller(saved, arguments) if saved else None, options.printable(arguments.target.name)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        stage, panels = stack.enter_context(closing(Stage(robot, arguments.host, arguments.port, name))), list[Panel]()
        if saved and controller:
            steering = PolicyPanel(stage, controller, saved.task, saved.engine, _tile(saved, arguments))
            panels.append(stack.enter_context(closing(steering)))
        panels.append(clips := ClipPanel(stage, takes))
        dropping = stack.enter_context(closing(Dropping(stage, clips, partial(_take_of_dropped, robot))))
        port = stage.server.get_port()
        print(
            f"Viewer: {stage.url}\nFrom another machine: ssh -L {port}:localhost:{port} THIS_HOST. Ctrl-C ends it.",
            flush=True,
        )
        play(stage, panels, dropping.advance)


def _take_of_dropped(robot: "Robot", path: Path) -> "Take":
    """Performed by the tracker that ships for the robot. For a robot that has none, the clip is played as it is."""
    from legged_amp.configs.motion_files import ReadSettings, RetargetSettings
    from legged_amp.motion_data.containers.motion_file import MotionFile
    from legged_amp.motion_data.source_files import is_mocap, read_robot_clip
    from legged_amp.retargeting.pipeline import retarget_file
    from legged_amp.training.pretrained import open_run, shipped_for
    from legged_amp.training.saved_run import SavedRun
    from legged_amp.viewing.staging import take_of_clip, take_of_policy

    for name in shipped_for(robot, "track"):
        tracker = SavedRun(open_run(name), overrides={"motions": [str(path)]})
        return take_of_policy(tracker.controller, tracker.task, tracker.engine, None)
    if not is_mocap(file := MotionFile(path)):
        return take_of_clip(read_robot_clip(file, robot, ReadSettings()).clip, robot)
    result = retarget_file(file, robot, ReadSettings(), RetargetSettings())
    return take_of_clip(result.clip, robot, source=result)


def take_of_file(arguments: argparse.Namespace, seconds: float | None) -> "Take":
    from legged_amp.motion_data.containers.motion_file import MotionFile
    from legged_amp.motion_data.source_files import is_mocap, read_robot_clip
    from legged_amp.retargeting.pipeline import retarget_file
    from legged_amp.robots.loading import load_robot
    from legged_amp.viewing.staging import take_of_clip

    settings, file = options.reading_settings(arguments), MotionFile(arguments.target)
    robot = load_robot(arguments.robot) if arguments.robot else None
    if is_mocap(file) or (robot and settings.read.source_robot and not arguments.source):
        if robot is None:
            raise LeggedAmpError(
                f"{file.path}: holds the motion of a skeleton. Name the robot to show it on with --robot."
            )
        result = retarget_file(file, robot, settings.read, settings.retarget)
        tell_remarks(file.path, result.source.remarks)
        return take_of_clip(result.clip, robot, seconds, result)
    read = read_robot_clip(
        file, robot if arguments.source else options.robot_of_files(arguments, settings), settings.read
    )
    tell_remarks(file.path, read.remarks)
    source = arguments.source and retarget_file(
        MotionFile(arguments.source), read.robot, settings.read, settings.retarget
    )
    if source and len(source.clip.root_pos) != len(read.clip.root_pos):
        raise LeggedAmpError(
            f"{file.path}: has {len(read.clip.root_pos)} frames, and {arguments.source} has another number. "
            "Give the clip as `retarget` wrote it, or play the source itself with --robot."
        )
    return take_of_clip(read.clip, read.robot, seconds, source)
