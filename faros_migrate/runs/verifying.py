"""Verifies a cluster: as the last step of a run, and for the `verify` command."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import msgspec

from faros_migrate.engine.journal import now
from faros_migrate.reports.output import Report
from faros_migrate.runs import acceptance
from faros_migrate.runs.cluster import identify, refuse_other_cluster
from faros_migrate.runs.context import Context
from faros_migrate.runs.finding import find, latest_here
from faros_migrate.runs.history import Histories, History
from faros_migrate.runs.invocation import Invocation
from faros_migrate.runs.notices import STRANDED
from faros_migrate.runs.operation import Operations, Procedure
from faros_migrate.runs.status import removal_command
from faros_migrate.runs.step import LookingStep
from faros_migrate.runs.verification import Check, Examined, Verification
from namespacecheck.errors import Problem
from namespacecheck.kube.client import Client
from namespacecheck.text import count, some
from namespacecheck.version import __version__


@dataclass
class Inquiry:
    """What a verification is asked."""

    client: Client
    history: History | None
    accepted_by_run: Collection[str] = ()
    accepted_now: Collection[str] = ()
    """These cover all that the result shows."""
    controllers: Sequence[str] = ()
    """Those that the operator named."""
    everything: bool = True
    """Otherwise only the UIDs are checked."""

    @property
    def accepted(self) -> set[str]:
        """Without a run's acceptance of a loss or a change, which covers only the objects in its journal."""
        return {*self.accepted_by_run} - {*acceptance.ID_OF_CHECK.values()} | {*self.accepted_now}


class Verify(LookingStep, tag="verify", kw_only=True):
    """A run is finished only when the cluster shows that it worked."""

    everything: bool = msgspec.field(default=True, name="migrated")
    """Otherwise only the UIDs are checked."""

    @property
    def must_see_everything(self) -> bool:
        """Otherwise the run finishes though a part of the cluster could not be seen, and exits 2."""
        return True

    def run(self, context: Context) -> str:
        inquiry = Inquiry(context.client, context.history, context.accepted, everything=self.everything)
        context.verification = result = verify(context.history.procedure, inquiry)
        checks = [check for check in result.checks if self.must_see_everything or check.name != "complete"]
        if failed := [check for check in checks if not check.ok]:
            context.note(shown=acceptance.failing_uids(failed))
            raise Problem(
                f"Verification failed: {', '.join(check.name for check in failed)}.",
                *(f"  {check.name}: {check.message} {some(check.objects)}".rstrip() for check in failed),
            )
        kept = f", {result.uids.kept:,} of {result.uids.before:,} UIDs kept" if result.uids else ""
        warnings = "".join(f". {check.message.removesuffix('.')}" for check in result.checks if check.warning)
        unseen = "" if result.complete else ". Not everything could be seen"
        # As the page counts them: a check with a warning has not passed.
        passed = sum(check.ok and not check.warning for check in result.checks)
        out_of = f"{passed} of " if passed < len(result.checks) else ""
        return f"{out_of}{count(len(result.checks), 'check')} passed{kept}{warnings}{unseen}"


def verify(procedure: Procedure, inquiry: Inquiry) -> Verification:
    return concluded(procedure.examine(inquiry), inquiry.client, inquiry.history)


def concluded(found: Examined, client: Client, history: History | None) -> Verification:
    checks = [acceptance.excuse(check, history.excused if history else {}) for check in found.checks]
    if found.unseen or found.unverified:
        cause = some(found.unseen, 3) or "Some owners could not be looked up."
        message = f"Not everything could be seen. {cause}"
        checks.append(Check(name="complete", ok=False, message=message, objects=found.unverified))
    result = Verification(
        ok=all(check.ok for check in checks),
        complete=not (found.unseen or found.unverified),
        checks=checks,
        cluster=identify(client),
        checked_at=now(),
        tool_version=__version__,
        objects=found.objects,
        tracked_objects=found.tracked_objects,
        uids=found.uids,
    )
    return with_history(result, history) if history else result


def with_history(result: Verification, history: History) -> Verification:
    particulars = history.procedure.particulars(history)
    result.operation, result.plan_id = history.plan.operation, history.plan.id
    result.path, result.downtime_seconds = particulars.path, particulars.downtime_seconds
    result.adopted_at, result.caught_up_seconds = particulars.adopted_at, particulars.caught_up_seconds
    result.to_commit = particulars.to_commit
    result.timeline = history.run.journal.timeline()
    return result


def accept_shown(client: Client, history: History, given: Collection[str]) -> None:
    """Journals the objects that the ids on this command line cover."""
    names = {name for name, accepted_as in acceptance.ID_OF_CHECK.items() if accepted_as in given}
    failing = history.shown
    # `verify` keeps no record of what it showed, so a first acceptance covers what it would show now.
    # Not so for stranded objects: until the new owner has started, that would be all of them.
    first = {name for name in names if acceptance.ID_OF_CHECK[name] not in {*history.accepted, STRANDED}}
    if unshown := first - {*failing}:
        inquiry = Inquiry(client, history, everything=False)
        now_failing = acceptance.failing_uids(verify(history.procedure, inquiry).checks)
        failing |= {name: now_failing[name] for name in unshown & now_failing.keys()}
    if covered := {name: failing[name] for name in sorted(names & failing.keys())}:
        history.run.journal.append("noted", excused=covered)


def report_verification(
    invocation: Invocation,
    operations: Operations,
    without_a_run: Procedure,
    controllers: Sequence[str],
    transfer: str | None = None,
) -> Report:
    """Verifies that transfer, or the latest run that changed the cluster."""
    state = invocation.open_state()
    here, client = latest_here(state, operations), invocation.connect()
    if here:
        refuse_other_cluster(here.plan, identify(client), f"The state directory {state.path}")
    found = find(client, invocation, state, operations, transfer)
    runs = list(Histories(found.record if found else state, operations).in_effect())
    history = next((each for each in runs if each.run.wrote), runs[0] if runs else None)
    procedure = history.procedure if history else without_a_run
    by_run = history.accepted if history else ()
    result = verify(procedure, Inquiry(client, history, by_run, invocation.accepted, controllers))
    result.remove_backups = removal_command(invocation, history) if history else None
    if history and not history.run.finished and not (found and found.ending):
        words = procedure.resume_words(history)
    else:
        words = procedure.remedy_words(result, history)
    no_run = (
        f"{state.path} holds no run, so UIDs are not compared. These are the checks of a {procedure.noun}: "
        "for the references of every kind, run `namespacecheck --all-resources`."
    )
    return Report(
        result,
        procedure.verification_page,
        invocation.suggest(*words) if words else None,
        result.exit_code,
        remarks=[found.loss] if found and found.loss else [] if history else [no_run],
    )
