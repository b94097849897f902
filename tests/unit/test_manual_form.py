"""The manual stays short, and has no example that tests/e2e/test_manual.py would pass over."""

import re

import pytest

from faros_migrate import cli
from namespacecheck import cli as check_cli
from tests.running.commands import ROOT
from tests.running.documents import BLOCK, PAGES, Example

TEXTS = {page: (ROOT / page).read_text() for page in PAGES}
FOR_LOOKING_UP = {"README.md", "docs/reference.md", "docs/performance.md", "docs/architecture.md"}


def test_the_manual_has_under_27500_words():
    assert sum(len(text.split()) for text in TEXTS.values()) < 27_500


def test_the_readme_links_to_every_page():
    assert [page for page in PAGES[1:] if f"]({page}" not in TEXTS["README.md"]] == []


@pytest.mark.parametrize("page", sorted(TEXTS.keys() - FOR_LOOKING_UP))
def test_a_page_has_an_example_before_its_second_section(page):
    assert BLOCK.search("".join(TEXTS[page].split("\n## ")[:2]))


@pytest.mark.parametrize("page", PAGES)
def test_all_code_is_in_blocks_that_are_run(page):
    languages = {language for language, _ in BLOCK.findall(TEXTS[page])}
    assert languages <= {"sh", "console", "python", "yaml", "text"}
    assert re.findall(r"\n\n(?: {4}|\t).*|```.*|~~~.*", BLOCK.sub("", TEXTS[page])) == []


@pytest.mark.parametrize("page", sorted(TEXTS.keys() - {"docs/reference.md"}))
def test_a_command_in_a_sentence_has_the_flags_that_it_is_given(page):
    commands = {**cli.command.commands, "namespacecheck": check_cli.command}
    for name, rest in re.findall(r"`(?:faros-migrate )?(\w+) ([^`]*)`", BLOCK.sub("", TEXTS[page])):
        if name in commands:
            flags = {flag for option in commands[name].params for flag in option.opts}
            assert set(re.findall(r"(?<!\S)--?\w[\w-]*", rest.split(" -- ")[0])) <= flags, (name, rest)


@pytest.mark.parametrize(
    ("shown", "is_right"),
    [
        ("Ready\n...\ntook 9 s", True),
        ("Ready 10 objects", True),
        ("Ready\ntook 9 s", False),
        ("took 9 s\n...\nReady", False),
        ("0 objects", False),
    ],
)
def test_shown_output_must_be_printed_in_that_order(shown, is_right):
    assert Example("sh", "", shown).is_shown_by("Ready\n  10 objects\ntook 0.2 s\n") == is_right
