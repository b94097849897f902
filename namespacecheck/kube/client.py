"""Reads and writes objects as raw JSON."""

import re
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import msgspec

from namespacecheck.kube import DEFAULT_CONCURRENCY, DEFAULT_QPS
from namespacecheck.kube.errors import ApiError, Gone, NotFound, error_class
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import Json

if TYPE_CHECKING:
    from namespacecheck.kube.transport import Transport

PAGE_SIZE = 500
_LIST_RESTARTS = 5
_QUEUED_AT_ONCE = 2000
"""A future takes about 2 KB, and a large cluster has 100,000 writes."""

T = TypeVar("T")
R = TypeVar("R")


def _accept(kind: str) -> dict[str, str]:
    """Servers before 1.15 have no metadata-only form, and send whole objects."""
    return {"Accept": f"application/json;as={kind};g=meta.k8s.io;v=v1,application/json"}


class _ListMeta(msgspec.Struct, rename="camel"):
    resource_version: str = ""
    token: str | None = msgspec.field(default=None, name="continue")


class _Page(msgspec.Struct):
    kind: str = ""
    items: list[msgspec.Raw] | msgspec.UnsetType | None = msgspec.UNSET
    metadata: _ListMeta = msgspec.field(default_factory=_ListMeta)

    def __post_init__(self) -> None:
        # Some aggregated servers leave out empty `items`. But `{}`, or a Status, is no empty list.
        if self.items is msgspec.UNSET and not self.kind.endswith("List"):
            raise ValueError("It is not a list.")


class Event(msgspec.Struct):
    type: str
    object: msgspec.Raw


class Listing(msgspec.Struct, Generic[T]):
    items: list[T]
    resource_version: str


def connect(
    kubeconfig: str | None = None,
    context: str | None = None,
    *,
    qps: float = DEFAULT_QPS,
    concurrency: int = DEFAULT_CONCURRENCY,
) -> "Client":
    """A client of the cluster that kubectl would use with these arguments."""
    from namespacecheck.kube.credentials import Credentials

    credentials = Credentials(kubeconfig, context)
    from namespacecheck.kube.transport import Transport  # Not before there is a cluster to talk to.

    transport = Transport(credentials, qps=qps, connections=concurrency)
    return Client(transport, credentials.context, credentials.server, concurrency, credentials.namespace)


class Client:
    def __init__(
        self, transport: "Transport", context: str, server: str, concurrency: int, namespace: str = ""
    ) -> None:
        self.transport = transport
        self.namespace = namespace
        """The context's, or an empty text."""
        self.context = context
        self.server = server
        self.concurrency = concurrency
        self._version: str | None = None

    @property
    def version(self) -> str:
        # In Python 3.11 a cached_property has one lock for all clients, which a silent server would hold.
        if self._version is None:
            self._version = str(self.read("/version", "reach the API server").get("gitVersion", ""))
        return self._version

    @property
    def minor(self) -> int:
        """The N of the server's version 1.N."""
        match = re.match(r"v?1\.(\d+)", self.version)
        if not match:
            raise ApiError(f"{self.server} does not answer as a Kubernetes API server.")
        return int(match[1])

    def read(self, path: str, what: str, **options: Any) -> Json:
        return self._decode(self.transport.request("GET", path, what=what, **options), Json, what)

    def get(
        self,
        resource: Resource,
        namespace: str,
        name: str,
        *,
        metadata_only: bool = False,
        patient: bool = True,
    ) -> Json | None:
        """The object, or None if there is none."""
        what = _describe("get", resource, namespace, name)
        headers = _accept("PartialObjectMetadata") if metadata_only else None
        try:
            body = self.read(resource.path(namespace, name), what, headers=headers, patient=patient)
        except NotFound:
            return None
        return body | {"apiVersion": resource.api_version, "kind": resource.kind}

    def scan(
        self,
        resource: Resource,
        convert: Callable[[msgspec.Raw], T | None],
        *,
        namespace: str = "",
        metadata_only: bool = True,
        query: dict[str, str] | None = None,
        patient: bool = True,
    ) -> Listing[T]:
        """Lists page by page, keeping only what `convert` returns for each item's JSON."""
        what = _describe("list", resource, namespace)
        headers = _accept("PartialObjectMetadataList") if metadata_only else None

        def fetch(token: str | None) -> _Page:
            paging: dict[str, str | int] = {"limit": PAGE_SIZE, **({"continue": token} if token else {})}
            path, parameters = resource.path(namespace), paging | (query or {})
            data = self.transport.request(
                "GET", path, what=what, query=parameters, headers=headers, patient=patient
            )
            return self._decode(data, _Page, what)

        for _ in range(_LIST_RESTARTS):
            with suppress(Gone):
                return _collect(fetch, convert)
        return _collect(fetch, convert)

    def bodies(self, resource: Resource, keep: Callable[[Json], object] = bool, **options: Any) -> list[Json]:
        """The objects that `keep` accepts: whole, unless `metadata_only` is passed."""

        def convert(raw: msgspec.Raw) -> Json | None:
            body: Json = msgspec.json.decode(raw) | {
                "apiVersion": resource.api_version,
                "kind": resource.kind,
            }
            return body if keep(body) else None

        return self.scan(resource, convert, **{"metadata_only": False, **options}).items

    def changes(self, resource: Resource, since: str, seconds: int) -> list[Event]:
        """Watches metadata for a few seconds. Raises `Gone` when `since` is too old.

        The answer is read whole, so this also works through proxies that do not stream.
        """
        what = _describe("watch", resource)
        query: dict[str, str | int] = {"watch": "true", "resourceVersion": since, "timeoutSeconds": seconds}
        # Before 1.15 a watch does not fall back to the second type in Accept.
        headers = _accept("PartialObjectMetadata") if self.minor >= 15 else None
        data = self.transport.request("GET", resource.path(), what=what, query=query, headers=headers)
        events = [self._decode(line, Event, what) for line in data.splitlines() if line.strip()]
        for event in events:
            if event.type == "ERROR":
                status = msgspec.json.decode(event.object)
                raise error_class(status.get("code", 500))(f"Cannot {what}: {status.get('message')}")
        return events

    def create(self, resource: Resource, body: Json, *, dry_run: bool = False) -> Json:
        metadata = body.get("metadata", {})
        namespace = metadata.get("namespace", "")
        what = _describe("create", resource, namespace, metadata.get("name", ""))
        data = self.transport.request(
            "POST", resource.path(namespace), what=what, body=body, query=self._dry(dry_run)
        )
        return self._decode(data, Json, what)

    def patch(
        self,
        resource: Resource,
        namespace: str,
        name: str,
        patch: Json,
        *,
        dry_run: bool = False,
        style: str = "merge",
        metadata_only: bool = False,
        subresource: str = "",
        patient: bool = True,
    ) -> bytes:
        """Returns the patched object's JSON. `style` is `merge` or `strategic-merge`."""
        form = _accept("PartialObjectMetadata") if metadata_only else {}
        return self.transport.request(
            "PATCH",
            resource.path(namespace, name) + (f"/{subresource}" if subresource else ""),
            what=_describe("patch", resource, namespace, name),
            body=patch,
            query=self._dry(dry_run),
            headers={"Content-Type": f"application/{style}-patch+json", **form},
            patient=patient,
        )

    def dry_run_apply(
        self, resource: Resource, namespace: str, name: str, body: Json, *, manager: str
    ) -> bytes:
        """What a forced server-side apply would store, as JSON."""
        return self.transport.request(
            "PATCH",
            resource.path(namespace, name),
            what=_describe("apply", resource, namespace, name),
            body=body,
            query={**(self._dry(True) or {}), "fieldManager": manager, "force": "true"},
            headers={"Content-Type": "application/apply-patch+yaml"},
            patient=False,  # A manifest that does not fit its schema gets a 500 every time.
        )

    def delete(
        self, resource: Resource, namespace: str, name: str, options: Json, *, dry_run: bool = False
    ) -> None:
        # With a body, the server ignores dryRun in the query and really deletes.
        body = {"apiVersion": "v1", "kind": "DeleteOptions", **options}
        if dry_run:
            body["dryRun"] = ["All"]
        what = _describe("delete", resource, namespace, name)
        self.transport.request(
            "DELETE", resource.path(namespace, name), what=what, body=body, query=self._dry(dry_run)
        )

    def each(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Runs requests side by side. Results keep the order of the items."""
        pool, waiting, results = ThreadPoolExecutor(self.concurrency), iter(items), list[R]()
        try:
            while futures := [pool.submit(work, item) for item in islice(waiting, _QUEUED_AT_ONCE)]:
                # Waking up for each result takes from the workers.
                wait(futures, return_when=FIRST_EXCEPTION)
                results += [future.result() for future in futures]
            return results
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _dry(self, dry_run: bool) -> dict[str, str] | None:
        if dry_run and self.minor < 13:
            raise ApiError(f"Kubernetes {self.version} has no dry run: it would make the write.")
        return {"dryRun": "All"} if dry_run else None

    def _decode(self, data: bytes, shape: type[T], what: str) -> T:
        try:
            return msgspec.json.decode(data, type=shape)
        except msgspec.DecodeError as error:
            raise ApiError(f"Cannot {what}: {self.server} did not answer with Kubernetes JSON.") from error


def _collect(fetch: Callable[[str | None], _Page], convert: Callable[[msgspec.Raw], T | None]) -> Listing[T]:
    """The server works on the next page while this one is converted."""
    kept: list[T] = []
    page, ahead = fetch(None), ThreadPoolExecutor(1)
    try:
        while True:
            following = ahead.submit(fetch, page.metadata.token) if page.metadata.token else None
            kept += [item for raw in page.items or () if (item := convert(raw)) is not None]
            if following is None:
                return Listing(kept, page.metadata.resource_version)
            page = following.result()
    finally:
        ahead.shutdown(wait=False)


def _describe(verb: str, resource: Resource, namespace: str = "", name: str = "") -> str:
    if name:
        return f"{verb} {resource} {namespace + '/' if namespace else ''}{name}"
    return f"{verb} {resource}" + (f" in namespace {namespace}" if namespace else "")
