"""What the operations on Faros and their rollbacks do in the same way."""

from abc import abstractmethod
from contextlib import suppress
from typing import TypeVar

from msgspec.structs import replace

from faros_migrate.faros import journal, pages
from faros_migrate.faros.edits import with_present_setup
from faros_migrate.faros.installation import Installation
from faros_migrate.faros.plan import FarosPlan, FarosRollbackPlan, controllers_of
from faros_migrate.faros.planned_controllers import is_down, present_controllers, which_run
from faros_migrate.runs.context import Context
from faros_migrate.runs.history import History
from faros_migrate.runs.operation import Operation, Particulars, Procedure
from faros_migrate.runs.verification import Verification
from namespacecheck.errors import Problem
from namespacecheck.kube.client import Client
from namespacecheck.objects import Json
from namespacecheck.pages.page import Figure, Page
from namespacecheck.text import count

P = TypeVar("P", bound=FarosPlan | FarosRollbackPlan)


class FarosProcedure(Procedure):
    def particulars(self, history: History) -> Particulars:
        adopted_at = journal.adopted_at(history)
        return Particulars(
            outage=journal.faros_down(history),
            downtime_seconds=journal.seconds_since_stop(history, adopted_at),
            adopted_at=adopted_at,
            caught_up_seconds=journal.seconds_since_stop(history, journal.caught_up_at(history)),
        )

    def carried_over(self, previous: History) -> Json:
        return {"farosDown": True} if journal.faros_down(previous) else {}

    def what_is_stopped(self, context: Context, *, abandoned: bool) -> list[str]:
        history, running = context.history, []
        # Another run, or a person, may have scaled it. With no answer, the journal's last word stands.
        if not abandoned:  # Then Faros has only just got its replicas back.
            with suppress(Problem):
                down = bool(controllers_of(context.plan)) and is_down(context)
                if down != journal.faros_down(history):
                    context.note(farosDown=down)
                running = [] if down else which_run(context)
        if journal.faros_down(history):
            return ["Faros is DOWN: workloads keep running, but get no updates from git."]
        if abandoned:
            return []
        if not journal.was_stopped(history):
            return ["Faros has not been stopped.", *running]
        return ["Faros has been started again.", *running, *_how_far_adopted(context)]

    def remedy_words(self, result: Verification, history: History | None) -> list[str]:
        mendable = any(check.name not in ("uids", "complete") and not check.ok for check in result.checks)
        return ["plan"] if mendable else []

    def status_figures(self, status: Json) -> list[Figure]:
        down = Figure("Faros", "Down", "Workloads keep running, but get no updates from git.", "bad")
        return [down] if status["farosDown"] else []

    def verification_page(self, result: Json) -> Page:
        return pages.verification_page(result, self.noun)


class FarosOperation(FarosProcedure, Operation):
    @abstractmethod
    def missed_by_plan(self, context: Context, installation: Installation, *, untouched: bool) -> list[str]:
        """What Faros did between the plan and its stop. Unless `untouched`, the run has changed some too."""


def _how_far_adopted(context: Context) -> list[str]:
    if not (adopted := context.take(journal.Adopted)):
        awaits = any(step.name == "await-adoption" for step in context.plan.steps)
        return ["This command had not yet looked at how far adoption has come."] if awaits else []
    line = f"Adoption: {adopted.owned:,} of {count(adopted.total, 'tracked object')} had an owner."
    if adopted.owned == adopted.total and not journal.caught_up_at(context.history):
        return [line, "Faros has not been seen to catch up, so it may not repair drift yet."]
    return [line]


def with_present_setups(client: Client, history: History, plan: P) -> P:
    """Once the run has started Faros, the operator may have mended or tuned it."""
    if not history.run.journal.has("writing", "start-faros"):
        return plan
    live = present_controllers(client, plan)
    present = [with_present_setup(planned, live.get(planned.key)) for planned in controllers_of(plan)]
    return replace(plan, controllers=present)
