"""The package as users get it, run from another folder. Dependencies come from the present environment."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import REPOSITORY, TINY_FLAGS


def run(*words, **options):
    return subprocess.run(
        [str(word) for word in words], check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout


@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_an_installed_copy_trains(tmp_path, kind):
    source, site, elsewhere = tmp_path / "source", tmp_path / "site", tmp_path / "elsewhere"
    shutil.copytree(REPOSITORY / "legged_amp", source / "legged_amp", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(REPOSITORY / name, source)
    if kind == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", source)
        (package,) = (source / "dist").glob("*.whl")
    else:
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
        for words in (["init"], ["add", "."], [*identity, "commit", "-m", "Test"]):
            run("git", *words, cwd=source)
        package = f"git+{source.as_uri()}"
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--target",
        site,
        package,
    )

    elsewhere.mkdir()
    there = {"cwd": elsewhere, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in run(sys.executable, "-c", "import legged_amp; print(legged_amp.__file__)", **there)
    assert (site / "legged_amp" / "viewing" / "report.html").is_file()
    output = run(site / "bin" / "legged-amp", "train", "a1", "--max-iterations", 1, *TINY_FLAGS, **there)
    assert (elsewhere / output.splitlines()[-2].removeprefix("Policy: ")).is_file()
