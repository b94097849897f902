"""Asks the API server what the first sync makes of each manifest, and holds that against the live object."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from faros_migrate.adopt import drift, workloads
from faros_migrate.adopt.candidates import SKIP
from faros_migrate.adopt.notices import Fault
from faros_migrate.adopt.proposal import Adopting, Changed
from faros_migrate.adopt.survey import Survey
from faros_migrate.changes.trial import Trial, try_out
from faros_migrate.manifests.differences import Change, changes
from faros_migrate.manifests.disclosure import Disclosure
from faros_migrate.manifests.fields import as_declared
from faros_migrate.tools.base import Applier
from namespacecheck.objects import Json
from namespacecheck.secrecy.known import is_secret
from namespacecheck.text import some

_ROUNDS = 3
_NO_PATCHES = (
    "{} cannot patch a chart, and no value was found that keeps this as it is. Adopt the release with "
    "--to flux, which can, or upgrade it to a chart and values that render what is running. "
)


@dataclass(frozen=True)
class Preview(Trial):
    manifest: Json
    annotations: Json
    """Those that the adoption means to add."""

    @property
    def changes(self) -> list[Change]:
        return self.shown(None)

    def shown(self, disclosure: Disclosure | None) -> list[Change]:
        if not (self.live and self.outcome.synced):
            return []
        pair = self.live, self.outcome.synced
        live, synced = (drift.marked_like(body, self.manifest, self.annotations) for body in pair)
        return changes(live, synced, disclosure)


@dataclass(frozen=True)
class Previewer:
    survey: Survey
    to: Applier
    namespace: str

    def preview(self, manifest: Json, annotations: Json | None = None) -> Preview:
        identity = self.survey.placed(manifest, self.namespace)
        trial = try_out(self.to, identity, as_declared(manifest, identity.namespace))
        return Preview(identity, self.to, manifest, trial.live, trial.outcome, annotations or {})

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


def check_previews(adopting: Adopting, to: Applier, previews: list[Preview], remedy: str) -> None:
    findings, scalers = adopting.findings, workloads.autoscaled(adopting.survey)
    unpatched = not adopting.gitops.can_patch and any(each.carried == "no" for each in adopting.differences)
    limit = _NO_PATCHES.format(to.title) * unpatched
    missing = [each.id for each in previews if not each.live and not _failures(each)]
    findings.check(
        "would-create",
        [Fault(f"The first sync would create {some(missing)}.", missing)] * bool(missing),
        "If it was deleted on purpose, switch it off in the release's values first.",
    )
    findings.check(
        "would-fail",
        (Fault(message, [each.id]) for each in previews for message in _failures(each)),
        f"{limit}Mend the object or the chart, or leave it out with the annotation {SKIP}."
        + " A dry run needs the permission to patch it." * any(each.outcome.unknown for each in previews),
    )
    adopting.changes.extend(
        Changed(each.id, each.shown(adopting.disclosure)) for each in previews if each.changes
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


def _failures(seen: Preview) -> list[str]:
    is_going = seen.live and seen.live["metadata"].get("deletionTimestamp")
    return [
        *(finding.message for finding in seen.findings()),
        *[f"{seen.id} is being deleted."] * bool(is_going),
    ]


def _changed(previews: list[Preview]) -> Iterator[Fault]:
    for each in previews:
        if found := each.changes:
            yield Fault(
                f"The first sync would change {some(c.field for c in found)} of {each.id}.", [each.id]
            )
