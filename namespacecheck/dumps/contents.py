"""The objects in one file."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import msgspec

from namespacecheck import faros
from namespacecheck.analysis.snapshot import Definition, NamespaceEvent
from namespacecheck.dumps.documents import documents
from namespacecheck.dumps.evidence import definition_in
from namespacecheck.dumps.metadata import details_of, refuse_malformed
from namespacecheck.formats.errors import BadDump, KindUnknown, NotADump
from namespacecheck.formats.nesting import within_depth
from namespacecheck.formats.reading_rules import AliasBudget
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import GroupKind, Metadata, Obj, group_of
from namespacecheck.text import excerpt

Keep = Callable[[str, str], bool]


class _Metadata(Metadata, gc=False):
    token: str | None = msgspec.field(default=None, name="continue")
    managed_fields: msgspec.Raw = msgspec.Raw()


class _Document(msgspec.Struct, rename="camel", gc=False):
    """The top level of a list or of an object."""

    api_version: str | None = None
    kind: str | None = None
    metadata: _Metadata | None = None
    items: list[msgspec.Raw] | msgspec.UnsetType | None = msgspec.UNSET


_decode = msgspec.json.Decoder(_Document).decode


@dataclass
class Contents:
    keep: Keep
    assumed: Resource | None = None
    """The kind that the file's place gives to objects that do not say theirs."""
    details: bool = False
    """Whether an object that gets no body gets its details."""
    budget: AliasBudget = field(default_factory=AliasBudget)
    objects: list[Obj] = field(default_factory=list)
    listed: set[GroupKind] = field(default_factory=set)
    """The kinds of its typed lists, such as GitTrackList, even if those are empty."""
    pages: list[tuple[str, str, bool]] = field(default_factory=list)
    """Each list's kind and resourceVersion, and whether more of it follows."""
    definitions: dict[GroupKind, Definition] = field(default_factory=dict)
    events: list[NamespaceEvent] = field(default_factory=list)
    has_managed_fields: bool = False

    def read(self, text: str, *, declared: bool) -> None:
        try:
            self._read("[]" if self.assumed and text == "null" else text, declared)  # Go's empty list.
        except (BadDump, RecursionError, ValueError) as error:
            # Such as a log in JSON whose last line is cut off.
            if not (declared or isinstance(error, NotADump) or "apiVersion" in text or "metadata" in text):
                raise NotADump("it holds no Kubernetes objects") from error
            raise

    def _read(self, text: str, declared: bool) -> None:
        lone_object = False
        for document in documents(text, self.budget, declared=declared):
            if document is None:
                continue
            raw = document if isinstance(document, msgspec.Raw) else _raw(document)
            lists = len(self.pages)
            self._add_document(raw, declared)
            lone_object = len(self.pages) == lists
        if not self.objects and not self.pages:
            raise BadDump("it holds only empty documents")
        if not any(obj.id.uid or obj.owners for obj in self.objects):
            if any(obj.id.api_version == faros.API_VERSION and obj.resource_version for obj in self.objects):
                raise BadDump("it is cut off, or was edited: its objects have no UID")
            if any(obj.id.api_version == faros.API_VERSION for obj in self.objects):
                raise NotADump("its objects have no UID, so it holds manifests or is cut off")
        elif lone_object and not (self.objects[-1].id.uid or self.objects[-1].owners):
            raise BadDump(f"it looks cut off: its last object, {self.objects[-1].id}, has no UID")

    def _add_document(self, raw: msgspec.Raw, declared: bool) -> None:
        opening, is_first = bytes(memoryview(raw)[:1]), not self.objects and not self.pages
        api_version, kind = (self.assumed.api_version, self.assumed.kind) if self.assumed else ("", "")
        if opening not in (b"[", b"{"):
            raise (NotADump if is_first and not declared else BadDump)(
                "it holds text that is not a Kubernetes object"
            )
        try:
            if opening == b"{":
                self._add(raw, api_version, kind)
                return
            self.pages.append(("List", "", False))  # What `jq .items` prints.
            for item in msgspec.json.decode(raw, type=list[msgspec.Raw]):
                self._add(item, api_version, kind)
        except BadDump as error:
            if (
                is_first
                and not self.objects
                and not self.assumed
                and _is_other_data(msgspec.json.decode(raw))
            ):
                raise NotADump("it holds no Kubernetes objects") from error
            raise

    def _add(self, raw: msgspec.Raw, api_version: str = "", kind: str = "") -> None:
        """`api_version` and `kind` are those of the list, for items that have none."""
        try:
            document = _decode(raw)
        except msgspec.ValidationError as error:
            called = _name_in(raw) or f"object {len(self.objects) + 1}"
            raise BadDump(f"{called} is malformed: {error}") from error
        api_version, kind = document.api_version or api_version, document.kind or kind
        metadata = document.metadata
        if metadata is None or not metadata.name:
            self._add_nameless(raw, document)
            return
        if not api_version or not kind or kind == "PartialObjectMetadata":
            raise KindUnknown(f"the object named {metadata.name} does not say its apiVersion and kind")
        body = None
        if self.keep(api_version, kind):
            body = within_depth(msgspec.json.decode(raw)) | {"apiVersion": api_version, "kind": kind}
        obj = faros.reduce(api_version, kind, metadata, body)
        for owner in obj.owners:
            if not (owner.uid and owner.name and owner.kind and owner.api_version):
                raise BadDump(f"it is cut off, or was edited: {obj.id} has an incomplete owner reference")
        refuse_malformed(obj)
        if self.details and body is None:
            obj.details = details_of(obj, raw)
        self.objects.append(obj)
        if len(metadata.managed_fields) > len("null"):
            self.has_managed_fields = True
        if kind == "Event" and NamespaceEvent.REASON.encode() in bytes(raw):
            self.events += filter(None, [NamespaceEvent.of(msgspec.json.decode(raw))])
        elif kind == "CustomResourceDefinition" and obj.id.uid:
            self.definitions |= definition_in(raw)

    def _add_nameless(self, raw: msgspec.Raw, document: _Document) -> None:
        kind = document.kind or ""
        if kind.endswith("List") and (document.items is not msgspec.UNSET or _is_bare_list(raw)):
            self._add_list(document.api_version or "", kind, document)
        elif kind == "Status":
            message = excerpt(msgspec.json.decode(raw).get("message"))
            raise BadDump(f"it is an error from the API server: {message}")
        elif kind == "Table":
            raise BadDump("it is the API server's table, which does not say the kind of its rows")
        elif document.items is msgspec.UNSET:
            raise BadDump(f"it is cut off, or was edited: object {len(self.objects) + 1} has no name")
        elif kind or document.api_version or not document.metadata:
            raise BadDump("it is cut off, or was edited: its items are not followed by `kind: List`")
        elif self.assumed:
            self._add_list(self.assumed.api_version, f"{self.assumed.kind}List", document)
        else:
            raise KindUnknown("it is a list that does not say its apiVersion and kind")

    def _add_list(self, api_version: str, kind: str, document: _Document) -> None:
        metadata = document.metadata or _Metadata()
        self.pages.append((kind, metadata.resource_version or "", bool(metadata.token)))
        item_kind = kind.removesuffix("List")
        if item_kind:
            self.listed.add((group_of(api_version), item_kind))
        for item in document.items or ():
            self._add(item, api_version if item_kind else "", item_kind)


def _is_bare_list(raw: msgspec.Raw) -> bool:
    """Some servers and clients leave out empty items. The kind of an object, too, may end in List."""
    data = msgspec.json.decode(raw)
    return (
        "apiVersion" in data
        and data.keys() <= {"apiVersion", "kind", "metadata"}
        and (data.get("metadata") or {}).keys() <= {"resourceVersion", "selfLink", "continue"}
    )


def _name_in(raw: msgspec.Raw) -> str | None:
    """What to call an object that does not fit its shape."""
    match msgspec.json.decode(raw):
        case {"kind": str(kind), "metadata": {"name": str(name), "namespace": str(namespace)}}:
            return f"{kind} {namespace}/{name}"
        case {"kind": str(kind), "metadata": {"name": str(name)}}:
            return f"{kind} {name}"
    return None


_NOT_STORED = {"Config", "Kustomization", "SupportBundle", "APIResourceList", "APIGroup", "APIGroupList"}
"""Kinds of file that look like objects, and often lie beside dumps."""


def _is_other_data(data: Any) -> bool:
    """Whether nothing in it is an object, or the beginning of one."""
    if isinstance(data, list):
        return all(map(_is_other_data, data))
    if not isinstance(data, dict):
        return True
    metadata, api_version = data.get("metadata"), str(data.get("apiVersion") or "")
    if isinstance(metadata, dict) and (metadata.get("uid") or (api_version and metadata.get("name"))):
        return False
    if str(data.get("kind")) in _NOT_STORED or api_version.startswith("audit.k8s.io/"):
        return True
    return not api_version and _is_other_data(data.get("items"))


def _raw(data: Any) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode(data))
