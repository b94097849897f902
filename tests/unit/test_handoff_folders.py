"""What we say that Flux would build from a folder is held against the real `flux build`."""

import json

import pytest
import yaml

from faros_migrate.manifests.checkout import Checkout, Contents, contents_of
from faros_migrate.manifests.sources import GitSource
from faros_migrate.operations.handoff.checkout import read_as_faros, reference_in
from faros_migrate.tools.registry import GITOPS
from tests.running.owner_tools import run_tool
from tests.sandbox import binaries
from tests.sandbox.manifests import config_map
from tests.sandbox.repository import Repository


def settings(name):
    return yaml.safe_dump(config_map("shop", name))


def kustomization(*resources):
    return yaml.safe_dump({"resources": list(resources)})


LIST = yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": [config_map("shop", "listed")]})
SCALARS = (
    "apiVersion: v1\nkind: Thing\nmetadata: {name: a}\nspec: {a: yes, b: 010, c: 1e3, d: 1:30, n: off}\n"
)
THING = "apiVersion: v1\nkind: Thing\nmetadata: {name: a, annotations: {day: 2020-01-01}}\nspec:\n"
DATES = (
    *("2020-01-01", "'2020-01-01'", "2020-1-2", "2020-01-01 10:00:00"),
    *("2020-01-01T10:00:00.500Z", "2020-1-1t1:00:00+01:00", "2020-01-01T10:00:00.0+00:00"),
)
FOLDERS = {
    "dates": {"a.yaml": THING + "".join(f"  d{at}: {date}\n" for at, date in enumerate(DATES))},
    "date-in-a-pod": {"a.yaml": THING + "  template: {metadata: {labels: {day: 2020-01-01}}}\n"},
    "number-as-key": {"a.yaml": THING + "  9000: shop/web:80\n"},
    "quoted-key": {"a.yaml": THING + "  '9000': shop/web:80\n  binary: !!binary aGk=\n"},
    "nested": {"a.yaml": settings("a"), "b/c/d.yml": settings("d"), "README.md": "# Text"},
    "json": {"a.yaml": settings("a"), "b.json": json.dumps(config_map("shop", "b"))},
    "list": {"a.yaml": f"---\n# Nothing\n---\n{LIST}---\n{settings('a')}"},
    "windows": {"a.yaml": "\ufeff" + f"{settings('a')}---\n{settings('b')}".replace("\n", "\r\n")},
    "empty": {"a.yaml": settings("a"), "b.yaml": ""},
    "scalars": {"a.yaml": SCALARS},
    "inner-kustomization": {
        "a.yaml": settings("a"),
        "b/kustomization.yaml": kustomization("c.json"),
        "b/c.json": json.dumps(config_map("shop", "c")),
        "b/d.yaml": settings("d"),
    },
    "outer-kustomization": {
        "kustomization.yaml": kustomization("a.yaml"),
        "a.yaml": settings("a"),
        "b.yaml": "x: 1",
    },
    "missing-resource": {"kustomization.yaml": kustomization("gone.yaml")},
    "other-yaml": {"a.yaml": settings("a"), "values.yaml": "replicas: 3\n"},
    "duplicate": {"a.yaml": settings("a"), "b.yaml": settings("a")},
    "no-separator": {"a.yaml": settings("a") + settings("b")},
    "broken": {"a.yaml": "kind: [\n"},
}


@pytest.mark.parametrize("name", FOLDERS)
def test_our_reading_of_a_folder_agrees_with_flux_build(tmp_path, name):
    for path, text in FOLDERS[name].items():
        (tmp_path / "app" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "app" / path).write_bytes(text.encode())
    reading = GITOPS["flux"].read(contents_of(tmp_path), "app")
    _, sync = GITOPS["flux"].declare_folder(
        "flux-system", "app", GitSource("https://example.com/a", "main", "branch", "app", "")
    )
    (tmp_path / "sync.json").write_text(json.dumps(sync))
    words = ("--dry-run", "--kustomization-file", tmp_path / "sync.json", "--path", tmp_path / "app")
    built = run_tool(binaries.flux(), tmp_path, "build", "kustomization", "app", *words)

    def by_name(objects):
        return {
            obj["metadata"]["name"]: obj | {"metadata": obj["metadata"].get("annotations")}
            for obj in objects
            if obj
        }

    assert bool(reading.failures) == bool(built.code), built.err
    if not built.code:
        assert by_name(obj for _, obj in reading.objects) == by_name(yaml.safe_load_all(built.out))


def test_flux_does_not_see_what_sourceignore_hides_and_a_transform_is_not_guessed_at():
    files = {
        ".sourceignore": "*.local.yaml\n",
        "app/a.yaml": settings("a"),
        "app/b.local.yaml": settings("b"),
        "app/c/kustomization.yaml": "namePrefix: x-\n",
    }
    reading = GITOPS["flux"].read(Contents({path: text.encode() for path, text in files.items()}), "app")
    assert ([path for path, _ in reading.objects], list(reading.opaque)) == (
        ["app/a.yaml"],
        ["app/c/kustomization.yaml"],
    )


def test_argo_cd_reads_json_and_fails_on_kustomize_and_helm_files():
    files = FOLDERS["inner-kustomization"] | {
        "Chart.yaml": "name: a",
        "values.yaml": "a: 1",
        "e.jsonnet": "{}",
    }
    reading = GITOPS["argocd"].read(Contents({path: text.encode() for path, text in files.items()}), "")
    assert [path for path, _ in reading.objects] == ["a.yaml", "b/c.json", "b/d.yaml"]
    assert (list(reading.failures), list(reading.opaque)) == (
        ["Chart.yaml", "b/kustomization.yaml"],
        ["e.jsonnet"],
    )


def test_a_checkout_tells_the_type_of_a_reference_and_whether_it_is_at_it(tmp_path):
    repository = Repository(tmp_path / "repo")
    repository.write("app/a.yaml", settings("a"))
    repository.git("tag", "v1")
    commit = repository.git("rev-parse", "HEAD").decode().strip()

    def read(reference):
        found = reference_in(Checkout(repository.path), reference, "app")
        return found.type, found.name, found.doubt

    assert [read(reference) for reference in ("master", "v1", commit[:10])] == [
        ("branch", "master", ""),
        ("tag", "v1", ""),
        ("commit", commit, ""),
    ]
    repository.git("update-ref", "refs/remotes/origin/stable", commit)
    assert [read(reference) for reference in ("origin/stable", "refs/tags/v1", "HEAD", "v1~0")] == [
        ("branch", "stable", ""),
        ("tag", "v1", ""),
        ("branch", "master", ""),
        ("commit", commit, ""),
    ]
    assert "has no tag, branch or commit main" in read("main")[2]
    (repository.path / "app/b.yaml").write_text(settings("b"))
    assert "not committed" in read("master")[2]
    repository.commit("Add b")
    assert f"but v1 is at {commit[:12]}" in read("v1")[2]


def test_only_flux_rewrites_a_date_and_only_a_real_one():
    files = {"a.yaml": f"{THING}  real: 2020-01-01\n  other: 2020-13-45\n".encode()}
    for tool, real in ((GITOPS["flux"], "2020-01-01T00:00:00Z"), (GITOPS["argocd"], "2020-01-01")):
        ((_, thing),) = tool.read(Contents(files), "").objects
        assert thing["spec"] == {"real": real, "other": "2020-13-45"}


def names_by_tool(root, folder="app"):
    contents = Checkout(root).contents
    readers = {"faros": read_as_faros, "flux": GITOPS["flux"].read, "argocd": GITOPS["argocd"].read}
    readings = {tool: read(contents, folder) for tool, read in readers.items()}
    return {
        tool: [obj["metadata"]["name"] for _, obj in reading.objects]
        + [f"fails on {path}" for path in sorted(reading.failures)]
        + [f"cannot see {path}" for path in reading.opaque]
        for tool, reading in readings.items()
    }


def test_only_argo_cd_follows_a_link_and_it_fails_on_one_that_leaves_the_repository(tmp_path):
    repository = Repository(tmp_path / "repo")
    repository.write_all({"app/a.yaml": [settings("a")], "shared/b.yaml": [settings("b")]})
    (repository.path / "app/b.yaml").symlink_to("../shared/b.yaml")
    (repository.path / "app/broken.yaml").symlink_to("nowhere.yaml")
    assert names_by_tool(repository.path) == {"faros": ["a"], "flux": ["a"], "argocd": ["a", "b"]}

    (tmp_path / "outside.yaml").write_text(settings("outside"))
    (repository.path / "app/up.yaml").symlink_to("../../outside.yaml")
    (repository.path / "shared/absolute").symlink_to(repository.path / "app")
    assert names_by_tool(repository.path) == {
        "faros": ["a"],
        "flux": ["a"],
        "argocd": ["a", "b", "fails on app/up.yaml", "fails on shared/absolute"],
    }


def test_a_folder_that_links_to_itself_is_read_once(tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/a.yaml").write_text(settings("a"))
    for name, target in (("here", "."), ("again", "../app"), ("loop.yaml", "loop.yaml")):
        (tmp_path / "app" / name).symlink_to(target)
    assert names_by_tool(tmp_path) == {
        "faros": ["a"],
        "flux": ["a"],
        "argocd": ["a", "fails on app/loop.yaml"],
    }


def test_only_argo_cd_reads_a_submodule_and_nobody_what_git_ignores(tmp_path):
    library, repository = Repository(tmp_path / "library"), Repository(tmp_path / "repo")
    library.write("b.yaml", settings("b"))
    repository.write_all({"app/a.yaml": [settings("a")], ".gitignore": ["*.local.yaml\n.venv\n"]})
    repository.git("-c", "protocol.file.allow=always", "submodule", "add", library.path, "app/the library")
    repository.commit("Add the library")
    (repository.path / "app/c.local.yaml").write_text(settings("c"))
    (repository.path / ".venv").mkdir()
    (repository.path / ".venv/python").symlink_to(tmp_path)
    assert names_by_tool(repository.path) == {"faros": ["a"], "flux": ["a"], "argocd": ["a", "b"]}

    repository.git("submodule", "deinit", "--all")
    assert names_by_tool(repository.path)["argocd"] == ["a", "cannot see app/the library"]
