"""Keeps text as text in Markdown, in its code and in Mermaid."""

import html
import re
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from namespacecheck.pages import code_spans
from namespacecheck.pages.page import Box, Picture
from namespacecheck.text import count, plain

_MARKUP = re.compile(
    r"""[\\`*_\[\]<>&|~$\#]   # anywhere
    | ^[-+=]                  # a list, or a heading's underline
    | :(?=\S) | (?<=www)\.    # a bare link or an emoji
    """,
    re.VERBOSE | re.IGNORECASE,
)
_NUMBERED = re.compile(r"^(\d+)(?=[.)](?:\s|$))")
# GitHub finds mentions, addresses and issue numbers after it has undone the backslashes.
_REFERENCE = re.compile(r"(@|#(?=\d))")


class Escaped(str):
    """Markdown that is ready to print."""


def escape(value: Any) -> str:
    if isinstance(value, Escaped):
        return value
    if isinstance(value, int):
        return f"{value:,}"
    text = _MARKUP.sub(r"\\\g<0>", plain(str(value)).strip())
    text = _NUMBERED.sub(r"\1\\", text)
    return Escaped(_REFERENCE.sub(r"\1<!---->", text))


def code(text: str) -> str:
    text = plain(text)
    if "`" in text or "|" in text or not text.strip():  # Either could end the span or its table cell.
        return escape(text)
    return Escaped(f"`{text}`")


def prose(value: Any) -> str:
    """A sentence, with its commands as code."""
    if not isinstance(value, str):
        return escape(value)
    parts = (
        code(part) if is_code else part.replace(part.strip(), escape(part), 1)
        for part, is_code in code_spans.split(value)
    )
    return Escaped("".join(parts).strip())


def in_html(text: str) -> Escaped:
    """For a line that starts with a tag, where backslashes escape nothing."""
    return Escaped(html.escape(plain(text)))


def fence(lines: Iterable[str], language: str) -> Escaped:
    body = "\n".join(map(plain, lines))
    ticks = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return Escaped(f"{ticks}{language}\n{body}\n{ticks}")


def mermaid(picture: Picture) -> Escaped:
    lines = ["flowchart LR"]
    for number, band in enumerate(picture.bands):
        before = f"before{number}"
        lines.append(_track(before, "Today", band.before))
        for run, (box, flows) in enumerate(groupby(band.flows, lambda flow: flow.after)):
            after = f"after{number}_{run}"
            lines.append(_track(after, "Afterwards", box))
            for at, flow in enumerate(flows):
                objects = f"objects{number}_{run}_{at}"
                style = ":::invalid" if flow.invalid else ""
                arrow = f'-. "{_label(flow.fault)}" .->' if flow.invalid else "-->"
                lines += [
                    f'  {objects}(["{_label(count(flow.count, "object"), flow.place)}"]){style}',
                    f"  {before} {arrow} {objects} === {after}",
                ]
    return fence([*lines, "  classDef invalid stroke:#d1242f,stroke-width:2px"], "mermaid")


def _track(node: str, when: str, box: Box) -> str:
    badge = f" ({box.badge})" if box.badge else ""
    return f'  {node}["{_label(when + badge, box.kind, box.name)}"]'


def _label(*lines: str) -> str:
    """Mermaid reads HTML, Markdown and icons in a label, so all but the harmless becomes an entity code."""
    unsafe = re.compile(r"[^A-Za-z0-9 /,()-]|^[ -]|(?<=\d)\)")
    return "<br>".join(unsafe.sub(lambda match: f"#{ord(match[0])};", plain(line)) for line in lines)


FILTERS = {"code": code, "fence": fence, "in_html": in_html, "mermaid": mermaid, "prose": prose}
