"""The `kubernetes` package takes longer to load than most offline commands take to run."""

import re

import pytest

from tests.running import commands

BEFORE = commands.CAPTURES / "single-namespace" / "before"
UPSTREAM_FORM = [f"--{kind}-file={BEFORE / kind}.json" for kind in ("gt", "gto", "cgto")]


def packages_imported(code, *command, cwd):
    result = commands.run(*command, cwd=cwd, env={"PYTHONPROFILEIMPORTTIME": "1"}).expect(code)
    return set(re.findall(r"^import time:.*\| +(\w+)", result.err, re.MULTILINE))


@pytest.mark.parametrize(
    ("code", "command"),
    [
        (1, ["namespacecheck", BEFORE]),
        (0, ["namespacecheck", *UPSTREAM_FORM, "-o", "yaml"]),
        (0, ["faros-migrate", "plan", "--from", BEFORE]),
        (0, ["faros-migrate", "plan", "--from", BEFORE, "-o", "html"]),
        (0, ["faros-migrate", "status"]),
    ],
)
def test_an_offline_command_does_not_import_kubernetes(code, command, tmp_path):
    imported = packages_imported(code, *command, cwd=tmp_path)
    assert "msgspec" in imported
    assert not imported & {"kubernetes", "urllib3"}


@pytest.mark.parametrize("command", [["namespacecheck"], ["faros-migrate"], ["faros-migrate", "apply"]])
def test_help_imports_no_dependency_but_click(command, tmp_path):
    imported = packages_imported(0, *command, "--help", cwd=tmp_path)
    dependencies = {"click", "jinja2", "jq", "kubernetes", "msgspec", "rich", "tenacity", "urllib3", "yaml"}
    assert imported & dependencies == {"click"}
