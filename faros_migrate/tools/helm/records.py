"""What releases hold, by the manifests of their last and their deployed revision."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import ClassVar

from msgspec.structs import replace

from faros_migrate.manifests import dialects
from faros_migrate.manifests.metadata import Key, ObjectMeta
from faros_migrate.releases import metadata
from faros_migrate.releases.history import History
from faros_migrate.releases.metadata import POLICY
from faros_migrate.releases.records import (
    STORES,
    BadRecord,
    Record,
    documents,
    named_objects_of,
    reading,
    revision_of,
    selector,
)
from faros_migrate.tools.base import Redeclared, Rewrites, Tool
from faros_migrate.tools.helm.owner import PlainRelease, TillerRelease
from faros_migrate.tools.holds import Evidence, Hold, OwnerId, Read, Release, Unit, by_metadata, named_release
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.objects import Json

_UNREADABLE = "A record of the release cannot be read."
_NO_RECORD = "Its metadata names a release that has no record here: it is gone, or in Helm's SQL storage."
_UPGRADE_DELETES = (
    f"An upgrade whose chart lacks it deletes it, because the live object's {POLICY} is not keep."
)


class _Releases(Tool):
    how_to_suspend = ""
    default_hook_policy: ClassVar[str]

    def __init__(self, evidence: Evidence) -> None:
        super().__init__(evidence)
        self._releases: dict[OwnerId, Release] = {}
        self._holds: dict[Key, list[Hold]] = defaultdict(list)
        for history in History.of_each_release(b for kind in STORES for b in evidence.bodies.get(kind, ())):
            if history.last.tool == self.name:
                release = self._read(history)
                self._releases[release.id] = evidence.releases[release.id] = release
                for key, hold in release.holds.items():
                    self._holds[key].append(hold)

    def units(self) -> Iterator[Unit]:
        for release in (each for each in self._releases.values() if each.history.is_installed):
            status = release.history.last.status
            yield Unit(release.id, None, "" if status == "deployed" else status)

    def holds(self, meta: ObjectMeta, found: Sequence[Hold]) -> Iterator[Hold]:
        for hold in self._holds.get(meta.key, ()):
            is_left = hold.role == "applies" and hold.removal_deletes is False
            yield replace(hold, warning=_UPGRADE_DELETES) if is_left and not metadata.is_kept(meta) else hold
        if (revision := revision_of(meta)) and revision.tool == self.name:
            # Called unmanaged, a release's record would look safe to delete.
            release = self._releases.get(named := OwnerId(self.name, revision.name))
            exists = release.history.is_installed if release else None
            yield Hold(named, exists, True, "It is a record of the release.", "record")

    def is_marked_to_keep(self, meta: ObjectMeta) -> bool:
        return POLICY in meta.annotations

    def listed(self, owner: OwnerId) -> Collection[Key]:
        return self._releases[owner].holds if owner in self._releases else ()

    def may_hold(self, meta: ObjectMeta) -> Iterable[OwnerId]:
        """A record that cannot be read is a gap already."""
        return ()

    def redeclared(self, live: Json, synced: Json) -> Redeclared | None:
        return None

    def rewrites(self, hold: Hold, meta: ObjectMeta) -> Rewrites:
        return Rewrites(False, "It writes again only at an upgrade or a rollback.")

    def _read(self, history: History) -> Release:
        last = history.last
        release = Release(OwnerId(self.name, last.name), history, last.record.namespace)
        for revision in dict.fromkeys([history.deployed or last, last] * history.is_installed):
            try:
                with reading():
                    self._index(release, Record(revision, history.bodies[revision]))
            except BadRecord as error:
                release.is_readable = False
                reason = f"This record of release {revision.name} cannot be read: {error}."
                self.evidence.gaps.append(Gap(str(revision.record), reason))
        if not release.is_readable:
            release.holds = dict.fromkeys(release.holds, Hold(release.id, True, None, _UNREADABLE))
        # A manifest does not say whether its kind has namespaces.
        scopeless = {(key[0], key[1], "", key[3]): hold for key, hold in release.holds.items()}
        release.holds = scopeless | release.holds
        return release

    def _index(self, release: Release, record: Record) -> None:
        release.namespace, release.chart_annotations = record.namespace, record.chart_annotations
        release.is_applied_on_the_server = record.is_applied_on_the_server
        holds, is_last = release.holds, record.revision == release.history.last
        deleted: dict[Key, Hold] = {}
        crd = Hold(release.id, True, False, "Helm never deletes what a chart's crds folder has.", "installed")
        for meta in (ObjectMeta.of(obj) for text in record.crds for obj in named_objects_of(text)):
            holds[record.keys_of(meta)[0]] = crd
        for meta in (ObjectMeta.of(obj) for text in record.hooks for obj in named_objects_of(text)):
            holds[record.keys_of(meta)[0]] = self._hook(release.id, meta, is_last)
        for document in documents(record.manifest):
            for meta in map(ObjectMeta.of, dialects.objects_in(document)):
                deletes, cause = _uninstalled(document, meta) if is_last else _dropped(release.history)
                (deleted if deletes else holds)[record.keys_of(meta)[0]] = Hold(
                    release.id, True, deletes, cause
                )
                release.labels = meta.labels
        holds |= deleted

    def _hook(self, owner: OwnerId, meta: ObjectMeta, is_last: bool) -> Hold:
        if is_last and metadata.is_replaced(meta, "delete", self.default_hook_policy):
            cause = "It is a hook that an uninstall runs, which deletes the object that is there now."
            return Hold(owner, True, True, cause, "hook")
        replaced = metadata.is_replaced(meta, "upgrade", self.default_hook_policy)
        warning = "Each upgrade deletes it and runs the hook again." * replaced
        return Hold(
            owner, True, False, "It is a hook, and an uninstall leaves hooks behind.", "hook", warning
        )


class Helm(_Releases):
    name, example, applier = "helm", "helm:shop/web", PlainRelease
    reads = tuple(Read(kind, selector("helm", "status!=superseded")) for kind in STORES)
    ownership_metadata = (metadata.RELEASE_NAME, metadata.RELEASE_NAMESPACE)
    absence_note = "Objects have the annotations of Helm release {}, which is not installed."
    default_hook_policy = metadata.DEFAULT_HOOK_POLICY

    @staticmethod
    def removal(owner: OwnerId) -> list[str]:
        namespace, _, name = owner.name.partition("/")
        return ["helm", "uninstall", name, "-n", namespace]

    def __init__(self, evidence: Evidence) -> None:
        super().__init__(evidence)
        self._by_annotations: dict[OwnerId | None, list[Release]] = defaultdict(list)
        """An object names the release's own namespace, which need not be that of its records."""
        for release in self._releases.values():
            name = f"{release.namespace}/{release.id.name.partition('/')[2]}"
            self._by_annotations[OwnerId(self.name, name)].append(release)
        self._namespaces = {each.name.partition("/")[0] for each in self._releases}

    def holds(self, meta: ObjectMeta, found: Sequence[Hold]) -> Iterator[Hold]:
        listing = list(super().holds(meta, found))
        yield from listing
        installed = self.named_by(meta)
        for each in installed:
            if not self._releases[each].is_readable and all(hold.owner != each for hold in listing):
                yield Hold(each, True, None, _UNREADABLE)
        if installed or not (named := named_release(meta)):
            return
        neighbours = named.name.partition("/")[0] in self._namespaces
        exists = self.evidence.absence(self.reads, has_neighbours=neighbours)
        if exists is False and named not in self._by_annotations:
            yield Hold(named, False, None, _NO_RECORD)
        else:
            yield by_metadata(named, exists, "a release")

    def named_by(self, meta: ObjectMeta) -> list[OwnerId]:
        return [
            each.id for each in self._by_annotations.get(named_release(meta), ()) if each.history.is_installed
        ]

    def owner(self, owner: OwnerId) -> PlainRelease:
        return PlainRelease(owner, self.evidence)


class Tiller(_Releases):
    name, example, default_hook_policy = "tiller", "tiller:kube-system/orders", ""
    reads = tuple(Read(kind, selector("tiller", "status!=superseded")) for kind in STORES)

    def named_by(self, meta: ObjectMeta) -> Iterable[OwnerId]:
        return ()

    def owner(self, owner: OwnerId) -> TillerRelease:
        return TillerRelease(owner, self.evidence)


def _uninstalled(document: Json, meta: ObjectMeta) -> tuple[bool, str]:
    """An uninstall looks for the policy at the top of each document, and keeps it whatever the value."""
    if POLICY in ((document.get("metadata") or {}).get("annotations") or {}):
        return False, "The release's manifest gives it a resource policy."
    if POLICY in meta.annotations:
        return True, "An uninstall does not see a resource policy inside a List."
    return True, "The release's manifest has it."


def _dropped(history: History) -> tuple[bool, str]:
    last = history.last
    return False, f"An uninstall goes by the {last.status} revision {last.number}, which lacks it."
