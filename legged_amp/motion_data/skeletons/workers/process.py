"""Both ends of a parser's process. It imports little, so that the process starts quickly."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NoReturn

from legged_amp.errors import LeggedAmpError

MAX_VALUES = 50_000_000
_MAX_MEMORY_BYTES = 4 << 30
_PATIENCE_S, _PATIENCE_S_PER_BYTE = 20, 2e-6

Parsed = tuple[dict[str, Any], bytes]
"""A description, and an array of doubles."""


def parse_in_process(kind: str, library: str, content: bytes, path: Path, take: str | None) -> Parsed:
    """``kind`` names the worker's module, the extra that installs ``library``, and the file's extension."""
    if find_spec(library) is None:
        raise LeggedAmpError(f"{path}: reading {kind.upper()} needs {library}. Run: pip install 'legged-amp[{kind}]'")
    search_path = os.pathsep.join([str(Path(__file__).parents[4]), *filter(None, sys.path)])
    with TemporaryDirectory() as folder:
        source, answer = Path(folder, f"motion.{kind}"), Path(folder, "answer")
        source.write_bytes(content)
        try:
            finished = subprocess.run(
                [sys.executable, "-P", "-m", f"{__package__}.{kind}"],
                input=json.dumps([str(source), str(answer), str(path), take]).encode(),
                env=os.environ | {"PYTHONPATH": search_path, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
                capture_output=True,
                timeout=_PATIENCE_S + _PATIENCE_S_PER_BYTE * len(content),
            )
        except subprocess.TimeoutExpired as error:
            raise _damaged(path, f"{library} was still reading it after {error.timeout:.0f} s") from error
        if finished.returncode:
            said = finished.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise _damaged(path, f"{library} crashed on it: {said[:200] or f'status {finished.returncode}'}")
        line, _, numbers = answer.read_bytes().partition(b"\n")
    description = json.loads(line)
    if "error" in description:
        raise LeggedAmpError(description["error"])
    return description, numbers


def serve(parse: Callable[[Path, Path, str | None], Parsed]) -> NoReturn:
    """``parse`` is given the file's copy, the path that errors name, and the take."""
    source, answer, path, take = json.load(sys.stdin)
    with suppress(ImportError, ValueError, OSError):  # not every system has these limits
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    try:
        description, numbers = parse(Path(source), Path(path), take)
    except Exception as error:
        failure = error if isinstance(error, LeggedAmpError) else _damaged(path, f"{error!r:.200}")
        description, numbers = {"error": str(failure)}, b""
    Path(answer).write_bytes(json.dumps(description).encode() + b"\n" + numbers)
    os._exit(0)  # a binding may crash as it frees its objects


def _damaged(path: object, cause: str) -> LeggedAmpError:
    return LeggedAmpError(f"{path}: damaged or cut off ({cause}). Export or copy it again.")
