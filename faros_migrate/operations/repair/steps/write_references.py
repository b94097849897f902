"""Patches the owner references of a plan, after judging them against the cluster as it is now."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator

from faros_migrate.engine.progress import Caveat, with_caveat
from faros_migrate.engine.writes import Write
from faros_migrate.operations.repair.notices import UNREPAIRED
from faros_migrate.operations.repair.outlook import Outlook
from faros_migrate.operations.repair.patching import Patcher, patch_for
from faros_migrate.operations.repair.plan import Repair, RepairPlan, RepairRollbackPlan
from faros_migrate.operations.repair.safety import Schedule, schedule
from faros_migrate.operations.repair.undoing import schedule_undoing
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.permissions import Permission
from faros_migrate.runs.plan import Plan
from faros_migrate.runs.step import Step
from namespacecheck.cluster.live import scan_all
from namespacecheck.errors import Problem
from namespacecheck.kube.client import Client
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import ObjectId
from namespacecheck.text import count, some

_FRUITLESS_ROUNDS = 3
_SHOWN = 5


def look_again(client: Client) -> Outlook:
    """The plan has told the orphans from those that the collector was about to delete anyway."""
    return Outlook(scan_all(client, await_collector=False))


def repairs_of(plan: Plan) -> list[Repair]:
    return plan.repairs if isinstance(plan, RepairPlan | RepairRollbackPlan) else []


def resources_for(now: Outlook, repairs: list[Repair]) -> list[Resource]:
    references = {each for repair in repairs for each in (repair.before, repair.after) if each}
    named = {now.index.kind_named_by(reference).resource for reference in references}
    owners = (repair.owner for repair in repairs if repair.owner.uid in now.index.by_uid)
    live = (now.index.by_uid[subject.uid].id for subject in (*(each.object for each in repairs), *owners))
    return sorted({*map(now.resource_of, live), *filter(None, named)})


class WriteReferences(Step, kw_only=True):
    resources: list[Resource]
    """Of the objects and their owners."""

    @abstractmethod
    def judge(self, now: Outlook, repairs: list[Repair]) -> Schedule: ...

    def permissions(self, plan: Plan, minor: int) -> Iterable[Permission]:
        resources = {(each.api_version, each.kind.lower()): each for each in self.resources}
        needs = {need for repair in repairs_of(plan) for need in _needs(repair)}
        return [
            Permission(verb, resource, namespace if resource.namespaced else "", subresource=subresource)
            for verb, api_version, kind, namespace, subresource in needs
            if (resource := resources.get((api_version, kind.lower())))
        ]

    def writes(self, view: View) -> list[Write]:
        safe = self.judge(look_again(view.client), repairs_of(view.plan))
        return [patch_for(safe.outcome, edit) for wave in safe.waves for edit in wave]

    def run(self, context: Context) -> str:
        repairs = repairs_of(context.plan)
        total, fruitless = len({repair.object for repair in repairs}), 0
        rejected: dict[ObjectId, str] = {}
        patched: set[ObjectId] = set()

        def sent(subject: ObjectId) -> None:
            patched.add(subject)
            context.progress.advance("patched", len(patched), total)

        safe = context.survey if isinstance(context.survey, Schedule) else None
        while True:
            due = [repair for repair in repairs if repair.object not in rejected]
            safe = safe or self.judge(look_again(context.client), due)
            if not safe.waves:
                break
            context.announce()
            patcher, so_far = Patcher(context.client, safe, sent), len(patched) + len(rejected)
            patcher.send()
            rejected |= patcher.rejected
            # Going on without an owner's patch may cost its children their references.
            if not (patcher.overtaken or patcher.rejected) or (
                rejected and UNREPAIRED not in context.accepted
            ):
                break
            fruitless = fruitless + 1 if len(patched) + len(rejected) == so_far else 0
            if fruitless == _FRUITLESS_ROUNDS:
                # The verification fails on what is still invalid, and names who writes it.
                changing = some(sorted(patcher.overtaken))
                return Caveat(f"left these objects, since they or their owners keep changing: {changing}")
            safe = None
        if rejected and UNREPAIRED not in context.accepted:
            raise Problem(
                f"The API server refused the patch of {count(len(rejected), 'object')}.",
                *(f"  {rejected[subject]}" for subject in sorted(rejected)[:_SHOWN]),
                f"Remove the cause. To go on without those, add --accept {UNREPAIRED}",
            )
        left = f". Left as it is: {some(safe.skipped, _SHOWN)}" if safe.skipped else ""
        done = f"patched {count(len(patched), 'object')}" if patched else "nothing is left to patch"
        return with_caveat(done, left)


def _needs(repair: Repair) -> Iterator[tuple[str, str, str, str, str]]:
    """Verb, apiVersion, kind, namespace and subresource, for the repair and for taking it back."""
    child, owner = repair.object, repair.owner
    # The OwnerReferencesPermissionEnforcement plugin asks for delete, and for the owner's finalizers.
    for verb in ("get", "patch", "delete"):
        yield verb, child.api_version, child.kind, child.namespace, ""
    yield "watch", child.api_version, child.kind, "", ""
    if repair.after:
        yield "get", owner.api_version, owner.kind, owner.namespace, ""
    for reference in (repair.before, repair.after):
        if reference and reference.block_owner_deletion:
            yield "update", reference.api_version, reference.kind, child.namespace, "finalizers"


class RepairReferences(WriteReferences, tag="repair-references", kw_only=True):
    def judge(self, now: Outlook, repairs: list[Repair]) -> Schedule:
        return schedule(now, repairs)


class RestoreReferences(WriteReferences, tag="restore-references", kw_only=True):
    def judge(self, now: Outlook, repairs: list[Repair]) -> Schedule:
        return schedule_undoing(now, repairs)
