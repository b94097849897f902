"""git sees nothing of a state directory, which holds repository URLs with their logins."""

import shutil

import pytest

from faros_migrate.engine.state import StateDirectory
from tests.commands import ROOT
from tests.sandbox.repository import Repository


@pytest.fixture
def checkout(tmp_path):
    return Repository(tmp_path / "checkout")


def begin(path):
    state = StateDirectory(path)
    with state.exclusive():
        state.begin({}, format_version=1)
    (path / "proposed-gittracks.yaml").touch()


def untracked(checkout):
    return checkout.git("ls-files", "--others", "--exclude-standard").decode().split()


def test_a_new_state_directory_is_hidden_whole(checkout):
    begin(checkout.path / "faros-migration")
    (checkout.path / "faros-migration" / "plan.json").touch()
    assert untracked(checkout) == []


def test_manifests_in_the_same_folder_stay_in_sight(checkout):
    (checkout.path / "apps").mkdir()
    (checkout.path / "apps" / "web.yaml").touch()
    begin(checkout.path / "apps")
    assert untracked(checkout) == ["apps/.gitignore", "apps/web.yaml"]


def test_one_of_format_1_is_hidden_once_a_command_works_in_it(checkout):
    path = checkout.path / "faros-migration"
    shutil.copytree(ROOT / "tests/formats/1/state", path, ignore=shutil.ignore_patterns(".gitignore"))
    state = StateDirectory(path)
    assert untracked(checkout) != []
    with state.exclusive():
        assert untracked(checkout) == []


@pytest.mark.parametrize("rules", [None, b"*.log", b"\xef\xbb\xbf# caf\xe9\r\n*.log\r\n"])
def test_in_the_root_of_a_checkout_the_users_files_and_rules_stay(checkout, rules):
    ignore = checkout.path / ".gitignore"
    if rules:
        ignore.write_bytes(rules)
        (checkout.path / "run.log").touch()
    (checkout.path / "web.yaml").touch()
    begin(checkout.path)
    written = ignore.read_bytes()
    begin(checkout.path)
    assert untracked(checkout) == [".gitignore", "web.yaml"]
    assert ignore.read_bytes() == written and written.startswith(rules or b"")
