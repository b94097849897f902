"""The regular expressions must match alike on every Python that the project supports."""

import re

from tests.running.commands import ROOT

POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+")


def test_no_group_is_repeated_possessively():
    """Python 3.11.2 keeps what a failed round of such a group consumed, which can unmask a password."""
    found = [
        f"{file.relative_to(ROOT)}:{number}"
        for package in ("namespacecheck", "faros_migrate")
        for file in (ROOT / package).rglob("*.py")
        for number, line in enumerate(file.read_text().splitlines(), 1)
        if POSSESSIVE_GROUP.search(line)
    ]
    assert not found, "Write (?>(?:x)*) in place of (?:x)*+."
