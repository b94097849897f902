"""A transfer, as the shared commands see it."""

from faros_migrate.changes.pipes import as_stdin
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
from faros_migrate.runs.permissions import Permission, denied_permissions, needed_permissions
from faros_migrate.runs.plan import Plan, stamped
from faros_migrate.runs.preflight import stale
from faros_migrate.runs.verification import Examined
from faros_migrate.runs.verifying import Inquiry
from faros_migrate.tools.registry import TOOLS
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import ApiError
from namespacecheck.kube.resource import SECRET
from namespacecheck.objects import Json
from namespacecheck.text import some


class Transfer(TransferProcedure, Operation):
    noun = "transfer"
    plan_type = TransferPlan
    notices = NOTICES
    rollback = TransferRollback()
    why_stale = "the objects, their owners or their previews have changed"
    dry_run_shows_plan = True
    rehearse_flags = ()

    def worth_rehearsing(self, history: History) -> list[str]:
        staying = (
            side.owner for side in history.plan_as(TransferPlan).move.old if not (side.retire or side.unseen)
        )
        return next(filter(None, (TOOLS[owner.tool].removal(owner) for owner in staying)), [])

    def replan(self, context: Context) -> tuple[Plan, object]:
        return plan_again(
            context.client, context.plan_as(TransferPlan), context.invocation, context.lock_namespace
        )

    def resume_words(self, history: History) -> list[str]:
        return ["resume", history.plan.id]

    def next_words(self, history: History) -> list[str]:
        if not history.abandoned:
            return history.words("verify")
        request = history.plan_as(TransferPlan).request
        options: Json = {"to": request.to, "namespace": request.namespace, "checkout": request.checkout}
        options |= {"manifests": as_stdin(request.manifests), "keep_records": request.keep_records}
        return ["transfer", *request.subjects, *as_flags(options), *request.chart]

    def examine(self, inquiry: Inquiry) -> Examined:
        assert inquiry.history, "verify takes the operation from a run"
        return verification.examine(inquiry.client, inquiry.history, inquiry.accepted)

    def outline(self, plan: Json) -> Outline:
        return page.outline(plan)


OPERATION = Transfer()


def plan_from_cluster(
    client: Client,
    request: Request,
    invocation: Invocation,
    lock_namespace: str,
    approved: TransferPlan | None = None,
) -> tuple[TransferPlan, Facts]:
    facts = gather(client, request, invocation, lock_namespace, approved)
    plan = plan_transfer(facts)
    needed = [
        *needed_permissions(plan, client.minor, lock_namespace),
        *(Permission(verb, SECRET, lock_namespace) for verb in ("create", "get", "list", "patch")),
    ]
    if denied := denied_permissions(client, needed if plan.steps else []):
        remedy = "Have those granted, or run this as a user who has the ClusterRole faros-migrate-transfer."
        add_objections(plan, [blocker("missing-permission", f"You may not: {some(denied, 30)}.", [], remedy)])
    return stamped(plan), facts


def plan_again(
    client: Client, approved: TransferPlan, invocation: Invocation, lock_namespace: str
) -> tuple[TransferPlan, Facts]:
    """Needs no manifests, so it holds only if its pins are those of `approved`."""
    try:
        plan, facts = plan_from_cluster(client, approved.request, invocation, lock_namespace, approved)
    except ApiError:
        raise
    except CannotTell as error:  # What the request names was there when it was planned.
        raise stale(str(error).removesuffix(".")) from error
    plan.created_at = approved.created_at
    return plan, facts
