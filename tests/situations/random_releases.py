"""Helm releases with each feature that bears on what an uninstall deletes."""

import yaml

from tests.running.owner_tools import helm, marked, write_chart
from tests.sandbox.api import wait_for
from tests.sandbox.crds import crd
from tests.sandbox.manifests import cluster_role, config_map, deployment, manifest, namespace, service

VERSION = "1.34.3"
POLICY = "helm.sh/resource-policy"
FEATURES = ("namespace", "definition", "crds", "list", "hooks", "workload", "references", "shared", "failed")


class Release:
    """A random release, and the objects that others make around it."""

    def __init__(self, plane, folder, name, major, features, draw):
        self.plane, self.name, self.major, self.features, self.draw = plane, name, major, features, draw
        self.chart = folder / name
        self.kinds = []
        self.objects = [self.maybe_kept(config_map(None, f"plain-{n}")) for n in range(3)]
        self.objects += [self.maybe_kept(cluster_role(name)), config_map(None, "anchor")]
        if "namespace" in features:
            inside = [self.maybe_kept(config_map(f"{name}-data", f"inside-{n}"), 0.7) for n in range(2)]
            self.objects += [self.maybe_kept(namespace(f"{name}-data"), 0.2), *inside]
        if "definition" in features:
            self.objects.append(self.maybe_kept(self.definition("Sack"), 0.2))
        if "list" in features:
            items = [self.maybe_kept(config_map(None, f"listed-{n}"), 0.7) for n in range(2)]
            listed = {"apiVersion": "v1", "kind": "List", "metadata": {}, "items": items}
            self.objects.append(self.maybe_kept(listed, 0.3))
        if "hooks" in features:
            for number, events in enumerate(("pre-install,pre-upgrade", "post-install,pre-delete")):
                self.objects.append(
                    marked(config_map(None, f"hook-{number}"), None, {"helm.sh/hook": events})
                )
        if "workload" in features:
            self.objects += [
                self.maybe_kept(each, 0.2) for each in (deployment(None, "web"), service(None, "web"))
            ]

    def maybe_kept(self, obj, chance=0.4):
        policy = self.draw.choice(["keep", "keep", " Keep", "hold", ""])
        return marked(obj, None, {POLICY: policy}) if self.draw.random() < chance else obj

    def definition(self, kind):
        self.kinds.append((kind, f"{self.name}.example.com/v1"))
        return crd(kind, VERSION, self.kinds[-1][1])

    def helm(self, *args):
        return helm(self.plane, *args, "-n", self.name, major=self.major)

    def build(self):
        cluster, name = self.plane.api, self.name
        cluster.create(namespace(name))
        write_chart(self.chart, *self.objects)
        if "crds" in self.features:
            (self.chart / "crds").mkdir()
            (self.chart / "crds/crate.yaml").write_text(yaml.safe_dump(self.definition("Crate")))
        self.helm("install", name, self.chart).expect(0)
        for kind, api_version in self.kinds:
            path = f"/apis/{api_version}/namespaces/{name}/{kind.lower()}s"
            body = manifest(api_version, kind, name, "by-hand")
            wait_for(lambda: cluster.request_unless_missing("POST", path, body), kind)  # noqa: B023
        if "namespace" in self.features:
            cluster.create(config_map(f"{name}-data", "by-hand"))
        if "references" in self.features:
            cluster.create(config_map(name, "outsider"))
            cluster.create(marked(config_map(name, "child"), **self.references("anchor")))
            cluster.create(marked(config_map(name, "of-two"), **self.references("anchor", "outsider")))
            cluster.patch("ConfigMap", "plain-0", name, {"metadata": self.references("child")})
        if "shared" in self.features:
            other = write_chart(self.chart.with_name(f"{name}-other"), config_map(None, "plain-1"))
            self.helm("install", "other", other, "--take-ownership").expect(0)
        # The live policy means nothing to an uninstall.
        cluster.patch("ConfigMap", "plain-2", name, {"metadata": {"annotations": {POLICY: "keep"}}})
        if "failed" in self.features:
            invalid = service(None, "invalid") | {"spec": {"ports": [{"port": 0}]}}
            rest = [obj for obj in self.objects[2:] if obj["kind"] != "ClusterRole"]
            write_chart(self.chart, *rest, config_map(None, "added"), invalid)
            self.helm("upgrade", name, self.chart).expect(1)
            assert "failed" in self.helm("status", name).out
        if "workload" in self.features:
            wait_for(lambda: cluster.list("Pod", name) and cluster.list("Endpoints", name), "a pod")

    def references(self, *owners):
        uids = {each: self.plane.api.get("ConfigMap", each, self.name)["metadata"]["uid"] for each in owners}
        reference = {"apiVersion": "v1", "kind": "ConfigMap"}
        return {"ownerReferences": [reference | {"name": name, "uid": uid} for name, uid in uids.items()]}
