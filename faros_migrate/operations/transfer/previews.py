"""Previews the upgrade that resuming an old owner sets off."""

from collections.abc import Iterator

from faros_migrate.changes.preview.foresight import foresee
from faros_migrate.changes.preview.verdicts import Preview
from faros_migrate.changes.rendered import read_manifests
from faros_migrate.manifests.metadata import key_of
from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.operations.transfer.plan import Side, TransferPlan
from faros_migrate.owners.survey import read_records
from faros_migrate.reports.tables import as_text
from faros_migrate.runs.context import View
from faros_migrate.tools.registry import applier_class
from namespacecheck.text import excerpt, some

_SHOWN = 20


def objections_to_upgrade(owners: Owners, side: Side, view: View) -> list[str]:
    """Why an old owner that upgrades as soon as it is resumed must not be resumed yet."""
    owner, paths = side.owner, view.plan_as(TransferPlan).request.remaining
    if (hazards := owners.old[owner].state().remediations) and "deleting-remediation" not in view.accepted:
        return [f"{owner} deletes its objects if the upgrade fails, because of {some(hazards)}. Remove that."]
    if not paths:
        return [
            f"{owner} upgrades as soon as it is resumed, and that upgrade has not been previewed.",
            "Render its chart with its new values, and pass the whole result with --remaining FILE",
        ]
    rendered = read_manifests(paths, applier_class(owner).dialect)
    records = read_records(owners.client)
    preview, moving = foresee(records, records.applier(owner), rendered), owners.move.keys_of(side)
    moving |= {key_of(m.object) for each in owners.sharing([side]) for m in each.move.objects_of(owner)}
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
            for change in each.changes:
                now, after = (excerpt(as_text(value), 60) for value in (change.live, change.after))
                yield f"it changes {change.field} of {each.object} from {now} to {after}"
    for gap in preview.gaps:
        yield f"it may do anything to {gap.resource} ({gap.reason.removesuffix('.')})"
