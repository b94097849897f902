"""The files of a local checkout."""

import os
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Generic, NoReturn, TypeVar

from faros_migrate.manifests.git import GitFailed, ask_git, run_git
from namespacecheck.dumps.state_files import state_entries
from namespacecheck.errors import CannotTell

T = TypeVar("T")
Files = Mapping[str, bytes]
"""A checkout, by path from its root."""


@dataclass
class Contents:
    """What a repository holds. Tools differ in what they make of all but its own files."""

    files: Files
    links: dict[str, str] = field(default_factory=dict)
    """The target of each symbolic link, as it is written."""
    submodules: list[str] = field(default_factory=list)
    submodule_files: Files = field(default_factory=dict)


class _Lazy(Mapping[str, bytes], Generic[T]):
    """Reads a file only when it is asked for: a repository may hold much else."""

    def __init__(self, places: Mapping[str, T]) -> None:
        self._places = places

    def __contains__(self, path: object) -> bool:
        return path in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


class Tree(_Lazy[Path]):
    def __getitem__(self, path: str) -> bytes:
        try:
            return self._places[path].read_bytes()
        except OSError as error:
            _refuse(error)


class Aliases(_Lazy[str]):
    """Some of the files of others, under any paths."""

    def __init__(self, places: Mapping[str, str], files: Files) -> None:
        super().__init__(places)
        self._files = files

    def __getitem__(self, path: str) -> bytes:
        return self._files[self._places[path]]


def overlaid(upper: Files, lower: Files) -> Files:
    return ChainMap(upper, lower)  # type: ignore[arg-type]


@dataclass
class Checkout:
    """A local copy of a repository, which need not be a git clone."""

    root: Path

    @staticmethod
    def around(given: Path, remedy: str) -> "Checkout":
        """Returns the git clone that the folder is in."""
        try:
            top = run_git(given, "rev-parse", "--show-toplevel")
        except GitFailed as error:
            raise CannotTell(f"{given} is not a git checkout. {error}", remedy) from error
        return Checkout(Path(top.decode().removesuffix("\n")).resolve())

    @cached_property
    def head(self) -> str | None:
        return ask_git(self.root, "rev-parse", "--verify", "HEAD") if (self.root / ".git").exists() else None

    @cached_property
    def contents(self) -> Contents:
        return contents_of(self.root, is_git=self.head is not None)

    def with_files(self, files: Files) -> Contents:
        return replace(self.contents, files=overlaid(files, self.contents.files))

    def refuses(self, path: str) -> str:
        """Says why a file at this path would not be in a commit, if so."""
        if (self.root / path).resolve() != self.root / path:
            return "is behind a symbolic link"
        if any(path.startswith(f"{submodule}/") for submodule in self.contents.submodules):
            return "is in a submodule"
        if (self.root / path).is_dir() or any(each.is_file() for each in (self.root / path).parents):
            return "cannot be made: a file or a folder is in the way"
        return "is ignored by git" * bool(
            ask_git(self.root, "--no-literal-pathspecs", "check-ignore", "--", path)
        )


def files_in(folder: Path, *, with_state: bool = True) -> Tree:
    """With the files that links lead to. `with_state` is whether those of a state directory count."""
    return Tree({name: path for name, path in _walk(folder, set(), with_state=with_state) if path.is_file()})


def contents_of(root: Path, *, is_git: bool = False) -> Contents:
    """Without what git ignores, since no clone has that. A state directory counts only if git sees it."""
    listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    ignored = (ask_git(root, *listing) if is_git else None) or ""
    found = dict(_walk(root, {name.rstrip("/") for name in ignored.split("\0")}, with_state=is_git))
    links = {name: os.readlink(path) for name, path in found.items() if path.is_symlink()}
    files = {name: path for name, path in found.items() if name not in links and path.is_file()}
    submodules = _submodules(root) if ".gitmodules" in files else []
    prefixes = tuple(f"{submodule}/" for submodule in submodules)
    borrowed = {name: files.pop(name) for name in list(files) if name.startswith(prefixes)}
    return Contents(Tree(files), links, submodules, Tree(borrowed))


def _walk(root: Path, ignored: set[str], *, with_state: bool) -> Iterator[tuple[str, Path]]:
    """Every entry, by its path from the root. No link is followed, so none can lead in a circle."""
    state: set[Path] = set()
    for parent, folders, names in os.walk(root, onerror=_refuse):
        if not with_state:
            state.update(map(Path, state_entries(parent)))
        paths = (Path(parent, name) for name in (*folders, *names) if name != ".git")
        entries = [
            (name, path)
            for path in paths
            if path not in state and (name := path.relative_to(root).as_posix()) not in ignored
        ]
        wanted = {path.name for _, path in entries}
        folders[:] = [name for name in folders if name in wanted]
        yield from entries


def _submodules(root: Path) -> list[str]:
    listing = ask_git(root, "config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    return [entry.partition("\n")[2] for entry in (listing or "").split("\0") if entry]


def _refuse(error: OSError) -> NoReturn:
    raise CannotTell(f"Cannot read {error.filename}: {error.strerror}.") from error


def write_file(path: Path, content: bytes | None) -> None:
    """Whole or not at all, and with the mode that it had. None removes the file."""
    # No tool takes the draft for a manifest, and the next attempt overwrites one that a kill has left.
    draft = path.with_name(f".{path.name}.draft")
    try:
        if content is None:
            path.unlink(missing_ok=True)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    except OSError as error:
        raise CannotTell(f"Cannot write {path}: {error.strerror}.") from error
