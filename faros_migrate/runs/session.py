"""What the commands that write share: the state directory, the lock, the question and the run."""

import dataclasses
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from faros_migrate.engine import LOCK_NAMESPACE
from faros_migrate.engine.keeper import Workplace
from faros_migrate.engine.lease import lease_on
from faros_migrate.engine.lock import Lock, Taken, break_command
from faros_migrate.engine.record import TransferRecord
from faros_migrate.engine.state import StateDirectory
from faros_migrate.engine.store import Store
from faros_migrate.reports.output import Output, Report, confirm, remark
from faros_migrate.reports.progress import open_progress
from faros_migrate.runs import plan_file
from faros_migrate.runs.cluster import identify, refuse_other_cluster
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.dry_run import rehearse
from faros_migrate.runs.execution import Execution, Interrupted
from faros_migrate.runs.finding import RECORD_LOST, Found, find, latest_here
from faros_migrate.runs.history import Histories, History
from faros_migrate.runs.invocation import Invocation
from faros_migrate.runs.operation import Operations, Procedure, Rollback
from faros_migrate.runs.pages import dry_run as dry_run_page
from faros_migrate.runs.pages import plan as plan_page
from faros_migrate.runs.plan import Plan, RollbackPlan
from faros_migrate.runs.status import removal_command, resume_command, status_of, status_report
from faros_migrate.runs.verifying import accept_shown
from namespacecheck.errors import CLEAN, FAILED, CannotTell, Problem
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import Forbidden, Unavailable
from namespacecheck.objects import Json
from namespacecheck.pages.page import Page
from namespacecheck.text import shell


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
    watching: Callable[[Context], object] | None = None
    """With this, a run that waits for an owner tries again whenever what it returns has changed."""
    accepted: set[str] = field(init=False)
    state: StateDirectory = field(init=False)
    store: Store = field(init=False)
    """The state directory, until the session turns to a transfer. The rest is of that store."""
    histories: Histories = field(init=False)
    client: Client = field(init=False)
    lock: Lock = field(init=False)
    latest: History | None = field(init=False)

    @contextmanager
    def opened(self) -> Iterator["Session"]:
        """Holds the state directory, and releases the cluster's lock however the block ends."""
        self.accepted = set(self.invocation.accepted)
        self.store = self.state = self.invocation.open_state()
        self.histories = Histories(self.state, self.operations)
        with self.state.exclusive():
            self.latest = next(self.histories.in_effect(), None)
            here = latest_here(self.state, self.operations)
            self.client = self.invocation.connect()
            if here:
                refuse_other_cluster(
                    here.plan, identify(self.client), f"The state directory {self.state.path}"
                )
            used_before = here.lock_namespace if here else LOCK_NAMESPACE
            self.lock = Lock(self.client, self.state, self.invocation.lock_namespace or used_before)
            try:
                self._refuse_if_locked()
                yield self
            finally:
                self._release()

    def find(self, transfer: str | None) -> Found | None:
        return find(self.client, self.invocation, self.state, self.operations, transfer)

    def take_up(self, found: Found) -> None:
        """Turns to a transfer that has begun."""
        id = found.record.id
        if found.ending:
            raise CannotTell(found.ending, f"To see how it ended: {self.invocation.suggest('verify', id)}")
        if found.loss and RECORD_LOST not in self.accepted:
            raise CannotTell(
                found.loss,
                f"No object is lost, and {self.state.path} has a copy. To put that back and go on:",
                f"  {self.invocation.again()} {shell('--accept', RECORD_LOST)}",
            )
        self.turn_to(found.record)
        # Whoever was killed may have left the cluster's lock too, even at the very end.
        if not self.dry_run and (found.loss or lease_on(found.record.head)):
            found.record.open_for_writing()

    def turn_to(self, record: TransferRecord) -> None:
        """From here on the runs are that transfer's."""
        if (own := self.unfinished) and own.run.wrote:
            raise self.not_finished(own, "Or give this command another --state-dir.")
        record.work_in(Workplace(self.client, self.state, remark), self.lock.namespace)
        self._switch(record, self.invocation.lock_namespace or record.namespace)

    def turn_back(self) -> None:
        self._switch(self.state, self.lock.namespace)

    def _switch(self, store: Store, lock_namespace: str) -> None:
        self._release()
        self.store, self.histories = store, Histories(store, self.operations)
        self.latest = next(self.histories.in_effect(), None)
        self.lock = Lock(self.client, store, lock_namespace)

    @property
    def unfinished(self) -> History | None:
        return self.latest if self.latest and not self.latest.run.finished else None

    def view(self, plan: Plan, resumed: History | None = None) -> View:
        return View(self.client, plan, self.accepted, self.invocation, self.store, resumed=resumed)

    def not_finished(self, history: History, *advice: str) -> Problem:
        """The refusal to begin a run while another is open."""
        return Problem(
            f"{history.title[0].upper()}{history.title[1:]} is not finished.",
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

    def save(self, procedure: Procedure, plan: Plan, path: Path) -> int:
        """Ends a command that has --out."""
        for notice in [each for each in plan.blockers if each.id == "missing-permission"]:
            plan.blockers.remove(notice)  # Somebody else may apply it.
            plan.warnings.append(notice)
        plan_file.write(path, plan)
        following = (
            self.invocation.suggest("apply", str(path), *self.invocation.run_flags) if plan.steps else None
        )
        if plan.open_blockers(self.accepted):
            following = self.invocation.again()
        report = plan_report(procedure, plan, self.accepted, following)
        if plan.steps and not plan.open_blockers(self.accepted):
            applying = ["faros-migrate", "apply", str(path), *self.invocation.run_flags, "--yes"]
            report.rehearsal = self._rehearsal(procedure, applying)
        return self.output.show(report)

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
            return self._dry_run(procedure, plan)
        is_shown = self.output.is_for_people or not self.yes
        is_in_sight = is_shown and self.output.tell(dataclasses.replace(report(), is_final=self.yes))
        self.confirm(f"Begin the {procedure.noun}", None if is_in_sight else report())
        if isinstance(procedure, Rollback):
            with _validating() as advance:
                procedure.refuse_if_doomed(self.view(plan), advance)
        facts = {"accepted": sorted(self.accepted), "stranded": []}
        if self.latest:
            facts |= {"stranded": sorted(self.latest.stranded), **procedure.carried_over(self.latest)}
        run = self.store.begin(plan.as_stored(), **facts)
        context = self._context(History(run, self.operations))
        # While we waited for an answer, the cluster may have changed.
        context.survey = survey if self.yes else None
        context.writes_tried = isinstance(procedure, Rollback)
        self.output.leave_a_line()
        return self._run(context)

    def resume(self, history: History, amended: Plan | None = None) -> int:
        """`amended` stands in for the plan that the operation would bring up to date."""
        plan = amended or history.procedure.brought_up_to_date(self.client, history)
        if self.dry_run:
            self.accepted |= history.accepted
            return self._dry_run(history.procedure, plan, history)
        # The advice of the last stop has been followed by now.
        status = replace(status_of(history, running=False), details=[])
        is_as_expected = status.state == "paused" and not status.outage
        self.confirm(
            f"Resume {history.title}", None if is_as_expected else status_report(status, history.procedure)
        )
        self.store.open_for_writing()
        if plan != history.plan:
            history.amend(plan)
        accept_shown(self.client, history, self.accepted)
        if self.accepted - history.accepted:
            history.run.journal.append("noted", accepted=sorted(self.accepted))
        return self._run(self._context(history))

    def confirm(self, action: str, out_of_sight: Report | None) -> None:
        if not self.yes:
            confirm(action, f"context {self.client.context} at {self.client.server}", out_of_sight)

    def _dry_run(self, procedure: Procedure, plan: Plan, resumed: History | None = None) -> int:
        with _validating() as advance:
            result = rehearse(self.view(plan, resumed), self.lock, advance)
        again = self.invocation.again(without="--dry-run" if result.ok else None)
        report = Report(result, dry_run_page.page, again, CLEAN if result.ok else FAILED)
        report.rehearsal = self._rehearsal(procedure, self.invocation.unattended()) if result.ok else None
        if procedure.dry_run_shows_plan:
            page_of_plan = plan_report(procedure, plan, self.accepted).page
            report.beside = plan
            report.page = lambda document: dry_run_page.after_plan(page_of_plan(document), document)
        return self.output.show(report)

    def _rehearsal(self, procedure: Procedure, command: list[str]) -> str | None:
        flags = procedure.rehearse_flags
        return None if flags is None else self.invocation.rehearsal(flags, command)

    def _context(self, history: History) -> Context:
        if self.lock.namespace != history.lock_namespace:
            history.run.journal.append("noted", lockNamespace=self.lock.namespace)
        return Context(
            self.client,
            history.plan,
            history.accepted,
            self.invocation,
            self.store,
            history,
            open_progress(every_step=self.output.logs_every_step),
            self.timeout,
            self.lock.namespace,
        )

    def _run(self, context: Context) -> int:
        return Execution(context, self.lock, self.output, self.finishing, self.watching).run()

    def _refuse_if_locked(self) -> None:
        try:
            with suppress(Forbidden):  # Preflight reports that, with the other missing permissions.
                self.lock.refuse_if_taken()
        except Taken as taken:
            if not taken.transfer:  # That one is waited for.
                raise

    def _release(self) -> None:
        if self.dry_run:
            return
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
        try:
            if isinstance(self.store, TransferRecord):
                self.store.close()
        except Problem as problem:
            remark(
                f"The transfer's record may lack the end of this attempt, and its lock will lapse. {problem}"
            )
