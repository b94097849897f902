"""The reference has every flag and id, and the manual's links lead somewhere."""

import re

import pytest

from faros_migrate import cli
from faros_migrate.operations import NAMES, find_operation
from namespacecheck import cli as check_cli
from tests.running.commands import ROOT

COMMANDS = {**cli.command.commands, "faros-migrate": cli.command, "namespacecheck": check_cli.command}
MANUAL = "\n".join(page.read_text() for page in sorted(ROOT.glob("docs/*.md")))


@pytest.mark.parametrize("name", COMMANDS)
def test_each_flag_is_in_the_reference(name):
    text = (ROOT / "docs/namespacecheck.md").read_text() if name == "namespacecheck" else MANUAL
    flags = [flag for option in COMMANDS[name].params for flag in option.opts if re.match(r"--|-\w$", flag)]
    assert flags
    assert [flag for flag in flags if not re.search(rf"(?<![\w-]){flag}(?![\w-])", text)] == []


@pytest.mark.parametrize("name", NAMES)
def test_the_manual_has_each_id_and_says_whether_it_can_be_accepted(name):
    notices = find_operation(name).notices
    rows = {}
    for key, verdict in re.findall(r"^\| `([\w-]+)` \|.*?(?:\| (yes|no|warning) )?\|$", MANUAL, re.M):
        rows.setdefault(key, set()).add(verdict)
    assert [key for key in sorted(notices.acceptable) if "yes" not in rows.get(key, ())] == []
    assert [key for key in sorted(notices.absolute) if "no" not in rows.get(key, ())] == []
    assert [key for key in sorted(notices.only_warning | notices.later) if f"`{key}`" not in MANUAL] == []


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
