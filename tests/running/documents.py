"""Reads the examples out of the manual."""

import re
import textwrap
from dataclasses import dataclass

from tests.running.commands import ROOT

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)
_HEADING_OR_BLOCK = re.compile(rf"^#+ ([^\n]*)|{BLOCK.pattern}", re.M | re.S)
_DURATION = re.compile(r"\b[\d.]+ s\b")


@dataclass
class Example:
    """One command of a `sh` or `console` block, or a whole block in another language."""

    language: str
    source: str
    output: str = ""

    @property
    def code(self):
        """From a comment such as `# exits 1`."""
        stated = re.search(r"# exits (\d)", self.source)
        return int(stated[1]) if stated else 0

    def is_shown_by(self, printed):
        """Whether `printed` has the output's words in their order. Wrapping and durations do not count."""
        parts = (re.escape(_plain(part)) for part in self.output.split("..."))
        return bool(re.search(".*".join(rf"(?<!\w){part}(?!\w)" for part in parts if part), _plain(printed)))


def anchor(heading):
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


def examples(places):
    """{place: its examples}. A place is a page, or a `page#anchor`, which lasts until the page's next place.

    A `text` block is the output of the example before it.
    """
    found = {}
    for page in PAGES:
        place = page
        for heading, language, block in _HEADING_OR_BLOCK.findall((ROOT / page).read_text()):
            if heading:
                place = linked if (linked := f"{page}#{anchor(heading)}") in places else place
            elif language == "text":
                found[place][-1].output += block
            else:
                found.setdefault(place, []).extend(_split(language, textwrap.dedent(block)))
    return found


def _split(language, block):
    if language == "sh":
        return [Example("sh", line) for line in block.replace("\\\n", "").splitlines()]
    if language == "console":
        before, *commands = re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.M)
        assert not before, f"No command prints this:\n{before}"
        return [Example("sh", *command.split("\n", 1)) for command in commands]
    return [Example(language, block)]


def _plain(text):
    return _DURATION.sub("N s", " ".join(text.split()))
