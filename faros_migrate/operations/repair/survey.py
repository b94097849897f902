"""Reads what a repair is planned from, and asks whether the user may carry it out."""

from faros_migrate.engine.writes import FIRST_WITH_DRY_RUN
from faros_migrate.operations.repair.notices import blocker
from faros_migrate.operations.repair.outlook import Outlook
from faros_migrate.operations.repair.patching import patch_for
from faros_migrate.operations.repair.plan import RepairPlan, Request
from faros_migrate.operations.repair.planner import plan_repair
from faros_migrate.operations.repair.safety import Schedule
from faros_migrate.runs.cluster import identify
from faros_migrate.runs.notices import add_objections
from faros_migrate.runs.permissions import Permission, denied_permissions, needed_permissions
from faros_migrate.runs.plan import Plan, stamped
from namespacecheck.cluster.live import scan_all
from namespacecheck.dumps import read_dumps
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import ApiError
from namespacecheck.text import some

_ABOUT_BACKUPS = (
    "--relink takes a Velero backup, or the output of `kubectl get -o json` or `-o yaml`.",
    "It must hold the objects and their owners, from before the references were lost.",
)


def plan_from_cluster(client: Client, request: Request, lock_namespace: str) -> tuple[RepairPlan, Schedule]:
    backup = read_dumps(request.relink, advice=_ABOUT_BACKUPS) if request.relink else None
    cluster, snapshot = identify(client), scan_all(client)
    if not snapshot.gaps and (unknown := [n for n in request.namespaces if not snapshot.has_namespace(n)]):
        raise CannotTell(f"The cluster has no namespace {some(unknown)}. Check its spelling.")
    plan, safe = plan_repair(Outlook(snapshot), request, backup, cluster)
    check_permissions(client, plan, safe, lock_namespace)
    return stamped(plan), safe


def check_permissions(client: Client, plan: Plan, safe: Schedule, lock_namespace: str) -> None:
    """Adds a blocker to the plan if any is missing."""
    if not safe.repairs:
        return
    denied = denied_permissions(client, needed_permissions(plan, client.minor, lock_namespace))
    if denied and not (all(map(_only_for_admission, denied)) and _is_admitted(client, safe)):
        remedy = "Have those granted, or run this as a user who has the ClusterRole faros-migrate-repair."
        add_objections(plan, [blocker("missing-permission", f"You may not: {some(denied, 30)}.", [], remedy)])


def _only_for_admission(permission: Permission) -> bool:
    """The OwnerReferencesPermissionEnforcement plugin asks for these, and most clusters have it off."""
    return permission.subresource == "finalizers" or (permission.verb == "delete" and not permission.name)


def _is_admitted(client: Client, safe: Schedule) -> bool:
    if client.minor < FIRST_WITH_DRY_RUN:
        return False
    writes = [patch_for(safe.outcome, edit) for wave in safe.waves for edit in wave]
    for write in writes:
        write.body["metadata"].pop("resourceVersion")  # A conflict would come before admission, and hide it.
    try:
        client.each(lambda write: write.send(client, dry_run=True), writes)
    except ApiError:
        return False
    return True
