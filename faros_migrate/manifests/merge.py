"""A checkout as the merge that it stands for: which branch gets its files, and which of them are new."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property

from faros_migrate.manifests.checkout import Checkout, Contents
from faros_migrate.manifests.git import (
    GitFailed,
    ask_git,
    guess_reference,
    resolve_reference,
    run_git,
    same_repository,
)
from faros_migrate.manifests.programs import ProgramFailed, staged
from faros_migrate.manifests.remote import files_at, has_commit
from faros_migrate.manifests.sources import scheme_of
from namespacecheck.errors import CannotTell
from namespacecheck.secrecy.redaction import without_credentials
from namespacecheck.text import some

_DEFAULT = "HEAD"
_NO_COMMIT = "0" * 40


@dataclass
class SourceFiles:
    """The files of a source after the merge. They are fetched only if they are asked for."""

    load: Callable[[], Contents]
    is_checkout: bool = False
    touched: frozenset[str] | None = frozenset()
    """The paths that the merge adds, changes or deletes. None where that may be any."""
    commit: Callable[[], str] = field(default=lambda: _NO_COMMIT)
    views: dict[str, "SourceFiles"] = field(default_factory=dict)
    """What tools have made of them, so that many owners of one source work that out once."""

    @cached_property
    def contents(self) -> Contents:
        return self.load()


class Merge:
    def __init__(self, checkout: Checkout, base: str | None) -> None:
        self.checkout, self._root, self._base = checkout, checkout.root, base
        listed = ask_git(self._root, "config", "--get-regexp", r"^remote\..*\.url$") or ""
        lines = [*listed.splitlines(), *(ask_git(self._root, "remote", "-v") or "").splitlines()]
        self.urls = sorted({line.split()[1] for line in lines if len(line.split()) > 1})
        self.base_commit = base and self._commit(base)
        if base and not self.base_commit:
            raise CannotTell(f"The checkout has no branch, tag or commit {base}. Fetch it first.")
        self.added: frozenset[str] = frozenset()
        touched = self._touched(self.base_commit) if self.base_commit else None
        self.files = SourceFiles(lambda: checkout.contents, True, touched, cache(self._head))
        self._branches: dict[str, str | None] = {}
        self._resolved = cache(self._resolve)
        self._others = cache(self._other)
        self.is_ours = cache(self._is_ours)

    def find_branches(self, followed: Iterable[tuple[str, str]]) -> None:
        """Settles which branches get the merge, among the URLs and references that owners follow."""
        resolved = (self._resolved(reference) for url, reference in set(followed) if self.is_ours(url))
        tips = {name: commit for kind, name, commit in resolved if kind == "branch"}
        named = guess_reference(self._base or "")[1]
        chosen = {name for name in tips if name in (named, _DEFAULT)} if named in tips else set()
        is_a_branch = self._base and any(
            self._commit(f"refs/{at}/{named}") for at in ("heads", "remotes/origin")
        )
        if is_a_branch and tips and tips.keys().isdisjoint((named, _DEFAULT)) and named != _DEFAULT:
            raise CannotTell(
                f"No owner in this cluster follows the branch {named}, only {some(sorted(tips))}."
            )
        if not chosen:
            contained = {name for name, tip in tips.items() if tip and has_commit(self._root, tip)}
            chosen = set(tips) if len(tips) == 1 else contained | (tips.keys() & {_DEFAULT})
        if tips and not chosen:
            raise CannotTell(f"Owners follow the branches {some(sorted(tips))}. Name one with --base.")
        self._branches = {name: tips[name] for name in sorted(chosen)}

    @property
    def behind(self) -> list[str]:
        """The branches with commits that the checkout lacks. A shallow clone cannot tell."""
        tips = {self._base: self.base_commit} if self._base else self._branches
        return [
            name
            for name, tip in tips.items()
            if tip and ask_git(self._root, "merge-base", tip, "HEAD") not in (None, tip)
        ]

    def source(self, url: str, reference: str) -> SourceFiles:
        if not self.is_ours(url):
            return self._others(url, reference, None)
        kind, name, commit = self._resolved(reference)
        is_merged = kind == "branch" and name in self._branches
        return self.files if is_merged else self._others(url, reference, commit)

    def _is_ours(self, url: str) -> bool:
        return any(same_repository(url, each) for each in self.urls)

    def _commit(self, name: str) -> str | None:
        return ask_git(self._root, "rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{commit}}")

    def _resolve(self, reference: str) -> tuple[str, str, str | None]:
        # A clone that does not know the remote's default branch would take its own for that.
        if reference == _DEFAULT and not self._commit("refs/remotes/origin/HEAD"):
            return "branch", _DEFAULT, None
        return resolve_reference(self._root, reference)

    def _head(self) -> str:
        return (
            _NO_COMMIT if ask_git(self._root, "status", "--porcelain") else self.checkout.head or _NO_COMMIT
        )

    def _touched(self, base: str) -> frozenset[str]:
        def listed(*words: str) -> list[str]:
            return os.fsdecode(run_git(self._root, words[0], "-z", *words[1:])).split("\0")[:-1]

        entries = listed("diff", "--name-status", "--no-renames", "--ignore-submodules=none", base, "--")
        states = dict(zip(entries[1::2], entries[::2], strict=True))
        states |= dict.fromkeys(listed("ls-files", "--others", "--exclude-standard"), "A")
        self.added = frozenset(path for path, state in states.items() if state == "A")
        return frozenset(states)

    def _other(self, url: str, reference: str, commit: str | None) -> SourceFiles:
        @cache
        def read() -> tuple[Contents, str]:
            try:
                if commit:
                    return Contents(files_at(self._root, commit, "", ("",))), commit
                return _fetched(url, reference)
            except GitFailed as error:
                said = str(error).partition(": ")[2]
                raise ProgramFailed(
                    f"{reference} of {without_credentials(url)} cannot be fetched: {said}"
                ) from error

        return SourceFiles(lambda: read()[0], commit=lambda: read()[1])


def _fetched(url: str, reference: str) -> tuple[Contents, str]:
    """With the logins that git has here, and never those of the cluster."""
    if scheme_of(url) not in ("http", "https", "ssh", "git"):
        raise ProgramFailed(f"{without_credentials(url)} is not the URL of a git server")
    with staged({}) as folder:
        run_git(folder, "init", "--quiet", "--bare")
        run_git(folder, "fetch", "--depth=1", "--", without_credentials(url), reference)
        commit = run_git(folder, "rev-parse", "FETCH_HEAD^{commit}").decode().strip()
        return Contents(files_at(folder, commit, "", ("",))), commit
