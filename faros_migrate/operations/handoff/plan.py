"""The plan of a hand-over."""

import msgspec
from msgspec.structs import replace

from faros_migrate.faros.plan import FarosPlan
from faros_migrate.operations.transfer.plan import Given, without_shown_values
from faros_migrate.owners.inventory import OwnerClaim
from faros_migrate.runs.plan import Plan
from faros_migrate.tools import To
from faros_migrate.tools.base import Applier
from faros_migrate.tools.declarations import Declarer, GitOps
from faros_migrate.tools.holds import Hold
from faros_migrate.tools.records import Records
from faros_migrate.tools.registry import DECLARERS, GITOPS
from namespacecheck.objects import Json, ObjectId


class Request(msgspec.Struct, rename="camel", kw_only=True):
    """What the operator asked for. Paths are absolute."""

    track: str
    to: To
    out: str
    checkout: str = ""
    name: str = ""
    namespace: str = ""
    faros: list[str] = []
    show_values: bool = False


class Placement(msgspec.Struct, frozen=True):
    """Where the new owner is declared: the Helm release, Flux Kustomization or Argo CD Application."""

    tool: To
    namespace: str
    name: str

    @property
    def path(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def declarer(self) -> Declarer:
        return DECLARERS[self.tool]

    @property
    def gitops(self) -> GitOps | None:
        return GITOPS.get(self.tool)

    @property
    def title(self) -> str:
        return self.declarer.applier.title

    @property
    def ownership_metadata(self) -> Json:
        return self.applier(Records()).ownership_metadata

    def applier(self, records: Records) -> Applier:
        usual = self.declarer.owner_id(self.namespace, self.name)
        declared = (u.owner for u in records.units.values() if u.object and u.object.path == self.path)
        return records.applier(next((owner for owner in declared if owner.tool == usual.tool), usual))


class Handed(Given, kw_only=True):
    """A workload that Faros gives up."""

    tracked: ObjectId
    digest: str
    """Of its manifest."""
    claimed: bool
    """False if the new owner would skip it, so that nobody manages it afterwards."""
    rivals: list[OwnerClaim] = []
    """The owners that it had beside Faros."""

    @property
    def is_wanted(self) -> bool:
        return self.claimed

    def had_rival(self, hold: Hold) -> bool:
        return any((rival.tool, rival.name) == (hold.owner.tool, hold.name) for rival in self.rivals)


class HandoffPlan(FarosPlan, tag="handoff", kw_only=True):
    request: Request
    owner: Placement
    tracks: list[ObjectId]
    objects: list[Handed]
    declaration: list[Json]
    """For Flux or Argo CD. A chart holds manifests, which stay out of a plan."""
    files: list[str]
    supply: list[str]
    """What is secret, and so is left to the operator."""
    avoid: list[str]

    def as_stored(self) -> Plan:
        return replace(self, objects=without_shown_values(self.objects)) if self.request.show_values else self
