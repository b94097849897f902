"""Reads the commands out of a page of the manual."""

import re
import textwrap
from dataclasses import dataclass, field

from tests.running.commands import ROOT

_BLOCK = re.compile(r"^ *```(sh|console)\n(.*?)^ *```", re.M | re.S)


@dataclass
class Example:
    command: str
    output: list[str] = field(default_factory=list)

    @property
    def code(self):
        """From a comment such as `# exits 1`."""
        stated = re.search(r"# exits (\d)", self.command)
        return int(stated[1]) if stated else 0


def examples(page):
    found = []
    for language, block in _BLOCK.findall((ROOT / page).read_text()):
        for line in textwrap.dedent(block).splitlines():
            if language == "sh" or line.startswith("$ "):
                found.append(Example(line.removeprefix("$ ")))
            elif line.strip() not in ("", "..."):
                found[-1].output.append(line)
    return found
