"""What dumps say of their cluster, besides its objects' metadata."""

import re
from dataclasses import dataclass, field
from typing import Any

import msgspec

from namespacecheck.analysis import gaps
from namespacecheck.analysis.snapshot import Definition, Snapshot
from namespacecheck.dumps import layouts
from namespacecheck.dumps.layouts import Place
from namespacecheck.formats.errors import BadDump, NotADump
from namespacecheck.formats.nesting import within_depth
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import GroupKind
from namespacecheck.text import excerpt, some


class _Names(msgspec.Struct):
    kind: str
    plural: str


class _Version(msgspec.Struct):
    name: str
    served: bool


class _Spec(msgspec.Struct):
    group: str
    names: _Names
    scope: str
    versions: list[_Version] | None = None
    version: str = ""
    """Before Kubernetes 1.11 there was only this one."""


class _Crd(msgspec.Struct):
    spec: _Spec


def definition_in(crd: msgspec.Raw) -> dict[GroupKind, Definition]:
    """Nothing where the dump has only a part of the CustomResourceDefinition."""
    try:
        spec = msgspec.json.decode(crd, type=_Crd).spec
    except msgspec.ValidationError:
        return {}
    if not spec.versions and not spec.version:
        return {}
    versions = [each.name for each in spec.versions if each.served] if spec.versions else [spec.version]
    kind, plural, namespaced = spec.names.kind, spec.names.plural, spec.scope == "Namespaced"
    served = tuple(Resource(f"{spec.group}/{version}", kind, plural, namespaced) for version in versions)
    return {(spec.group, kind): Definition(f"{plural}.{spec.group}", served)}


class _Entry(msgspec.Struct):
    name: str
    kind: str
    namespaced: bool


class _Discovered(msgspec.Struct, rename="camel"):
    group_version: str
    resources: list[_Entry] | None = None


@dataclass
class Reports:
    """What the tool that made the dumps wrote down about the cluster, and about its own work."""

    snapshot: Snapshot
    failed: set[str] = field(default_factory=set)
    """The resources that it could not list."""
    partial: bool = False
    """Whether it left out objects of any kind."""
    _minors: set[int] = field(default_factory=set)
    _discovery_failed: bool = False

    def read(self, path: str, place: Place, text: str) -> None:
        try:
            self._read(path, place, within_depth(msgspec.json.decode(text)))
        except (msgspec.MsgspecError, AttributeError, LookupError, TypeError, RecursionError) as error:
            # Without the others, less is known. Without these, a part may be taken for the whole.
            fault = BadDump if place.holds in (layouts.ERRORS, layouts.BACKUP) else NotADump
            raise fault(f"it is not what a {place.layout} has under that name") from error

    def _read(self, path: str, place: Place, data: Any) -> None:
        if place.holds == layouts.VERSION:
            # A vendor's minor may be "27+".
            self._minors.add(int(re.findall(r"\d+", data["info"]["minor"])[0]))
        elif place.holds == layouts.DISCOVERY:
            for found in msgspec.convert(data, list[_Discovered]):
                self.snapshot.served[found.group_version] = [
                    Resource(found.group_version, entry.kind, entry.name, entry.namespaced)
                    for entry in found.resources or ()
                    if "/" not in entry.name
                ]
        elif place.holds == layouts.DISCOVERY_ERRORS:
            self._discovery_failed = True
        elif place.holds == layouts.ERRORS:
            self._read_errors(place, data or {})
        elif place.holds == layouts.BACKUP:
            self._read_backup(path, data["spec"], data.get("status") or {})

    def _read_errors(self, place: Place, errors: Any) -> None:
        """A list, or a map by namespace or, for custom resources, by the name of their definition."""
        by_resource = {place.resource: list(errors.values() if isinstance(errors, dict) else errors)}
        if not place.resource:
            by_resource = {name.partition("/")[0]: [error] for name, error in errors.items()}
        for resource, messages in by_resource.items():
            if messages:
                self.failed.add(resource)
                reason = f"The support bundle could not collect them: {some(map(excerpt, messages), 1)}"
                self.snapshot.add_gap(resource, reason, gaps.cause_in(reason) or gaps.NOT_COLLECTED)

    def _read_backup(self, path: str, spec: Any, status: Any) -> None:
        if spec.get("labelSelector") or spec.get("orLabelSelectors"):
            self.partial = True
            self.snapshot.notes.append(
                "The backup was made with a label selector, so any owner may be left out."
            )
        if status.get("phase") in ("PartiallyFailed", "Failed"):
            self.partial = True
            reason = f"The backup's phase is {status['phase']}, so it may lack objects."
            self.snapshot.add_gap(path, reason, gaps.FAILED_BACKUP)

    def conclude(self) -> None:
        """Once the snapshot has its objects."""
        snapshot = self.snapshot
        if len(self._minors) == 1:
            [snapshot.minor] = self._minors
        if snapshot.served and not self._discovery_failed:
            named = {owner.api_version for obj in snapshot.objects for owner in obj.owners}
            shown = {obj.id.api_version for obj in snapshot.objects if obj.id.uid}
            for version in named - shown:
                snapshot.served.setdefault(version, [])
