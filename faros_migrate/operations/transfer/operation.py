"""A transfer, as the shared commands see it."""

from faros_migrate.changes.pipes import as_stdin, files_among
from faros_migrate.operations.transfer import page, verification
from faros_migrate.operations.transfer.facts import Facts
from faros_migrate.operations.transfer.notices import NOTICES, blocker
from faros_migrate.operations.transfer.plan import Request, TransferPlan
from faros_migrate.operations.transfer.planner import plan_transfer
from faros_migrate.operations.transfer.procedure import TransferProcedure
from faros_migrate.operations.transfer.rollback import TransferRollback
from faros_migrate.operations.transfer.survey import gather
from faros_migrate.runs.context import Context
from faros_migrate.runs.history import History
from faros_migrate.runs.invocation import Invocation, as_flags
from faros_migrate.runs.notices import add_objections
from faros_migrate.runs.operation import Operation
from faros_migrate.runs.pages.plan import Outline
from faros_migrate.runs.permissions import denied_permissions, needed_permissions
from faros_migrate.runs.plan import Plan, stamped
from faros_migrate.runs.verification import Examined
from faros_migrate.runs.verifying import Inquiry
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client
from namespacecheck.objects import Json
from namespacecheck.text import some


class Transfer(TransferProcedure, Operation):
    noun = "transfer"
    plan_type = TransferPlan
    notices = NOTICES
    rollback = TransferRollback()
    why_stale = "the objects, their owners or their previews have changed"
    dry_run_shows_plan = True

    def replan(self, context: Context) -> tuple[Plan, object]:
        return plan_from_cluster(
            context.client, context.plan_as(TransferPlan).request, context.invocation, context.lock_namespace
        )

    def resume_words(self, history: History) -> list[str]:
        request = history.plan_as(TransferPlan).request
        # Once the run has begun the manifests have done their work, so nobody need pipe them in again.
        manifests = files_among(request.manifests) if history.run.wrote else as_stdin(request.manifests)
        options: Json = {"to": request.to, "namespace": request.namespace, "manifests": manifests}
        options |= {"remaining": files_among(request.remaining), "keep_records": request.keep_records}
        rendering = (
            []
            if history.run.wrote and not history.abandoned
            else [*request.chart, *as_flags({"checkout": request.checkout})]
        )
        return ["transfer", *request.subjects, *as_flags(options), *rendering]

    def next_words(self, history: History) -> list[str]:
        return self.resume_words(history) if history.abandoned else ["verify"]

    def examine(self, inquiry: Inquiry) -> Examined:
        if inquiry.history is None:
            raise CannotTell("A transfer can be verified only with its state directory.")
        return verification.examine(inquiry.client, inquiry.history, inquiry.accepted)

    def outline(self, plan: Json) -> Outline:
        return page.outline(plan)


OPERATION = Transfer()


def plan_from_cluster(
    client: Client, request: Request, invocation: Invocation, lock_namespace: str
) -> tuple[TransferPlan, Facts]:
    facts = gather(client, request, invocation)
    plan = plan_transfer(facts)
    needed = needed_permissions(plan, client.minor, lock_namespace) if plan.steps else []
    if denied := denied_permissions(client, needed):
        remedy = "Have those granted, or run this as a user who has the ClusterRole faros-migrate-transfer."
        add_objections(plan, [blocker("missing-permission", f"You may not: {some(denied, 30)}.", [], remedy)])
    return stamped(plan), facts
