"""Helm 3 and 4."""

import base64
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import msgspec

from faros_migrate.manifests.managed_fields import writers_of
from faros_migrate.tools import releases
from faros_migrate.tools.interface import Evidence, Hold, Owner, Read, Source, by_mark
from faros_migrate.tools.marks import Marks
from faros_migrate.tools.releases import STORES, Contents, Release, Releases
from namespacecheck.objects import Json

if TYPE_CHECKING:
    from faros_migrate.tools.party import Party, Reader

MANAGED_BY = "app.kubernetes.io/managed-by"
RELEASE_NAME = "meta.helm.sh/release-name"
RELEASE_NAMESPACE = "meta.helm.sh/release-namespace"
HOOK, POLICY = releases.HOOK, releases.POLICY
_NO_RECORD = "Its mark names a release that has no record here: it is gone, or in Helm's SQL storage."


class _File(msgspec.Struct):
    name: str = ""
    data: str | None = None


class _About(msgspec.Struct):
    annotations: dict[str, str] | None = None


class _Chart(msgspec.Struct):
    files: list[_File] | None = None
    metadata: _About | None = None


class _Hook(msgspec.Struct):
    manifest: str = ""


class _Release(msgspec.Struct):
    namespace: str = ""
    manifest: str = ""
    hooks: list[_Hook] | None = None
    chart: _Chart | None = None


class Helm(Releases):
    tool, example = "helm", "helm:shop/web"
    reads = tuple(Read(kind, "owner=helm,status!=superseded") for kind in STORES)
    absence_note = "Objects have the marks of Helm release {}, which is not installed."
    default_hook_policy = "before-hook-creation"

    @staticmethod
    def decode(release: bytes) -> Contents:
        stored = msgspec.json.decode(release, type=_Release)
        crds = [
            base64.b64decode(file.data or "")
            for file in (stored.chart and stored.chart.files) or ()
            if file.name.startswith("crds/") and file.name.lower().endswith((".yaml", ".yml", ".json"))
        ]
        hooks, about = [hook.manifest for hook in stored.hooks or ()], stored.chart and stored.chart.metadata
        return Contents(stored.namespace, stored.manifest, hooks, crds, (about and about.annotations) or {})

    def __init__(self, evidence: Evidence, earlier: Sequence[Source]) -> None:
        super().__init__(evidence, earlier)
        self._by_stamp: dict[Owner, list[Release]] = defaultdict(list)
        for release in self.releases.values():
            self._by_stamp[Owner(self.tool, f"{release.namespace}/{release.short_name}")].append(release)
        self._namespaces = {release.last.record.namespace for release in self.releases.values()}

    def party(self, owner: Owner, reader: "Reader") -> "Party":
        from faros_migrate.tools.helm_party import HelmParty

        return HelmParty(owner, reader)

    def named_by(self, marks: Marks) -> list[Owner]:
        stamped = stamped_for(marks)
        return (
            [each.last.owner for each in self._by_stamp.get(stamped, ()) if each.installed] if stamped else []
        )

    def holds(self, marks: Marks, found: Sequence[Hold]) -> Iterator[Hold]:
        listing = list(super().holds(marks, found))
        yield from listing
        if not (stamped := stamped_for(marks)):
            return
        installed = [release for release in self._by_stamp.get(stamped, ()) if release.installed]
        for release in installed:
            if not release.readable and all(hold.owner != release.last.owner for hold in listing):
                yield Hold(release.last.owner, True, None, "A record of the release cannot be read.")
        if installed:
            return
        neighbours = stamped.name.partition("/")[0] in self._namespaces
        exists = self.evidence.absence(self.reads, has_neighbours=neighbours)
        if exists is False and stamped not in self._by_stamp:
            yield Hold(stamped, False, None, _NO_RECORD)
        else:
            yield by_mark(stamped, exists, "a release")


def stamped_for(marks: Marks) -> Owner | None:
    """The release that the stamps name. The label alone comes from templates, whoever applies them."""
    name, namespace = marks.annotations.get(RELEASE_NAME), marks.annotations.get(RELEASE_NAMESPACE)
    if marks.labels.get(MANAGED_BY) != "Helm" or not name or not namespace:
        return None
    return Owner(Helm.tool, f"{namespace}/{name}")


def stamped_it(body: Json) -> bool:
    """Whether it was Helm that wrote the object's stamp."""
    writers = writers_of(body)
    return any(
        w.manager.startswith("helm") and w.wrote(f"metadata.annotations.{RELEASE_NAME}") for w in writers
    )


def stamp(namespace: str, name: str) -> Json:
    """The metadata with which Helm adopts an object."""
    return {"labels": {MANAGED_BY: "Helm"}, "annotations": {RELEASE_NAME: name, RELEASE_NAMESPACE: namespace}}
