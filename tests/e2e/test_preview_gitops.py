"""`preview`, held against what a Kustomization, a HelmRelease and an Application then do."""

from tests.e2e.test_preview import JSON, autoscaler
from tests.running.owner_tools import marked, write_chart
from tests.sandbox.manifests import config_map, deployment, namespace, service
from tests.situations.drifted import apply_with_kubectl, with_spec
from tests.situations.handovers import live
from tests.situations.previews import by_name, happened, preview, shown, state, verdicts


def start(plane):
    """What exists beforehand, and what the owner's manifests have of it."""
    plane.api.create(namespace("shop"))
    apply_with_kubectl(plane, config_map("shop", "text", a="1", extra="2"), autoscaler("web", 9))
    plane.api.create(with_spec(service("shop", "web"), selector={"app": "web", "tier": "old"}))
    plane.api.create(deployment("shop", "web", 3))
    return [config_map("shop", "text", a="2"), service("shop", "web"), deployment("shop", "web", 1)]


def test_a_kustomization_changes_and_prunes_what_it_showed_and_its_rule_spares_the_replicas(flux):
    plane, owner = flux.plane, "flux-kustomization:flux-system/shop"
    wanted = start(plane)
    guarded = marked(
        config_map("shop", "kept"), annotations={"kustomize.toolkit.fluxcd.io/prune": "disabled"}
    )
    dropped = [config_map("shop", "gone"), guarded]
    flux.repo.write("shop/all.yaml", *dropped)
    flux.add_kustomization("flux-system", "shop", "shop", commonMetadata={"labels": {"team": "shop"}})
    before = state(plane, wanted)

    entries = by_name(preview(plane, wanted, owner, *JSON), 1)
    assert verdicts(entries, "adopts") == {"ConfigMap/gone": "deletes", "ConfigMap/kept": "keeps"}
    flux.repo.write("shop/all.yaml", *wanted)
    flux.sync("Kustomization", "flux-system", "shop")
    assert shown(entries) == happened(before, state(plane, wanted))
    assert [bool(live(plane, each)) for each in dropped] == [False, True]

    plane.api.patch("Deployment", "web", "shop", {"spec": {"replicas": 4}})
    flux.update("Kustomization", "flux-system", "shop", **entries["Deployment/web"]["ignoreRule"]["spec"])
    assert live(plane, wanted[2])["spec"]["replicas"] == 4
    assert "changes its manifests by patches" in preview(plane, wanted, owner).expect(2).text


def test_a_helm_release_changes_what_it_showed_at_its_install_and_at_an_upgrade(flux):
    plane, owner = flux.plane, "flux-helmrelease:shop/web"
    wanted = start(plane)

    def commit(manifests):
        write_chart(flux.repo.path / "web", *manifests)
        flux.repo.write("revision.yaml", *manifests)

    before, entries = state(plane, wanted), by_name(preview(plane, wanted, owner, *JSON), 1)
    assert set(verdicts(entries).values()) == {"adopts"}
    (rule,) = entries["Deployment/web"]["ignoreRule"]["spec"]["driftDetection"]["ignore"]
    assert rule["paths"] == ["/spec/replicas"] and rule["target"]["name"] == "web"
    commit(wanted)
    flux.add_helm_release("shop", "web", "web", install={"disableWait": True}, upgrade={"disableWait": True})
    assert shown(entries) == happened(before, state(plane, wanted))

    fewer = [config_map("shop", "text", b="1"), wanted[2]]
    before, entries = state(plane, wanted), by_name(preview(plane, fewer, owner, *JSON), 0)
    assert verdicts(entries, "keeps") == {"Service/web": "deletes"}
    commit(fewer)
    flux.sync("HelmRelease", "shop", "web")
    assert shown(entries) == happened(before, state(plane, wanted)) and not live(plane, wanted[1])
    assert by_name(preview(plane, fewer, "helm:shop/other", *JSON), 1)["ConfigMap/text"]["takenFrom"] == [
        owner
    ]


def test_an_application_changes_and_prunes_what_it_showed(argocd):
    plane = argocd.plane
    wanted, gone = start(plane), config_map("shop", "gone")
    argocd.repo.write("shop/all.yaml", gone)
    argocd.add_application("argocd", "till", "shop", "shop")
    argocd.sync("argocd", "till")
    before = state(plane, wanted)

    placeless = [each | {"metadata": {"name": each["metadata"]["name"]}} for each in wanted]
    entries = by_name(preview(plane, placeless, "argocd:till", *JSON), 1)
    assert verdicts(entries, "adopts") == {"ConfigMap/gone": "deletes"}
    (rule,) = entries["Deployment/web"]["ignoreRule"]["spec"]["ignoreDifferences"]
    named = {"group": "apps", "kind": "Deployment", "namespace": "shop", "name": "web"}
    assert rule == named | {"jsonPointers": ["/spec/replicas"]}
    argocd.repo.write("shop/all.yaml", *placeless)
    argocd.sync("argocd", "till", prune=True)
    assert shown(entries) == happened(before, state(plane, wanted)) and not live(plane, gone)
