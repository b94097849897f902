"""One run at a time in a cluster. A ConfigMap, because old clusters have no Leases.

Runs may keep it in different namespaces. So each creates its own, then lists those of all namespaces, and
yields if there is another. Of two runs that start together, at least one sees the other's.
"""

import random
import time
from collections.abc import Callable

from faros_migrate.engine import LOCK_NAME, LOCK_NAMESPACE, lease, record_secrets, writes
from faros_migrate.engine.journal import now
from faros_migrate.engine.store import Store
from namespacecheck.errors import Problem
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import ApiError, Forbidden, Unauthorized, Unavailable
from namespacecheck.kube.resource import CONFIG_MAP
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import shell


class Taken(Problem):
    def __init__(self, lock: Json) -> None:
        self.lock, self.transfer = lock, (lock.get("data") or {}).get("transfer", "")
        way_on = f"run `{shell('faros-migrate', 'resume', self.transfer)}`"
        super().__init__(
            f"Another run is under way: {describe(lock)}.",
            f"If that process is dead, {way_on if self.transfer else 'resume from its state directory'}, "
            "or break the lock:",
            f"  {break_command(ObjectId.of(lock).namespace)}",
        )


def break_command(namespace: str) -> str:
    return shell("kubectl", "delete", "configmap", "-n", namespace, LOCK_NAME)


def find(client: Client, own_namespace: str) -> list[Json]:
    """The locks in all namespaces."""
    try:
        return client.bodies(CONFIG_MAP, query={"fieldSelector": f"metadata.name={LOCK_NAME}"})
    except Forbidden:
        if own_namespace != LOCK_NAMESPACE:
            raise
        # A narrowed role may only get this one. A run with a lock elsewhere yields to it at its next step.
        return _read(client, LOCK_NAMESPACE)


def _read(client: Client, *namespaces: str) -> list[Json]:
    return [lock for namespace in namespaces if (lock := client.get(CONFIG_MAP, namespace, LOCK_NAME))]


def describe(lock: Json) -> str:
    data = lock.get("data") or {}
    holder, since, folder = (data.get(key, "?") for key in ("holder", "since", "stateDirectory"))
    purpose = (
        f"for transfer {data['transfer']}" if "transfer" in data else f"with the state directory {folder}"
    )
    return f"{holder} has held the lock since {since}, {purpose}"


class Lock:
    """It belongs to the store and not to the process, so whoever has the store takes it back after a kill."""

    def __init__(self, client: Client, store: Store, namespace: str = LOCK_NAMESPACE) -> None:
        self._client, self._store = client, store
        self.namespace = namespace
        self._left_in: set[str] = set()
        """The namespaces in which it was found, which after a kill may not be the one asked for."""
        self.held = False
        self._known_as = ""

    @property
    def _identity(self) -> str:
        """It stays when the store passes to another process, or we would wait for our own lock."""
        self._known_as = self._store.identity or self._known_as
        return self._known_as

    def refuse_if_taken(self) -> bool:
        """Returns whether we have it."""
        # Runs that could overlook a lock keep theirs in kube-system, so its holder need look no further.
        settled = self.held and self.namespace == LOCK_NAMESPACE
        locks = _read(self._client, self.namespace) if settled else find(self._client, self.namespace)
        ours = {ObjectId.of(lock).namespace for lock in locks if self._is_ours(lock)}
        self._left_in |= ours
        if other := next((lock for lock in locks if not self._is_ours(lock)), None):
            raise Taken(other)
        return self.namespace in ours

    def hold(self, timeout: float, waiting_for: Callable[[str], None]) -> bool:
        """Takes the lock or, later, makes sure that nobody has broken it. Returns whether it had to wait.

        Only a transfer's command is waited for: it ends soon, and its own lock shows whether it lives.
        """
        if self.held:
            if not self.refuse_if_taken():
                raise Problem("Somebody broke our lock. Find out who, and then run this again.")
            return False
        began, has_waited = time.monotonic(), False
        while not self.held:
            try:
                self._take()
            except Taken as taken:
                if not taken.transfer or time.monotonic() - began > timeout:
                    raise
                self.release()  # With locks in two namespaces, each would wait for the other.
                waiting_for(f"the command that works on transfer {taken.transfer}")
                self._break_if_dead(taken)
                has_waited = True
        return has_waited

    def release(self) -> None:
        def look() -> list[writes.Write]:
            locks = _read(self._client, *self._left_in | {self.namespace})
            return [self.releasing(lock) for lock in locks if self._is_ours(lock)]

        if self._store.identity:
            self._converge(look)
        self.held = False

    def taking(self) -> writes.Write:
        data = {"holder": lease.this_process(), "since": now(), "stateId": self._identity}
        metadata = {"namespace": self.namespace, "name": LOCK_NAME}
        manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}
        return writes.create(CONFIG_MAP, manifest | {"data": data | self._store.whereabouts}, "take the lock")

    @staticmethod
    def releasing(lock: Json) -> writes.Write:
        return writes.delete(CONFIG_MAP, ObjectId.of(lock), "Background", "release the lock")

    def _take(self) -> None:
        if not self._store.identity:
            raise Problem("Somebody has taken the lock of this run. Run this again.")
        try:
            self._converge(lambda: [] if self.refuse_if_taken() else [self.taking()])
        except ApiError as error:
            if not isinstance(error, Unauthorized | Unavailable):
                error.add_note("To keep the lock in another namespace, add --lock-namespace NAMESPACE")
            raise
        self.held = True

    def _break_if_dead(self, taken: Taken) -> None:
        try:
            head = record_secrets.head_named(
                self._client, taken.transfer, taken.lock["data"].get("recordNamespace", LOCK_NAMESPACE)
            )
            is_alive = head and lease.watch(self._client, head, lambda _: None)[0]
        except Forbidden:
            raise taken from None
        if is_alive:
            time.sleep(random.uniform(0, 0.5))
            return
        at = ObjectId.of(taken.lock)
        self._converge(
            lambda: [
                self.releasing(lock) for lock in _read(self._client, at.namespace) if ObjectId.of(lock) == at
            ]
        )

    def _is_ours(self, lock: Json) -> bool:
        return bool(self._identity) and (lock.get("data") or {}).get("stateId") == self._identity

    def _converge(self, look: Callable[[], list[writes.Write]]) -> None:
        writes.converge(self._client, look, announce=lambda: None)
