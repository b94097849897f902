"""How deep data may be nested. Code that walks it recurses, and Python's stack is small."""

from typing import Any

MAX_DEPTH = 200
TOO_DEEP = f"it is nested more deeply than the limit of {MAX_DEPTH} levels"


def within_depth(data: Any) -> Any:
    """Returns decoded JSON. Past the limit it raises RecursionError, as the decoders do at theirs."""
    level: list[Any] = [[data]]
    for _ in range(MAX_DEPTH + 1):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return data
    raise RecursionError(TOO_DEEP)
