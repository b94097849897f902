"""Turns objects into the entries of a copy's etcd. An object is changed only where it has to be."""

import ipaddress
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Lock

import msgspec
from cryptography import x509

from faros_migrate.manifests.metadata import CRD, is_custom
from faros_migrate.rehearsal.plane.etcd import Write
from faros_migrate.rehearsal.plane.keys import storage_key
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.kube.resource import CONFIG_MAP, NAMESPACE, Resource
from namespacecheck.objects import GroupKind, Json, Metadata, ObjectId

SERVICE = "", "Service"
API_SERVICE = "apiregistration.k8s.io", "APIService"
EVENTS = {("", "Event"), ("events.k8s.io", "Event")}
UNSEEN = "unseen.faros-migrate.invalid/v1"
"""The collector leaves an object alone if no server has its owner's API version."""
_DEFINITIONS = Resource("apiextensions.k8s.io/v1beta1", CRD[1], "customresourcedefinitions", False)
_ROOT_CERTIFICATE = "kube-root-ca.crt"
_BYTES_AT_ONCE = 2**20
_WIDEST_RANGE = {4: 12, 6: 108}
_USUAL_RANGE = {4: 16, 6: 112}
_Members = dict[str, msgspec.Raw]
_decode_members = msgspec.json.Decoder(_Members).decode
_decode_metadata = msgspec.json.Decoder(Metadata).decode


@dataclass
class Original:
    """What the copy needs to know of where it came from."""

    name: str
    context: str = "rehearsal"
    namespace: str = ""
    served_by: int | None = None
    """The minor version of the server that sent the objects. Dumps have none."""
    counts: Counter[Resource] = field(default_factory=Counter)
    """The objects that were copied, by the resource as which they were read."""
    covered: set[GroupKind] = field(default_factory=set)
    """The kinds of which the copy has every object."""
    service_ranges: list[str] = field(default_factory=list)
    aggregated: dict[str, tuple[str, str]] = field(default_factory=dict)
    """By APIService, the namespace and name of the Service behind it. The copy has none of these."""
    converted: dict[str, str] = field(default_factory=dict)
    """By the name of a CRD that had a conversion webhook, the version at which its objects were read."""
    root_certificate: str = ""
    trimmed: set[str] = field(default_factory=set)
    """The kinds of workload of which a dump has one without its selector. That crashes their controller."""
    gaps: list[Gap] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Copier:
    """Threads may share one."""

    def __init__(self, original: Original, minor: int, send: Callable[[list[Write]], None]) -> None:
        self.original, self.minor = original, minor
        self.uids: set[str] = set()
        self.read_as: dict[GroupKind, Resource] = {}
        """Set it before a kind's CRD is added."""
        self._send, self._lock = send, Lock()
        self._batch: list[Write] = []
        self._batch_bytes = 0
        self._namespaces: set[str] = set()
        self._inhabited: set[str] = set()
        self._defined: set[GroupKind] = set()
        self._addresses: list[str] = []
        self._ranges: list[str] = []

    def add(self, resource: Resource, raw: bytes | msgspec.Raw, *, counted: bool = True) -> Metadata:
        """Most of an object is never decoded."""
        members = _decode_members(raw)
        metadata, kept = _decode_metadata(members["metadata"]), _decode_members(members["metadata"])
        kept.pop("resourceVersion", None)
        identity = {"apiVersion": resource.api_version, "kind": resource.kind}
        value = msgspec.json.encode({**members, **identity, "metadata": kept})
        with self._lock:
            if resource.group_kind in self._ADAPTERS:
                if not (body := self._ADAPTERS[resource.group_kind](self, msgspec.json.decode(value))):
                    return metadata
                value = msgspec.json.encode(body)
            if metadata.name == _ROOT_CERTIFICATE and resource.group_kind == CONFIG_MAP.group_kind:
                self._note_certificate(value)
            if counted and metadata.uid not in self.uids:
                self.original.counts[resource] += 1
            self.uids.add(metadata.uid or "")
            self._inhabited.add(metadata.namespace or "")
            self._queue(storage_key(resource, metadata.namespace or "", metadata.name), value)
        return metadata

    def drop(self, resource: Resource, identity: ObjectId) -> None:
        with self._lock:
            self.original.counts[resource] -= 1
            self.uids.discard(identity.uid)
            self._queue(storage_key(resource, identity.namespace, identity.name), None)

    def add_with_unseen_owners(self, resource: Resource, body: Json, unseen: Iterable[str]) -> None:
        """The copy's collector would take an owner that was not copied for one that is gone."""
        uids = set(unseen)
        references = [
            each | {"apiVersion": UNSEEN} if each["uid"] in uids else each
            for each in body["metadata"].get("ownerReferences") or ()
        ]
        metadata = body["metadata"] | {"ownerReferences": references}
        self.add(resource, msgspec.json.encode(body | {"metadata": metadata}))

    def finish(self, served: Iterable[Resource]) -> None:
        """`served` has each version at which a custom kind must be served, if it has no CRD."""
        for name in sorted(self._inhabited - self._namespaces - {""}):
            self._make_up(
                NAMESPACE, name, {"spec": {"finalizers": ["kubernetes"]}, "status": {"phase": "Active"}}
            )
        versions = defaultdict(set)
        for each in served:
            versions[each.group_kind].add(each.api_version.partition("/")[2])
        for kind, resource in self.read_as.items():
            is_built_in = kind in (CRD, API_SERVICE) or not is_custom({"apiVersion": resource.api_version})
            if not is_built_in and kind not in self._defined:
                self._make_up(_DEFINITIONS, str(resource), _definition(resource, versions[kind]))
        self.original.counts = +self.original.counts
        self.original.service_ranges = self._ranges or service_ranges(self._addresses)
        self._send(self._batch)

    def _queue(self, key: str, value: bytes | None) -> None:
        self._batch.append((key, value))
        self._batch_bytes += len(value or b"")
        if self._batch_bytes > _BYTES_AT_ONCE:
            self._send(self._batch)
            self._batch, self._batch_bytes = [], 0

    def _make_up(self, resource: Resource, name: str, fields: Json) -> None:
        uid = f"made-up-{resource.plural}-{name}"
        metadata = {"name": name, "uid": uid, "creationTimestamp": "2000-01-01T00:00:00Z"}
        self.add(resource, msgspec.json.encode(fields | {"metadata": metadata}), counted=False)

    def _note_certificate(self, config_map: bytes) -> None:
        with suppress(KeyError, TypeError, ValueError, AttributeError):  # A dump may be redacted.
            text = msgspec.json.decode(config_map)["data"]["ca.crt"]
            if text != self.original.root_certificate:
                x509.load_pem_x509_certificates(text.encode())
                self.original.root_certificate = text

    def _namespace(self, body: Json) -> Json:
        self._namespaces.add(body["metadata"]["name"])
        return body

    def _service(self, body: Json) -> Json:
        spec = body.get("spec") or {}
        addresses = [
            each for each in spec.get("clusterIPs") or [spec.get("clusterIP")] if isinstance(each, str)
        ]
        is_first = ObjectId.of(body).path == "default/kubernetes"  # Its family is the cluster's first.
        self._addresses[0 if is_first else len(self._addresses) : 0] = addresses
        return body

    def _service_range(self, body: Json) -> Json:
        if body["metadata"]["name"] == "kubernetes":
            self._ranges = (body.get("spec") or {}).get("cidrs") or []
        return body

    def _api_service(self, body: Json) -> Json | None:
        """One that is down would keep every Namespace from being deleted."""
        if service := (body.get("spec") or {}).get("service"):
            self.original.aggregated[body["metadata"]["name"]] = service.get("namespace"), service.get("name")
            return None
        return body

    def _custom_resource_definition(self, body: Json) -> Json | None:
        spec, name = body.get("spec") or {}, body["metadata"]["name"]
        if not (spec.get("names") and (spec.get("versions") or spec.get("version"))):
            self.original.gaps.append(
                Gap(str(ObjectId.of(body)), "It defines no kind, so it was not copied.")
            )
            return None
        self._defined.add(kind := (spec.get("group", ""), spec["names"].get("kind", "")))
        if (spec.get("conversion") or {}).get("strategy") == "Webhook":
            spec["conversion"] = {"strategy": "None"}
            if read := self.read_as.get(kind):
                self.original.converted[name] = version = read.api_version.partition("/")[2]
                # Stored at another version, an object would lose the fields which that one lacks.
                for each in spec.get("versions") or ():
                    each["storage"] = each["name"] == version
        return body

    _ADAPTERS: dict[GroupKind, Callable[["Copier", Json], Json | None]] = {
        NAMESPACE.group_kind: _namespace,
        SERVICE: _service,
        ("networking.k8s.io", "ServiceCIDR"): _service_range,
        API_SERVICE: _api_service,
        CRD: _custom_resource_definition,
    }


def service_ranges(addresses: Iterable[str]) -> list[str]:
    """For each family, a range around its first address that holds as many of the others as it may."""
    ranges: dict[int, ipaddress.IPv4Network | ipaddress.IPv6Network] = {}
    for text in addresses:
        try:
            address = ipaddress.ip_address(text)
        except ValueError:  # Such as None, of a headless Service.
            continue
        family = address.version
        wider = ranges.setdefault(family, ipaddress.ip_network((address, _USUAL_RANGE[family]), strict=False))
        while address not in wider and wider.prefixlen > _WIDEST_RANGE[family]:
            wider = wider.supernet()
        if address in wider:
            ranges[family] = wider
    return list(map(str, ranges.values())) or ["10.96.0.0/16"]


def _definition(resource: Resource, versions: set[str]) -> Json:
    """It takes any content. Every server still reads a stored CRD of v1beta1."""
    stored = resource.api_version.partition("/")[2]
    names = {"kind": resource.kind, "plural": resource.plural}
    names |= {"singular": resource.kind.lower(), "listKind": f"{resource.kind}List"}
    spec = {
        "group": resource.group,
        "names": names,
        "scope": "Namespaced" if resource.namespaced else "Cluster",
        "versions": [
            {"name": each, "served": True, "storage": each == stored}
            for each in (stored, *sorted(versions - {stored}))
        ],
    }
    conditions = [{"type": each, "status": "True"} for each in ("NamesAccepted", "Established")]
    return {
        "spec": spec,
        "status": {"acceptedNames": names, "conditions": conditions, "storedVersions": [stored]},
    }
