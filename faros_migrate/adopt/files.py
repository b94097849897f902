"""Turns proposals into the files of the checkout, and writes those."""

import posixpath
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import msgspec

from faros_migrate.adopt import external_secrets, ordering
from faros_migrate.adopt.encryption import Encryption
from faros_migrate.adopt.layout import Layout, as_name
from faros_migrate.adopt.placement import Place
from faros_migrate.adopt.proposal import Proposal
from faros_migrate.engine.files import write_atomically
from faros_migrate.manifests import dialects
from faros_migrate.manifests.checkout import write_file
from faros_migrate.manifests.fields import with_metadata
from faros_migrate.manifests.metadata import Key, key_of
from faros_migrate.manifests.yaml_splices import canonical
from faros_migrate.tools.declarations import AppliedFolder
from faros_migrate.tools.holds import OwnerId
from namespacecheck.formats.output import to_yaml
from namespacecheck.objects import Json, ObjectId
from namespacecheck.secrecy.known import is_secret


class File(msgspec.Struct):
    path: str
    """From the checkout's root."""
    action: Literal["create", "update", "unchanged"]
    objects: list[ObjectId]


@dataclass(eq=False)
class Placed:
    """The files of one proposal."""

    proposal: Proposal
    applied_by: AppliedFolder
    """The folder that was asked for, or a part of it with an owner of its own."""
    manifests: dict[str, Json] = field(default_factory=dict)
    """By path. Secrets are plain here."""
    contents: dict[str, bytes] = field(default_factory=dict)
    after: list[Proposal] = field(default_factory=list)

    @property
    def owner(self) -> OwnerId:
        """Who is going to hold the objects."""
        return self.proposal.owner if self.proposal.release else self.applied_by.owner


class Files:
    def __init__(
        self, place: Place, proposals: Sequence[Proposal], apart: Collection[Proposal], encryption: Encryption
    ) -> None:
        """`apart` are those that the build of the folder's owner would change."""
        self.place, self._layout, self._encryption = place, Layout(place), encryption
        self._shared: set[Key] = set()
        earlier = ordering.prerequisites(
            {each: each.defines for each in proposals if each.release},
            {each: each.uses for each in proposals},
        )
        self._depths = ordering.depths(earlier)
        waiting = {each: earlier[each] for each in proposals if self._needs_an_owner(each, earlier[each])}
        waiting = {other: [] for others in waiting.values() for other in others} | waiting
        self.placed = []
        for each in proposals:
            after = [self._name_of(other) for other in waiting[each]] if each in waiting else None
            is_apart = each in waiting or each in apart or self._sync_file(each) in place.habits.objects
            applied_by = (is_apart and self.owner_of_its_own(each, after)) or place.applied_folder
            self.placed.append(self._filled(Placed(each, applied_by, after=earlier[each])))

    def owner_of_its_own(
        self, proposal: Proposal, after: Sequence[str] | None = None
    ) -> AppliedFolder | None:
        """What others need in order to exist, such as a Namespace, has none: they could not be applied."""
        adopting = proposal.adopting
        if adopting.subject.is_foundation or not self.place.reads_subfolders:
            return None
        path = posixpath.join(adopting.folder_of_subject, adopting.subject.part)
        return adopting.gitops.subfolder(self.place.applied_folder, self._name_of(proposal), path, after)

    def contents_of(self, placed: Sequence[Placed]) -> dict[str, bytes]:
        """In the order of writing: no file names one that is not there yet. Raises ProgramFailed."""
        apart = [each.applied_by.path for each in placed if each.applied_by is not self.place.applied_folder]
        listings = self._layout.listings((path for each in placed for path in each.manifests), apart)
        return {path: content for each in placed for path, content in each.contents.items()} | listings

    @cached_property
    def contents(self) -> dict[str, bytes]:
        return self.contents_of(self.placed)

    def listed(self) -> list[File]:
        manifests = {path: [ObjectId.of(m)] for each in self.placed for path, m in each.manifests.items()}
        return [
            File(path, self.action(path, text), manifests.get(path, []))
            for path, text in self.contents.items()
        ]

    def action(self, path: str, content: bytes) -> Literal["create", "update", "unchanged"]:
        there = self.place.checkout.contents.files
        if path not in there:
            return "create"
        return "unchanged" if is_same_yaml(there[path], content) else "update"

    @cached_property
    def secrets(self) -> list[Json]:
        return list({ObjectId.of(s): s for each in self.placed for s in each.proposal.secrets}.values())

    def write(self) -> None:
        """The Secrets first, so that a failure leaves the checkout as it was."""
        if (out := self.placed[0].proposal.adopting.request.secrets_out) and self.secrets:
            write_atomically(out, to_yaml(*self.secrets, blocks=True).encode())
        for file in self.listed():
            if file.action != "unchanged":
                write_file(self.place.checkout.root / file.path, self.contents[file.path])

    def _needs_an_owner(self, proposal: Proposal, after: list[Proposal]) -> bool:
        gitops = proposal.adopting.gitops
        return bool(after) and gitops.in_order(proposal.declarations[0], [], 0) is None

    def _name_of(self, proposal: Proposal) -> str:
        part, folder = proposal.adopting.subject.part, proposal.adopting.folder_of_subject
        parts = dict.fromkeys(posixpath.relpath(folder, self.place.folder or ".").split("/"))
        return as_name(*parts, part * (part != "app"))[-63:].strip(".-")

    def _sync_file(self, proposal: Proposal) -> str:
        part = proposal.adopting.subject.part
        return self._layout.named(
            proposal.adopting.folder_of_subject, as_name("sync", part * (part != "app"))
        )

    def _filled(self, placed: Placed) -> Placed:
        proposal, adopting = placed.proposal, placed.proposal.adopting
        outer = inner = adopting.folder_of_subject
        if placed.applied_by is not self.place.applied_folder:
            inner = placed.applied_by.path
            self._add(placed, self._sync_file(proposal), placed.applied_by.declaration)
        earlier = [ObjectId.of(each.declarations[0]) for each in placed.after]
        for manifest in proposal.declarations:
            in_order = earlier and adopting.gitops.in_order(manifest, earlier, self._depths[proposal])
            self._declare(placed, inner, in_order or manifest)
        for manifest in (*proposal.shared, *_for_secrets(proposal)):
            key = key_of(ObjectId.of(manifest))
            if key not in self._shared:
                self._declare(placed, outer if manifest in proposal.shared else inner, manifest)
                self._shared.add(key)
        placed.contents = proposal.chart_files | placed.contents
        return placed

    def _declare(self, placed: Placed, folder: str, manifest: Json) -> None:
        adopting, key = placed.proposal.adopting, key_of(ObjectId.of(manifest))
        path = self._layout.path(
            folder, adopting.subject.application, manifest, is_encrypted=is_secret(manifest)
        )
        # An earlier adoption has put it beside another release.
        if not (manifest in placed.proposal.shared and self.place.habits.declared_in.get(key, path) != path):
            self._add(placed, path, manifest)

    def _add(self, placed: Placed, path: str, manifest: Json) -> None:
        adopting = placed.proposal.adopting
        manifest = with_metadata(
            manifest, "annotations", adopting.protection(self.place.applied_folder, manifest)
        )
        if is_secret(manifest):
            if (content := self._encryption.content(adopting, path, manifest)) is None:
                return
        else:
            content = self.place.habits.marker + to_yaml(manifest, blocks=True).encode()
        placed.manifests[path], placed.contents[path] = manifest, content


def is_same_yaml(one: bytes, other: bytes) -> bool:
    """git may have changed a file's line ends, and a formatter its layout."""
    if one.replace(b"\r\n", b"\n") == other.replace(b"\r\n", b"\n"):
        return True
    try:
        ones, others = (dialects.documents(each, dialects.KUSTOMIZE) for each in (one, other))
    except dialects.Unreadable:
        return False
    # A chart's template may read as YAML, and its comments and quotes still count.
    return b"{{" not in one + other and bool(ones) and canonical(ones) == canonical(others)


def _for_secrets(proposal: Proposal) -> list[Json]:
    """What git gets of them: themselves to be encrypted, or what fills them from a store, or nothing."""
    adopting = proposal.adopting
    if adopting.encrypts:
        return proposal.secrets
    if not (store := adopting.request.secret_store):
        return []
    api_version = (
        adopting.survey.reader.preferred[external_secrets.KIND].api_version if proposal.secrets else ""
    )
    return [external_secrets.declaration(api_version, *store, secret) for secret in proposal.secrets]
