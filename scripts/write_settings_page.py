"""Write docs/settings.md from the settings' own docstrings."""

import json
from itertools import groupby
from pathlib import Path
from typing import Literal, get_args, get_origin

from legged_amp.configs.documents import leaf_fields
from legged_amp.configs.experiment import Experiment

PAGE = Path(__file__).parent.parent / "docs" / "settings.md"
INTRODUCTION = """# Settings

<!-- `make format` writes this page from legged_amp/configs/experiment.py. -->

Each key is a flag, as in `--amp.frames 6`, and a key of an [experiment's file](training.md#settings).
These are the fields' defaults. [Recipes](training.md#where-a-value-comes-from) change some of them, and
`legged-amp train a1 --dry-run` shows what a run would take.
"""


def page() -> str:
    lines = [INTRODUCTION]
    for section, fields in groupby(leaf_fields(Experiment), lambda pair: pair[0].rpartition(".")[0]):
        lines += [f"## {section or 'Main'}\n", "| Key | Default | Meaning |", "|---|---|---|"]
        for key, field in fields:
            default = (
                "required"
                if field.is_required()
                else f"`{json.dumps(field.get_default(call_default_factory=True, validated_data={}))}`"
            )
            choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
            listed = f" One of: {', '.join(choices)}." if choices else ""
            meaning = f"{field.description}{listed}".replace("|", r"\|")
            lines.append(f"| `{key}` | {default} | {meaning} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page())
