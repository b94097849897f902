"""Works out what an owner would do with some manifests, by reads and dry runs alone."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from faros_migrate.changes.cascade import Forecast
from faros_migrate.changes.disclosing import SecretsBeside
from faros_migrate.changes.preview import advice, dropped
from faros_migrate.changes.preview.creation import preview_creation
from faros_migrate.changes.preview.verdicts import Preview, Previewed, Verdict
from faros_migrate.changes.rendered import Rendered, Wanted, place
from faros_migrate.changes.trial import Trial, try_out
from faros_migrate.manifests.differences import changes
from faros_migrate.manifests.disclosure import Disclosure
from faros_migrate.manifests.metadata import CRD, Key, ObjectMeta, key_of
from faros_migrate.owners import ancestry
from faros_migrate.owners.inventory import as_claim
from faros_migrate.owners.names import plural_of
from faros_migrate.owners.ownership import Ownership
from faros_migrate.owners.survey import read_records
from faros_migrate.releases import metadata as helm
from faros_migrate.tools import generated
from faros_migrate.tools.base import Applier
from faros_migrate.tools.dry_runs import Outcome
from faros_migrate.tools.holds import MOVING_TO, OPERATOR, Hold, OwnerId
from faros_migrate.tools.reader import Reader
from faros_migrate.tools.records import Records
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import ApiError
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import some

_RUNS = {("batch", "Job"), ("", "Pod")}
_WORTH_A_LIST = 20
"""Objects of one kind in one namespace. For fewer, a list may bring far more than is needed."""


def foresee(
    client: Client, rendered: Rendered, owner: OwnerId, namespace: str = "", *, show_values: bool = False
) -> Preview:
    records = read_records(client)
    to, reader = records.applier(owner), records.evidence.reader
    to.refuse_impossible_name()
    wanted = place(rendered, to, reader.served, namespace)
    listed, keys = _listed(reader, wanted), {each.key for each in wanted}
    gaps: list[Gap] = []

    tried = client.each(lambda each: _try(each, listed.get(each.key), keys, to), wanted)
    lacking = dropped.read_dropped(keys, to, gaps)
    bodies = [*(each.live or _placeholder(each.id) for each, _ in tried), *lacking]
    forecast = Forecast(ancestry.around(records, bodies))
    autoscalers = advice.autoscalers(wanted, client, gaps)

    read = (body for each, _ in tried for body in (each.manifest, each.live))
    disclosure = SecretsBeside(client, (each.id for each in wanted)).disclosure(read, show_values=show_values)

    entries: dict[Key, Previewed] = {}
    for each, (trial, is_new) in zip(wanted, tried, strict=True):
        if trial.outcome.unknown:
            gaps.append(Gap(str(each.id), trial.outcome.unknown))
        # Of an object that could not be read, not even a verdict is known.
        if trial.live or is_new:
            entry = entries[each.key] = _judge(each, trial, forecast, disclosure)
            advice.add_controlled(entry, each, trial.live, autoscalers.get(each.key), to)
    trials = [trial for trial, _ in tried]
    advice.add_later_deletions(entries, wanted, to, forecast)
    for meta in map(ObjectMeta.of, lacking):
        entries[meta.key] = dropped.judge_dropped(meta, forecast.claims(meta.id), to)
    if causes := dict(_deletions(entries, trials, to, records)):
        gaps += dropped.add_cascade(entries, causes, to, client)
    for entry in entries.values():
        entry.owner = str(owner)

    doubts = (Gap(str(owner), reason) for reason in _doubts(wanted, to, records))
    gaps = sorted({*gaps, *doubts, *_out_of_sight(trials, to, forecast.ownership), *records.gaps})
    return Preview(
        source=f"{client.server} (context {client.context})",
        owner=str(owner),
        complete=not gaps,
        gaps=gaps,
        notes=list(to.notes),
        objects=list(entries.values()),
    )


def _listed(reader: Reader, wanted: list[Wanted]) -> dict[Key, Json]:
    """Returns the objects that share their kind and namespace with many. The rest are left to a get."""
    names: dict[tuple[Resource, str], set[str]] = defaultdict(set)
    for each in wanted:
        if each.resource:
            names[each.resource, each.id.namespace].add(each.id.name)

    def bodies(place: tuple[Resource, str]) -> list[Json]:
        with suppress(ApiError):
            return reader.client.bodies(
                place[0],
                lambda body: body["metadata"]["name"] in names[place],
                namespace=place[1],
                patient=False,
            )
        return []

    crowded = [place for place in names if len(names[place]) >= _WORTH_A_LIST]
    return {key_of(ObjectId.of(body)): body for each in reader.client.each(bodies, crowded) for body in each}


def _placeholder(at: ObjectId) -> Json:
    """Stands for a new object in the forecast of a later removal."""
    metadata = {"namespace": at.namespace, "name": at.name, "uid": f"new {key_of(at)}"}
    return {"apiVersion": at.api_version, "kind": at.kind, "metadata": metadata}


def _deletions(
    entries: dict[Key, Previewed], trials: list[Trial], to: Applier, records: Records
) -> Iterator[tuple[Key, str]]:
    """What the apply deletes by itself, or has a controller delete, each with the cause."""
    yield from ((key, entry.cause) for key, entry in entries.items() if entry.is_lost)
    if uninstalls := _uninstalls(to, records):
        yield from dropped.uninstalled(uninstalls[0], f"It is uninstalled, as {uninstalls[1]}.", records)
    for each in trials:
        key = key_of(each.id)
        if each.live and each.outcome.synced:
            yield from dropped.by_controllers(each.live, each.outcome.synced, records)
        # The pods of a hook's last run are meant to go with it.
        if each.live and each.hook and key[:2] not in _RUNS and _replaces_hook(each):
            yield key, entries[key].cause


def _uninstalls(to: Applier, records: Records) -> tuple[OwnerId, str] | None:
    pending = records.redeclared(to.declaration, to.declaration) if to.declaration else None
    return pending.uninstalls if pending else None


def _replaces_hook(trial: Trial) -> bool:
    """Whether the owner's next apply runs that hook, and deletes the object that is there."""
    hook = ObjectMeta.of(trial.manifest or {})
    if trial.to.release:
        return helm.is_replaced(hook, "upgrade" if trial.to.exists else "install")
    return any(event in hook.annotations[trial.hook].lower() for event in ("sync", "install", "upgrade"))


def _out_of_sight(trials: list[Trial], to: Applier, ownership: Ownership) -> Iterator[Gap]:
    """The deletions that follow from records or manifests which a preview does not have."""
    for live, synced in ((each.live, each.outcome.synced) for each in trials if each.live):
        meta = ObjectMeta.of(live)
        unrecorded = any(h.owner == to.release and h.is_unseen for h in ownership.holds_on(meta.id))
        # An uninstall would have deleted it, and a transfer annotates it under a manager of its own.
        if unrecorded and helm.POLICY not in meta.annotations and helm.was_annotated_by_helm(live):
            reason = "It has objects and no record, as in Helm's SQL storage, so what it drops is not known."
            yield Gap(str(to.id), reason)
        if synced and (change := ownership.records.redeclared(live, synced)) and change.has_other_source:
            reason = "It is given another source, and may prune what that lacks. Preview it too."
            children = ownership.declared_by.get(meta.id, ())
            yield from (Gap(str(child), reason) for child in children if child.tool != OPERATOR)


def _doubts(wanted: list[Wanted], to: Applier, records: Records) -> Iterator[str]:
    if not all(to.is_as_applied(each.manifest) for each in wanted):
        yield to.unseen_steps
    if uninstalls := _uninstalls(to, records):
        yield f"It first uninstalls its release, because {uninstalls[1]}."
    if to.is_remote:
        yield "It may apply to another cluster, and only this one was looked at."
    resources = records.evidence.reader.preferred
    for read in records.tools[to.id.tool].reads[:1]:
        if read.kind in resources and read not in records.evidence.complete:
            yield f"What it holds is not known without a list of all {resources[read.kind]}."


def _try(wanted: Wanted, listed: Json | None, keys: set[Key], to: Applier) -> tuple[Trial, bool]:
    """With whether the object was seen not to exist."""
    reader, identity = to.evidence.reader, wanted.id
    trial = try_out(to, identity, wanted.manifest, listed=listed, caveats=True)
    if wanted.resource:
        is_new = not (trial.live or trial.outcome.unknown)
        # What the owner decrypts or rewrites first, the server would refuse for no real fault.
        if (
            is_new
            and "sops" not in wanted.manifest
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
    elif to.release and not (to.exists or other):
        refusal += " If the chart's crds folder defines it, render a first install with --include-crds."
    return replace(trial, live=live, outcome=Outcome(refusal=refusal, unknown=unknown)), is_new


def _judge(wanted: Wanted, trial: Trial, forecast: Forecast, disclosure: Disclosure) -> Previewed:
    to, live, outcome = trial.to, trial.live, trial.outcome
    faults = f"It has {some(outcome.faults)}." if outcome.faults else ""
    entry = Previewed(object=wanted.id, verdict="creates", file=wanted.file, caveats=outcome.caveats)
    entry.failure = "" if outcome.recreates else outcome.refusal or faults
    entry.hook, entry.previewed = bool(trial.hook), outcome.synced is not None
    if not live:
        return entry
    meta, ownership = ObjectMeta.of(live), forecast.ownership
    holds = forecast.claims(meta.id)
    entry.object, entry.claims = meta.id, list(map(as_claim, holds))
    own = [hold for hold in holds if to.is_behind(hold)]
    if trial.skipped or (
        own and all(hold.role == "installed" for hold in own) and to.follows != "by comparing"
    ):
        entry.verdict, entry.failure, entry.caveats, entry.previewed = "keeps", "", [], True
        entry.cause = f"{to.title} leaves it as it is: {trial.skipped or 'it only ever creates it'}."
        return entry

    rivals = [hold for hold in holds if hold.contends and hold not in own and not hold.is_by_hand]
    # One that compares lists an object before it has ever applied it.
    is_hook = trial.hook or any(hold.role == "hook" for hold in own)
    is_only_listed = to.follows == "by comparing" and not (is_hook or _has_applied(to.id, meta, ownership))
    is_promised = _is_promised(meta, to)
    is_own = (bool(own) and not is_only_listed) or is_promised
    if is_promised:
        rivals = [hold for hold in rivals if not _has_let_go(hold, meta, ownership)]
    entry.taken_from = [str(hold.owner) for hold in rivals]
    entry.verdict, entry.cause = _verdict(meta, holds, rivals, is_own=is_own)
    entry.changes_owner = not is_own or entry.verdict == "takes"
    entry.changes = changes(live, outcome.synced, disclosure) if outcome.synced else []
    if trial.hook:
        # Nothing records a hook's run but the hook itself, which is made to be thrown away.
        entry.changes_owner = bool(rivals) or not (is_own or to.hook(meta))
        entry.verdict = "deletes" if entry.changes_owner else "creates"
        entry.cause = f"It has {trial.hook}, so the object that is there is deleted when the hook runs."
        if any(hold.role == "applies" for hold in own) and not to.hook(meta):
            entry.verdict, entry.cause = _becomes_a_hook(meta, trial)
    elif outcome.recreates:
        entry.verdict, entry.cause = "deletes", f"It is deleted and created again. {outcome.refusal}"
    return entry


def _has_applied(owner: OwnerId, meta: ObjectMeta, ownership: Ownership) -> bool:
    """It may have, unless it is known not to."""
    found = ownership.records.owner(owner)
    return not isinstance(found, Applier) or found.has_applied(meta, ownership.holds_on(meta.id)) is not False


def _has_let_go(hold: Hold, meta: ObjectMeta, ownership: Ownership) -> bool:
    """As an Application in a paused transfer: it lists the object, but neither tracks nor can delete it."""
    is_harmless = hold.role == "applies" and hold.removal_deletes is False and not hold.warning
    return is_harmless and not _has_applied(hold.owner, meta, ownership)


def _becomes_a_hook(live: ObjectMeta, trial: Trial) -> tuple[Verdict, str]:
    """To its owner it is an object that was dropped, whenever the hook runs."""
    if _replaces_hook(trial):
        return "deletes", "It becomes a hook, so the object that is there is deleted."
    deleted, cause = trial.to.dropped(live)
    return "deletes" if deleted else "keeps", f"It becomes a hook. {cause}"


def _verdict(meta: ObjectMeta, holds: list[Hold], rivals: list[Hold], *, is_own: bool) -> tuple[Verdict, str]:
    if maker := next((str(hold.owner) for hold in rivals if hold.is_generating), ""):
        return "generated", f"It is made by {maker}."
    if parent := generated.generator(meta):
        return "generated", f"It is made from {parent.kind} {parent.name}."
    if generated.is_generated_endpoints(meta):
        return "generated", "It is made from the Service of its name."
    if rivals:
        return "takes", f"It is held by {some(hold.owner for hold in rivals)}."
    if is_own:
        return "keeps", ""
    if promised := meta.annotations.get(MOVING_TO):
        return "adopts", f"A transfer is moving it to {promised}."
    return "adopts", "It was applied by hand." if any(h.is_by_hand for h in holds) else "No tool claims it."


def _is_promised(meta: ObjectMeta, to: Applier) -> bool:
    """As it is once it has been transferred, and until the owner's next sync."""
    is_labelled = to.ownership_metadata.get("labels", {}).items() <= meta.labels.items()
    return meta.annotations.get(MOVING_TO) == str(to.id) or (to.is_named_by(meta) and is_labelled)
