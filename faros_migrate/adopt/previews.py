"""Asks the API server what the first sync makes of each manifest, and holds that against the live object."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from faros_migrate.adopt import drift, workloads
from faros_migrate.adopt.notices import Fault
from faros_migrate.adopt.proposal import Adopting
from faros_migrate.adopt.survey import Survey
from faros_migrate.manifests.differences import Change, changes
from faros_migrate.manifests.fields import as_declared
from faros_migrate.takeover.preview import preview_object
from faros_migrate.tools.marks import Marks
from faros_migrate.tools.syncs import Outcome
from faros_migrate.tools.target import Destination
from namespacecheck.objects import Json, ObjectId
from namespacecheck.secrecy.known import is_secret
from namespacecheck.text import some

_ROUNDS = 3
_NO_PATCHES = (
    "{} cannot patch a chart, and no value was found that keeps this as it is. Adopt the release with "
    "--to flux, which can, or upgrade it to a chart and values that render what is running. "
)


@dataclass
class Preview:
    id: ObjectId
    manifest: Json
    live: Json | None
    outcome: Outcome
    annotations: Json
    """Those that the adoption means to add."""

    @property
    def changes(self) -> list[Change]:
        if not (self.live and self.outcome.synced):
            return []
        pair = self.live, self.outcome.synced
        live, synced = (drift.marked_like(body, self.manifest, self.annotations) for body in pair)
        return changes(live, synced)


@dataclass(frozen=True)
class Previewer:
    survey: Survey
    to: Destination
    namespace: str

    def preview(self, manifest: Json, annotations: Json | None = None) -> Preview:
        identity = self.survey.placed(manifest, self.namespace)
        if resource := self.survey.resource_of(identity):
            sent = as_declared(manifest, identity.namespace)
            live, outcome = preview_object(self.survey.client, resource, identity, sent, self.to)
        else:
            live, outcome = None, Outcome(refusal=f"The server does not serve it as {identity.api_version}.")
        return Preview(identity, manifest, live, outcome, annotations or {})

    def settle(self, seen: Preview, settled: Callable[[Json], Json] = lambda live: live) -> Preview:
        """With the manifest amended. `settled` takes from the live object what is to be declared anyway."""
        for _ in range(_ROUNDS):
            if not seen.live:
                break
            bare = seen.live if is_secret(seen.live) else settled(seen.live)
            wanted = drift.amended(seen.manifest, seen.live, seen.outcome.synced, bare, seen.annotations)
            if wanted == seen.manifest:
                break
            seen = self.preview(wanted, seen.annotations)
        return seen


def check_previews(adopting: Adopting, to: Destination, previews: list[Preview], remedy: str) -> None:
    findings, scalers = adopting.findings, workloads.autoscaled(adopting.survey)
    unpatched = not adopting.adopter.can_patch and any(each.carried == "no" for each in adopting.differences)
    limit = _NO_PATCHES.format(to.target.title) * unpatched
    missing = [each.id for each in previews if not each.live and not _failure(each, to)]
    findings.check(
        "would-create",
        [Fault(f"The first sync would create {some(missing)}.", missing)] * bool(missing),
        "If it was deleted on purpose, switch it off in the release's values first.",
    )
    findings.check(
        "would-fail",
        (Fault(f"{each.id}: {cause}", [each.id]) for each in previews if (cause := _failure(each, to))),
        f"{limit}Mend the object or the chart. A dry run needs the permission to patch the object.",
    )
    findings.check("would-change", _changed(previews), limit + remedy)
    findings.check(
        "autoscaled",
        (
            Fault(f"{scaler} scales {each.id}, and a sync would set its replicas back.", [each.id, scaler])
            for each in previews
            if (scaler := scalers.get((each.id.kind, each.id.namespace, each.id.name)))
            and (each.manifest.get("spec") or {}).get("replicas") is not None
        ),
        "Take replicas out of the chart, or out of what kubectl last applied, with `kubectl apply "
        "edit-last-applied`. If you accept this, today's number is declared.",
    )


def _failure(seen: Preview, to: Destination) -> str:
    outcome = seen.outcome
    if outcome.refusal or outcome.unknown:
        return outcome.refusal or f"The first sync cannot be previewed. {outcome.unknown}"
    if outcome.faults:
        return f"{to.target.title} fails on {some(outcome.faults)}."
    if not seen.live:
        return ""
    if seen.live["metadata"].get("deletionTimestamp"):
        return "It is being deleted."
    if hook := to.target.hook(Marks.of(seen.manifest)):
        return f"{to.target.title} would delete it and create it again, because it has {hook}."
    skips = to.target.skips(Marks.of(seen.live))
    return f"{to.target.title} would not manage it: {skips}." if skips else ""


def _changed(previews: list[Preview]) -> Iterator[Fault]:
    for each in previews:
        if found := each.changes:
            yield Fault(
                f"The first sync would change {some(c.field for c in found)} of {each.id}.", [each.id]
            )
