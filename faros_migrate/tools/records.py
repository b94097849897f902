"""Every tool's records in one cluster, and the claims on an object that follow from them."""

from collections.abc import Collection, Iterable
from functools import cached_property

from faros_migrate.tools import operators
from faros_migrate.tools.interface import Evidence, Hold, Owner, Source, Unit
from faros_migrate.tools.marks import Claim, Key, Marks
from faros_migrate.tools.registry import READS, SOURCES
from faros_migrate.tools.releases import Releases, Revision

DECLARATIONS = {read.kind for read in READS if read.reveals_claims and read.kind[0]}
"""The custom kinds in which claims can hide."""


class Records:
    def __init__(self, evidence: Evidence | None = None) -> None:
        """With no evidence, only an object's own marks speak."""
        self.evidence = evidence = evidence or Evidence()
        self.gaps = evidence.gaps
        self.sources: dict[str, Source] = {}
        for tool, source in SOURCES.items():
            self.sources[tool] = source(evidence, list(self.sources.values()))

    @cached_property
    def units(self) -> dict[Owner, Unit]:
        """Every owner that is known to exist."""
        return {unit.owner: unit for source in self.sources.values() for unit in source.units()}

    @cached_property
    def releases(self) -> dict[tuple[str, str], Revision]:
        """The last revision of each, by tool and name."""
        stores = (source for source in self.sources.values() if isinstance(source, Releases))
        return {
            (owner.tool, owner.name): release.last
            for store in stores
            for owner, release in store.releases.items()
        }

    def lists(self, release: tuple[str, str], key: Key) -> bool:
        """Whether the stored manifest of a release, given by tool and name, has the object."""
        store = self.sources[release[0]]
        return isinstance(store, Releases) and store.lists(Owner(*release), key)

    def holds(self, marks: Marks, inherited: Collection[Owner] = ()) -> list[Hold]:
        """Each tool's, so a release is here beside what runs it. `merged` makes claims of them.

        `inherited` hold what the object was made from, and a controller may have copied their marks to it.
        """
        generated = operators.generator(marks) or operators.is_generated_endpoints(marks)
        found: list[Hold] = []
        for source in self.sources.values():
            for hold in list(source.holds(marks, found)):
                suspect = (generated or hold.owner in inherited) and not hold.by_reference
                if not suspect or self._is_recorded(hold, marks):
                    found.append(hold)
        return found

    def claims(self, marks: Marks) -> list[Claim]:
        """Those of the owners that write the object. More than one is a conflict."""
        return [hold.claim for hold in merged(self.holds(marks)) if hold.contends]

    def has_taken(self, owner: Owner, marks: Marks) -> bool:
        return self.sources[owner.tool].has_taken(owner, marks, self.holds(marks))

    def named_by(self, marks: Marks) -> list[Owner]:
        return [owner for source in self.sources.values() for owner in source.named_by(marks)]

    def asks_to_keep(self, marks: Marks) -> bool:
        return any(source.asks_to_keep(marks) for source in self.sources.values())

    def _is_recorded(self, hold: Hold, marks: Marks) -> bool:
        owner = hold.through or hold.owner
        return hold.role in ("record", "installed") or self.sources[owner.tool].really_holds(owner, marks)


def merged(holds: Iterable[Hold]) -> list[Hold]:
    """One claim an owner: a release gives way to what runs it, and a dead owner's mark to a live owner."""
    holds = list(holds)
    if len(holds) < 2:
        return holds
    run = {hold.through for hold in holds}
    taken = any(hold.contends for hold in holds)
    return [
        hold
        for hold in holds
        if hold.owner not in run and not (taken and hold.exists is False and not hold.by_reference)
    ]
