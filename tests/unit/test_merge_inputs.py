"""What a render after a merge reads, and the values that it is given."""

import json

import pytest
import yaml

from faros_migrate.manifests.checkout import Checkout
from faros_migrate.manifests.merge import Followed, Merge
from faros_migrate.manifests.programs import ProgramFailed
from faros_migrate.manifests.reach import is_within, reach
from faros_migrate.releases.dependencies import chart_in
from faros_migrate.releases.settings import value_of, with_value
from faros_migrate.tools.argocd import generators
from namespacecheck.objects import ObjectId
from tests.running.owner_tools import run_tool, write_chart
from tests.sandbox import binaries
from tests.sandbox.manifests import manifest
from tests.sandbox.repository import Repository

URL = "https://git.example.com/orchard/manifests.git"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_build_reaches_all_that_its_kustomizations_and_charts_name(encoding):
    files = {
        "prod/kustomization.yaml": "resources: [../base, ../a=b, ../gone.yaml]\ntransformers: [../plugins]",
        "base/kustomization.yaml": "configMapGenerator: [{name: a, files: [key=../shared/a.conf]}]",
        "base/chart/Chart.yaml": "dependencies: [{name: common, repository: 'file://../../library'}]",
        "plugins/patch.yaml": "{apiVersion: builtin, kind: PatchTransformer, path: ../patches/one.yaml}",
        "a=b/kustomization.yaml": "resources: [../deep]",
        "other/kustomization.yaml": "resources: [../elsewhere]",
    }
    reached = reach({path: text.encode(encoding) for path, text in files.items()}, ["./prod"])
    inside = [
        "prod/new.yaml",
        "base/x/y.yaml",
        "gone.yaml",
        "deep/a.yaml",
        "shared/a.conf",
        "library/values.yaml",
        "patches/one.yaml",
    ]
    outside = ["other/a.yaml", "elsewhere/a.yaml", "shared/b.conf", "production/a.yaml", "README.md"]
    assert [path for path in (*inside, *outside) if is_within(path, reached)] == inside
    assert is_within("README.md", reach({"prod/kustomization.yaml": b"resources: ["}, ["prod"]))


@pytest.mark.parametrize("flag", ["--set", "--set-string"])
def test_a_setting_is_parsed_as_helm_parses_it(tmp_path, flag):
    texts = [
        "word",
        "TRUE",
        "false",
        "null",
        "0",
        "007",
        "-5",
        "12345678901",
        "1.5",
        "9" * 20,
        r"a\,b",
        r"a\\b",
    ]
    texts += ["{a,1,true}", "a=b", "two words", "é"]
    settings = {f"v{at}": text for at, text in enumerate(texts)} | {r"a.b\.c[1].d": "1", "list[0][1]": "x"}
    chart = write_chart(tmp_path / "echo")
    (chart / "templates" / "all.yaml").write_text("values: {{ toJson .Values }}")
    flags = [f"{flag}={path}={text}" for path, text in settings.items()]
    by_helm = yaml.safe_load(run_tool(binaries.helm(3), tmp_path, "template", chart, *flags).expect(0).out)
    ours = {}
    for path, text in settings.items():
        ours = with_value(ours, path, value_of(text, is_text=flag != "--set"))
    assert json.dumps(ours, sort_keys=True) == json.dumps(by_helm["values"], sort_keys=True)
    with pytest.raises(ProgramFailed, match="has a comma"):
        value_of("a,b", is_text=True)


def test_a_chart_gets_the_subcharts_that_it_lacks_at_their_locked_versions():
    listed = [
        {"name": "near", "repository": "file://../near"},
        {"name": "far", "version": "1.x", "repository": "https://charts.example.com"},
        {"name": "there", "repository": "https://charts.example.com"},
    ]
    files = {
        "app/Chart.yaml": {"name": "app", "dependencies": listed},
        "app/Chart.lock": {"dependencies": [{"name": "far", "version": "1.2.3"}]},
        "app/charts/vendored/Chart.yaml": {"name": "there"},
        "near/Chart.yaml": {"name": "near"},
    }
    files = {path: json.dumps(content).encode() for path, content in files.items()}
    chart = chart_in(files, "app", lambda _, name, version: {version: b""})
    assert {path for path in chart if path.startswith("charts/")} == {
        "charts/vendored/Chart.yaml",
        "charts/near/Chart.yaml",
        "charts/far/1.2.3",
    }


@pytest.mark.parametrize(
    ("changed", "is_gap"),
    [
        ("teams/a/app.yaml", False),
        ("teams/c/app.yaml", True),
        ("teams/README.md", False),
        ("clusters/x/c.json", True),
        (None, True),
    ],
)
def test_a_git_generator_is_a_gap_where_it_may_find_something_else(tmp_path, changed, is_gap):
    repo = Repository(tmp_path / "repo")
    repo.git("remote", "add", "origin", URL)
    repo.write_all({"teams/a/app.yaml": ["a: 1"], "teams/b/app.yaml": ["b: 1"]})
    if changed:
        repo.write(changed, "new: 1")
    else:
        repo.remove("teams/b")
    git = {
        "repoURL": URL,
        "revision": "master",
        "directories": [{"path": "teams/*"}],
        "files": [{"path": "clusters/**/c.json"}],
    }
    body = manifest(
        "argoproj.io/v1alpha1",
        "ApplicationSet",
        "argocd",
        "teams",
        spec={"generators": [{"matrix": {"generators": [{"git": git}]}}]},
    )

    class Inputs:
        merge = Merge(Checkout(repo.path), "HEAD~1")
        every, differs = staticmethod(lambda _: [body]), staticmethod(lambda *_: False)

    Inputs.merge.find_branches([Followed(URL, "master", "")])
    assert [gap.resource for gap in generators.gaps(Inputs)] == [str(ObjectId.of(body))] * is_gap
