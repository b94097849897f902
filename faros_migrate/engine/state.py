"""The state directory: the store in a folder. It also has a copy of each transfer that was worked on here."""

import fcntl
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from faros_migrate.engine.files import Damaged, sync_folder, unreadable, unwritable, write_atomically
from faros_migrate.engine.ignoring import hide
from faros_migrate.engine.shelf import Folder
from faros_migrate.engine.store import FORMAT_VERSION, Run, Store, Versioned
from namespacecheck.errors import CannotTell, Problem

_FLOCK_TRIES = 10
_COPY_OF = "copy-of.json"


class _Header(Versioned):
    id: str


class Original(msgspec.Struct, frozen=True):
    """The run in the cluster of which a folder is a copy."""

    transfer: str
    key: str
    run: int


class StateDirectory(Store):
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

    @property
    def whereabouts(self) -> dict[str, str]:
        return {"stateDirectory": os.fsencode(self.path.resolve()).decode(errors="replace")}

    def begin(self, plan: object, **facts: Any) -> Run:
        """Call it inside `exclusive`."""

        def fill(draft: Folder) -> None:
            run = Run(self, 0, draft)
            run.journal.append("created", **facts)
            run.save("plan", plan)

        return self.run(int(self._add(fill).name))

    def open_for_writing(self) -> None:
        """Makes the directory, or marks its format: an older release could misread what this one writes."""
        with unwritable(self.path):
            # That of a fleet's context lies in the shared one, which is as private.
            for missing in [each for each in (*reversed(self.path.parents), self.path) if not each.exists()]:
                missing.mkdir(mode=0o700, exist_ok=True)
            if self._flock is None:
                self._claim()
                self._id = self._read_header()
            hide(self.path)
            if not self._id:
                self.path.chmod(0o700)
                self._id = secrets.token_hex(8)
            header = msgspec.json.encode(_Header(FORMAT_VERSION, self._id))
            if Folder(self.path).read(self._header.name) != header:
                write_atomically(self._header, header)

    def copies(self) -> dict[Original, Path]:
        """Oldest first."""
        marks = (self._runs / f"{number:04}" / _COPY_OF for number in self._all_numbers())
        with unreadable(self._runs):
            return {_decode(mark, Original): mark.parent for mark in marks if mark.exists()}

    def latest_copy(self) -> Original | None:
        """None unless the latest run here is one."""
        last = f"{max(self._all_numbers(), default=0):04}"
        return next((original for original, folder in self.copies().items() if folder.name == last), None)

    def add_copy(self, original: Original, files: Mapping[str, bytes]) -> None:
        def fill(draft: Folder) -> None:
            for name, data in {**files, _COPY_OF: msgspec.json.encode(original)}.items():
                draft.write(name, data)

        self._add(fill)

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
        descriptor = self._try_flock(fcntl.LOCK_SH)
        if descriptor is not None:
            os.close(descriptor)
        return descriptor is None

    def _numbers(self) -> list[int]:
        copied = {int(folder.name) for folder in self.copies().values()}
        return [number for number in self._all_numbers() if number not in copied]

    def _shelf(self, number: int) -> Folder:
        return Folder(self._runs / f"{number:04}")

    def _add(self, fill: Callable[[Folder], None]) -> Path:
        self.open_for_writing()
        with unwritable(self.path):
            self._runs.mkdir(mode=0o700, exist_ok=True)
            draft, final = self._runs / ".draft", self._runs / f"{len(self._all_numbers()) + 1:04}"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(mode=0o700)
            fill(Folder(draft))
            draft.rename(final)
            for folder in (self._runs, self.path, self.path.resolve().parent):
                sync_folder(folder)
        return final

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

    def _read_header(self) -> str:
        if not self._header.exists():
            if self._all_numbers():
                raise Damaged(self._header, "it is missing")
            return ""
        _decode(self._header, Versioned).refuse_if_newer(self.path)
        return str(_decode(self._header, _Header).id)

    def _all_numbers(self) -> range:
        with unreadable(self._runs):
            names = os.listdir(self._runs) if self._runs.exists() else []
        return range(1, 1 + max((int(name) for name in names if name.isdecimal()), default=0))


def _decode(path: Path, shape: Any) -> Any:
    try:
        return msgspec.json.decode(path.read_bytes(), type=shape)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise Damaged(path, str(error)) from error
