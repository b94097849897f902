"""Every tool's records in one cluster, and the owners and holds that follow from them."""

from collections.abc import Collection
from functools import cached_property

from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.tools import generated
from faros_migrate.tools.base import Applier, Owner, Redeclared
from faros_migrate.tools.holds import Evidence, Hold, OwnerId, Unit, Unknown, merged
from faros_migrate.tools.registry import TOOLS, applier_class
from namespacecheck.objects import Json


class Records:
    def __init__(self, evidence: Evidence | None = None) -> None:
        """With no evidence, only an object's own metadata speaks."""
        self.evidence = evidence = evidence or Evidence()
        self.gaps, self.releases = evidence.gaps, evidence.releases
        self.tools = {name: tool(evidence) for name, tool in TOOLS.items()}

    @cached_property
    def units(self) -> dict[OwnerId, Unit]:
        """Every owner that is known to exist."""
        return {unit.owner: unit for tool in self.tools.values() for unit in tool.units()}

    def owner(self, owner: OwnerId) -> Owner | None:
        """Returns None for one that cannot be made to let go."""
        return self.tools[owner.tool].owner(owner)

    def applier(self, owner: OwnerId) -> Applier:
        """The owner need not exist yet."""
        kind, found = applier_class(owner), self.owner(owner)
        assert isinstance(found, kind)
        return found

    def holds(self, meta: ObjectMeta, inherited: Collection[OwnerId] = ()) -> list[Hold]:
        """Returns each tool's, so a release is here beside what runs it. `merged` makes one of the two.

        `inherited` hold what the object was made from, and a controller may have copied their labels to it.
        """
        is_generated = generated.generator(meta) or generated.is_generated_endpoints(meta)
        found: list[Hold] = []
        for tool in self.tools.values():
            for hold in list(tool.holds(meta, found)):
                suspect = (is_generated or hold.owner in inherited) and not hold.by_reference
                if not suspect or self._is_recorded(hold, meta):
                    found.append(hold)
        return found

    def writers(self, meta: ObjectMeta) -> list[Hold]:
        """Returns a hold for each owner that writes the object. More than one is a conflict."""
        return [hold for hold in merged(self.holds(meta)) if hold.contends]

    def has_taken(self, to: Applier, meta: ObjectMeta) -> bool | Unknown:
        return to.has_applied(meta, self.holds(meta))

    def named_by(self, meta: ObjectMeta) -> list[OwnerId]:
        return [owner for tool in self.tools.values() for owner in tool.named_by(meta)]

    def redeclared(self, live: Json, synced: Json) -> Redeclared | None:
        return next(filter(None, (tool.redeclared(live, synced) for tool in self.tools.values())), None)

    def declared_by(self, body: Json) -> Applier | None:
        return next(filter(None, (tool.declared_by(body) for tool in self.tools.values())), None)

    def is_marked_to_keep(self, meta: ObjectMeta) -> bool:
        return any(tool.is_marked_to_keep(meta) for tool in self.tools.values())

    def _is_recorded(self, hold: Hold, meta: ObjectMeta) -> bool:
        owner = hold.through or hold.owner
        return hold.role in ("record", "installed") or self.tools[owner.tool].really_holds(owner, meta)
