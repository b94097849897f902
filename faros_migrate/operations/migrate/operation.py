"""A migration, as the shared commands see it."""

from faros_migrate.faros import pages, verification
from faros_migrate.faros.controllers import Controller
from faros_migrate.faros.installation import Installation
from faros_migrate.faros.operation import FarosOperation, with_present_setups
from faros_migrate.faros.plan import controllers_of
from faros_migrate.faros.planned_controllers import present_controllers
from faros_migrate.faros.survey import find_controllers
from faros_migrate.operations.migrate import charts, page, planner, survey, to_commit
from faros_migrate.operations.migrate.git.page import with_edits
from faros_migrate.operations.migrate.git.verification import unapplied_tracks
from faros_migrate.operations.migrate.notices import NOTICES
from faros_migrate.operations.migrate.plan import MigrationPlan
from faros_migrate.operations.migrate.rollback import MigrationRollback
from faros_migrate.runs.context import Context
from faros_migrate.runs.history import History
from faros_migrate.runs.operation import Particulars
from faros_migrate.runs.pages.plan import Outline
from faros_migrate.runs.plan import Plan
from faros_migrate.runs.verification import Examined
from faros_migrate.runs.verifying import Inquiry
from namespacecheck.kube.client import Client
from namespacecheck.objects import Json


class Migration(FarosOperation):
    noun = "migration"
    plan_type = MigrationPlan
    notices = NOTICES
    rollback = MigrationRollback()
    why_stale = "the tracked objects now need another path or other tracks"
    dry_run_shows_plan = False

    def replan(self, context: Context) -> tuple[Plan, object]:
        request = survey.Request.behind(context.plan_as(MigrationPlan), context.invocation.checkout)
        return survey.plan_from_cluster(
            context.client, request, context.history.stranded, context.lock_namespace, applying=True
        )

    def missed_by_plan(self, context: Context, installation: Installation, *, untouched: bool) -> list[str]:
        return planner.outgrown(context.plan_as(MigrationPlan), installation)

    def particulars(self, history: History) -> Particulars:
        return (
            super()
            .particulars(history)
            ._replace(path=history.plan_as(MigrationPlan).path, to_commit=to_commit.folder_of(history))
        )

    def brought_up_to_date(self, client: Client, history: History) -> Plan:
        return with_present_setups(client, history, history.plan_as(MigrationPlan))

    def resume_words(self, history: History) -> list[str]:
        return ["apply"]

    def next_words(self, history: History) -> list[str]:
        return ["plan" if history.abandoned else "verify"]

    def examine(self, inquiry: Inquiry) -> Examined:
        found = verification.examine(inquiry)
        if inquiry.everything:
            found.checks += charts.check(charts.find_released(inquiry.client, _controllers(inquiry)))
        if inquiry.history:
            found.checks += unapplied_tracks(inquiry, inquiry.history.plan, lambda edit: edit.target)
        return found

    def outline(self, plan: Json) -> Outline:
        return with_edits(pages.with_controllers(page.outline(plan), plan), plan)


def _controllers(inquiry: Inquiry) -> list[Controller]:
    """Those that run Faros 0.7. Of any other, a check fails already."""
    if inquiry.history and controllers_of(inquiry.history.plan):
        found = list(present_controllers(inquiry.client, inquiry.history.plan).values())
    else:
        found = find_controllers(inquiry.client, inquiry.controllers)[0]
    return [controller for controller in found if controller.duties.modern]


OPERATION = Migration()
