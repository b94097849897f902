"""The rollback of a migration: the tracks, the Deployment and the deploy keys that it added go."""

from collections.abc import Collection
from functools import partial

from msgspec.structs import replace

from faros_migrate.faros import crd, tracks, verification
from faros_migrate.faros.controllers import duties_of
from faros_migrate.faros.edits import spec_key_of
from faros_migrate.faros.installation import Installation
from faros_migrate.faros.journal import backup_of, unconfirmed_tracks
from faros_migrate.faros.notices import OLD_FAROS_GATE
from faros_migrate.faros.plan import FarosRollbackPlan
from faros_migrate.faros.preflight.tracks import undeletable
from faros_migrate.faros.rollback import FarosRollback
from faros_migrate.faros.steps.create_tracks import CreateTracks
from faros_migrate.faros.undoing import Undoing
from faros_migrate.operations.migrate.git import sequence as git_steps
from faros_migrate.operations.migrate.git.edits import GitEdits
from faros_migrate.operations.migrate.git.page import with_edits
from faros_migrate.operations.migrate.git.reverting import Reverting
from faros_migrate.operations.migrate.git.verification import unapplied_tracks
from faros_migrate.operations.migrate.notices import blocker
from faros_migrate.operations.migrate.plan import MigrationPlan
from faros_migrate.operations.migrate.steps.install_crd import InstallCrd
from faros_migrate.operations.migrate.steps.remove_additions import RemoveAdditions
from faros_migrate.runs.history import History
from faros_migrate.runs.notices import add_objections
from faros_migrate.runs.pages.plan import Outline
from faros_migrate.runs.plan import Notice
from faros_migrate.runs.session import Session
from faros_migrate.runs.verification import Examined
from faros_migrate.runs.verifying import Inquiry
from namespacecheck.analysis.forecast import STRICT_MINOR
from namespacecheck.objects import Json, Obj, ObjectId
from namespacecheck.text import some


class MigrationRollback(FarosRollback):
    def plan(self, session: Session, done: History) -> FarosRollbackPlan:
        migration = done.plan_as(MigrationPlan)
        undoing, unconfirmed = self.undoing(session, done, migration), unconfirmed_tracks(done)
        ours, _ = _our_tracks(migration, undoing.installation, unconfirmed)
        going = [track for track in undoing.installation.tracks if track.id in ours]
        stops = bool(going) or done.run.journal.has("started", "scale-down") or not undoing.runs_as_before
        return Reverting(session, done, undoing, going, stops).plan(
            partial(plan_rollback, migration, undoing, unconfirmed, stops=stops)
        )

    def outline(self, plan: Json) -> Outline:
        return with_edits(super().outline(plan), plan)

    def examine(self, inquiry: Inquiry) -> Examined:
        found = super().examine(inquiry)
        undone = inquiry.history and inquiry.history.undone()
        first = undone and backup_of(undone)
        if first and (earlier := verification.lost_since(inquiry.client, first)).objects:
            message = f"Gone or created again since the migration's backup: {some(earlier.objects)}."
            found.checks.append(replace(earlier, name="uids-before-migration", message=message))
        if undone:
            found.checks += unapplied_tracks(inquiry, undone.plan, lambda edit: edit.source)
        return found


def plan_rollback(
    done: MigrationPlan,
    undoing: Undoing,
    unconfirmed: Collection[str] = (),
    edits: GitEdits | None = None,
    *,
    stops: bool = True,
) -> FarosRollbackPlan:
    """`unconfirmed` has the paths of tracks that the run created, and that a webhook may have rewritten."""
    installation = undoing.installation
    ours, left = _our_tracks(done, installation, unconfirmed)
    going = [track for track in installation.tracks if track.id in ours]
    staying = [track for track in installation.git_tracks if track.id not in (*ours, *undoing.dying)]
    old = [c for c in undoing.restored if c.replicas and not duties_of(c.after, {}).modern]
    additions = [*undoing.derived.values(), *_copied_keys(done)]
    strict = (installation.snapshot.minor or 0) >= STRICT_MINOR
    # Only references across namespaces get objects deleted from 1.20: cluster-scoped ones are kept.
    crossing = done.path in ("single-namespace", "multi-namespace")
    gated = strict and crossing and any(ours or undoing.lost or c.before != c.after for c in old)
    plan = undoing.plan(
        new_tracks=ours,
        # Faros 0.6 deletes what it owns and cannot parse, or no longer finds in the same folder.
        staying_tracks=[track.id for track in staying] if old and stops else [],
        deleted_tracked=git_steps.deleted_tracked(edits),
        before_stop=git_steps.before_scale_down(edits),
        after_strip=git_steps.after_strip(edits),
        before_start=[_remove_additions(additions, done.id)] if additions else [],
        gated=gated,
        stops=stops,
    )
    if done.step(InstallCrd):
        left.append(f"The CRD {crd.NAME}: it does no harm, and deleting a CRD deletes its objects.")
    plan.left = left + plan.left
    confirmed = [track for track in going if track.id.path not in unconfirmed]
    plan.blockers = _reverted_by_rollback(done, confirmed, staying + undoing.lost)
    add_objections(plan, undeletable(going, {}))
    plan.warnings = _warnings(done, gated, strict=strict) if stops else []
    return plan


def _our_tracks(
    done: MigrationPlan, installation: Installation, unconfirmed: Collection[str]
) -> tuple[list[ObjectId], list[str]]:
    """The tracks that the run created or proposed, and what is left alone."""
    planned = {
        (m["kind"], ObjectId.of(m).path): m["spec"] for m in (*done.cluster_git_tracks, *done.git_tracks)
    }
    existed = {pin.object.uid for pin in done.pins}
    ours, left = [], [f"{track}: it was there before the migration." for track in done.reused]
    for track in installation.tracks:
        spec = planned.get((track.id.kind, track.id.path))
        if spec and (
            track.id.path in unconfirmed or not (track.id.namespace and _reads_elsewhere(track, spec))
        ):
            ours.append(track.id)
        elif track.id.uid not in existed:
            left.append(f"{track.id}: the migration did not create or propose it.")
    return ours, left


def _reads_elsewhere(track: Obj, proposed: Json) -> bool:
    """The operator used the proposed name for a folder of their own, which no other track reads."""
    return not tracks.folders_overlap(tracks.spec_of(track), proposed)


def _reverted_by_rollback(done: MigrationPlan, going: list[Obj], remaining: list[Obj]) -> list[Notice]:
    """A blocker if a track that goes has a change which none of the remaining GitTracks has."""
    known = {tracks.spec_key(manifest["spec"]) for manifest in (*done.cluster_git_tracks, *done.git_tracks)}
    known |= {
        tracks.spec_key(tracks.replacement_spec(t, place))
        for t in remaining
        for place in ("", t.id.namespace)
    }
    edited = [track for track in going if spec_key_of(track) not in known]
    if not edited:
        return []
    sources = (
        f"{track.id} now reads {spec.get('subPath') or '/'} at {spec.get('reference')}"
        for track, spec in ((track, tracks.spec_of(track)) for track in edited)
    )
    message = f"{some(sources)}. The old GitTracks do not have that change, so the workloads would lose it."
    remedy = "Undo the change first, or accept this and then make it in the GitTrack."
    return [blocker("track-edited", message, [track.id for track in edited], remedy).notice]


def _copied_keys(done: MigrationPlan) -> list[ObjectId]:
    create = done.step(CreateTracks)
    return (
        sorted({ObjectId("v1", "Secret", key.namespace, key.name) for key in create.keys}) if create else []
    )


def _warnings(done: MigrationPlan, gated: bool, *, strict: bool) -> list[Notice]:
    if gated:
        message = (
            "From Kubernetes 1.20, the objects that the old Faros owns across namespaces are deleted within "
            "seconds, with their workloads. So it gets its old image and flags, but is not started."
        )
        remedy = "Migrate again with `faros-migrate apply`, or accept the loss."
        return [Notice(id=OLD_FAROS_GATE, message=message, remedy=remedy, acceptable=True)]
    if done.path != "not-impacted":
        risk = "may delete those objects and their workloads when the controller manager restarts"
        if strict:
            risk = "deletes what is owned across namespaces within seconds, with its workload"
        message = (
            "Once it runs, the old Faros writes the invalid references again, and their risk comes back with "
            f"them: the garbage collector {risk}."
        )
        return [Notice(id="invalid-references-return", message=message, remedy="Migrate again soon.")]
    return []


def _remove_additions(additions: list[ObjectId], made_by: str) -> RemoveAdditions:
    return RemoveAdditions(
        summary="Delete what the migration added for Faros",
        changes=[f"Delete {addition}" for addition in additions],
        objects=additions,
        made_by=made_by,
    )
