"""Keys of a ``state_dict`` that were chosen, so that renaming an attribute breaks no stored file."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from torch import nn


def store_as(module: nn.Module, names: Mapping[str, str]) -> None:
    """``names`` maps attributes, at any depth, to their stored names. A key under the attribute's own still loads."""
    module.register_state_dict_post_hook(partial(_rename, dict(names)))
    module.register_load_state_dict_pre_hook(partial(_rename, {stored: own for own, stored in names.items()}))


def _rename(names: Mapping[str, str], module: nn.Module, state: dict[str, Any], prefix: str, *_: Any) -> None:
    for key in [key for key in state if key.startswith(prefix)]:
        state[prefix + ".".join(names.get(part, part) for part in key.removeprefix(prefix).split("."))] = state.pop(key)
