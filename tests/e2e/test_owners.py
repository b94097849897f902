"""`owners` on objects that the real Helm, kubectl and controllers made."""

import json

import pytest

from tests.running.commands import faros_migrate
from tests.running.owner_tools import helm, marked, write_chart
from tests.sandbox import scenarios
from tests.sandbox.api import wait_for
from tests.sandbox.manifests import cluster_role, config_map, deployment, namespace, secret, service
from tests.sandbox.proxy import Proxy, Reply

PASSWORD = "correct-horse-battery"


def entries(result):
    return {f"{e['object']['kind']}/{e['object']['name']}": e for e in result.json["objects"]}


def claims(entry):
    return [(claim["tool"], claim["name"], claim["removalDeletes"]) for claim in entry["claims"]]


def owners(kubeconfig, *args):
    return faros_migrate("owners", "--kubeconfig", kubeconfig, "-o", "json", *args)


@pytest.mark.parametrize(("version", "major"), [("1.17.5", 3), ("1.34.3", 4)])
def test_what_helm_and_kubectl_made_has_the_right_owners(plane_of, tmp_path, version, major):
    plane = plane_of(version)
    plane.start_controllers(extra=("endpoint",))
    plane.api.create(namespace("shop"))
    from_template = {"app.kubernetes.io/managed-by": "Helm", "app.kubernetes.io/instance": "web"}
    web = deployment("shop", "web")
    web["spec"]["template"]["metadata"]["labels"] |= from_template
    kept = marked(secret("shop", "kept", password=PASSWORD), None, {"helm.sh/resource-policy": "keep"})
    shared = config_map(None, "shared")
    chart = write_chart(tmp_path / "web", web, service("shop", "web"), kept, shared, cluster_role("web"))
    helm(plane, "install", "web", chart, "-n", "shop", major=major).expect(0)
    rendered = marked(secret("shop", "rendered", password=PASSWORD), from_template)
    plane.kubectl("apply", "-f", "-", input=json.dumps(rendered))
    plane.kubectl("create", "configmap", "stray", "-n", "shop")
    # The live object does not decide: uninstall reads the policy from the stored manifest.
    plane.kubectl("annotate", "service", "web", "-n", "shop", "helm.sh/resource-policy=keep")
    wait_for(lambda: plane.api.list("Pod", "shop") and plane.api.list("Endpoints", "shop"), "a pod")

    result = owners(plane.kubeconfig).expect(0)
    found = entries(result)
    for name in ("Deployment/web", "Service/web", "ConfigMap/shared", "ClusterRole/web"):
        assert claims(found[name]) == [("helm", "shop/web", True)], name
    assert claims(found["Secret/kept"]) == [("helm", "shop/web", False)]
    assert claims(found["Secret/rendered"]) == [("kubectl", "", False)]
    assert claims(found["ConfigMap/stray"]) == []
    assert sorted(made["kind"] for made in found["Deployment/web"]["generated"]) == ["Pod", "ReplicaSet"]
    assert [made["kind"] for made in found["Service/web"]["generated"]] == ["Endpoints"]
    assert ("helm" in found["Deployment/web"]["fieldManagers"]) == (version != "1.17.5")
    assert kept["data"]["password"] not in result.text

    second = write_chart(tmp_path / "second", shared)
    helm(plane, "install", "second", second, "-n", "shop", "--take-ownership").expect(0)
    plane.kubectl("annotate", "cm", "shared", "-n", "shop", "--overwrite", "meta.helm.sh/release-name=second")
    live = owners(plane.kubeconfig, "-n", "shop").expect(1)
    first = live.json["objects"][0]
    assert (first["object"]["name"], first["conflict"]) == ("shared", True)
    assert claims(first) == [("helm", "shop/second", True), ("helm", "shop/web", True)]
    assert {entry["object"]["namespace"] for entry in live.json["objects"]} == {"shop"}

    dump = plane.kubectl("get", "all,endpoints,configmaps,secrets", "-n", "shop", "-o", "yaml")
    saved = faros_migrate("owners", "--from", "-", "-o", "json", stdin=dump.encode()).expect(1)
    assert {name: claims(entry) for name, entry in entries(saved).items()} == {
        name: claims(entry) for name, entry in entries(live).items()
    }


def test_a_workload_is_claimed_by_its_track_and_nothing_unseen_is_called_clean(cluster):
    scenarios.build(cluster, "single-namespace")
    with Proxy(cluster.plane) as proxy:
        found = entries(owners(proxy.kubeconfig, "-n", "shop").expect(0))
        assert claims(found["Deployment/web"]) == [("faros", "GitTrack gitops/shop", True)]
        assert "no namespace shoop" in owners(proxy.kubeconfig, "-n", "shoop").expect(2).err

        proxy.before = lambda request: Reply(403) if "/secrets" in request.path else None
        blind = owners(proxy.kubeconfig).expect(2).json
        assert (blind["complete"], {gap["resource"] for gap in blind["gaps"]}) == (False, {"secrets"})
        assert proxy.writes == []
