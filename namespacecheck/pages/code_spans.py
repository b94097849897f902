"""Sentences put commands between backticks. Markup shows those as code, and a terminal never breaks one."""

import re
import textwrap
from collections.abc import Iterator

from namespacecheck.text import plain

SPAN = re.compile(r"(?<![`\w])`((?:--|[a-z]{3})[^`]*)`(?![`\w])")
"""It begins as a command, a flag or a field does. Other backticks are somebody's text."""
_COMMAND_LINE = re.compile(r" +[^ A-Z]|.*: +(faros-migrate |[a-z]+ (\S+ )*-)")
"""It is indented, or follows a colon."""
_END_OF_SENTENCE = re.compile(r"\w[.:]$")


def split(sentence: str) -> Iterator[tuple[str, bool]]:
    """Each part, made plain, and whether it is code."""
    return ((part, bool(at % 2)) for at, part in enumerate(SPAN.split(plain(sentence))) if part)


def wrapped(sentence: str, width: int, indent: str = "") -> list[str]:
    """`sentence` is plain, so it has no NUL of its own. `indent` is that of the further lines."""
    if len(sentence) <= width:
        return [sentence] if sentence else []
    joined = SPAN.sub(lambda span: span[0].replace(" ", "\0"), sentence)
    lines = textwrap.wrap(
        joined, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
    return [line.replace("\0", " ") for line in lines]


def fitted(line: str, width: int) -> list[str]:
    """A sentence of advice is wrapped under its own indent. A command stays whole."""
    line = plain(line)
    if len(line) <= width or (_COMMAND_LINE.match(line) and not _END_OF_SENTENCE.search(line)):
        return [line]
    return wrapped(line, width, " " * (len(line) - len(line.lstrip())))
