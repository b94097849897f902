"""Draws a page as Markdown or HTML. Every value that a template prints is escaped unless it says why not."""

from functools import lru_cache
from io import BytesIO
from typing import Any

import jinja2
from markupsafe import Markup

from namespacecheck.pages import code_spans, comment, drawing, markdown, trees
from namespacecheck.pages.page import Page
from namespacecheck.text import count, plain


def render(page: Page, output_format: str) -> bytes:
    """`output_format` is "markdown" or "html". A file is UTF-8 whatever the locale."""
    if output_format == "markdown" and page.is_comment:
        return comment.fitted(page, lambda each: _drawn(each, output_format))
    return _drawn(page, output_format)


def _drawn(page: Page, output_format: str) -> bytes:
    html = output_format == "html"
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=html,
        finalize=_html_text if html else markdown.escape,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"kind": lambda block: type(block).__name__, "count": count, "lines": trees.lines}
    if html:
        environment.filters |= {"layout": drawing.layout, "fit": drawing.fit, "walk": trees.walk}
        environment.filters["prose"] = _html_prose
        environment.globals["filters"] = trees.Filters(page)
    else:
        environment.filters |= markdown.FILTERS
    file = BytesIO()
    stream = environment.get_template("page.html" if html else "page.md").stream(page=page)
    stream.enable_buffering(1000)
    stream.dump(file, "utf-8")
    return file.getvalue()


@lru_cache(typed=True)  # The objects of one owner have the same remarks.
def _html_prose(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    parts = code_spans.split(value)
    return Markup().join(
        Markup("<code>{}</code>").format(part) if is_code else part for part, is_code in parts
    )


def _html_text(value: Any) -> Any:
    if isinstance(value, int):
        return f"{value:,}"
    return plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value
