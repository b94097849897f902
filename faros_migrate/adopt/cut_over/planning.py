"""Makes the plan of a cut-over from what an adoption has previewed."""

from faros_migrate.adopt.cut_over.plan import CutOverPlan, Handing, Seal
from faros_migrate.adopt.files import Files, Placed
from faros_migrate.adopt.workloads import autoscaled
from faros_migrate.manifests.differences import without_values
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.operations.transfer.baseline import Baseline, baseline_of, pods_of
from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.operations.transfer.plan import Move, Moved, Request, Side
from faros_migrate.operations.transfer.trials import note_labels_and_annotations
from faros_migrate.runs.cluster import identify
from faros_migrate.runs.plan import stamped
from faros_migrate.runs.plan_id import plan_id
from namespacecheck.objects import ObjectId
from namespacecheck.text import count


def needs_a_transfer(placed: Placed) -> bool:
    adopting, release = placed.proposal.adopting, placed.proposal.release
    old = adopting.subject.owner
    return bool(old) and not (old and adopting.applier(placed.applied_by, release).runs(old))


def plan_cut_over(files: Files) -> CutOverPlan:
    adopting = files.placed[0].proposal.adopting
    client = adopting.survey.client
    seal = Seal(client)
    handings = client.each(
        lambda each: _handing(each, seal), [each for each in files.placed if each.proposal.previews]
    )
    objects = sum(len(each.before) for each in handings)
    earlier = [str(owner) for each in files.placed for owner in each.proposal.predecessors]
    return stamped(
        CutOverPlan(
            id=plan_id(
                [
                    (each.subject, each.move.new.owner, [m.object for m in each.move.objects])
                    for each in handings
                ]
            ),
            reason=f"{adopting.gitops.applier.title} takes {count(objects, 'object')}.",
            cluster=identify(client),
            to=adopting.request.to,
            handings=handings,
            stopped=[] if "operator-running" in adopting.findings.accepted else earlier,
        )
    )


def _handing(placed: Placed, seal: Seal) -> Handing:
    proposal, survey = placed.proposal, placed.proposal.adopting.survey
    subject, records, scalers = proposal.adopting.subject, survey.ownership.records, autoscaled(survey)
    old = [Side(owner=subject.owner, revision="")] if subject.owner and needs_a_transfer(placed) else []
    move = Move(objects=[], old=old, new=Side(owner=placed.owner, revision=""))
    owners, before = Owners(records, move), list[Baseline]()
    for seen in proposal.previews:
        if not (seen.live and seen.manifest and (resource := survey.resource_of(seen.id))):
            continue
        spec = seen.manifest.get("spec")
        moved = Moved(
            object=ObjectId.of(seen.live),
            resource=resource,
            owners=[side.owner for side in old],
            previewed=True,
            changes=without_values(seen.changes),
            may_scale=(seen.id.kind, seen.id.namespace, seen.id.name) in scalers
            or not (isinstance(spec, dict) and "replicas" in spec),
        )
        if old:
            note_labels_and_annotations(
                moved, seen.live, ObjectMeta.of(seen.manifest), seen.outcome.synced, owners
            )
        was = baseline_of(seen.live)
        was.pods = pods_of(survey.client, seen.live)
        moved, was = seal.closed(moved, was)
        move.objects.append(moved)
        before.append(was)
    handing = Handing(subject=subject.name, move=move, before=before)
    if subject.owner:
        handing.release = str(subject.owner), records.releases[subject.owner].history.last.number
        move.assumed_namespace = subject.namespace
    if old:
        stopped = list(map(str, proposal.predecessors))
        handing.transfer = Request(
            subjects=[subject.name], to=str(placed.owner), namespace=subject.namespace, stopped=stopped
        )
    return handing
