"""`preview`, held against what the real Helm and kubectl then do."""

import shlex

import pytest
import yaml

from tests.running.commands import ROOT
from tests.running.owner_tools import helm, marked, write_chart
from tests.sandbox import crds
from tests.sandbox.api import wait_for
from tests.sandbox.manifests import (
    cluster_role,
    cluster_role_binding,
    config_map,
    deployment,
    manifest,
    namespace,
    secret,
    service,
)
from tests.sandbox.proxy import Proxy
from tests.situations.drifted import apply_with_kubectl, env, with_container, with_spec
from tests.situations.handovers import live
from tests.situations.previews import by_name, happened, preview, shown, state, verdicts

VERSION = "1.34.3"
JSON = "-o", "json", "--show-values"
KEEP = {"helm.sh/resource-policy": "keep"}


@pytest.fixture
def plane(plane_of):
    plane = plane_of(VERSION)
    plane.api.create(namespace("shop"))
    plane.api.create(crds.crd("Database", VERSION, "db.example.com/v1"))
    wait_for(lambda: plane.api.request_unless_missing("GET", "/apis/db.example.com/v1"), "the Database kind")
    return plane


def database(name, **spec):
    return manifest("db.example.com/v1", "Database", "shop", name, spec=spec)


def autoscaler(name, most):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
    spec = {"scaleTargetRef": target, "maxReplicas": most}
    return manifest("autoscaling/v1", "HorizontalPodAutoscaler", "shop", name, spec=spec)


def release(plane, folder, name, manifests, *flags, major=3):
    chart = write_chart(folder / name, *manifests)
    return helm(plane, "upgrade", "--install", name, chart, "-n", "shop", *flags, major=major)


def test_of_23_objects_it_names_the_four_that_exist_and_the_fields_that_helm_then_changes(plane, tmp_path):
    storage = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    api, gateway = deployment("shop", "api", 2), with_spec(service("shop", "gateway"), type="NodePort")
    chart = [api, autoscaler("api", 5), gateway, secret("shop", "db", password="from-the-chart")]
    chart += [manifest("v1", "PersistentVolumeClaim", None, "uploads", spec=storage), cluster_role("ledger")]
    chart += [config_map(None, f"settings-{at}") for at in range(9)]
    chart += [make(None, f"worker-{at}") for at in range(4) for make in (deployment, service)]
    assert len(chart) == 23

    apply_with_kubectl(plane, autoscaler("api", 17))
    plane.api.create(marked(api, {"team": "pay"}))
    release(plane, tmp_path, "edge", [with_spec(gateway, selector={"app": "edge", "tier": "web"})]).expect(0)
    parent = plane.api.create(database("orders"))
    reference = {key: parent[key] for key in ("apiVersion", "kind")} | {"name": "orders", "controller": True}
    made = secret("shop", "db", password="from-the-operator")
    plane.api.create(marked(made, ownerReferences=[reference | {"uid": parent["metadata"]["uid"]}]))
    rendered = helm(plane, "template", "ledger", write_chart(tmp_path / "ledger", *chart), "-n", "shop").out
    before = state(plane, chart[:4])

    with Proxy(plane) as proxy:
        result = preview(plane, rendered, "helm:shop/ledger", *JSON, kubeconfig=proxy.kubeconfig)
        assert not proxy.writes and not [each for each in proxy.requests if "/pods" in each.path]
    entries = by_name(result, 1)
    assert len(entries) == 23 and result.json["complete"] and state(plane, chart[:4]) == before
    assert verdicts(entries, "creates") == {
        "Deployment/api": "adopts",
        "HorizontalPodAutoscaler/api": "adopts",
        "Service/gateway": "takes",
        "Secret/db": "generated",
    }
    assert [
        claim["owner"] for name in ("Service/gateway", "Secret/db") for claim in entries[name]["claims"]
    ] == [
        "helm:shop/edge",
        "operator:Database shop/orders",
    ]
    assert {name: entry["keepPolicy"] for name, entry in entries.items() if entry["keepPolicy"]} == {
        "PersistentVolumeClaim/uploads": KEEP
    }
    assert entries["Deployment/api"]["controlled"] == [
        {"field": "spec.replicas", "by": "HorizontalPodAutoscaler shop/api"}
    ]
    assert "another result for spec.selector.tier" in " ".join(entries["Service/gateway"]["caveats"])
    (conflict,) = entries["HorizontalPodAutoscaler/api"]["caveats"]
    assert "conflict with kubectl-client-side-apply over spec.maxReplicas" in conflict

    page = preview(plane, rendered, "helm:shop/ledger").expect(1)
    assert "spec.maxReplicas: 17 → 5" in page.text and "worker" not in page.text
    (command,) = (line for line in page.out.splitlines() if "faros-migrate transfer" in line)
    words = shlex.split(command)
    assert set(words[2:5]) == {
        "deployment.apps/api",
        "horizontalpodautoscaler.autoscaling/api",
        "service/gateway",
    }
    assert words[5:11] == ["-n", "shop", "--to", "helm:shop/ledger", "--manifests", "-"]

    release(plane, tmp_path, "ledger", chart, "--take-ownership").expect(0)
    assert shown(entries) == happened(before, state(plane, chart[:4])) and len(shown(entries)) == 3


def revisions():
    """Two versions of some objects. Most of the edits are valid only if all is removed in the same write."""
    probe, source = {"httpGet": {"port": 80}}, {"fieldRef": {"fieldPath": "metadata.name"}}
    ports = [{"name": "http", "containerPort": number} for number in (80, 8080)]
    old = with_container("web", env=env("A", "B", "C"), ports=ports[:1], readinessProbe=probe, args=["-v"])
    variables = [*env("A"), {"name": "B", "valueFrom": source}]
    new = with_container("web", env=variables, ports=ports[1:], readinessProbe={"tcpSocket": {"port": 80}})
    old["spec"]["template"]["spec"]["volumes"] = [{"name": "data", "hostPath": {"path": "/data"}}]
    new["spec"]["template"]["spec"]["volumes"] = [{"name": "data", "emptyDir": {"medium": "Memory"}}]
    exposed = with_spec(service("shop", "web"), ports=[{"name": "http", "port": 80}])
    return zip(
        (marked(old, {"tier": "old"}), new),
        (exposed, with_spec(exposed, ports=[{"name": "http", "port": 81}])),
        (config_map("shop", "text", a="1", b="2"), config_map("shop", "text", a="1")),
        (database("orders", size=1, zone="a", tier="x"), database("orders", size=2, tier="x")),
        strict=True,
    )


def drift(plane):
    plane.api.patch("ConfigMap", "text", "shop", {"data": {"a": "by hand", "c": "by hand"}})
    plane.api.patch("Database", "orders", "shop", {"spec": {"tier": "by hand"}})


@pytest.mark.parametrize("major", [3, 4])
def test_an_upgrade_changes_and_deletes_what_it_showed(plane, tmp_path, major):
    old, new = revisions()
    dropped = [config_map("shop", "gone"), marked(config_map("shop", "kept"), annotations=KEEP)]
    release(plane, tmp_path, "web", [*old, *dropped], major=major).expect(0)
    assert shown(by_name(preview(plane, [*old, *dropped], "helm:shop/web", *JSON), 0)) == {}
    drift(plane)
    before = state(plane, new)

    entries = by_name(preview(plane, new, "helm:shop/web", *JSON), 0)
    assert verdicts(entries, "keeps") == {"ConfigMap/gone": "deletes"} and "ConfigMap/kept" in entries
    if major == 3:
        assert "leaves spec.tier unlike the chart" in entries["Database/orders"]["caveats"][0]
    else:
        assert "over data.a" in entries["ConfigMap/text"]["caveats"][0]
    release(plane, tmp_path, "web", new, *["--force-conflicts"] * (major == 4), major=major).expect(0)
    assert shown(entries) == happened(before, state(plane, new))
    assert [bool(live(plane, each)) for each in dropped] == [False, True]


def test_kubectl_changes_what_it_showed_and_a_refusal_fails_the_gate(plane):
    old, new = revisions()
    apply_with_kubectl(plane, *old)
    drift(plane)
    new[0]["spec"]["strategy"] = {"type": "Recreate"}
    before = state(plane, new)
    entries = by_name(preview(plane, new, "kubectl", *JSON), 0)
    apply_with_kubectl(plane, *new)
    assert shown(entries) == happened(before, state(plane, new)) and not verdicts(entries, "keeps")

    new[0]["spec"]["selector"]["matchLabels"] = new[0]["spec"]["template"]["metadata"]["labels"] = {"a": "b"}
    bad = [new[0], with_spec(new[1], tpye="NodePort"), manifest("example.com/v1", "Widget", "shop", "one")]
    failures = [entry["failure"] for entry in by_name(preview(plane, bad, "kubectl", *JSON), 1).values()]
    causes = "field is immutable", "unknown field spec.tpye", "does not serve Widget"
    assert [cause in failure for cause, failure in zip(causes, failures, strict=True)] == [True] * 3

    unborn = manifest("v1", "ConfigMap", "shop", "unborn", data={"port": 8080})
    assert "cannot unmarshal number" in preview(plane, [unborn], "kubectl").expect(1).text
    kind = crds.crd("Widget", VERSION, "example.com/v1")
    assert "could not validate 1 new object" in preview(plane, [kind, bad[2]], "kubectl").expect(0).text


def test_deleting_what_is_another_owners_fails_the_gate(plane, tmp_path):
    own, promised, hook = (config_map("shop", name) for name in ("own", "promised", "hook"))
    release(plane, tmp_path, "base", [own, promised, namespace("team")]).expect(0)
    release(plane, tmp_path, "guest", [config_map("team", "guest")]).expect(0)
    plane.api.create(hook)
    stamp = {"annotations": {"meta.helm.sh/release-name": "guest"}}
    plane.api.patch("ConfigMap", "promised", "shop", {"metadata": stamp})

    wanted = [own, marked(hook, annotations={"helm.sh/hook": "pre-upgrade"})]
    entries = by_name(preview(plane, wanted, "helm:shop/base", *JSON), 1)
    deleted = {name: entry for name, entry in entries.items() if entry["verdict"] == "deletes"}
    assert {name: (entry["changesOwner"], entry["takenFrom"]) for name, entry in deleted.items()} == {
        "ConfigMap/hook": (True, []),
        "ConfigMap/promised": (True, ["helm:shop/guest"]),
        "Namespace/team": (False, []),
        "ConfigMap/guest": (True, ["helm:shop/guest"]),
    }


def test_the_shipped_roles_suffice_and_a_user_with_less_is_never_told_that_all_is_well(plane, tmp_path):
    wanted = [deployment("shop", "web"), *(config_map("shop", f"text-{at}") for at in range(20))]
    release(plane, tmp_path, "web", [*wanted, config_map("shop", "dropped")]).expect(0)
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["watch"]}]
    wanted += [
        config_map("shop", "new"),
        manifest("rbac.authorization.k8s.io/v1", "Role", "shop", "new", rules=rules),
    ]
    records, objects = yaml.safe_load_all((ROOT / "rbac/faros-migrate-preview.yaml").read_text())
    user = {"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": "limited"}

    def grant(role, place, verb, resource):
        name = role["metadata"]["name"]
        plane.api.create(role)
        binding = cluster_role_binding(name, name, user)
        plane.api.create(marked(binding, namespace=place) | {"kind": "RoleBinding"} if place else binding)
        question = {"verb": verb, "resource": resource, "namespace": place}
        review = {"spec": {"user": "limited", "resourceAttributes": question}}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        wait_for(lambda: plane.api.request("POST", path, review)["status"]["allowed"], name)
        return preview(plane, wanted, "helm:shop/web", *JSON, kubeconfig=plane.kubeconfig_for("limited"))

    blind = grant(records, "", "list", "secrets")
    entries = by_name(blind, 2)
    assert {"Deployment shop/web", "ConfigMap shop/new"} <= {gap["resource"] for gap in blind.json["gaps"]}
    assert not any(entry["previewed"] for entry in entries.values() if entry["file"])
    entries = by_name(grant(objects, "shop", "patch", "configmaps"), 0)
    assert verdicts(entries, "keeps") == {
        "ConfigMap/new": "creates",
        "Role/new": "creates",
        "ConfigMap/dropped": "deletes",
    }
