"""`owners` on a live cluster: an empty one, the cases from bug reports, and what it asks of the server."""

import json
import re

from faros_migrate import api
from faros_migrate.changes.cascade import Forecast
from faros_migrate.changes.removal import foresee
from faros_migrate.owners import survey
from faros_migrate.owners.inventory import Selection, take_inventory
from faros_migrate.tools.registry import parse_owner
from tests.running.commands import faros_migrate
from tests.running.owner_tools import helm_record, marked
from tests.sandbox import scenarios
from tests.sandbox.api import wait_for
from tests.sandbox.crds import crd
from tests.sandbox.manifests import config_map, deployment, manifest, namespace
from tests.sandbox.proxy import Proxy, Reply
from tests.situations.owner_cases import (
    ANSWERS,
    CASES,
    assert_right_answers,
    claims_in,
    make_default_accounts,
    names,
)

VERSION = "1.34.3"
KINDS = {
    "Kustomization": "kustomize.toolkit.fluxcd.io/v1",
    "HelmRelease": "helm.toolkit.fluxcd.io/v2",
    "Application": "argoproj.io/v1alpha1",
    "Certificate": "cert-manager.io/v1",
    "CertificateRequest": "cert-manager.io/v1",
    "Kiln": "c.example.org/v1",
}


def serve(plane, *kinds):
    for kind in kinds:
        definition = crd(kind, VERSION, KINDS[kind])
        definition["spec"]["names"]["shortNames"] = ["ks"] if kind == "Kustomization" else []
        plane.api.create(definition)
    for kind in kinds:
        path = f"/apis/{KINDS[kind]}"
        wait_for(lambda: f'"{kind}"' in json.dumps(plane.api.request_unless_missing("GET", path)), kind)  # noqa: B023
    plane.api.forget_discovery()


def create_like(plane, objects):
    """The objects of a dump, with what the server needs and the dump leaves out."""
    uids, paused = {}, deployment(None, "till")
    paused["spec"]["paused"] = True  # With no collector, its ReplicaSet would outlive the case.
    for obj in objects:
        metadata = obj["metadata"]
        body = obj | {"metadata": {k: v for k, v in metadata.items() if k not in ("uid", "resourceVersion")}}
        for reference in metadata.get("ownerReferences", ()):
            reference["uid"] = uids[reference["uid"]]
        bare = {
            "Deployment": paused,
            "CustomResourceDefinition": crd("Till", VERSION, "example.org/v1"),
        }
        if "namespace" in metadata:
            plane.api.ensure(namespace(metadata["namespace"]))
        uids[metadata["uid"]] = plane.api.create(bare.get(obj["kind"], {}) | body)["metadata"]["uid"]


def test_each_case_gets_its_right_answer_live(plane_of):
    plane = plane_of(VERSION, collector=False)
    serve(plane, *KINDS)
    client = api.connect(str(plane.kubeconfig), qps=0)
    for case in ANSWERS:
        objects = json.loads((CASES / f"{case}.json").read_text())["items"]
        create_like(plane, objects)
        ownership = survey.from_cluster(client)
        removals = {
            owner: foresee(ownership, parse_owner(owner))
            for claims in ANSWERS[case].values()
            for owner, _ in claims
        }
        assert_right_answers(
            case, take_inventory(ownership, Selection(), Forecast(ownership).claims), removals.get
        )
        for obj in objects:
            if place := obj["metadata"].get("namespace"):
                plane.api.delete(obj["kind"], obj["metadata"]["name"], place)


def test_an_empty_cluster_has_nothing_to_report(plane_of, request):
    for version in ("1.17.5", VERSION):
        plane = plane_of(version, collector=False)
        make_default_accounts(request, plane, collector=False)
        wait_for(lambda: plane.api.get("ServiceAccount", "default", "default"), "an account")  # noqa: B023
        found = api.owners(api.connect(str(plane.kubeconfig), qps=0)).objects
        made = {entry.object.name for entry in found if entry.standing != "kubernetes"}
        # The sandbox itself adds Faros's kinds and its user's binding.
        assert {name for name in made if not name.endswith(".faros.pusher.com")} == {"operator"}
        assert len(found) > 100
    system = ("-n", "default", "-n", "kube-system")
    report = faros_migrate("owners", "--kubeconfig", plane.kubeconfig, *system).expect(0).out
    assert report.startswith("Nothing to report") and len(report.splitlines()) < 10


def test_namespaces_objects_dead_owners_and_old_revisions_live(plane_of):
    plane = plane_of(VERSION, collector=False)
    serve(plane, "Kustomization")
    labels = {"kustomize.toolkit.fluxcd.io/name": "gone", "kustomize.toolkit.fluxcd.io/namespace": "a"}
    ledger = marked(config_map("b", "ledger"), None, {"helm.sh/resource-policy": "keep"})
    stored = "\n---\n".join(map(json.dumps, (namespace("b"), ledger)))
    for obj in (
        *map(namespace, "abc"),
        marked(config_map("a", "left"), labels),
        manifest(KINDS["Kustomization"], "Kustomization", "a", "apps"),
        *(helm_record("c", "web", "", number, "superseded") for number in (1, 2)),
        helm_record("c", "web", stored, 3),
        helm_record("c", "cut", json.dumps(config_map("c", "other")), 1, "superseded"),
        ledger,
        config_map("c", "other"),
    ):
        plane.api.create(obj)

    with Proxy(plane) as proxy:
        asked = []
        proxy.before = lambda request: asked.append(request)
        command = ("owners", "--kubeconfig", proxy.kubeconfig, "-o", "json")
        both = faros_migrate(*command, "-n", "a", "-n", "b").expect(0).json["objects"]
        assert {
            entry["object"]["name"]: [(claim["exists"], claim["removalDeletes"]) for claim in entry["claims"]]
            for entry in both
        } == {"left": [(False, False)], "apps": [], "ledger": [(True, True)]}

        client = api.connect(str(proxy.kubeconfig), qps=0)
        assert claims_in(api.owners(client, ["ks/apps", "ns/b"], namespaces="a")).keys() == {
            "Kustomization/apps",
            "Namespace/b",
        }
        assert "ConfigMap/other" in names(api.if_removed(client, "helm:c/cut").deleted)
        whole = [
            each.path
            for each in asked
            if "/secrets" in each.path and "Metadata" not in each.headers["Accept"]
        ]
        assert whole and all(re.search("(?i)superseded|cut.v1|faros-migrate%2Fstate", path) for path in whole)

        proxy.before = lambda request: Reply(403) if "/kustomizations" in request.path else None
        blind = api.owners(client, ["cm/left"])
        assert (blind.exit_code, blind.objects[0].claims[0].exists) == (2, None)
        assert proxy.writes == []


def test_the_blockers_of_plan_go_by_records_and_not_by_marks(cluster_of):
    cluster = scenarios.build(cluster_of(VERSION, collector=False), "cluster-scoped-only")
    serve(cluster.plane, "Kustomization", "Application")
    labels = {"kustomize.toolkit.fluxcd.io/name": "gone", "kustomize.toolkit.fluxcd.io/namespace": "default"}
    cluster.api.create(marked(cluster.faros_manifest("left", replicas=0), labels))
    listed = {"group": "apps", "kind": "StatefulSet", "namespace": "faros-system", "name": "faros"}
    status = {"resources": [listed]}
    cluster.api.create(manifest(KINDS["Application"], "Application", "default", "infra", status=status))
    plan = faros_migrate("plan", "--kubeconfig", cluster.kubeconfig, "-o", "json").expect(1).json
    (managed,) = (each for each in plan["blockers"] if each["id"] == "controller-managed")
    assert "faros-system/faros is managed by argocd infra" in managed["message"]
