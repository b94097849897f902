"""Aliases and nesting are refused by every reader before they can cost much."""

import json

import pytest

from faros_migrate.changes.rendered import read_manifests
from faros_migrate.manifests import dialects
from faros_migrate.manifests.checkout import Contents
from faros_migrate.manifests.dialects import KUBECTL
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.manifests.yaml_file import NotEditable, YamlFile
from faros_migrate.releases import charts, records
from faros_migrate.tools.last_applied import LAST_APPLIED, last_applied
from faros_migrate.tools.registry import GITOPS
from namespacecheck.dumps import read_dumps
from namespacecheck.errors import CannotTell
from tests.running.commands import faros_migrate, namespacecheck
from tests.running.owner_tools import marked
from tests.sandbox.manifests import config_map

ALIASES, DEPTH = "aliases expand past the limit", "nested more deeply than the limit of 200 levels"


def head(name="a"):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, namespace: shop, uid: {name}}}\n"


def aliases(*widths, name="a"):
    """Each level repeats the one before it."""
    levels = (f"l{n + 1}: &l{n + 1} [{','.join([f'*l{n}'] * width)}]\n" for n, width in enumerate(widths))
    return f"{head(name)}l0: &l0 hunter2\n{''.join(levels)}"


def nested(depth, inside="1"):
    return "[" * depth + inside + "]" * depth


def deep_json(depth):
    return json.dumps(marked(config_map("shop", "a")) | {"spec": "?"}).replace('"?"', nested(depth))


PAST_A_LIMIT = {
    "eight levels of eight": ("a.yaml", aliases(*[8] * 8), ALIASES),
    "few aliases, but many for the size": ("a.yaml", aliases(8, 8, 8, 8), ALIASES),
    "aliases after padding": ("a.yaml", aliases(*[8] * 6) + "#" * 10**6, ALIASES),
    "aliases in many documents": ("a.yaml", "---\n".join([aliases(8, 8, 8)] * 100), ALIASES),
    "a long text, many times": ("a.yaml", f"{head()}a: &a {'x' * 10**5}\nb: [{'*a,' * 100}]\n", ALIASES),
    "depth through aliases": ("a.yaml", f"{head()}a: &a {nested(150)}\nb: {nested(150, '*a')}\n", DEPTH),
    "JSON just too deep": ("a.json", deep_json(200), DEPTH),
    "JSON too deep to decode": ("a.json", deep_json(2000), DEPTH),
    "deep JSON in a YAML file": ("a.yaml", deep_json(2000), DEPTH),
}
past_a_limit = pytest.mark.parametrize(("name", "text", "cause"), PAST_A_LIMIT.values(), ids=PAST_A_LIMIT)


@past_a_limit
def test_preview_refuses_before_it_needs_a_cluster(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    said = faros_migrate("preview", name, "--as", "kubectl", cwd=tmp_path).expect(2).text
    assert f"Cannot read {name}" in said and cause in said and "hunter2" not in said


@past_a_limit
def test_dumps_checkouts_values_and_kubeconfigs_have_the_same_limits(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(CannotTell, match=cause):
        read_dumps(tmp_path / name, keep=lambda *_: True)
    checkout = Contents({name: text.encode(), "kustomization.yaml": f"resources: [{name}]".encode()})
    assert cause in GITOPS["flux"].read(checkout, "").failures[name]
    assert cause in GITOPS["argocd"].read(checkout, "").failures[name]
    with pytest.raises(NotEditable, match=cause):
        YamlFile(text.encode())
    with pytest.raises(records.BadRecord, match=cause), records.reading():
        charts.mapping_in(text.encode())


@pytest.mark.parametrize("fault", ["eight levels of eight", "JSON too deep to decode"])
def test_a_kubeconfig_past_a_limit_is_refused(tmp_path, fault):
    name, text, cause = PAST_A_LIMIT[fault]
    (tmp_path / name).write_text(text)
    assert cause in namespacecheck("--kubeconfig", tmp_path / name).expect(2).text


def test_files_that_are_read_together_share_one_limit(tmp_path):
    files = {f"{n}.yaml": aliases(8, 8, 8, name=f"n{n}").encode() for n in range(100)}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    cause = "aliases, with those of the files before it, expand past the limit"
    assert len(read_manifests([str(tmp_path / "99.yaml")], KUBECTL)) == 1
    for paths in ([str(tmp_path)], [str(tmp_path / name) for name in files]):
        with pytest.raises(CannotTell, match=cause):
            read_manifests(paths, KUBECTL)
    assert cause in read_dumps(tmp_path).gaps[0].reason
    for source in (GITOPS["flux"], GITOPS["argocd"]):
        assert cause in source.read(Contents(files), "").failures["99.yaml"]


def test_a_list_that_shares_one_large_spec_is_read():
    env = "".join(f"    - {{name: SETTING_{n}, value: '{n}'}}\n" for n in range(50))
    first = f"- &first\n  apiVersion: v1\n  kind: Pod\n  metadata: {{name: a}}\n  spec:\n    env:\n{env}"
    others = "".join(f"- <<: *first\n  metadata: {{name: a{n}}}\n" for n in range(50))
    (document,) = dialects.documents(f"kind: List\nitems:\n{first}{others}")
    assert [len(obj["spec"]["env"]) for obj in dialects.objects_in(document)] == [50] * 51


def test_any_number_of_files_may_use_a_few_aliases():
    labels = "labels: &labels {app: web, team: shop, tier: front}\nselector: *labels\ntemplate: *labels\n"
    files = {f"{n}.yaml": (head(f"n{n}") + labels).encode() for n in range(2000)}
    reading = GITOPS["argocd"].read(Contents(files), "")
    assert (len(reading.objects), reading.failures) == (2000, {})


def test_resources_that_repeat_each_other_do_not_multiply():
    files = {f"l{n}/kustomization.yaml": f"resources: {[f'../l{n + 1}'] * 8}".encode() for n in range(12)}
    files |= {"l12/kustomization.yaml": b"resources: [a.yaml]", "l12/a.yaml": head().encode()}
    failures = GITOPS["flux"].read(Contents(files), "l0").failures
    assert failures == {"l12/a.yaml": "ConfigMap shop/a is in l12/a.yaml too"}


def test_an_object_that_no_api_server_takes_is_not_sent(tmp_path):
    (tmp_path / "a.yaml").write_text(f"{head()}a: &a {'x' * 10**6}\nb: [*a, *a, *a]\n")
    with pytest.raises(CannotTell, match=r"ConfigMap shop/a in .* is larger than the 3 MiB"):
        read_manifests([str(tmp_path)], KUBECTL)


def test_json_is_read_up_to_the_limit():
    assert dialects.documents(deep_json(199)) == [json.loads(deep_json(199))]


def test_a_deep_annotation_is_not_taken_for_what_kubectl_applied(tmp_path):
    body = marked(config_map("shop", "a"))
    body["metadata"] |= {"uid": "a", "annotations": {LAST_APPLIED: deep_json(5000)}}
    assert last_applied(ObjectMeta.of(body)) is None
    (tmp_path / "a.json").write_text(json.dumps(body))
    (entry,) = faros_migrate("owners", "--from", tmp_path / "a.json", "-o", "json").json["objects"]
    assert entry["claims"] == []
