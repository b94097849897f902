"""The sandbox's Flux does what the real controllers were recorded doing. It passes with FLUX_BINARIES too."""

import json
from pathlib import Path

from tests.running.owner_tools import helm
from tests.sandbox import manifests
from tests.sandbox.api import identity
from tests.sandbox.flux.controller import condition, path_of

CAPTURES = Path(__file__).parents[1] / "captures" / "flux"
HOME = "flux-system"
GUARD = "kustomize.toolkit.fluxcd.io/prune"
OWNERS = ("Kustomization", "HelmRelease")
KINDS = ("ConfigMap", "Deployment", "Secret", "Service", "ServiceAccount")


def test_the_controllers_leave_what_the_real_ones_were_recorded_leaving(flux):
    """The cases share a cluster, since installing Flux takes longer than most of them."""
    for name in ("if-not-present", "kubectl-managers", "no-managers", "atomic-fields"):
        first_two_syncs(Case(flux, name))
    between_kustomizations(Case(flux, "between-kustomizations"))
    prune_guard(Case(flux, "prune-guard"))
    helm_release_adopted(Case(flux, "helm-release-adopted"))
    helm_target_namespace(Case(flux, "helm-target-namespace"))


def first_two_syncs(case):
    case.restore("before")
    case.commit(case.name, "app")
    case.flux.add_kustomization(HOME, case.name, case.name)
    case.expect("sync-1")
    case.flux.sync("Kustomization", HOME, case.name)
    case.expect("sync-2")


def between_kustomizations(case):
    case.commit("old", "0-old/app")
    case.flux.add_kustomization(HOME, "old", "old")
    case.expect("before")
    case.commit("new", "1-new/app")
    case.flux.add_kustomization(HOME, "new", "new")
    case.expect("1-both-list-them")
    for folder, state in (("2-old", "2-old-drops-first-and-retakes-second"), ("3-old", "3-old-drops-second")):
        case.commit("old", f"{folder}/app")
        case.flux.sync("Kustomization", HOME, "old")
        case.expect(state)
    case.flux.sync("Kustomization", HOME, "new")
    case.expect("4-new-recreates-second")


def prune_guard(case):
    flux, name = case.flux, case.name
    annotate = "annotate", "configmap", f"--namespace={name}"
    case.commit(name, "0-all/app")
    flux.add_kustomization(HOME, name, name)
    flux.plane.kubectl(*annotate, "by-kubectl", f"{GUARD}=disabled")
    flux.plane.kubectl(*annotate, "by-operator", f"{GUARD}=disabled", "--field-manager=operator")
    case.expect("before")
    flux.sync("Kustomization", HOME, name)
    case.expect("1-synced-unchanged")
    flux.plane.kubectl(*annotate, "by-kubectl-late", f"{GUARD}=disabled")
    case.expect("2-late-one-annotated")
    case.commit(name, "3-dropped/app")
    flux.sync("Kustomization", HOME, name)
    case.expect("3-dropped-from-git")


def helm_release_adopted(case):
    flux, namespace = case.flux, f"--namespace={case.name}"
    helm(flux.plane, "install", "web", case.folder / "git" / "chart", namespace).expect(0)
    flux.plane.kubectl("scale", "deployment/web", "--replicas=3", namespace)
    flux.plane.kubectl("set", "resources", "deployment/web", "--limits=memory=512Mi", namespace)
    flux.plane.kubectl("set", "env", "deployment/web", "X=1", namespace)
    case.add_helm_release(case.name)
    case.expect("sync-1")
    flux.sync("HelmRelease", case.name, "web")
    case.expect("sync-1")


def helm_target_namespace(case):
    case.add_helm_release(HOME, targetNamespace=case.name)
    case.expect("sync-1")
    assert case.flux.api.list("Secret", case.name) == []


class Case:
    def __init__(self, flux, name):
        self.flux, self.name, self.folder = flux, name, CAPTURES / name
        self._uids = {}
        flux.api.ensure(manifests.namespace(name))

    def captured(self, state):
        """With each Service's address moved into the sandbox's range."""
        return json.loads((self.folder / f"{state}.json").read_text().replace('"10.96.', '"127.96.'))["items"]

    def commit(self, path, folder):
        self.flux.repo.write(
            f"{path}/objects.yaml", (self.folder / "git" / folder / "objects.yaml").read_text()
        )

    def add_helm_release(self, namespace, **spec):
        self.flux.add_helm_repository(namespace, "charts", self.folder / "git" / "chart")
        source = {"kind": "HelmRepository", "name": "charts"}
        self.flux.add_helm_release(namespace, "web", "app", "1.0.0", source, **spec)

    def restore(self, state):
        for obj in self.captured(state):
            metadata = obj["metadata"]
            # A list with one empty entry is how a client says "no managers".
            managers, uid = metadata.pop("managedFields", [{}]), metadata.pop("uid")
            del metadata["resourceVersion"]
            self._uids[uid] = self.flux.api.create(obj)["metadata"]["uid"]
            patch = {"metadata": {"managedFields": managers}}
            self.flux.api.request("PATCH", path_of(self.flux.api, obj), patch)

    def expect(self, state):
        captured = self.captured(state)
        wanted = {identity(obj): obj for obj in captured if obj["kind"] in (*KINDS, *OWNERS)}
        live = {identity(obj): obj for kind in KINDS for obj in self.flux.api.list(kind, self.name)}
        live |= {key: self.flux.api.get(key[0], key[2], key[1]) for key in wanted.keys() - live.keys()}
        where = f"{self.name}/{state}"
        assert live.keys() == wanted.keys(), where
        for key, obj in wanted.items():
            assert essence(live[key]) == essence(obj), f"{where}: {key}"
            uid = live[key]["metadata"]["uid"]
            assert self._uids.setdefault(obj["metadata"]["uid"], uid) == uid, f"{where}: {key} was replaced"
        assert len(set(self._uids.values())) == len(self._uids), f"{where}: an object was not replaced"


def essence(obj):
    """All but what differs from run to run, or comes from Kubernetes' own controllers."""
    if not obj:
        return None
    metadata = obj["metadata"]
    if obj["kind"] in OWNERS:
        status = obj["status"]
        fields = (
            "action",
            "name",
            "namespace",
            "version",
            "status",
            "chartName",
            "chartVersion",
            "configDigest",
        )
        history = status["history"] if obj["kind"] == "HelmRelease" else []
        return {
            "finalizers": metadata["finalizers"],
            "conditions": {
                found["type"]: (found["status"], found["reason"]) for found in status["conditions"]
            },
            "inventory": sorted(map(json.dumps, status["inventory"]["entries"])),
            "history": [[snapshot[field] for field in fields] for snapshot in history],
            "storage": (status.get("storageNamespace"), status.get("helmChart")),
            "message": condition(obj, "Ready")["message"].partition("@sha1:")[0],
        }
    varying = "deployment.kubernetes.io/revision", "modifiedAt", "createdAt"
    marks = metadata.get("labels", {}) | metadata.get("annotations", {})
    managers = {
        (entry["manager"], entry["operation"], entry.get("subresource"))
        for entry in metadata.get("managedFields", [])
        if entry["manager"] != "kube-controller-manager"
    }
    body = {} if obj["kind"] == "Secret" else obj | {"metadata": None, "status": None}
    marks = {key: value for key, value in marks.items() if key not in varying}
    return body | {"marks": marks, "finalizers": metadata.get("finalizers"), "managers": managers}
