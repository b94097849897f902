"""The controllers of a plan as they are in the cluster now, and scaling them."""

from collections.abc import Collection
from functools import partial

from faros_migrate.engine.writes import Write, patch
from faros_migrate.faros import pods
from faros_migrate.faros.controllers import RESOURCES, Controller
from faros_migrate.faros.plan import ControllerPlan, controllers_of
from faros_migrate.faros.running import Running, pods_of
from faros_migrate.faros.survey import get_controller
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.plan import Plan
from namespacecheck.errors import Problem
from namespacecheck.kube.client import Client
from namespacecheck.pages.wording import shorten

_SHOWN = 5


def live_controller(view: View, planned: ControllerPlan) -> Controller | None:
    """None only for a Deployment that the migration has yet to create, or has removed."""
    body = get_controller(view.client, planned.key)
    if body is None and (planned.manifest or not planned.replicas):
        return None
    if body is None:
        raise Problem(
            f"{planned} is gone, so this run cannot go on.",
            "If another Faros has replaced it, finish with `faros-migrate apply --state-dir NEW`.",
            "Otherwise create it again, from .controllers in the run's backup.json.",
        )
    controller = Controller(body, planned.container)
    if not controller.container_in(controller.pod_spec):
        raise Problem(f"{planned} no longer has the container {planned.container}.")
    return controller


def live_controllers(view: View) -> list[tuple[ControllerPlan, Controller]]:
    wanted = controllers_of(view.plan)
    found = view.client.each(partial(live_controller, view), wanted)
    return [(planned, live) for planned, live in zip(wanted, found, strict=True) if live]


def present_controllers(client: Client, plan: Plan) -> dict[str, Controller]:
    """By key. Unlike `live_controllers`, it takes them as they are, and leaves out any that is gone."""
    bodies = ((planned, get_controller(client, planned.key)) for planned in controllers_of(plan))
    return {planned.key: Controller(body, planned.container) for planned, body in bodies if body}


def signs_of_life(view: View, keys: Collection[str] | None = None) -> list[str]:
    """Each pod of these controllers, and each controller that may still make one."""
    signs: list[str] = []
    for planned, live in live_controllers(view):
        if keys is not None and planned.key not in keys:
            continue
        signs += map(pods.describe, pods_of(view.client, live))
        generation = live.body["metadata"].get("generation", 0)
        if live.setup.replicas:
            signs.append(f"{planned} was scaled up")
        elif live.body.get("status", {}).get("observedGeneration", generation) < generation:
            signs.append(f"the controller manager has not seen that {planned} is scaled down")
    return signs


def is_down(view: View) -> bool:
    """Whether no pod of the plan's controllers is at work, other than one that is about to be stopped."""
    present = present_controllers(view.client, view.plan).values()
    return not Running(view.client, [live for live in present if live.setup.replicas])


def which_run(view: View) -> list[str]:
    """A line for each of the plan's controllers that has replicas, up to a few."""
    lines = [f"  {c} runs {live.setup.image}." for c, live in live_controllers(view) if live.setup.replicas]
    return shorten(lines, _SHOWN)


def restore_replicas(context: Context) -> None:
    """Starts each controller again as the run found it."""
    context.converge(
        lambda: [
            scale(live, planned.before.replicas)
            for planned, live in live_controllers(context)
            if planned.before and planned.before.replicas and not live.setup.replicas
        ]
    )
    context.note(farosDown=not any(live.setup.replicas for _, live in live_controllers(context)))


def scale(live: Controller, replicas: int) -> Write:
    version, changes = live.body["metadata"]["resourceVersion"], {"spec": {"replicas": replicas}}
    return patch(RESOURCES[live.id.kind], live.id, version, changes, f"scale to {replicas}")
