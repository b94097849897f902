"""A state directory in a folder of manifests or dumps is not read, and the user's files beside it are."""

import json
import os
import shutil
import subprocess

import pytest

from faros_migrate.changes.rendered import read_manifests
from faros_migrate.engine.state import StateDirectory
from faros_migrate.manifests.checkout import contents_of
from faros_migrate.manifests.folders import apply_words
from faros_migrate.tools.registry import GITOPS, applier_class, parse_owner
from namespacecheck.dumps import read_dumps
from namespacecheck.errors import CannotTell
from tests.running.commands import ROOT
from tests.sandbox import binaries
from tests.sandbox.manifests import config_map

OURS = {"a.yaml": "a", "apps/b.yml": "b", "apps/runs/c.yaml": "c", "more, too/d.yaml": "d"}
PLACES = ["faros-migration", "apps/state", "apps", ".", "faros-migration/contexts/prod"]


def live(name):
    body = config_map("shop", name)
    return body | {"metadata": body["metadata"] | {"uid": name}}


def write(folder, files):
    for path, name in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(json.dumps(live(name)))


def add_state(folder):
    """With a run of the first format, and the manifests that a migration leaves there."""
    state = StateDirectory(folder)
    with state.exclusive():
        state.begin({"steps": []}).save("records", [live("record")])
    write(folder, {"proposed-gittracks.yaml": "proposed", "runs/0001/to-commit/new.yaml": "new"})


@pytest.fixture(params=PLACES)
def folder(request, tmp_path):
    write(tmp_path, OURS)
    add_state(tmp_path / request.param)
    return tmp_path


def names(pairs):
    return "".join(sorted(obj["metadata"]["name"] for _, obj in pairs))


@pytest.mark.parametrize("owner", ["kubectl", "helm:shop/web", "argocd:web", "flux-kustomization:hub/apps"])
def test_every_owner_gets_only_the_manifests(folder, owner):
    assert names(read_manifests([str(folder)], applier_class(parse_owner(owner)).dialect)) == "abcd"


def test_state_directories_of_earlier_releases_are_left_out(tmp_path):
    write(tmp_path, OURS)
    for number, header in enumerate((ROOT / "tests" / "formats").glob("**/state/state.json")):
        shutil.copytree(header.parent, tmp_path / f"state-{number}")
    assert (tmp_path / "state-10").is_dir()
    assert names(read_manifests([str(tmp_path)], applier_class(parse_owner("kubectl")).dialect)) == "abcd"


def test_a_folder_of_dumps_and_a_copy_of_a_repository_are_read_without_it(folder):
    snapshot = read_dumps(folder)
    assert (sorted(obj.id.name for obj in snapshot.objects), snapshot.gaps) == (list("abcd"), [])
    reading = GITOPS["argocd"].read(contents_of(folder), "")
    assert (names(reading.objects), reading.failures) == ("abcd", {})


def test_kubectl_finds_what_the_preview_read(folder):
    write(folder, {".github/workflows/ci.yml": "hidden", "more, too/E.YAML": "e"})
    program = [binaries.kubernetes("1.34.3") / "kubectl", "--kubeconfig", os.devnull]
    files = apply_words(str(folder))[1:]
    command = [*program, "label", "--local", *files, "--recursive", "a=b", "-o", "jsonpath={.metadata.name}"]
    assert sorted(subprocess.run(command, capture_output=True, text=True, check=True).stdout) == list("abcde")


def test_in_a_checkout_it_counts_only_once_it_is_in_git(tmp_path):
    write(tmp_path, OURS)
    add_state(tmp_path / "apps" / "faros-migration")
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    for source in (GITOPS["flux"], GITOPS["argocd"]):
        reading = source.read(contents_of(tmp_path, is_git=True), "apps")
        assert (names(reading.objects), reading.failures) == ("bc", {})
    subprocess.run(["git", "-C", tmp_path, "add", "--force", "."], check=True)
    failures = GITOPS["argocd"].read(contents_of(tmp_path, is_git=True), "apps").failures
    assert "apps/faros-migration/state.json" in failures


def test_what_is_named_in_it_is_read_and_another_state_json_is_no_excuse(tmp_path):
    add_state(tmp_path / "state")
    target = applier_class(parse_owner("kubectl")).dialect
    assert names(read_manifests([str(tmp_path / "state/runs/0001/to-commit")], target)) == "new"
    (tmp_path / "state.json").write_text('{"id": "terraform"}')
    with pytest.raises(CannotTell, match=r"state\.json: it holds something that is not a Kubernetes object"):
        read_manifests([str(tmp_path)], target)
