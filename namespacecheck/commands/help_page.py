"""Lays out --help: flags by purpose, and no line break inside a flag or a name. Imports only click."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import click

OWN, RUNNING, OUTPUT, CONNECTION = "Options", "Running", "Output", "Connection"
_LAST = (RUNNING, OUTPUT, CONNECTION)
_UNBREAKABLE_HYPHEN = "\N{NON-BREAKING HYPHEN}"
_WIDEST_TERM = 24


class Option(click.Option):
    def __init__(self, *args: Any, section: str, **attributes: Any) -> None:
        super().__init__(*args, **attributes)
        self.section = section


def option_in(section: str) -> Callable[..., Callable[[Any], Any]]:
    """Like `click.option`, for the flags under one heading."""
    return partial(click.option, cls=Option, section=section)


def section_of(option: click.Parameter) -> str:
    if isinstance(option, Option):
        return option.section
    return OUTPUT if option.is_eager else OWN  # --help and --version are click's own.


class _Formatter(click.HelpFormatter):
    """click breaks lines at hyphens, so they are disguised until the end."""

    def write_text(self, text: str) -> None:
        super().write_text(text.replace("-", _UNBREAKABLE_HYPHEN))

    def write_dl(
        self, rows: Iterable[tuple[str, str]], col_max: int = _WIDEST_TERM, col_spacing: int = 2
    ) -> None:
        disguised = [(term, text.replace("-", _UNBREAKABLE_HYPHEN)) for term, text in rows]
        super().write_dl(disguised, col_max, col_spacing)

    def getvalue(self) -> str:
        return super().getvalue().replace(_UNBREAKABLE_HYPHEN, "-")


class _Context(click.Context):
    formatter_class = _Formatter


class Command(click.Command):
    context_class = _Context

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {OWN: []}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (row := option.get_help_record(ctx)):
                sections.setdefault(section_of(option), []).append(row)
        for title in (*(title for title in sections if title not in _LAST), *_LAST):
            if rows := sections.get(title):
                with formatter.section(title):
                    formatter.write_dl(rows)
