"""Looks an owner up in a snapshot, the way the garbage collector does in a cluster."""

from typing import NamedTuple

from namespacecheck import faros
from namespacecheck.analysis.snapshot import Address, Snapshot
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import GroupKind, Obj, OwnerRef, group_of


class OwnerKind(NamedTuple):
    """What is known of the kind that a reference names. None is for what is not known."""

    group_kind: GroupKind
    served: bool | None
    namespaced: bool | None
    covered: bool
    resource: Resource | None

    def address(self, child: Obj, reference: OwnerRef) -> Address:
        return self.group_kind, "" if self.namespaced is False else child.id.namespace, reference.name


class OwnerIndex:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.live = snapshot.live
        self._kinds: dict[tuple[str, str], OwnerKind] = {}
        self._covered = {self._usual(kind) for kind in snapshot.covered}
        self._covered_in = {(self._usual(kind), namespace) for kind, namespace in snapshot.covered_in}
        self.manifests = snapshot.manifests
        self._scopes: dict[GroupKind, bool | None] = dict.fromkeys(self._covered)
        self.by_uid: dict[str, Obj] = {}
        self.by_address: dict[Address, Obj | None] = dict(snapshot.lookups)
        self._usual_kinds: dict[tuple[str, str], GroupKind] = {}
        for obj in (*filter(None, snapshot.lookups.values()), *snapshot.objects):
            identity, kind = obj.id, self.kind_of(obj)
            self._scopes[kind] = self._scopes.get(kind) or bool(identity.namespace)
            self.by_address[kind, identity.namespace, identity.name] = obj
            if identity.uid and self.by_uid.setdefault(identity.uid, obj).id > identity:
                self.by_uid[identity.uid] = obj

    def covers(self, address: Address) -> bool:
        return address[0] in self._covered or address[:2] in self._covered_in

    def kind_of(self, obj: Obj) -> GroupKind:
        key = obj.id.api_version, obj.id.kind
        if key not in self._usual_kinds:
            self._usual_kinds[key] = self._usual(obj.id.group_kind)
        return self._usual_kinds[key]

    def kind_named_by(self, reference: OwnerRef) -> OwnerKind:
        key = reference.api_version, reference.kind
        if key not in self._kinds:
            self._kinds[key] = self._resolve(*key)
        return self._kinds[key]

    def _resolve(self, api_version: str, spelling: str) -> OwnerKind:
        group = group_of(api_version)
        resources = self._resources(api_version, spelling)
        resource = next((each for each in resources or () if _spells(spelling, each.kind)), None)
        if resource:
            kind = self._usual(resource.group_kind)
            return OwnerKind(kind, True, resource.namespaced, kind in self._covered, resource)
        known = sorted(
            name for its_group, name in (*self._scopes, *self._snapshot.aliases) if its_group == group
        )
        kind = self._usual((group, next((name for name in known if _spells(spelling, name)), spelling)))
        served = None if resources is None else False
        return OwnerKind(kind, served, self._scopes.get(kind), kind in self._covered, None)

    def _resources(self, api_version: str, spelling: str) -> list[Resource] | None:
        if api_version in self._snapshot.served:
            return self._snapshot.served[api_version]
        if api_version == faros.API_VERSION:
            return list(faros.BY_KIND.values())
        for (group, kind), definition in self._snapshot.definitions.items():
            if group == group_of(api_version) and _spells(spelling, kind):
                return [each for each in definition.served if each.api_version == api_version]
        malformed = not api_version.rpartition("/")[2] or api_version.count("/") > 1
        # Faros has only ever had the one version.
        return [] if malformed or group_of(api_version) == faros.GROUP else None

    def _usual(self, kind: GroupKind) -> GroupKind:
        return self._snapshot.aliases.get(kind, kind)


def _spells(spelling: str, kind: str) -> bool:
    """The collector takes a kind as it is, or all in lower case."""
    return spelling in (kind, kind.lower())
