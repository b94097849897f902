"""Asks the cluster again before an owner is called missing.

Lists of different kinds are not one snapshot. An owner may have been created after its kind was listed, and
a child may have been listed in the moment between its owner's deletion and its own.
"""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from namespacecheck import faros
from namespacecheck.analysis import gaps, rules
from namespacecheck.analysis.owner_index import OwnerIndex
from namespacecheck.analysis.snapshot import Address, Snapshot
from namespacecheck.kube.client import Client
from namespacecheck.kube.discovery import resources_of
from namespacecheck.kube.errors import ApiError
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import Obj, ObjectId, OwnerRef

_DOUBTFUL = {*rules.OWNER_GONE, rules.UNVERIFIED_OWNER, rules.UNRESOLVABLE_OWNER}
_PAUSES = (0.0, 0.5, 1.0, 2.0)
"""Before each look at the orphans. They start again whenever the collector has got further."""
_LONGEST_WAIT = 30.0
_FEW = 8
"""Up to so many objects of a kind are asked for by name, and so many namespaces listed one by one."""
_API_VERSION = re.compile(r"([a-z0-9][-a-z0-9.]*/)?[a-z0-9][-a-z0-9]*")

Lister = Callable[[Resource, str, dict[str, str] | None], list[Obj]]
"""Takes a resource, a namespace and a query."""


class _Doubt(NamedTuple):
    rule: str
    child: Obj
    reference: OwnerRef


class _Query(NamedTuple):
    resource: Resource
    namespace: str
    name: str


class SecondLook:
    """Each look costs a few requests a kind, or one list of it, however many objects are in doubt."""

    def __init__(
        self, client: Client, snapshot: Snapshot, lister: Lister, listed: Iterable[Resource]
    ) -> None:
        self._client = client
        self._snapshot = snapshot
        self._list = lister
        self._listed = {resource.group_kind: resource for resource in listed}
        self._asked_versions = {gap.resource for gap in snapshot.gaps}
        self._asked_owners: set[tuple[Address, str]] = set()
        self._unstored: set[Resource] = set()
        """Kinds such as Binding, which can only be created. The collector's lookup of one gets a 404."""

    def take(self, *, await_collector: bool = True) -> None:
        """Corrects the snapshot."""
        deadline = time.monotonic() + _LONGEST_WAIT
        pauses = iter(_PAUSES if await_collector else ())
        while True:
            index = OwnerIndex(self._snapshot)
            doubts = self._doubts(index)
            if self._ask_versions(doubts) or self._ask_owners(doubts, index):
                continue
            orphans = {doubt.child.id: doubt.child for doubt in doubts if doubt.rule in rules.OWNER_GONE}
            pause = next(pauses, None)
            if not orphans or pause is None or time.monotonic() > deadline:
                return
            time.sleep(pause)
            if self._list_again(orphans):
                pauses = iter(_PAUSES)

    def _doubts(self, index: OwnerIndex) -> list[_Doubt]:
        return [
            _Doubt(finding.rule, child, reference)
            for child in self._snapshot.objects
            for reference in child.owners
            if (finding := rules.judge(child, reference, index)) and finding.rule in _DOUBTFUL
        ]

    def _ask_versions(self, doubts: list[_Doubt]) -> bool:
        def ask(version: str) -> None:
            try:
                answer = (
                    resources_of(self._client, version, patient=False)
                    if _API_VERSION.fullmatch(version)
                    else []
                )
            except ApiError:
                return  # Its owners stay unverified.
            self._snapshot.served[version] = [resource for resource, _ in answer]
            self._unstored.update(resource for resource, verbs in answer if verbs == {"create"})

        # A reference to an owner that exists is still invalid if it names a version that is not served.
        named = {reference.api_version for obj in self._snapshot.objects for reference in obj.owners}
        versions = named - self._snapshot.served.keys() - {faros.API_VERSION}
        versions = (versions | {doubt.reference.api_version for doubt in doubts}) - self._asked_versions
        self._asked_versions |= versions
        self._client.each(ask, versions)
        return bool(versions)

    def _ask_owners(self, doubts: list[_Doubt], index: OwnerIndex) -> bool:
        refused = {gap.resource for gap in self._snapshot.gaps}
        wanted: dict[Address, Resource] = {}
        for _, child, reference in doubts:
            kind = index.kind_named_by(reference)
            address = kind.address(child, reference)
            if kind.resource and str(kind.resource) not in refused:
                if (address, reference.uid) not in self._asked_owners:
                    wanted[address] = self._listed.get(kind.group_kind, kind.resource)
                self._asked_owners.add((address, reference.uid))

        replaced, added = set(), []
        for address, answer in self._fetch(wanted).items():
            covered = address[0] in self._snapshot.covered
            if isinstance(answer, ApiError):
                self._give_up(wanted[address], answer)
            elif not covered:
                self._snapshot.lookups[address] = answer
            elif answer:
                if earlier := index.by_address.get(address):
                    replaced.add(earlier.id)
                added.append(answer)
        if added:
            self._snapshot.objects = [obj for obj in self._snapshot.objects if obj.id not in replaced] + added
        return bool(wanted)

    def _fetch(self, wanted: dict[Address, Resource]) -> dict[Address, Obj | ApiError | None]:
        """What is at each address now. By lists, since that is the only right that a scan is sure to have."""
        by_resource: dict[Resource, list[Address]] = defaultdict(list)
        for address, resource in wanted.items():
            _, _, name = address
            # No object can have such a name, and the server refuses to look for one.
            impossible = "/" in name or "%" in name or name in (".", "..")
            if not impossible and resource not in self._unstored:
                by_resource[resource].append(address)
        lists: dict[_Query, list[Address]] = defaultdict(list)
        for resource, addresses in by_resource.items():
            by_name, by_namespace = len(addresses) <= _FEW, len({each[1] for each in addresses}) <= _FEW
            for address in addresses:
                _, namespace, name = address
                query = _Query(resource, namespace if by_namespace else "", name if by_name else "")
                lists[query].append(address)

        found: dict[Address, Obj | ApiError | None] = dict.fromkeys(wanted)
        for addresses, answer in zip(lists.values(), self._client.each(self._ask, lists), strict=True):
            for address in addresses:
                found[address] = answer if isinstance(answer, ApiError) else answer.get(address[1:])
        return found

    def _ask(self, query: _Query) -> dict[tuple[str, str], Obj] | ApiError:
        selector = {"fieldSelector": "metadata.name=" + re.sub(r"[\\,=]", r"\\\g<0>", query.name)}
        try:
            listing = self._list(query.resource, query.namespace, selector if query.name else None)
        except ApiError as error:
            return error
        return {(obj.id.namespace, obj.id.name): obj for obj in listing}

    def _give_up(self, resource: Resource, error: ApiError) -> None:
        if resource.group == faros.GROUP and self._snapshot.faros_only:
            raise error
        if resource.group_kind in self._snapshot.covered:
            self._snapshot.covered.remove(resource.group_kind)
            self._snapshot.add_gap(str(resource), str(error), gaps.cause_of(error))

    def _list_again(self, orphans: dict[ObjectId, Obj]) -> bool:
        """Whether any of them has gone, is going, or has other owners by now."""
        by_address = {(each.group_kind, each.namespace, each.name): obj for each, obj in orphans.items()}
        now: dict[ObjectId, Obj] = {}
        for address, answer in self._fetch({each: self._listed[each[0]] for each in by_address}).items():
            # After an error, what was seen at first stands.
            if obj := by_address[address] if isinstance(answer, ApiError) else answer:
                now[obj.id] = obj
        self._snapshot.objects = [obj for obj in self._snapshot.objects if obj.id not in orphans]
        self._snapshot.objects += now.values()
        return any(
            orphan not in now or now[orphan].deleting or now[orphan].owners != orphans[orphan].owners
            for orphan in orphans
        )
