"""Writes a report as block YAML, a few lines at a time.

PyYAML first builds a node for every value, which for 100,000 objects takes a minute and gigabytes.
"""

import re
from collections.abc import Callable
from typing import Any

import msgspec

_PLAIN = re.compile(
    r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)[A-Za-z](?:[-\w./@,() ]|:(?=[\w/]))*(?<! )"
    r"|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    re.ASCII,
)
"""Text that every version of YAML reads as text without quotes: words, and UIDs."""
_LONGEST_SIMPLE_KEY = 1000
_LINES_A_WRITE = 10_000


class _Spellings(dict[str, str]):
    """Most of a report's text is repeated."""

    def __missing__(self, text: str) -> str:
        spelling = text
        if not _PLAIN.fullmatch(text):
            # Each of Python's escapes is also one of YAML's, and they leave nothing that a terminal obeys.
            spelling = '"' + text.encode("unicode_escape").decode().replace('"', '\\"') + '"'
        self[text] = spelling
        return spelling


def write_yaml(value: Any, write: Callable[[str], object]) -> None:
    """`value` is JSON data."""
    lines: list[str] = []
    spellings = _Spellings()

    def add(value: Any, lead: str, indent: str) -> None:
        """`lead` stands before the first line, and `indent` before the others."""
        if not value or not isinstance(value, dict | list | tuple):
            lines.append(f"{lead}{spellings[value] if isinstance(value, str) else _scalar(value)}\n")
        elif isinstance(value, dict):
            for name, item in value.items():
                key = spellings[name]
                if len(key) > _LONGEST_SIMPLE_KEY:
                    key = f"? {key}\n{indent}"
                if type(item) is str:
                    lines.append(f"{lead}{key}: {spellings[item]}\n")
                elif item and isinstance(item, dict | list | tuple):
                    lines.append(f"{lead}{key}:\n")
                    deeper = indent + "  " if isinstance(item, dict) else indent
                    add(item, deeper, deeper)
                else:
                    add(item, f"{lead}{key}: ", indent)
                lead = indent
        else:
            dash, deeper = indent + "- ", indent + "  "
            lead += "- "
            for item in value:
                add(item, lead, deeper)
                lead = dash
                if len(lines) > _LINES_A_WRITE:
                    write("".join(lines))
                    lines.clear()

    add(value, "", "")
    write("".join(lines))


def _scalar(value: Any) -> str:
    text = msgspec.json.encode(value).decode()
    if isinstance(value, float) and "e" in text:
        return f"{value:.17e}"  # YAML 1.1 takes an exponent only after a fraction, and with a sign.
    return text
