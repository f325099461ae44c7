"""``legged-amp motions list`` and ``download``"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from legged_amp.cli.options import printable
from legged_amp.configs.catalogue import CATALOGUE, MODELS


def add_parser(actions: Any) -> None:
    listing = actions.add_parser("list", help="show the catalogue of openly licensed motions", allow_abbrev=False)
    listing.add_argument("--json", action="store_true", help="print it as JSON, and nothing else")
    listing.set_defaults(run=_list)
    download = actions.add_parser("download", help="fetch sets of the catalogue", allow_abbrev=False)
    download.add_argument(
        "names", metavar="NAME", nargs="+", help=f"{', '.join(CATALOGUE)}; or the model of: {', '.join(MODELS)}"
    )
    download.add_argument("--mirror", help="a URL or a folder to fetch from; by default LEGGED_AMP_MIRROR, if set")
    download.add_argument("--out", metavar="FOLDER", type=Path, help="in place of the cache; it can serve as a mirror")
    download.set_defaults(run=_download)


def _list(arguments: argparse.Namespace) -> int:
    if arguments.json:
        print(json.dumps({name: asdict(entry) for name, entry in CATALOGUE.items()}, indent=1))
        return 0
    for name, entry in CATALOGUE.items():
        megabytes = sum(size for size, _ in entry.files.values()) / 1e6
        print(f"{name}: {entry.description} ({megabytes:.1f} MB)")
        print(f"  Credit:  {entry.credit}\n  Licence: {entry.licence}")
        print(f"  From:    github.com/{entry.repository} at {entry.commit}")
    return 0


def _download(arguments: argparse.Namespace) -> int:
    from legged_amp.catalogue.downloads import fetch_set

    for name in arguments.names:
        print(printable(str(fetch_set(name, arguments.mirror, arguments.out))))
    return 0
