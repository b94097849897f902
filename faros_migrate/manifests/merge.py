"""A checkout as the merge that it stands for: which branch gets its files, and which of them are new."""

import os
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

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


class Followed(NamedTuple):
    """A git repository that the cluster reads."""

    url: str
    reference: str
    commit: str
    """The last that it has seen, if any."""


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
        self.files = SourceFiles(self._as_committed, True, touched, cache(self._head))
        self._branches: dict[str, str | None] = {}
        self._resolved = cache(self._resolve)
        self._others = cache(self._other)
        self.notes: list[str] = []

    def find_branches(self, followed: Collection[Followed]) -> None:
        """Settles which branches get the merge, among the URLs and references that owners follow."""
        # A server may have several names, and a mirror another.
        for url, commit in sorted({(each.url, each.commit) for each in followed if each.commit}):
            if (
                not self.is_ours(url)
                and re.fullmatch("[0-9a-f]{40,64}", commit)
                and has_commit(self._root, commit)
            ):
                self.urls.append(url)
                self.notes.append(
                    f"{without_credentials(url)} was taken for this repository: it is at one of its commits."
                )
        resolved = (self._resolved(each.reference) for each in set(followed) if self.is_ours(each.url))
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
        """The branches with commits that the checkout lacks, or may lack, as a shallow clone does."""
        tips = {self._base: self.base_commit} if self._base else self._branches
        # Even a shallow clone knows the parents of its commit.
        header = (ask_git(self._root, "cat-file", "commit", "HEAD") or "").partition("\n\n")[0]
        return [
            name
            for name, tip in tips.items()
            if tip and f"parent {tip}" not in header and not has_commit(self._root, tip)
        ]

    def found_in_git(self, texts: Collection[str]) -> set[str]:
        """Those that a committed file has, which its readers know already."""
        lines = "".join(f"{each}\n" for each in texts if each.isprintable()).encode()
        try:
            found = lines and run_git(self._root, "grep", "-Ih", "-F", "-f", "-", "HEAD", stdin=lines)
        except GitFailed:  # It has found none.
            return set()
        return {each for each in texts if each.encode(errors="replace") in found}

    def source(self, url: str, reference: str) -> SourceFiles:
        if not self.is_ours(url):
            return self._others(url, reference, None)
        kind, name, commit = self._resolved(reference)
        is_merged = kind == "branch" and name in self._branches
        return self.files if is_merged else self._others(url, reference, commit)

    def is_ours(self, url: str) -> bool:
        return any(same_repository(url, each) for each in self.urls)

    def _as_committed(self) -> Contents:
        """git may have given a clone other line ends than the repository has."""
        entries = os.fsdecode(run_git(self._root, "ls-files", "-z", "--eol")).split("\0")
        files = self.checkout.contents.files
        paths = (entry.partition("\t")[2] for entry in entries if entry.split()[:2] == ["i/lf", "w/crlf"])
        return self.checkout.with_files({p: files[p].replace(b"\r\n", b"\n") for p in paths if p in files})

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
