"""Finds a folder that is really applied, and proves by a build what comes out of it."""

import posixpath
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from faros_migrate.adopt.notices import Fault
from faros_migrate.adopt.proposal import Adopting
from faros_migrate.manifests import dialects
from faros_migrate.manifests.checkout import Checkout, Files
from faros_migrate.manifests.differences import changes
from faros_migrate.manifests.git import resolve_reference
from faros_migrate.manifests.metadata import key_of
from faros_migrate.manifests.programs import ProgramFailed
from faros_migrate.manifests.remote import Remote, has_commit
from faros_migrate.manifests.sources import KUSTOMIZATION_FILES, is_under
from faros_migrate.manifests.yaml_file import NotEditable, YamlFile
from faros_migrate.tools.declarations import AppliedFolder
from namespacecheck.errors import CannotTell
from namespacecheck.formats.output import to_yaml
from namespacecheck.objects import GroupKind, Json, ObjectId
from namespacecheck.text import excerpt, some

_PROBE = {
    "apiVersion": "v1",
    "kind": "ConfigMap",
    "metadata": {"name": "probe"},
    "data": {"faros-migrate": "?"},
}
"""It stands in for the declarations, and is known by its data whatever a build does to its name."""


def folder_asked_for(checkout: Checkout, given: Path, path: str | None) -> str | None:
    """Returns it from the root, or None where neither --checkout nor --path names one."""
    root, wanted = checkout.root, (given / (path or "")).resolve()
    if not wanted.is_relative_to(root) or ".git" in wanted.relative_to(root).parts or wanted.is_file():
        raise CannotTell(f"--path {path} is not a folder of the checkout {root}.")
    folder = "/".join(wanted.relative_to(root).parts)
    return folder if path or folder else None


def objects_in(checkout: Checkout, kinds: Collection[GroupKind]) -> Iterator[Json]:
    """Whether or not anything applies them."""
    for path in sorted(path for path in checkout.contents.files if path.endswith((".yaml", ".yml"))):
        content = checkout.contents.files[path]
        if any(kind.encode() in content for _, kind in kinds):
            with suppress(dialects.Unreadable):  # Such as a chart's template.
                yield from [obj for each in dialects.documents(content) for obj in dialects.objects_in(each)]


def listing_of(checkout: Checkout, applied_folder: AppliedFolder, paths: list[str]) -> dict[str, bytes]:
    """The nearest kustomization file above these files, with them among its resources."""
    folder = posixpath.dirname(paths[0])
    while not (
        found := [
            p for n in KUSTOMIZATION_FILES if (p := posixpath.join(folder, n)) in checkout.contents.files
        ]
    ):
        if folder in ("", applied_folder.path):
            return {}
        folder = posixpath.dirname(folder)
    try:
        file = YamlFile(checkout.contents.files[found[0]])
        at = next((at for at, each in enumerate(file.documents) if isinstance(each, dict)), None)
        if at is None or not isinstance(listed := file.documents[at].get("resources") or [], list):
            raise NotEditable("it is not a kustomization")
        known = {posixpath.normpath(posixpath.join(folder, str(entry))) for entry in listed}
        new = [posixpath.relpath(path, folder or ".") for path in paths if path not in known]
        return {found[0]: file.with_document(at, file.documents[at] | {"resources": listed + new}).content}
    except NotEditable as error:
        raise ProgramFailed(f"{found[0]} cannot be given another resource: {error}") from error


@dataclass(frozen=True)
class Place:
    checkout: Checkout
    applied_folder: AppliedFolder
    branch: str
    file: str
    """For the declarations."""
    applied: list[Json]
    """What its owner applies besides."""
    applied_folders: list[AppliedFolder]
    """All that read this branch."""


def find_place(adopting: Adopting, checkout: Checkout, file_name: str) -> Place:
    findings, gitops, folder = adopting.findings, adopting.gitops, adopting.folder
    applied_folders, causes = _reached(adopting, checkout)
    if folder is None and len({applied_folder.path for applied_folder in applied_folders}) > 1:
        message = (
            f"Several folders are applied: {some((f'./{h.path} by {h.owner}' for h in applied_folders), 10)}."
        )
        raise findings.stop("no-home", message, "Choose one with --path.")
    places = []
    for applied_folder in applied_folders:
        file = posixpath.join(applied_folder.path if folder is None else folder, file_name)
        try:
            listing = listing_of(checkout, applied_folder, [file])
            if not (listing or is_under(file, applied_folder.path)):
                continue
            built = gitops.build(
                applied_folder, checkout.with_files(listing | {file: to_yaml(_PROBE).encode()})
            )
        except ProgramFailed as failure:
            causes += [f"{applied_folder.owner} fails to build: {excerpt(failure)}."] * is_under(
                file, applied_folder.path
            )
            continue
        others = [obj for obj in built if obj.get("data") != _PROBE["data"]]
        if len(others) < len(built):
            places.append(
                Place(
                    checkout,
                    applied_folder,
                    applied_folders[applied_folder],
                    file,
                    others,
                    list(applied_folders),
                )
            )
        elif is_under(file, applied_folder.path):
            why = "it is ignored, not among the resources, or in a subfolder that is not read"
            causes.append(f"{applied_folder.owner} would leave out {file}: {why}.")
    remedy = (
        "Give --path a folder that one owner applies from this repository, and mend or resume that owner."
    )
    if len(places) > 1:
        owners = some(place.applied_folder.owner for place in places)
        raise findings.stop(
            "no-home", f"{owners} would each apply {places[0].file}, and contend for it.", remedy
        )
    if places and (applied_folder := places[0].applied_folder).unfit:
        raise findings.stop(
            "no-home",
            f"{applied_folder.owner} reads ./{applied_folder.path}, but it {applied_folder.unfit}.",
            remedy,
        )
    if not places:
        where = "a folder" if folder is None else f"./{folder}"
        raise findings.stop(
            "no-home", " ".join([f"Nothing applies {where} of this checkout.", *causes[-5:]]), remedy
        )
    place = places[0]
    findings.passed(
        "no-home", f"{place.applied_folder.owner} applies {place.file} from the branch {place.branch}."
    )
    return place


def _reached(adopting: Adopting, checkout: Checkout) -> tuple[dict[AppliedFolder, str], list[str]]:
    """Those that a merge of this checkout would reach, with their branches, and why others would not."""
    applied_folders: dict[AppliedFolder, str] = {}
    causes: list[str] = []
    everyone = list(adopting.gitops.folders(adopting.survey))
    urls = {applied_folder.repository for applied_folder in everyone}
    ours = {url for url in urls if (remote := Remote.of(checkout.root, url)) and remote.is_at(url)}
    for applied_folder in everyone:
        if applied_folder.repository not in ours:
            reads = f"{applied_folder.owner} reads {applied_folder.repository}"
            causes.insert(0, f"{reads}, which is no remote of the checkout.")
            continue
        kind, name, commit = resolve_reference(checkout.root, applied_folder.reference)
        if kind == "branch" and commit and has_commit(checkout.root, commit):
            applied_folders[applied_folder] = name
        elif kind == "branch":
            causes.append(
                f"{applied_folder.owner} reads the branch {name}, whose last commit is not checked out."
            )
        else:
            causes.append(f"{applied_folder.owner} is pinned to a {kind}, so no merge reaches it.")
    return applied_folders, causes


def faults_of_build(adopting: Adopting, place: Place, files: Files, declared: list[Json]) -> Iterator[Fault]:
    """`files` has all that is to be written."""
    gitops, applied_folder, contents = adopting.gitops, place.applied_folder, place.checkout.with_files(files)
    unseen = gitops.ignored(applied_folder, contents)
    for path in files:
        if cause := place.checkout.refuses(path) or (
            f"is ignored by {applied_folder.owner}" if path in unseen else ""
        ):
            yield Fault(f"{path} {cause}.")
    built = {}
    for each in place.applied_folders:
        if each is applied_folder or any(is_under(path, each.path) for path in files):
            try:
                built[each] = {key_of(ObjectId.of(obj)): obj for obj in gitops.build(each, contents)}
            except ProgramFailed as failure:
                said = excerpt(adopting.withheld.scrub(str(failure)))
                yield Fault(f"With the new files, {each.owner} fails to build: {said}")
    for manifest in declared if applied_folder in built else ():
        identity = ObjectId.of(manifest)
        if not (after := built[applied_folder].get(key_of(identity))):
            yield Fault(
                f"{applied_folder.owner} would give {identity} another name or namespace.", [identity]
            )
        elif after != manifest:
            fields = some(change.field for change in changes(manifest, after)) or "an empty field"
            yield Fault(f"{applied_folder.owner} would change {fields} of {identity}.", [identity])
