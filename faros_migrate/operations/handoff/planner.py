"""Plans a hand-over: stop Faros, release the workloads, wait for the new owner, verify, record."""

from faros_migrate.changes.trial import Trial
from faros_migrate.faros import downtime
from faros_migrate.faros.cut import Cut
from faros_migrate.faros.installation import Installation
from faros_migrate.faros.plan import as_planned
from faros_migrate.faros.preflight import access, controllers
from faros_migrate.faros.preflight import tracks as preflight_tracks
from faros_migrate.faros.preflight.given import PreflightInput
from faros_migrate.faros.preflight.probe import Probe
from faros_migrate.faros.steps.back_up import back_up
from faros_migrate.faros.steps.remove_tracks import RemoveTracks
from faros_migrate.faros.steps.scale_down import scale_down
from faros_migrate.faros.steps.start_faros import StartFaros
from faros_migrate.faros.steps.strip import Strip
from faros_migrate.faros.track_ownership import TrackOwnership
from faros_migrate.manifests import fields
from faros_migrate.manifests.differences import changes
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.operations.handoff import declaration, object_checks, track_checks
from faros_migrate.operations.handoff.facts import Facts, Subject
from faros_migrate.operations.handoff.plan import Handed, HandoffPlan
from faros_migrate.operations.handoff.steps.finish import AwaitNewOwner, RecordHandoff
from faros_migrate.operations.handoff.steps.let_go import (
    ReleaseWorkloads,
    RemoveTrackedObjects,
    WriteDeclaration,
)
from faros_migrate.operations.handoff.workloads import rivals_of_faros
from faros_migrate.owners.inventory import OwnerClaim, as_claim
from faros_migrate.runs.notices import add_objections
from faros_migrate.runs.plan_id import digest, plan_id
from faros_migrate.runs.preflight import Preflight
from faros_migrate.runs.step import Step
from faros_migrate.runs.verifying import Verify
from namespacecheck import faros
from namespacecheck.objects import Json
from namespacecheck.text import count, some


def plan_handoff(installation: Installation, facts: Facts) -> HandoffPlan:
    """The plan, before `examine_handoff` has added its blockers and warnings."""
    owner = facts.owner
    tracks = [track.id for track in facts.tracks]
    declared = declaration.manifests(facts)
    plan = HandoffPlan(
        reason=f"{owner.title} {facts.to.unit} {owner.path} takes over from {some(tracks)}.",
        cluster=installation.cluster,
        request=facts.request,
        owner=owner,
        tracks=tracks,
        objects=[_handed(*pair, facts) for pair in zip(facts.subjects, facts.trials, strict=True)],
        declaration=declared,
        files=sorted(declaration.files(owner, declared, facts.subjects)),
        supply=declaration.to_supply(facts),
        avoid=list(owner.declarer.avoid),
        controllers=[as_planned(c, c.setup, held=True) for c in installation.controllers],
        pins=installation.pins(),
    )
    plan.steps = _steps(plan)
    plan.downtime = downtime.estimate(stripped=len(plan.objects), released=len(plan.objects))
    # Not the values of the changes: an autoscaler may move them at any time.
    outcomes = [
        (h.object, h.digest, h.claimed, _counted(h.rivals), [c.field for c in h.changes])
        for h in plan.objects
    ]
    plan.id = plan_id(plan.pins, owner, declared, outcomes)
    return plan


def _counted(rivals: list[OwnerClaim]) -> list[Json]:
    return [{"tool": each.tool, "name": each.name, "removalDeletes": each.removal_deletes} for each in rivals]


def manifest_digest(subject: Subject) -> str:
    """It is printed, so a Secret's values stay out of it: they could be guessed against it."""
    return digest(fields.without_secret_data(subject.manifest))


def examine_handoff(plan: HandoffPlan, installation: Installation, facts: Facts, probe: Probe) -> None:
    given = PreflightInput(plan, TrackOwnership(installation), probe)
    add_objections(plan, controllers.presence(given))
    for objection in access.permissions(given):
        if objection.notice.id == "missing-permission":
            objection.notice.remedy = (
                "Run this as a user who has those permissions. A hand-over writes to the workloads too."
            )
        add_objections(plan, [objection])
    add_objections(plan, controllers.interference(given))
    of_any_track = (*preflight_tracks.health(given), *preflight_tracks.collector(given))
    add_objections(
        plan, (objection for objection in of_any_track if set(objection.notice.objects) & set(plan.tracks))
    )
    for of_objects in object_checks.ALL:
        add_objections(plan, of_objects(plan, facts))
    for of_tracks in track_checks.ALL:
        add_objections(plan, of_tracks(plan, facts, installation))
    add_objections(plan, preflight_tracks.finalizers(given))


def _handed(subject: Subject, trial: Trial, facts: Facts) -> Handed:
    live, synced = trial.live, trial.outcome.synced
    return Handed(
        object=subject.id,
        resource=subject.resource,
        tracked=subject.tracked,
        digest=manifest_digest(subject),
        claimed=bool(trial.manifest) and not trial.skipped,
        changes=changes(_released(live), _released(synced), facts.disclosure) if live and synced else [],
        rivals=list(map(as_claim, rivals_of_faros(facts.records, facts.to, live))) if live else [],
    )


def _released(body: Json) -> Json:
    """Faros's reference is gone before the new owner starts."""
    references = zip(body["metadata"].get("ownerReferences") or [], ObjectMeta.of(body).owners, strict=True)
    others = [reference for reference, owner in references if not faros.is_tracked(owner)]
    return body | {"metadata": body["metadata"] | {"ownerReferences": others}}


def _steps(plan: HandoffPlan) -> list[Step]:
    target, cut = plan.owner, Cut(every=plan.tracks)
    workloads, tracked = count(len(plan.objects), "workload"), count(len(plan.objects), "tracked object")
    labelling = (
        [f"Add the ownership metadata of the release {plan.owner.path}"] if target.ownership_metadata else []
    )
    running = [controller for controller in plan.controllers if controller.replicas]
    return [
        Preflight(),
        back_up(),
        scale_down(plan.controllers, cut, plan.tracks),
        WriteDeclaration(
            summary=f"Save a digest of each spec, and write what {target.title} needs",
            changes=[f"Write {count(len(plan.files), 'file')} to {plan.request.out}"],
            undo="The files stay.",
        ),
        Strip(
            summary=f"Remove the references to the tracks from {tracked}",
            changes=[f"Remove every reference to {some(plan.tracks)}"],
            undo="Faros owns again what is in git.",
            cut=cut,
        ),
        ReleaseWorkloads(
            summary=f"Release {workloads}, and change no spec",
            changes=["Remove Faros's owner reference and its last-applied annotation", *labelling],
            undo="Faros takes them back, with their UIDs."
            + (" That metadata is removed." if labelling else ""),
        ),
        RemoveTrackedObjects(
            summary=f"Delete {tracked} without a cascade",
            changes=[f"Delete {tracked} with the Orphan policy"],
            undo="Faros makes new ones.",
        ),
        RemoveTracks(
            summary=f"Delete {count(len(plan.tracks), 'track')} without a cascade",
            changes=[f"Delete {track} with the Orphan policy" for track in plan.tracks],
            undo="They are created again from the backup.",
            tracks=plan.tracks,
        ),
        StartFaros(
            summary="Start Faros again as it was, for the other tracks",
            changes=[f"Start {c} with {count(c.replicas, 'replica')}" for c in running],
            controllers=[controller.key for controller in plan.controllers],
        ),
        AwaitNewOwner(
            summary=f"Pause until you have started {target.title}, and it has taken the objects",
            undo=f"Once {target.title} has them, there is no rollback.",
        ),
        Verify(summary="Check owners, UIDs, specs and Service addresses, and that Faros has let go"),
        RecordHandoff(summary="Write a record of the hand-over to the state directory"),
    ]
