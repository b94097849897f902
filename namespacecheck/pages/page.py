"""What a report says, apart from how it looks. The terminal, Markdown and HTML each draw every block.

All strings here are text, never markup.
"""

from dataclasses import dataclass, field
from typing import Literal

Tone = Literal["good", "warn", "bad", "plain"]


@dataclass
class Paragraph:
    text: str
    quiet: bool = False


@dataclass
class Bullets:
    items: list[str]
    wrap: bool = True
    """Without it, a terminal gets one line an item, for grep."""


@dataclass
class Note:
    """A blocker, a warning or a check."""

    tone: Tone
    label: str
    name: str
    message: str
    objects: list[str] = field(default_factory=list)
    remedy: str = ""
    override: str = ""
    """The flag that passes a blocker."""


@dataclass
class Notes:
    items: list[Note]


@dataclass
class Table:
    headings: list[str]
    rows: list[list[str | int]]
    """Numbers are formatted and aligned by whoever draws them."""
    folded: str = ""
    """If set, the table is hidden behind this title, and not printed."""

    @property
    def numeric(self) -> list[bool]:
        return [any(isinstance(row[at], int) for row in self.rows) for at in range(len(self.headings))]


@dataclass
class Stage:
    name: str
    summary: str
    changes: list[str]
    undo: str


@dataclass
class Stages:
    items: list[Stage]


@dataclass
class Diff:
    title: str
    remark: str
    lines: list[tuple[str, str]]
    """Each with its sign: "+", "-" or " "."""


@dataclass
class Listing:
    """YAML, folded away."""

    title: str
    lines: list[str]


@dataclass(frozen=True)
class Box:
    kind: str
    name: str
    badge: str = ""


@dataclass
class Flow:
    """Some objects of one owner, and who owns them afterwards."""

    place: str
    count: int
    invalid: int
    after: Box

    @property
    def fault(self) -> str:
        if not self.invalid:
            return ""
        return "invalid" if self.invalid == self.count else f"{self.invalid:,} invalid"


@dataclass
class Band:
    before: Box
    flows: list[Flow]
    """Those with the same next owner are neighbours."""


@dataclass
class Picture:
    bands: list[Band]


@dataclass
class Span:
    name: str
    started: str
    took: str
    outcome: str
    tone: Tone
    message: str
    start: float
    width: float
    """This and `start` are fractions of the time spent in steps."""


@dataclass
class Timeline:
    spans: list[Span]


@dataclass(slots=True)
class Node:
    text: str
    remark: str = ""
    tone: Tone = "plain"
    children: list["Node"] = field(default_factory=list)
    folded: bool = False
    """Whether its children are left out of text, and closed in HTML."""
    facets: tuple[tuple[str, str], ...] = ()
    """What HTML can filter it by, such as ("Namespace", "shop")."""


@dataclass
class Tree:
    nodes: list[Node]


Block = Paragraph | Bullets | Notes | Table | Stages | Diff | Listing | Picture | Timeline | Tree


@dataclass
class Section:
    title: str
    blocks: list[Block]
    """With none, the section is left out."""
    is_detail: bool = False
    """It needs no decision, so a terminal gets it only with --all."""


@dataclass
class Figure:
    """One of the few answers at the top of a report."""

    label: str
    value: str
    detail: str
    tone: Tone = "plain"
    items: list[str] = field(default_factory=list)


@dataclass
class Page:
    title: str
    verdict: str
    tone: Tone
    lead: str
    about: list[tuple[str, str]]
    figures: list[Figure]
    sections: list[Section]
    next_command: str | None = None
    rehearsal: str | None = None
    """The `rehearse` command for this case."""
    closing: list[str] = field(default_factory=list)
    """Sentences and commands, one a line. A command is never wrapped."""
    is_comment: bool = False
    """Whether its Markdown is for a pull request: with the verdict first, and of a limited length."""

    left_out: list[str] = field(default_factory=list)
    """The titles of the sections that --all would add."""

    def __post_init__(self) -> None:
        self.sections = [section for section in self.sections if section.blocks]
