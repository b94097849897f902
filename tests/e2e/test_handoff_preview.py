"""What the preview shows, and what blocks a hand-over."""

import json

import pytest

from tests.running.owner_tools import helm, marked, write_chart
from tests.sandbox import runbook, scenarios
from tests.sandbox.manifests import config_map, deployment, manifest, secret, service, track
from tests.sandbox.proxy import Proxy, Reply
from tests.situations.handovers import Handover, accept, cluster_track, mark, notices, teams

FLUX = {"kustomize.toolkit.fluxcd.io/name": "apps", "kustomize.toolkit.fluxcd.io/namespace": "flux-system"}


def changes(plan):
    return {
        (handed["object"]["name"], change["field"]): (change["live"], change["after"])
        for handed in plan["objects"]
        for change in handed["changes"]
    }


def workloads():
    web = deployment("shop", "web", 2)
    web["spec"]["template"]["spec"]["containers"][0] |= {
        "ports": [{"containerPort": 8080}],
        "resources": {"limits": {"cpu": 0.5, "memory": "1024Mi"}},
        "readinessProbe": {"httpGet": {"port": 8080}},
    }
    scaled = deployment("shop", "scaled")
    del scaled["spec"]["replicas"]
    exposed, names = service("shop", "exposed"), service("shop", "names")
    exposed["spec"]["type"] = "NodePort"
    names["spec"]["ports"] = [{"name": p.lower(), "port": 53, "protocol": p} for p in ("TCP", "UDP")]
    login = manifest("v1", "Secret", "shop", "login", stringData={"password": "from-git"})
    return [web, scaled, service("shop", "plain"), exposed, names, login]


@pytest.mark.parametrize("version", ["1.17.5", "1.34.3"])
def test_drift_shows_and_blocks_but_defaults_do_not(cluster_of, tmp_path, version):
    cluster = cluster_of(version)
    cluster_track(cluster, {"all.yaml": workloads()}, "shop")
    runbook.scale(cluster, 0)  # Or it would repair the drift.
    handovers = {to: Handover(cluster, tmp_path, "app", to) for to in ("helm", "flux", "argocd")}
    with Proxy(cluster.plane) as proxy:
        for handover in handovers.values():
            plan = handover.preview("-o", "json", kubeconfig=proxy.kubeconfig).expect(0).json
            assert (changes(plan), len(plan["objects"])) == ({}, 6)
            assert ("kubernetes-too-old" in notices(plan, "warnings")) == (version == "1.17.5")
        assert proxy.writes == [] and list(tmp_path.iterdir()) == []

    cluster.kubectl("set", "resources", "-n", "shop", "deployment/web", "--limits=memory=2Gi")
    cluster.api.patch("Deployment", "web", "shop", {"spec": {"replicas": 3}})
    cluster.api.patch("Secret", "login", "shop", secret("shop", "login", password="by-hand"))
    expected = {
        ("web", "spec.replicas"): (3, 2),
        ("web", "spec.template.spec.containers[name=web].resources.limits.memory"): ("2Gi", "1Gi"),
        ("login", "data.password"): ("***", "***"),
    }
    # Git does not name these replicas. Only Flux would remove them.
    cluster.kubectl("patch", "-n", "shop", "deployment/scaled", "-p", '{"spec":{"replicas":7}}')
    cluster.kubectl("apply", "-f", "-", input=json.dumps(marked(service("shop", "plain"), {"by": "hand"})))
    label = {("plain", "metadata.labels.by"): ("hand", None)}
    removed = {"helm": {}, "argocd": label, "flux": label | {("scaled", "spec.replicas"): (7, 1)}}
    for to, handover in handovers.items():
        plan = handover.preview("-o", "json").expect(1).json
        assert changes(plan) == expected | removed[to]
        assert notices(plan).keys() == {"difference"}
    shown = handovers["helm"].run().expect(1).text
    assert "spec.replicas" in shown and cluster.api.list("ClusterGitTrack")

    cluster.api.patch("Service", "plain", "shop", {"spec": {"ports": [{"port": 81}]}})
    assert notices(handovers["helm"].preview("-o", "json").expect(1).json)["preview-failed"] == {"plain"}


def test_everything_that_blocks_is_reported_together(cluster, tmp_path):
    scenarios.prepare(cluster, "single-namespace")
    misspelt = deployment("shop", "misspelt")
    misspelt["spec"]["replcas"] = 2
    frozen = marked(config_map("shop", "frozen"), None, {"faros.pusher.com/update-strategy": "never"})
    files = {
        "shop/more/all.yaml": [frozen, misspelt, config_map("gitops", "gone"), config_map("gitops", "made")],
        "tools/track.yaml": [
            track("gitops", "shop", "shop", deployKey={"secretName": "deploy-key", "key": "id"})
        ],
    }
    cluster.repo.write_all(files)
    scenarios.start(cluster)
    cluster.add_track("gitops", "nested", "shop/more")
    cluster.settle()
    runbook.scale(cluster, 0)
    cluster.api.delete("ConfigMap", "gone", "gitops")
    mark(cluster, config_map("shop", "web-settings"), labels=FLUX)
    maker = {
        "apiVersion": "db.example.com/v1",
        "kind": "Database",
        "name": "a",
        "uid": "1",
        "controller": True,
    }
    mark(cluster, config_map("gitops", "made"), ownerReferences=[maker])
    cluster.api.patch("GitTrackObject", "service-web", "shop", {"spec": {"data": "e30="}})
    ignored = {"shop/deployment-web": "resource `deployments.apps/v1` ignored globally by flag"}
    cluster.api.patch("GitTrack", "shop", "gitops", {"status": {"ignoredFiles": ignored}})
    handover = Handover(cluster, tmp_path, "gitops/shop", "helm")
    handover.out.mkdir()
    (handover.out / "Chart.yaml").write_text("mine")

    with Proxy(cluster.plane) as proxy:
        proxy.before = lambda request: Reply(403) if "/secrets?" in request.path else None
        plan = (
            handover.preview("-o", "json", "--namespace", "nowhere", kubeconfig=proxy.kubeconfig)
            .expect(1)
            .json
        )
    assert notices(plan) == {
        "claims-unseen": set(),
        "invalid-manifest": {"misspelt"},
        "no-namespace": set(),
        "operator-generated": {"made"},
        "other-owner": {"web-settings"},
        "out-not-empty": set(),
        "overlapping-track": {"nested"},
        "stale-object": {"web"},
        "unreadable-object": {"service-web"},
        "track-in-git": {"shop"},
        "update-strategy": {"frozen"},
        "workload-missing": {"gone"},
    }
    (needs,) = (warning for warning in plan["warnings"] if warning["id"] == "needs-other-track")
    assert "Namespace billing, Namespace shop, which GitTrack gitops/platform" in needs["message"]


def test_the_checkout_is_held_against_what_faros_applies(cluster, tmp_path):
    cluster.repo.write("storefront/extra.json", config_map("shop", "in-json"))
    cluster.repo.write("storefront/theirs.yaml", config_map("billing", "foreign"))
    scenarios.prepare(cluster, "not-impacted")
    scenarios.start(
        cluster,
        image=scenarios.NEW_IMAGE,
        args=["--gittrack-mode=Enabled", "--clustergittrack-mode=Disabled"],
    )
    runbook.scale(cluster, 0)
    flux, argocd = (Handover(cluster, tmp_path, "shop/storefront", to) for to in ("flux", "argocd"))

    def blockers(handover):
        return notices(handover.preview("-o", "json").expect(1).json)

    assert blockers(flux) == {"file-skipped": {"in-json"}, "newly-applied": {"foreign"}}
    assert blockers(argocd) == {"newly-applied": {"foreign"}}
    blind = Handover(cluster, tmp_path, "shop/storefront", "flux", checkout=False).preview("-o", "json").json
    assert notices(blind).keys() == {"no-checkout"}
    assert notices(blind, "warnings").keys() == {"reference-guessed", "tool-missing", "kubernetes-too-old"}
    plan = flux.preview("-o", "json", *accept("file-skipped", "newly-applied")).expect(0).json
    assert [handed["object"]["name"] for handed in plan["objects"] if not handed["claimed"]] == ["in-json"]

    cluster.repo.remove("storefront/theirs.yaml")
    cluster.repo.write("storefront/values.yaml", "replicas: 3\n")
    cluster.repo.write("storefront/web.yaml", deployment("shop", "web", 4), service("shop", "web"))
    assert blockers(flux) == {
        "checkout-differs": {"web"},
        "difference": {"web"},
        "file-fails": set(),
        "file-skipped": {"in-json"},
    }


def test_bad_usage_is_refused_with_the_cause(cluster, tmp_path):
    teams(cluster)
    handover = Handover(cluster, tmp_path, "shop/storefront", "flux")
    assert "shop/storefront" in Handover(cluster, tmp_path, "storefront", "helm").run().expect(2).err
    assert "--name Web" in handover.run("--name", "Web").expect(2).err
    assert "has no folder storefront" in handover.run("--checkout", tmp_path).expect(2).err
    chart = write_chart(tmp_path / "storefront", config_map("shop", "theirs"))
    helm(cluster.plane, "install", "storefront", chart, "-n", "shop").expect(0)
    assert "name-taken" in Handover(cluster, tmp_path, "shop/storefront", "helm").run().expect(1).text
    assert "--yes" in handover.command(*handover.words).expect(2).err
    with Proxy(cluster.plane) as proxy:

        def deny(request):
            asked = json.dumps(request.body)
            if '"verb": "patch"' in asked and '"services"' in asked:
                return Reply(201, {"status": {"allowed": False}})
            return None

        proxy.before = deny
        assert "patch services in shop" in handover.run(kubeconfig=proxy.kubeconfig).expect(1).text
        assert proxy.writes == []
