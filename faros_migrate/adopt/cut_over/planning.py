"""Makes the plan of a cut-over from what an adoption has previewed."""

from pathlib import Path

from faros_migrate.adopt.cut_over.examining import standings
from faros_migrate.adopt.cut_over.plan import CutOverPlan, Handing, Seal
from faros_migrate.adopt.files import Files, Placed
from faros_migrate.adopt.workloads import autoscaled
from faros_migrate.manifests.differences import without_values
from faros_migrate.manifests.metadata import ObjectMeta, key_of
from faros_migrate.operations.transfer.baseline import Baseline, baseline_of, pods_of
from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.operations.transfer.plan import Move, Moved, Request, Side
from faros_migrate.operations.transfer.trials import note_labels_and_annotations
from faros_migrate.runs import plan_file
from faros_migrate.runs.cluster import identify, refuse_other_cluster
from faros_migrate.runs.plan import stamped
from faros_migrate.runs.plan_id import plan_id
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client
from namespacecheck.objects import ObjectId
from namespacecheck.text import count


def needs_a_transfer(placed: Placed) -> bool:
    adopting, old = placed.proposal.adopting, placed.proposal.adopting.subject.owner
    return old is not None and not adopting.applier(placed.applied_by, placed.proposal.release).runs(old)


def earlier_plan(path: Path) -> CutOverPlan | None:
    """What --out is going to replace. Any other file is refused."""
    if not (path.is_file() and path.stat().st_size):
        return None
    try:
        plan = plan_file.read(path, lambda _: None, {"adopt": CutOverPlan})
    except CannotTell as error:
        raise CannotTell(f"--out {path} exists, and is no plan of an adoption. Name another file.") from error
    assert isinstance(plan, CutOverPlan)
    return plan


def _unfinished(client: Client, earlier: CutOverPlan, handings: list[Handing]) -> list[Handing]:
    """What was merged since is no longer adopted, and its cut-over must not be forgotten."""
    refuse_other_cluster(earlier, identify(client), "The plan in the file of --out")
    planned = {key_of(moved.object) for each in handings for moved in each.move.objects}
    return [
        each.handing
        for each in standings(client, earlier)
        if each.has_begun and (each.outstanding or each.has_an_old_release)
        if planned.isdisjoint(key_of(moved.object) for moved in each.move.objects)
    ]


def plan_cut_over(files: Files, earlier: CutOverPlan | None) -> CutOverPlan:
    adopting = files.placed[0].proposal.adopting
    client = adopting.survey.client
    seal = Seal(client)
    handings = client.each(
        lambda each: _handing(each, seal), [each for each in files.placed if each.proposal.previews]
    )
    carried = _unfinished(client, earlier, handings) if earlier else []
    handings += carried
    objects = sum(len(each.before) for each in handings)
    stopped = [str(owner) for each in files.placed for owner in each.proposal.predecessors]
    stopped += earlier.stopped if earlier and carried else []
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
            stopped=[] if "operator-running" in adopting.findings.accepted else stopped,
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
