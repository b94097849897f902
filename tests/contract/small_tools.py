"""Drivers for the other tools. Those that have no program here get their records and marks by hand."""

import base64
import gzip
import json
import subprocess

import yaml

from tests.contract.driver import Driver
from tests.running.owner_tools import marked, tiller_record
from tests.sandbox.crds import crd
from tests.sandbox.flux.programs import install_crds
from tests.sandbox.manifests import NEW_IMAGE, config_map, deployment, manifest
from tests.situations.transfers import HOME, write_manifests


class Kubectl(Driver):
    tool = owner = "kubectl"
    forecast, takes_objects = "kept", True

    def apply(self, *manifests, flags=()):
        words = "apply", "-n", HOME, "-f", write_manifests(self.folder / "applied.yaml", *manifests), *flags
        command = [self.plane.bin / "kubectl", *words, "--kubeconfig", self.plane.kubeconfig]
        subprocess.run(
            command, env={"HOME": str(self.plane.directory), "KUBECTL_APPLYSET": "true"}, check=True
        )


class ApplySet(Kubectl):
    tool, forecast, holds_copies, takes_objects = "applyset", "deleted", True, False

    @property
    def owner(self):
        parent = self.api.get("Secret", self.name, HOME)
        return f"applyset:{parent['metadata']['labels']['applyset.kubernetes.io/id']}"

    def apply(self, *manifests):
        super().apply(*manifests, flags=["--prune", f"--applyset={self.name}"])

    def remove(self):
        """kubectl refuses to apply nothing."""
        self.apply(config_map(HOME, "placeholder"))


class FluxV1(Kubectl):
    tool = owner = "flux-v1"
    blocker, holds_copies, takes_objects = "unsupported-owner", True, False

    def apply(self, *manifests):
        super().apply(*(marked(each, {"fluxcd.io/sync-gc-mark": "sha256.8mQpRlJ0"}) for each in manifests))


class Tiller(Driver):
    tool, owner, records = "tiller", "tiller:kube-system/core", "configmaps"
    keep = {"helm.sh/resource-policy": "keep"}

    def apply(self, *manifests):
        server = marked(deployment("kube-system", "tiller-deploy"), {"app": "helm", "name": "tiller"})
        for obj in (server, tiller_record(HOME, "core", yaml.safe_dump_all(manifests)), *manifests):
            self.api.create(obj)

    def remove(self):
        """As `helm delete`, which goes by the stored manifest alone."""
        stored = self.api.get("ConfigMap", "core.v1", "kube-system")["data"]["release"]
        release = gzip.decompress(base64.b64decode(stored))
        text = release[release.index(b"apiVersion") : release.rindex(b"\n")]
        for obj in filter(None, yaml.safe_load_all(text)):
            if not self.keep.keys() & obj["metadata"].get("annotations", {}).keys():
                self.api.delete(obj["kind"], obj["metadata"]["name"], HOME)

    def spec(self):
        return self.api.get("Deployment", "tiller-deploy", "kube-system")["spec"]

    def is_suspended(self):
        return self.spec()["replicas"] == 0

    def corrupt(self):
        self.api.patch("ConfigMap", "core.v1", "kube-system", {"data": {"release": "damaged"}})

    def stall(self):
        self.api.create(tiller_record(HOME, "core", "", version=2, status="PENDING_UPGRADE"))


class Faros(Driver):
    tool, owner, records = "faros", f"faros:GitTrack {HOME}/core", "gittracks"
    fixture, blocker = "cluster", "unsupported-owner"

    def apply(self, *manifests):
        self.repo.write("core/all.yaml", *manifests)
        self.sandbox.add_track(HOME, "core", "core")
        self.sandbox.add_faros(image=NEW_IMAGE, args=["--gittrack-mode=Enabled"])
        self.sandbox.settle()

    def remove(self):
        self.api.delete("GitTrack", "core", HOME)


class Operator(Driver):
    tool, owner, records = "operator", f"operator:Database {HOME}/core", "databases"
    blocker = "generated-object"

    def apply(self, *manifests):
        install_crds(self.api, [crd("Database", self.plane.version, "example.com/v1")])
        parent = self.api.create(manifest("example.com/v1", "Database", HOME, "core"))
        reference = {key: parent[key] for key in ("apiVersion", "kind")}
        reference |= {"name": "core", "uid": parent["metadata"]["uid"], "controller": True}
        for obj in manifests:
            self.api.create(marked(obj, {"example.com/database": "core"}, ownerReferences=[reference]))

    def remove(self):
        self.api.delete("Database", "core", HOME)
        self.plane.restart_controllers()  # The collector looks for new kinds only every 30 s.


class Kapp(Driver):
    tool, owner, records, blocker = "kapp", "kapp:core", "configmaps", "unsupported-owner"
    keep = {"kapp.k14s.io/delete-strategy": "orphan"}

    def apply(self, *manifests):
        spec = json.dumps({"labelKey": "kapp.k14s.io/app", "labelValue": "1700000000"})
        self.api.create(marked(config_map(HOME, "core", spec=spec), {"kapp.k14s.io/is-app": ""}))
        for obj in manifests:
            identity = {"kapp.k14s.io/identity": f"v1;{HOME}//{obj['kind']}/{obj['metadata']['name']};v1"}
            annotations = obj["metadata"].get("annotations", {}) | identity
            self.api.create(marked(obj, {"kapp.k14s.io/app": "1700000000"}, annotations))

    def corrupt(self):
        self.api.patch("ConfigMap", "core", HOME, {"data": {"spec": "damaged"}})


class Terraform(Driver):
    tool, owner, forecast, blocker = "other", "other:terraform", "unknown", "other-manager"

    def apply(self, *manifests):
        for obj in manifests:
            self.api.request(
                "POST", self.api.resource(obj["kind"]).path(HOME) + "?fieldManager=Terraform", obj
            )
