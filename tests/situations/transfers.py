"""One transfer in a test: its command line, the releases in it, and what must stay the same through it."""

import base64
import gzip
import json
import shlex

import yaml

from tests.running.operating import Operator
from tests.running.owner_tools import helm, write_chart
from tests.sandbox.manifests import config_map, service
from tests.situations.handovers import live

HOME, SYSTEM = "platform", "flux-system"
GATEWAY = service(HOME, "gateway")
ROUTES, EDGE = config_map(HOME, "routes"), config_map(HOME, "edge")
"""What the old owner and the new one have besides."""


class Transfer:
    def __init__(self, cluster, folder, subjects, to, *manifests, namespace=HOME):
        self.cluster, self.operator = cluster, Operator(cluster, folder)
        self.words = ["transfer", *subjects.split(), "--to", to, *(["-n", namespace] if namespace else [])]
        if manifests:
            self.words += ["--manifests", write_manifests(folder / "moving.yaml", *manifests)]

    def command(self, *args, **options):
        return self.operator.run(*args, **options)

    def run(self, *args):
        return self.command(*self.words, "--yes", *args)

    def plan(self, *args, code=1):
        return self.command(*self.words, "--dry-run", "-o", "json", *args).expect(code).json

    def rollback(self, *args):
        return self.command("rollback", "--yes", *args)

    def elsewhere(self, name):
        """An operator on another machine, which has nothing of this one's but the cluster."""
        return Operator(self.cluster, self.operator.folder.parent / f"{self.operator.folder.name}-{name}")

    def begin(self, *args):
        """Runs it to its pause, and returns its id."""
        return self.run("-o", "json", *args).expect(3).json["id"]

    def frozen(self):
        """As `status` has it."""
        return [each["owner"] for each in self.command("status", "-o", "json").json["suspended"]]

    def record(self, run=1):
        return json.loads((self.operator.state / "runs" / f"{run:04}" / "transfer-record.json").read_text())


class Release:
    def __init__(self, cluster, folder, name, major=3, namespace=HOME):
        self.cluster, self.name, self.major, self.namespace = cluster, name, major, namespace
        self.chart = folder / name

    def helm(self, verb, *args):
        words = (*verb.split(), self.name, *args, "--namespace", self.namespace)
        return helm(self.cluster.plane, *words, major=self.major)

    def upgrade(self, *manifests, flags=(), code=0):
        return self.helm("upgrade --install", write_chart(self.chart, *manifests), *flags).expect(code)

    def records(self):
        found = self.cluster.api.list("Secret", self.namespace, labelSelector=f"owner=helm,name={self.name}")
        return {record["metadata"]["name"]: record["data"] for record in found}


class Kustomization:
    def __init__(self, flux, name, *manifests, **spec):
        self.flux, self.address = flux, ("Kustomization", SYSTEM, name)
        self.owner = f"flux-kustomization:{SYSTEM}/{name}"
        flux.repo.write(f"{name}/all.yaml", *manifests)
        flux.add_kustomization(SYSTEM, name, name, **spec)

    def upgrade(self, *manifests):
        """Commits, and syncs unless it is suspended."""
        self.flux.repo.write(f"{self.address[2]}/all.yaml", *manifests)
        self.sync()

    def sync(self):
        self.flux.sync(*self.address, check=False)

    def remove(self):
        self.flux.delete(*self.address)

    @property
    def live(self):
        return self.flux.get(*self.address)


def commit_chart(tool, name, *manifests):
    """Into the repository of Flux or Argo CD. Returns its folder."""
    write_chart(tool.repo.path / "charts" / name, *manifests)
    tool.repo.commit("Change a chart")
    return f"charts/{name}"


def write_manifests(path, *manifests):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump_all(json.loads(json.dumps(manifests))))
    return path


def kubectl_apply(cluster, folder, *manifests):
    cluster.kubectl("apply", "-f", write_manifests(folder / "applied.yaml", *manifests))


def printed(result, program):
    """The words of the first command for that program in a pause."""
    return next(shlex.split(line) for line in result.err.splitlines() if line.startswith(f"    {program} "))


def backups(cluster):
    """In all namespaces, in the order of their records."""
    found = cluster.api.list("Secret", labelSelector="faros-migrate/backup,!faros-migrate/transfer")
    return sorted(found, key=lambda secret: secret["metadata"]["annotations"]["faros-migrate/backup-of"])


def transfer_records(cluster):
    """Their heads and their parts."""
    return cluster.api.list("Secret", labelSelector="faros-migrate/transfer")


def record_in(backup):
    return json.loads(gzip.decompress(base64.b64decode(backup["data"]["record"])))


def marks(cluster, manifest):
    metadata = live(cluster, manifest)["metadata"]
    return metadata.get("labels", {}) | metadata.get("annotations", {})


def managers(cluster, manifest):
    entries = live(cluster, manifest)["metadata"].get("managedFields", [])
    return {entry["manager"] for entry in entries if not entry.get("subresource")} - {"faros-migrate"}


def version(cluster, manifest):
    return live(cluster, manifest)["metadata"]["resourceVersion"]


def holder(cluster):
    """Of the lock on any transfer's record."""
    notes = (each["metadata"].get("annotations", {}) for each in transfer_records(cluster))
    return next(
        (json.loads(each["faros-migrate/lock"])["holder"] for each in notes if "faros-migrate/lock" in each),
        None,
    )
