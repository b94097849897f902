"""The rollback of an operation on Faros. Each operation adds what only it has done."""

from collections.abc import Callable

from faros_migrate.faros import pages, verification
from faros_migrate.faros.installation import Installation
from faros_migrate.faros.journal import backup_of
from faros_migrate.faros.operation import FarosProcedure, with_present_setups
from faros_migrate.faros.plan import FarosPlan, FarosRollbackPlan
from faros_migrate.faros.planned_controllers import live_controllers
from faros_migrate.faros.steps.scale_down import refuse_rejected
from faros_migrate.faros.survey import list_tracks
from faros_migrate.faros.undoing import Undoing
from faros_migrate.runs.cluster import identify
from faros_migrate.runs.context import View
from faros_migrate.runs.history import History
from faros_migrate.runs.operation import Rollback
from faros_migrate.runs.pages.plan import Outline
from faros_migrate.runs.plan import Plan
from faros_migrate.runs.session import Session
from faros_migrate.runs.verification import Examined
from faros_migrate.runs.verifying import Inquiry
from namespacecheck.analysis.snapshot import Snapshot
from namespacecheck.kube.client import Client
from namespacecheck.objects import Json


class FarosRollback(FarosProcedure, Rollback):
    noun = "rollback"
    plan_type = FarosRollbackPlan
    inherits = frozenset({"other-faros", "unhealthy-track"})
    dry_run_shows_plan = False

    def undoing(self, session: Session, done: History, plan: FarosPlan) -> Undoing:
        client, backup = session.client, backup_of(done)
        if backup is None:
            raise done.run.journal.damaged("it records writes, but no backup")
        controllers = [live for _, live in live_controllers(session.view(plan))]
        snapshot = Snapshot(list_tracks(client), set(), minor=client.minor, live=True)
        return Undoing(
            plan, done.run.number, backup, Installation(snapshot, controllers, cluster=identify(client))
        )

    def refuse_if_doomed(self, view: View, advance: Callable[[int, int], None]) -> None:
        refuse_rejected(view, advance)

    def brought_up_to_date(self, client: Client, history: History) -> Plan:
        return with_present_setups(client, history, history.plan_as(FarosRollbackPlan))

    def resume_words(self, history: History) -> list[str]:
        """A migration follows one that has restored everything, but declines to start the old Faros."""
        last = [(moment.step, moment.outcome) for moment in history.run.journal.timeline()[-1:]]
        return ["apply" if last == [("start-faros", "paused")] else "rollback"]

    def next_words(self, history: History) -> list[str]:
        return ["plan"]

    def examine(self, inquiry: Inquiry) -> Examined:
        return verification.examine(inquiry)

    def outline(self, plan: Json) -> Outline:
        return pages.with_controllers(pages.rollback_outline(plan), plan)
