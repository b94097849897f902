"""Numbered runs, each a journal and the documents that it vouches for. A folder or the cluster keeps them."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from faros_migrate.engine.journal import Journal
from faros_migrate.engine.shelf import Shelf
from namespacecheck.errors import CannotTell

FORMAT_VERSION = 3
"""What this code writes. It reads the earlier ones too."""


class Versioned(msgspec.Struct, rename="camel"):
    format_version: int

    def refuse_if_newer(self, what: object) -> None:
        if self.format_version > FORMAT_VERSION:
            raise CannotTell(
                f"{what} has format {self.format_version}, which is newer than this faros-migrate reads "
                f"({FORMAT_VERSION}). Upgrade faros-migrate."
            )


class Run:
    def __init__(self, store: "Store", number: int, shelf: Shelf) -> None:
        self.store, self.number, self.shelf = store, number, shelf
        self.journal = Journal(shelf)

    @property
    def folder(self) -> Path:
        """For the files that a step leaves to the operator."""
        assert self.shelf.folder, "A command that writes has each of its runs in the state directory."
        return self.shelf.folder

    @property
    def finished(self) -> bool:
        return self.journal.has("finished")

    @property
    def abandoned(self) -> bool:
        return bool(self.journal.values("abandoned"))

    @property
    def wrote(self) -> bool:
        """Whether it may have changed the cluster."""
        return self.journal.has("writing")

    def save(self, kind: str, document: object) -> None:
        """Nothing is overwritten, and a file counts only once the journal has its digest."""
        serial = len(self._saved(kind)) + 1
        name = f"{kind}.json" if serial == 1 else f"{kind}-{serial}.json"
        data = msgspec.json.encode(document)
        self.shelf.write(name, data)
        self.journal.append("noted", saved={"kind": kind, "name": name, "sha256": sha256(data)})

    def load(self, kind: str, shape: Any) -> list[Any]:
        """Each document of a kind, oldest first."""
        documents = []
        for saved in self._saved(kind):
            try:
                documents.append(msgspec.json.decode(self._read(saved), type=shape))
            except (msgspec.DecodeError, UnicodeError) as error:
                raise self.shelf.damaged(saved["name"], str(error)) from error
        return documents

    def check(self) -> None:
        if not self._saved("plan"):
            raise self.journal.damaged("it is missing, or its first line is")
        for saved in self.journal.values("saved"):
            self._read(saved)

    def _saved(self, kind: str) -> list[dict[str, str]]:
        try:
            listed = msgspec.convert(self.journal.values("saved"), list[dict[str, str]])
            return [{key: s[key] for key in ("name", "sha256")} for s in listed if s["kind"] == kind]
        except (msgspec.ValidationError, KeyError) as error:
            raise self.journal.damaged(f"an entry about a saved file is not valid: {error}") from error

    def _read(self, saved: dict[str, str]) -> bytes:
        if (data := self.shelf.read(saved["name"])) is None:
            raise self.shelf.damaged(saved["name"], "it is missing")
        if sha256(data) != saved["sha256"]:
            raise self.shelf.damaged(saved["name"], "it does not have the digest that the journal recorded")
        return data


class Store(ABC):
    """Opening one changes nothing."""

    @property
    @abstractmethod
    def identity(self) -> str | None:
        """That under which its runs hold the cluster's lock. None while none of them can."""

    @property
    @abstractmethod
    def whereabouts(self) -> dict[str, str]:
        """What that lock tells others of it."""

    @abstractmethod
    def begin(self, plan: object, **facts: Any) -> Run:
        """A run appears whole or not at all."""

    @abstractmethod
    def open_for_writing(self) -> None:
        """Call it before writing to a run that was there before."""

    @abstractmethod
    def in_use(self) -> bool:
        """Whether some process, this one too, is working in it."""

    @abstractmethod
    def _numbers(self) -> list[int]:
        """In their order."""

    @abstractmethod
    def _shelf(self, number: int) -> Shelf: ...

    def run(self, number: int) -> Run:
        run = Run(self, number, self._shelf(number))
        run.check()
        return run

    def earlier(self) -> Iterator[Run]:
        """Every run, newest first."""
        return map(self.run, reversed(self._numbers()))


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
