"""``legged-amp train``"""

import argparse
import json
from pathlib import Path
from typing import Any

from legged_amp.cli.options import add_plugin_option, next_command, printable
from legged_amp.cli.settings import add_setting_flags, read_overrides
from legged_amp.configs.loading import PRESETS
from legged_amp.errors import InterruptedBySignal, LeggedAmpError
from legged_amp.training.early_checks import check_request
from legged_amp.training.request import Request

_USUAL = (
    "motions",
    "init",
    "task",
    "sim",
    "seed",
    "max_minutes",
    "robust",
    "get_up",
    "commands.forward",
    "terrain.levels",
)


class _HelpAll(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *unused: Any) -> None:
        whole = argparse.ArgumentParser(parser.prog, parser.usage, add_help=False)
        add_setting_flags(whole)
        whole.print_help()
        parser.exit()


def add_parser(commands: Any) -> None:
    summary = "train a policy, evaluate it and export it"
    usage = "%(prog)s EXPERIMENT [--motions SOURCE...] [--init RUN] [--out RUN] [--resume] [--section.key VALUE ...]"
    rest = "These are the usual settings. --help-all lists every one."
    parser = commands.add_parser(
        "train", help=summary, description=summary, usage=usage, epilog=rest, allow_abbrev=False
    )
    parser.add_argument("--help-all", action=_HelpAll, nargs=0, help="show every setting, with its default")
    parser.add_argument(
        "experiment",
        metavar="EXPERIMENT",
        help=f"a YAML file, a robot's spec, or a preset: {', '.join(PRESETS)}",
    )
    parser.add_argument("--out", metavar="RUN", type=Path, help="the run folder; by default a new one under runs/")
    parser.add_argument("--resume", action="store_true", help="go on with --out, or with the newest under runs/")
    parser.add_argument("--dry-run", action="store_true", help="print every setting and its source, and write nothing")
    parser.add_argument("--json", action="store_true", help="with --dry-run: print them as JSON")
    add_plugin_option(parser)
    add_setting_flags(parser, listed=_USUAL)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    request = Request.of(arguments.experiment, read_overrides(arguments), arguments.out, arguments.resume)
    if arguments.dry_run:
        return _print_settings(request, arguments.json)
    if arguments.json:
        raise LeggedAmpError("command line: --json goes with --dry-run. A finished run's figures are in its eval.json.")
    check_request(request)

    from legged_amp.cli.progress import progress_display
    from legged_amp.cli.summary import print_outcome
    from legged_amp.runs.folder import RunFolder
    from legged_amp.training.launch import launch

    try:
        summary, figures = launch(request, progress_display)
    except InterruptedBySignal as interruption:
        return 128 + interruption.number
    folder = RunFolder(request.path)
    if figures:
        print_outcome(figures, summary)
        print(printable(f"Policy: {folder.policy}\nEvery measure: {next_command(arguments, 'report', folder.path)}"))
        way_on = ("train", arguments.experiment, "--out", folder.path, "--resume", "--max-minutes", 10)
        print(f"Next: {next_command(arguments, *(('play', folder.path) if figures['passed'] else way_on))}")
    return 0


def _print_settings(request: Request, as_json: bool) -> int:
    from legged_amp.runs.folder import RunFolder
    from legged_amp.training.preparation import resolve_new, resolve_resumed

    if request.given is None:
        settings = resolve_resumed(RunFolder(request.path), request.name_or_path, request.overrides)
    else:
        settings = resolve_new(request.given).settings
    rows = {key: {"value": x, "from": settings.sources.get(key, "the run")} for key, x in settings.values.items()}
    lines = (f"{key:32} {json.dumps(row['value'], ensure_ascii=False):30} {row['from']}" for key, row in rows.items())
    print(json.dumps(rows, indent=1) if as_json else printable("\n".join(lines)))
    return 0
