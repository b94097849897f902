"""The commands `plan` and `apply`: which plan is shown, resumed or begun."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from faros_migrate.engine import LOCK_NAMESPACE
from faros_migrate.faros.operation import with_present_setups
from faros_migrate.faros.plan import FarosRollbackPlan
from faros_migrate.operations.migrate import to_commit
from faros_migrate.operations.migrate.git.checks import has_unusable_checkout
from faros_migrate.operations.migrate.git.edit_git import EditGit
from faros_migrate.operations.migrate.operation import OPERATION
from faros_migrate.operations.migrate.plan import MigrationPlan, Options
from faros_migrate.operations.migrate.planner import amend
from faros_migrate.operations.migrate.survey import Request, plan_from_cluster, plan_from_dumps
from faros_migrate.reports.output import Report
from faros_migrate.runs import plan_file
from faros_migrate.runs.history import Histories, History
from faros_migrate.runs.invocation import Invocation, as_flags
from faros_migrate.runs.operation import Operations
from faros_migrate.runs.preflight import refuse_stale
from faros_migrate.runs.session import Session, plan_report
from namespacecheck.errors import CannotTell, Problem
from namespacecheck.reports.advice import rehearsal_of_collector
from namespacecheck.text import shell

_AMENDABLE = {"faros_image", "create_gittracks", "copy_deploy_keys"}


def report_plan(
    invocation: Invocation,
    operations: Operations,
    given: dict[str, Any],
    dumps: Sequence[str],
    out: Path | None,
) -> Report:
    """`given` holds the planning options on the command line."""
    if out:
        plan_file.refuse_to_overwrite(out, dumps)
    request = Request(Options(**given), invocation.checkout)
    if dumps:
        plan = plan_from_dumps(dumps, request, invocation.qps)
    else:
        history = Histories(invocation.open_state(), operations).latest()
        stranded = history.stranded if history else ()
        lock_in = invocation.lock_namespace or (history.lock_namespace if history else LOCK_NAMESPACE)
        plan, _ = plan_from_cluster(invocation.connect(), request, stranded, lock_in, applying=False)
    if out:
        plan_file.write(out, plan)
    flags = [*as_flags(given), *invocation.run_flags]
    if plan.open_blockers(invocation.accepted) or (dumps and not (out and plan.controllers and plan.steps)):
        following = ["plan", *flags]
    elif plan.steps:
        following = ["apply", str(out), *invocation.run_flags] if out else ["apply", *flags]
    else:
        following = ["verify"]
    report = plan_report(OPERATION, plan, invocation.accepted, invocation.suggest(*following))
    # No Faros runs in a copy, so what can be rehearsed is what the collector does without the migration.
    report.rehearsal = rehearsal_of_collector(dumps, invocation.cluster_flags)
    return report


def migrate(session: Session, approved: MigrationPlan | None, given: dict[str, Any]) -> int:
    """`given` holds the planning options on the command line."""
    session.finishing = to_commit.leave_files
    history = session.unfinished
    if history and isinstance(history.plan, MigrationPlan):
        same_plan = approved is None or approved.id == history.plan.id
        if history.run.wrote and not same_plan:
            raise Problem(
                f"Run {history.run.number} is under way with another plan.",
                f"Finish it with `{session.invocation.suggest('apply')}`, "
                f"or undo it with `{session.invocation.suggest('rollback')}`.",
            )
        if history.run.wrote or (same_plan and not _differing(history.plan.options, given)):
            plan = _amended(session, with_present_setups(session.client, history, history.plan), given)
            _keep_checkout(session, plan)
            return session.resume(history, plan)
    elif history and _must_be_finished(history):
        raise session.not_finished(
            history,
            "If it cannot be finished, a new --state-dir plans from what is in the cluster.",
        )
    return _begin(session, approved, given)


def _begin(session: Session, approved: MigrationPlan | None, given: dict[str, Any]) -> int:
    if approved and (differing := _differing(approved.options, given)):
        raise CannotTell(f"The plan was made without {shell(*as_flags(differing))}. Plan again with that.")
    if approved and not approved.cluster and not approved.controllers:
        raise CannotTell(
            "The plan is from dumps that hold no Faros controller, so it is a report and cannot be applied.",
            f"Plan from the cluster: {session.invocation.suggest('plan', '--out', 'plan.json')}",
        )
    checkout = session.invocation.checkout
    request = Request.behind(approved, checkout) if approved else Request(Options(**given), checkout)
    stranded = session.latest.stranded if session.latest else ()
    plan, installation = plan_from_cluster(
        session.client, request, stranded, session.lock.namespace, applying=True
    )
    if approved and plan.step(EditGit) and not approved.step(EditGit):
        raise CannotTell(
            "The plan was made without --checkout, and has no edits to git. Plan again with that."
        )
    if approved and plan.steps and not has_unusable_checkout(plan):
        refuse_stale(OPERATION, approved, plan)
    _keep_checkout(session, plan)
    return session.begin(OPERATION, plan, installation)


def _keep_checkout(session: Session, plan: MigrationPlan) -> None:
    """So that each suggested command has the flag, although this one came without."""
    if (step := plan.step(EditGit)) and not session.invocation.checkout:
        session.invocation = dataclasses.replace(session.invocation, checkout=step.edits.checkout)


def _differing(options: Options, given: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if getattr(options, name) != value}


def _amended(session: Session, plan: MigrationPlan, given: dict[str, Any]) -> MigrationPlan:
    differing = _differing(plan.options, given)
    if differing.get("path") == plan.path:
        del differing["path"]
    if set(differing.get("faros", ())) == {planned.key for planned in plan.controllers if planned.before}:
        differing.pop("faros", None)
    if fixed := {name: value for name, value in differing.items() if name not in _AMENDABLE}:
        raise CannotTell(
            f"A run under way cannot take {shell(*as_flags(fixed))}.",
            f"Leave that out, or undo the run first: {session.invocation.suggest('rollback')}",
        )
    if not differing and "faros_image" not in given:
        return plan
    return amend(plan, replace(plan.options, **differing), given.get("faros_image"))


def _must_be_finished(history: History) -> bool:
    """Until a rollback comes to start Faros, only it knows the tracks that it has yet to restore."""
    if isinstance(history.plan, FarosRollbackPlan):
        return not history.run.journal.has("started", "start-faros")
    return history.run.wrote
