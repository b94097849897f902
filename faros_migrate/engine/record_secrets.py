"""How a transfer's files are laid out in Secrets: one head that changes, and parts that do not.

The files only ever grow, so they are a log. Its end is in the head, and one write there makes an addition
count. When that end gets long it moves into parts, which the head then names by their digests.
"""

import base64
import gzip
import io
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import msgspec

from faros_migrate.engine import BACKUP_LABEL
from faros_migrate.engine.store import FORMAT_VERSION, Versioned, sha256
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import Forbidden
from namespacecheck.kube.resource import SECRET
from namespacecheck.objects import Json, ObjectId

_ID_LABEL, _STATE_LABEL = "faros-migrate/transfer", "faros-migrate/state"
_PREFIX = "faros-migrate-transfer-"
_TYPE = "faros-migrate/transfer"
_LONGEST_END = 64 * 2**10
"""etcd stores the whole head again each time that its lock is renewed."""
_LARGEST_PART = 768 * 2**10
"""A Secret holds 1 MiB."""
_MOST_UNPACKED = 2**30


class RecordDamaged(CannotTell):
    def __init__(self, transfer: str, cause: str) -> None:
        super().__init__(f"The record of transfer {transfer} is damaged: {cause}.")


@dataclass
class Log:
    files: dict[str, bytes] = field(default_factory=dict)
    parts: list[str] = field(default_factory=list)
    """Their digests."""
    end: dict[str, bytes] = field(default_factory=dict)
    """What each file has gained since the last part."""

    def add(self, name: str, data: bytes) -> None:
        for held in (self.files, self.end):
            held[name] = held.get(name, b"") + data

    def packed_end(self) -> bytes:
        line = msgspec.json.encode({name: data.decode() for name, data in self.end.items()}) + b"\n"
        return gzip.compress(line, compresslevel=6, mtime=0)

    def due_parts(self) -> list[bytes]:
        if len(end := self.packed_end()) <= _LONGEST_END:
            return []
        return [end[at : at + _LARGEST_PART] for at in range(0, len(end), _LARGEST_PART)]

    def seal(self, parts: Iterable[bytes]) -> None:
        """Call it once the cluster has those that were due."""
        self.parts, self.end = [*self.parts, *map(sha256, parts)], {}

    def as_data(self) -> dict[str, str]:
        index = msgspec.json.encode(_Index(FORMAT_VERSION, self.parts))
        return _encoded({"index": index, "end": self.packed_end()})


class _Index(Versioned):
    parts: list[str]


class Address(NamedTuple):
    id: str
    key: str
    namespace: str

    @property
    def name(self) -> str:
        return _PREFIX + self.id

    def name_of_part(self, digest: str) -> str:
        return f"{self.name}-{digest[:12]}"

    def head(self, data: Mapping[str, str], *, is_open: bool) -> Json:
        return self._secret(self.name, data, {_STATE_LABEL: "open" if is_open else "closed"})

    def part(self, part: bytes) -> Json:
        return self._secret(self.name_of_part(sha256(part)), _encoded({"part": part}), {}) | {
            "immutable": True
        }

    def _secret(self, name: str, data: Mapping[str, str], labels: Mapping[str, str]) -> Json:
        labels = {_ID_LABEL: self.id, BACKUP_LABEL: self.key, **labels}
        metadata = {"namespace": self.namespace, "name": name, "labels": labels}
        return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": _TYPE, "data": dict(data)}


def id_of(head: Json) -> str:
    return ObjectId.of(head).name.removeprefix(_PREFIX)


def heads(client: Client, state: Literal["open", "closed"], namespace: str = "") -> list[Json]:
    return _listed(client, namespace, labelSelector=f"{_STATE_LABEL}={state}")


def head_named(client: Client, transfer: str, namespace: str) -> Json | None:
    """That in `namespace`, or else the one that the cluster has elsewhere."""
    try:
        found = _listed(client, "", fieldSelector=f"metadata.name={_PREFIX}{transfer}")
    except Forbidden:
        return client.get(SECRET, namespace, _PREFIX + transfer)
    places = [ObjectId.of(head).namespace for head in found]
    if len(found) > 1 and namespace not in places:
        raise CannotTell(
            f"Transfer {transfer} has a record in each of the namespaces {', '.join(places)}.",
            "Choose one with --lock-namespace.",
        )
    return found[places.index(namespace)] if namespace in places else next(iter(found), None)


def read_log(client: Client, head: Json) -> Log:
    transfer, at = id_of(head), ObjectId.of(head)
    try:
        index, end = (base64.b64decode(head["data"][key]) for key in ("index", "end"))
        msgspec.json.decode(index, type=Versioned).refuse_if_newer(f"The record of transfer {transfer}")
        log = Log(parts=msgspec.json.decode(index, type=_Index).parts)
        # By a list, which is all that the role of `owners` allows.
        listed = _listed(client, at.namespace, labelSelector=f"{_ID_LABEL}={transfer}") if log.parts else []
        held = (base64.b64decode((each.get("data") or {}).get("part", "")) for each in listed)
        parts = {sha256(part): part for part in held}
        if lost := [digest for digest in log.parts if digest not in parts]:
            name = Address(transfer, "", at.namespace).name_of_part(lost[0])
            raise RecordDamaged(transfer, f"Secret {at.namespace}/{name} is gone or altered")
        for packed in (b"".join(map(parts.__getitem__, log.parts)), end):
            log.end = {}
            with gzip.open(io.BytesIO(packed)) as file:
                lines = file.read(_MOST_UNPACKED).splitlines()
            for line in lines:
                for name, text in msgspec.json.decode(line, type=dict[str, str]).items():
                    log.add(name, text.encode())
        if not end:
            raise EOFError
    except (KeyError, TypeError, ValueError, OSError, EOFError, zlib.error, msgspec.DecodeError) as error:
        raise RecordDamaged(transfer, f"{at} does not hold what was written to it") from error
    return log


def _listed(client: Client, namespace: str, **query: str) -> list[Json]:
    return client.bodies(SECRET, namespace=namespace, query=query, patient=False)


def _encoded(data: Mapping[str, bytes]) -> dict[str, str]:
    return {key: base64.b64encode(value).decode() for key, value in data.items()}
