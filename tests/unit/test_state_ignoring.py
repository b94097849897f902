"""git and Helm see nothing of a state directory, which holds repository URLs with their logins."""

import shutil
import subprocess
import tarfile

import pytest

from faros_migrate.engine.state import StateDirectory
from tests.running.commands import ROOT
from tests.sandbox import binaries
from tests.sandbox.repository import Repository


@pytest.fixture
def checkout(tmp_path):
    return Repository(tmp_path / "checkout")


def begin(path):
    state = StateDirectory(path)
    with state.exclusive():
        state.begin({})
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


@pytest.mark.parametrize("major", [3, 4])
@pytest.mark.parametrize(
    "place", [".", "state", "pay/[old] *", "charts/part/state", "charts/state", "templates/state"]
)
def test_helm_packs_none_of_it_and_all_of_the_chart(tmp_path, place, major):
    chart = tmp_path / "web"
    for folder in (chart, chart / "charts/part"):
        folder.mkdir(parents=True)
        (folder / "Chart.yaml").write_text(f"apiVersion: v2\nname: {folder.name}\nversion: 1.0.0\n")
    (chart / ".helmignore").write_bytes(b"# caf\xe9\r\n*.log")
    for name in ("run.log", "app.conf"):
        (chart / name).touch()
    begin(chart / place)
    written = (chart / ".helmignore").read_bytes()
    begin(chart / place)
    assert (chart / ".helmignore").read_bytes() == written

    packing = [binaries.helm(major), "package", chart, "--kubeconfig", "/dev/null"]
    subprocess.run(packing, cwd=tmp_path, check=True)
    with tarfile.open(tmp_path / "web-1.0.0.tgz") as package:
        names = {name for name in package.getnames() if not name.endswith(".helmignore")}
    assert names == {"web/Chart.yaml", "web/app.conf", "web/charts/part/Chart.yaml"}
