"""A local checkout of a track's repository."""

from faros_migrate.manifests import dialects
from faros_migrate.manifests.checkout import Checkout, Contents
from faros_migrate.manifests.git import ask_git, guess_reference, resolve_reference
from faros_migrate.manifests.sources import Reading, under
from faros_migrate.operations.handoff.facts import Reference
from namespacecheck.errors import CannotTell


def reference_in(checkout: Checkout, reference: str, folder: str) -> Reference:
    if not (checkout.root / folder).is_dir():
        raise CannotTell(
            f"{checkout.root} has no folder {folder}, which the track reads.",
            f"Give --checkout the root of the repository, with {reference} checked out.",
        )
    if checkout.head is None:
        return Reference(*guess_reference(reference), is_guessed=True)
    kind, name, commit = resolve_reference(checkout.root, reference)
    doubt = ""
    if commit is None:
        doubt = f"It has no tag, branch or commit {reference}."
    elif commit != checkout.head:
        doubt = f"It is at commit {checkout.head[:12]}, but {reference} is at {commit[:12]}."
    elif ask_git(checkout.root, "status", "--porcelain", "--", folder or "."):
        doubt = f"It has changes in {folder or 'its root'} that are not committed."
    return Reference(kind, name, False, doubt)


def read_as_faros(contents: Contents, folder: str) -> Reading:
    """It reads neither links nor submodules."""
    reading = Reading()
    for path in under(folder, contents.files):
        if path.endswith((".yaml", ".yml", ".json")):
            reading.add(path, contents.files[path], dialects.FAROS)
    return reading
