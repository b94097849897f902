"""Finds controllers and tracks among the files that Faros reads, and edits them. Nothing here is written."""

import copy
import json
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from faros_migrate.faros.controllers import Controller
from faros_migrate.faros.plan import ControllerPlan
from faros_migrate.manifests.yaml_file import NotEditable, YamlFile
from faros_migrate.operations.migrate.git.edits import GitEdits, TrackEdit, key_of
from faros_migrate.tools.own_metadata import own_metadata
from namespacecheck import faros
from namespacecheck.analysis import naming
from namespacecheck.errors import Problem
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import some

SUFFIXES = (".yaml", ".yml", ".json")
Changes = dict[str, bytes | None]
"""The new content of each file, or None for one that goes."""


class CannotEdit(Problem):
    pass


class Place(NamedTuple):
    path: str
    document: int
    item: int | None
    """Where the document is a List."""
    manifest: Json


class ManifestFiles:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._given = files
        self._contents = dict(files)
        self._parsed: dict[str, YamlFile] = {}

    @property
    def changes(self) -> Changes:
        paths = sorted({*self._given, *self._contents})
        return {p: self._contents.get(p) for p in paths if self._contents.get(p) != self._given.get(p)}

    def find(self, key: str) -> list[Place]:
        kind, name = key.partition("/")[0], key.rpartition("/")[2]
        return [
            Place(path, document, item, manifest)
            for path, content in sorted(self._contents.items())
            if kind.encode() in content and name.encode() in content
            for document, item, manifest in manifests_in(self._file(path))
            if key_of_manifest(manifest) == key
        ]

    def replace(self, place: Place, *manifests: Json) -> None:
        """With none it is removed, and with two the second one follows it."""
        path, at = place.path, place.document
        with _editing(path):
            file = self._file(path)
            if place.item is not None:
                listed = copy.deepcopy(file.documents[at])
                listed["items"][place.item : place.item + 1] = manifests
                file = file.with_document(at, listed)
            elif not manifests:
                file = file.without_document(at)
            else:
                file = file.with_document(at, manifests[0])
                for added in manifests[1:]:
                    if path.endswith(".json"):
                        self._add_json(posixpath.dirname(path), added)
                    else:
                        file = file.with_new_document(added, after=at)
        self._contents[path], self._parsed[path] = file.content, file
        if not any(file.documents):
            del self._contents[path]

    def _add_json(self, folder: str, manifest: Json) -> None:
        """A JSON file holds one object."""
        identity = ObjectId.of(manifest)
        name = "-".join(filter(None, (identity.kind.lower(), identity.namespace, identity.name)))
        path = posixpath.join(folder, f"{name}.json")
        if path in self._contents:
            raise CannotEdit(f"{identity} cannot be written to {path}, which holds something else.")
        self._contents[path] = f"{json.dumps(manifest, indent=2)}\n".encode()

    def _file(self, path: str) -> YamlFile:
        if path not in self._parsed:
            with _editing(path):
                self._parsed[path] = YamlFile(self._contents[path])
        return self._parsed[path]


@contextmanager
def _editing(path: str) -> Iterator[None]:
    try:
        yield
    except NotEditable as error:
        raise CannotEdit(f"{path} cannot be edited: {error}.") from error


def manifests_in(file: YamlFile) -> Iterator[tuple[int, int | None, Json]]:
    for at, document in enumerate(file.documents):
        items = document.get("items") if isinstance(document, dict) else None
        found: Iterable[tuple[int | None, Any]] = (
            enumerate(items) if isinstance(items, list) else [(None, document)]
        )
        for item, manifest in found:
            if isinstance(manifest, dict) and isinstance(manifest.get("metadata"), dict):
                yield at, item, manifest


def key_of_manifest(manifest: Json) -> str:
    kind, metadata = manifest.get("kind"), manifest["metadata"]
    namespace = "" if kind == faros.CLUSTER_GIT_TRACK.kind else metadata.get("namespace") or ""
    return key_of(ObjectId("", str(kind), str(namespace), str(metadata.get("name"))))


def to_stop(files: Mapping[str, bytes], keys: Collection[str]) -> Changes:
    """The first commit. Anything more would be applied by the Faros that still runs."""
    editing = ManifestFiles(files)
    for key in keys:
        for place in editing.find(key):
            editing.replace(place, with_replicas(place.manifest, 0))
    return editing.changes


def to_finish(files: Mapping[str, bytes], edits: GitEdits, controllers: list[ControllerPlan]) -> Changes:
    """The second commit. There is no change to files that hold it already."""
    editing = ManifestFiles(files)
    for planned in controllers:
        if planned.key not in edits.controllers:
            continue
        if not (places := editing.find(planned.key)) and not edits.undoing:
            raise CannotEdit(
                f"The manifest of {planned} is no longer in {some(f or '/' for f in edits.folders)}.",
                "Put it back there. From another folder, Faros would apply its old image and flags.",
            )
        for place in places:
            editing.replace(place, as_planned(place.manifest, planned, edits))
    # Each addition goes right below its source, and so must be made before that is replaced.
    additions = [edit for edit in reversed(edits.tracks) if edit.keeps_source]
    for edit in (*additions, *(edit for edit in edits.tracks if not edit.keeps_source)):
        _edit_track(editing, edit)
    return editing.changes


def left_git(files: Mapping[str, bytes], edits: GitEdits) -> list[ObjectId]:
    """The tracks of which these files hold neither the manifest nor that of a track made from it."""
    manifests = ManifestFiles(files)
    present = {
        edit.source
        for edit in edits.tracks
        if any(track and manifests.find(key_of(track)) for track in (edit.source, edit.target))
    }
    return sorted({edit.source for edit in edits.tracks} - present)


def as_they_were(changes: Changes, earlier: Mapping[str, bytes]) -> Changes:
    """Takes a file's earlier bytes wherever they have the same objects and the same comments."""

    def meaning(content: bytes) -> object:
        try:
            return YamlFile(content).documents, sorted(re.findall(rb"#[^\r\n]*", content))
        except NotEditable:
            return content

    return {
        path: earlier[path]
        if content and path in earlier and meaning(earlier[path]) == meaning(content)
        else content
        for path, content in changes.items()
    }


def same_objects(one: bytes | None, other: bytes | None) -> bool:
    try:
        return one == other or YamlFile(one or b"").documents == YamlFile(other or b"").documents
    except NotEditable:
        return False


def with_replicas(manifest: Json, replicas: int) -> Json:
    return manifest | {"spec": {"replicas": replicas} | (manifest.get("spec") or {}) | {"replicas": replicas}}


def as_planned(manifest: Json, planned: ControllerPlan, edits: GitEdits) -> Json:
    controller = Controller(copy.deepcopy(with_replicas(manifest, planned.replicas)), planned.container)
    container = controller.container_in(controller.pod_spec)
    if not container:
        raise CannotEdit(f"The manifest of {planned} has no container {planned.container}.")
    for field, value in (("image", planned.image), ("command", planned.command), ("args", planned.args)):
        if value:
            container[field] = value
        elif container.get(field):
            del container[field]
    # Faros removes a count that leaves git, and that means one replica.
    if planned.key in edits.never_counted or (
        planned.key in edits.without_replicas and planned.replicas == 1
    ):
        del controller.body["spec"]["replicas"]
    return controller.body


def _edit_track(editing: ManifestFiles, edit: TrackEdit) -> None:
    while places := editing.find(key_of(edit.source)):
        source, target = places[0].manifest, edit.target
        missing = [_moved(source, edit, target)] if target and not editing.find(key_of(target)) else []
        editing.replace(places[0], *([source] if edit.keeps_source else []), *missing)
        if edit.keeps_source:
            return


def _moved(source: Json, edit: TrackEdit, target: ObjectId) -> Json:
    """A manifest that is edited in place keeps all else that its author wrote."""
    spec = naming.moved_spec(
        source.get("spec") or {}, edit.source.namespace, cluster_scoped=not target.namespace
    )
    moved = naming.track_manifest(target.name, target.namespace, spec)
    rest = {name: value for name, value in source["metadata"].items() if name not in ("name", "namespace")}
    moved["metadata"] |= own_metadata(source) if edit.keeps_source else rest
    return moved if edit.keeps_source else source | moved
