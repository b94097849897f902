"""Reads the cluster, and holds it against every check of a migrated Faros."""

from faros_migrate.faros import checks
from faros_migrate.faros.backup import Backup
from faros_migrate.faros.installation import Installation
from faros_migrate.faros.journal import backup_of, saw_tracks_reconciled
from faros_migrate.faros.planned_controllers import present_controllers
from faros_migrate.faros.running import Running
from faros_migrate.faros.survey import find_controllers, from_cluster, list_tracks
from faros_migrate.faros.tracked import TrackedView, list_tracked
from faros_migrate.faros.workloads import Workloads, list_where
from faros_migrate.runs.notices import STRANDED
from faros_migrate.runs.verification import Check, Examined
from faros_migrate.runs.verifying import Inquiry
from namespacecheck.analysis import rules
from namespacecheck.cluster.live import scan_faros
from namespacecheck.kube.client import Client

WATCH_SECONDS = 2
"""Reconcilers that fight flip an owner several times a second."""


def examine(inquiry: Inquiry) -> Examined:
    client, history, accepted = inquiry.client, inquiry.history, inquiry.accepted
    installation = Installation(scan_faros(client))
    if not (history or installation.snapshot.objects):
        from_cluster(client, inquiry.controllers).refuse_if_empty(client)
    found = Examined([], len(installation.tracked), tracked_objects=len(installation.tracked))
    if inquiry.everything:
        findings = rules.check(installation.snapshot)
        found.checks = [checks.references(installation, findings), *_on_faros(inquiry, installation)]
        found.unseen = [gap.reason for gap in installation.snapshot.gaps]
        found.unverified = [finding.object for finding in findings if finding.rule == rules.UNVERIFIED_OWNER]
    if history and (backup := backup_of(history)):
        workloads = _still_there(client, backup)
        check, found.uids = checks.uids(
            backup, installation.tracked, workloads, excused="changed-uids" in accepted
        )
        found.checks.append(check)
        found.unseen += [gap.reason for gap in (*backup.unseen, *workloads.unseen)]
    return found


def lost_since(client: Client, backup: Backup) -> Check:
    """A warning of the objects in an earlier run's backup that no longer have their UIDs."""
    return checks.uids(backup, list_tracked(client), _still_there(client, backup), excused=True)[0]


def _still_there(client: Client, backup: Backup) -> Workloads:
    saved = {workload.uid for workload in backup.workloads}
    return list_where(client, backup.resources, lambda obj: obj.id.uid in saved)


def _on_faros(inquiry: Inquiry, installation: Installation) -> list[Check]:
    client, history, accepted, named = inquiry.client, inquiry.history, inquiry.accepted, inquiry.controllers
    changes = TrackedView(client, installation.tracked).follow(WATCH_SECONDS)
    # Pods and conditions are read after the watch, by when a Faros that only just started has failed.
    planned = list(present_controllers(client, history.plan)) if history else []
    running = Running(client, [c for group in find_controllers(client, [*named, *planned]) for c in group])
    live_tracks = list_tracks(client)
    let_go = history.stranded if history else ()
    renewed = history is not None and saw_tracks_reconciled(history)
    return [
        checks.owned(installation, let_go, excused=STRANDED in inquiry.accepted_now),
        checks.served(installation, running, excused="unserved-track" in accepted),
        checks.version(running),
        checks.healthy(live_tracks, running, renewed=renewed, excused="unhealthy-track" in accepted),
        checks.steady(changes, WATCH_SECONDS),
        *checks.skipped(live_tracks, installation.tracked),
    ]
