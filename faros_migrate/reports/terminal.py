"""Draws a page on a terminal: the verdict first, the next command last."""

from collections.abc import Iterable, Iterator
from typing import assert_never

import rich.table
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from faros_migrate.reports import terminal_text
from faros_migrate.reports.terminal_text import text
from namespacecheck.pages import trees
from namespacecheck.pages.code_spans import SPAN, fitted, wrapped
from namespacecheck.pages.page import (
    Block,
    Box,
    Bullets,
    Diff,
    Figure,
    Listing,
    Node,
    Note,
    Notes,
    Page,
    Paragraph,
    Picture,
    Stages,
    Table,
    Timeline,
    Tree,
)
from namespacecheck.text import count, plain

STYLES = {"good": "green", "warn": "yellow", "bad": "red", "plain": ""}
_SIGNS = {"+": "green", "-": "red", " ": "dim"}
_WIDEST = 110
_MARGIN = 2
_GAP = 2
_NARROWEST = 20
_QUESTION_LINES = 3


class _Unwrapped(Text):
    """Lines that are printed whole, however narrow the terminal."""


def open_console(*, stderr: bool = False) -> Console:
    """A console that reads no markup in what it is given."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def _verbatim(words: str, style: str = "") -> Text:
    return Text.assemble((plain(words), style), overflow="fold")


def print_advice(lines: Iterable[str]) -> None:
    """To stderr."""
    console = open_console(stderr=True)
    for line in lines:
        console.file.writelines(f"{words}\n" for words in fitted(line, min(console.width, _WIDEST)))
    console.file.flush()


def print_page(page: Page, *, stderr: bool = False) -> bool:
    """Returns whether it is on a screen, whole, with room for a question below it."""
    console = open_console(stderr=stderr)
    options = console.options.update_width(min(console.width, _WIDEST))
    with console.capture() as captured:
        for part in _page(page, options.max_width - _MARGIN):
            if isinstance(part, _Unwrapped):
                console.print(part, soft_wrap=True)
                continue
            if isinstance(part, Segments):
                console.print(part, crop=False)
                continue
            for line in terminal_text.lines(console.render_lines(part, options, pad=False)):
                console.print(line, soft_wrap=True)
        if page.closing or page.rehearsal or page.next_command or page.left_out:
            console.print()
        for closing in page.closing:
            for words in fitted(closing, options.max_width):
                console.print(_verbatim(words), soft_wrap=True)
        if page.left_out:
            console.print(text(_how_to_unfold(page.left_out, options.max_width), "dim"), soft_wrap=True)
        for heading, command in (("Rehearse: ", page.rehearsal), ("Next: ", page.next_command)):
            if command:
                console.print(text(heading, "bold") + _verbatim(command), soft_wrap=True)
    printed = captured.get()
    console.file.write(printed)
    console.file.flush()
    return console.is_terminal and printed.count("\n") + _QUESTION_LINES <= console.height


def _how_to_unfold(titles: list[str], width: int) -> str:
    listed = f"Add --all to see: {', '.join(title[0].lower() + title[1:] for title in titles)}."
    return listed if len(listed) <= width else f"Add --all to see {count(len(titles), 'more section')}."


def _page(page: Page, width: int) -> Iterator[RenderableType]:
    yield text(page.verdict, f"bold {STYLES[page.tone]}")
    if page.lead:
        yield text(page.lead)
    yield from _about(page.about, width + _MARGIN)
    if page.figures:
        yield Text()
        yield _grid([text(figure.label, "bold"), _figure(figure)] for figure in page.figures)
    for section in page.sections:
        yield Text()
        yield text(section.title, "bold underline")
        for at, block in enumerate(section.blocks):
            if at and not (isinstance(block, Paragraph) and block.quiet):
                yield Text()
            if isinstance(block, Bullets) and not block.wrap:
                yield _Unwrapped("\n".join(" " * _MARGIN + plain(item) for item in block.items))
            elif isinstance(block, Tree):
                yield Segments(_tree(block, width))
            else:
                for part in _block(block, width):
                    yield part if isinstance(part, _Unwrapped) else _indent(part)


def _about(facts: list[tuple[str, str]], width: int) -> list[Text]:
    """As many on a line as fit."""
    lines: list[Text] = []
    for label, value in facts:
        fact = text(f"{label}: {value}", "dim")
        if lines and lines[-1].cell_len + _GAP + fact.cell_len <= width:
            lines[-1] += Text(" " * _GAP) + fact
        else:
            lines.append(fact)
    return lines


def _figure(figure: Figure) -> Text:
    answer = text(f"{figure.value}.", f"bold {STYLES[figure.tone]}") + text(f" {figure.detail}")
    return Text("\n").join([answer, *(text(f"- {item}") for item in figure.items)])


def _block(block: Block, width: int) -> Iterator[RenderableType]:
    match block:
        case Paragraph():
            yield text(block.text, "dim" if block.quiet else "")
        case Bullets():
            yield _bullets(block.items)
        case Notes():
            yield _grid([text(note.label, STYLES[note.tone]), _note(note)] for note in block.items)
        case Table():
            yield from _table(block, width)
        case Stages():
            yield _stages(block)
        case Diff():
            yield text(block.title, "bold") + text(f" ({block.remark})" if block.remark else "")
            lines = ([text(sign, _SIGNS[sign]), _verbatim(line, _SIGNS[sign])] for sign, line in block.lines)
            yield _grid(lines, gap=1)
        case Listing():
            yield text(block.title, "bold")
            yield from (_verbatim(line) for line in block.lines)
        case Picture():
            yield from _picture(block)
        case Timeline():
            yield from _timeline(block, width)
        case Tree():
            yield Segments(_tree(block, width))
        case _:
            assert_never(block)


def _indent(part: RenderableType) -> RenderableType:
    return Padding(part, (0, 0, 0, _MARGIN))


def _grid(rows: Iterator[list[Text]] | Iterator[list[RenderableType]], gap: int = _GAP) -> rich.table.Table:
    grid = rich.table.Table.grid(padding=(0, gap, 0, 0))
    for row in rows:
        grid.add_row(*row)
    for column in grid.columns:
        column.overflow = "fold"
    return grid


def _bullets(items: list[str]) -> rich.table.Table:
    return _grid(([text("-"), text(item)] for item in items), gap=1)


def _note(note: Note) -> Text:
    lines = [text(f"{note.name}: ", "bold") + text(note.message)]
    lines += [text(f"  {name}", "dim") for name in note.objects]
    if note.remedy:
        lines.append(text("Remedy: ", "bold") + text(note.remedy))
    if note.override:
        lines.append(text("To go on regardless: ", "bold") + text(note.override))
    return Text("\n").join(lines)


def _table(block: Table, width: int) -> Iterator[RenderableType]:
    """A URL or a name that is cut in two cannot be read or copied, so such a table becomes a list."""
    rows = [[f"{cell:,}" if isinstance(cell, int) else plain(cell) for cell in row] for row in block.rows]
    widths = _widths([block.headings, *rows], width - _GAP * (len(block.headings) - 1))
    if widths is None:
        for first, *others in rows:
            yield text(f"{block.headings[0]} ", "dim") + text(first)
            cells = zip(block.headings[1:], others, strict=True)
            yield from (_indent(text(f"{heading}: ", "dim") + text(cell)) for heading, cell in cells if cell)
        return
    table = rich.table.Table.grid(padding=(0, _GAP, 0, 0))
    table.show_header, table.header_style = True, "dim"
    for heading, numeric, columns in zip(block.headings, block.numeric, widths, strict=True):
        table.add_column(text(heading), justify="right" if numeric else "left", width=columns)
    for row in rows:
        table.add_row(*map(text, row))
    yield table


def _widths(rows: list[list[str]], room: int) -> list[int] | None:
    """Narrows the columns that have the most to spare, but none below its longest word."""
    columns = list(zip(*rows, strict=True))
    least = [max(map(_longest_word, column)) for column in columns]
    if sum(least) > room:
        return None
    widths = [min(max(map(cell_len, column)), room) for column in columns]
    while sum(widths) > room:
        widths[max(range(len(widths)), key=lambda at: widths[at] - least[at])] -= 1
    return widths


def _longest_word(cell: str) -> int:
    """A command does not count, since one that is too wide gets a line of its own."""
    prose = SPAN.sub(lambda span: "" if " " in span[0] else span[0], cell)
    return max(map(cell_len, prose.split(" ")))


def _stages(block: Stages) -> rich.table.Table:
    def rows() -> Iterator[list[RenderableType]]:
        for number, stage in enumerate(block.items, start=1):
            yield [text(f"{number:>2}."), text(f"{stage.name}: ", "bold") + text(stage.summary)]
            if stage.changes:
                yield [Text(), _bullets(stage.changes)]
            if stage.undo:
                yield [Text(), text(f"Undo: {stage.undo}", "dim")]

    return _grid(rows(), gap=1)


def _timeline(block: Timeline, width: int) -> Iterator[RenderableType]:
    """A message goes below its step if a path in it would be cut in two beside the step."""
    rows = [
        [text(span.started, "dim"), text(span.name), text(span.took), text(span.outcome, STYLES[span.tone])]
        for span in block.spans
    ]
    for column in zip(*rows, strict=True):
        widest = max(cell.cell_len for cell in column)
        for cell in column:
            cell.align("left", widest)
    for span, cells in zip(block.spans, rows, strict=True):
        step = Text(" " * _GAP).join(cells)
        room = width - step.cell_len - _GAP
        if room >= max(_NARROWEST, *map(cell_len, plain(span.message).split(" "))):
            beside = _grid(iter([[step, text(span.message)]]))
            beside.columns[0].no_wrap = True
            yield beside
        else:
            yield step
            below = wrapped(plain(span.message), max(width - _MARGIN, _NARROWEST))
            yield from (_Unwrapped(" " * 2 * _MARGIN + line) for line in below)


def _tree(block: Tree, width: int) -> Iterator[Segment]:
    """Laid out here, since rich takes minutes over a table of 100,000 rows. A name is never cut in two."""
    styles = {tone: Style.parse(name or "none") for tone, name in STYLES.items()}
    dim, indent = Style(dim=True), " " * _MARGIN
    columns: dict[int, int] = {}
    for branches, margin, _, node, siblings in trees.lines(block):
        room = max(width - len(margin), _NARROWEST)
        if id(siblings) not in columns:
            columns[id(siblings)] = _column(siblings, width - len(branches) - _GAP)
        name, remark = plain(node.text), plain(node.remark)
        spare = width - len(branches) - cell_len(name) - _GAP - cell_len(remark)
        yield Segment(indent + branches, dim)
        if spare >= 0 and remark:
            padding = " " * (_GAP + max(0, min(spare, columns[id(siblings)] - len(name))))
            yield from (Segment(name, styles[node.tone]), Segment(padding + remark, dim))
        else:
            first, *others = wrapped(name, room) or [""]
            yield Segment(first, styles[node.tone])
            for words, style in ((others, styles[node.tone]), (wrapped(remark, room), dim)):
                for line in words:
                    yield from (Segment.line(), Segment(indent + margin, dim), Segment(line, style))
        yield Segment.line()


def _column(siblings: list[Node], room: int) -> int:
    """How wide to make the names, so that as many remarks as can start one below the other."""
    fitting = [each for each in siblings if each.remark and len(each.text) + len(each.remark) <= room]
    longest_remark = max((len(each.remark) for each in fitting), default=0)
    return min(max((len(each.text) for each in fitting), default=0), room - longest_remark)


def _box(box: Box) -> Text:
    return text(f"{box.kind} {box.name}") + text(f" ({box.badge})" if box.badge else "", "dim")


def _picture(block: Picture) -> Iterator[RenderableType]:
    """Each track, then its objects under their next owner."""
    flows = [flow for band in block.bands for flow in band.flows]
    digits = max(len(f"{flow.count:,}") for flow in flows)
    for band in block.bands:
        yield _box(band.before)
        for at, flow in enumerate(band.flows):
            if not at or flow.after != band.flows[at - 1].after:
                kept = flow.after.badge == "unchanged"
                yield _indent(text("keeps") if kept else text("hands to ") + _box(flow.after))
            line = text(f"{flow.count:>{digits},} in {flow.place}")
            yield _indent(_indent(line + text(f", {flow.fault} today" if flow.invalid else "", "red")))
