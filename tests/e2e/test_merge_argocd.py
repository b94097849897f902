"""`preview --checkout` of pull requests to an Argo CD repository, held against what its controllers do."""

import pytest

from tests.running.owner_tools import marked
from tests.sandbox.api import wait_for
from tests.sandbox.argocd import ArgoCD
from tests.sandbox.argocd.installation import URL
from tests.sandbox.argocd.objects import API_VERSION
from tests.sandbox.manifests import config_map, manifest, namespace, secret
from tests.situations.losses import deleting_controllers
from tests.situations.merges import PullRequest, chart_files, claim, forecast, happened, states, watched
from tests.situations.previews import by_name, shown, verdicts

CLAIM = "PersistentVolumeClaim"


def application(name, path, **options):
    return ArgoCD.application("argocd", name, path, "shop", **options)


def release(name="web", **helm):
    return application(name, "charts/store", source={"helm": helm} if helm else None)


def sync_all(argocd):
    argocd.refresh("argocd", "root")
    argocd.sync("argocd", "root", prune=True)

    def listed():
        return [each["metadata"] for each in argocd.api.list("Application", api_version=API_VERSION)]

    wait_for(lambda: not any(each.get("deletionTimestamp") for each in listed()), "Applications to go", 120)
    wait_for(
        lambda: not any(c["metadata"].get("deletionTimestamp") for c in argocd.api.list(CLAIM)),
        "claims to go",
    )
    for name in sorted({each["name"] for each in listed()} - {"root"}):
        argocd.refresh("argocd", name)
        argocd.sync("argocd", name, prune=True)


@pytest.fixture
def start(argocd, tmp_path):
    """start(files): syncs a parent, a chart and a folder with a claim, and returns a pull request."""

    def start(files=None):
        argocd.api.create(namespace("shop"))
        usual = {
            "cluster/web.yaml": [release()],
            "cluster/data.yaml": [application("data", "data")],
            "data/all.yaml": [claim(None, "ledger"), config_map(None, "notes", a="1", b="1")],
        }
        argocd.repo.write_all(usual | chart_files("charts/store") | (files or {}))
        argocd.add_application("argocd", "root", "cluster", "argocd")
        sync_all(argocd)
        return PullRequest(argocd.repo, argocd.plane, tmp_path)

    with deleting_controllers(argocd.plane):
        yield start


def merged(argocd, request, entries):
    before = watched(argocd.api)
    request.merge()
    sync_all(argocd)
    assert happened(before, watched(argocd.api)) == forecast(entries)


def test_a_new_release_name_deletes_the_claims(argocd, start):
    request = start()
    untouched = request.preview(base=None).expect(0)
    assert states(untouched) == {} and len(untouched.json["owners"]) == 3
    request.write("cluster/web.yaml", release(releaseName="store"))
    entries = by_name(result := request.preview(), 1)
    assert result.json["complete"] and states(result) == {"argocd:root": "changed", "argocd:web": "changed"}
    assert {name for name, entry in entries.items() if entry["failsOn"]} == {
        f"{CLAIM}/web-data",
        f"{CLAIM}/web-redis",
    }
    merged(argocd, request, entries)


def test_a_value_that_drops_a_subchart_deletes_its_claim(argocd, start):
    request = start(
        {
            "cluster/web.yaml": [release(valueFiles=["../../values/web.yaml"])],
            "values/web.yaml": [{"size": 2}],
        }
    )
    request.write("values/web.yaml", {"redis": {"enabled": False}})
    entries = by_name(result := request.preview("-v"), 1)
    assert "rendered 1 of 3 owners" in result.err
    assert forecast(entries) == ({f"{CLAIM}/web-redis"}, set(), {"ConfigMap/web-settings"})
    merged(argocd, request, entries)


def test_a_new_application_takes_what_another_holds(argocd, start):
    request = start()
    request.write("cluster/x.yaml", release("x-twin", valuesObject={"prefix": "web", "size": 7}))
    entries = by_name(result := request.preview(), 1)
    assert states(result) == {"argocd:root": "changed", "argocd:x-twin": "new"}
    assert verdicts(entries, "creates", "keeps") == {"ConfigMap/web-settings": "takes"}
    merged(argocd, request, entries)
    taken = watched(argocd.api)["ConfigMap/web-settings"]["metadata"]
    assert taken["annotations"]["argocd.argoproj.io/tracking-id"].startswith("x-twin:")


def test_a_parameter_renames_an_object(argocd, start):
    request = start()
    request.write("cluster/web.yaml", release(parameters=[{"name": "prefix", "value": "shop"}]))
    entries = by_name(request.preview("--fail-on", "deletion"), 1)
    assert forecast(entries) == ({"ConfigMap/web-settings"}, {"ConfigMap/shop-settings"}, set())
    merged(argocd, request, entries)


def test_a_renamed_application_recreates_its_claim(argocd, start):
    request = start()
    request.write("cluster/data.yaml", application("books", "data"))
    entries = by_name(result := request.preview(), 1)
    assert states(result) == {"argocd:root": "changed", "argocd:data": "removed", "argocd:books": "new"}
    assert entries[f"{CLAIM}/ledger"]["movesTo"] == "argocd:books" and entries[f"{CLAIM}/ledger"]["losesData"]
    merged(argocd, request, entries)


def test_several_sources_variables_and_kustomize_settings_render_as_the_repo_server_does(argocd, start):
    request = start(
        {"overlay/kustomization.yaml": [{"resources": ["a.yaml"]}], "overlay/a.yaml": [config_map(None, "a")]}
    )
    git = {"repoURL": URL, "targetRevision": "master"}
    parameters = [{"name": "prefix", "value": "$ARGOCD_APP_NAME-${ARGOCD_APP_NAMESPACE}"}]
    patch = {
        "target": {"kind": "ConfigMap"},
        "patch": '[{"op": "add", "path": "/data", "value": {"b": "2"}}]',
    }
    web = release()
    del web["spec"]["source"]
    web["spec"]["sources"] = [
        git
        | {
            "path": "charts/store",
            "helm": {"valueFiles": ["$values/values/*.yaml"], "parameters": parameters},
        },
        git | {"ref": "values"},
        git
        | {
            "path": "overlay",
            "kustomize": {"namePrefix": "my-", "commonLabels": {"team": "shop"}, "patches": [patch]},
        },
    ]
    request.write_all({"cluster/web.yaml": [web], "values/web.yaml": [{"redis": {"enabled": False}}]})
    entries = by_name(result := request.preview(), 1)
    assert result.json["complete"]
    deleted, created = (
        {f"{CLAIM}/web-redis", "ConfigMap/web-settings"},
        {"ConfigMap/web-shop-settings", "ConfigMap/my-a"},
    )
    assert forecast(entries) == (deleted, created, set())
    if argocd.is_real:  # The stand-in takes one source.
        merged(argocd, request, entries)
        assert states(request.preview(base=None).expect(0)) == {}


def test_ignore_rules_apply_and_one_that_hides_a_change_from_git_is_named(argocd, start):
    rules = [
        {"kind": "ConfigMap", "jsonPointers": ["/data/a"]},
        {"kind": "*", "jqPathExpressions": [".data.c"]},
    ]
    request = start({"cluster/data.yaml": [application("data", "data", ignoreDifferences=rules)]})

    def notes(**data):
        request.write("data/all.yaml", claim(None, "ledger"), config_map(None, "notes", **data))
        return by_name(request.preview(), 0)

    entry = notes(a="2", b="1", c="1")["ConfigMap/notes"]
    assert entry["changes"] == [] and {each["field"] for each in entry["ignored"]} == {"data.a", "data.c"}
    assert "The rule /data/a in ignoreDifferences hides a change" in request.preview(output="table").text
    assert {field for _, field in shown(notes(a="2", b="2"))} == {"data.a", "data.b"}

    policy = {"syncOptions": ["RespectIgnoreDifferences=true"]}
    request.write(
        "cluster/data.yaml", application("data", "data", ignoreDifferences=rules, syncPolicy=policy)
    )
    entries = notes(a="2", b="2")
    assert [each["field"] for each in entries["ConfigMap/notes"]["changes"]] == ["data.b"]
    if argocd.is_real:  # The stand-in ignores nothing.
        merged(argocd, request, entries)
        assert watched(argocd.api)["ConfigMap/notes"]["data"] == {"a": "1", "b": "2"}


def test_a_plugin_another_cluster_and_a_generator_are_gaps_only_where_the_merge_reaches_them(
    argocd, start, tmp_path
):
    start()
    generator = {"git": {"repoURL": URL, "revision": "master", "directories": [{"path": "teams/*"}]}}
    template = {"metadata": {"name": "{{path.basename}}"}, "spec": application("", "{{path}}")["spec"]}
    spec = {"generators": [generator], "template": template}
    far = application("far", "data")
    far["spec"]["destination"]["server"] = "https://127.0.0.1:1"
    more = [manifest(API_VERSION, "ApplicationSet", "argocd", "teams", spec=spec), far]
    request = PullRequest(argocd.repo, argocd.plane, tmp_path)
    request.write("cluster/more.yaml", *more, application("made", "data", source={"plugin": {}}))
    result = request.preview().expect(2)
    assert {gap["resource"] for gap in result.json["gaps"]} == {
        "ApplicationSet argocd/teams",
        "argocd:far",
        "argocd:made",
    }


def test_a_hook_may_have_only_a_generated_name(start):
    request = start()
    hook = {"generateName": "once-", "annotations": {"argocd.argoproj.io/hook": "PreSync"}}
    request.write("data/hook.yaml", config_map(None, "") | {"metadata": hook})
    assert by_name(request.preview(), 0)["ConfigMap/once-"]["hook"]


def test_a_kustomization_beside_a_chart_wins_and_an_unreadable_override_is_a_gap(argocd, start):
    request = start()
    request.write("data/.argocd-source.yaml", "helm: [")
    assert ".argocd-source.yaml cannot be read" in request.preview().expect(2).json["gaps"][0]["reason"]
    request.remove("data/.argocd-source.yaml")
    files = {"kustomization.yaml": [{"resources": ["a.yaml"]}], "a.yaml": [config_map(None, "a")]}
    request.write_all({f"charts/store/{name}": content for name, content in files.items()})
    request.write(
        "cluster/web.yaml", application("web", "charts/store", source={"directory": {"recurse": False}})
    )
    entries = by_name(request.preview(), 1)
    assert entries[f"{CLAIM}/web-data"]["losesData"] and entries["ConfigMap/a"]["verdict"] == "creates"
    if argocd.is_real:  # The stand-in prefers the chart.
        merged(argocd, request, entries)


def test_a_new_label_on_a_cluster_is_a_gap_of_the_application_set_that_goes_by_it(argocd, start):
    def cluster(tier):
        return marked(
            secret("elsewhere", "far", server="https://127.0.0.1:1"),
            {"argocd.argoproj.io/secret-type": "cluster", "tier": tier},
        )

    argocd.api.create(namespace("elsewhere"))
    request = start({"data/far.yaml": [cluster("gold")]})
    template = {"metadata": {"name": "{{name}}"}, "spec": application("", "data")["spec"]}
    spec = {
        "generators": [{"clusters": {"selector": {"matchLabels": {"tier": "gold"}}}}],
        "template": template,
    }
    if not argocd.is_real:  # The stand-in has no such generator, and would crash on it.
        argocd.close()
    argocd.api.create(manifest(API_VERSION, "ApplicationSet", "argocd", "each", spec=spec))
    request.write("data/more.yaml", config_map(None, "more"))
    request.preview().expect(0)
    request.write("data/far.yaml", cluster("tin"))
    assert [gap["resource"] for gap in request.preview().expect(2).json["gaps"]] == [
        "ApplicationSet argocd/each"
    ]
