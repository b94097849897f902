"""`kubectl apply` as a new owner. It keeps no record, so it deletes nothing."""

from collections.abc import Sequence

from faros_migrate.manifests.managed_fields import Written
from faros_migrate.tools import kubectl, kubectl_apply, manifests, syncs
from faros_migrate.tools.interface import Owner
from faros_migrate.tools.marks import Marks
from faros_migrate.tools.records import Records
from faros_migrate.tools.syncs import DryRuns, Outcome
from faros_migrate.tools.target import Destination, Target
from namespacecheck.objects import Json, ObjectId


class _Kubectl(Target):
    def destination(self, owner: Owner, records: Records) -> Destination:
        return Destination(self, owner, exists=True)

    def preview(self, server: DryRuns, manifest: Json, to: Destination) -> Outcome:
        synced = kubectl_apply.applied_by_the_client(server, manifest)
        return Outcome(synced, syncs.unknown_fields(manifest, synced))

    def caveats(self, server: DryRuns, manifest: Json, to: Destination, synced: Json) -> list[str]:
        return []

    def skips(self, marks: Marks) -> str:
        return ""

    def never_marks(self, marks: Marks) -> bool:
        return False

    def hook(self, marks: Marks) -> str:
        return ""

    def dropped(self, marks: Marks, to: Destination) -> tuple[bool, str]:
        return False, "kubectl keeps no record of what it applied."

    def keep_policy(self, manifest: Json, to: Destination) -> dict[str, str]:
        return {}

    def ignore_rule(self, identity: ObjectId, written: Sequence[Written]) -> Json | None:
        return None


KUBECTL = _Kubectl(tool=kubectl.Kubectl.tool, title="kubectl", unit="", dialect=manifests.KUBECTL)
