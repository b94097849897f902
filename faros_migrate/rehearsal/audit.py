"""Reads from the copy's audit log what the command asked for, and which controller deleted what."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from faros_migrate.rehearsal.plane.keys import folder_of

OBSERVER, COMMAND, CONTROLLERS = "observer", "rehearsal", "controllers"
"""The copy's users."""
RULES = [
    {"level": "Metadata", "users": [COMMAND]},
    {"level": "Metadata", "users": [CONTROLLERS], "verbs": ["delete"]},
]
GARBAGE_COLLECTOR = "generic-garbage-collector"
_OPERATIONS = {"create": "CREATE", "update": "UPDATE", "patch": "UPDATE"}
_OPERATIONS |= {"delete": "DELETE", "deletecollection": "DELETE"}


class _Target(msgspec.Struct, rename="camel", frozen=True):
    api_group: str = ""
    api_version: str = ""
    resource: str = ""
    subresource: str = ""
    namespace: str = ""
    name: str = ""


class _User(msgspec.Struct):
    username: str


class _Status(msgspec.Struct):
    code: int = 0


class _Event(msgspec.Struct, rename="camel"):
    verb: str
    user: _User
    user_agent: str = ""
    object_ref: _Target | None = None
    response_status: _Status | None = None


class Call(NamedTuple):
    """A request of the command."""

    operation: str
    """As a webhook's rule names it. Empty for a read."""
    group: str
    version: str
    plural: str
    subresource: str
    namespace: str
    name: str
    succeeded: bool

    @property
    def key(self) -> str:
        """That of its object or, ending with a slash, of the folder of its objects."""
        is_namespace = (self.group, self.plural) == ("", "namespaces")
        place = f"{self.namespace}/" if self.namespace and not is_namespace else ""
        return folder_of(self.group, self.plural) + place + self.name


class Audit:
    def __init__(self, log: Path) -> None:
        self.calls: set[Call] = set()
        self.deleters: dict[str, str] = {}
        """By key, the first controller that deleted the object."""
        self.by_us: set[str] = set()
        """The keys that faros-migrate wrote, as the command."""
        for event, call in _read(log):
            if event.user.username == COMMAND:
                self.calls.add(call)
                if call.operation and event.user_agent.startswith("faros-migrate/"):
                    self.by_us.add(call.key)
            elif call.succeeded:
                self.deleters.setdefault(call.key, event.user_agent.rpartition("/")[2])
        done = [call for call in self.calls if call.operation and call.succeeded]
        self.written = {call.key for call in done}
        self._deleted = {
            call.key for call in done if call.operation == "DELETE" or call.subresource == "eviction"
        }

    def was_deleted_by_command(self, key: str) -> bool:
        """One that is gone after the command has deleted a collection of its kind counts too."""
        is_collected = f"{key.rpartition('/')[0]}/" in self._deleted and key not in self.deleters
        return key in self._deleted or is_collected


def _read(log: Path) -> Iterator[tuple[_Event, Call]]:
    decode = msgspec.json.Decoder(_Event).decode
    log.touch()
    with open(log, "rb") as lines:
        for event in (decode(line) for line in lines if line.endswith(b"\n")):
            if target := event.object_ref:
                succeeded = bool(event.response_status and event.response_status.code < 300)
                parts = msgspec.structs.astuple(target)
                yield event, Call(_OPERATIONS.get(event.verb, ""), *parts, succeeded)  # type: ignore[call-arg]
