"""Operators, and whatever else but Faros an owner reference names."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.tools.base import UnlistingTool
from faros_migrate.tools.generated import BUILT_IN_GROUPS, generator
from faros_migrate.tools.holds import OPERATOR, Evidence, Hold, OwnerId, Role, Unit, by_reference
from namespacecheck import faros
from namespacecheck.objects import OwnerRef, group_of


class Operator(UnlistingTool):
    name, example = OPERATOR, "operator:Database shop/orders"
    name_pattern = r"\w+ \S+"
    reads, how_to_suspend = (), "Pause that operator."

    def __init__(self, evidence: Evidence) -> None:
        super().__init__(evidence)
        self._runners = {
            release.id: self._hold(record, reference)
            for release in evidence.installed_releases
            for record in [ObjectMeta.of(release.history.bodies[release.history.last])]
            for reference in record.owners
            if group_of(reference.api_version) not in (*BUILT_IN_GROUPS, faros.GROUP)
        }
        """A Helm-based operator has its release's records refer to its custom resource."""

    def holds(self, meta: ObjectMeta, found: Sequence[Hold]) -> Iterable[Hold]:
        holds = {}
        made_by = generator(meta)
        for reference in meta.owners:
            if reference is made_by and self.evidence.exists(reference) is not False:
                continue
            if group_of(reference.api_version) != faros.GROUP:
                hold = self._hold(meta, reference)
                holds[hold.owner] = hold
        for released in found:
            if (runner := self._runners.get(released.owner)) and runner.exists is not False:
                holds[runner.owner] = replace(
                    released,
                    owner=runner.owner,
                    exists=runner.exists,
                    through=released.owner,
                    short_name=runner.short_name,
                )
        return holds.values()

    def units(self) -> Iterator[Unit]:
        by_uid = self.evidence.by_uid
        for uid in {reference.uid for meta in by_uid.values() for reference in meta.owners} & by_uid.keys():
            if by_uid[uid].key[0] != faros.GROUP:
                yield Unit(OwnerId(self.name, str(by_uid[uid].id)), by_uid[uid].id)

    def is_marked_to_keep(self, meta: ObjectMeta) -> bool:
        return False

    def _hold(self, meta: ObjectMeta, reference: OwnerRef) -> Hold:
        parent = self.evidence.by_uid.get(reference.uid)
        short_name = f"{reference.kind} {reference.name}"
        owner = OwnerId(self.name, str(parent.id) if parent else short_name)
        role: Role = "controls" if reference.controller else "shares"
        return replace(
            by_reference(owner, self.evidence.exists(reference), meta, role), short_name=short_name
        )


TOOLS = (Operator,)
