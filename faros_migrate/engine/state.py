"""The state directory: numbered runs, each a journal and the documents that it vouches for."""

import fcntl
import hashlib
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from faros_migrate.engine.files import Damaged, sync_folder, unreadable, unwritable, write_atomically
from faros_migrate.engine.ignoring import hide
from faros_migrate.engine.journal import Journal
from namespacecheck.errors import CannotTell, Problem

FORMAT_VERSION = 3
"""What this code writes. It reads the earlier ones too."""
_FLOCK_TRIES = 10


class Versioned(msgspec.Struct, rename="camel"):
    format_version: int

    def refuse_if_newer(self, path: Path) -> None:
        if self.format_version > FORMAT_VERSION:
            raise CannotTell(
                f"{path} has format {self.format_version}, which is newer than this faros-migrate reads "
                f"({FORMAT_VERSION}). Upgrade faros-migrate."
            )


class _Header(Versioned):
    id: str


class Run:
    def __init__(self, folder: Path, number: int) -> None:
        self.folder, self.number = folder, number
        self.journal = Journal(folder / "journal.jsonl")

    @property
    def finished(self) -> bool:
        return self.journal.has("finished")

    @property
    def wrote(self) -> bool:
        """Whether it may have changed the cluster."""
        return self.journal.has("writing")

    def sibling(self, number: int) -> "Run":
        return Run(self.folder.with_name(f"{number:04}"), number)

    def save(self, kind: str, document: object) -> None:
        """Nothing is overwritten, and a file counts only once the journal has its digest."""
        serial = len(self._saved(kind)) + 1
        name = f"{kind}.json" if serial == 1 else f"{kind}-{serial}.json"
        data = msgspec.json.encode(document)
        write_atomically(self.folder / name, data)
        self.journal.append("noted", saved={"kind": kind, "name": name, "sha256": _sha256(data)})

    def load(self, kind: str, shape: Any) -> list[Any]:
        """Each document of a kind, oldest first."""
        return [_decode(self.folder / saved["name"], self._read(saved), shape) for saved in self._saved(kind)]

    def check(self) -> None:
        if not self._saved("plan"):
            raise Damaged(self.journal.path, "it is missing, or its first line is")
        for saved in self.journal.values("saved"):
            self._read(saved)

    def _saved(self, kind: str) -> list[dict[str, str]]:
        try:
            listed = msgspec.convert(self.journal.values("saved"), list[dict[str, str]])
            return [{key: s[key] for key in ("name", "sha256")} for s in listed if s["kind"] == kind]
        except (msgspec.ValidationError, KeyError) as error:
            raise Damaged(self.journal.path, f"an entry about a saved file is not valid: {error}") from error

    def _read(self, saved: dict[str, str]) -> bytes:
        path = self.folder / saved["name"]
        if not path.exists():
            raise Damaged(path, "it is missing")
        with unreadable(path):
            data = path.read_bytes()
        if _sha256(data) != saved["sha256"]:
            raise Damaged(path, "it does not have the digest that the journal recorded")
        return data


class StateDirectory:
    """Opening one changes nothing on disk."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._header = path / "state.json"
        self._runs = path / "runs"
        self._flock: int | None = None
        with unreadable(path):
            if path.exists() and not path.is_dir():
                raise CannotTell(f"The state directory {path} is not a directory.")
            self._id = self._read_header()

    @property
    def identity(self) -> str | None:
        """Survives a move but not a copy, since two copies could run at the same time."""
        return f"{self._id}-{self.path.stat().st_ino}" if self._id else None

    def run(self, number: int) -> Run:
        run = Run(self._runs / f"{number:04}", number)
        run.check()
        return run

    def latest(self) -> Run | None:
        number = self._count()
        return self.run(number) if number else None

    def earlier(self) -> Iterator[Run]:
        """Every run, newest first."""
        return map(self.run, range(self._count(), 0, -1))

    def begin(self, plan: object, **facts: Any) -> Run:
        """A run appears whole or not at all. Call it inside `exclusive`."""
        with unwritable(self.path):
            # That of a fleet's context lies in the shared one, which is as private.
            for missing in [each for each in (*reversed(self.path.parents), self.path) if not each.exists()]:
                missing.mkdir(mode=0o700, exist_ok=True)
            if self._flock is None:
                self._claim()
                self._id = self._read_header()
            hide(self.path)
            if not self._id:
                self._initialise()
            self.upgrade()
            self._runs.mkdir(mode=0o700, exist_ok=True)
            number, draft = self._count() + 1, self._runs / ".draft"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(mode=0o700)
            run = Run(draft, number)
            run.journal.append("created", **facts)
            run.save("plan", plan)
            draft.rename(self._runs / f"{number:04}")
            for folder in (self._runs, self.path, self.path.resolve().parent):
                sync_folder(folder)
        return self.run(number)

    def upgrade(self) -> None:
        """Call it before writing to a run: an older release could misread what this one writes."""
        with unreadable(self._header):
            header = _decode(self._header, self._header.read_bytes(), _Header)
        if header.format_version < FORMAT_VERSION:
            write_atomically(self._header, msgspec.json.encode(_Header(FORMAT_VERSION, header.id)))

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """The kernel ends this with the process, however that ends."""
        if self.path.exists():
            self._claim()
        if self._id:
            with suppress(OSError, CannotTell):  # It may have been moved. A dry run needs no right to write.
                hide(self.path)
        try:
            yield
        finally:
            if self._flock is not None:
                os.close(self._flock)
                self._flock = None

    def in_use(self) -> bool:
        """Whether some process, this one too, is working in it."""
        descriptor = self._try_flock(fcntl.LOCK_SH)
        if descriptor is not None:
            os.close(descriptor)
        return descriptor is None

    def _claim(self) -> None:
        for _ in range(_FLOCK_TRIES):  # `status` holds it for an instant.
            self._flock = self._try_flock(fcntl.LOCK_EX)
            if self._flock is not None:
                return
            time.sleep(0.02)
        raise Problem(f"Another faros-migrate is running in {self.path}. Wait for it, or stop it.")

    def _try_flock(self, mode: int) -> int | None:
        with unreadable(self.path):
            descriptor = os.open(self.path, os.O_RDONLY)
            try:
                fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
            except BlockingIOError:
                os.close(descriptor)
                return None
        return descriptor

    def _initialise(self) -> None:
        self.path.chmod(0o700)
        self._id = secrets.token_hex(8)
        write_atomically(self._header, msgspec.json.encode(_Header(FORMAT_VERSION, self._id)))

    def _read_header(self) -> str:
        if not self._header.exists():
            if self._count():
                raise Damaged(self._header, "it is missing")
            return ""
        data = self._header.read_bytes()
        _decode(self._header, data, Versioned).refuse_if_newer(self.path)
        return str(_decode(self._header, data, _Header).id)

    def _count(self) -> int:
        with unreadable(self._runs):
            names = os.listdir(self._runs) if self._runs.exists() else []
        return max((int(name) for name in names if name.isdecimal()), default=0)


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _decode(path: Path, data: bytes, shape: Any) -> Any:
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise Damaged(path, str(error)) from error
