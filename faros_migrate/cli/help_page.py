"""What the help of faros-migrate adds: commands by job, and how to spell what they take."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import click

from namespacecheck.commands import help_page

SPELLINGS = {
    "OBJECT": "KIND/NAME as for kubectl, such as svc/gateway or deploy.apps/web.",
    "OWNER": "As `owners` prints it: helm:NAMESPACE/NAME, flux-kustomization:NAMESPACE/NAME, "
    "flux-helmrelease:NAMESPACE/NAME, argocd:NAME, tiller:NAMESPACE/NAME or kubectl.",
}


class Command(help_page.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        taken = " ".join(param.metavar or "" for param in self.params)
        if spellings := [(term, text) for term, text in SPELLINGS.items() if term in taken]:
            with formatter.section("Spelling"):
                formatter.write_dl(spellings)
        super().format_options(ctx, formatter)


command = partial(click.command, cls=Command)


class Group(help_page.Command, click.Group):
    def __init__(self, *, jobs: Mapping[str, Sequence[click.Command]], **attributes: Any) -> None:
        super().__init__(commands=[each for job in jobs.values() for each in job], **attributes)
        self.jobs = jobs

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for job, commands in self.jobs.items():
            with formatter.section(job):
                formatter.write_dl([(f"{each.name:{width}}", summary(each)) for each in commands])
        super().format_options(ctx, formatter)


def summary(command: click.Command) -> str:
    """Its first sentence, never cut short."""
    return command.get_short_help_str(limit=200)
