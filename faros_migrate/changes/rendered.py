"""Reads rendered manifests from files, folders and standard input."""

import json
import os
import posixpath
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from faros_migrate.changes.pipes import is_pipe, read_pipe
from faros_migrate.manifests import dialects, fields, kustomize
from faros_migrate.manifests.checkout import files_in
from faros_migrate.manifests.folders import manifests_among
from faros_migrate.manifests.metadata import CRD, Key, key_of
from faros_migrate.manifests.programs import ProgramFailed
from faros_migrate.manifests.reach import is_within
from faros_migrate.tools.base import Applier
from namespacecheck.dumps.files import STDIN, label
from namespacecheck.errors import CannotTell
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import GroupKind, Json, ObjectId
from namespacecheck.text import excerpt

_MAX_REQUEST = 3 * 2**20
"""An API server hangs up on a larger one, which looks like an outage and would be tried again."""

Rendered = Sequence[tuple[str, Json]]
"""Objects as their files have them, each after the name of its file."""


@dataclass(frozen=True, slots=True)
class Wanted:
    """An object as its new owner would send it."""

    file: str
    id: ObjectId
    manifest: Json
    resource: Resource | None
    """None where the server does not serve the kind at that version."""

    @property
    def key(self) -> Key:
        return key_of(self.id)


def read_manifests(paths: Sequence[str], dialect: dialects.Dialect) -> Rendered:
    """Needs no cluster. Every path must give an object: a renderer that fails in a pipe gives none."""
    found, budget = [], dialects.AliasBudget()
    for path in dict.fromkeys(paths):
        is_folder = path != STDIN and os.path.isdir(path)
        objects = list(
            _in_folder(path, dialect, budget)
            if is_folder
            else _in_file(path, _content(path), dialect, budget)
        )
        if not objects:
            hint = "If a command wrote it, see whether that command failed."
            raise CannotTell(f"There is no Kubernetes object in {label(path)}.", *[hint] * (not is_folder))
        for file, obj in objects:
            if len(msgspec.json.encode(obj)) > _MAX_REQUEST:
                raise CannotTell(
                    f"{ObjectId.of(obj)} in {file} is larger than the 3 MiB that an API server takes."
                )
        found += objects
    return found


def place(rendered: Rendered, to: Applier, served: Iterable[Resource], namespace: str = "") -> list[Wanted]:
    """Puts each object that names no namespace in `namespace`, or else in the owner's."""
    resources = {(resource.api_version, resource.kind): resource for resource in served}
    namespaced = _defined_scopes(rendered) | {each.group_kind: each.namespaced for each in resources.values()}
    placed: dict[Key, Wanted] = {}
    for file, obj in rendered:
        written = ObjectId.of(obj)
        if not written.name:
            raise CannotTell(f"A {written.kind} in {file} has an empty name. Give it one.")
        home = to.forced_namespace or written.namespace or namespace or to.namespace
        if not namespaced.get(written.group_kind, bool(home)):
            home = ""
        elif not home:
            raise CannotTell(f"{written} in {file} names no namespace. Give it one, or pass -n NAMESPACE.")
        manifest = fields.as_declared(obj, home)
        for part in ("labels", "annotations"):
            if common := to.common_metadata.get(part):
                manifest = fields.with_metadata(manifest, part, common)
        wanted = Wanted(
            file, ObjectId.of(manifest), manifest, resources.get((written.api_version, written.kind))
        )
        first = placed.setdefault(wanted.key, wanted)
        if first is not wanted and (first.manifest != manifest or to.dialect.is_kustomize):
            where = f"twice in {file}" if first.file == file else f"in both {first.file} and {file}"
            raise CannotTell(f"{wanted.id} is {where}. Remove one of the two.")
    return list(placed.values())


def is_named_validly(wanted: Wanted) -> bool:
    """False where a variable was left in a name, or gave it an empty part. The server then refuses it."""
    return all(re.fullmatch(r"(?:[^\W_](?:[^${}]*[^\W_])?)?", each) for each in wanted.key[2:])


def _defined_scopes(rendered: Rendered) -> dict[GroupKind, bool]:
    specs = [obj.get("spec") for _, obj in rendered if ObjectId.of(obj).group_kind == CRD]
    return {
        (str(spec.get("group")), str(spec["names"].get("kind"))): spec.get("scope") != "Cluster"
        for spec in specs
        if isinstance(spec, dict) and isinstance(spec.get("names"), dict)
    }


def _content(path: str) -> bytes:
    try:
        return read_pipe(path) if is_pipe(path) else Path(path).read_bytes()
    except OSError as error:
        raise CannotTell(f"Cannot read {label(path)}: {error.strerror}.") from error


def _in_file(
    path: str, content: bytes, dialect: dialects.Dialect, budget: dialects.AliasBudget
) -> Iterator[tuple[str, Json]]:
    try:
        text, file = content.decode(json.detect_encoding(content)), label(path)
        for document in dialects.documents(text, dialect, path, budget):
            if not dialects.is_renderer_output(document):
                objects = dialects.objects_in(dialects.with_generated_name(document))
                yield from ((file, obj) for obj in objects)
    except UnicodeDecodeError as error:
        raise CannotTell(f"Cannot read {label(path)}: it is neither UTF-8 nor UTF-16 text.") from error
    except dialects.Unreadable as error:
        unrendered = ["If it is a template, render it first."] if b"{{" in content else []
        raise CannotTell(f"Cannot read {label(path)}: {error}.", *unrendered) from error


def _in_folder(
    folder: str, dialect: dialects.Dialect, budget: dialects.AliasBudget
) -> Iterator[tuple[str, Json]]:
    files = files_in(Path(folder), with_state=False)
    has_program = any(map(shutil.which, kustomize.PROGRAMS))
    visible = list(dialect.sees(files))
    homes = {posixpath.dirname(name) for name in visible if kustomize.is_kustomization(name)}
    # The outermost kustomization speaks for everything below it.
    built = {home for home in homes if has_program and not is_within(home, homes - {home})}
    for home in sorted(built):
        yield from _built(os.path.join(folder, home), dialect)
    seen = [name for name in visible if not is_within(name, built)]
    if problem := dialects.needs_rendering(folder, seen):
        raise CannotTell(*problem)
    if dialect.is_kustomize or homes:
        reading = kustomize.read(files, seen, "", budget)
        for name, cause in (reading.opaque | reading.failures).items():
            advice = ["Install kustomize or kubectl to have it built."] * kustomize.is_kustomization(name)
            raise CannotTell(f"Cannot read {label(os.path.join(folder, name))}: {cause}.", *advice)
        yield from ((label(os.path.join(folder, name)), obj) for name, obj in reading.objects)
        return
    for name in manifests_among(files):
        yield from _in_file(os.path.join(folder, name), files[name], dialect, budget)


def _built(folder: str, dialect: dialects.Dialect) -> list[tuple[str, Json]]:
    # Flux lets a kustomization read files outside its folder.
    flags = ["--load-restrictor=LoadRestrictionsNone"] * dialect.is_kustomize
    try:
        return [(label(folder), obj) for obj in kustomize.build(Path(folder).resolve(), *flags)]
    except ProgramFailed as error:
        raise CannotTell(f"Cannot build {label(folder)}: {excerpt(error, 500)}") from error
