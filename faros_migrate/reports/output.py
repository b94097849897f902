"""Shows a result in the format that was asked for. Imports are late, so that JSON loads no renderer."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import click

from faros_migrate.reports.masking import masked_document
from namespacecheck.commands.streams import print_fitted
from namespacecheck.errors import CLEAN, CannotTell, Problem
from namespacecheck.formats.output import print_data
from namespacecheck.objects import Json
from namespacecheck.pages import folding
from namespacecheck.pages.page import Bullets, Figure, Notes, Page, Section
from namespacecheck.pages.wording import shorten
from namespacecheck.reports import showing
from namespacecheck.text import plain

_RISKS_REPEATED = 3


@dataclass
class Report:
    """What a command has to show, and how it ends."""

    record: object
    page: Callable[[Json], Page]
    """Gets the masked document, so that no page can show more than the JSON does."""
    next_command: str | None = None
    exit_code: int = CLEAN
    beside: object = None
    """A second record, whose keys join those of the first."""
    remarks: list[str] = field(default_factory=list)
    """For stderr."""
    rehearsal: str | None = None
    is_final: bool = False
    """The command cannot be run again for the same report, so advice to add --all would come too late."""

    def document(self) -> Json:
        return masked_document(self.record) | (masked_document(self.beside) if self.beside else {})

    def as_page(self, output_format: str = "table", *, unfolded: bool = False) -> Page:
        with folding.building_for(output_format, unfolded=unfolded):
            page = folding.without_details(self.page(self.document()))
        page.next_command = self.next_command or page.next_command
        page.rehearsal = self.rehearsal
        if self.is_final:
            page.left_out = []
        return page


@dataclass(frozen=True)
class Output:
    format: str = "table"
    jq_filter: Any = None
    unfolded: bool = False

    @property
    def is_data(self) -> bool:
        return showing.is_data(self.format, self.jq_filter)

    @property
    def is_for_people(self) -> bool:
        return self.format == "table" and not self.is_data

    @property
    def logs_every_step(self) -> bool:
        """Beside data or a file, stderr is all that a person has to read."""
        return self.unfolded or not self.is_for_people

    def show(self, report: Report) -> int:
        """Returns the report's exit code."""
        for line in report.remarks:
            remark(line)
        if self.is_data:
            print_data(report.document(), self.format, self.jq_filter)
        else:
            show_page(report.as_page(self.format, unfolded=self.unfolded), self.format)
        return report.exit_code

    def tell(self, report: Report, *, stderr: bool = False) -> bool:
        """Shows the operator a report that is not the command's result, and keeps it out of any data.

        Returns whether all of it is still on the screen.
        """
        from faros_migrate.reports.terminal import print_page

        return print_page(report.as_page(unfolded=self.unfolded), stderr=stderr or not self.is_for_people)

    def leave_a_line(self) -> None:
        if self.is_for_people:
            click.echo()


def show_page(page: Page, output_format: str, *, stderr: bool = False) -> None:
    if output_format == "table":
        from faros_migrate.reports.terminal import print_page

        print_page(page, stderr=stderr)
    else:
        from namespacecheck.pages.markup import render

        click.echo(render(page, output_format), nl=False, err=stderr)


def remark(message: str) -> None:
    print_fitted(message)


def confirm(action: str, place: str, out_of_sight: Report | None) -> None:
    """Of a report that is not on the screen, the verdict and the risks stand above the question."""
    if not (sys.stdin and sys.stdin.isatty()):
        raise CannotTell(f"There is no terminal to confirm this on {place}. Nothing was changed: add --yes.")
    if out_of_sight:
        click.echo(err=True)
        show_page(_in_short(out_of_sight.as_page()), "table", stderr=True)
        click.echo(err=True)
    if not click.confirm(f"{action} on {plain(place)}?", err=True):
        raise Problem("Not confirmed. Nothing was changed.")


def _in_short(page: Page) -> Page:
    """What fits above the question on a screen of 24 lines."""
    figures = [
        Figure(
            figure.label, figure.value, figure.detail if figure.tone in ("bad", "warn") else "", figure.tone
        )
        for figure in page.figures
    ]
    notes = [block for section in page.sections for block in section.blocks if isinstance(block, Notes)]
    risks = shorten([note.message for block in notes for note in block.items], _RISKS_REPEATED)
    sections = [Section("Risks", [Bullets(risks)] if risks else [])]
    return Page(page.title, page.verdict, page.tone, "", [], figures, sections)
