"""A transfer's lock: an annotation on its record, which a holder renews for as long as it lives.

Whoever finds it taken watches it, and compares no clocks. One that stands still has lost its holder.
"""

import os
import socket
import time
from collections.abc import Callable
from datetime import UTC, datetime

import msgspec

from namespacecheck.kube.client import Client
from namespacecheck.kube.resource import SECRET
from namespacecheck.objects import Json, ObjectId

ANNOTATION = "faros-migrate/lock"
RENEWAL_SECONDS, LAPSE_SECONDS = 2, 10
_SECONDS_BETWEEN_LOOKS = 0.25


def this_user() -> str:
    user = os.environ.get("USER") or f"uid {os.getuid()}"
    return f"{user}@{socket.gethostname()}"


def this_process() -> str:
    return f"{this_user()} (pid {os.getpid()})"


class Lease(msgspec.Struct, rename="camel"):
    holder: str
    since: str
    token: str
    state_id: str
    """Of the holder's state directory. Whoever has that to itself knows that the holder is dead."""
    renewed_at: datetime | None = None

    def renewal(self) -> str:
        self.renewed_at = datetime.now(UTC)
        return msgspec.json.encode(self).decode()

    @property
    def looks_alive(self) -> bool:
        """By two machines' clocks, so it is for reports alone."""
        at = self.renewed_at
        return bool(at and (datetime.now(UTC) - at.astimezone(UTC)).total_seconds() < LAPSE_SECONDS)


def lease_on(head: Json | None) -> Lease | None:
    annotations = (head or {}).get("metadata", {}).get("annotations") or {}
    try:
        return msgspec.json.decode(annotations.get(ANNOTATION, "null"), type=Lease | None)
    except msgspec.DecodeError:
        return None  # A holder that lives finds that its lock is gone, and stops.


def watch(client: Client, head: Json, tell: Callable[[str], None]) -> tuple[Lease | None, Json | None]:
    """Returns the lease if it is renewed, and the head as it was last seen."""
    first, at, began = lease_on(head), ObjectId.of(head), time.monotonic()
    latest: Json | None = head
    has_told = False
    while first and (waited := time.monotonic() - began) < LAPSE_SECONDS:
        if waited > 2 * RENEWAL_SECONDS and not has_told:
            tell(f"{first.holder} does not renew its lock, which lapses after {LAPSE_SECONDS} s of that.")
            has_told = True
        time.sleep(_SECONDS_BETWEEN_LOOKS)
        latest = client.get(SECRET, at.namespace, at.name)
        if (lease := lease_on(latest)) != first:
            return lease, latest
    return None, latest
