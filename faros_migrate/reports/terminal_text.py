"""Text that rich may wrap, but in which a command stays on one line, so that it can be pasted."""

import re
from collections.abc import Iterable, Iterator
from itertools import count, groupby

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from namespacecheck.pages.code_spans import SPAN
from namespacecheck.text import plain

_COMMAND = re.compile(rf"{SPAN.pattern}[.,;:]?")
_INDENT = "  "
_serial = count()


def text(words: str, style: str = "") -> Text:
    """A command is laid out as one word of its width. `lines` puts it back."""
    words, result, done = plain(words), Text(overflow="fold"), 0
    for span in _COMMAND.finditer(words):
        if " " in span[1]:
            marked = Style.parse(style or "none") + Style(meta={"command": (next(_serial), span[0], span[1])})
            result.append(words[done : span.start()], style)
            result.append("x" * cell_len(span[0]), marked)
            done = span.end()
    return result.append(words[done:], style)


def lines(rendered: list[list[Segment]]) -> Iterator[Text]:
    """A command that is wider than its column gets a line of its own, without backticks."""
    begun: set[int] = set()
    for segments in rendered:
        line, is_remainder = Text(), False
        for command, run in groupby(segments, _command_of):
            pieces = list(run)
            if command is None:
                _append(line, pieces, is_remainder and not line.plain.strip())
                continue
            serial, quoted, bare = command
            if serial in begun:
                is_remainder = True
            elif sum(piece.cell_length for piece in pieces) == cell_len(quoted):
                line.append(quoted, pieces[0].style or "")
            else:
                if line.plain.strip():
                    yield _trimmed(line)
                yield Text(_INDENT + bare)
                line, is_remainder = Text(" " * line.cell_len), True
            begun.add(serial)
        if line.plain.strip() or not is_remainder:
            yield _trimmed(line)


def _command_of(segment: Segment) -> tuple[int, str, str] | None:
    command: tuple[int, str, str] | None = segment.style.meta.get("command") if segment.style else None
    return command


def _append(line: Text, segments: Iterable[Segment], after_command: bool) -> None:
    for at, segment in enumerate(segments):
        line.append(segment.text.lstrip() if after_command and not at else segment.text, segment.style or "")


def _trimmed(line: Text) -> Text:
    line.rstrip()  # Tables pad their cells, which shows when the text is pasted.
    return line
