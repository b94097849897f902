"""Takes a snapshot of a running cluster."""

from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from namespacecheck import faros
from namespacecheck.analysis import gaps
from namespacecheck.analysis.forecast import STRICT_MINOR
from namespacecheck.analysis.losses import shortfalls
from namespacecheck.analysis.snapshot import NamespaceEvent, Snapshot
from namespacecheck.cluster.second_look import SecondLook
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client, Listing
from namespacecheck.kube.discovery import discover, resources_of
from namespacecheck.kube.errors import ApiError, Forbidden, NotFound
from namespacecheck.kube.resource import EVENT, NAMESPACE, Resource
from namespacecheck.objects import Details, Item, Obj, OwnerRef


class _Detailed(msgspec.Struct, gc=False):
    metadata: Details


_decode_item = msgspec.json.Decoder(Item).decode
_decode_detailed = msgspec.json.Decoder(_Detailed).decode


_WITHOUT_FAROS = (
    "What applies without Faros is `namespacecheck --all-resources`, and faros-migrate's owners, repair, "
    "preview, rehearse, transfer and adopt."
)


class NoFaros(CannotTell):
    """The cluster does not serve the Faros kinds."""


def reducer(resource: Resource, *, details: bool = False) -> Callable[[msgspec.Raw], Obj]:
    # Thousands of siblings have equal references, which would otherwise be half of a snapshot's memory.
    shared: dict[tuple[OwnerRef, ...], tuple[OwnerRef, ...]] = {}

    def reduce(raw: msgspec.Raw) -> Obj:
        obj = faros.reduce(resource.api_version, resource.kind, _decode_item(raw).metadata)
        obj.owners = shared.setdefault(obj.owners, obj.owners)
        if details:
            obj.details = _decode_detailed(raw).metadata
        return obj

    return reduce


def list_faros(client: Client, resource: Resource) -> Listing[Obj]:
    """Tracks come with their bodies, and tracked objects without."""
    try:
        if resource in faros.TRACKS:
            return Listing([faros.reduce_whole(body) for body in client.bodies(resource)], "")
        return client.scan(resource, reducer(resource))
    except (NotFound, Forbidden) as error:
        # The server checks rights first, so it also forbids a kind that it does not have.
        if isinstance(error, Forbidden) and _serves(client, resource):
            raise
        if resource == faros.CLUSTER_GIT_TRACK:  # Its CRD comes with Faros 0.7.0.
            return Listing([], "")
        raise no_faros(client) from error


def no_faros(client: Client, evidence: str = "lacks its CRDs") -> NoFaros:
    return NoFaros(f"Context {client.context} has no Faros: {client.server} {evidence}.", _WITHOUT_FAROS)


def absence_of_faros(client: Client) -> NoFaros | None:
    return None if _serves(client, faros.GIT_TRACK) else no_faros(client)


def _serves(client: Client, resource: Resource) -> bool:
    try:
        return any(each.kind == resource.kind for each, _ in resources_of(client, resource.api_version))
    except ApiError:
        return True  # For all we know.


def scan_faros(client: Client) -> Snapshot:
    """The four Faros kinds. Raises if one of them cannot be listed."""
    minor = client.minor
    # Children first: an owner that is created during the scan is then seen whenever its child is.
    listings = client.each(lambda resource: list_faros(client, resource), faros.TRACKED)
    listings += client.each(lambda resource: list_faros(client, resource), faros.TRACKS)
    snapshot = Snapshot(
        objects=[obj for listing in listings for obj in listing.items],
        covered={resource.group_kind for resource in faros.BY_KIND.values()},
        minor=minor,
        live=True,
        faros_only=True,
    )
    _confirm(_Reader(client), snapshot, list(faros.BY_KIND.values()))
    return snapshot


def scan_all(
    client: Client,
    keep: Callable[[str, str], bool] = faros.keeps_tracks,
    *,
    details: bool = False,
    namespace: str = "",
    await_collector: bool = True,
) -> Snapshot:
    """Every resource that can be listed. One that cannot be read becomes a gap.

    `keep(api_version, kind)` says which objects get their whole body. With `details`, each other
    object gets its labels, annotations and managers. With `namespace`, only the objects in it are read,
    so no kind is covered. `await_collector=False` saves the second look's wait for the collector to delete
    the objects whose owners are gone.
    """
    snapshot = Snapshot([], set(), minor=client.minor, live=True)
    found = discover(client)
    for version, error in found.failed.items():
        snapshot.add_gap(
            version, str(error), gaps.FORBIDDEN if isinstance(error, Forbidden) else gaps.API_DOWN
        )
    for resource in found.served:
        snapshot.served.setdefault(resource.api_version, []).append(resource)
    listable = {resource.group_kind for resource in found.listable}
    snapshot.uncollected = listable - found.collectable
    resources = [
        resource
        for resource in found.listable
        if snapshot.aliases.get(resource.group_kind) not in listable
        and (resource.namespaced or not namespace)
    ]
    reader = _Reader(client, keep, details)

    def read(resource: Resource) -> list[Obj] | ApiError:
        try:
            return reader(resource, namespace)
        except ApiError as error:
            return error

    for resource, answer in zip(resources, client.each(read, resources), strict=True):
        if isinstance(answer, ApiError):
            snapshot.add_gap(str(resource), str(answer), gaps.cause_of(answer))
            continue
        snapshot.objects += answer
        if not namespace:
            snapshot.covered.add(resource.group_kind)
    snapshot.merge_twins()
    _confirm(reader, snapshot, resources, await_collector=await_collector)
    snapshot.gaps = sorted(set(snapshot.gaps))
    return snapshot


def look_up_namespace(client: Client, snapshot: Snapshot, name: str) -> None:
    """Tells a namespace that holds none of the snapshot's objects from a misspelt one."""
    if NAMESPACE.group_kind in snapshot.covered or snapshot.has_namespace(name):
        return
    try:
        for obj in _Reader(client)(NAMESPACE, "", {"fieldSelector": f"metadata.name={name}"}):
            snapshot.lookups[NAMESPACE.group_kind, "", obj.id.name] = obj
    except ApiError as error:
        snapshot.notes.append(f"Whether namespace {name} exists is not known. {error}")


@dataclass
class _Reader:
    client: Client
    keep: Callable[[str, str], bool] = faros.keeps_tracks
    details: bool = False

    def __call__(self, resource: Resource, namespace: str, query: dict[str, str] | None = None) -> list[Obj]:
        whole = self.keep(resource.api_version, resource.kind)
        identity = {"apiVersion": resource.api_version, "kind": resource.kind}

        def with_body(raw: msgspec.Raw) -> Obj:
            return faros.reduce_whole(msgspec.json.decode(raw) | identity)

        convert = with_body if whole else reducer(resource, details=self.details)
        try:
            return self.client.scan(
                resource,
                convert,
                namespace=namespace,
                metadata_only=not whole,
                query=query,
                # One aggregated API that is down must not hold up the rest for minutes.
                patient=resource.group == faros.GROUP,
            ).items
        except (msgspec.ValidationError, KeyError) as error:
            raise ApiError(f"Cannot list {resource}: an item has no valid metadata: {error}") from error


def _confirm(
    reader: _Reader, snapshot: Snapshot, listed: list[Resource], *, await_collector: bool = True
) -> None:
    if reader.client.minor >= STRICT_MINOR:
        _read_events(reader.client, snapshot)
        _recount(reader, snapshot)
    SecondLook(reader.client, snapshot, reader, listed).take(await_collector=await_collector)


def _recount(reader: _Reader, snapshot: Snapshot) -> None:
    """A track may count objects that Faros made after their kind was listed."""
    if all(resource.group_kind in snapshot.covered for resource in faros.TRACKED) and shortfalls(snapshot):
        listings = reader.client.each(lambda resource: reader(resource, ""), faros.TRACKED)
        snapshot.objects = [obj for obj in snapshot.objects if not faros.is_tracked(obj.id)]
        snapshot.objects += [obj for listing in listings for obj in listing]


def _read_events(client: Client, snapshot: Snapshot) -> None:
    def convert(raw: msgspec.Raw) -> NamespaceEvent | None:
        return NamespaceEvent.of(msgspec.json.decode(raw))

    query = {"fieldSelector": f"reason={NamespaceEvent.REASON}"}
    try:
        snapshot.events = client.scan(EVENT, convert, metadata_only=False, query=query, patient=False).items
    except ApiError as error:
        snapshot.notes.append(f"The collector's events were not read. {error}")


def scan_for_check(client: Client, all_resources: bool, namespace: str | None) -> Snapshot:
    snapshot = scan_all(client) if all_resources else scan_faros(client)
    if namespace:
        look_up_namespace(client, snapshot, namespace)
    return snapshot
