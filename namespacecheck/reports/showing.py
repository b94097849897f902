"""Shows a page in the format that was asked for. Imports are late, so that a terminal loads no templates."""

import click

from namespacecheck.pages.page import Page


def is_data(output_format: str, jq_filter: object) -> bool:
    return jq_filter is not None or output_format in ("json", "yaml")


def show(page: Page, output_format: str) -> None:
    if output_format == "table":
        from namespacecheck.reports.terminal import print_page

        print_page(page)
    else:
        from namespacecheck.pages.markup import render

        click.echo(render(page, output_format), nl=False)
