"""An etcd server, and its JSON gateway. Only a holder of our authority's certificate can talk to it."""

import ssl
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from http.client import HTTPResponse, HTTPSConnection
from pathlib import Path
from typing import TypeVar

import msgspec

from faros_migrate.rehearsal.plane.pki import Authority
from faros_migrate.rehearsal.plane.processes import Server, free_ports
from namespacecheck.text import excerpt

T = TypeVar("T")
Write = tuple[str, bytes | None]
"""A key and its value, or None to delete it."""

EVERYTHING = {"key": b"/registry/", "range_end": b"/registry0"}
OPERATIONS_AT_ONCE = 5000
_READS_AT_ONCE = 200
_BYTES_AT_ONCE = 2 * 2**20


class Entry(msgspec.Struct, gc=False):
    key: bytes
    mod_revision: int = 0
    value: bytes = b""
    """Empty where the key was deleted."""


class _Header(msgspec.Struct):
    revision: int = 0


class _Range(msgspec.Struct):
    kvs: list[Entry] = []


class _Answer(msgspec.Struct):
    response_range: _Range = msgspec.field(default_factory=_Range)


class _Transaction(msgspec.Struct):
    header: _Header
    responses: list[_Answer] = []


class _Event(msgspec.Struct):
    kv: Entry


class _Events(msgspec.Struct):
    events: list[_Event] = []


class _Watched(msgspec.Struct):
    result: _Events


class Etcd:
    def __init__(self, program: Path, directory: Path, authority: Authority) -> None:
        self._port, peer_port = free_ports(2)
        self.url, peer = (f"https://127.0.0.1:{port}" for port in (self._port, peer_port))
        self.certificate, self.key = authority.issue("etcd")
        self._tls = ssl.create_default_context(cafile=authority.certificate_file)
        self._tls.load_cert_chain(self.certificate, self.key)
        self._tls.set_ecdh_curve("prime256v1")
        secured = {
            "cert-file": self.certificate,
            "key-file": self.key,
            "trusted-ca-file": authority.certificate_file,
            "client-cert-auth": "true",
        }
        flags = {
            **secured,
            **{f"peer-{name}": value for name, value in secured.items()},
            "data-dir": directory / "etcd",
            "listen-client-urls": self.url,
            "advertise-client-urls": self.url,
            "listen-peer-urls": peer,
            "initial-advertise-peer-urls": peer,
            "initial-cluster": f"default={peer}",
            "unsafe-no-fsync": "true",
            "quota-backend-bytes": 8 * 2**30,
            "max-txn-ops": OPERATIONS_AT_ONCE,
            "max-request-bytes": 10 * 2**20,
            "election-timeout": 500,
        }
        self.server = Server(program, flags, directory / "etcd.log")

    def await_ready(self) -> None:
        self.server.await_ready(self.revision)

    def revision(self) -> int:
        return self._call("kv/txn", {}, _Transaction).header.revision

    def write(self, writes: Iterable[Write]) -> int:
        """Returns the last revision. Writes that fit into one transaction share theirs."""
        batch: dict[str, object] = {}
        size = 0
        for key, value in writes:
            if len(batch) == OPERATIONS_AT_ONCE or size > _BYTES_AT_ONCE:
                self._call("kv/txn", {"success": list(batch.values())}, _Transaction)
                batch, size = {}, 0
            entry = {"key": key.encode()}
            batch[key] = (
                {"request_put": entry | {"value": value}} if value else {"request_delete_range": entry}
            )
            size += len(value or b"")
        return self._call("kv/txn", {"success": list(batch.values())}, _Transaction).header.revision

    def values(self, keys: Sequence[str], revision: int) -> Iterator[bytes | None]:
        """What each key held at that revision."""
        for start in range(0, len(keys), _READS_AT_ONCE):
            batch = keys[start : start + _READS_AT_ONCE]
            ranges = [{"request_range": {"key": key.encode(), "revision": revision}} for key in batch]
            for answer in self._call("kv/txn", {"success": ranges}, _Transaction).responses:
                yield next((entry.value for entry in answer.response_range.kvs), None)

    def entries(self, *, keys_only: bool = False) -> list[Entry]:
        return self._call("kv/range", {**EVERYTHING, "keys_only": keys_only}, _Range).kvs

    def watch(self, since: int) -> Iterator[list[Entry]]:
        """Every write after that revision, for as long as the server lives."""
        with closing(HTTPSConnection("127.0.0.1", self._port, context=self._tls)) as connection:
            request = {"create_request": {**EVERYTHING, "start_revision": since + 1}}
            for line in self._post(connection, "watch", request):
                yield [
                    event.kv for event in msgspec.json.decode(line, type=_Watched, strict=False).result.events
                ]

    def _call(self, verb: str, body: object, shape: type[T]) -> T:
        with closing(HTTPSConnection("127.0.0.1", self._port, context=self._tls, timeout=120)) as connection:
            return msgspec.json.decode(self._post(connection, verb, body).read(), type=shape, strict=False)

    def _post(self, connection: HTTPSConnection, verb: str, body: object) -> HTTPResponse:
        connection.request("POST", f"/v3/{verb}", msgspec.json.encode(body))
        reply = connection.getresponse()
        if reply.status != 200:
            raise ConnectionError(f"etcd refused a request: {excerpt(reply.read().decode(errors='replace'))}")
        return reply
