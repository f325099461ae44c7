"""The motions that the benchmarks train on. The real ones are not part of this project."""

import os
import sys
from pathlib import Path

_FILES = {
    "pace": ["original/pace0.txt", "original/pace1.txt"],
    "trot": ["original/trot0.txt", "original/trot1.txt"],
    "gallop": ["metalhead/gallop_forward1.json"],
    "hop": ["wmp/hop1.txt"],
}
_FILES["dog"] = [*_FILES["pace"], *_FILES["trot"], "original/leftturn0.txt", "original/rightturn0.txt"]
CLIP_SETS = ("synthetic", "go1", "go2", "go2-dog", "pace+trot", *_FILES)


def corpus_folder() -> Path:
    if "LEGGED_AMP_CORPUS" not in os.environ:
        sys.exit("Real clips need LEGGED_AMP_CORPUS to name a folder with motions/ in it.")
    return Path(os.environ["LEGGED_AMP_CORPUS"])


def settings_for(clip_set: str) -> dict[str, object]:
    """A set of one gait is trained on its own velocities, the others on the preset's."""
    if clip_set == "synthetic":
        return {}
    if clip_set in ("go1", "go2"):
        return {"robot": clip_set}
    if clip_set == "go2-dog":
        return {"robot": "go2", "motions": [str(corpus_folder() / "motions" / "bvh" / "dog_lifelike")]}
    folder = corpus_folder() / "motions" / "amp_for_hardware"
    if clip_set == "pace+trot":
        sources = [f"{style}={folder / name}" for style in ("pace", "trot") for name in _FILES[style]]
        return {"motions": sources, "eval.style_speed": 1.1}
    return {"motions": [str(folder / name) for name in _FILES[clip_set]], "commands_from_clips": clip_set != "dog"}
