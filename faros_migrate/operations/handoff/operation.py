"""A hand-over, as the shared commands see it."""

import msgspec

from faros_migrate.engine import LOCK_NAMESPACE
from faros_migrate.faros import pages
from faros_migrate.faros.installation import Installation
from faros_migrate.faros.operation import FarosOperation
from faros_migrate.faros.preflight.probing import probe
from faros_migrate.faros.survey import from_cluster
from faros_migrate.operations.handoff import page, selection, verification
from faros_migrate.operations.handoff.notices import NOTICES
from faros_migrate.operations.handoff.plan import HandoffPlan, Request
from faros_migrate.operations.handoff.planner import examine_handoff, manifest_digest, plan_handoff
from faros_migrate.operations.handoff.rollback import HandoffRollback
from faros_migrate.operations.handoff.survey import gather, read_subjects, with_present_controllers
from faros_migrate.runs.context import Context
from faros_migrate.runs.history import History
from faros_migrate.runs.invocation import as_flags
from faros_migrate.runs.pages.plan import Outline
from faros_migrate.runs.plan import Plan, stamped
from faros_migrate.runs.verification import Examined, Verification
from faros_migrate.runs.verifying import Inquiry
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client
from namespacecheck.objects import Json
from namespacecheck.pages.page import Page


class Handoff(FarosOperation):
    noun = "hand-over"
    plan_type = HandoffPlan
    notices = NOTICES
    rollback = HandoffRollback()
    why_stale = "the objects, their manifests or their previews have changed"
    dry_run_shows_plan = True

    def replan(self, context: Context) -> tuple[Plan, object]:
        return plan_from_cluster(context.client, context.plan_as(HandoffPlan).request, context.lock_namespace)

    def missed_by_plan(self, context: Context, installation: Installation, *, untouched: bool) -> list[str]:
        return outgrown(context.client, context.plan_as(HandoffPlan), installation, untouched=untouched)

    def brought_up_to_date(self, client: Client, history: History) -> Plan:
        return with_present_controllers(client, history)

    def resume_words(self, history: History) -> list[str]:
        options = msgspec.structs.asdict(history.plan_as(HandoffPlan).request)
        return ["handoff", options.pop("track"), *as_flags(options)]

    def next_words(self, history: History) -> list[str]:
        return self.resume_words(history) if history.abandoned else ["verify"]

    def examine(self, inquiry: Inquiry) -> Examined:
        if inquiry.history is None:
            raise CannotTell("A hand-over can be verified only with its state directory.")
        return verification.examine(inquiry.client, inquiry.history, inquiry.accepted)

    def remedy_words(self, result: Verification, history: History | None) -> list[str]:
        return []

    def outline(self, plan: Json) -> Outline:
        return pages.with_controllers(page.outline(plan), plan)

    def verification_page(self, result: Json) -> Page:
        return pages.verification_page(result, self.noun, compared="workload")


OPERATION = Handoff()


def plan_from_cluster(
    client: Client, request: Request, lock_namespace: str = LOCK_NAMESPACE
) -> tuple[HandoffPlan, Installation]:
    installation = from_cluster(client, request.faros)
    facts = gather(client, installation, request)
    plan = plan_handoff(installation, facts)
    deleted = {handed.tracked for handed in plan.objects}
    probed = probe(client, plan, installation, lock_namespace, applying=True, deleted=deleted)
    examine_handoff(plan, installation, facts, probed)
    return stamped(plan), installation


def outgrown(client: Client, plan: HandoffPlan, installation: Installation, *, untouched: bool) -> list[str]:
    """What Faros did between the preview and its stop. Unless `untouched`, we may have removed some."""
    held = selection.held_by(installation, plan.tracks)
    subjects, _ = read_subjects(client, held, [handed.resource for handed in plan.objects])
    now = {subject.tracked.path: manifest_digest(subject) for subject in subjects}
    then = {handed.tracked.path: handed for handed in plan.objects}
    needs = [f"{obj.id} is new" for obj in held if obj.id.path not in then]
    paths = {obj.id.path for obj in held}
    for path, handed in then.items():
        if path in paths and now.get(path) != handed.digest:
            needs.append(f"the manifest of {handed.object} has changed")
        elif path not in paths and untouched:
            needs.append(f"{handed.tracked} is gone")
    return needs
