"""Reads the objects, and the records that tools keep of them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

import msgspec

from faros_migrate.manifests.metadata import CRD, ObjectMeta
from faros_migrate.owners.kubernetes_made import CLAIM, WHOLE_KINDS
from faros_migrate.owners.ownership import Ownership
from faros_migrate.owners.shapes import set_misshapen_aside
from faros_migrate.releases.records import STORES, revision_of
from faros_migrate.tools.holds import Evidence, Read
from faros_migrate.tools.reader import Reader
from faros_migrate.tools.records import Records
from faros_migrate.tools.registry import DECLARING_GROUPS, READS, RECONCILERS, TOOLS
from namespacecheck import faros
from namespacecheck.analysis.gaps import NOT_DUMPED
from namespacecheck.analysis.snapshot import Gap, Snapshot
from namespacecheck.cluster.live import scan_all
from namespacecheck.dumps import label, read_dumps
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client
from namespacecheck.kube.discovery import discover
from namespacecheck.kube.errors import ApiError, Forbidden
from namespacecheck.kube.resource import NAMESPACE
from namespacecheck.objects import GroupKind, Json, Obj, group_of
from namespacecheck.text import some

_RECORD_KINDS = {read.kind for read in READS}
_WHOLE_IN_DUMPS = {*_RECORD_KINDS, *WHOLE_KINDS, CLAIM, CRD}
_ADVICE = (
    "Dump each kind that matters to you, with the Secrets and ConfigMaps that hold Helm's records:",
    "  kubectl get all,configmaps,secrets,namespaces,pvc,pv --all-namespaces \\",
    "    --show-managed-fields -o json > objects.json",
    "With Flux, add kustomizations and helmreleases. With Argo CD, add applications.",
)


def from_cluster(client: Client, namespaces: Collection[str] = ()) -> Ownership:
    """With namespaces, only the objects in them are read, but still the records from everywhere."""
    source = f"{client.server} (context {client.context})"
    snapshot, *others = (_scan(client, namespace, source) for namespace in sorted(set(namespaces)) or [""])
    for other in others:
        snapshot.objects += other.objects
        snapshot.gaps += other.gaps
        snapshot.lookups |= other.lookups
    served = [resource for resources in snapshot.served.values() for resource in resources]
    evidence = _read_evidence(Reader(client, served), namespaces)
    _add_superseded_last(snapshot, evidence)
    if namespaces:
        _add_surroundings(snapshot, evidence)
    return Ownership(snapshot, evidence, source, lambda: _served_short_names(client, snapshot.served))


def from_dumps(paths: Sequence[str]) -> Ownership:
    def whole(api_version: str, kind: str) -> bool:
        return (group_of(api_version), kind) in _WHOLE_IN_DUMPS

    snapshot = read_dumps(paths, whole, details=True, advice=_ADVICE)
    # A lack of Faros's kinds matters only to a check of owner references.
    snapshot.gaps = [gap for gap in snapshot.gaps if snapshot.gap_causes[gap.resource] != NOT_DUMPED]
    snapshot.notes.append("Only what the dumps hold was looked at.")
    set_misshapen_aside(snapshot)
    bodies = _by_kind(snapshot.objects)
    # A file that could not be read may hold the record of an owner that would otherwise look dead.
    evidence = Evidence(bodies, from_dumps=not snapshot.gaps)
    try:
        return Ownership(snapshot, evidence, some(map(label, paths)), lambda: _short_names(bodies[CRD]))
    except (msgspec.ValidationError, AttributeError, KeyError, TypeError) as error:
        raise CannotTell(f"An object in the dumps is malformed: {error}.") from error


def may_be_record(api_version: str, kind: str) -> bool:
    return (group_of(api_version), kind) in _RECORD_KINDS


def records_in(dumps: Snapshot) -> Records:
    """`read_reconcilers` for dumps that were read with the bodies that `may_be_record` asks for."""
    # A manifest does not show which owners the cluster has.
    stored = [obj for obj in dumps.objects if obj.id.uid and obj.id.group_kind in _RECORD_KINDS]
    if not any(obj.id.group_kind[0] for obj in stored):
        return Records()
    found = Snapshot(stored, set())
    set_misshapen_aside(found)
    return Records(Evidence(_by_kind(stored), from_dumps=not (dumps.gaps or found.gaps), gaps=found.gaps))


def read_records(client: Client) -> Records:
    """For callers that have the objects that they ask about, and need no survey of the others."""
    found = discover(client)
    evidence = _read_evidence(Reader(client, found.served))
    evidence.reader.failed = failed = {version: str(error) for version, error in found.failed.items()}
    evidence.gaps += [Gap(at, why) for at, why in failed.items() if group_of(at) in DECLARING_GROUPS]
    return Records(evidence)


def read_reconcilers(client: Client) -> Records:
    """`read_records`, unless no tool that keeps running has records here. Then one request shows that."""
    groups = {group["name"] for group in client.read("/apis", "discover the API groups").get("groups") or []}
    installed = any(read.kind[0] in groups for tool in RECONCILERS for read in TOOLS[tool].reads)
    return Records(_read_evidence(Reader(client, discover(client).served))) if installed else Records()


def _by_kind(objects: Iterable[Obj]) -> dict[GroupKind, list[Json]]:
    bodies = defaultdict(list)
    for obj in objects:
        if obj.body:
            bodies[obj.id.group_kind].append(obj.body)
    return bodies


def _scan(client: Client, namespace: str, source: str) -> Snapshot:
    def whole(api_version: str, kind: str) -> bool:
        return (group_of(api_version), kind) in WHOLE_KINDS

    snapshot = scan_all(client, whole, details=True, namespace=namespace)
    if namespace and not (snapshot.objects or snapshot.gaps or client.get(NAMESPACE, "", namespace)):
        raise CannotTell(f"{source} has no namespace {namespace}.")
    return snapshot


def _read_evidence(reader: Reader, namespaces: Collection[str] = ()) -> Evidence:
    """From every namespace, since a release may hold objects in any. Failing that, from `namespaces`."""
    client, resources = reader.client, reader.preferred
    reads = [read for read in READS if read.kind in resources and (read.only_with or read.kind) in resources]
    failed: dict[Read, list[Gap]] = defaultdict(list)

    def listed(read: Read, namespace: str = "") -> list[Json]:
        selectors = {"labelSelector": read.labels, "fieldSelector": read.fields}
        query = {name: value for name, value in selectors.items() if value}
        try:
            return client.bodies(resources[read.kind], namespace=namespace, query=query, patient=False)
        except ApiError as error:
            failed[read].append(Gap(str(resources[read.kind]), str(error)))
            narrower = namespaces if isinstance(error, Forbidden) and not namespace else ()
            return [body for each in narrower for body in listed(read, each)]

    bodies: dict[GroupKind, list[Json]] = defaultdict(list)
    for read, found in zip(reads, client.each(listed, reads), strict=True):
        bodies[read.kind] += found
    gaps = [gap for read, its_gaps in failed.items() if read.reveals_claims for gap in its_gaps]
    return Evidence(bodies, frozenset(reads) - failed.keys(), gaps=gaps, cluster=reader)


def _add_superseded_last(snapshot: Snapshot, evidence: Evidence) -> None:
    """The reads leave superseded records out. An interrupted upgrade can leave one as a release's last."""
    stores = (ObjectMeta.of_object(obj) for obj in snapshot.objects if obj.id.group_kind in STORES)
    revisions = sorted(filter(None, map(revision_of, stores)), key=lambda revision: revision.number)
    last, reader = {(each.tool, each.name): each for each in revisions}, evidence.reader
    for record in (each.record for each in last.values() if each.status == "superseded"):
        try:
            query = {"fieldSelector": f"metadata.name={record.name}"}
            evidence.bodies[record.group_kind] += reader.client.bodies(
                reader.preferred[record.group_kind], namespace=record.namespace, query=query, patient=False
            )
        except ApiError as error:
            evidence.gaps.append(Gap(str(record), str(error)))


def _add_surroundings(snapshot: Snapshot, evidence: Evidence) -> None:
    """Owners from outside the namespaces. They only sharpen claims, so a refusal is no gap."""
    bodies = [body for kind, found in evidence.bodies.items() if kind[0] for body in found]
    # Faros 0.6 owns across namespaces.
    for resource in (NAMESPACE, *(set(faros.TRACKS) & set(evidence.reader.served))):
        with suppress(ApiError):
            bodies += evidence.reader.client.bodies(resource, metadata_only=True, patient=False)
    outside: list[Obj] = [*map(faros.reduce_whole, bodies), *filter(None, snapshot.lookups.values())]
    known = {obj.id.uid for obj in snapshot.objects}
    snapshot.objects += {obj.id.uid: obj for obj in outside if obj.id.uid not in known}.values()


def _served_short_names(client: Client, api_versions: Iterable[str]) -> dict[GroupKind, Sequence[str]]:
    def ask(version: str) -> list[Json]:
        with suppress(ApiError):
            return (
                client.read(f"/apis/{version}", f"discover {version}", patient=False).get("resources") or []
            )
        return []

    versions = [version for version in api_versions if "." in group_of(version)]
    return {
        (group_of(version), entry["kind"]): entry["shortNames"]
        for version, entries in zip(versions, client.each(ask, versions), strict=True)
        for entry in entries
        if entry.get("shortNames")
    }


def _short_names(definitions: Iterable[Json]) -> dict[GroupKind, Sequence[str]]:
    specs = [definition["spec"] for definition in definitions if "names" in (definition.get("spec") or {})]
    return {
        (spec.get("group"), spec["names"].get("kind")): [
            spec["names"].get("plural"),
            *(spec["names"].get("shortNames") or ()),
        ]
        for spec in specs
    }
