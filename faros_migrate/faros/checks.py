"""Each thing that holds in a migrated cluster. Pure: the verifier does the reading."""

from collections.abc import Collection

from faros_migrate.faros import tracks
from faros_migrate.faros.backup import Backup
from faros_migrate.faros.installation import Installation
from faros_migrate.faros.running import Running
from faros_migrate.faros.workloads import Workloads
from faros_migrate.runs.verification import Check, Uids, judge
from namespacecheck import faros
from namespacecheck.analysis import rules
from namespacecheck.analysis.losses import signs_of_loss
from namespacecheck.objects import Obj
from namespacecheck.text import count, some


def references(installation: Installation, findings: list[rules.Finding]) -> Check:
    invalid = {finding.object for finding in findings if finding.severity == rules.ERROR}
    losing = {sign.object for sign in signs_of_loss(installation.snapshot)}
    failed = f"An owner reference is invalid on {count(len(invalid), 'object')}."
    if not invalid:
        failed = "The garbage collector is deleting the objects of these tracks."
    passed = "No track or tracked object has an invalid owner reference."
    return judge("references", invalid or losing, passed, failed)


def owned(installation: Installation, let_go: Collection[str], *, excused: bool) -> Check:
    live = {track.id.uid for track in installation.tracks if not track.deleting}
    counts = {
        obj.id: sum(ref.uid in live for ref in obj.owners) for obj in installation.tracked if not obj.deleting
    }
    wrong = [obj for obj, owners in counts.items() if owners != 1]
    excused = all(not counts[obj] and (excused or obj.uid in let_go) for obj in wrong)
    failed = f"Exactly one live track should own each tracked object. That is not so for {len(wrong):,}."
    if excused:
        failed = f"No track owns {count(len(wrong), 'stranded object')}, so git no longer updates them."
        failed += " Deleting one deletes its workload, and `plan` leaves them as they are."
    return judge("owned", wrong, "Each tracked object has one live track.", failed, excused=excused)


def served(installation: Installation, running: Running, *, excused: bool) -> Check:
    live = {track.id.uid: track.id for track in installation.tracks if not track.deleting}
    idle = {track for track in live.values() if not running.serves(track)}
    neglected = [
        obj.id
        for obj in installation.tracked
        for ref in obj.owners
        if ref.uid in live
        and live[ref.uid] not in idle
        and not running.reconciles(live[ref.uid], obj.id.namespace)
    ]
    failed = "No running Faros reconciles these objects." if running else "No Faros is running."
    failed += "".join(f" {trouble}." for trouble in running.troubles.values())
    if running.lease_is_contested:
        failed += " Controllers with other flags share a leader-election id, so only one of them works."
    passed = "A running Faros reconciles each track and each tracked object."
    return judge("served", [*idle, *neglected], passed, failed, excused=excused)


def version(running: Running) -> Check:
    failed = "These controllers run a Faros older than 0.7.0, which can write invalid references."
    return judge("faros-version", running.old, "No Faros from before 0.7.0 is running.", failed)


def healthy(live_tracks: list[Obj], running: Running, *, renewed: bool, excused: bool) -> Check:
    """`renewed` says that the run has seen the new Faros write each track's conditions."""

    def ailment(track: Obj) -> str:
        if track.deleting:
            return "it is being deleted"
        return (
            "; ".join(tracks.failing(track).values()) if tracks.was_reconciled(track) else "never reconciled"
        )

    ailing = {track.id: why for track in live_tracks if (why := ailment(track))}
    failed = some((f"{track}: {why}" for track, why in ailing.items()), 3) + "."
    passed = "Each track's conditions are true."
    are_new = renewed and all(running.serves(track.id) for track in live_tracks)
    if are_new:
        passed = "Each track's conditions are true, and were written since Faros was started again."
    elif running.just_started:
        passed += " Faros has only just started and may not have renewed them: verify again in a few minutes."
    return judge(
        "healthy", ailing, passed, failed, excused=excused, notable=running.just_started and not are_new
    )


def skipped(live_tracks: list[Obj], tracked: list[Obj]) -> list[Check]:
    """A warning of manifests that a GitTrack may no longer apply, and that no other track does."""
    present = {obj.id.path for obj in tracked}
    unapplied = [
        (track.id, name)
        for track in live_tracks
        for name, why in sorted(tracks.ignored(track).items())
        if name not in present and any(reason in why for reason in tracks.OUTSIDE_A_GITTRACK)
    ]
    names = some(name for _, name in unapplied)
    message = f"No track applies these manifests, which are outside their GitTrack's namespace: {names}."
    return (
        [judge("all-applied", (track for track, _ in unapplied), "", message, excused=True)]
        if unapplied
        else []
    )


def steady(changes: list[tuple[Obj, Obj]], seconds: int) -> Check:
    def owners(obj: Obj) -> set[str]:
        return {ref.uid for ref in obj.owners if faros.is_track(ref)}

    flipped = [after.id for before, after in changes if owners(before) and owners(before) != owners(after)]
    failed = (
        f"The owners of these objects changed during {seconds} s of watching: two reconcilers are fighting."
    )
    return judge("one-reconciler", flipped, f"No owner changed during {seconds} s of watching.", failed)


def uids(backup: Backup, tracked: list[Obj], workloads: Workloads, *, excused: bool) -> tuple[Check, Uids]:
    before = {owned.object for owned in backup.tracked} | set(backup.workloads)
    present = {obj.id.uid for obj in tracked if not obj.deleting} | {obj.uid for obj in workloads.objects}
    unlisted = {gap.resource for gap in workloads.unseen}
    hidden = {resource.group_kind for resource in backup.resources if str(resource) in unlisted}
    lost = [obj for obj in before if obj.uid not in present and obj.group_kind not in hidden]
    kept = sum(obj.uid in present for obj in before)
    failed = (
        f"Deleted, or deleted and created again, since the backup: {count(len(lost), 'object')}. "
        "If git asked for that, pass --accept changed-uids."
    )
    check = judge(
        "uids", lost, f"{kept:,} of {len(before):,} objects have their UIDs.", failed, excused=excused
    )
    return check, Uids(before=len(before), kept=kept)
