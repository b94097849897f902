"""What the copy lacks is a named gap where it bears on the result, and only there."""

import json

import pytest

from tests.running.owner_tools import marked, write_chart, write_dump
from tests.sandbox.api import wait_for
from tests.sandbox.crds import crd
from tests.sandbox.manifests import config_map, deployment, manifest, namespace, secret, service
from tests.sandbox.proxy import Proxy, Reply
from tests.sandbox.webhook import webhook
from tests.situations import losses
from tests.situations.owner_cases import CASES
from tests.situations.rehearsals import at_rest, gaps_in, rehearse, told
from tests.situations.transfers import Kustomization

VERSION = "1.34.3"


def owned(obj, owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
    return marked(obj, ownerReferences=[reference | {key: owner["metadata"][key] for key in ("name", "uid")}])


def create_custom(plane, obj):
    path = f"/apis/{obj['apiVersion']}/namespaces/default/{obj['kind'].lower()}s"
    return wait_for(lambda: plane.api.request_unless_missing("POST", path, obj), obj["kind"])


def test_a_webhook_is_never_called_and_is_a_gap_only_for_its_own_writes(plane, tmp_path):
    for obj in (config_map("default", "rates"), secret("default", "key", key="1")):
        plane.api.create(obj)
    reviews = []
    with webhook(plane, ["secrets"], reviews.append):
        script = "kubectl delete cm rates && kubectl delete validatingwebhookconfiguration policy"
        unseen = rehearse(plane, tmp_path, "-o", "json", "--", "sh", "-c", script).expect(0).json
        # With the network too, the copy's server calls nobody.
        seen = rehearse(
            plane, tmp_path, "--allow-network", "--", "kubectl", "delete", "secret", "key"
        ).expect(2)
    assert told(unseen)["deleted"] == ["ConfigMap default/rates", "ValidatingWebhookConfiguration policy"]
    assert (
        "webhook policy.example.com: It could refuse or change the writes to Secret default/key." in seen.text
    )
    assert "as far as could be rehearsed" in seen.text and not reviews


def test_each_controller_that_would_have_acted_is_named(flux, tmp_path):
    plane = flux.plane
    Kustomization(flux, "edge", config_map("default", "routes")).sync()
    Kustomization(flux, "old", config_map("default", "pruned")).sync()
    plane.api.create(crd("Kiln", VERSION, "example.org/v1"))
    kiln = create_custom(plane, manifest("example.org/v1", "Kiln", "default", "east", status={"hot": True}))
    plane.api.create(owned(config_map("default", "fuel"), kiln))
    pod = deployment("default", "wipe")["spec"]["template"]
    pod["spec"]["restartPolicy"] = "Never"
    job = marked(
        manifest("batch/v1", "Job", "default", "wipe", spec={"template": pod}),
        None,
        {"helm.sh/hook": "pre-install"},
    )
    write_chart(tmp_path / "hooked", job)
    script = """set -e
        kubectl label cm routes fuel a=b
        kubectl label kiln east a=b
        kubectl delete kustomization old -n flux-system --wait=false
        helm install hooked ./hooked --timeout 90s"""
    report = rehearse(plane, tmp_path, "-o", "json", "--", "sh", "-c", script).expect(2).json
    gaps = gaps_in(report)
    assert gaps.pop("kubelet").startswith(
        "No container runs in the copy, so these only seemed to succeed: Pod"
    )
    assert gaps == {
        "controller of kilns.example.org": "It would act on Kiln default/east.",
        "finalizer finalizers.fluxcd.io": "Its controller may do more with Kustomization flux-system/old.",
        "flux-kustomization:flux-system/edge": "Its controller may write ConfigMap default/routes again.",
        "operator:Kiln east": "Its controller may write ConfigMap default/fuel again.",
    }
    assert told(report)["deleted"] == ["Kustomization flux-system/old"]


def test_an_aggregated_api_and_a_conversion_webhook_are_left_out(plane_of, tmp_path):
    plane = plane_of(VERSION, collector=False)
    definition = crd("Kiln", VERSION, "example.org/v1")
    definition["spec"]["versions"].append(
        definition["spec"]["versions"][0] | {"name": "v1beta1", "storage": False}
    )
    plane.api.create(definition)
    create_custom(plane, manifest("example.org/v1", "Kiln", "default", "east"))
    for obj in (namespace("metrics"), service("metrics", "server"), namespace("spare")):
        plane.api.create(obj)
    # The source's own server would dial these, so only its answers have them.
    backend = {"namespace": "metrics", "name": "server", "port": 443}
    conversion = {
        "strategy": "Webhook",
        "webhook": {"clientConfig": {"service": backend}, "conversionReviewVersions": ["v1"]},
    }
    spec = {"group": "metrics.k8s.io", "version": "v1beta1", "service": backend}
    aggregated = {"metadata": {"name": "v1beta1.metrics.k8s.io", "uid": "1"}, "spec": spec}

    def add_them(request, reply):
        if "/apiservices" in request.path or "/customresourcedefinitions" in request.path:
            listed = json.loads(reply.body)
            for item in listed["items"]:
                item["spec"] |= (
                    {"conversion": conversion} if item["metadata"]["name"] == "kilns.example.org" else {}
                )
            return Reply(
                200, listed | {"items": listed["items"] + [aggregated] * ("/apiservices" in request.path)}
            )
        return None

    with Proxy(plane) as proxy:
        proxy.after = add_them
        script = "kubectl get kiln east && kubectl delete ns spare --timeout=90s"
        harmless = ("--allow-deletion", "ns/spare", "--", "sh", "-c", script)
        rehearse([proxy.kubeconfig], tmp_path, *harmless).expect(0)
        script = "kubectl get kilns.v1beta1.example.org && kubectl delete svc server -n metrics"
        report = rehearse([proxy.kubeconfig], tmp_path, "-o", "json", "--", "sh", "-c", script).expect(2).json
    assert gaps_in(report) == {
        "APIService v1beta1.metrics.k8s.io": "It would be down without Service metrics/server.",
        "conversion webhook of kilns.example.org": "The copy converts nothing, which bears on kilns default.",
    }


def test_an_owner_that_could_not_be_read_is_a_gap_and_costs_no_object(plane_of, tmp_path):
    plane = plane_of(VERSION)
    plane.api.create(
        owned(config_map("default", "child"), plane.api.create(secret("default", "parent", a="b")))
    )
    with Proxy(plane) as proxy:
        proxy.before = lambda request: Reply(403) if "/secrets" in request.path else None
        report = rehearse([proxy.kubeconfig], tmp_path, "-o", "json").expect(2).json
    assert report["deleted"] == [] and gaps_in(report).keys() == {"secrets", "ConfigMap default/child"}


def test_what_comes_or_goes_between_two_lists_is_no_loss(plane_of, tmp_path):
    plane = plane_of(VERSION)
    plane.api.create(owned(config_map("default", "child"), plane.api.create(secret("default", "new", a="b"))))
    gone = marked(secret("default", "gone"), uid="gone")
    collected = owned(marked(config_map("default", "collected"), uid="collected"), gone)

    def list_at_another_time(request, reply):
        if request.path.startswith(("/api/v1/secrets?", "/api/v1/configmaps?")):
            listed = json.loads(reply.body)
            return Reply(
                200, listed | {"items": [] if "secrets" in request.path else [*listed["items"], collected]}
            )
        return None

    with Proxy(plane) as proxy:
        proxy.after = list_at_another_time
        command = ("--", "kubectl", "get", "secret/new", "configmap/child")
        report = rehearse([proxy.kubeconfig], tmp_path, "-o", "json", *command).expect(0).json
    assert report["deleted"] == []


def test_dumps_that_lack_a_kind_lose_nothing_for_that(plane_of, tmp_path):
    plane = plane_of(VERSION)
    plane.api.create(deployment("default", "web"))
    kinds = [obj for obj in at_rest(plane).values() if obj["kind"] in ("Deployment", "Pod")]
    assert len(kinds) == 2
    data = losses.volume(tmp_path, "data")
    data["spec"]["claimRef"] = {"namespace": "default", "name": "data", "uid": "1"}
    source = ("--from", write_dump(tmp_path, *kinds, data, config_map("shop", "rates")))
    assert "Give it with --kubernetes" in rehearse(None, tmp_path, *source).expect(2).text
    script = (
        "kubectl label pv data a=b && kubectl delete svc web --ignore-not-found && kubectl delete ns shop"
    )
    report = (
        rehearse(None, tmp_path, *source, "--kubernetes=1.34", "-o=json", "sh", "-c", script).expect(1).json
    )
    assert (report["copied"], list(gaps_in(report))) == (4, ["ReplicaSet", "services"])
    assert told(report)["deleted"] == ["ConfigMap shop/rates", "Namespace shop"]


@pytest.mark.parametrize("version", ["1.21.2", "1.34.3"])
def test_a_dump_that_the_server_cannot_read_is_an_error(tmp_path, version):
    broken = marked(deployment("default", "web", replicas="two"), uid="1")
    result = rehearse(None, tmp_path, "--from", write_dump(tmp_path, broken), "--kubernetes", version).expect(
        2
    )
    assert f"Kubernetes {version} cannot read the copy. Cannot list deployments.apps" in result.text


def test_a_dump_with_workloads_that_have_no_spec_still_shows_what_is_deleted(tmp_path):
    source = ("--from", CASES / "flux-two-kustomizations.json", "--kubernetes=1.34", "-o=json")
    report = rehearse(None, tmp_path, *source, "kubectl", "delete", "deploy", "--all", "-A").expect(1).json
    assert [(each["object"]["name"], len(each["heldBy"])) for each in report["deleted"]] == [("till", 2)]


def test_an_autoscaler_and_the_scheduler_are_named_where_they_would_decide(plane_of, tmp_path):
    plane = plane_of(VERSION)
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
        "maxReplicas": 3,
    }
    plane.api.create(manifest("autoscaling/v1", "HorizontalPodAutoscaler", "default", "web", spec=spec))
    for obj in (
        deployment("default", "web"),
        *(manifest("v1", "Node", None, name) for name in ("one", "two")),
    ):
        plane.api.create(obj)
    script = """for step in one:2 two:3; do
        kubectl cordon ${step%:*} && kubectl scale deploy web --replicas=${step#*:}
        until [ $(kubectl get pods | grep -c Running) = $((${step#*:} - 1)) ]; do sleep 0.2; done
    done"""
    at_rest(plane)
    gaps = gaps_in(rehearse(plane, tmp_path, "-o", "json", "sh", "-c", script).expect(2).json)
    assert gaps.keys() == {"HorizontalPodAutoscaler default/web", "scheduler"}
    assert gaps["scheduler"].count("Pod default/web-") == 1


@pytest.mark.parametrize("version", ["1.17", "1.34"])
def test_what_the_api_server_dials_for_component_statuses_is_no_gap(tmp_path, version):
    dump = write_dump(tmp_path, config_map("default", "rates"))
    flags = "--from", dump, "--kubernetes", version, "-o", "json"
    result = rehearse(None, tmp_path, *flags, "kubectl", "get", "componentstatuses").expect(0)
    assert "scheduler" in result.err and gaps_in(result.json) == {}
