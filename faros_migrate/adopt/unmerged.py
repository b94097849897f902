"""What else a merge of the checkout would bring. No check of the adoption speaks for that."""

import posixpath
from collections.abc import Collection
from pathlib import PurePosixPath

from faros_migrate.adopt.files import Files, is_same_yaml
from faros_migrate.adopt.notices import Fault
from faros_migrate.adopt.placement import Place
from faros_migrate.adopt.proposal import Adopting
from faros_migrate.adopt.settling import Skipped
from faros_migrate.manifests import sops
from faros_migrate.manifests.git import listed_paths, resolve_reference
from faros_migrate.manifests.kustomize import is_kustomization
from faros_migrate.manifests.metadata import key_of
from faros_migrate.manifests.remote import files_at
from faros_migrate.manifests.yaml_file import NotEditable, YamlFile
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import some


def check(whole: Adopting, files: Files, skipped: list[Skipped]) -> None:
    if not files.placed:
        return
    others = _others(files, with_commits=bool(whole.request.branch))
    if stale := [path for path in others if _declares_any(whole, files.place, path, skipped)]:
        whole.findings.check(
            "still-declared",
            [Fault(f"A merge would apply {some(stale, 10)}, of an earlier run, for what is now blocked.")],
            "Mend or accept what blocks it. Or remove its files, and their entries in kustomization.yaml.",
        )
    elif others:
        whole.findings.check(
            "not-checked",
            [
                Fault(
                    f"A merge of this checkout also changes {some(others, 10)}, which is not this adoption's."
                )
            ],
            "Merge or undo that first. If an earlier run wrote it for what is gone by now, remove it.",
        )


def _others(files: Files, *, with_commits: bool) -> list[str]:
    """`with_commits` counts what was committed outside the folder too, as a new branch has that."""
    place, root = files.place, files.place.checkout.root
    base = resolve_reference(root, place.applied_folder.reference)[2] or "HEAD"
    difference, folder = ("diff", "--name-only", "--no-renames", base), ("--", place.folder or ".")
    paths = listed_paths(root, *difference, *folder)
    paths |= listed_paths(root, "ls-files", "--others", "--exclude-standard", *folder)
    paths |= listed_paths(root, *difference, "HEAD") if with_commits else set()
    listings = {path: text for path, text in files.contents.items() if is_kustomization(path)}
    names = tuple({posixpath.basename(path) for path in listings})
    before = files_at(root, base, "", names) if names else {}
    ours = {str(each) for path in files.contents for each in (path, *PurePosixPath(path).parents)}
    return sorted(
        {path for path in paths - files.contents.keys() if _may_be_applied(path)}
        | {
            path
            for path in listings.keys() & before.keys()
            if _has_more(path, before[path], listings[path], ours)
        }
    )


def _may_be_applied(path: str) -> bool:
    return is_kustomization(path) or (
        path.endswith((".yaml", ".yml")) and posixpath.basename(path) != sops.SETTINGS
    )


def _has_more(path: str, before: bytes, after: bytes, ours: Collection[str]) -> bool:
    """Whether a kustomization has another change than new entries for our files."""
    if is_same_yaml(before, after):
        return False
    try:
        old, new = (dict(next(filter(None, YamlFile(each).documents), ())) for each in (before, after))
    except (NotEditable, TypeError, ValueError):
        return True
    listed = old.get("resources") or []

    def is_ours(entry: object) -> bool:
        return entry not in listed and posixpath.normpath(f"{posixpath.dirname(path) or '.'}/{entry}") in ours

    rest: Json = new | {"resources": [entry for entry in new.get("resources") or () if not is_ours(entry)]}
    return bool(rest != old | {"resources": listed})


def _declares_any(whole: Adopting, place: Place, path: str, skipped: list[Skipped]) -> bool:
    releases = {each.subject.place[:2] for each in skipped if each.subject.owner}
    keys = {key_of(obj) for each in skipped for obj in each.subject.objects}
    return any(
        key_of(ObjectId.of(obj)) in keys or whole.gitops.release_declared_by(obj) in releases
        for obj in place.habits.objects.get(path, ())
    )
