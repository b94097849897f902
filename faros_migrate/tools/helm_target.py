"""A Helm release as a new owner."""

from collections.abc import Sequence

from faros_migrate.manifests.managed_fields import Written
from faros_migrate.tools import helm, helm_apply, helm_chart, interface
from faros_migrate.tools.manifests import KUBECTL
from faros_migrate.tools.marks import Claim, Marks
from faros_migrate.tools.records import Records
from faros_migrate.tools.sources import Source
from faros_migrate.tools.syncs import DryRuns, Outcome
from faros_migrate.tools.target import DeclaredTarget, Destination, Owner, Progress, Target
from namespacecheck.objects import Json, ObjectId
from namespacecheck.secrecy.known import is_secret
from namespacecheck.text import shell, some


class ThroughHelm(Target):
    """What holds for a release, whatever runs it."""

    def skips(self, marks: Marks) -> str:
        return ""

    def never_marks(self, marks: Marks) -> bool:
        return False

    def hook(self, marks: Marks) -> str:
        return helm.HOOK if helm.HOOK in marks.annotations else ""

    def dropped(self, marks: Marks, to: Destination) -> tuple[bool, str]:
        return helm_apply.dropped(marks)

    def keep_policy(self, manifest: Json, to: Destination) -> dict[str, str]:
        marks = Marks.of(manifest)
        kept = self.hook(marks) or marks.annotations.get(helm.POLICY) == "keep"
        return {} if kept else {helm.POLICY: "keep"}


class _Helm(ThroughHelm, DeclaredTarget):
    def destination(self, owner: interface.Owner, records: Records) -> Destination:
        return helm_apply.destination(self, owner, owner, records)

    def preview(self, server: DryRuns, manifest: Json, to: Destination) -> Outcome:
        return helm_apply.preview(server, manifest, to)

    def caveats(self, server: DryRuns, manifest: Json, to: Destination, synced: Json) -> list[str]:
        return [] if to.exists else helm_apply.caveats_of_an_install(server, manifest, to, synced)

    def ignore_rule(self, identity: ObjectId, written: Sequence[Written]) -> Json | None:
        return None

    def withholds(self, manifest: Json) -> bool:
        return is_secret(manifest)

    def stamp(self, owner: Owner) -> Json:
        return helm.stamp(owner.namespace, owner.name)

    def files(self, owner: Owner, declared: list[Json], manifests: list[Json]) -> dict[str, str]:
        return helm_chart.chart(owner.name, manifests)

    def too_large(self, files: dict[str, str]) -> str:
        if (size := helm_chart.record_size(files)) <= helm_chart.LARGEST_RECORD:
            return ""
        return f"Helm's record of this release would take about {size:,} bytes. A Secret holds 1 MiB."

    def to_supply(self, owner: Owner, source: Source, manifests: list[Json]) -> list[str]:
        secrets = [ObjectId.of(manifest).path for manifest in manifests if self.withholds(manifest)]
        advice = (
            f"The values of Secret {some(secrets, 20)}. The chart has each without its data, and Helm leaves "
            "the data in the cluster as it is. Keep the values elsewhere: the chart cannot create them again."
        )
        return [advice] if secrets else []

    def start_commands(
        self, owner: Owner, folder: str, flags: Sequence[str], *, again: bool
    ) -> dict[str, str]:
        """After a failed install, only an upgrade tries again without deleting anything."""
        flags = ["--kube-context" if word == "--context" else word for word in flags]
        verb = "upgrade" if again else "install"
        words = ["helm", verb, owner.name, folder, "--namespace", owner.namespace, *flags]
        return {"Helm 3": shell(*words), "Helm 4": shell(*words, "--server-side=false")}

    def claims(self, owner: Owner, marks: Marks, records: Records) -> list[Claim]:
        release = "helm", owner.path
        listed = records.lists(release, marks.key)
        return [claim for claim in records.claims(marks) if listed or (claim.tool, claim.name) != release]

    def has_taken(self, owner: Owner, marks: Marks, claim: Claim, records: Records) -> bool:
        """The claim may be that of a HelmRelease which runs the release."""
        return records.lists(("helm", owner.path), marks.key)

    def progress(
        self, owner: Owner, declared: list[Json], records: Records, flags: Sequence[str]
    ) -> Progress:
        release = records.releases.get(("helm", owner.path))
        if not release:
            return Progress([], [])
        existing = [f"Helm release {owner.path}"]
        if release.status == "deployed":
            return Progress(existing, existing, complete=True)
        record = release.record
        delete = shell(
            "kubectl", "delete", record.kind.lower(), record.name, "--namespace", record.namespace, *flags
        )
        # Helm refuses to upgrade a pending release, and to uninstall it would delete the workloads.
        way_on = [
            "Wait for helm to finish. Do not uninstall: that deletes what it adopted.",
            "If helm was killed, delete only its unfinished record, and then go on:",
            f"  {delete}",
        ]
        return Progress(
            existing,
            existing,
            unfinished=f"Helm's release {owner.path} is {release.status}, not deployed.",
            way_on=way_on if release.status.startswith("pending") else [],
        )


HELM = _Helm(
    tool=helm.Helm.tool,
    dialect=KUBECTL,
    title="Helm",
    unit="release",
    version="3.19",
    oldest_kubernetes=31,
    longest_name=53,
    avoid=(
        "--atomic and --rollback-on-failure: a failed install then deletes what it adopted.",
        "--force and --force-replace, in any later upgrade too: they replace objects whole, and so "
        "empty each Secret.",
        "--take-ownership: it is not needed, and lets Helm take objects that are not on the list.",
        "--force-conflicts: Helm 4 conflicts again at each upgrade. Keep --server-side=false.",
        "helm uninstall, even after a failed install: it deletes what has no keep policy.",
    ),
    git=None,
)
