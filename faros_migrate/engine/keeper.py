"""Writes a transfer's record under its lock: to the state directory's copy, and then to the cluster."""

import secrets
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

import msgspec

from faros_migrate.engine import lease
from faros_migrate.engine.journal import JOURNAL, now
from faros_migrate.engine.lease import LAPSE_SECONDS, Lease, lease_on
from faros_migrate.engine.record_secrets import Address, Log
from faros_migrate.engine.shelf import Folder
from faros_migrate.engine.state import Original, StateDirectory
from namespacecheck.errors import CannotTell, Problem
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import Conflict, Forbidden, NotFound
from namespacecheck.kube.resource import SECRET
from namespacecheck.objects import Json

_TRIES = 5
_SECONDS_FOR_A_RENEWAL = 5


class NotOurs(Problem):
    """Another process has the transfer, or has had it since this one read it."""


class Workplace(NamedTuple):
    client: Client
    state: StateDirectory
    tell: Callable[[str], None]


class Keeper:
    """Each write is on condition of the head's version, so one that has lost the lock writes nothing."""

    def __init__(self, address: Address, log: Log, head: Json | None, workplace: Workplace) -> None:
        self.address, self._log, self._head = address, log, head
        self._client, self._state, self._tell = workplace
        self._lease: Lease | None = None
        self._failure: Problem | None = None
        """Why the record can no longer be written."""
        self._is_open, self._has_news = True, True
        self._copied: dict[str, bytes] = {}
        self._writing, self._closed = threading.RLock(), threading.Event()

    @property
    def has_the_lock(self) -> bool:
        return bool(self._lease) and not isinstance(self._failure, NotOurs)

    def take(self, additions: Mapping[str, bytes], *, is_open: bool) -> None:
        """Takes the lock, by the same write that stores the additions."""
        if is_new := not self._lease:
            self._state.open_for_writing()
            self._refuse_if_taken()
            self._lease = Lease(lease.this_process(), now(), secrets.token_hex(8), self._state.identity or "")
        with self._writing:
            self.add(additions)
            self.store(is_open=is_open)
        if is_new:
            threading.Thread(target=self._keep_renewing, daemon=True).start()

    def add(self, additions: Mapping[str, bytes]) -> None:
        """The next write takes them along."""
        with self._writing:
            for name, data in additions.items():
                self._log.add(name, data)
                self._has_news = True

    def store(self, *, is_open: bool, patient: bool = True) -> None:
        with self._writing:
            if self._failure:
                raise self._failure
            self._is_open = is_open
            self._copy()
            self._send(patient=patient)

    def close(self, *, deleting: bool) -> None:
        """Sends what is left, and gives up the lock."""
        self._closed.set()
        if not self._writing.acquire(timeout=_SECONDS_FOR_A_RENEWAL):
            raise Problem("The API server does not answer.")
        try:
            self._copy()
            if self._head and not self._failure:
                self._delete(self._head) if deleting else self._send(releasing=True)
        finally:
            self._lease = None
            self._writing.release()

    def _read_head(self) -> Json | None:
        return self._client.get(SECRET, self.address.namespace, self.address.name)

    def _refuse_if_taken(self) -> None:
        head = self._read_head()
        if head and (held := lease_on(head)) and held.state_id != self._state.identity:
            alive, head = lease.watch(self._client, head, self._tell)
            if alive:
                raise self._held_by(alive)
        if (head or {}).get("data") != (self._head or {}).get("data"):
            raise NotOurs(f"Somebody has just worked on transfer {self.address.id}. Run this again.")
        self._head = head

    def _held_by(self, held: Lease) -> NotOurs:
        return NotOurs(
            f"{held.holder} holds the lock of transfer {self.address.id}, and has since {held.since}.",
            f"Wait for that command to end, or stop it. If it dies, its lock lapses after {LAPSE_SECONDS} s.",
        )

    def _keep_renewing(self) -> None:
        while not self._closed.wait(lease.RENEWAL_SECONDS):
            with self._writing, suppress(Problem):  # The run finds out at its next write.
                if not self._closed.is_set():
                    self.store(is_open=self._is_open, patient=False)

    def _copy(self) -> None:
        runs: dict[int, dict[str, bytes]] = {}
        # The journal comes last, since it vouches for the others.
        for path in sorted(map(PurePosixPath, self._log.files), key=lambda path: path.name == JOURNAL):
            if path.parent.name.isdecimal() and (data := self._log.files[str(path)]) != self._copied.get(
                str(path)
            ):
                runs.setdefault(int(path.parent.name), {})[path.name] = data
        for number, files in sorted(runs.items()):
            original = Original(self.address.id, self.address.key, number)
            if not (folder := self._state.copies().get(original)):
                self._state.add_copy(original, files)
                continue
            for name, data in files.items():
                if Folder(folder).read(name) != data:
                    Folder(folder).write(name, data)
        self._copied = dict(self._log.files)

    def _send(self, *, releasing: bool = False, patient: bool = True) -> None:
        assert self._lease
        if self._has_news and (parts := self._log.due_parts()):
            for part in parts:
                with suppress(Conflict):  # It is named for what it holds, so an earlier try has made it.
                    self._client.create(SECRET, self.address.part(part))
            self._log.seal(parts)
        head = self.address.head(self._log.as_data() if self._has_news else {}, is_open=self._is_open)
        head["metadata"]["annotations"] = {lease.ANNOTATION: None if releasing else self._lease.renewal()}
        for _ in range(_TRIES):
            try:
                self._head, self._has_news = self._write(head, patient), False
                return
            except NotFound:
                if not self._head:  # Its namespace is missing.
                    raise
            except Conflict:  # An answer that was lost gives that too.
                pass
            found = self._read_head()
            if (held := lease_on(found)) and held.token == self._lease.token:
                self._head = found
            elif releasing:
                return
            else:
                self._failure = self._held_by(held) if held else self._gone(found)
                raise self._failure
        raise Problem(f"Something keeps changing the record of transfer {self.address.id}.")

    def _gone(self, head: Json | None) -> Problem:
        if head:
            return NotOurs(f"Somebody has taken the lock of transfer {self.address.id}. Run this again.")
        return CannotTell(f"The record of transfer {self.address.id} has just been deleted.")

    def _write(self, head: Json, patient: bool) -> Json:
        if not self._head:
            try:
                return self._client.create(SECRET, head)
            except (Forbidden, NotFound) as error:
                error.add_note(
                    "To keep the transfer's record in another namespace, add --lock-namespace NAMESPACE"
                )
                raise
        version = {"resourceVersion": self._head["metadata"]["resourceVersion"]}
        patch = {"metadata": head["metadata"] | version, "data": head["data"]}
        stored = self._client.patch(SECRET, self.address.namespace, self.address.name, patch, patient=patient)
        return msgspec.json.decode(stored, type=Json)

    def _delete(self, head: Json) -> None:
        unchanged = {"preconditions": {name: head["metadata"][name] for name in ("uid", "resourceVersion")}}
        with suppress(NotFound, Conflict):
            self._client.delete(SECRET, self.address.namespace, self.address.name, unchanged)
            for digest in self._log.parts:
                self._client.delete(SECRET, self.address.namespace, self.address.name_of_part(digest), {})
