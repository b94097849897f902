"""YAML to JSON data, within limits: the one reader of YAML.

It is built from the parser's events because PyYAML's loader has no limits, recurses in C, takes several
times the memory, and keeps only the last of two equal keys, which would drop a whole List.
"""

import base64
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from namespacecheck.formats import yaml_scalars
from namespacecheck.formats.errors import BadDump
from namespacecheck.formats.libyaml import CSafeLoader
from namespacecheck.formats.nesting import MAX_DEPTH, TOO_DEEP
from namespacecheck.formats.reading_rules import VALUE_SIZE, AliasBudget
from namespacecheck.formats.reading_rules import Rules as Rules

_NEVER_FROM_A_CUT = ("<document start>", "invalid Unicode")
_SLIPS = {
    r"^```": "remove the lines of the Markdown fence",
    r"^ *\t": "indent with spaces, not tabs",
    r"(?:^ *|:)\xa0": "it has no-break spaces where YAML needs spaces, as text from a web page does",
    r"^\s*//": "a comment starts with #, not with //",
}
"""What the parser reports only as a character or a token that it did not expect."""
_TAG = "tag:yaml.org,2002:"
_TYPED = {f"{_TAG}{name}" for name in ("null", "bool", "int", "float", "timestamp")}


class _Merge:
    """An unquoted `<<` key. A mapping may have several."""


@dataclass(slots=True)
class _Open:
    """A mapping or a sequence whose end has not come yet."""

    value: Any
    anchor: str | None
    size_before: int
    key: str | _Merge | None = None
    merges: bool = False
    height: int = 1
    """The levels that it has so far, with those that its aliases bring."""


def documents(text: str, rules: Rules | None = None, budget: AliasBudget | None = None) -> Iterator[Any]:
    """Values that aliases repeat are shared, so change only a copy."""
    try:
        events = iter(CSafeLoader(text).get_event, None)
        yield from _build(events, rules or Rules(), budget or AliasBudget(), len(text))
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in (error.problem or ""):  # libyaml reads ahead, and has a limit of its own.
            raise BadDump(TOO_DEEP) from error
        # The error's own text may quote the line, and a line may hold a Secret.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        whole_lines = text.rstrip().count("\n") + text.endswith("\n")
        is_cut = line > whole_lines and not any(words in (error.problem or "") for words in _NEVER_FROM_A_CUT)
        fault = "cut off" if is_cut else "not valid YAML"
        raise BadDump(f"it is {fault} at line {line}: {_slip_near(text, line) or error.problem}") from error
    except yaml.YAMLError as error:
        raise BadDump("it holds control characters, so it is not YAML") from error


def _slip_near(text: str, line: int) -> str | None:
    """The parser notices some of them a line or two later."""
    near = "\n".join(text.split("\n", line)[max(line - 3, 0) : line])
    return next((slip for sign, slip in _SLIPS.items() if re.search(sign, near, re.MULTILINE)), None)


def _build(events: Iterator[Any], rules: Rules, budget: AliasBudget, length: int) -> Iterator[Any]:
    stack: list[_Open] = []
    anchors: dict[str, tuple[Any, int, int]] = {}  # Each value with its size and its height.
    size = aliased = 0
    limit = min(rules.max_aliased, budget.limit(length))
    resolve, is_usual = yaml_scalars.resolve, rules.yaml_1_1 and not rules.unquoted_text
    for event in events:
        kind = type(event)
        if kind is yaml.ScalarEvent:
            value, height = event.value, 0
            its_size = VALUE_SIZE + len(value)
            size += its_size
            # Nearly every scalar is text that needs no more than this.
            if event.tag or not (event.style or (is_usual and type(value := resolve(value)) is str)):
                value = _scalar(event, rules)
            if event.anchor:
                anchors[event.anchor] = value, its_size, 0
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if len(stack) == MAX_DEPTH:
                raise BadDump(TOO_DEEP)
            stack.append(_Open({} if kind is yaml.MappingStartEvent else [], event.anchor, size))
            size += VALUE_SIZE
            continue
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            closed = stack.pop()
            value = _merged(closed.value, event, rules) if closed.merges else closed.value
            height = closed.height
            if closed.anchor:
                anchors[closed.anchor] = value, size - closed.size_before, height
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise _invalid(event, "an alias has no finished anchor before it in its document")
            value, its_size, height = anchors[event.anchor]
            size, aliased = size + its_size, aliased + its_size
            if aliased > limit:
                raise _too_many_aliases(
                    event, alone=aliased > min(rules.max_aliased, AliasBudget().limit(length))
                )
            if len(stack) + height > MAX_DEPTH:
                raise BadDump(TOO_DEEP)
        else:
            anchors.clear()  # A document starts or ends.
            continue

        if not stack:
            yield value
            continue
        parent = stack[-1]
        if height >= parent.height:
            parent.height = height + 1
        if type(parent.value) is list:
            parent.value.append(value)
        elif parent.key is not None:
            parent.value[parent.key], parent.key = value, None
        elif value == "<<" and kind is yaml.ScalarEvent and not event.style:
            parent.key, parent.merges = _Merge(), True
        else:
            parent.key = key = value if type(value) is str else _as_key(value, event, rules)
            if key in parent.value and rules.repeated_key != "wins":
                if len(stack) > 1 or parent.merges or key != next(iter(parent.value)):
                    raise _invalid(event, f"the key {key[:60]} is repeated")
                if rules.repeated_key == "is refused":
                    raise _invalid(event, "a key is repeated, as when `---` is missing between two objects")
                yield parent.value
                parent.value = {}
    budget.spend(length, aliased)


def _scalar(event: Any, rules: Rules) -> Any:
    if event.tag == f"{_TAG}binary":
        try:
            return base64.b64decode(event.value).decode(errors="replace")
        except ValueError as error:
            raise _invalid(event, "a !!binary value is not base64") from error
    if event.tag not in _TYPED and (event.tag or event.style):
        return event.value
    value = yaml_scalars.resolve(event.value, yaml_1_1=rules.yaml_1_1)
    if type(value) is float and not math.isfinite(value):
        raise _invalid(event, "JSON has no infinity and no NaN, so such a value needs quotes")
    return rules.unquoted_text(value) if rules.unquoted_text and type(value) is str else value


def _as_key(value: Any, event: Any, rules: Rules) -> str:
    if not rules.yaml_1_1:
        line = event.start_mark.line + 1
        raise BadDump(f"the key at line {line} needs quotes: Kustomize takes only text for a key")
    if not isinstance(value, int | float):
        raise _invalid(event, "a key is not text")
    return yaml_scalars.as_key(value)


def _merged(entries: dict[Any, Any], event: Any, rules: Rules) -> dict[str, Any]:
    """Against the YAML specification, Kubernetes lets `<<` override the keys above it."""
    merged: dict[str, Any] = {}
    for key, value in entries.items():
        if not isinstance(key, _Merge):
            merged[key] = value
            continue
        for base in reversed(value) if isinstance(value, list) else [value]:
            if not isinstance(base, dict):
                raise _invalid(event, "<< merges something other than a mapping")
            merged |= base
    if not rules.yaml_1_1:
        merged |= {key: value for key, value in entries.items() if not isinstance(key, _Merge)}
    return merged


def _too_many_aliases(event: Any, *, alone: bool) -> BadDump:
    others = "" if alone else ", with those of the files before it,"
    line = event.start_mark.line + 1
    return BadDump(f"its YAML aliases{others} expand past the limit for its size at line {line}")


def _invalid(event: Any, reason: str) -> BadDump:
    return BadDump(f"it is not valid YAML at line {event.start_mark.line + 1}: {reason}")
