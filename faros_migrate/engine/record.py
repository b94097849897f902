"""A transfer's record: the store in the cluster. Its first run is the transfer, and any other a rollback."""

import secrets
from pathlib import Path
from typing import Any

from faros_migrate.engine import record_secrets, writes
from faros_migrate.engine.journal import JOURNAL
from faros_migrate.engine.keeper import Keeper, Workplace
from faros_migrate.engine.lease import lease_on, this_user
from faros_migrate.engine.record_secrets import Address, Log, RecordDamaged
from faros_migrate.engine.shelf import Folder, Shelf
from faros_migrate.engine.state import Original, StateDirectory
from faros_migrate.engine.store import Run, Store
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client
from namespacecheck.kube.resource import SECRET
from namespacecheck.objects import Json, ObjectId


class TransferRecord(Store):
    def __init__(self, id: str, log: Log | None = None, head: Json | None = None) -> None:
        """`head` is what the cluster has under that id. The first write replaces another log there."""
        self.id, self.head, self.log = id, head, log or Log()
        self.state: StateDirectory | None = None
        """Has a copy of it, or is to."""
        self._keeper: Keeper | None = None
        self.key = str(self.run(1).journal.entries[0].data.get("key")) if log else secrets.token_hex(5)
        """Tells it from an earlier transfer with the same id."""

    @staticmethod
    def read(client: Client, head: Json) -> "TransferRecord":
        record = TransferRecord(record_secrets.id_of(head), record_secrets.read_log(client, head), head)
        list(record.earlier())
        return record

    @staticmethod
    def copied(state: StateDirectory, original: Original) -> "TransferRecord":
        """As this machine last saw it."""
        log = Log()
        for each, folder in state.copies().items():
            if each.key == original.key:
                run = Run(state, each.run, Folder(folder))
                run.check()
                for name in (JOURNAL, *(saved["name"] for saved in run.journal.values("saved"))):
                    log.add(f"{each.run}/{name}", run.shelf.read(name) or b"")
        record = TransferRecord(original.transfer, log)
        record.state = state
        return record

    @property
    def identity(self) -> str | None:
        return f"transfer-{self.id}" if self._keeper and self._keeper.has_the_lock else None

    @property
    def whereabouts(self) -> dict[str, str]:
        return {"transfer": self.id, "recordNamespace": self.namespace}

    @property
    def namespace(self) -> str:
        """Empty for a copy that is only read."""
        if self._keeper:
            return self._keeper.address.namespace
        return ObjectId.of(self.head).namespace if self.head else ""

    @property
    def keeper(self) -> Keeper:
        assert self._keeper, "A command that writes has called work_in."
        return self._keeper

    def current(self) -> Run:
        """The latest run, but for the rollbacks that were given up."""
        return next(run for run in self.earlier() if run.number == 1 or not run.abandoned)

    @property
    def is_under_way(self) -> bool:
        """Whether it is open, and may have changed the cluster."""
        return self.run(1).wrote and not self.current().finished

    def in_use(self) -> bool:
        held, state = lease_on(self.head), self.state
        if held and state and held.state_id == state.identity:
            return state.in_use()
        return bool(held and held.looks_alive)

    def work_in(self, workplace: Workplace, namespace: str) -> None:
        """`namespace` is for a record that the cluster does not have yet."""
        address = Address(self.id, self.key, self.namespace or namespace)
        self.state, self._keeper = workplace.state, Keeper(address, self.log, self.head, workplace)

    def creation(self) -> list[writes.Write]:
        """For a dry run."""
        head = self.keeper.address.head(Log().as_data(), is_open=True)
        return [] if self.head else [writes.create(SECRET, head, "keep the plan, the journal and the lock")]

    def begin(self, plan: object, **facts: Any) -> Run:
        number = len(self._numbers()) + 1
        run = Run(self, number, draft := _Files(self, number, is_draft=True))
        run.journal.append("created", key=self.key, by=this_user(), **facts)
        run.save("plan", plan)
        self.keeper.take(draft.staged, is_open=True)
        return self.run(number)

    def open_for_writing(self) -> None:
        self.keeper.take({}, is_open=not self.current().finished)

    def close(self) -> None:
        """A transfer that has ended without changing anything leaves no record."""
        if self._keeper and self._keeper.has_the_lock:
            self._keeper.close(deleting=(first := self.run(1)).finished and not first.wrote)

    def _numbers(self) -> list[int]:
        folders = {name.partition("/")[0] for name in self.log.files}
        return sorted(int(folder) for folder in folders if folder.isdecimal())

    def _shelf(self, number: int) -> Shelf:
        return _Files(self, number)


class _Files(Shelf):
    """Those of one run. A document joins the log together with the journal's next line."""

    def __init__(self, record: TransferRecord, number: int, *, is_draft: bool = False) -> None:
        self._record, self._number, self._is_draft = record, number, is_draft
        self.staged: dict[str, bytes] = {}

    @property
    def folder(self) -> Path | None:
        record = self._record
        copies = record.state.copies() if record.state else {}
        return copies.get(Original(record.id, record.key, self._number))

    def read(self, name: str) -> bytes | None:
        return self._record.log.files.get(f"{self._number}/{name}")

    def write(self, name: str, data: bytes) -> None:
        path = f"{self._number}/{name}"
        self.staged[path] = self.staged.get(path, b"") + data

    def append(self, name: str, at: int, line: bytes, *, urgent: bool) -> None:
        self.write(name, line)
        if not self._is_draft:
            staged, self.staged = self.staged, {}
            self._record.keeper.add(staged)
            if urgent:
                self.confirm()

    def confirm(self) -> None:
        self._record.keeper.store(is_open=not self._record.current().finished)

    def damaged(self, name: str, cause: str) -> CannotTell:
        return RecordDamaged(self._record.id, f"{name}: {cause}")
