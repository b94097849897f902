"""A local checkout of a track's repository."""

from pathlib import Path

from faros_migrate.manifests.checkout import Contents, contents_of
from faros_migrate.manifests.git import ask_git, guess_reference, resolve_reference
from faros_migrate.operations.handoff.facts import Checkout
from faros_migrate.tools import manifests
from faros_migrate.tools.sources import Reading, under
from namespacecheck.errors import CannotTell


def read_checkout(root: Path, reference: str, folder: str) -> Checkout:
    head = ask_git(root, "rev-parse", "--verify", "HEAD") if (root / ".git").exists() else None
    contents = contents_of(root, is_git=head is not None)
    if not (root / folder).is_dir():
        raise CannotTell(
            f"{root} has no folder {folder}, which the track reads.",
            f"Give --checkout the root of the repository, with {reference} checked out.",
        )
    if head is None:
        kind, name = guess_reference(reference)
        return Checkout(contents, name, kind, is_git=False)
    kind, name, commit = resolve_reference(root, reference)
    doubt = ""
    if commit is None:
        doubt = f"It has no tag, branch or commit {reference}."
    elif commit != head:
        doubt = f"It is at commit {head[:12]}, but {reference} is at {commit[:12]}."
    elif ask_git(root, "status", "--porcelain", "--", folder or "."):
        doubt = f"It has changes in {folder or 'its root'} that are not committed."
    return Checkout(contents, name, kind, True, doubt)


def read_as_faros(contents: Contents, folder: str) -> Reading:
    """It reads neither links nor submodules."""
    reading = Reading()
    for path in under(folder, contents.files):
        if path.endswith((".yaml", ".yml", ".json")):
            reading.add(path, contents.files[path], manifests.FAROS)
    return reading
