"""What an apply deletes: what the manifests drop, what a controller then deletes, and what goes with it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from faros_migrate.changes import reach
from faros_migrate.changes.change_set import ChangeSet, Fate
from faros_migrate.changes.preview.applies import Apply
from faros_migrate.changes.preview.verdicts import Previewed
from faros_migrate.manifests.metadata import CRD, Key, ObjectMeta, key_of
from faros_migrate.owners.inventory import as_claim
from faros_migrate.owners.kubernetes_made import (
    CLAIM,
    STATEFUL_SET,
    VOLUME,
    deletes_claims,
    is_made_by_kubernetes,
    ordinals,
)
from faros_migrate.owners.ownership import Ownership
from faros_migrate.tools.base import Applier
from faros_migrate.tools.holds import Hold, OwnerId, merged, named_release
from faros_migrate.tools.reader import Reader
from faros_migrate.tools.records import Records
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import ApiError
from namespacecheck.kube.resource import NAMESPACE
from namespacecheck.objects import Json, ObjectId

_RECLAIM_POLICY = "spec.persistentVolumeReclaimPolicy"
WITH_DATA = {CLAIM, VOLUME, NAMESPACE.group_kind}


class Cause(NamedTuple):
    why: str
    to: Applier
    """The one whose apply sets the deletion off."""


def read_dropped(applies: Sequence[Apply], reader: Reader, gaps: list[Gap]) -> list[list[Json]]:
    """Returns for each what the owner's record has and the manifests lack, if it still exists."""

    def lacking(apply: Apply) -> list[Key]:
        keys = set()
        for group, kind, namespace, name in () if apply.wanted is None else apply.to.applied():
            if resource := reader.preferred.get((group, kind)):
                # A record may not say whether a kind has namespaces, and then has the object both ways.
                if namespace or not resource.namespaced:
                    keys.add((group, kind, namespace if resource.namespaced else "", name))
            else:
                gaps.extend(Gap(at, why) for at, why in reader.failed.items() if at.startswith(f"{group}/"))
        return sorted(keys.difference(each.key for each in apply.wanted or ()))

    def read(key: Key) -> Json | None:
        resource = reader.preferred[key[:2]]
        try:
            return reader.client.get(resource, key[2], key[3], metadata_only=key[:2] != VOLUME)
        except ApiError as error:
            gaps.append(Gap(str(ObjectId(resource.api_version, *key[1:])), str(error)))
            return None

    keys = list(map(lacking, applies))
    every = sorted({key for own in keys for key in own})
    bodies = dict(zip(every, reader.client.each(read, every), strict=True))
    return [list(filter(None, map(bodies.get, own))) for own in keys]


def judge_dropped(meta: ObjectMeta, holds: list[Hold], to: Applier) -> Previewed:
    deleted, cause = to.dropped(meta)
    others = [str(hold.owner) for hold in holds if hold.contends and not to.is_behind(hold)]
    # An object may name its next release before that release's record has it.
    if not others and to.release and not to.is_named_by(meta) and (promised := named_release(meta)):
        others.append(str(promised))
    return Previewed(
        object=meta.id,
        verdict="deletes" if deleted else "keeps",
        cause=cause,
        claims=list(map(as_claim, holds)),
        taken_from=others if deleted else [],
        changes_owner=deleted and bool(others),
    )


def by_controllers(live: Json, synced: Json, records: Records) -> Iterator[tuple[Key, str]]:
    """What a controller deletes because an apply changes an object that stays, each with the cause."""
    identity, spec = ObjectId.of(live), synced.get("spec") or {}
    if identity.group_kind == STATEFUL_SET and deletes_claims(spec, "whenScaled"):
        cause = f"{identity} is scaled down, and has the retention policy whenScaled: Delete."
        for ordinal in set(ordinals(live["spec"])) - set(ordinals(spec)):
            for template in spec.get("volumeClaimTemplates") or ():
                name = f"{template['metadata']['name']}-{identity.name}-{ordinal}"
                yield (*CLAIM, identity.namespace, name), cause
    elif identity.group_kind == VOLUME and spec.get("persistentVolumeReclaimPolicy") == "Delete":
        if (live.get("status") or {}).get("phase") == "Released":
            yield key_of(identity), "It has no claim any more, and its reclaim policy becomes Delete."
    elif (change := records.redeclared(live, synced)) and change.uninstalls:
        release, why = change.uninstalls
        yield from uninstalled(release, f"{identity} uninstalls it, as {why}.", records)


def uninstalled(release: OwnerId, cause: str, records: Records) -> Iterator[tuple[Key, str]]:
    holds = records.releases[release].holds if release in records.releases else {}
    return ((key, cause) for key, hold in holds.items() if hold.removal_deletes is not False)


def add_cascade(entries: dict[Key, Previewed], causes: Mapping[Key, Cause], client: Client) -> list[Gap]:
    """Gives an entry to all that goes with the objects in `causes`. Returns what could not be seen."""
    ownership, changes = reach.follow(client, {key: cause.why for key, cause in causes.items()})
    gaps = ownership.gaps
    for identity, fate in (changes.losses | dict(_reclaimed(entries, changes))).items():
        key = key_of(identity)
        if key not in causes or key not in entries or not (entries[key].is_lost or entries[key].hook):
            earlier = entries.get(key)
            *_, first = changes.chain(fate.via or identity)
            to = causes.get(key_of(first), next(iter(causes.values()))).to
            entries[key] = _lost(identity, fate, ownership, changes, to)
            if earlier:
                entries[key].file = earlier.file
                entries[key].failure = earlier.failure * to.uninstalls_on_failure
        if fate.action == "unknown":
            gaps.append(Gap(str(identity), f"Whether it is deleted is not known. {fate.cause}"))
    defining = {(*CRD, "", name) for name in ownership.collector.definitions_with_objects}
    for key, entry in entries.items():
        if (entry.is_lost or key in causes) and (key[:2] in WITH_DATA or key in defining):
            entry.loses_data, entry.verdict = True, "unknown" if entry.verdict == "unknown" else "deletes"
    return gaps


def _reclaimed(entries: dict[Key, Previewed], changes: ChangeSet) -> Iterator[tuple[ObjectId, Fate]]:
    """The cascade goes by the live volume, whose policy the same apply may change."""
    for identity, fate in changes.fates.items():
        entry = entries.get(key_of(identity))
        if entry and fate.via and (_RECLAIM_POLICY, "Delete") in ((c.field, c.after) for c in entry.changes):
            yield (
                identity,
                Fate("deletes", "Its claim is deleted, and its reclaim policy becomes Delete.", fate.via),
            )


def _lost(identity: ObjectId, fate: Fate, ownership: Ownership, changes: ChangeSet, to: Applier) -> Previewed:
    meta = ownership.objects.get(identity)
    holds = merged(ownership.holds_on(identity))
    made = meta and (ownership.root_of(identity) != identity or (not holds and is_made_by_kubernetes(meta)))
    ours = [hold for hold in holds if to.is_behind(hold) or hold.owner in changes.removed]
    others = [hold for hold in holds if hold.exists is not False and hold not in ours]
    return Previewed(
        object=identity,
        owner=str(to.id),
        verdict="deletes" if fate.action == "deletes" else "unknown",
        cause=fate.cause,
        via=fate.via,
        claims=list(map(as_claim, holds)),
        taken_from=[str(hold.owner) for hold in others if not hold.is_by_hand],
        changes_owner=bool(others) or not (ours or made),
    )
