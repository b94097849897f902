"""One cluster with Flux for many adoptions. Each gets a namespace, and a folder of the one repository."""

import base64
import gzip
import json
import os
import re
import shlex
import shutil
import subprocess
from contextlib import closing, contextmanager

import yaml

from tests.running import commands
from tests.running.owner_tools import helm, marked
from tests.sandbox import binaries
from tests.sandbox.api import wait_for
from tests.sandbox.cluster import Cluster
from tests.sandbox.flux import VERSION, Flux
from tests.sandbox.flux.installation import URL
from tests.sandbox.flux.programs import install_crds
from tests.sandbox.manifests import config_map, manifest, secret
from tests.sandbox.repository import GIT_ENVIRONMENT

CHART = commands.ROOT / "tests" / "cases" / "charts" / "storefront"
_KINDS = ("Deployment", "Service", "ConfigMap", "Secret", "PersistentVolumeClaim", "NetworkPolicy", "Pod")


@contextmanager
def site_on(planes, folder):
    with planes.borrow(VERSION) as plane, closing(Cluster(plane)) as cluster:
        cluster.repo.git("remote", "add", "origin", URL)
        with closing(Flux(plane, cluster.repo)) as flux:
            yield Site(cluster, flux, folder)


class Site:
    def __init__(self, cluster, flux, folder):
        self.cluster, self.flux, self.folder = cluster, flux, folder
        self.api, self.repo, self.plane, self.kubectl = (
            cluster.api,
            cluster.repo,
            cluster.plane,
            cluster.kubectl,
        )
        self.kubeconfig = cluster.kubeconfig

    def environment(self, major=3):
        programs = binaries.helm(major).parent, binaries.flux().parent, binaries.sops().parent, self.plane.bin
        return {"PATH": ":".join([*map(str, programs), os.environ["PATH"]]), "HOME": str(self.folder)}

    def home(self, name, files=None, **spec):
        """A namespace, and a Kustomization that applies the folder of that name."""
        self.cluster.namespaces(name)
        files = {"keep.yaml": [config_map(name, "keep")]} | (files or {})
        self.repo.write_all({f"{name}/{path}": documents for path, documents in files.items()})
        return self.flux.add_kustomization("flux-system", name, f"./{name}", **spec)

    def chart(self, name, *, whole=False, publish=True, version="1.2.0", **files):
        """A copy of the test chart. Only a whole one has the subchart and the CRD."""
        folder = self.folder / "charts" / version / name
        shutil.copytree(CHART, folder, ignore=None if whole else shutil.ignore_patterns("charts", "crds"))
        about = yaml.safe_load((CHART / "Chart.yaml").read_text()) | {"name": name, "version": version}
        (folder / "Chart.yaml").write_text(json.dumps(about if whole else about | {"dependencies": []}))
        for stem, text in files.items():
            (folder / "templates" / f"{stem}.yaml").write_text(text)
        if publish:
            self.flux.publish(folder)
        return folder

    def install(self, namespace, name, chart, major=3, **values):
        self.cluster.namespaces(namespace)
        file = self.folder / "values.json"
        file.write_text(json.dumps(values))
        words = "upgrade", "--install", name, chart, "-n", namespace, "-f", file
        helm(self.plane, *words, major=major).expect(0)
        file.unlink()

    def install_as_tiller(self, namespace, name, chart, **values):
        """The objects as Helm 2 rendered them, and its record, in which the chart is whole."""
        file = self.folder / "values.json"
        file.write_text(json.dumps(values))
        text = helm(self.plane, "template", name, chart, "-n", namespace, "-f", file).expect(0).out
        text = text.replace("heritage: Helm", "heritage: Tiller")
        self.kubectl("create", "-n", namespace, "--field-manager=tiller", "-f", "-", input=text)
        fields = (1, name), (3, _chart_message(chart)), (4, _message((1, file.read_text()))), (5, text)
        stored = base64.b64encode(gzip.compress(_message(*fields, (8, namespace)))).decode()
        labels = {"OWNER": "TILLER", "NAME": name, "VERSION": "1", "STATUS": "DEPLOYED"}
        self.api.create(marked(config_map("kube-system", f"{name}.v1", release=stored), labels))
        file.unlink()

    def apply(self, *objects):
        self.kubectl(
            "apply", "-f", "-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        )

    def edit(self, namespace, name, manager, patch):
        """As a client other than kubectl does."""
        words = "patch", name, "--type=merge", f"--field-manager={manager}", "-p", json.dumps(patch)
        self.kubectl("-n", namespace, *words)

    def install_kind(self, group, kind):
        install_crds(self.api, [crd(group, kind)])

    def install_external_secrets(self):
        """Its CRDs, which take any field here, and a store."""
        kinds = {"ExternalSecret": "Namespaced", "ClusterSecretStore": "Cluster"}
        install_crds(self.api, [crd("external-secrets.io", kind, scope) for kind, scope in kinds.items()])
        self.api.ensure(manifest("external-secrets.io/v1", "ClusterSecretStore", None, "vault"))

    def age_key(self, name):
        """Stores a new one in a Secret. Returns a Kustomization's field for it, and both halves."""
        program = binaries.program("age", "1.3.1").with_name("age-keygen")
        private = subprocess.run([program], capture_output=True, text=True, check=True).stdout
        self.api.create(secret("flux-system", name, **{"age.agekey": private}))
        return {"provider": "sops", "secretRef": {"name": name}}, re.search(r"age1\w+", private)[0], private

    def decrypted(self, path, key):
        """The Secret's data as the server stores it, by the real sops."""
        words = binaries.sops(), "decrypt", "--output-type=json", self.repo.path / path
        plain = json.loads(
            subprocess.run(words, env={"SOPS_AGE_KEY": key}, capture_output=True, check=True).stdout
        )
        texts = plain.get("stringData", {}).items()
        return plain.get("data", {}) | {
            name: base64.b64encode(text.encode()).decode() for name, text in texts
        }

    def run(self, *words, major=3, kubeconfig=None, **variables):
        words = *words, "--kubeconfig", kubeconfig or self.kubeconfig
        author = {name: value for name, value in GIT_ENVIRONMENT.items() if name != "PATH"}
        return commands.faros_migrate(
            *words, cwd=self.folder, env=self.environment(major) | author | variables
        )

    def everything(self, path, *words, to="flux", code=0, **options):
        """The JSON."""
        where = "--to", to, "--checkout", self.repo.path, "--path", path, "--chart-repo", self.flux.charts_url
        result = self.run("adopt", "--everything", *words, *where, "-o", "json", **options)
        assert result.code == code, (result.out and result.json["blockers"], result.err)
        return result.json

    def adopt(self, path, *words, to="flux", code=0, **options):
        """The JSON. A blocked adoption must have left the checkout as it was."""
        before = self.changes()
        where = "--to", to, "--checkout", self.repo.path, "--path", path
        result = self.run("adopt", *words, *where, "-o", "json", **options)
        assert result.code == code, (result.out and result.json["blockers"], result.err)
        assert code == 0 or self.changes() == before
        return result.json

    def blockers(self, path, *words, **options):
        """{id: its messages}"""
        document = self.adopt(path, *words, code=1, **options)
        found = {}
        for blocker in document["blockers"]:
            found[blocker["id"]] = f"{found.get(blocker['id'], '')} {blocker['message']}".strip()
        assert (document["files"], document["cutOver"]) == ([], [])
        assert {check["id"] for check in document["checks"] if not check["ok"]} >= found.keys()
        return found

    def changes(self):
        return (
            self.repo.git("status", "--porcelain", "-uall", "--ignored").decode()
            + self.repo.git("diff").decode()
        )

    def merge(self, name):
        self.repo.commit("Adopt")
        self.flux.sync("Kustomization", "flux-system", name)

    def revert(self, name):
        self.repo.git("revert", "--no-edit", "HEAD")
        self.flux.sync("Kustomization", "flux-system", name)

    def cut_over(self, adoption, code, option="--yes"):
        (line,) = adoption["cutOver"]
        words = shlex.split(line)[1:]
        return commands.faros_migrate(*words, option, cwd=self.folder, env=self.environment()).expect(code)

    def state(self, namespace, pods):
        """Each object's UID and content, once there are that many pods."""

        def running():
            return [each.get("status", {}).get("phase") for each in self.api.list("Pod", namespace)]

        wait_for(lambda: running() == ["Running"] * pods, "the pods")
        return {
            (kind, obj["metadata"]["name"]): (obj["metadata"]["uid"], obj.get("spec"), obj.get("data"))
            for kind in _KINDS
            for obj in self.api.list(kind, namespace)
            if not re.match(r"sh\.helm|.*-helm-values", obj["metadata"]["name"])
        }

    def declared(self, path):
        """By kind, what is in a folder."""
        files = (file for file in (self.repo.path / path).rglob("*.y*ml") if file.stem != "kustomization")
        return {obj["kind"]: obj for file in files for obj in yaml.safe_load_all(file.read_text())}


def skipped(adoption):
    """{subject: the ids of its blockers}"""
    return {each["subject"]: {blocker["id"] for blocker in each["blockers"]} for each in adoption["skipped"]}


def crd(group, kind, scope="Namespaced"):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    versions = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    spec = {"group": group, "scope": scope, "names": names, "versions": versions}
    return manifest(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", None, f"{names['plural']}.{group}", spec=spec
    )


def _chart_message(folder):
    about = yaml.safe_load((folder / "Chart.yaml").read_text())
    templates = [(f"templates/{file.name}", file.read_text()) for file in (folder / "templates").iterdir()]
    return _message(
        (1, _message((1, about["name"]), (4, about["version"]))),
        *((2, _message((1, name), (2, text))) for name, text in templates),
        *((3, _chart_message(subchart)) for subchart in folder.glob("charts/*")),
        (4, _message((1, (folder / "values.yaml").read_text()))),
    )


def _message(*fields):
    """Protobuf, of fields that have a length."""
    message = b""
    for number, content in fields:
        data = content if isinstance(content, bytes) else content.encode()
        message, length = message + bytes([number << 3 | 2]), len(data)
        while length > 0x7F:
            message, length = message + bytes([length & 0x7F | 0x80]), length >> 7
        message += bytes([length]) + data
    return message
