"""An operator who runs the commands on a sandbox cluster, and what tests assert of it afterwards."""

import json

from tests.running import commands
from tests.sandbox.api import identity, wait_for
from tests.sandbox.faros.flags import faros_container
from tests.sandbox.faros.records import TRACK_KINDS, TRACKED_KINDS, owners_of

UNATTENDED = ("--yes", "--create-gittracks", "--copy-deploy-keys")
"""With these, `apply` runs to its end on every path."""


class Operator:
    """Works in `folder`, so the state directory is the default one in it."""

    def __init__(self, cluster, folder, kubeconfig=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.cluster, self.folder = cluster, folder
        self.kubeconfig = kubeconfig or cluster.kubeconfig
        self.state = folder / "faros-migration"

    def through(self, proxy):
        return Operator(self.cluster, self.folder, proxy.kubeconfig)

    def start(self, *args, **options):
        return commands.start(
            "faros-migrate", *args, "--kubeconfig", self.kubeconfig, cwd=self.folder, **options
        )

    def run(self, *args, **options):
        return commands.finish(self.start(*args, **options))

    def check(self, *args):
        return commands.namespacecheck(*args, "--kubeconfig", self.kubeconfig, cwd=self.folder)

    def migrate(self, *args):
        return self.run("apply", *UNATTENDED, *args).expect(0)

    def journal(self, run=1):
        lines = (self.state / "runs" / f"{run:04}" / "journal.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]


def lock_of(cluster):
    return cluster.api.get("ConfigMap", "faros-migrate-lock", "kube-system")


def setups(cluster):
    """{name: (replicas, image, command, args)} of each Faros controller."""
    found = {}
    for controller in cluster.faros_controllers():
        container = faros_container(controller["spec"]["template"]["spec"])
        program = (container.get(field) for field in ("image", "command", "args"))
        found[controller["metadata"]["name"]] = (controller["spec"]["replicas"], *program)
    return found


def track_specs(cluster):
    return {identity(track): track["spec"] for kind in TRACK_KINDS for track in cluster.api.list(kind)}


def owner_names(cluster):
    """{tracked object: [(kind, name) of each owner]}"""
    return {
        identity(tracked): [(owner["kind"], owner["name"]) for owner in owners_of(tracked)]
        for kind in TRACKED_KINDS
        for tracked in cluster.api.list(kind)
    }


def real_writes(cluster, user="operator"):
    """The user's requests in the audit log, other than reads, access reviews and dry runs."""

    def is_dry_run(event):
        # A delete obeys its body, where the log has that. Old servers log none for a custom resource.
        if event["verb"].startswith("delete") and "requestObject" in event:
            return event["requestObject"].get("dryRun") == ["All"]
        return "dryRun=All" in event["requestURI"]

    return [
        f"{event['verb']} {event['requestURI']}"
        for event in cluster.plane.audit_events(user)
        if event["verb"] not in ("get", "list", "watch")
        and not event["requestURI"].startswith("/apis/authorization.k8s.io/")
        and not is_dry_run(event)
    ]


def assert_drift_is_repaired(cluster, namespace, name):
    """Edits a ConfigMap by hand, and waits for Faros to undo that."""
    wanted = cluster.api.get("ConfigMap", name, namespace)["data"]
    cluster.api.patch("ConfigMap", name, namespace, {"data": dict.fromkeys(wanted, "edited by hand")})
    wait_for(lambda: cluster.api.get("ConfigMap", name, namespace)["data"] == wanted, "drift repair")


def assert_nothing_is_rewritten(cluster):
    """Reconcilers that fight never settle, and a pass over a settled cluster writes nothing."""
    cluster.poke()
    cluster.settle(timeout=20)
    versions = cluster.versions()
    cluster.poke()
    cluster.settle(timeout=20)
    assert cluster.versions() == versions
