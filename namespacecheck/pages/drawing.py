"""Places the boxes and lines of the ownership picture, for SVG."""

import unicodedata
from dataclasses import dataclass, field
from itertools import groupby

from namespacecheck.pages.page import Box, Flow, Picture
from namespacecheck.text import plain

_TOP = 54
_ROW = 52
_BETWEEN_BANDS = 12


@dataclass
class Row:
    """A flow, with the heights of its middle and of its two owners."""

    flow: Flow
    y: float
    before: float
    after: float


@dataclass
class Layout:
    height: float = 0
    before: list[tuple[Box, float]] = field(default_factory=list)
    after: list[tuple[Box, float]] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)


def layout(picture: Picture) -> Layout:
    """Each owner sits level with the middle of its flows, so no lines cross."""
    placed = Layout()
    y = float(_TOP)
    for band in picture.bands:
        before = y + _ROW * (len(band.flows) - 1) / 2
        placed.before.append((band.before, before))
        for box, group in groupby(band.flows, lambda flow: flow.after):
            flows = list(group)
            after = y + _ROW * (len(flows) - 1) / 2
            placed.after.append((box, after))
            placed.rows += [Row(flow, y + _ROW * at, before, after) for at, flow in enumerate(flows)]
            y += _ROW * len(flows)
        y += _BETWEEN_BANDS
    placed.height = y - _BETWEEN_BANDS - _ROW / 2
    return placed


def fit(text: str, columns: int) -> str:
    """SVG does not wrap. The middle goes, since long names tend to differ at their ends."""
    text = plain(text)
    if any(unicodedata.east_asian_width(char) in "WF" for char in text):
        columns //= 2
    half = (columns - 1) // 2
    return text if len(text) <= columns else f"{text[:half]}…{text[-half:]}"
