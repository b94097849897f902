"""Can Faros be stopped, and will it come back as planned?"""

from collections.abc import Iterator

from faros_migrate.faros.controllers import Controller
from faros_migrate.faros.notices import blocker, warning
from faros_migrate.faros.plan import FarosPlan
from faros_migrate.faros.preflight.given import PreflightInput
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.runs.notices import Objection
from faros_migrate.tools.registry import RECONCILERS, TOOLS
from namespacecheck import faros
from namespacecheck.objects import ObjectId
from namespacecheck.text import shell, some


def presence(given: PreflightInput[FarosPlan]) -> Iterator[Objection]:
    installation = given.ownership.installation
    if not installation.controllers and given.probe:
        yield blocker(
            "no-controller",
            "No Faros controller was found among the Deployments and StatefulSets.",
            [],
            "Name it with --faros KIND/NAMESPACE/NAME.",
        )
    elif not installation.controllers:
        yield warning(
            "no-controller",
            "The dumps hold no Faros controller. This plan is a report: it cannot be applied.",
            [],
            "Add `kubectl get deployments,statefulsets -A -o json` to the dumps, or plan from the cluster.",
        )
    if running := [controller.id for controller in installation.unnamed if controller.setup.replicas]:
        yield blocker(
            "other-faros",
            f"--faros leaves out {some(running)}, which would keep running and own stripped objects again.",
            running,
            "Name each Faros with --faros, or leave the flag out.",
        )


def interference(given: PreflightInput[FarosPlan]) -> Iterator[Objection]:
    """Whatever would undo the scale-down or the new flags."""
    for controller in given.ownership.installation.controllers:
        yield from _managers(controller, given)
        yield from _rollout(controller)
        for scaler in given.probe.autoscalers if given.probe else []:
            target, metadata = scaler["spec"]["scaleTargetRef"], scaler["metadata"]
            if (target["kind"], metadata["namespace"], target["name"]) == (
                controller.id.kind,
                controller.id.namespace,
                controller.id.name,
            ):
                yield blocker(
                    "autoscaler",
                    f"HorizontalPodAutoscaler {metadata['namespace']}/{metadata['name']} sets the replicas "
                    f"of {controller.id}, and could undo the scale-down.",
                    [controller.id],
                    "Delete the autoscaler for the window, and create it again afterwards.",
                )
    if given.probe and given.probe.taken:
        yield blocker(
            "name-taken",
            f"The plan creates {some(given.probe.taken)} for the ClusterGitTracks, but that name is taken.",
            given.probe.taken,
            "If that is a Faros, name it with --faros. Otherwise rename it.",
        )


def release_command(workload: ObjectId) -> str:
    """Deletes a workload's tracked object, and keeps the workload."""
    name = faros.tracked_name(workload)
    return shell("kubectl", "delete", "gittrackobject", "-n", workload.namespace, name, "--cascade=false")


def _managers(controller: Controller, given: PreflightInput[FarosPlan]) -> Iterator[Objection]:
    identity = controller.id
    tracked_name = faros.tracked_name(identity)
    tracked = [
        obj.id
        for obj in given.ownership.installation.tracked
        if obj.id.name == tracked_name and obj.id.namespace == identity.namespace
    ]
    if tracked or any(faros.is_tracked(ref) for ref in faros.reduce_whole(controller.body).owners):
        yield blocker(
            "self-managed",
            f"Faros manages its own controller {identity} from git, and would undo the scale-down "
            "and the flags.",
            [identity, *tracked],
            f"Commit `replicas: 0` for it. When its pods are gone, run `{release_command(identity)}`. "
            "Plan again, commit that plan's image, flags and replicas, and apply it. Do not remove the file: "
            "that would delete the controller.",
        )
    records = given.probe.records if given.probe else given.ownership.installation.dumped_records
    for hold in records.writers(ObjectMeta.of(controller.body)):
        if hold.owner.tool in RECONCILERS - {"faros"}:
            yield blocker(
                "controller-managed",
                f"{identity} is managed by {hold.owner.tool} {hold.name}, which would undo the scale-down "
                "or the flags.",
                [identity],
                f"{TOOLS[hold.owner.tool].how_to_suspend} Give it the planned image and flags before it runs "
                "again. Then accept this.",
            )


def _rollout(controller: Controller) -> Iterator[Objection]:
    identity, spec = controller.id, controller.body["spec"]
    if spec.get("paused"):
        resume = shell("kubectl", "rollout", "resume", "-n", identity.namespace, f"deploy/{identity.name}")
        yield blocker(
            "paused-deployment",
            f"{identity} is paused, so scaling it up would start the old Faros.",
            [identity],
            f"Run `{resume}`.",
        )
    if partition := ((spec.get("updateStrategy") or {}).get("rollingUpdate") or {}).get("partition"):
        yield blocker(
            "update-partition",
            f"{identity} has the update partition {partition}, so scaling it up would start the old Faros.",
            [identity],
            "Set spec.updateStrategy.rollingUpdate.partition to 0.",
        )
