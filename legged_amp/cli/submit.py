"""``legged-amp submit``"""

import argparse
import logging
import math
import re
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from legged_amp.cli.options import add_plugin_option, count, next_command, positive, printable
from legged_amp.cli.settings import add_setting_flags, parse_value, read_overrides
from legged_amp.errors import JobError, LeggedAmpError
from legged_amp.paths import make_folder
from legged_amp.training.request import check_not_pretrained, new_run_path

if TYPE_CHECKING:
    from legged_amp.cluster.executors import Resources
    from legged_amp.cluster.plan import PlannedRun

log = logging.getLogger(__name__)

_SET_UP_MINUTES, _MINUTES_IF_UNKNOWN = 10, 240


def add_parser(commands: Any) -> None:
    summary = "train on a Slurm cluster, or several runs on this machine"
    usage = (
        "%(prog)s EXPERIMENT [--partition P] [--gpus N] [--seeds N...] [--sweep KEY VALUE...] [--section.key VALUE ...]"
    )
    parser = commands.add_parser("submit", help=summary, description=summary, usage=usage, allow_abbrev=False)
    add = parser.add_argument
    add("experiment", metavar="EXPERIMENT", help="as for train")
    add("--out", type=Path, help="the folder for the runs and their logs; by default a new one under runs/")
    add("--resume", action="store_true", help="go on with the runs that --out holds")
    add("--seeds", nargs="+", type=int, metavar="N", help="a run for each")
    add("--sweep", nargs="+", action="append", default=[], metavar=("KEY", "VALUE"), help="a run for each value")
    add("--partition", help="by default the cluster's own")
    add("--nodes", type=count, default=1, help="for each run; 1 by default")
    add("--gpus", type=int, default=0, help="on each node")
    add("--ranks", type=count, help="processes on each node; by default one for each GPU, or 1")
    add("--cpus", type=count, default=2, help="cores for each rank; 2 by default")
    add("--memory-gb", type=positive, help="on each node; by default the cluster's own")
    add("--time", type=_minutes, help="of one job, as minutes or [D-]H:M:S. A run that needs more is requeued")
    add("--at-once", type=count, help="runs at a time; by default all, or 1 with --local")
    add("--sbatch", action="append", default=[], metavar="NAME=VALUE", help="any other option, such as account=lab")
    add("--local", action="store_true", help="run on this machine, and wait")
    add("--dry-run", action="store_true", help="print the job script, and do nothing")
    add_plugin_option(parser)
    add_setting_flags(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from legged_amp.cluster import executors
    from legged_amp.cluster.plan import plan_runs
    from legged_amp.cluster.task import TrainingTask

    check_not_pretrained(out := arguments.out or new_run_path(Path(arguments.experiment).stem))
    out = out.absolute()
    runs = plan_runs(arguments.experiment, read_overrides(arguments), _sweeps(arguments), out)
    resources, logs = _resources(arguments, runs), out / "jobs"
    executors.check_script_text(resources, logs)
    plugins = [word for path in arguments.plugin for word in ("--plugin", str(path.absolute()))]
    lines = [["train", str(run.file), "--out", str(run.folder), "--resume", *plugins] for run in runs]
    if arguments.dry_run:
        print("" if arguments.local else executors.job_script(resources, logs, len(runs)), end="")
        print("\n".join(f"# Run {index}: legged-amp {shlex.join(words)}" for index, words in enumerate(lines)))
        return 0
    if sys.platform == "win32":
        raise LeggedAmpError("submit needs the signals of Linux or macOS. On Windows use train, or submit from WSL.")
    if not arguments.local:
        executors.check_slurm()
    gpus = executors.share_gpus(resources) if arguments.local else []
    _check_inputs(runs, arguments.resume, arguments.local)
    make_folder(logs)
    for planned in runs:
        planned.write()
    tasks = [TrainingTask(words) for words in lines]
    if not arguments.local:
        for job, planned in zip(executors.submit_to_slurm(tasks, resources, logs), runs, strict=True):
            print(f"Job {job}: {planned.folder}")
    elif failures := [str(path) for path in executors.run_locally(tasks, resources.ranks, gpus, logs) if path]:
        raise JobError(f"{len(failures)} of {len(runs)} runs failed. Their logs say why: {', '.join(failures)}")
    print(printable(f"Logs: {logs}\nTo compare the runs: {next_command(arguments, 'summarise', out)}"))
    return 0


def _sweeps(arguments: argparse.Namespace) -> dict[str, list[Any]]:
    sweeps: dict[str, list[Any]] = {}
    for key, *texts in [*arguments.sweep, *([["seed", *map(str, arguments.seeds)]] if arguments.seeds else [])]:
        key = key.replace("-", "_")
        if not texts or key in sweeps or len(set(texts)) < len(texts):
            raise LeggedAmpError(f"command line: sweep '{key}' once, over different values: --sweep KEY VALUE VALUE...")
        sweeps[key] = [parse_value(key, text) for text in texts]
    return sweeps


def _resources(arguments: argparse.Namespace, runs: list["PlannedRun"]) -> "Resources":
    from legged_amp.cluster.executors import Resources

    options = dict(text.removeprefix("--").partition("=")[::2] for text in arguments.sbatch)
    options |= {"partition": arguments.partition} if arguments.partition else {}
    if arguments.local and (options or arguments.nodes > 1 or arguments.time or arguments.memory_gb):
        raise LeggedAmpError(
            "command line: --local takes no partition, nodes, time, memory or --sbatch. Leave them out."
        )
    if arguments.gpus < 0:
        raise LeggedAmpError("command line: --gpus is below 0. Give the number on each node.")
    has_gpus = arguments.gpus or any(name.startswith(("gres", "gpus")) for name in options)
    for planned in runs:
        if has_gpus and not planned.wants_gpu and planned.experiment.device == "auto":
            log.warning("GPUs are asked for, and the run uses none. Add --sim warp, or --device cuda.")
            break
        if planned.wants_gpu and not has_gpus and not arguments.local:
            raise LeggedAmpError(
                f"command line: on '{planned.experiment.sim}' and the device '{planned.experiment.device}' the run "
                "needs a GPU, and the job asks for none. Add --gpus 1, or --device cpu."
            )
    longest = max(run.experiment.max_total_minutes or _MINUTES_IF_UNKNOWN for run in runs)
    return Resources(
        nodes=arguments.nodes,
        gpus=arguments.gpus,
        ranks=arguments.ranks or arguments.gpus or 1,
        cpus_per_rank=arguments.cpus,
        memory_gb=arguments.memory_gb,
        minutes=arguments.time or math.ceil(longest + _SET_UP_MINUTES),
        at_once=arguments.at_once,
        sbatch=options,
    )


def _check_inputs(runs: list["PlannedRun"], resume: bool, is_local: bool) -> None:
    """Now, and not after a wait in the queue. It also fills the cache, so the nodes need no network."""
    import torch

    from legged_amp.configs.experiment import check_engine_name
    from legged_amp.runs.folder import RunFolder
    from legged_amp.training.preparation import resolve_new

    read = set()
    for planned in runs:
        check_engine_name(sim := planned.experiment.sim)
        if planned.wants_gpu and sim != "isaacgym" and not torch.version.cuda:
            raise LeggedAmpError(
                f"The run needs a GPU, and torch {torch.__version__}, which the job would use, is built without CUDA. "
                "Install a CUDA build of torch, or give --device cpu."
            )
        if not resume:
            RunFolder(planned.folder).check_unused()
            if planned.file.exists():
                raise LeggedAmpError(f"{planned.folder}: is already submitted. Choose another --out, or add --resume.")
        if not RunFolder(planned.folder).config.exists():
            resolved = resolve_new(planned.given, on_gpu=None if is_local else planned.wants_gpu)
            asked = resolved.settings.experiment
            if (clips := (asked.robot, asked.motions, asked.styles, asked.read, asked.retarget)) not in read:
                read.add(clips)
                resolved.read_clips()


def _minutes(text: str) -> int:
    found = re.fullmatch(r"(?:(\d{1,3})-)?(\d{1,4}):(\d\d):(\d\d)|(\d{1,6})", text)
    days, hours, minutes, seconds, plain = (int(part or 0) for part in found.groups()) if found else [0] * 5
    if (total := plain + 1440 * days + 60 * hours + minutes + math.ceil(seconds / 60)) < 3:
        raise argparse.ArgumentTypeError(f"{text!r} is not 3 minutes or more, as minutes or [D-]H:M:S")
    return total
