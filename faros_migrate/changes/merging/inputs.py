"""Answers one owner's render, and notes what it asked, to tell whether the merge reaches that owner."""

from collections.abc import Callable, Collection
from pathlib import Path

from faros_migrate.changes.merging.outlook import Change, Outlook
from faros_migrate.manifests.checkout import Files
from faros_migrate.manifests.encrypted import CIPHERTEXT, is_encrypted
from faros_migrate.manifests.merge import SourceFiles
from faros_migrate.manifests.metadata import Key
from faros_migrate.manifests.programs import ProgramFailed
from faros_migrate.manifests.reach import is_within
from faros_migrate.releases.program import ChartRepository, Destination, Renderer
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.objects import GroupKind, Json, ObjectId
from namespacecheck.secrecy.known import is_secret, secret_texts


class NotedInputs:
    """The `Inputs` of tools/rendering.py."""

    def __init__(self, outlook: Outlook, *, is_asked_for: bool = False) -> None:
        self._outlook, self._around = outlook, outlook.around
        self.merge, self.is_asked_for = outlook.around.merge, is_asked_for
        self.notes: list[str] = []
        self.doubts: list[str] = []
        self.gaps: list[Gap] = []
        """Those that it may share with other owners."""
        self.reads_checkout = False
        self.has_new_files: bool | None = False
        self.has_new_ciphertext: bool | None = False
        self.asked: dict[Key, Change | None] = {}
        self._listed: dict[GroupKind, dict[Key, Change]] = {}

    @property
    def has_new_objects(self) -> bool:
        return any(self.asked.values())

    @property
    def is_changed(self) -> bool:
        """Whether any input is, or may be."""
        return self.has_new_objects or self.has_new_files is not False

    def is_outdated_by(self, outlook: Outlook) -> bool:
        return any(outlook.change(key) != then for key, then in self.asked.items()) or any(
            outlook.changes_of(kind) != then for kind, then in self._listed.items()
        )

    def live(self, kind: GroupKind, namespace: str, name: str) -> Json | None:
        return self._around.live((*kind, namespace, name))

    def differs(self, kind: GroupKind, namespace: str, name: str) -> bool:
        key = (*kind, namespace, name)
        self.asked[key] = self._outlook.change(key)
        return bool(self.asked[key])

    def find(self, kind: GroupKind, namespace: str, name: str) -> Json | None:
        self.differs(kind, namespace, name)
        return self._outlook.after((*kind, namespace, name))

    def every(self, kind: GroupKind) -> list[Json]:
        changes = self._listed[kind] = self._outlook.changes_of(kind)
        after = self._around.every(kind) | {key: change.after for key, change in changes.items()}
        return list(filter(None, after.values()))

    def changed(self, kind: GroupKind) -> list[Json]:
        return self._outlook.versions_of(kind)

    def data(self, kind: str, namespace: str, name: str) -> dict[str, str] | None:
        key = "", kind, namespace, name
        body, named = self.find(key[:2], namespace, name), ObjectId("v1", *key[1:])
        live = self.live(key[:2], namespace, name) or {}
        for secret in filter(is_secret, (live, body or {})):
            self._around.secrets.add(secret)
        if (change := self.asked[key]) and change.doubt:
            if (
                not body
                or is_encrypted(body)
                or not (body.get("data") or {}).keys() <= (live.get("data") or {}).keys()
            ):
                raise ProgramFailed(f"the new values of {named} are not known. {change.doubt}")
            advice = " Pass --base." * (self.merge.files.touched is None)
            self.gaps.append(Gap(str(named), f"{change.doubt}. Its live values were used.{advice}"))
        if not body:
            return None
        if not is_secret(body):
            return dict(body.get("data") or {})
        return secret_texts(body)

    def reads(self, source: SourceFiles, places: Callable[[Files], Collection[str]]) -> None:
        self.reads_checkout |= source.is_checkout
        if source.touched is None:
            self.has_new_files, self.has_new_ciphertext = (
                self.has_new_files or None,
                self.has_new_ciphertext or None,
            )
        elif source.touched:
            was, self.has_new_files = self.has_new_files, True  # If the source cannot be read.
            files = source.contents.files
            reached = places(files)
            # A submodule is touched as a whole.
            new = [
                p for p in source.touched if is_within(p, reached) or any(is_within(r, {p}) for r in reached)
            ]
            self.has_new_files = bool(new) or was
            if any(CIPHERTEXT in files.get(path, b"") for path in new):
                self.has_new_ciphertext = True

    def pull(self, repository: ChartRepository, name: str, version: str) -> Files:
        return self._around.pull(repository.url, repository.plain_http, name, version)

    def renderer(self, release: Destination, chart: Path) -> Renderer:
        reader = self._around.reader
        return Renderer(
            release, chart, self._around.cluster_flags, reader.client.version, reader.api_versions
        )
