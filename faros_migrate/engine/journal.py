"""An append-only record of a run: one JSON entry a line, each synced before what it announces."""

import threading
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec

from faros_migrate.engine.shelf import Shelf
from namespacecheck.errors import CannotTell

Event = Literal[
    "created", "started", "writing", "done", "paused", "failed", "interrupted", "finished", "noted"
]
JOURNAL = "journal.jsonl"
_URGENT = ("created", "writing", "noted", "finished")
"""The others only tell how far a run has come."""


def timestamp(at: datetime) -> str:
    return at.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def now() -> str:
    return timestamp(datetime.now(UTC))


class Entry(msgspec.Struct, omit_defaults=True):
    at: str
    event: Event
    step: str = ""
    message: str = ""
    data: dict[str, Any] = {}


class Moment(msgspec.Struct, rename="camel"):
    """One attempt at a step."""

    step: str
    started_at: str
    ended_at: str | None
    outcome: str
    """done, paused, failed, interrupted, or `cut off` if the journal does not say."""
    message: str = ""


class Journal:
    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._appending = threading.Lock()
        data = shelf.read(JOURNAL) or b""
        # What follows the last line break was cut off by a kill, so what it announced never happened.
        self._whole = data.rfind(b"\n") + 1
        self.entries: list[Entry] = []
        for number, line in enumerate(data[: self._whole].splitlines(), start=1):
            if not line.strip():
                continue
            try:
                self.entries.append(msgspec.json.decode(line, type=Entry))
                if not datetime.fromisoformat(self.entries[-1].at).tzinfo:
                    raise ValueError("its time has no zone")
            except (msgspec.DecodeError, ValueError) as error:
                raise self.damaged(f"line {number}: {error}") from error

    def append(self, event: Event, step: str = "", message: str = "", **data: Any) -> None:
        entry = Entry(now(), event, step, message, msgspec.to_builtins(data))
        line = msgspec.json.encode(entry) + b"\n"
        with self._appending:
            self._shelf.append(JOURNAL, self._whole, line, urgent=event in _URGENT)
            self._whole += len(line)
            self.entries.append(entry)

    def damaged(self, cause: str) -> CannotTell:
        return self._shelf.damaged(JOURNAL, cause)

    def has(self, event: Event, step: str | None = None) -> bool:
        return any(entry.event == event and step in (None, entry.step) for entry in self.entries)

    def values(self, key: str) -> list[Any]:
        """What the entries recorded under a key, oldest first."""
        return [entry.data[key] for entry in self.entries if key in entry.data]

    def timeline(self) -> list[Moment]:
        moments: list[Moment] = []
        for entry in self.entries:
            if entry.event == "started":
                moments.append(Moment(entry.step, entry.at, None, "cut off"))
            elif entry.event in ("done", "paused", "failed", "interrupted") and moments:
                moments[-1] = Moment(entry.step, moments[-1].started_at, entry.at, entry.event, entry.message)
        return moments
