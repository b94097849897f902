"""What `owners` says of one object, against the real collector and owners that really fight over it."""

from tests.running.commands import faros_migrate
from tests.running.owner_tools import helm, write_chart
from tests.sandbox.api import wait_for
from tests.sandbox.manifests import config_map, deployment, manifest, namespace
from tests.sandbox.proxy import Proxy


def owners(server, *args):
    return faros_migrate("owners", "--kubeconfig", server.kubeconfig, *args)


def test_deleting_an_object_deletes_what_was_foretold(plane, tmp_path):
    plane.api.create(namespace("shop"))
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = manifest("v1", "PersistentVolumeClaim", "shop", "data", spec=spec)
    chart = write_chart(tmp_path / "web", deployment("shop", "web"), claim)
    helm(plane, "install", "web", chart, "-n", "shop").expect(0)
    track = plane.api.create(manifest("faros.pusher.com/v1alpha1", "GitTrackObject", "shop", "tracked"))
    reference = {key: track[key] for key in ("apiVersion", "kind")}
    reference |= {key: track["metadata"][key] for key in ("name", "uid")}
    below = config_map("shop", "below")
    plane.api.create(below | {"metadata": below["metadata"] | {"ownerReferences": [reference]}})
    wait_for(lambda: plane.api.list("Pod", "shop"), "a pod")

    said = owners(plane, "pvc/data", "-n", "shop").expect(0)
    assert said.out.startswith("PersistentVolumeClaim shop/data is held by helm:shop/web\n")
    assert "Deleting Namespace shop deletes it." in said.text and len(said.out.splitlines()) <= 10

    def foretold(name, code):
        removal = owners(plane, "--if-removed", name, "-o", "json").expect(code).json
        return sorted(f"{each['object']['kind']}/{each['object']['uid']}" for each in removal["deleted"])

    def everything():
        kinds = ("Deployment", "ReplicaSet", "Pod", "PersistentVolumeClaim", "ConfigMap", "Secret")
        return {f"{kind}/{obj['metadata']['uid']}" for kind in kinds for obj in plane.api.list(kind, "shop")}

    of_the_definition = [
        each.partition("/")[0] for each in foretold("crd/gittrackobjects.faros.pusher.com", 0)
    ]
    assert of_the_definition == ["ConfigMap", "CustomResourceDefinition", "GitTrackObject"]
    before, lost = everything(), foretold("deploy/web", 0)
    assert before <= set(foretold("ns/shop", 1)) and len(lost) == 3
    plane.kubectl("delete", "deploy/web", "-n", "shop")
    wait_for(lambda: everything().isdisjoint(lost), "the losses")
    plane.await_collector()
    assert sorted(before - everything()) == lost


def test_an_object_that_flux_and_helm_fight_over_shows_the_field_and_costs_one_request(flux, tmp_path):
    plane = flux.plane
    chart = write_chart(tmp_path / "web", deployment("default", "web", replicas=0))
    helm(plane, "install", "web", chart, "-n", "default").expect(0)
    flux.repo.write_all({"one/all.yaml": [config_map("default", "calm")], "two/all.yaml": []})
    flux.add_kustomization("default", "one", "one")

    def whole_reads(code):
        with Proxy(plane) as proxy:
            result = owners(proxy, "deploy/web", "-n", "default").expect(code)
            return result, sum("/deployments" in each.path for each in proxy.requests)

    _, without_a_conflict = whole_reads(0)
    wanted = deployment("default", "web", replicas=1)
    flux.repo.write_all({"one/all.yaml": [wanted], "two/all.yaml": [wanted]})
    flux.sync("Kustomization", "default", "one")
    result, with_one = whole_reads(1)
    assert with_one == without_a_conflict + 1 and "changing hands" not in result.text
    assert (
        "They differ in spec.replicas 0 from helm:default/web, 1 from flux-kustomization:default/one."
        in result.text
    )

    flux.add_kustomization("default", "two", "two")
    for name in ("one", "two"):
        flux.sync("Kustomization", "default", name)
        (contest,) = owners(plane, "deploy/web", "-o", "json").expect(1).json["contests"]
        assert (contest["changesHands"], contest["lastWriter"]) == (
            True,
            f"flux-kustomization:default/{name}",
        )
    flux.update("Kustomization", "default", "one", suspend=True)
    assert "changing hands" not in owners(plane, "deploy/web").expect(1).text


def test_applications_that_heal_take_an_object_from_each_other_as_foretold(argocd):
    plane = argocd.plane
    argocd.repo.write_all(
        {f"{name}/all.yaml": [config_map("default", "rates", vat=name)] for name in ("one", "two")}
    )
    for name in ("one", "two"):
        argocd.add_application("argocd", name, name, "default", syncPolicy={"automated": {}})
    (contest,) = owners(plane, "cm/rates", "-o", "json").expect(1).json["contests"]
    assert (contest["changesHands"], contest["lastWriter"]) == (False, "argocd:two")

    for name in ("one", "two"):  # They never settle.
        plane.api.patch(
            "Application", name, "argocd", {"spec": {"syncPolicy": {"automated": {"selfHeal": True}}}}
        )
    said = owners(plane, "cm/rates").expect(1).text
    assert said.startswith("ConfigMap default/rates keeps changing hands between argocd:one and argocd:two")
    for name in ("one", "two"):
        wait_for(
            lambda name=name: plane.api.get("ConfigMap", "rates", "default")["data"]["vat"] == name, name, 60
        )
