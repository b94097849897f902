"""What the commands that write share: the state directory, the lock, the question and the run."""

import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from faros_migrate.engine import LOCK_NAMESPACE
from faros_migrate.engine.lock import Lock, break_command
from faros_migrate.engine.runner import Abandoned, Task, run_tasks
from faros_migrate.engine.state import StateDirectory
from faros_migrate.reports.output import Output, Report, confirm, remark
from faros_migrate.reports.page import Page
from faros_migrate.reports.progress import open_progress
from faros_migrate.runs.cluster import identify, refuse_other_cluster
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.dry_run import rehearse
from faros_migrate.runs.history import Histories, History
from faros_migrate.runs.invocation import Invocation
from faros_migrate.runs.operation import Operations, Procedure, Rollback
from faros_migrate.runs.pages import dry_run as dry_run_page
from faros_migrate.runs.pages import plan as plan_page
from faros_migrate.runs.plan import Plan, RollbackPlan
from faros_migrate.runs.status import next_command, removal_command, resume_command, status_of, status_report
from faros_migrate.runs.step import Step
from faros_migrate.runs.verifying import accept_shown, with_history
from namespacecheck.errors import CANNOT_TELL, CLEAN, FAILED, INTERRUPTED, Problem
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import ApiError, Forbidden, Unavailable
from namespacecheck.objects import Json
from namespacecheck.text import shell


class Interrupted(Problem):
    exit_code = INTERRUPTED


def plan_report(
    procedure: Procedure, plan: Plan, accepted: Collection[str], next_command: str | None = None
) -> Report:
    def page(document: Json) -> Page:
        return plan_page.page(document, procedure.outline(document), accepted)

    return Report(plan, page, next_command, FAILED if plan.open_blockers(accepted) else CLEAN)


@contextmanager
def _validating() -> Iterator[Callable[[int, int], None]]:
    progress = open_progress()
    progress.begin("dry-run", "Have the server validate each write", 1, 1)
    try:
        yield partial(progress.advance, "sent")
    finally:
        progress.end("nothing was changed")


@dataclass
class Session:
    invocation: Invocation
    operations: Operations
    output: Output
    yes: bool
    dry_run: bool
    timeout: float
    finishing: Callable[[Context], None] | None = None
    """Ends the last step of a run, with work that is no step since it changes no cluster and no plan."""
    accepted: set[str] = field(init=False)
    state: StateDirectory = field(init=False)
    histories: Histories = field(init=False)
    client: Client = field(init=False)
    lock: Lock = field(init=False)
    latest: History | None = field(init=False)

    @contextmanager
    def opened(self) -> Iterator["Session"]:
        """Holds the state directory, and releases the cluster's lock however the block ends."""
        self.accepted = set(self.invocation.accepted)
        self.state = self.invocation.open_state()
        self.histories = Histories(self.state, self.operations)
        with self.state.exclusive():
            self.latest = next(self.histories.in_effect(), None)
            self.client = self.invocation.connect()
            if self.latest:
                source = f"The state directory {self.state.path}"
                refuse_other_cluster(self.latest.plan, identify(self.client), source)
            used_before = self.latest.lock_namespace if self.latest else LOCK_NAMESPACE
            self.lock = Lock(self.client, self.state, self.invocation.lock_namespace or used_before)
            try:
                with suppress(Forbidden):  # Preflight reports that, with the other missing permissions.
                    self.lock.refuse_if_taken()
                yield self
            finally:
                if not self.dry_run:
                    self._release()

    @property
    def unfinished(self) -> History | None:
        return self.latest if self.latest and not self.latest.run.finished else None

    def view(self, plan: Plan, resumed: History | None = None) -> View:
        return View(self.client, plan, self.accepted, self.invocation, resumed=resumed)

    def not_finished(self, history: History, *advice: str) -> Problem:
        """The refusal to begin a run while another is open."""
        return Problem(
            f"Run {history.run.number} ({history.plan.operation}) is not finished.",
            f"Finish it first: {resume_command(self.invocation, history)}",
            *advice,
        )

    def show_status(self, history: History, next_command: str | None, message: str = "") -> int:
        """Ends a command that has nothing to do."""
        status = status_of(history, running=False)
        status.message, status.next = message or status.message, next_command
        status.remove_backups = removal_command(self.invocation, history)
        self.output.show(status_report(status, history.procedure))
        return CLEAN

    def begin(self, procedure: Procedure, plan: Plan, survey: object = None) -> int:
        """Starts a new run. `survey` is what the plan has just been made from, and checked against."""
        report = partial(plan_report, procedure, plan, self.accepted)
        if plan.open_blockers(self.accepted):
            following = self.invocation.again()
            if isinstance(plan, RollbackPlan) and plan.retry_with is not None:
                following += "".join(f" {shell(word)}" for word in plan.retry_with)
            # No rerun mends any other rollback that is refused: the way on is the run that it would undo.
            elif (
                self.latest
                and isinstance(procedure, Rollback)
                and not all(n.acceptable for n in plan.blockers)
            ):
                following = resume_command(self.invocation, self.latest)
                if self.latest.run.finished and isinstance(plan, RollbackPlan) and plan.instead:
                    following = self.invocation.suggest(*plan.instead)
            return self.output.show(report(following))
        if not plan.steps:
            return self.output.show(report(self.invocation.suggest("verify")))
        if self.dry_run:
            return self._rehearse(procedure, plan)
        if self.output.is_for_people or not self.yes:
            self.output.tell(report())
        self._confirm(f"Run these {len(plan.steps)} steps", report())
        if isinstance(procedure, Rollback):
            with _validating() as advance:
                procedure.refuse_if_doomed(self.view(plan), advance)
        facts = {"accepted": sorted(self.accepted), "stranded": []}
        if self.latest:
            facts |= {"stranded": sorted(self.latest.stranded), **procedure.carried_over(self.latest)}
        run = self.state.begin(plan.as_stored(), **facts)
        context = self._context(History(run, self.operations))
        # While we waited for an answer, the cluster may have changed.
        context.survey = survey if self.yes else None
        context.writes_tried = isinstance(procedure, Rollback)
        return self._run(context)

    def resume(self, history: History, amended: Plan | None = None) -> int:
        """`amended` stands in for the plan that the operation would bring up to date."""
        plan = amended or history.procedure.brought_up_to_date(self.client, history)
        if self.dry_run:
            self.accepted |= history.accepted
            return self._rehearse(history.procedure, plan, history)
        # The advice of the last stop has been followed by now.
        last = status_report(replace(status_of(history, running=False), details=[]), history.procedure)
        if not self.yes:
            self.output.tell(last, stderr=True)
        self._confirm(f"Resume run {history.run.number} ({history.plan.operation})", last)
        self.state.upgrade()
        if plan != history.plan:
            history.amend(plan)
        accept_shown(self.client, history, self.accepted)
        if self.accepted - history.accepted:
            history.run.journal.append("noted", accepted=sorted(self.accepted))
        return self._run(self._context(history))

    def _confirm(self, action: str, shown: Report) -> None:
        if not self.yes:
            confirm(action, f"context {self.client.context} at {self.client.server}", shown)

    def _rehearse(self, procedure: Procedure, plan: Plan, resumed: History | None = None) -> int:
        with _validating() as advance:
            result = rehearse(self.view(plan, resumed), self.lock, advance)
        again = self.invocation.again(without="--dry-run" if result.ok else None)
        report = Report(result, dry_run_page.page, again, CLEAN if result.ok else FAILED)
        if procedure.dry_run_shows_plan:
            page_of_plan = plan_report(procedure, plan, self.accepted).page
            report.beside = plan
            report.page = lambda document: dry_run_page.after_plan(page_of_plan(document), document)
        return self.output.show(report)

    def _context(self, history: History) -> Context:
        if self.lock.namespace != history.lock_namespace:
            history.run.journal.append("noted", lockNamespace=self.lock.namespace)
        return Context(
            self.client,
            history.plan,
            history.accepted,
            self.invocation,
            history,
            open_progress(),
            self.timeout,
            self.lock.namespace,
        )

    def _run(self, context: Context) -> int:
        def work(step: Step) -> str:
            context.step = step.name
            if step.needs_lock:
                self.lock.hold()
            outcome = step.run(context)
            if self.finishing and step is context.plan.steps[-1]:
                self.finishing(context)
            return outcome

        tasks = [Task(step.name, step.summary, partial(work, step)) for step in context.plan.steps]
        try:
            run_tasks(tasks, context.history.run.journal, context.progress)
        except KeyboardInterrupt:
            raise self._stopped(context, Interrupted("Interrupted.")) from None
        except Problem as problem:
            if isinstance(problem, ApiError):  # A failed step, whatever it could not reach.
                problem.exit_code = FAILED
            self._stopped(context, problem)
            raise
        self._show_outcome(context)
        return CANNOT_TELL if context.verification and not context.verification.complete else CLEAN

    def _stopped(self, context: Context, problem: Problem) -> Problem:
        history, abandoned = context.history, isinstance(problem, Abandoned)
        if isinstance(problem, Unavailable | Interrupted):
            self.client.transport.hurry()
        lines = history.procedure.what_is_stopped(context, abandoned=abandoned)
        if not self.output.is_for_people or context.verification:
            self._show_outcome(context)
        if not abandoned:
            lines.append(f"To go on:   {resume_command(self.invocation, history)}")
            if history.run.wrote and not history.undoes:
                lines.append(f"To go back: {self.invocation.suggest('rollback')}")
        elif undone := history.undone() if lines else history.left_open():
            lines.append(f"To go on:   {resume_command(self.invocation, undone)}")
        for line in lines:
            problem.add_note(line)
        return problem

    def _show_outcome(self, context: Context) -> None:
        history, finished = context.history, context.history.run.finished
        status = status_of(history, running=False)
        status.next = next_command(self.invocation, status, history)
        status.remove_backups = removal_command(self.invocation, history)
        if context.verification:
            status.verification = with_history(context.verification, history)
            status.verification.remove_backups = status.remove_backups
        self.output.leave_a_line()
        if self.output.is_data or not status.verification:
            self.output.show(status_report(status, history.procedure))
        elif history.undoes and finished:
            # A rollback checks only UIDs, so "verified" at the top would claim too much.
            with_checks = not self.output.is_for_people
            self.output.show(status_report(status, history.procedure, with_checks=with_checks))
        else:
            page = history.procedure.verification_page
            self.output.show(Report(status.verification, page, status.next if finished else None))

    def _release(self) -> None:
        if isinstance(sys.exception(), Unavailable | Interrupted | KeyboardInterrupt):
            self.client.transport.hurry()
        try:
            self.lock.release()
        except Problem as problem:
            if not isinstance(problem, Forbidden) or self.lock.held:
                by_hand = break_command(self.lock.namespace)
                message = (
                    f"The lock may still be held. {problem} Running this again takes it back, or: {by_hand}"
                )
                remark(message)
