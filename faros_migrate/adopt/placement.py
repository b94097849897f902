"""Finds a folder that is really applied, and proves by a build what comes out of it."""

import posixpath
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from faros_migrate.adopt.habits import Habits
from faros_migrate.adopt.proposal import Adopting
from faros_migrate.manifests.checkout import Checkout, Files
from faros_migrate.manifests.git import resolve_reference
from faros_migrate.manifests.metadata import Key, key_of
from faros_migrate.manifests.programs import ProgramFailed
from faros_migrate.manifests.remote import Remote, has_commit
from faros_migrate.manifests.sources import KUSTOMIZATION_FILES, is_under
from faros_migrate.manifests.yaml_file import NotEditable, YamlFile
from faros_migrate.tools.declarations import AppliedFolder
from namespacecheck.errors import CannotTell
from namespacecheck.formats.output import to_yaml
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import excerpt, some

_PROBE = "faros-migrate-probe"


def folder_asked_for(checkout: Checkout, given: Path, path: str | None) -> str | None:
    """Returns it from the root, or None where neither --checkout nor --path names one."""
    root, wanted = checkout.root, (given / (path or "")).resolve()
    if not wanted.is_relative_to(root) or ".git" in wanted.relative_to(root).parts or wanted.is_file():
        raise CannotTell(f"--path {path} is not a folder of the checkout {root}.")
    folder = "/".join(wanted.relative_to(root).parts)
    return folder if path or folder else None


def with_resources(there: Files, applied_folder: AppliedFolder, paths: list[str]) -> dict[str, bytes]:
    """The nearest kustomization file above these files or folders, with them among its resources."""
    folder = posixpath.dirname(paths[0])
    while not (found := [p for name in KUSTOMIZATION_FILES if (p := posixpath.join(folder, name)) in there]):
        if folder in ("", applied_folder.path):
            return {}
        folder = posixpath.dirname(folder)
    try:
        file = YamlFile(there[found[0]])
        at = next((at for at, each in enumerate(file.documents) if isinstance(each, dict)), None)
        if at is None or not isinstance(listed := file.documents[at].get("resources") or [], list):
            raise NotEditable("it is not a kustomization")
        known = {posixpath.normpath(posixpath.join(folder, str(entry))) for entry in listed}
        start = "./" * (bool(listed) and all(str(entry).startswith("./") for entry in listed))
        new = [start + posixpath.relpath(path, folder or ".") for path in paths if path not in known]
        return {found[0]: file.with_document(at, file.documents[at] | {"resources": listed + new}).content}
    except NotEditable as error:
        raise ProgramFailed(f"{found[0]} cannot be given another resource: {error}") from error


@dataclass(frozen=True)
class Place:
    checkout: Checkout
    applied_folder: AppliedFolder
    branch: str
    folder: str
    """The one under which the files go."""
    applied: list[Json]
    """What its owner applies besides."""
    applied_folders: list[AppliedFolder]
    """All that read this branch."""
    listing: bool
    """Whether a kustomization has to name what is new."""
    reads_subfolders: bool

    @cached_property
    def applied_keys(self) -> set[Key]:
        return {key_of(ObjectId.of(obj)) for obj in self.applied}

    @cached_property
    def habits(self) -> Habits:
        return Habits(
            self.checkout.contents.files, self.folder, ObjectId.of(self.applied_folder.declaration).namespace
        )


def find_place(adopting: Adopting, checkout: Checkout) -> Place:
    findings, asked = adopting.findings, adopting.folder
    applied_folders, causes = _reached(adopting, checkout)
    if asked is None and len({applied_folder.path for applied_folder in applied_folders}) > 1:
        message = (
            f"Several folders are applied: {some((f'./{h.path} by {h.owner}' for h in applied_folders), 10)}."
        )
        raise findings.stop("no-home", message, "Choose one with --path.")
    places = []
    for each, branch in applied_folders.items():
        folder = each.path if asked is None else asked
        is_inside = is_under(f"{folder}/", each.path)
        try:
            probed = _probed(adopting, checkout, each, folder)
        except ProgramFailed as failure:
            causes += [f"{each.owner} fails to build: {excerpt(failure)}."] * is_inside
            continue
        if probed:
            places.append(
                Place(checkout, each, branch, folder, probed[0], list(applied_folders), *probed[1:])
            )
        elif is_inside:
            why = "it is ignored, not among the resources, or in a subfolder that is not read"
            causes.append(f"{each.owner} would leave out a new file in ./{folder}: {why}.")
    remedy = (
        "Give --path a folder that one owner applies from this repository, and mend or resume that owner."
    )
    if len(places) > 1:
        owners = some(place.applied_folder.owner for place in places)
        message = f"{owners} would each apply a new file in ./{places[0].folder}, and contend for it."
        raise findings.stop("no-home", message, remedy)
    if places and (applied_folder := places[0].applied_folder).unfit:
        raise findings.stop(
            "no-home",
            f"{applied_folder.owner} reads ./{applied_folder.path}, but it {applied_folder.unfit}.",
            remedy,
        )
    if not places:
        where = "a folder" if asked is None else f"./{asked}"
        raise findings.stop(
            "no-home", " ".join([f"Nothing applies {where} of this checkout.", *causes[-5:]]), remedy
        )
    place = places[0]
    findings.passed(
        "no-home", f"{place.applied_folder.owner} applies ./{place.folder} from the branch {place.branch}."
    )
    return place


def _probed(
    adopting: Adopting, checkout: Checkout, applied_folder: AppliedFolder, folder: str
) -> tuple[list[Json], bool, bool] | None:
    """If it would apply a new file there: what else it applies, whether by a listing, and in subfolders."""
    places = {
        "here": posixpath.join(folder, f"{_PROBE}.yaml"),
        "below": posixpath.join(folder, _PROBE, "a.yaml"),
    }
    listing = with_resources(checkout.contents.files, applied_folder, list(places.values()))
    if not (listing or is_under(places["here"], applied_folder.path)):
        return None
    probes = {path: to_yaml(_probe(name)).encode() for name, path in places.items()}
    built = adopting.gitops.build(applied_folder, checkout.with_files(listing | probes))
    found = [(obj.get("data") or {}).get(_PROBE) if obj["kind"] == "ConfigMap" else None for obj in built]
    others = [obj for obj, name in zip(built, found, strict=True) if not name]
    return (others, bool(listing), "below" in found) if "here" in found else None


def _probe(name: str) -> Json:
    """It stands in for the declarations, and is known by its data whatever a build does to its name."""
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": f"{_PROBE}-{name}"},
        "data": {_PROBE: name},
    }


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
                f"{applied_folder.owner} reads the branch {name}, whose last commit is not checked out: "
                "rebase on it, or merge it."
            )
        else:
            causes.append(f"{applied_folder.owner} is pinned to a {kind}, so no merge reaches it.")
    return applied_folders, causes
