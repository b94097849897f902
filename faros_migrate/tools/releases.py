"""What Helm and Tiller share: numbered revisions of a release, each with the manifest that it applied."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

from faros_migrate.tools import manifests, stored_release
from faros_migrate.tools.interface import Evidence, Hold, Owner, Source, Unit
from faros_migrate.tools.marks import CRD, Key, Marks
from faros_migrate.tools.stored_release import BadRecord
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.objects import Json, ObjectId

HOOK = "helm.sh/hook"
POLICY = "helm.sh/resource-policy"
STORES = (("", "Secret"), ("", "ConfigMap"))

_HOOK_POLICY = "helm.sh/hook-delete-policy"
_TOOLS = {"helm": "helm", "TILLER": "tiller"}
"""By the value of a record's owner label."""
_UPGRADE_DELETES = (
    f"An upgrade whose chart lacks it deletes it, because the live object's {POLICY} is not keep."
)


@dataclass(frozen=True)
class Revision:
    tool: str
    name: str
    """With the namespace of the record, which is the one to give to `helm`."""
    number: int
    status: str
    record: ObjectId

    @property
    def owner(self) -> Owner:
        return Owner(self.tool, self.name)


class Contents(NamedTuple):
    """What a record says."""

    namespace: str
    """Of the objects that name none. It need not be the record's own."""
    manifest: str
    hooks: Sequence[str] = ()
    crds: Sequence[bytes] = ()
    """The files in the chart's crds folder."""
    chart_annotations: Mapping[str, str] = {}


@dataclass
class Release:
    last: Revision
    """An uninstall goes by this one, whatever its status."""
    record: Marks
    deployed: Revision | None = None
    """An upgrade goes by this one."""
    namespace: str = ""
    readable: bool = True
    labels: dict[str, str] = field(default_factory=dict)
    """Those of one object in its manifest, where whatever installed the release may have signed it."""
    chart_annotations: Mapping[str, str] = field(default_factory=dict)
    holds: dict[Key, Hold] = field(default_factory=dict)
    """Each object twice, with a namespace and without."""

    @property
    def installed(self) -> bool:
        """After `helm uninstall --keep-history` the records stay."""
        return self.last.status not in ("uninstalled", "deleted")

    @property
    def short_name(self) -> str:
        return self.last.name.partition("/")[2]


def revision_of(marks: Marks) -> Revision | None:
    """The revision that a Secret or ConfigMap stores, if it is a record."""
    if marks.key[:2] not in STORES or not ("owner" in marks.labels or "OWNER" in marks.labels):
        return None
    labels = {name.lower(): value for name, value in marks.labels.items()}
    tool = _TOOLS.get(labels["owner"])
    if not tool or not labels.get("name") or not labels.get("version", "").isdecimal():
        return None
    name, status = f"{marks.id.namespace}/{labels['name']}", labels.get("status", "")
    return Revision(tool, name, int(labels["version"][:18]), status.lower().replace("_", "-"), marks.id)


def superseded_last(objects: Iterable[Marks]) -> list[ObjectId]:
    """The reads leave superseded records out. An interrupted upgrade can leave one as a release's last."""
    revisions = sorted(filter(None, map(revision_of, objects)), key=lambda revision: revision.number)
    last = {revision.owner: revision for revision in revisions}
    return [revision.record for revision in last.values() if revision.status == "superseded"]


class Releases(Source):
    default_hook_policy: ClassVar[str]

    @staticmethod
    @abstractmethod
    def decode(release: bytes) -> Contents: ...

    def __init__(self, evidence: Evidence, earlier: Sequence[Source]) -> None:
        super().__init__(evidence, earlier)
        self.releases: dict[Owner, Release] = {}
        self._holds: dict[Key, list[Hold]] = defaultdict(list)
        histories = defaultdict(list)
        for body in (body for kind in STORES for body in evidence.bodies.get(kind, ())):
            if (revision := revision_of(Marks.of(body))) and revision.tool == self.tool:
                histories[revision.owner].append((revision, body))
        for owner, history in sorted(histories.items()):
            release = self.releases[owner] = self._read(sorted(history, key=lambda pair: pair[0].number))
            # A manifest does not say whether its kind has namespaces.
            scopeless = {(key[0], key[1], "", key[3]): hold for key, hold in release.holds.items()}
            release.holds = scopeless | release.holds
            for key, hold in release.holds.items():
                self._holds[key].append(hold)

    def holds(self, marks: Marks, found: Sequence[Hold]) -> Iterator[Hold]:
        for hold in self._holds.get(marks.key, ()):
            guarded = hold.warning == _UPGRADE_DELETES and marks.annotations.get(POLICY) == "keep"
            yield Hold(hold.owner, True, False, hold.cause) if guarded else hold
        if (revision := revision_of(marks)) and revision.tool == self.tool:
            # Called unmanaged, a release's record would look safe to delete.
            release = self.releases.get(revision.owner)
            exists = release.installed if release else None
            yield Hold(revision.owner, exists, True, "It is a record of the release.", "record")

    def units(self) -> Iterator[Unit]:
        for owner, release in self.releases.items():
            if release.installed:
                yield Unit(owner, None, "" if release.last.status == "deployed" else release.last.status)

    def listed(self, owner: Owner) -> Collection[Key]:
        return self.releases[owner].holds if owner in self.releases else ()

    def lists(self, owner: Owner, key: Key) -> bool:
        """Whether a stored manifest of the release has the object."""
        return any(hold.owner == owner and hold.role == "applies" for hold in self._holds.get(key, ()))

    def asks_to_keep(self, marks: Marks) -> bool:
        return POLICY in marks.annotations

    def _read(self, history: list[tuple[Revision, Json]]) -> Release:
        last, body = history[-1]
        release = Release(last, Marks.of(body), namespace=last.record.namespace)
        if not release.installed:
            return release
        # Tiller can leave several revisions deployed, and then goes by the newest.
        release.deployed, deployed_body = next(
            (pair for pair in reversed(history) if pair[0].status == "deployed"), (None, body)
        )
        for revision, record in {release.deployed or last: deployed_body, last: body}.items():
            try:
                with stored_release.reading():
                    self._index(release, self.decode(stored_release.unpack(record)), revision is last)
            except BadRecord as error:
                release.readable = False
                reason = f"This record of release {revision.name} cannot be read: {error}."
                self.evidence.gaps.append(Gap(str(revision.record), reason))
        if not release.readable:
            unsure = Hold(last.owner, True, None, "A record of the release cannot be read.")
            release.holds = dict.fromkeys(release.holds, unsure)
        return release

    def _index(self, release: Release, contents: Contents, is_last: bool) -> None:
        owner = release.last.owner
        release.namespace = contents.namespace or release.namespace
        release.chart_annotations = contents.chart_annotations

        def key(marks: Marks) -> Key:
            group, kind, namespace, name = marks.key
            return group, kind, namespace or release.namespace, name

        installed = Hold(
            owner, True, False, "Helm never deletes what a chart's crds folder has.", "installed"
        )
        holds = {key(marks): installed for file in contents.crds for marks in _readable_objects(file)}
        for marks in (marks for hook in contents.hooks for marks in _readable_objects(hook)):
            holds[key(marks)] = self._hook(owner, marks, is_last)
        deleted: dict[Key, Hold] = {}
        for document in stored_release.documents(contents.manifest):
            for marks in map(Marks.of, manifests.objects_in(document)):
                hold = _listed(release, _fate(document, marks) if is_last else "dropped")
                (deleted if hold.removal_deletes else holds)[key(marks)] = hold
                release.labels = marks.labels
        release.holds |= holds | deleted

    def _hook(self, owner: Owner, marks: Marks, is_last: bool) -> Hold:
        if is_last and is_replaced(marks, self.default_hook_policy, "delete"):
            cause = "It is a hook that an uninstall runs, which deletes the object that is there now."
            return Hold(owner, True, True, cause, "hook")
        replaced = is_replaced(marks, self.default_hook_policy, "upgrade")
        warning = "Each upgrade deletes it and runs the hook again." * replaced
        return Hold(
            owner, True, False, "It is a hook, and an uninstall leaves hooks behind.", "hook", warning
        )


def is_replaced(hook: Marks, default_policy: str, action: str) -> bool:
    """Whether an install, an upgrade or a delete runs the hook, and deletes the object that is there."""
    policy = hook.annotations.get(_HOOK_POLICY, default_policy).lower()
    deletes = hook.key[:2] != CRD and ("before-hook-creation" in policy or "hook-succeeded" in policy)
    return deletes and f"-{action}" in hook.annotations.get(HOOK, "").lower()


_Fate = Literal["deleted", "kept", "in a list", "dropped"]


def _fate(document: Json, marks: Marks) -> _Fate:
    """An uninstall looks for the policy at the top of each document, and keeps it whatever the value."""
    if POLICY in ((document.get("metadata") or {}).get("annotations") or {}):
        return "kept"
    return "in a list" if POLICY in marks.annotations else "deleted"


def _listed(release: Release, fate: _Fate) -> Hold:
    owner = release.last.owner
    if fate == "deleted":
        return Hold(owner, True, True, "The release's manifest has it.")
    if fate == "in a list":
        return Hold(owner, True, True, "An uninstall does not see a resource policy inside a List.")
    cause = "The release's manifest gives it a resource policy."
    if fate == "dropped":
        cause = (
            f"An uninstall goes by the {release.last.status} revision {release.last.number}, which lacks it."
        )
    return Hold(owner, True, False, cause, warning=_UPGRADE_DELETES)


def _readable_objects(text: str | bytes) -> list[Marks]:
    """A hook may have only a generateName, and a file among the CRDs need not be a manifest."""
    found = []
    for document in stored_release.documents(text if isinstance(text, str) else text.decode()):
        with suppress(manifests.Unreadable):
            found += [Marks.of(obj) for obj in manifests.objects_in(document)]
    return found


def releases_of(sources: Iterable[Source]) -> list[Release]:
    """Those that are installed."""
    stores = (source for source in sources if isinstance(source, Releases))
    return [release for store in stores for release in store.releases.values() if release.installed]
