"""One `--set PATH=VALUE`, as Helm parses it. A secret must not be on a command line, so Helm is not asked."""

import re
from typing import Any

from faros_migrate.manifests.programs import ProgramFailed
from namespacecheck.objects import Json

_WORDS = {"true": True, "false": False, "null": None}
_LONGEST_LIST = 65536


def value_of(text: str, *, is_text: bool) -> Any:
    """`is_text` is whether it is set as by --set-string."""
    is_list = text.startswith("{") and text.endswith("}")
    parts = _split(text[1:-1] if is_list else text, ",")
    if not is_list and (len(parts) > 1 or text.startswith("{")):
        raise ProgramFailed("a value that it sets has a comma or a brace, which Helm takes for its own")
    values = [part if is_text else _typed(part) for part in parts]
    return values if is_list else values[0]


def with_value(values: Json, path: str, value: Any) -> Json:
    steps: list[str | int] = []
    for part in _split(path, "."):
        name, *indexes = part.replace("]", "").split("[")
        steps += [name, *map(int, indexes)]
    changed: Json = _set(values, steps, value)
    return changed


def _set(holder: Any, steps: list[str | int], value: Any) -> Any:
    if not steps:
        return value
    step, *rest = steps
    if isinstance(step, str):
        entries = holder if isinstance(holder, dict) else {}
        return entries | {step: _set(entries.get(step), rest, value)}
    if not 0 <= step <= _LONGEST_LIST:
        raise ProgramFailed(f"Helm takes no index {step}")
    items = list(holder) if isinstance(holder, list) else []
    items += [None] * (step + 1 - len(items))
    items[step] = _set(items[step], rest, value)
    return items


def _split(text: str, separator: str) -> list[str]:
    parts = [""]
    for escaped, sign in re.findall(r"\\(.?)|(.)", text, re.S):
        if sign == separator:
            parts.append("")
        else:
            parts[-1] += escaped or sign
    return parts


def _typed(text: str) -> Any:
    if re.fullmatch(r"0|(?:[-+]\d|[1-9])\d{0,18}", text, re.ASCII) and abs(int(text)) < 2**63:
        return int(text)
    return _WORDS.get(text.lower(), text)
