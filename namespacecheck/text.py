"""Keeps text from a cluster or a file harmless wherever it is shown."""

import shlex
import unicodedata
from collections.abc import Iterable

from namespacecheck.secrecy.redaction import MASK as MASK
from namespacecheck.secrecy.redaction import masked_at
from namespacecheck.secrecy.redaction import redact as redact
from namespacecheck.secrecy.shapes import well_known

_UNPRINTABLE = {"Cc", "Cf", "Cs", "Zl", "Zp"}


def plain(text: str) -> str:
    """One redacted line in which control characters are spelled out, so a terminal cannot obey them."""
    text = redact(text)
    if text.isprintable():
        return text
    return "".join(
        char.encode("unicode_escape").decode() if unicodedata.category(char) in _UNPRINTABLE else char
        for char in text
    )


def excerpt(message: object, limit: int = 300) -> str:
    """Another program's message, safe to show and to store: one line, with no credential and no manifest.

    Pass each one through this where it is read, whole and before it joins a sentence of ours.
    """
    from namespacecheck.secrecy.quotations import without_quotations  # Most runs never need its patterns.

    # Redacted first, since a cut could hide that something is a URL.
    text = without_quotations(redact(str(message)))
    spans = ((each.at, each.at + len(each.text)) for each in well_known(text))
    return " ".join(masked_at(text, spans).split())[:limit]


def shell(*words: str) -> str:
    """A command that is safe to paste."""
    return shlex.join(plain(word) for word in words)


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some(items: Iterable[object], limit: int = 5) -> str:
    """The first few items, and how many more there are."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest
