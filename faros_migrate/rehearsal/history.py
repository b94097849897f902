"""Follows every write to the copy's etcd."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException
from sys import intern

import msgspec

from faros_migrate.rehearsal.plane.etcd import Entry, Etcd, Write

CANARY = "faros-migrate-canary-"
_LOADS_AT_ONCE = 4
_BOOKKEEPING = tuple(
    f"/registry/{folder}"
    for folder in (
        *("events/", "masterleases/", "ranges/", "ipaddresses/", "peerserverleases/"),
        *("leases/kube-system/apiserver-", "leases/kube-system/kube-apiserver-"),
    )
)
"""The API server writes these for itself."""
OWN_FINALIZERS = {"foregroundDeletion", "orphan", "customresourcecleanup.apiextensions.k8s.io"}
OWN_FINALIZERS |= {"batch.kubernetes.io/job-tracking"}
"""Those that the copy's controllers remove whatever else happens."""


class _Reference(msgspec.Struct, gc=False):
    uid: str = ""


class _Metadata(msgspec.Struct, rename="camel", gc=False):
    uid: str = ""
    namespace: str | None = None
    deletion_timestamp: str | None = None
    finalizers: list[str] | None = None
    owner_references: list[_Reference] | None = None


class _Object(msgspec.Struct, gc=False):
    metadata: _Metadata


_decode = msgspec.json.Decoder(_Object).decode


class _Stored(msgspec.Struct, gc=False):
    uid: str
    owners: tuple[str, ...]
    namespace: str
    waits_for: frozenset[str] | None
    """Its finalizers, if it is being deleted."""


class History:
    def __init__(self, etcd: Etcd) -> None:
        self.etcd = etcd
        self.revision = 0
        """That of the last write that has been seen."""
        self.last_write = time.monotonic()
        self._lock = threading.Lock()
        self._objects: dict[str, _Stored] = {}
        self._writes: list[tuple[int, str]] = []
        self.went_with: dict[str, tuple[str, ...]] = {}
        """By the UID of each object whose deletion has begun, those of its owners whose had before."""
        self._reowned: set[str] = set()
        self._listener: Callable[[str, bytes], None] = lambda _key, _value: None

    def load(self, batches: Iterable[list[Write]]) -> None:
        """Fills etcd, and then follows it. It spends its time on parsing, so it gets several at once."""
        with ThreadPoolExecutor(_LOADS_AT_ONCE) as pool:
            pending: deque[Future[int]] = deque()
            for writes in batches:
                must_be_in_order = any(key in self._objects for key, _ in writes)
                while len(pending) > (0 if must_be_in_order else _LOADS_AT_ONCE):
                    pending.popleft().result()
                pending.append(pool.submit(self.etcd.write, writes))
                for key, value in writes:
                    self._remember(key, value)
            for each in pending:
                each.result()
        self.revision = self.etcd.revision()
        self.went_with = {each.uid: () for each in self._objects.values() if each.waits_for is not None}
        self._reowned.clear()
        self.thread = threading.Thread(
            target=self._watch, args=[self.revision], name="watch of etcd", daemon=True
        )
        self.thread.start()

    def listen(self, listener: Callable[[str, bytes], None]) -> None:
        self._listener = listener

    @property
    def time_to_read(self) -> float:
        """The seconds after which a server that has not read all the objects is taken to have failed."""
        return 60 + len(self._objects) / 200

    def has(self, key: str) -> bool:
        return key in self._objects

    def was_deleted(self, uid: str) -> bool:
        return uid in self.went_with

    def keys_under(self, prefix: str) -> list[str]:
        with self._lock:
            return [key for key in self._objects if key.startswith(prefix)]

    def uids(self) -> set[str]:
        with self._lock:
            return {each.uid for each in self._objects.values()}

    def written(self, after: int, until: int) -> list[str]:
        with self._lock:
            return sorted({key for revision, key in self._writes if after < revision <= until})

    def expected_to_go(self) -> set[str]:
        """What is being deleted, or has lost its last owner. The controllers may take their time with it."""
        alive, found = self.uids(), set()
        held: dict[str, bool] = {}
        """By namespace, whether all that is left in it waits for a controller that the copy lacks."""
        with self._lock:
            for key, each in self._objects.items():
                is_held = each.waits_for is not None and not each.waits_for <= OWN_FINALIZERS
                held[each.namespace] = is_held and held.get(each.namespace, True)
                is_orphaned = each.owners and alive.isdisjoint(each.owners)
                is_news = is_orphaned and (key in self._reowned or any(map(self.was_deleted, each.owners)))
                if not is_held and (each.waits_for is not None or is_news):
                    found.add(key)
        return found - {f"/registry/namespaces/{name}" for name, is_held in held.items() if is_held}

    def _watch(self, since: int) -> None:
        with suppress(OSError, HTTPException):  # etcd has ended, which whoever waits finds out.
            for entries in self.etcd.watch(since):
                self._take(entries)

    def _take(self, entries: Iterable[Entry]) -> None:
        revision = self.revision
        for entry in entries:
            key, revision = entry.key.decode(), entry.mod_revision
            if key.startswith(_BOOKKEEPING) or entry.value[:1] not in (b"", b"{"):
                continue
            with self._lock:
                self._remember(key, entry.value)
                if CANARY not in key:
                    self._writes.append((revision, key))
                self.last_write = time.monotonic()
            self._listener(key, entry.value)
        self.revision = revision

    def _remember(self, key: str, value: bytes | None) -> None:
        last = old = self._objects.pop(key, None)
        if value:
            metadata = _decode(value).metadata
            owners = tuple(each.uid for each in metadata.owner_references or ())
            waits_for = frozenset(metadata.finalizers or ()) if metadata.deletion_timestamp else None
            last = self._objects[key] = _Stored(
                metadata.uid, owners, intern(metadata.namespace or ""), waits_for
            )
            if owners and (not old or old.owners != owners):
                self._reowned.add(key)
        if last and (not value or last.waits_for is not None):
            self.went_with.setdefault(last.uid, tuple(filter(self.was_deleted, last.owners)))
