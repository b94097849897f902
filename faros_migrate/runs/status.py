"""Where the latest run stands, by its journal alone, so that it can be told with no cluster in reach."""

import msgspec

from faros_migrate.reports.output import Report
from faros_migrate.runs.history import History
from faros_migrate.runs.invocation import Invocation
from faros_migrate.runs.operation import Procedure
from faros_migrate.runs.pages import status as status_page
from faros_migrate.runs.plan import Cluster, Record, RollbackPlan
from faros_migrate.runs.states import State, state_of
from faros_migrate.runs.transfers import Transfer
from faros_migrate.runs.verification import Verification
from namespacecheck.errors import CLEAN, FAILED, PAUSED
from namespacecheck.objects import Json, ObjectId
from namespacecheck.pages.page import Page
from namespacecheck.text import shell


class StepStatus(Record, kw_only=True):
    name: str
    state: str
    """pending, running, done, paused, failed, interrupted or `cut off`."""
    message: str = ""


class Status(Record, kw_only=True):
    state: State
    run: int | None = None
    """Its number in the state directory."""
    id: str | None = None
    """Of a transfer."""
    operation: str | None = None
    path: str | None = None
    cluster: Cluster | None = None
    outage: bool = msgspec.field(default=False, name="farosDown")
    suspended: list[Json] = []
    message: str = ""
    details: list[str] = []
    waiting: list[ObjectId] = []
    """The objects that had no new owner yet when the run stopped."""
    steps: list[StepStatus] = []
    left: list[str] = []
    """What a rollback leaves as it is, and why."""
    remove_backups: str | None = None
    """The command that deletes the backups which a finished run has left in the cluster."""
    to_commit: str | None = None
    """The folder of the files that a finished run needs in git."""
    next: str | None = None
    verification: Verification | None = None
    transfers: list[Transfer] | msgspec.UnsetType | None = msgspec.UNSET
    """Those that are open in the cluster, for the `status` command. None where it could not look."""
    unseen: str | msgspec.UnsetType = msgspec.UNSET
    """Why it could not."""

    @property
    def exit_code(self) -> int:
        harmless = self.state in ("none", "done", "ended") or (
            self.state == "abandoned" and not (self.outage or self.suspended)
        )
        states = {each.state for each in self.transfers or ()} | (set() if harmless else {self.state})
        return FAILED if states - {"paused"} else PAUSED if states else CLEAN


def status_of(history: History, *, running: bool) -> Status:
    plan, journal = history.plan, history.run.journal
    attempts = journal.timeline()
    running = running and not history.run.finished
    # Each attempt starts from the first step, and its outcomes replace those of the attempt before.
    outcomes = {moment.step: moment for moment in attempts}
    steps = [
        StepStatus(name=step.name, state=moment.outcome, message=moment.message)
        if (moment := outcomes.get(step.name))
        else StepStatus(name=step.name, state="pending")
        for step in plan.steps
    ]
    last = attempts[-1] if attempts else None
    state = state_of(history.run, running=running)
    for step in steps:
        if running and last and step.name == last.step and step.state == "cut off":
            step.state = "running"
    particulars = history.procedure.particulars(history)
    status = Status(
        state=state,
        run=int(folder.name) if (folder := history.run.shelf.folder) else None,
        id=history.record.id if history.record else None,
        operation=plan.operation,
        path=particulars.path,
        cluster=plan.cluster,
        outage=particulars.outage,
        suspended=list(particulars.suspended),
        to_commit=particulars.to_commit,
        steps=steps,
        left=plan.left if isinstance(plan, RollbackPlan) else [],
    )
    if state in ("paused", "failed", "abandoned"):
        began = max((at for at, entry in enumerate(journal.entries) if entry.event == "started"), default=0)
        for entry in journal.entries[began:]:
            status.message = entry.message or status.message
            status.details = entry.data.get("lines", status.details)
            status.waiting = msgspec.convert(entry.data.get("waiting", []), list[ObjectId]) or status.waiting
    return status


def resume_command(invocation: Invocation, history: History) -> str:
    return invocation.suggest(*history.procedure.resume_words(history))


def next_command(invocation: Invocation, status: Status, history: History) -> str:
    if status.state == "running":
        return invocation.suggest(*history.words("status"))
    if still_open := history.left_open():
        return resume_command(invocation, still_open)
    if history.given_up:
        number = [] if history.record else ["--run", str(history.undoes)]
        return invocation.suggest(*history.words("rollback"), *number)
    if not history.run.finished:
        return resume_command(invocation, history)
    return invocation.suggest(*history.procedure.next_words(history))


def removal_command(invocation: Invocation, history: History) -> str | None:
    """None while a rollback may still need the backups."""
    words = history.procedure.particulars(history).backup_removal
    is_done = history.run.finished and not history.abandoned
    return shell("kubectl", *words, *invocation.cluster_flags) if words and is_done else None


def latest_status(invocation: Invocation, latest: History, *, running: bool) -> tuple[Status, History]:
    """With the run that it is of: the one before, if a rollback that was given up left that open."""
    undone = latest.undone() if latest.given_up else None
    resumed = undone and undone.run.journal.entries[-1].at > latest.run.journal.entries[-1].at
    history = undone if undone and (resumed or latest.left_open()) else latest
    status = status_of(history, running=running)
    status.next = next_command(invocation, status, history)
    status.remove_backups = removal_command(invocation, history)
    if history is not latest and not resumed:
        rollback = status_of(latest, running=False)
        status.outage = rollback.outage
        remark = (
            f"Its rollback{f', run {rollback.run},' * (not latest.record)} was given up: {rollback.message}"
        )
        if status.details:
            status.details.append(remark)
        else:
            status.message = f"{status.message} {remark}".strip()
    return status, history


def status_report(
    status: Status, procedure: Procedure | None, *, with_checks: bool = False, is_elsewhere: bool = False
) -> Report:
    """`with_checks` adds the verification, for a page that is kept as a record of the run."""

    def page(document: Json) -> Page:
        if procedure is None:
            return status_page.no_run(document)
        shown = status_page.page(document, procedure.noun, procedure.status_figures(document))
        if is_elsewhere:
            shown.verdict, shown.tone = f"This run is of another cluster. {shown.verdict}", "warn"
        if with_checks:
            checks = procedure.verification_page(document["verification"])
            shown.figures += checks.figures
            shown.sections += checks.sections
        return shown

    return Report(status, page, status.next, status.exit_code)
