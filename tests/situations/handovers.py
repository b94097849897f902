"""One hand-over in a test: its command line, and what must stay the same through it."""

from tests.running.operating import Operator
from tests.sandbox import scenarios
from tests.sandbox.api import identity
from tests.sandbox.faros.records import TRACKED_KINDS, manifest_of
from tests.sandbox.manifests import NEW_IMAGE


class Handover:
    def __init__(self, cluster, folder, track, to, checkout=True):
        self.cluster = cluster
        self.operator = Operator(cluster, folder)
        self.state, self.out = self.operator.state, folder / f"out of {track.replace('/', '-')}"
        self.words = ["handoff", track, "--to", to, "--out", self.out]
        if checkout and to != "helm":
            self.words += ["--checkout", cluster.repo.path]

    def command(self, *args, kubeconfig=None):
        return Operator(self.cluster, self.operator.folder, kubeconfig).run(*args)

    def run(self, *args, **options):
        return self.command(*self.words, "--yes", *args, **options)

    def preview(self, *args, **options):
        return self.command(*self.words, "--dry-run", *args, **options)

    def rollback(self, *args):
        return self.command("rollback", "--yes", *args)


def printed_command(result, program):
    lines = result.err.splitlines()
    return lines[lines.index(f"Start the new owner with {program}:") + 1].strip()


def notices(plan, key="blockers"):
    """{id: the names of its objects}"""
    found = {}
    for notice in plan[key]:
        found.setdefault(notice["id"], set()).update(obj["name"] for obj in notice["objects"])
    return found


def failed_checks(handover):
    """{name: the kinds of its objects}"""
    checks = handover.command("verify", "-o", "json").expect(1).json["checks"]
    return {check["name"]: [obj["kind"] for obj in check["objects"]] for check in checks if not check["ok"]}


def accept(*ids):
    return [word for name in ids for word in ("--accept", name)]


FROM_ELSEWHERE = accept("claims-unseen")
"""For a new owner that runs in another cluster, so that only the objects speak for it."""


def cluster_track(cluster, files, *namespaces):
    """ClusterGitTrack `app` of the folder `app`, applied by Faros 0.7."""
    cluster.namespaces(*namespaces)
    cluster.repo.write_all({f"app/{path}": manifests for path, manifests in files.items()})
    cluster.add_track(None, "app", "app")
    cluster.add_faros(image=NEW_IMAGE)
    cluster.settle()
    cluster.poke()
    cluster.settle()


def teams(cluster):
    """Three GitTracks, each in its own namespace, under Faros 0.6."""
    scenarios.build(cluster, "not-impacted")


def tracked_manifests(cluster):
    return [manifest_of(tracked) for kind in TRACKED_KINDS for tracked in cluster.api.list(kind)]


def live(cluster, manifest):
    kind, namespace, name = identity(manifest)
    return cluster.api.get(kind, name, namespace, manifest["apiVersion"])


def essence(cluster, manifests):
    """The UID of each object, and all of it but metadata and status."""

    def of(obj):
        return obj and obj | {
            "metadata": (obj["metadata"]["uid"], obj["metadata"].get("deletionTimestamp")),
            "status": None,
        }

    return {identity(manifest): of(live(cluster, manifest)) for manifest in manifests}


def owner_kinds(cluster, manifest):
    return [ref["kind"] for ref in live(cluster, manifest)["metadata"].get("ownerReferences", [])]


def mark(cluster, manifest, **metadata):
    kind, namespace, name = identity(manifest)
    cluster.api.patch(kind, name, namespace, {"metadata": metadata})


def sync_as_argo_cd(cluster, application, *manifests):
    """Leaves no Application, as one in another cluster would not."""
    for manifest in manifests:
        kind, namespace, name = identity(manifest)
        group = manifest["apiVersion"].rpartition("/")[0]
        value = f"{application}:{group}/{kind}:{namespace or ''}/{name}"
        mark(cluster, manifest, annotations={"argocd.argoproj.io/tracking-id": value})
