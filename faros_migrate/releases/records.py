"""The one decoder of the records of Helm and Tiller.

It has limits: whoever may write a Secret in any namespace may write a record, and one record must not stop
the survey of a whole cluster.
"""

import base64
import gzip
import io
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import msgspec

from faros_migrate.manifests import dialects
from faros_migrate.manifests.metadata import Key, ObjectMeta
from faros_migrate.releases import protobuf
from namespacecheck.formats import yaml_data
from namespacecheck.formats.errors import BadDump
from namespacecheck.objects import Json, ObjectId

STORES = (("", "Secret"), ("", "ConfigMap"))
MAX_UNPACKED = 32_000_000
"""Bytes. A record holds under 800 kB of gzip, so this allows for text that packs forty to one."""
MAX_ALIASED = 5_000_000

_TOOLS = {"helm": "helm", "TILLER": "tiller"}
"""By the value of a record's owner label."""
_MANIFEST, _HOOKS, _NAMESPACE, _HOOK_MANIFEST = 5, 6, 8, 4
"""Field numbers in the protobuf messages hapi.release.Release and Hook."""


class BadRecord(Exception):
    """Its text completes "The record cannot be read: ...", and quotes no value, which may be a Secret's."""


@dataclass(frozen=True)
class Revision:
    """What the labels of a record say."""

    tool: str
    name: str
    """With the namespace of the record, which is the one to give to `helm`."""
    number: int
    status: str
    record: ObjectId


def revision_of(meta: ObjectMeta) -> Revision | None:
    """Returns the revision that a Secret or ConfigMap stores, if it is a record."""
    if not ("owner" in meta.labels or "OWNER" in meta.labels) or meta.key[:2] not in STORES:
        return None
    labels = {name.lower(): value for name, value in meta.labels.items()}
    tool = _TOOLS.get(labels["owner"])
    if not tool or not labels.get("name") or not labels.get("version", "").isdecimal():
        return None
    name, status = f"{meta.id.namespace}/{labels['name']}", labels.get("status", "")
    return Revision(tool, name, int(labels["version"][:18]), status.lower().replace("_", "-"), meta.id)


def selector(tool: str, term: str) -> str:
    """Selects a tool's records by a term such as `status!=deployed`. Tiller writes those in capitals."""
    name, _, value = term.partition("=")
    capitals = f"{name.upper()}={value}" if name == "name" else term.upper()
    return f"owner=helm,{term}" if tool == "helm" else f"OWNER=TILLER,{capitals}"


class _File(msgspec.Struct):
    name: str = ""
    data: str | None = None


class _About(msgspec.Struct):
    annotations: dict[str, str] | None = None


class _Chart(msgspec.Struct):
    files: list[_File] | None = None
    metadata: _About | None = None


class _Run(msgspec.Struct):
    phase: str = ""


class _Hook(msgspec.Struct):
    manifest: str = ""
    events: list[str] | None = None
    last_run: _Run | None = None


class _Release(msgspec.Struct):
    namespace: str = ""
    manifest: str = ""
    hooks: list[_Hook] | None = None
    chart: _Chart | None = None
    apply_method: str = ""


class Record:
    """One revision, decoded. Make it and ask it inside `reading`."""

    def __init__(self, revision: Revision, body: Json) -> None:
        self.revision, self.body = revision, body
        self.stored = _unpack(body)
        """JSON from Helm, protobuf from Tiller."""
        if revision.tool == "helm":
            release = msgspec.json.decode(self.stored, type=_Release)
        else:
            message = protobuf.Message(self.stored)
            hooks = [_Hook(_hook_manifest(hook)) for hook in message.all[_HOOKS]]
            release = _Release(message[_NAMESPACE].decode(), message[_MANIFEST].decode(), hooks)
        chart, hooks = release.chart or _Chart(), release.hooks or []
        self.namespace = release.namespace or revision.record.namespace
        """Of the objects that name none. It need not be the record's own."""
        self.manifest, self.hooks = release.manifest, [hook.manifest for hook in hooks]
        self.crds = [
            base64.b64decode(file.data or "").decode()
            for file in chart.files or ()
            if file.name.startswith("crds/") and file.name.lower().endswith((".yaml", ".yml", ".json"))
        ]
        self.chart_annotations = (chart.metadata and chart.metadata.annotations) or {}
        self.is_applied_on_the_server = release.apply_method == "ssa"
        self.is_being_tested = any(
            "test" in (h.events or ()) and h.last_run == _Run("Running") for h in hooks
        )

    def keys_of(self, meta: ObjectMeta) -> tuple[Key, Key]:
        """With a namespace and without, since a manifest does not say whether its kind has namespaces."""
        group, kind, namespace, name = meta.key
        return (group, kind, namespace or self.namespace, name), (group, kind, "", name)

    def with_manifest(self, manifest: str, dropped_hooks: Collection[str] = ()) -> Json:
        """Returns the `data` for its Secret or ConfigMap. All other fields keep every byte."""
        if self.revision.tool == "helm":
            fields: Json = msgspec.json.decode(self.stored, type=dict[str, msgspec.Raw])
            if "hooks" in fields:
                hooks = msgspec.json.decode(fields["hooks"]) or []
                fields["hooks"] = [hook for hook in hooks if hook.get("manifest", "") not in dropped_hooks]
            release = msgspec.json.encode(fields | {"manifest": manifest})
        else:
            release = b"".join(
                protobuf.field(_MANIFEST, manifest.encode()) if number == _MANIFEST else whole
                for number, value, whole in protobuf.fields(self.stored)
                if number != _HOOKS or _hook_manifest(value or b"") not in dropped_hooks
            )
        packed = base64.b64encode(gzip.compress(release, mtime=0))
        return {"release": (base64.b64encode(packed) if self.body["kind"] == "Secret" else packed).decode()}


@contextmanager
def reading(otherwise: str = "it does not hold a release") -> Iterator[None]:
    """Turns whatever is wrong with a record or a chart into BadRecord."""
    try:
        yield
    except (BadDump, dialects.Unreadable) as error:
        raise BadRecord(f"in its manifest, {error}") from error
    except RecursionError as error:
        raise BadRecord("it is nested more deeply than the limit") from error
    except (AttributeError, KeyError, TypeError, ValueError, OSError, EOFError, zlib.error) as error:
        raise BadRecord(otherwise) from error


def documents(manifest: str) -> list[Json]:
    """Each is an object or a List."""
    rules = yaml_data.Rules(repeated_key="wins", max_aliased=MAX_ALIASED)
    return list(filter(None, yaml_data.documents(manifest, rules)))


def objects_of(manifest: str) -> list[Json]:
    return [obj for document in documents(manifest) for obj in dialects.objects_in(document)]


def named_objects_of(text: str) -> list[Json]:
    """A hook may have only a generateName, and a file among the CRDs need not be a manifest."""
    found = []
    for document in documents(text):
        with suppress(dialects.Unreadable):
            found += dialects.objects_in(document)
    return found


def hooks_of(manifest: str) -> list[Json]:
    """One with only a generateName goes by that."""
    return [
        hook | {"metadata": {"name": hook["metadata"].get("generateName", "")} | hook["metadata"]}
        for hook in documents(manifest)
    ]


def _hook_manifest(hook: bytes) -> str:
    return protobuf.Message(hook)[_HOOK_MANIFEST].decode()


def _unpack(body: Json) -> bytes:
    stored = base64.b64decode(body["data"]["release"])
    packed = base64.b64decode(stored) if body["kind"] == "Secret" else stored
    with gzip.open(io.BytesIO(packed)) as file:
        release = file.read(MAX_UNPACKED + 1)
    if len(release) > MAX_UNPACKED:
        raise BadRecord(f"it unpacks to more than the limit of {MAX_UNPACKED // 10**6} MB")
    return release
