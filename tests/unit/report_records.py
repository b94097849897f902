"""Plans and verifications with every field filled in, for the tests of the reports."""

import io
import os
from contextlib import redirect_stdout
from unittest import mock

from msgspec.structs import replace

from faros_migrate.engine.journal import Moment
from faros_migrate.faros.controllers import Setup
from faros_migrate.faros.cut import Cut
from faros_migrate.faros.downtime import Downtime
from faros_migrate.faros.plan import ControllerPlan, FarosRollbackPlan
from faros_migrate.faros.steps.remove_tracks import RemoveTracks
from faros_migrate.faros.steps.strip import Strip
from faros_migrate.operations.migrate.operation import OPERATION
from faros_migrate.operations.migrate.plan import MigrationPlan, Options, OwnerChange
from faros_migrate.reports.output import Output, Report
from faros_migrate.runs.dry_run import DryRun, Rehearsed
from faros_migrate.runs.pages import dry_run as dry_run_page
from faros_migrate.runs.plan import Cluster, Notice, Plan
from faros_migrate.runs.preflight import Preflight
from faros_migrate.runs.session import plan_report
from faros_migrate.runs.status import Status, StepStatus, status_report
from faros_migrate.runs.verification import Check, Uids, Verification
from namespacecheck.analysis.forecast import Forecast
from namespacecheck.analysis.rules import Finding
from namespacecheck.faros import API_VERSION
from namespacecheck.objects import ObjectId

NOW = "2026-03-04T09:30:00.000Z"


def report_of(record, next_command=None, accepted=()):
    """As a migration shows the record."""
    procedure = OPERATION.rollback if isinstance(record, FarosRollbackPlan) else OPERATION
    if isinstance(record, Plan):
        return plan_report(procedure, record, accepted, next_command)
    if isinstance(record, Status):
        return status_report(replace(record, next=next_command), procedure if record.run else None)
    page = dry_run_page.page if isinstance(record, DryRun) else procedure.verification_page
    return Report(record, page, next_command)


def shown(record, output_format, jq_filter=None, unfolded=False, **options):
    """What is printed, at 80 columns."""
    stream = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
    with redirect_stdout(stream), mock.patch.dict(os.environ, COLUMNS="80"):
        Output(output_format, jq_filter, unfolded).show(report_of(record, **options))
    return stream.buffer.getvalue().decode()


def track(namespace, name):
    return ObjectId(API_VERSION, "GitTrack" if namespace else "ClusterGitTrack", namespace, name)


def tracked(namespace, name):
    return ObjectId(API_VERSION, "GitTrackObject", namespace, name)


def cluster(text):
    return Cluster(uid="1", server="https://api.example.com:6443", context=text, version="v1.17.5")


def controller(text="faros", args=(), manifest=None):
    kept = ["--leader-election", "--sync-period", "5m", *args]
    return ControllerPlan(
        kind="StatefulSet",
        namespace="faros-system",
        name=text,
        container="manager",
        image="quay.io/pusher/faros:v0.7.0",
        command=[],
        args=[*kept, "--gittrack-mode=Disabled"],
        replicas=1,
        before=None if manifest else Setup("quay.io/pusher/faros:v0.6.1", [], kept, 1),
        manifest=manifest,
    )


def notice(text, identifier="self-managed", **fields):
    return Notice(id=identifier, message=text, objects=[tracked("shop", text)], remedy=text, **fields)


def transfers(tracks, namespaces, each=1, text="team"):
    """Every track has `each` objects in every namespace, and hands them to a ClusterGitTrack."""
    return [
        OwnerChange(
            namespace=namespace,
            count=each,
            before=track("gitops", f"{text}-{number}"),
            after=track("", f"gitops-{text}-{number}"),
            invalid=0 if namespace == "gitops" else each,
            stripped=each,
        )
        for number in range(tracks)
        for namespace in ["", "gitops", *(f"{text}-ns{at}" for at in range(namespaces))][:namespaces]
    ]


def migration(text="team", ownership=None, **fields):
    """`text` stands wherever a cluster could put text of its own."""
    ownership = ownership or transfers(2, 3, text=text)
    findings = [
        Finding(
            "cross-namespace", "error", tracked(each.namespace, f"{each.before.name}-{at}"), each.before, text
        )
        for each in ownership
        for at in range(each.invalid)
    ]
    manifests = [
        {
            "apiVersion": API_VERSION,
            "kind": "ClusterGitTrack",
            "metadata": {"name": name},
            "spec": {"repository": "git@example.com:ops/config.git", "reference": text, "subPath": text},
        }
        for name in sorted({each.after.name for each in ownership})
    ]
    defaults = {
        "id": "3f9a1c20",
        "created_at": NOW,
        "tool_version": "0.1.0",
        "cluster": cluster(text),
        "reason": text,
        "path": "single-namespace",
        "options": Options(),
        "controllers": [controller(text, [f"--name={text}"])],
        "steps": [
            Preflight(summary=text),
            Strip(summary=text, changes=[text, text], undo=text, cut=Cut()),
        ],
        "cluster_git_tracks": manifests,
        "retired": sorted({each.before for each in ownership}),
        "tracked_objects": sum(each.count for each in ownership),
        "ownership": ownership,
        "downtime": Downtime(seconds=95, basis=text),
        "findings": findings,
        "collector": Forecast([], [finding.object for finding in findings]),
    }
    return MigrationPlan(**(defaults | fields))


def rollback(text="team"):
    return FarosRollbackPlan(
        undoes=1,
        reason=text,
        cluster=cluster(text),
        controllers=[controller(text)],
        steps=[RemoveTracks(summary=text, changes=[text], tracks=[])],
        warnings=[notice(text)],
        left=[text],
    )


def verification(text="team", **fields):
    defaults = {
        "ok": True,
        "complete": True,
        "checks": [Check(name=name, ok=True, message=text) for name in ("references", "adopted", "uids")],
        "cluster": cluster(text),
        "checked_at": NOW,
        "tool_version": "0.1.0",
        "objects": 10,
        "tracked_objects": 10,
        "operation": "migrate",
        "path": "single-namespace",
        "uids": Uids(before=20, kept=20),
        "timeline": [
            Moment("scale-down", "2026-03-03T23:59:00.000Z", "2026-03-03T23:59:02.500Z", "done", text),
            Moment("strip", "2026-03-03T23:59:03.000Z", None, "cut off"),
            Moment("strip", "2026-03-04T00:01:00.000Z", "2026-03-04T00:02:10.000Z", "done", text),
        ],
        "downtime_seconds": 190.0,
    }
    return Verification(**(defaults | fields))


def dry_run(text="team"):
    write = {"step": "strip", "verb": "patch", "object": tracked("shop", text), "purpose": text}
    writes = [Rehearsed(**write, verdict="valid"), Rehearsed(**write, verdict="rejected", message=text)]
    return DryRun(ok=False, operation="migrate", cluster=cluster(text), writes=writes)


def paused(text="team"):
    return Status(
        state="paused",
        run=1,
        operation="migrate",
        cluster=cluster(text),
        message=text,
        details=[text, f"  kubectl apply -f {text}"],
        steps=[StepStatus(name="strip", state="done", message=text), StepStatus(name="wait", state="paused")],
        left=[text],
    )
