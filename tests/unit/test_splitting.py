"""A file of manifests gives the objects that the real program reads from it, or is refused."""

import json
import os
import subprocess

import pytest
import yaml

from faros_migrate.changes.rendered import read_manifests
from faros_migrate.manifests import dialects
from faros_migrate.manifests.checkout import Contents
from faros_migrate.tools.registry import GITOPS, applier_class, parse_owner
from namespacecheck.dumps import read_dumps
from namespacecheck.errors import CannotTell
from tests.sandbox import binaries

MARK = "\ufeff"


def thing(name, value="x"):
    metadata = {"name": name, "uid": name, "labels": {"a": "b"}}
    return {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": metadata, "spec": {"value": value}}


A, B, C = (json.dumps(thing(name)) for name in "abc")
EMOJI = json.dumps(thing("a", "😀"))
YAML_A, YAML_B = (yaml.safe_dump(thing(name)) for name in "ab")
FORMS = {
    "JSON in a row": f"{A}\n{B}{C}",
    "an escaped emoji": EMOJI,
    "an escaped emoji, then YAML": f"{EMOJI}\n---\n{YAML_B}",
    "an escaped emoji in YAML": f"---\n{EMOJI}\n",
    "JSON with separators": f"{A}\n---\n{B}\n---\n{C}\n",
    "JSON in a row, then YAML": f"{A}{C}\n---\n{YAML_B}",
    "JSON with a whole number as a float": json.dumps(thing("a", 1.0)),
    "YAML that starts like JSON": A.replace('"x"', "x"),
    "marked files with a separator": f"{MARK}{YAML_A}---\n{MARK}{YAML_B}",
    "marked files from Windows": f"{MARK}{YAML_A}--- # b\n{MARK}# b\n{YAML_B}".replace("\n", "\r\n"),
    "marked files that start with a separator": f"{MARK}---\n{YAML_A}{MARK}---\n{YAML_B}",
    "marked JSON files": f"{MARK}{A}\n{MARK}{B}\n",
    "an anchor of another document": f"{YAML_A}x: &x 1\n---\n{YAML_B}x: *x\n",
}
FIRST_ALONE = ("JSON in a row", "JSON in a row, then YAML", "marked JSON files")
"""Kustomize drops each JSON object that follows another, and says nothing."""


def ours(path, owner):
    try:
        return [obj for _, obj in read_manifests([str(path)], applier_class(parse_owner(owner)).dialect)]
    except CannotTell:
        return None


def theirs(*words):
    command = [binaries.kubernetes("1.34.3") / "kubectl", "--kubeconfig", os.devnull, *words]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return None if done.returncode else list(yaml.safe_load_all(done.stdout))


def as_text(objects):
    """In which 1.0 is not 1."""
    return json.dumps(objects, sort_keys=True)


@pytest.mark.parametrize("name", ["all.yaml", "all.json"])
@pytest.mark.parametrize("form", FORMS)
def test_a_file_is_read_as_kubectl_and_kustomize_read_it(tmp_path, monkeypatch, form, name):
    monkeypatch.setenv("PATH", "")  # Or the real program would build the folder.
    (path := tmp_path / name).write_bytes(FORMS[form].encode())
    by_kubectl = theirs(
        "label", "--local", "-f", path, "--overwrite", "a=b", "-o", r'jsonpath={"---\n"}{@}{"\n"}'
    )
    assert as_text(ours(path, "kubectl")) == as_text(by_kubectl)

    (tmp_path / "kustomization.yaml").write_text(f"resources: [{name}]")
    by_kustomize = None if form in FIRST_ALONE else theirs("kustomize", tmp_path)
    assert as_text(ours(tmp_path, "flux-kustomization:flux-system/apps")) == as_text(by_kustomize)


@pytest.mark.parametrize("form", [form for form in FORMS if form.startswith("marked")])
def test_a_dump_of_marked_files_is_read_however_they_were_joined(tmp_path, form):
    (tmp_path / "dump").write_bytes(FORMS[form].encode())
    assert [obj.id.name for obj in read_dumps(tmp_path / "dump").objects] == ["a", "b"]


def test_argo_cd_takes_json_in_a_row_only_from_a_yaml_file_and_reads_utf_16():
    files = {"a.json": (A + B).encode(), "b.yaml": (A + B).encode(), "c.yaml": C.encode("utf-16")}
    reading = GITOPS["argocd"].read(Contents(files), "")
    assert [obj["metadata"]["name"] for _, obj in reading.objects] == ["a", "b", "c"]
    assert "not one JSON value, which is all that Argo CD reads" in reading.failures["a.json"]


@pytest.mark.parametrize(
    ("text", "dialect", "cause"),
    [
        (f"{YAML_A}{MARK}{YAML_B}", dialects.KUBECTL, "byte-order mark at line 10, where no document"),
        (f"{A}\n{B}\n{C[:-9]}", dialects.KUBECTL, "cut off at line 3"),
        (f"{A}\n{B}\n# The end.", dialects.KUBECTL, "other text at line 3"),
        (A.replace('"x"', r'"\ud83d"'), dialects.KUBECTL, "half of a surrogate pair"),
        (EMOJI, dialects.KUSTOMIZE, "not valid YAML at line 1.*Kustomize reads this JSON as YAML"),
        (f"```yaml\n{YAML_A}```\n", dialects.KUBECTL, "line 1: remove the lines of the Markdown fence"),
        (YAML_A.replace("  ", "\t"), dialects.KUBECTL, "line 4: indent with spaces"),
        (YAML_A.replace(": ", ":\xa0", 1), dialects.KUBECTL, "line 2: it has no-break spaces"),
        (f"// Saved.\n{json.dumps(thing('a'), indent=2)}", dialects.KUBECTL, "a comment starts with #"),
        (A + B, dialects.FAROS, "not valid YAML at line 1"),
    ],
)
def test_a_refusal_says_where_and_why(text, dialect, cause):
    with pytest.raises(dialects.Unreadable, match=cause):
        dialects.documents(text, dialect)
