"""Reading FILE|DIR|- for `preview` and `transfer`."""

import json

import pytest

from faros_migrate.changes.rendered import place, read_manifests
from faros_migrate.tools.records import Records
from faros_migrate.tools.registry import parse_owner
from namespacecheck.errors import CannotTell
from namespacecheck.kube.resource import CONFIG_MAP, NAMESPACE
from tests.sandbox import crds
from tests.sandbox.manifests import config_map, manifest

HELM, FLUX = "helm:shop/web", "flux-kustomization:flux-system/apps"
ONE = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: one\ndata:\n  word: é\n"
TWO = json.dumps(config_map("billing", "two"))


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")  # With no kustomize to build a folder.

    def read(files, owner=HELM, namespace=""):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        to = Records().applier(parse_owner(owner))
        return place(read_manifests([str(tmp_path)], to.dialect), to, [CONFIG_MAP, NAMESPACE], namespace)

    return read


def names(wanted):
    return [each.id.path for each in wanted]


def test_what_helm_template_prints_gives_each_object_once_in_its_namespace(read):
    items = [json.loads(TWO), manifest("v1", "Namespace", "shop", "team")]
    documents = [
        "Pulled: registry.example.com/web:1.0\nDigest: sha256:00\n",
        "# Source: web/templates/empty.yaml\n",
        f"# Source: web/templates/one.yaml\n{ONE}  word: last\n",
        json.dumps({"apiVersion": "v1", "kind": "List", "items": items}),
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {generateName: hook-}\n",
    ]
    wanted = read({"all.yaml": "\n---\n".join(documents), "more/two.json": TWO, "README.md": "# Notes"})
    assert names(wanted) == ["shop/one", "billing/two", "team", "shop/hook-"]
    assert wanted[0].manifest["data"] == {"word": "last"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_windows_saved_reads_the_same(read, encoding):
    (wanted,) = read({"one.yaml": ONE.replace("\n", "\r\n").encode(encoding)}, namespace="other")
    assert (wanted.id.path, wanted.manifest["data"]) == ("other/one", {"word": "é"})


def test_a_definition_in_the_manifests_says_whether_its_kind_has_namespaces(read):
    objects = [crds.crd("Zone", "1.34.3", "example.com/v1", namespaced=False)]
    objects += [manifest("example.com/v1", "Zone", None, "north")]
    assert names(read({"all.yaml": "\n---\n".join(map(json.dumps, objects))}))[1] == "north"


def test_a_kustomization_file_chooses_the_resources(read):
    files = {"kustomization.yaml": "resources: [two.yaml]", "one.yaml": ONE, "two.yaml": TWO}
    assert names(read(files, FLUX)) == ["billing/two"]


@pytest.mark.parametrize(
    ("files", "owner", "cause"),
    [
        ({"empty.yaml": "---\n# Nothing.\n"}, HELM, "There is no Kubernetes object in"),
        ({"Chart.yaml": "name: web", "one.yaml": ONE}, HELM, "is a chart. Pass it with --chart"),
        (
            {"values.yaml": "password: hunter2"},
            HELM,
            "values.yaml: it holds something that is not a Kubernetes",
        ),
        ({"one.yaml": ONE.encode("latin-1")}, HELM, "one.yaml: it is neither UTF-8 nor UTF-16"),
        ({"a.yaml": ONE, "b.yaml": f"{ONE}  more: x"}, HELM, "ConfigMap shop/one is in both"),
        ({"one.yaml": ONE.replace("one", "''")}, HELM, "has an empty name"),
        ({"one.yaml": ONE}, "kubectl", "names no namespace. Give it one, or pass -n"),
        ({"one.yaml": f"{ONE}  word: again"}, FLUX, "Cannot read .*one.yaml"),
        ({"kustomization.yaml": "namePrefix: a-"}, FLUX, "Kustomize applies its namePrefix"),
        ({"one.yaml": ONE}, "tiller:kube-system/web", "Objects cannot be given to tiller"),
    ],
)
def test_what_cannot_be_applied_as_it_is_gets_its_cause(read, files, owner, cause):
    with pytest.raises(CannotTell, match=cause):
        read(files, owner)
