"""What the garbage collector would do to a cluster, as it is or after some repairs."""

import dataclasses
from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec.structs import replace

from faros_migrate.operations.repair.plan import Repair
from namespacecheck.analysis import rules
from namespacecheck.analysis.forecast import STRICT_MINOR, Loss, trace, trace_under_way
from namespacecheck.analysis.owner_index import OwnerIndex
from namespacecheck.analysis.rules import Finding
from namespacecheck.analysis.snapshot import Snapshot
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import ObjectId, OwnerRef
from namespacecheck.pages.wording import grouped

MISLEADING = {rules.CROSS_NAMESPACE, rules.CLUSTER_SCOPED_CHILD, rules.NAME_MISMATCH, rules.KIND_MISMATCH}
"""The rules under which the collector looks for an owner that may be alive, and does not find it."""


def by_object(repairs: Iterable[Repair]) -> dict[ObjectId, list[Repair]]:
    return dict(grouped(repairs, lambda repair: repair.object))


def mended(references: Iterable[OwnerRef], repairs: list[Repair]) -> tuple[OwnerRef, ...]:
    """One object's references after its repairs. The others keep their order."""
    replacements = {repair.before: repair.after for repair in repairs}
    added = [repair.after for repair in repairs if not repair.before]
    return tuple(filter(None, [*(replacements.get(each, each) for each in references), *added]))


class Outlook:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.strict = (snapshot.minor or 0) >= STRICT_MINOR

    def after(self, repairs: Iterable[Repair]) -> "Outlook":
        changes = by_object(repairs)
        objects = [
            replace(obj, owners=mended(obj.owners, changes[obj.id])) if obj.id in changes else obj
            for obj in self.snapshot.objects
        ]
        return Outlook(dataclasses.replace(self.snapshot, objects=objects))

    @cached_property
    def index(self) -> OwnerIndex:
        return OwnerIndex(self.snapshot)

    @cached_property
    def findings(self) -> list[Finding]:
        return [finding for finding in rules.check(self.snapshot) if finding.owner]

    @cached_property
    def unverified_owners(self) -> set[ObjectId | None]:
        return {each.owner for each in self.findings if each.rule == rules.UNVERIFIED_OWNER}

    @cached_property
    def forecast(self) -> dict[ObjectId, Loss]:
        """As namespacecheck makes it."""
        return self._trace(self.findings)

    @cached_property
    def dangers(self) -> dict[ObjectId, Loss]:
        """The forecast, with the deletions that are under way, if each owner that was not seen is gone."""
        worst = [
            replace(each, rule=rules.MISSING_OWNER, severity=rules.ERROR)
            if each.rule == rules.UNVERIFIED_OWNER
            else each
            for each in self.findings
        ]
        lost = self._trace(worst) if self.unverified_owners else self.forecast
        return self.under_way | lost

    @cached_property
    def under_way(self) -> dict[ObjectId, Loss]:
        """The objects that are terminating, and what goes with them."""
        return trace_under_way(self.snapshot, self.findings, self.snapshot.minor)

    @cached_property
    def misnamed(self) -> dict[str, ObjectId]:
        """Each UID that a collector before 1.20 may take for dead, with an object that would mislead it."""
        misleading = () if self.strict else (each for each in self.findings if each.rule in MISLEADING)
        return {each.owner.uid: each.object for each in misleading if each.owner}

    def worse_than(self, other: "Outlook") -> set[ObjectId]:
        known = other.dangers
        return {
            lost
            for lost, loss in self.dangers.items()
            if lost not in known or loss.certain > known[lost].certain
        }

    def causes(self, lost: ObjectId) -> Iterator[ObjectId]:
        """The object, the owner with which it would go, and so on."""
        yield lost
        while (loss := self.dangers.get(lost)) and loss.cascaded:
            yield (lost := loss.cause)

    def resource_of(self, subject: ObjectId) -> Resource:
        return self._resources[subject.api_version, subject.kind]

    @cached_property
    def _resources(self) -> dict[tuple[str, str], Resource]:
        served = self.snapshot.served.values()
        return {(each.api_version, each.kind): each for resources in served for each in resources}

    def _trace(self, findings: list[Finding]) -> dict[ObjectId, Loss]:
        return trace(self.snapshot, findings, strict=self.strict, minor=self.snapshot.minor)
