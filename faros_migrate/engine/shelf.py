"""The files of one run, wherever they are kept."""

import os
from abc import ABC, abstractmethod
from pathlib import Path

from faros_migrate.engine.files import Damaged, sync_folder, unreadable, unwritable, write_atomically
from namespacecheck.errors import CannotTell


class Shelf(ABC):
    @property
    @abstractmethod
    def folder(self) -> Path | None:
        """Where this machine has the files, or a copy of them."""

    @abstractmethod
    def read(self, name: str) -> bytes | None: ...

    @abstractmethod
    def write(self, name: str, data: bytes) -> None:
        """The file is safe from a kill once the next urgent line is."""

    @abstractmethod
    def append(self, name: str, at: int, line: bytes, *, urgent: bool) -> None:
        """An urgent line is safe from a kill when this returns, with all that came before it."""

    @abstractmethod
    def confirm(self) -> None:
        """Raises if the run is no longer this process's."""

    @abstractmethod
    def damaged(self, name: str, cause: str) -> CannotTell: ...


class Folder(Shelf):
    def __init__(self, path: Path) -> None:
        self._path = path

    @property
    def folder(self) -> Path:
        return self._path

    def read(self, name: str) -> bytes | None:
        with unreadable(path := self._path / name):
            return path.read_bytes() if path.exists() else None

    def write(self, name: str, data: bytes) -> None:
        write_atomically(self._path / name, data)

    def append(self, name: str, at: int, line: bytes, *, urgent: bool) -> None:
        with unwritable(path := self._path / name):
            with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
                file.truncate(at)
                file.seek(at)
                file.write(line)
                file.flush()
                os.fsync(file.fileno())
            if not at:
                sync_folder(self._path)

    def confirm(self) -> None:
        """The kernel takes no lock on a folder from a process that lives."""

    def damaged(self, name: str, cause: str) -> CannotTell:
        return Damaged(self._path / name, cause)
