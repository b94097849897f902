"""What `owners --if-removed` foretells of a Kustomization is what Flux then does."""

from tests.running.commands import faros_migrate
from tests.running.owner_tools import marked
from tests.sandbox.api import wait_for
from tests.sandbox.manifests import config_map, manifest

SOURCE = {"kind": "GitRepository", "name": "root"}
KINDS = ("ConfigMap", "Secret", "Kustomization", "HelmRelease", "HelmChart")


def kustomization(name, **spec):
    spec = {"interval": "1h", "path": name, "prune": True, "sourceRef": SOURCE} | spec
    return manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "default", name, spec=spec)


def helm_release(name):
    spec = {"interval": "1h", "chart": {"spec": {"chart": "chart", "sourceRef": SOURCE}}}
    spec["targetNamespace"] = "kube-public"
    return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "default", name, spec=spec)


def test_deleting_a_kustomization_deletes_through_nested_owners_exactly_what_was_foretold(flux):
    plane, repo = flux.plane, flux.repo
    guarded = marked(
        config_map("default", "guarded"), None, {"kustomize.toolkit.fluxcd.io/prune": "disabled"}
    )
    kept = marked(config_map(None, "{{ .Release.Name }}-kept"), None, {"helm.sh/resource-policy": "keep"})
    repo.write_all(
        {
            "root/all.yaml": [
                kustomization("nested"),
                kustomization("orphan", deletionPolicy="Orphan"),
                guarded,
            ],
            "nested/all.yaml": [helm_release("web"), helm_release("paused"), config_map("default", "nested")],
            "orphan/all.yaml": [config_map("default", "orphan")],
            "chart/Chart.yaml": [{"apiVersion": "v2", "name": "chart", "version": "1.0.0"}],
            "chart/templates/all.yaml": [config_map(None, "{{ .Release.Name }}"), kept],
        }
    )

    def everything():
        return {
            obj["metadata"]["uid"]: obj["metadata"]["name"] for kind in KINDS for obj in plane.api.list(kind)
        }

    flux.add_kustomization("default", "root", "root")
    for kind, names in (("Kustomization", ("nested", "orphan")), ("HelmRelease", ("web", "paused"))):
        for name in names:
            flux.settle(kind, "default", name)
    flux.update("HelmRelease", "default", "paused", suspend=True)
    before = everything()
    asked = (
        "owners",
        "--if-removed",
        "flux-kustomization:default/root",
        "--kubeconfig",
        plane.kubeconfig,
    )
    removal = faros_migrate(*asked, "-o", "json").expect(0).json
    foretold = {each["object"]["uid"] for each in removal["deleted"]}
    flux.delete("Kustomization", "default", "root")
    wait_for(lambda: foretold.isdisjoint(everything()), "the losses", timeout=60)
    assert sorted(before[uid] for uid in before.keys() - everything().keys()) == sorted(
        map(before.get, foretold)
    )
    spared = {each["object"]["name"] for each in removal["kept"]}
    assert spared >= {"guarded", "orphan", "kube-public-web-kept", "kube-public-paused"}
    assert "kube-public-web" in map(before.get, foretold)
