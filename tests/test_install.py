"""The package as users get it, run from another folder. Dependencies come from the present environment."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import FEW_CLIPS, REPOSITORY, TINY_FLAGS


def run(*words, **options):
    return subprocess.run(
        [str(word) for word in words], check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout


def install(folder, kind):
    source, site = folder / "source", folder / "site"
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
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-compile"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, package)
    return site


def package_files(site):
    return {path.relative_to(site): path.read_bytes() for path in site.glob("legged_amp/**/*") if path.is_file()}


@pytest.mark.system
def test_a_wheel_and_a_clone_install_the_same_package_and_it_trains(tmp_path):
    site, from_git = (install(tmp_path / kind, kind) for kind in ("wheel", "git"))
    assert package_files(site) == package_files(from_git) and (from_git / "bin" / "legged-amp").is_file()
    assert (site / "legged_amp" / "viewing" / "report.html").is_file()
    there = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in run(sys.executable, "-c", "import legged_amp; print(legged_amp.__file__)", **there)
    output = run(site / "bin" / "legged-amp", "train", "a1", "--max-iterations", 1, *TINY_FLAGS, *FEW_CLIPS, **there)
    assert (tmp_path / output.splitlines()[-3].removeprefix("Policy: ")).is_file()
