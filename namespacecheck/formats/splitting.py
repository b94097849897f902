"""Splits text into its documents, be they JSON or YAML: the one reader of dumps and manifests."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from namespacecheck.formats.errors import BadDump
from namespacecheck.formats.nesting import TOO_DEEP
from namespacecheck.formats.reading_rules import AliasBudget, Rules

JSON_START = re.compile(r'\{\s*(?:["}]|\Z)|\[\s*(?:[{\[\]]|\Z)')
LOG_LINE = re.compile(r"[IWE]\d{4} [\d:.]+ +\d+ \S+\] ")
NOT_JSON_DATA = "it holds a value that JSON cannot, such as NaN or half of a surrogate pair"

_FILLER = re.compile(
    rf"(?>(?:\s+|\ufeff|---(?=\s)|\.\.\.(?=\s)|(?:#|//|%YAML|Warning: |{LOG_LINE.pattern})[^\r\n]*)*)"
)
"""What may stand between a dump's documents. kubectl's warnings and log lines end up there with `2>&1`."""
_BLANKS = re.compile(r"\s*")
_MARK = "\ufeff"
_MARK_OF_A_DOCUMENT = re.compile(rf"(\A\s*|^---.*\n){_MARK}", re.MULTILINE)


def split(text: str, rules: Rules, budget: AliasBudget | None = None) -> Iterator[Any]:
    """Yields a JSON document as `msgspec.Raw`, and a YAML document as data."""
    is_dump = rules.json == "among other text"
    filler = _FILLER if is_dump else _BLANKS
    start, count, json_fault = _after(filler, text, 0), 0, None
    while rules.json != "as YAML" and JSON_START.match(text, start):
        try:
            end = _end_of_json(text, start)
        except BadDump as fault:
            if is_dump or count > 1:
                raise
            json_fault = fault  # It may be YAML in brackets.
            break
        yield msgspec.Raw(text[start:end])
        start, count = _after(filler, text, end), count + 1
    if start == len(text):
        return
    if count > 1 and not is_dump:
        line = _line(text, start)
        raise BadDump(f"only JSON may follow JSON objects in a row, and it has other text at line {line}")

    from namespacecheck.formats import yaml_data

    rest = _blanked(text, start) if is_dump or count else text
    try:
        yield from yaml_data.documents(_without_marks(rest, anywhere=is_dump), rules, budget)
    except BadDump as fault:
        raise json_fault or fault from None


def first_document(text: str) -> int:
    """Where that of a dump starts."""
    return _after(_FILLER, text, 0)


def _after(filler: re.Pattern[str], text: str, start: int) -> int:
    found = filler.match(text, start)
    return found.end() if found else start


def _line(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _end_of_json(text: str, start: int) -> int:
    try:
        return json.JSONDecoder().raw_decode(text, start)[1]
    except json.JSONDecodeError as error:
        rest = text[error.pos :].strip()
        if error.msg.startswith("Unterminated") or (
            len(rest) < len("false ") and rest[-1:] not in ("}", "]")
        ):
            raise BadDump(f"it is cut off at line {error.lineno}") from error
        raise BadDump(f"it is not valid JSON at line {error.lineno}: {error.msg}") from error
    except ValueError as error:
        raise BadDump(NOT_JSON_DATA) from error
    except RecursionError as error:
        raise BadDump(TOO_DEEP) from error


def _blanked(text: str, start: int) -> str:
    """Blank lines in place of what was read keep the line numbers and the indentation right."""
    before = text[text.rfind("\n", 0, start) + 1 : start]
    return "\n" * text.count("\n", 0, start) + " " * (len(before) if before.isspace() else 0) + text[start:]


def _without_marks(text: str, *, anywhere: bool) -> str:
    """Joined files keep their byte-order marks. Go's programs skip one only at the start of a document."""
    if _MARK not in text:
        return text
    text = _MARK_OF_A_DOCUMENT.sub(r"\1", text)
    if not anywhere and (stray := text.find(f"\n{_MARK}")) >= 0:
        raise BadDump(
            f"it has a byte-order mark at line {_line(text, stray + 1)}, where no document starts: "
            "join files with a line of `---` between them"
        )
    return text.replace(f"\n{_MARK}", "\n")
