"""The reference is what the code gives, and the manual's links lead somewhere."""

import re

import pytest

from tests.running import reference
from tests.running.commands import ROOT


def test_the_reference_is_not_stale():
    assert reference.PAGE.read_text() == reference.current_page(), "Run `make reference`."


@pytest.mark.parametrize("name", reference.COMMANDS)
def test_each_flag_is_in_the_reference_even_if_the_help_has_no_row_for_it(name):
    text = reference.PAGE.read_text()
    flags = [flag for option in reference.COMMANDS[name].params for flag in option.opts if flag[:2] == "--"]
    assert [flag for flag in flags if not re.search(rf"{flag}(?![\w-])", text)] == []


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]
