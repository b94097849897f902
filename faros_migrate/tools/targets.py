"""The tools that objects can be given to."""

from faros_migrate.tools import helm, interface, kubectl, operators, others, releases
from faros_migrate.tools.argocd_target import ARGO_CD
from faros_migrate.tools.flux_target import FLUX
from faros_migrate.tools.helm_release_target import HELM_RELEASE
from faros_migrate.tools.helm_target import HELM
from faros_migrate.tools.kubectl_target import KUBECTL
from faros_migrate.tools.marks import Marks
from faros_migrate.tools.records import Records
from faros_migrate.tools.registry import SOURCES
from faros_migrate.tools.target import DeclaredTarget, Destination, Owner, Target, Tool
from namespacecheck.errors import CannotTell

TARGETS: dict[Tool, DeclaredTarget] = {"helm": HELM, "flux": FLUX, "argocd": ARGO_CD}
"""By the name that `handoff --to` takes."""
_BY_TOOL = {target.tool: target for target in (HELM, FLUX, HELM_RELEASE, ARGO_CD, KUBECTL)}


def can_be_given_objects(owner: interface.Owner) -> bool:
    return owner.tool in _BY_TOOL


def target_of(owner: interface.Owner) -> Target:
    if not can_be_given_objects(owner):
        raise CannotTell(
            f"Objects cannot be given to {owner}. Name an owner like one of these:",
            *(f"  {SOURCES[tool].example}" for tool in _BY_TOOL),
        )
    return _BY_TOOL[owner.tool]


def destination_of(owner: interface.Owner, records: Records) -> Destination:
    """The owner need not exist yet."""
    return target_of(owner).destination(owner, records)


def new_destination(owner: Owner) -> Destination:
    """For an owner that will be started from the files that its target writes."""
    target = TARGETS[owner.tool]
    return target.destination(interface.Owner(target.tool, owner.path), Records())


def promised_to(marks: Marks, to: Destination) -> list[interface.Owner]:
    """Another release, for which the object is stamped."""
    stamped = helm.stamped_for(marks)
    ours = to.stamp and to.stamp["annotations"].items() <= marks.annotations.items()
    return [stamped] if stamped and to.stamp and not ours else []


def replaces_hook(hook: Marks, to: Destination) -> bool:
    """Whether the owner's next apply runs that hook, and deletes the object that is there."""
    if to.release:
        return releases.is_replaced(
            hook, helm.Helm.default_hook_policy, "upgrade" if to.exists else "install"
        )
    events = hook.annotations.get(to.target.hook(hook), "").lower()
    return any(event in events for event in ("sync", "install", "upgrade"))


def is_by_hand(hold: interface.Hold) -> bool:
    """Whether nothing stands behind the claim that could take the object back or delete it."""
    return hold.owner.tool == kubectl.Kubectl.tool


def is_generating(hold: interface.Hold) -> bool:
    """Whether a controller makes the object from another one."""
    return hold.contends and hold.owner.tool == operators.Operator.tool


def applies_manifests(field_manager: str) -> bool:
    """As against a controller, which writes values of its own."""
    return field_manager.lower().startswith(others.TOOL_APPLIERS)
