"""Reads the objects that owners apply, and tries each manifest whether or not its object exists."""

import zlib
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

import msgspec

from faros_migrate.changes.preview.creation import preview_creation
from faros_migrate.changes.rendered import Wanted
from faros_migrate.changes.trial import Trial, try_out
from faros_migrate.manifests.encrypted import is_encrypted
from faros_migrate.manifests.metadata import CRD, Key, key_of
from faros_migrate.owners.names import plural_of
from faros_migrate.tools.base import Applier
from faros_migrate.tools.dry_runs import Outcome
from faros_migrate.tools.holds import Evidence
from namespacecheck.kube.errors import ApiError
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import Json, ObjectId

_WORTH_A_LIST = 20
"""Objects of one kind in one namespace. For fewer, a list may bring far more than is needed."""
_decode = msgspec.json.Decoder(tuple[Json | None, Outcome]).decode


class Tried(msgspec.Struct, gc=False):
    """A trial that waits to be judged. It is packed, since there may be 100,000."""

    wanted: Wanted
    to: Applier
    is_new: bool
    """Whether the object was seen not to exist."""
    _packed: bytes

    @staticmethod
    def of(wanted: Wanted, trial: Trial, is_new: bool) -> "Tried":
        return Tried(wanted, trial.to, is_new, _packed((trial.live, trial.outcome)))

    def trial(self) -> Trial:
        live, outcome = _decode(zlib.decompress(self._packed))
        return Trial(self.wanted.id, self.to, self.wanted.manifest, live, outcome)


def _packed(value: object) -> bytes:
    return zlib.compress(msgspec.json.encode(value), 1)


def listed_among(evidence: Evidence, wanted: list[Wanted]) -> dict[Key, bytes]:
    """Returns, packed, those that are among the records, or share their kind and namespace with many."""
    reader, versions = evidence.reader, {each.key: each.id.api_version for each in wanted}
    records = (
        (ObjectId.of(body), body) for kind, bodies in evidence.bodies.items() if kind[0] for body in bodies
    )
    known = {key_of(at): _packed(body) for at, body in records if versions.get(key_of(at)) == at.api_version}
    names: dict[tuple[Resource, str], set[str]] = defaultdict(set)
    for each in wanted:
        if each.resource and each.key not in known:
            names[each.resource, each.id.namespace].add(each.id.name)

    def listed(place: tuple[Resource, str]) -> list[tuple[Key, bytes]]:
        resource, namespace = place

        def kept(raw: msgspec.Raw) -> tuple[Key, bytes] | None:
            body = msgspec.json.decode(raw) | {"apiVersion": resource.api_version, "kind": resource.kind}
            is_wanted = body["metadata"]["name"] in names[place]
            return (key_of(ObjectId.of(body)), _packed(body)) if is_wanted else None

        with suppress(ApiError):
            return reader.client.scan(
                resource, kept, namespace=namespace, metadata_only=False, patient=False
            ).items
        return []

    crowded = [place for place in names if len(names[place]) >= _WORTH_A_LIST]
    return known | {key: data for each in reader.client.each(listed, crowded) for key, data in each}


def tried(
    wanted: Wanted, listed: bytes | None, keys: set[Key], to: Applier, *, dry_runs: bool, is_all: bool
) -> tuple[Trial, bool]:
    """With whether the object was seen not to exist. `is_all` is whether all else is among `keys`."""
    reader, identity = to.evidence.reader, wanted.id
    body = msgspec.json.decode(zlib.decompress(listed)) if listed else None
    trial = try_out(to, identity, wanted.manifest, listed=body, caveats=True, dry_runs=dry_runs)
    if wanted.resource:
        is_new = not (trial.live or trial.outcome.unknown)
        # What the owner decrypts or rewrites first, the server would refuse for no real fault.
        if (
            is_new
            and dry_runs
            and not is_encrypted(wanted.manifest)
            and to.is_as_applied(wanted.manifest)
            and not trial.skipped
        ):
            trial = replace(
                trial, outcome=preview_creation(reader.client, wanted.resource, wanted.manifest, to, keys)
            )
        return trial, is_new
    if why := reader.failed.get(identity.api_version):
        return replace(trial, outcome=Outcome(unknown=why)), False
    live, unknown, refusal = None, "", trial.outcome.refusal
    if other := reader.preferred.get(wanted.key[:2]):
        read = try_out(to, ObjectId(other.api_version, *wanted.key[1:]), None)
        live, unknown = read.live, read.outcome.unknown
    is_new = not (live or unknown)
    if (*CRD, "", str(other or f"{plural_of(identity.kind)}.{identity.group_kind[0]}")) in keys:
        later = f"The server will serve {identity.api_version} only once its definition is applied."
        refusal, unknown = "", later if live else unknown
    elif not (is_all or other):
        refusal, unknown = "", f"{refusal} Its definition may come with an owner that could not be rendered."
    elif to.release and not (to.exists or other):
        refusal += " If the chart's crds folder defines it, pass the chart with --chart."
    return replace(trial, live=live, outcome=Outcome(refusal=refusal, unknown=unknown)), is_new
