"""Draws this command's pages on a terminal. It does without rich, which is slow to load."""

import os
import shutil
import sys

import click

from namespacecheck.pages import trees
from namespacecheck.pages.code_spans import wrapped
from namespacecheck.pages.page import Block, Bullets, Page, Paragraph, Tone, Tree
from namespacecheck.text import plain

_WIDEST = 120
_NARROWEST = 20
_MARGIN = "  "
_SCREEN = 24
_COLOURS = {"good": "green", "warn": "yellow", "bad": "red"}


def print_page(page: Page) -> None:
    """The closing lines are for scripts too, and are not wrapped."""
    screen = _Screen()
    screen.say(page.verdict, tone=page.tone, bold=True)
    screen.say(page.lead)
    for section in page.sections:
        screen.lines.append("")
        screen.say(section.title, bold=True)
        for block in section.blocks:
            screen.draw(block)
    commands = (("Rehearse", page.rehearsal), ("Next", page.next_command))
    ending = [f"{label}: {command}" for label, command in commands if command]
    if page.sections and (page.closing or ending):
        screen.lines.append("")
    screen.lines += map(plain, page.closing)
    if len(screen.lines) + len(ending) > _SCREEN:  # The verdict has scrolled away.
        screen.say(page.verdict, tone=page.tone, bold=True)
    click.echo("\n".join([*screen.lines, *ending]).encode(sys.stdout.encoding or "utf-8", "replace"))


class _Screen:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._width = min(shutil.get_terminal_size().columns, _WIDEST)
        self._is_coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")

    def say(
        self, text: str, first: str = "", further: str = "", *, tone: Tone = "plain", bold: bool = False
    ) -> None:
        """Wraps between words only, so that a name can be copied. `first` and `further` begin the lines."""
        text = plain(text)
        fits = len(first) + len(text) <= self._width
        parts = wrapped(text, self._width if fits else max(self._width - len(further), _NARROWEST))
        if self._is_coloured and (bold or tone in _COLOURS):
            parts = [click.style(part, fg=_COLOURS.get(tone), bold=bold) for part in parts]
        self.lines += [(further if at else first) + part for at, part in enumerate(parts)]

    def draw(self, block: Block) -> None:
        match block:
            case Paragraph():
                self.say(block.text, _MARGIN, _MARGIN)
            case Bullets(wrap=False):
                self.lines += [_MARGIN + plain(item) for item in block.items]
            case Bullets():
                for item in block.items:
                    self.say(item, _MARGIN, _MARGIN * 2)
            case Tree():
                for branches, margin, _, node, _ in trees.lines(block):
                    self.say(node.text, _MARGIN + branches, _MARGIN + margin, tone=node.tone)
            case _:
                raise TypeError(f"A {type(block).__name__} is drawn only by faros-migrate.")
