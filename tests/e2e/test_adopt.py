"""Adoptions that go through: the files are merged, the new owner syncs, and nothing that runs has changed."""

import json
import re
from contextlib import closing

import pytest
import yaml

from tests.running.owner_tools import marked
from tests.sandbox.argocd import ArgoCD
from tests.sandbox.flux.programs import install_crds
from tests.sandbox.manifests import config_map, deployment, manifest, secret, service
from tests.situations.adoptions import CHART, site_on
from tests.situations.leaks import MARK, encodings

PASSWORD = f"{MARK}-a,b\\c${{HOME}}$$ {{x}}'\""
HOOK = """\
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-succeeded}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: registry.example.com/a}]}}}
"""
SUMMED = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: summed}
spec:
  replicas: 0
  selector: {matchLabels: {app: summed}}
  template:
    metadata:
      labels: {app: summed}
      annotations:
        checksum/secret: {{ print .Release.Service .Values.auth.password | sha256sum }}
        checksum/config: {{ include (print .Template.BasePath "/all.yaml") . | sha256sum }}
    spec: {containers: [{name: a, image: registry.example.com/a}]}
"""


@pytest.fixture(scope="module")
def site(planes, tmp_path_factory):
    with site_on(planes, tmp_path_factory.mktemp("adopt")) as site:
        yield site


def carried(adoption):
    return {
        (each["object"]["name"], each["field"].rpartition(".")[2]): each["value"] or each["carried"]
        for each in adoption["differences"]
    }


def test_a_drifted_release_is_upgraded_with_no_change_and_survives_a_revert(site):
    listing = "# Ours.\r\nresources:\r\n  - keep.yaml  # Stays.\r\n"
    site.home("web", {"kustomization.yaml": [listing]}, postBuild={"substitute": {"A": "b"}})
    values = {
        "replicaCount": 3,
        "auth": {"password": PASSWORD},
        "cache": {"enabled": True},
        "note": "${HOME} $$",
    }
    site.install("web", "web", site.chart("storefront", whole=True, hook=HOOK), major=4, **values)
    site.kubectl("-n", "web", "scale", "deploy/web", "--replicas=2")
    site.kubectl("-n", "web", "set", "resources", "deploy/web", "--limits=memory=512Mi")
    site.kubectl("-n", "web", "set", "env", "deploy/web", "DEBUG=1")
    site.kubectl("-n", "web", "patch", "cm/web", "-p", '{"data": {"greeting": "hi"}}')
    site.kubectl("-n", "web", "patch", "cm/web-cache", "-p", '{"data": {"size": "128"}}')
    site.kubectl("-n", "web", "rollout", "status", "deploy/web")
    before, out = site.state("web", 2), site.folder / "web-secrets.yaml"
    words = "helm:web/web", "--chart-repo", site.flux.charts_url, "--secrets-out", out

    earlier = len(site.plane.audit_events())
    adoption = site.adopt("web", *words, major=4)
    assert carried(adoption) == {
        ("web", "replicas"): "replicaCount",
        ("web", "memory"): "resources.limits",
        ("web-cache", "size"): "cache.megabytes",
        ("web", "greeting"): "patch",  # As a value it would change the checksum, and so replace the pods.
        ("web", "name"): "patch",
        ("web", "value"): "patch",
    }
    assert [each["id"] for each in adoption["warnings"]] == ["hooks"]
    assert "`faros-migrate adopt helm:web/web --chart-repo" in adoption["beforeMerge"][-3]
    assert [hook["name"] for hook in adoption["hooks"]] == ["migrate"]
    assert (site.repo.path / "web/kustomization.yaml").read_bytes().startswith(listing.encode())
    assert out.stat().st_mode & 0o777 == 0o600
    written = site.changes()
    where = "--to", "flux", "--checkout", site.repo.path, "--path", site.repo.path / "web"
    again = site.run("adopt", *words, *where, "-o", "markdown").expect(0).out
    assert "every file is unchanged" in again
    assert "--checkout . --path web --secrets-out SECRETS_FILE --kubeconfig KUBECONFIG_FILE" in again
    assert [path for path in (site.folder, site.repo.path, site.kubeconfig) if str(path) in again] == []
    assert site.changes() == written
    texts = [
        json.dumps(adoption),
        again,
        *(file.read_text() for file in site.repo.path.glob("web/**/*.yaml")),
    ]
    assert [form for form in encodings(f"{MARK}-") for text in texts if form in text] == []
    requests = site.plane.audit_events()[earlier:]
    assert requests
    assert [event["requestURI"] for event in requests if is_a_write(event)] == []

    site.kubectl("apply", "--server-side", "-f", out)
    site.merge("web")
    release = site.flux.settle("HelmRelease", "web", "web")
    assert release["spec"]["values"]["note"] == "${HOME} $$"
    assert site.api.get("Secret", "sh.helm.release.v1.web.v2", "web")
    assert site.state("web", 2) == before
    assert "flux-helmrelease:web/web" in site.blockers("web", "helm:web/web")["not-adoptable"]
    site.revert("web")
    assert site.flux.get("HelmRelease", "web", "web")["metadata"]["uid"] == release["metadata"]["uid"]
    assert site.state("web", 2) == before


def test_what_any_client_added_is_carried_and_what_a_controller_wrote_is_named(site):
    site.home("edge")
    site.install_kind("example.org", "Gadget")
    backend = {"service": {"name": "edge", "port": {"number": 80}}}
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    gate = {"type": "NodePort", "ports": [{"name": "a", "port": 80}, {"name": "b", "port": 81}]}
    pods = deployment("edge", "node")["spec"]
    pods = {"selector": pods["selector"], "template": pods["template"]}
    specs = {
        ("apps/v1", "DaemonSet", "node"): pods,
        ("networking.k8s.io/v1", "Ingress", "door"): {"defaultBackend": backend},
        ("example.org/v1", "Gadget", "gadget"): {"size": 1, "colour": "red"},
        ("v1", "PersistentVolumeClaim", "disk"): claim,
        ("v1", "Service", "gate"): gate,
    }
    extra = [json.dumps(manifest(*at[:2], "edge", at[2], spec=spec), indent=1) for at, spec in specs.items()]
    site.install("edge", "edge", site.chart("edge"), replicaCount=0, extra=extra)
    ports = site.api.get("Service", "gate", "edge")["spec"]["ports"]
    ports[0]["nodePort"] = 30007
    (container,) = pods["template"]["spec"]["containers"]
    for name, manager, spec in (
        ("ds/node", "k9s", {"template": {"spec": {"containers": [container | {"image": "a:2"}]}}}),
        ("svc/edge", "k9s", {"externalIPs": ["192.0.2.1"]}),
        ("svc/gate", "k9s", {"ports": ports}),
        ("ingress/door", "Mozilla", {"ingressClassName": "public"}),
        ("gadget/gadget", "node-fetch", {"size": 2, "colour": None, "shape": "round"}),
        ("gadget/gadget", "gadget-operator", {"serial": 7}),
        ("pvc/disk", "kube-controller-manager", {"volumeName": "disk"}),
    ):
        site.edit("edge", name, manager, {"spec": spec})
    site.edit("edge", "pvc/disk", "k9s", {"metadata": {"labels": {"backup": "daily"}}})
    # Helm waits for these, and the sandbox runs no controller for either.
    for name, status in (("pvc/disk", {"phase": "Bound"}), ("ds/node", {"observedGeneration": 2})):
        site.kubectl(
            "-n", "edge", "patch", name, "--subresource=status", "-p", json.dumps({"status": status})
        )

    def live():
        return [site.api.get(kind, name, "edge", version)["spec"] for version, kind, name in specs]

    before = site.state("edge", 0), live()
    adoption = site.adopt("edge", "helm:edge/edge", "--chart-repo", site.flux.charts_url)
    assert {(each["field"], each["carried"], *each["managers"]) for each in adoption["differences"]} == {
        (f"spec.template.spec.containers[name={container['name']}].image", "patch", "k9s"),
        ("spec.externalIPs", "patch", "k9s"),
        ("spec.externalTrafficPolicy", "patch", "k9s"),  # The server sets it with an external address.
        ("spec.ports[port=80].nodePort", "patch", "k9s"),
        ("metadata.labels.backup", "patch", "k9s"),
        ("spec.ingressClassName", "patch", "Mozilla"),
        ("spec.size", "patch", "node-fetch"),
        ("spec.shape", "patch", "node-fetch"),
        ("spec.colour", "patch"),
    }
    (warning,) = adoption["warnings"]
    assert warning["id"] == "undeclared"
    assert re.search("edge/gadget has spec.serial, .* by gadget-operator", warning["message"])
    site.merge("edge")
    site.flux.settle("HelmRelease", "edge", "edge")
    assert (site.state("edge", 0), live()) == before


def is_a_write(event):
    return event["verb"] not in ("get", "list", "watch") and "dryRun=All" not in event["requestURI"]


def test_a_tiller_release_with_no_repository_is_vendored_and_keeps_its_heritage(site):
    site.home("orders")
    chart = site.chart("orders", whole=True, publish=False, summed=SUMMED)
    values = {
        "cache": {"enabled": True},
        "auth": {"password": PASSWORD},
        "resources": {"limits": {"cpu": 0.5}},
    }
    site.install_as_tiller("orders", "orders", chart, **values)
    # Tiller summed other texts, since its name is in them.
    sums = {"annotations": {f"checksum/{of}": "5e" * 32 for of in ("secret", "config")}}
    site.edit("orders", "deploy/summed", "tiller", {"spec": {"template": {"metadata": sums}}})
    # An old cluster keeps no field managers.
    site.kubectl("-n", "orders", "set", "env", "deploy/orders", "DEBUG=1")
    site.kubectl("-n", "orders", "rollout", "status", "deploy/orders")
    for name, edit in {
        "deploy/orders": {},
        "cm/orders": {"data": {"added": "1"}},
        "svc/orders": {"spec": {"publishNotReadyAddresses": True}},
        "secret/orders": {"stringData": {"added": f"{MARK}-added"}},
    }.items():
        site.edit("orders", name, "kubectl", {"metadata": {"managedFields": [{}]}} | edit)
    before, out = site.state("orders", 1), site.folder / "orders-secrets.yaml"
    assert "orders 1.2.0" in site.blockers("orders", "tiller:kube-system/orders")["no-chart"]

    adoption = site.adopt("orders", "tiller:kube-system/orders", "--vendor-chart", "--secrets-out", out)
    fields = "heritage", "name", "value", "added", "publishNotReadyAddresses"
    pinned = {("summed", f"checksum/{of}"): "patch" for of in ("secret", "config")}
    assert carried(adoption) == {("orders", field): "patch" for field in fields} | pinned
    (warning,) = adoption["warnings"]
    assert warning["id"] == "undeclared"
    assert "Secret orders/orders has data.added, which" in warning["message"]
    assert (site.repo.path / "charts/orders-orders/charts/cache/templates/settings.yaml").exists()
    site.kubectl("apply", "--server-side", "-f", out)
    site.cut_over(adoption, 3)
    site.merge("orders")
    site.flux.settle("HelmRelease", "orders", "orders")
    site.cut_over(adoption, 0)
    assert site.state("orders", 1) == before
    assert not site.api.get("ConfigMap", "orders.v1", "kube-system")
    site.revert("orders")
    site.flux.sync("HelmRelease", "orders", "orders", check=False)
    assert site.state("orders", 1) == before


def hand_applied(namespace):
    till = deployment(namespace, "till", replicas=2)
    pod = till["spec"]["template"]["spec"]
    pod["volumes"] = [
        {"name": "data", "persistentVolumeClaim": {"claimName": "till"}},
        {"name": "scratch", "emptyDir": {}},
    ]
    pod["containers"][0] |= {"args": ["--home=${HOME}"], "envFrom": [{"secretRef": {"name": "till"}}]}
    headless = service(namespace, "till")
    headless["spec"]["clusterIP"] = "None"
    modes = {"accessModes": ["ReadWriteOnce"], "storageClassName": namespace}
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "till"}
    specs = {
        ("v1", "PersistentVolumeClaim"): modes | {"resources": {"requests": {"storage": "1Gi"}}},
        ("autoscaling/v2", "HorizontalPodAutoscaler"): {"scaleTargetRef": target, "maxReplicas": 5},
        ("networking.k8s.io/v1", "NetworkPolicy"): {"podSelector": {}, "ingress": [{}], "egress": [{}]},
    }
    return [
        *(till, headless, secret(namespace, "till", password=PASSWORD)),
        *(manifest(*kind, namespace, "till", spec=spec) for kind, spec in specs.items()),
    ]


def test_a_hand_applied_deployment_is_taken_in_place_with_its_companions(site):
    site.home("till", postBuild={"substitute": {"A": "b"}})
    site.install_external_secrets()
    site.apply(*hand_applied("till"))
    # As the volume binder does, which the sandbox does not run.
    bound = {
        "metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
        "spec": {"volumeName": "till"},
    }
    site.kubectl(
        "-n", "till", "patch", "pvc/till", "--field-manager=kube-controller-manager", "-p", json.dumps(bound)
    )
    before = site.state("till", 2)

    offer = site.adopt("till", "deploy/till", "-n", "till", "--dry-run")
    assert ([each["id"] for each in offer["warnings"]], site.changes()) == (["companions"], "")
    store = "--secret-store", "ClusterSecretStore/vault"
    adoption = site.adopt("till", "deploy/till", "-n", "till", "--with-companions", *store)
    declared = site.declared("till/till")
    assert declared["Service"]["spec"]["clusterIP"] == "None"
    assert declared["PersistentVolumeClaim"]["spec"]["volumeName"] == "till"
    assert declared["NetworkPolicy"]["spec"]["egress"] == [{}]
    assert declared["ExternalSecret"]["spec"]["target"]["creationPolicy"] == "Orphan"
    assert declared["Deployment"]["spec"].keys() == {"selector", "template"}
    assert "HorizontalPodAutoscaler" in declared
    assert "Secret" not in declared

    assert "--accept" not in adoption["cutOver"][0]
    site.kubectl("-n", "till", "patch", "hpa/till", "-p", '{"spec": {"maxReplicas": 6}}')
    assert "1 field: spec.maxReplicas" in site.cut_over(adoption, 1).text
    site.kubectl("-n", "till", "patch", "hpa/till", "-p", '{"spec": {"maxReplicas": 5}}')
    site.cut_over(adoption, 3)
    site.merge("till")
    site.flux.sync("Kustomization", "flux-system", "till")
    site.cut_over(adoption, 0)
    assert site.state("till", 2) == before
    site.revert("till")
    assert site.state("till", 2) == before


def test_an_application_takes_a_release_over_with_no_change(site):
    site.repo.write("argo/keep.yaml", config_map("argocd", "keep"))
    site.install("news", "news", site.chart("news", hook=HOOK.replace("upgrade", "delete")), greeting="$HOME")
    site.kubectl("-n", "news", "scale", "deploy/news", "--replicas=0")
    before, words = site.state("news", 0), ("helm:news/news", "--chart-repo", site.flux.charts_url)
    with closing(ArgoCD(site.plane, site.repo)) as argocd:
        places = [{"server": "*", "namespace": name} for name in ("argocd", "news")]
        allowed = {"sourceRepos": ["*"], "destinations": places}
        site.api.create(manifest("argoproj.io/v1alpha1", "AppProject", "argocd", "press", spec=allowed))
        policy = {"automated": {"prune": True}}
        argocd.add_application("argocd", "root", "argo", "argocd", project="press", syncPolicy=policy)
        job = re.sub("  annotations.*", "", HOOK)  # Its selector and labels are the server's, and immutable.
        site.install("vault", "vault", site.chart("vault", job=job), auth={"password": PASSWORD})
        site.kubectl("-n", "vault", "set", "env", "deploy/vault", "MODE=test")
        blocked = site.adopt("argo", "helm:vault/vault", *words[1:], to="argocd", code=1)
        assert (carried(blocked), blocked["warnings"]) == ({("vault", "value"): "no"}, [])
        blockers = {each["id"]: f"{each['message']} {each['remedy']}" for each in blocked["blockers"]}
        assert blockers.keys() == {"secret-values", "would-change", "not-permitted"}
        assert "Argo CD cannot patch a chart" in blockers["would-change"]
        assert "Argo CD takes values only from git" in blockers["secret-values"]
        assert "project press, which does not allow the namespace vault." in blockers["not-permitted"]

        site.apply(config_map("news", "loose"))
        adoption = site.adopt("argo", "cm/loose", "-n", "news", to="argocd")
        assert "--accept" not in adoption["cutOver"][0]
        site.cut_over(adoption, 0, "--dry-run")
        site.repo.git("clean", "-fd")
        site.api.delete("ConfigMap", "loose", "news")

        site.repo.write("argo/.argocd-source.yaml", "kustomize: {namePrefix: x-}")
        assert ".argocd-source.yaml" in site.blockers("argo", *words, to="argocd")["no-home"]
        (site.repo.path / "argo/.argocd-source.yaml").unlink()

        adoption = site.adopt("argo", *words, to="argocd")
        assert carried(adoption) == {("news", "replicas"): "replicaCount"}
        assert "Deleting it runs the hooks migrate" in " ".join(adoption["wayBack"])
        application = site.declared("argo")["Application"]
        assert application["spec"]["project"] == "press"
        assert application["spec"]["syncPolicy"]["syncOptions"] == ["FailOnSharedResource=true"]
        assert "ServerSideDiff=true" in application["metadata"]["annotations"].values()
        site.repo.commit("Adopt")
        argocd.refresh("argocd", "root")
        assert argocd.refresh("argocd", "news")["status"]["sync"]["status"] == "Synced"
        assert site.state("news", 0) == before
        site.repo.git("revert", "--no-edit", "HEAD")
        argocd.refresh("argocd", "root")
        assert argocd.get("argocd", "news")
        assert site.state("news", 0) == before


def test_candidates_are_judged_by_object(site):
    site.home("mixed")
    site.install("mixed", "blog", site.chart("blog"), replicaCount=0)
    install_crds(site.api, [yaml.safe_load((CHART / "crds/coupons.yaml").read_text())])
    parent = site.api.create(manifest("example.com/v1", "Coupon", "mixed", "spring"))
    reference = {
        "apiVersion": "example.com/v1",
        "kind": "Coupon",
        "name": "spring",
        "uid": parent["metadata"]["uid"],
    }
    site.api.create(marked(config_map("mixed", "made"), ownerReferences=[reference | {"controller": True}]))
    skipped = marked(deployment("mixed", "skipped", 0), annotations={"faros-migrate/skip": "true"})
    site.apply(
        deployment("mixed", "old", 0), service("mixed", "old"), skipped, deployment("kube-system", "dns", 0)
    )

    listing = site.run("adopt", "-o", "json").expect(0).json
    found = {each["name"]: each for each in listing["candidates"]}
    assert {name for name in found if "mixed" in name or "kube-system/dns" in name} == {
        "helm:mixed/blog",
        "Deployment mixed/old",
        "Other objects in mixed",
    }
    assert [each["kind"] for each in found["Deployment mixed/old"]["companions"]] == ["Service"]
    assert [each["name"] for each in found["Other objects in mixed"]["objects"]] == ["spring"]
    assert [each["name"] for group in listing["operated"] for each in group["objects"]] == ["made"]
    blockers = site.blockers("mixed", "deploy/skipped", "deploy/blog", "cm/keep", "cm/made", "-n", "mixed")
    for cause in ("faros-migrate/skip", "helm:mixed/blog", "flux-kustomization:", "owner reference"):
        assert cause in blockers["not-adoptable"]
    assert "system namespace" in site.blockers("mixed", "deploy/dns")["not-adoptable"]
