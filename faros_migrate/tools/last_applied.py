"""kubectl's last-applied annotation and its three-way merge, which Argo CD and Flux v1 use too."""

import msgspec

from faros_migrate.manifests import fields
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.tools.dry_runs import DryRuns, Refused, three_way
from namespacecheck.formats.nesting import TOO_DEEP, within_depth
from namespacecheck.objects import Json

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_MOST_IN_ANNOTATIONS = 256 * 2**10


class _Name(msgspec.Struct):
    name: str = ""


class _Applied(msgspec.Struct):
    kind: str = ""
    metadata: _Name = msgspec.field(default_factory=_Name)


def last_applied(meta: ObjectMeta) -> ObjectMeta | None:
    """Returns the metadata that the manifest had, where the annotation says."""
    try:
        return ObjectMeta.of(within_depth(msgspec.json.decode(meta.annotations[LAST_APPLIED])))
    except (msgspec.MsgspecError, KeyError, TypeError, AttributeError, RecursionError):
        return None


def was_applied_as_by_kubectl(meta: ObjectMeta) -> bool:
    """Not where the annotation was copied from another object."""
    if "kubectl" in meta.appliers:
        return True
    if LAST_APPLIED not in meta.annotations:
        return False
    try:
        applied = msgspec.json.decode(meta.annotations[LAST_APPLIED], type=_Applied)
    except (msgspec.DecodeError, RecursionError):
        return False
    return applied.kind in ("", meta.id.kind) and applied.metadata.name in ("", meta.id.name)


def applied_by_the_client(server: DryRuns, manifest: Json) -> Json:
    try:
        record = ObjectMeta.of(server.live).annotations.get(LAST_APPLIED, "{}")
        applied = within_depth(msgspec.json.decode(record, type=Json))
    except msgspec.DecodeError as error:
        raise Refused(f"Its annotation {LAST_APPLIED} is not a JSON object.") from error
    except RecursionError as error:
        raise Refused(f"Its annotation {LAST_APPLIED} cannot be read: {TOO_DEEP}.") from error
    others = ObjectMeta.of(server.live).annotations | ObjectMeta.of(manifest).annotations
    texts = [LAST_APPLIED, *(text for pair in others.items() if pair[0] != LAST_APPLIED for text in pair)]
    if _size_in_go(manifest) + len("".join(texts).encode(errors="replace")) > _MOST_IN_ANNOTATIONS:
        too_large = f"Its copy in {LAST_APPLIED} would be over 256 KiB. Apply it on the server."
        raise Refused(too_large, invalid=True)
    # The annotations never go whole, since that record is one of them.
    return three_way(server, applied, fields.with_metadata(manifest, "annotations", {}))


def _size_in_go(manifest: Json) -> int:
    """Go writes each of three signs as an escape of six, and ends with a new line."""
    text = msgspec.json.encode(fields.with_metadata(manifest, "annotations", {}))
    return len(text) + 5 * sum(map(text.count, b"<>&")) + 1
