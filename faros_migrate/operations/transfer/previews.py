"""Previews an object for its new owner, and the upgrade that thawing an old one sets off."""

from collections.abc import Iterator
from dataclasses import replace

from faros_migrate.operations.transfer.parties import Parties
from faros_migrate.operations.transfer.plan import Side, TransferPlan
from faros_migrate.runs.context import View
from faros_migrate.takeover.foresight import foresee
from faros_migrate.takeover.preview import preview_object
from faros_migrate.takeover.rendered import Wanted, read_manifests
from faros_migrate.takeover.verdicts import Preview
from faros_migrate.tools.marks import key_of
from faros_migrate.tools.syncs import Outcome
from faros_migrate.tools.target import Destination
from faros_migrate.tools.targets import target_of
from namespacecheck.kube.client import Client
from namespacecheck.objects import Json
from namespacecheck.text import some

_SHOWN = 20


def preview_wanted(client: Client, wanted: Wanted, to: Destination) -> tuple[Json | None, Outcome]:
    if not wanted.resource:
        refusal = f"The server does not serve {wanted.id.kind} at {wanted.id.api_version}."
        return None, Outcome(refusal=refusal, remedy="Change its apiVersion.")
    live, outcome = preview_object(client, wanted.resource, wanted.id, wanted.manifest, to, with_caveats=True)
    if not to.is_as_applied(wanted.manifest):
        outcome = replace(outcome, unknown=outcome.unknown or " ".join(to.unseen), remedy="")
    return live, outcome


def objections_to_upgrade(parties: Parties, side: Side, view: View) -> list[str]:
    """Why an old owner that upgrades as soon as it is thawed must not be thawed yet."""
    owner, paths = side.owner, view.plan_as(TransferPlan).request.remaining
    if (hazards := parties.old[owner].hazards()) and "deleting-remediation" not in view.accepted:
        return [f"{owner} deletes its objects if the upgrade fails, because of {some(hazards)}. Remove that."]
    if not paths:
        return [
            f"{owner} upgrades as soon as it is thawed, and that upgrade has not been previewed.",
            "Render its chart with its new values, and pass the whole result with --remaining FILE",
        ]
    rendered = read_manifests(paths, target_of(owner))
    preview, moving = foresee(parties.reader.client, rendered, owner), parties.move.keys_of(side)
    if kept := [each.object for each in preview.objects if each.file and key_of(each.object) in moving]:
        return [f"--remaining still has {some(kept)}, so the upgrade of {owner} would take them back."]
    if "upgrade-differs" in view.accepted or not (effects := list(_effects(preview))):
        return []
    return [
        f"The upgrade of {owner} would do more than drop the objects: {some(effects, _SHOWN)}.",
        "Make its chart and values agree with the cluster, or add --accept upgrade-differs",
    ]


def _effects(preview: Preview) -> Iterator[str]:
    for each in preview.objects:
        if each.is_lost:
            yield f"it {'deletes' if each.verdict == 'deletes' else 'may delete'} {each.object}"
        elif each.failure:
            yield f"it may fail on {each.object} ({each.failure.removesuffix('.')})"
        elif not each.hook:
            yield from (f"it changes {change.field} of {each.object}" for change in each.changes)
    for gap in preview.gaps:
        yield f"it may do anything to {gap.resource} ({gap.reason.removesuffix('.')})"
