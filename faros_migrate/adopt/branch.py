"""Commits an adoption to a branch of its own, pushes that, and opens its request."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from faros_migrate.adopt.forges import Draft, Forge, forge_of
from faros_migrate.adopt.placement import Place
from faros_migrate.manifests.git import ask_git, resolve_reference, run_git
from faros_migrate.manifests.programs import ProgramFailed
from faros_migrate.manifests.remote import Remote
from namespacecheck.errors import CannotTell
from namespacecheck.text import excerpt, shell, some


@dataclass(frozen=True)
class Branch:
    place: Place
    name: str
    remote: Remote
    forge: Forge | None

    @staticmethod
    def of(place: Place, name: str, *, with_request: bool) -> "Branch":
        """Refuses what could not be done, before anything is written."""
        root, remote = place.checkout.root, Remote.of(place.checkout.root, place.applied_folder.repository)
        assert remote, "the folder's owner reads one"
        if name.startswith("-") or ask_git(root, "check-ref-format", "--branch", name) != name:
            raise CannotTell(f"--branch {name} is not a name that git takes for a branch.")
        if name == place.branch:
            raise CannotTell(
                f"{place.applied_folder.owner} applies the branch {name}. Give --branch a new one."
            )
        if _current(root) != name and ask_git(root, "rev-parse", "--verify", f"refs/heads/{name}"):
            raise CannotTell(
                f"The branch {name} exists, and is not checked out. Name another, or go on with it:",
                f"  {shell('git', '-C', str(root), 'switch', name)}",
            )
        return Branch(place, name, remote, forge_of(root, remote.url) if with_request else None)

    def refuse_other_changes(self, ours: Collection[str]) -> None:
        """The builds have seen them, and the commit would lack them."""
        if others := sorted(changed_since(self.place, "HEAD") - set(ours)):
            raise CannotTell(
                f"The checkout has changes beside the adoption's: {some(others)}.",
                "No file was written. Commit or remove those first.",
            )

    def switch(self) -> None:
        if _current(self._root) != self.name:
            run_git(self._root, "switch", "--create", self.name)

    def commit(self, paths: Collection[str], message: str) -> str:
        """Of these files alone, whatever else is staged. Returns the branch's last commit."""
        listed, from_stdin = "\0".join(paths).encode(), ("--pathspec-from-file=-", "--pathspec-file-nul")
        run_git(self._root, "add", *from_stdin, stdin=listed)
        if _paths(self._root, "diff", "--cached", "--name-only") & set(paths):
            run_git(self._root, "commit", "--only", f"--message={message}", *from_stdin, stdin=listed)
        return run_git(self._root, "rev-parse", "HEAD").decode().strip()

    def open_request(self, title: str, body: str, labels: list[str]) -> str:
        """Returns its URL."""
        assert self.forge
        run_git(self._root, "push", "--set-upstream", "--", self.remote.name, f"refs/heads/{self.name}")
        try:
            return self.forge.open(Draft(title, body, labels, self.name, self.place.branch))
        except ProgramFailed as failure:
            said = excerpt(failure, 400)
            raise CannotTell(
                f"The branch is pushed, but {self.forge.program} opened no request: {said}"
            ) from failure

    @property
    def _root(self) -> Path:
        return self.place.checkout.root


def changed_since(place: Place, commit: str) -> set[str]:
    """The manifests and kustomizations in the folder that are new or different in the working tree."""
    root, folder = place.checkout.root, ("--", place.folder or ".")
    paths = _paths(root, "diff", "--name-only", "--no-renames", commit, *folder)
    paths |= _paths(root, "ls-files", "--others", "--exclude-standard", *folder)
    return {
        path
        for path in paths
        if path.endswith((".yaml", ".yml")) and not path.endswith("/.sops.yaml") and path != ".sops.yaml"
    }


def not_merged(place: Place) -> set[str]:
    """The files of manifests that a merge of the checkout would bring."""
    commit = resolve_reference(place.checkout.root, place.applied_folder.reference)[2]
    return changed_since(place, commit or "HEAD") & place.habits.objects.keys()


def _current(root: Path) -> str | None:
    return ask_git(root, "branch", "--show-current")


def _paths(root: Path, verb: str, *words: str) -> set[str]:
    return set(filter(None, run_git(root, verb, "-z", *words).decode(errors="surrogateescape").split("\0")))
