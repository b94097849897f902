"""What a transfer and its rollback do in the same way."""

from faros_migrate.operations.transfer import backups, journal, page
from faros_migrate.runs.context import Context
from faros_migrate.runs.history import History
from faros_migrate.runs.operation import Particulars, Procedure
from faros_migrate.runs.pages import verification
from faros_migrate.runs.plan import Plan
from faros_migrate.runs.verification import Verification
from namespacecheck.kube.client import Client
from namespacecheck.objects import Json
from namespacecheck.pages.page import Figure, Page


class TransferProcedure(Procedure):
    def particulars(self, history: History) -> Particulars:
        transfer = history.undone() or history
        return Particulars(
            suspended=journal.suspended_for(history), backup_removal=backups.removal(transfer.run)
        )

    def carried_over(self, previous: History) -> Json:
        return {"frozen": suspended} if (suspended := journal.suspended(previous)) else {}

    def brought_up_to_date(self, client: Client, history: History) -> Plan:
        return history.plan

    def what_is_stopped(self, context: Context, *, abandoned: bool) -> list[str]:
        return [
            f"{each.object} is SUSPENDED, so its objects get no updates."
            for each in journal.suspended(context.history)
        ]

    def remedy_words(self, result: Verification, history: History | None) -> list[str]:
        return []

    def status_figures(self, status: Json) -> list[Figure]:
        return page.status_figures(status)

    def verification_page(self, result: Json) -> Page:
        title = f"{self.noun.capitalize()} verification"
        return verification.page(result, title, checked="object", compared="object")
