"""Follows a pickle's opcodes, as ``pickletools`` parses them, and builds inert data.

Python's own unpickler would allocate whatever size a file claims, and crashes as it hashes deeply nested keys.
"""

import io
import pickle
import pickletools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

SCALARS = {float, int, bool, str, bytes, type(None)}
_LITERALS = {
    *("INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "FLOAT", "BINFLOAT", "NONE"),
    *("BINSTRING", "SHORT_BINSTRING", "BINBYTES", "SHORT_BINBYTES", "BINBYTES8"),
    *("UNICODE", "BINUNICODE", "SHORT_BINUNICODE", "BINUNICODE8"),
}


class Refused(Exception):
    """What the pickle holds that is not data."""


class StandIn:
    """Takes the place of an object that the pickle would make."""

    def set_state(self, state: Any) -> None:
        raise NotImplementedError


@dataclass(frozen=True)
class Named:
    """A class or function that the pickle names, and what of ours is called in its place."""

    name: str
    call: Callable[..., Any]


def checked_key(key: object) -> object:
    if type(key) not in SCALARS:
        raise Refused("a dictionary whose keys are not names or numbers")
    return key


def run_pickle(stream: io.BytesIO, look_up: Callable[[str], Callable[..., Any]]) -> Any:
    """``look_up`` is given a dotted name, or "persistent id", and returns what to call in its place."""
    stack: list[Any] = []
    below_marks: list[list[Any]] = []
    memo: dict[Any, Any] = {}
    content, opcodes = stream.getvalue(), pickletools.genops(stream)

    def since_mark() -> list[Any]:
        nonlocal stack
        items, stack = stack, below_marks.pop()
        return items

    def last(count: int) -> list[Any]:
        return [stack.pop() for _ in range(count)][::-1]

    def pairs(items: list[Any]) -> dict[Any, Any]:
        return dict(zip(map(checked_key, items[::2]), items[1::2], strict=True))

    while True:
        if content[stream.tell()] == pickle.STRING[0]:  # Python 2's bytes, which pickletools reads only if ASCII
            stack.append(pickle.loads(stream.readline() + pickle.STOP, encoding="latin1"))
            continue
        opcode, value, _ = next(opcodes)
        match name := opcode.name:
            case _ if name in _LITERALS:
                pass
            case "MEMOIZE" | "PUT" | "BINPUT" | "LONG_BINPUT":
                memo[len(memo) if value is None else value] = stack[-1]
                continue
            case "GET" | "BINGET" | "LONG_BINGET":
                value = memo[value]
            case "MARK":
                below_marks.append(stack)
                stack = []
                continue
            case "NEWTRUE" | "NEWFALSE":
                value = name == "NEWTRUE"
            case "BYTEARRAY8":
                value = bytes(value)  # type: ignore[arg-type]
            case "EMPTY_LIST" | "LIST":
                value = since_mark() if name == "LIST" else []
            case "EMPTY_DICT" | "DICT":
                value = pairs(since_mark() if name == "DICT" else [])
            case "EMPTY_TUPLE" | "TUPLE":
                value = tuple(since_mark() if name == "TUPLE" else ())
            case "TUPLE1" | "TUPLE2" | "TUPLE3":
                value = tuple(last(int(name[-1])))
            case "EMPTY_SET" | "FROZENSET":
                value = look_up("builtins.set")(since_mark() if name == "FROZENSET" else [])
            case "APPEND" | "APPENDS" | "ADDITEMS":
                items = last(1) if name == "APPEND" else since_mark()
                list.extend(value := stack.pop(), items)
            case "SETITEM" | "SETITEMS":
                items = last(2) if name == "SETITEM" else since_mark()
                dict.update(value := stack.pop(), pairs(items))
            case "GLOBAL" | "STACK_GLOBAL":
                dotted = ".".join(str(value).split(" ") if name == "GLOBAL" else last(2))
                value = Named(dotted, look_up(dotted))
            case "REDUCE" | "NEWOBJ":
                named, arguments = last(2)
                value = named.call(*arguments)
            case "BUILD":
                value, state = last(2)
                if not isinstance(value, StandIn):
                    raise Refused("an object with attributes")
                value.set_state(state)
            case "BINPERSID":
                value = look_up("persistent id")(*stack.pop())
            case "PROTO" | "FRAME":
                continue
            case "POP" | "POP_MARK":
                last(1) if stack and name == "POP" else since_mark()
                continue
            case "STOP":
                return stack.pop()
            case _:
                raise Refused(f"the instruction {name}, which plain data does not need")
        stack.append(value)
