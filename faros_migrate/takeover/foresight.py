"""Works out what an owner would do with some manifests, by reads and dry runs alone."""

from collections.abc import Iterator
from dataclasses import dataclass

from faros_migrate.changes.cascade import Forecast
from faros_migrate.manifests.differences import changes
from faros_migrate.manifests.disclosure import Disclosure
from faros_migrate.owners import ancestry
from faros_migrate.owners.inventory import as_claim
from faros_migrate.owners.names import plural_of
from faros_migrate.owners.ownership import Ownership
from faros_migrate.takeover import advice, dropped, reactions
from faros_migrate.takeover.creation import preview_creation
from faros_migrate.takeover.disclosing import SecretsBeside
from faros_migrate.takeover.preview import preview_object
from faros_migrate.takeover.rendered import Rendered, Wanted, place
from faros_migrate.takeover.surroundings import Surroundings
from faros_migrate.takeover.verdicts import Preview, Previewed, Verdict
from faros_migrate.tools import helm, operators
from faros_migrate.tools.interface import Hold, Owner
from faros_migrate.tools.marks import CRD, Key, Marks
from faros_migrate.tools.party import MOVING_TO
from faros_migrate.tools.records import Records
from faros_migrate.tools.registry import RECONCILERS
from faros_migrate.tools.syncs import Outcome
from faros_migrate.tools.target import Destination
from faros_migrate.tools.targets import destination_of, is_by_hand, is_generating, replaces_hook
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.kube.client import Client
from namespacecheck.objects import Json
from namespacecheck.text import some

_RUNS = {("batch", "Job"), ("", "Pod")}


@dataclass(frozen=True)
class _Tried:
    wanted: Wanted
    live: Json | None
    outcome: Outcome
    is_new: bool
    """Whether the object was seen not to exist."""


def foresee(
    client: Client, rendered: Rendered, owner: Owner, namespace: str = "", *, show_values: bool = False
) -> Preview:
    around = Surroundings.read(client)
    to = destination_of(owner, around.records)
    wanted = place(rendered, to, around.discovery.served, namespace)
    listed = around.listed((each.resource, each.id) for each in wanted if each.resource)
    keys = {each.key for each in wanted}
    gaps: list[Gap] = []

    tried = client.each(lambda each: _try(each, listed.get(each.key), keys, to, around), wanted)
    lacking = dropped.read_dropped(keys, to, around, gaps)
    bodies = [*(each.live or _placeholder(each.wanted) for each in tried), *lacking]
    forecast = Forecast(ancestry.around(client, around.discovery.served, around.records, bodies))
    autoscalers = advice.autoscalers(wanted, around, gaps)

    read = (body for each in tried for body in (each.wanted.manifest, each.live))
    disclosure = SecretsBeside(client, (each.id for each in wanted)).disclosure(read, show_values=show_values)

    entries: dict[Key, Previewed] = {}
    for each in tried:
        if each.outcome.unknown:
            gaps.append(Gap(str(each.wanted.id), each.outcome.unknown))
        # Of an object that could not be read, not even a verdict is known.
        if each.live or each.is_new:
            entry = entries[each.wanted.key] = _judge(each, to, forecast, disclosure)
            advice.add_controlled(entry, each.wanted, each.live, autoscalers.get(each.wanted.key), to)
    advice.add_later_deletions(entries, wanted, to, forecast)
    for marks in map(Marks.of, lacking):
        entries[marks.key] = dropped.judge_dropped(marks, forecast.claims(marks.id), to)
    if causes := dict(_deletions(entries, tried, to, around.records)):
        gaps += dropped.add_cascade(entries, causes, to, client)
    for entry in entries.values():
        entry.owner = str(owner)

    doubts = (Gap(str(owner), reason) for reason in _doubts(wanted, to, around))
    gaps = sorted({*gaps, *doubts, *_out_of_sight(tried, to, forecast.ownership), *around.records.gaps})
    return Preview(
        source=f"{client.server} (context {client.context})",
        owner=str(owner),
        complete=not gaps,
        gaps=gaps,
        notes=list(to.notes),
        objects=list(entries.values()),
    )


def _placeholder(wanted: Wanted) -> Json:
    """Stands for a new object in the forecast of a later removal."""
    at = wanted.id
    metadata = {"namespace": at.namespace, "name": at.name, "uid": f"new {wanted.key}"}
    return {"apiVersion": at.api_version, "kind": at.kind, "metadata": metadata}


def _deletions(
    entries: dict[Key, Previewed], tried: list[_Tried], to: Destination, records: Records
) -> Iterator[tuple[Key, str]]:
    """What the apply deletes by itself, or has a controller delete, each with the cause."""
    yield from ((key, entry.cause) for key, entry in entries.items() if entry.is_lost)
    if to.uninstalls and to.release:
        yield from reactions.uninstalled(to.release, f"It is uninstalled, as {to.uninstalls}.", records)
    for each in tried:
        key = each.wanted.key
        if each.live and each.outcome.synced:
            yield from reactions.deletions(each.live, each.outcome.synced, records)
        # The pods of a hook's last run are meant to go with it.
        is_hook = each.live and entries[key].hook and key[:2] not in _RUNS
        if is_hook and replaces_hook(Marks.of(each.wanted.manifest), to):
            yield key, entries[key].cause


def _out_of_sight(tried: list[_Tried], to: Destination, ownership: Ownership) -> Iterator[Gap]:
    """The deletions that follow from records or manifests which a preview does not have."""
    for live, synced in ((each.live, each.outcome.synced) for each in tried if each.live):
        marks = Marks.of(live)
        unrecorded = any(h.owner == to.release and h.is_unseen for h in ownership.holds_on(marks.id))
        # An uninstall would have deleted it, and a transfer writes its stamp under a manager of its own.
        if unrecorded and helm.POLICY not in marks.annotations and helm.stamped_it(live):
            reason = "It has objects and no record, as in Helm's SQL storage, so what it drops is not known."
            yield Gap(str(to.owner), reason)
        for child in ownership.declared_by.get(marks.id, ()):
            has_record = child.tool != operators.Operator.tool and child.tool in RECONCILERS
            if has_record and synced and reactions.moves_its_source(live, synced):
                yield Gap(
                    str(child), "It is given another source, and may prune what that lacks. Preview it too."
                )


def _doubts(wanted: list[Wanted], to: Destination, around: Surroundings) -> Iterator[str]:
    if not all(to.signature.items() <= Marks.of(each.manifest).labels.items() for each in wanted):
        yield from to.unseen
    if to.uninstalls:
        yield f"It first uninstalls its release, because {to.uninstalls}."
    if to.remote:
        yield "It may apply to another cluster, and only this one was looked at."
    source = around.records.sources[to.owner.tool]
    for read in source.reads[:1]:
        if read.kind in around.resources and read not in source.evidence.complete:
            yield f"What it holds is not known without a list of all {around.resources[read.kind]}."


def _try(
    wanted: Wanted, listed: Json | None, keys: set[Key], to: Destination, around: Surroundings
) -> _Tried:
    client, identity, declared = around.client, wanted.id, Marks.of(wanted.manifest)
    if wanted.resource:
        # A hook is never patched.
        manifest = None if to.target.hook(declared) else wanted.manifest
        live, outcome = preview_object(
            client, wanted.resource, identity, manifest, to, listed=listed, with_caveats=True
        )
        is_new = not (live or outcome.unknown)
        # What the owner decrypts or rewrites first, the server would refuse for no real fault.
        is_as_sent = "sops" not in wanted.manifest and to.is_as_applied(wanted.manifest)
        if is_new and is_as_sent and not to.target.skips(declared):
            outcome = preview_creation(client, wanted.resource, wanted.manifest, to, keys)
        return _Tried(wanted, live, outcome, is_new)
    if why := around.discovery.failed.get(identity.api_version):
        return _Tried(wanted, None, Outcome(unknown=why), is_new=False)
    live, outcome = None, Outcome()
    if other_version := around.resources.get(wanted.key[:2]):
        live, outcome = preview_object(client, other_version, identity, None, to)
    is_new, group = not (live or outcome.unknown), identity.group_kind[0]
    if (*CRD, "", str(other_version or f"{plural_of(identity.kind)}.{group}")) not in keys:
        refusal = f"The server does not serve {identity.kind} at {identity.api_version}."
        if to.release and not (to.exists or other_version):
            refusal += " If the chart's crds folder defines it, render a first install with --include-crds."
        return _Tried(wanted, live, Outcome(refusal=refusal, unknown=outcome.unknown), is_new)
    unknown = f"The server will serve {identity.api_version} only once its definition is applied."
    return _Tried(wanted, live, Outcome(unknown=unknown if live else outcome.unknown), is_new)


def _judge(tried: _Tried, to: Destination, forecast: Forecast, disclosure: Disclosure) -> Previewed:
    wanted, live, outcome = tried.wanted, tried.live, tried.outcome
    faults = f"It has {some(outcome.faults)}." if outcome.faults else ""
    entry = Previewed(object=wanted.id, verdict="creates", file=wanted.file, caveats=outcome.caveats)
    entry.failure = "" if outcome.recreates else outcome.refusal or faults
    declared = Marks.of(wanted.manifest)
    entry.hook, entry.previewed = bool(to.target.hook(declared)), outcome.synced is not None
    if not live:
        return entry
    marks = Marks.of(live)
    holds = forecast.claims(marks.id)
    entry.object, entry.claims = marks.id, list(map(as_claim, holds))
    own = [hold for hold in holds if to.is_behind(hold)]
    skipped = to.target.skips(declared) or to.target.skips(marks)
    if skipped or (own and all(hold.role == "installed" for hold in own)):
        entry.verdict, entry.failure, entry.caveats, entry.previewed = "keeps", "", [], True
        entry.cause = f"{to.target.title} leaves it as it is: {skipped or 'it only ever creates it'}."
        return entry

    rivals = [hold for hold in holds if hold.contends and hold not in own and not is_by_hand(hold)]
    is_stamped = _is_stamped(marks, to)
    is_own = bool(own) or is_stamped
    if is_stamped:
        rivals = [hold for hold in rivals if not _has_let_go(hold, marks, forecast.ownership.records)]
    entry.taken_from = [str(hold.owner) for hold in rivals]
    entry.verdict, entry.cause = _verdict(marks, holds, rivals, is_own=is_own)
    entry.changes_owner = not is_own or entry.verdict == "takes"
    entry.changes = changes(live, outcome.synced, disclosure) if outcome.synced else []
    if hook := to.target.hook(declared):
        # Nothing records a hook's run but the hook itself, which is made to be thrown away.
        entry.changes_owner = bool(rivals) or not (is_own or to.target.hook(marks))
        entry.verdict = "deletes" if entry.changes_owner else "creates"
        entry.cause = f"It has {hook}, so the object that is there is deleted when the hook runs."
        if any(hold.role == "applies" for hold in own) and not to.target.hook(marks):
            entry.verdict, entry.cause = _becomes_a_hook(marks, declared, to)
    elif outcome.recreates:
        entry.verdict, entry.cause = "deletes", f"It is deleted and created again. {outcome.refusal}"
    return entry


def _has_let_go(hold: Hold, marks: Marks, records: Records) -> bool:
    """As an Application has in a paused transfer: it lists the object, but has no mark on it or way to it."""
    is_harmless = hold.removal_deletes is False and not hold.warning
    return is_harmless and not records.sources[hold.owner.tool].has_applied(hold.owner.name, marks)


def _becomes_a_hook(live: Marks, hook: Marks, to: Destination) -> tuple[Verdict, str]:
    """To its owner it is an object that was dropped, whenever the hook runs."""
    if replaces_hook(hook, to):
        return "deletes", "It becomes a hook, so the object that is there is deleted."
    deleted, cause = to.target.dropped(live, to)
    return "deletes" if deleted else "keeps", f"It becomes a hook. {cause}"


def _verdict(marks: Marks, holds: list[Hold], rivals: list[Hold], *, is_own: bool) -> tuple[Verdict, str]:
    if maker := next((str(hold.owner) for hold in rivals if is_generating(hold)), ""):
        return "generated", f"It is made by {maker}."
    if parent := operators.generator(marks):
        return "generated", f"It is made from {parent.kind} {parent.name}."
    if operators.is_generated_endpoints(marks):
        return "generated", "It is made from the Service of its name."
    if rivals:
        return "takes", f"It is held by {some(hold.owner for hold in rivals)}."
    if is_own:
        return "keeps", ""
    if promised := marks.annotations.get(MOVING_TO):
        return "adopts", f"A transfer is moving it to {promised}."
    return "adopts", "It was applied by hand." if any(map(is_by_hand, holds)) else "No tool claims it."


def _is_stamped(marks: Marks, to: Destination) -> bool:
    """As it is once it has been transferred, and until the owner's next sync."""
    present = {"labels": marks.labels, "annotations": marks.annotations}
    if marks.annotations.get(MOVING_TO) == str(to.owner):
        return True
    return bool(to.stamp) and all(
        entries.items() <= present[part].items() for part, entries in to.stamp.items()
    )
