"""Commits an adoption to a branch of its own, pushes that, and opens its request."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from faros_migrate.adopt.files import is_same_yaml
from faros_migrate.adopt.forges import Draft, Forge, forge_of
from faros_migrate.adopt.placement import Place
from faros_migrate.manifests.git import ask_git, listed_paths, run_git
from faros_migrate.manifests.programs import ProgramFailed
from faros_migrate.manifests.remote import Remote, files_at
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

    def switch(self) -> None:
        if _current(self._root) != self.name:
            run_git(self._root, "switch", "--create", self.name)

    def commit(self, paths: Mapping[str, bytes], message: str) -> str:
        """Of these files alone, whatever else is staged. Returns the branch's last commit."""
        listed, from_stdin = "\0".join(paths).encode(), ("--pathspec-from-file=-", "--pathspec-file-nul")
        run_git(self._root, "add", *from_stdin, stdin=listed)
        if listed_paths(self._root, "diff", "--cached", "--name-only") & set(paths):
            run_git(self._root, "commit", "--only", f"--message={message}", *from_stdin, stdin=listed)
        committed = files_at(self._root, "HEAD", "", tuple(paths))
        if rewritten := [path for path in paths if not is_same_yaml(committed.get(path, b""), paths[path])]:
            raise CannotTell(
                f"A hook or a filter of git has changed {some(rewritten)} in the commit. Do not merge it."
            )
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


def _current(root: Path) -> str | None:
    return ask_git(root, "branch", "--show-current")
