"""A Faros that a Helm release installed. Its next upgrade puts the chart's image and flags back."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from faros_migrate.faros.controllers import Controller, Setup, duties_of
from faros_migrate.faros.plan import ControllerPlan
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.operations.migrate.notices import warning
from faros_migrate.releases.history import History, UnreadableRecord
from faros_migrate.releases.metadata import release_named_by
from faros_migrate.releases.records import selector
from faros_migrate.reports.masking import masked_document
from faros_migrate.runs.notices import Objection
from faros_migrate.runs.permissions import Permission, denied_permissions
from faros_migrate.runs.verification import Check, judge
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import ApiError
from namespacecheck.kube.resource import CONFIG_MAP, SECRET
from namespacecheck.objects import Json
from namespacecheck.text import shell


class Rendered(NamedTuple):
    """An object as the chart of a release rendered it, which is what the next upgrade starts from."""

    release: str
    manifest: Json | None
    """None where the object names the release, but its record could not be read."""


Released = list[tuple[Controller, Rendered]]


def find_released(client: Client | None, controllers: Sequence[Controller]) -> Released:
    """With no client, as for dumps, only Helm's annotations on a controller speak."""
    records = _records(client) if client and controllers else None
    histories = None if records is None else History.of_each_release(records)
    return [
        (each, found) for each in controllers if (found := _rendered(ObjectMeta.of(each.body), histories))
    ]


def warnings(released: Released, planned: Sequence[ControllerPlan]) -> Iterator[Objection]:
    setups = {controller.key: controller.after for controller in planned}
    for controller, found in released:
        if _would_undo(controller, found, setups[controller.key]):
            yield warning(
                "helm-release",
                f"{controller.id} comes from the Helm release {found.release}. Its next upgrade puts "
                "the old image and flags back, and the old Faros serves no ClusterGitTrack.",
                [controller.id],
                f"Do not upgrade it during the window. {_advice(setups[controller.key])}",
            )


def check(released: Released) -> list[Check]:
    """A warning, for as long as a release holds what the migration has replaced."""
    stale = [(each, found) for each, found in released if _would_undo(each, found, each.setup)]
    message = " ".join(
        (
            f"The Helm release {found.release} still holds the old image or flags of {each.id}, and its "
            "next upgrade would put them back. "
            if found.manifest
            else f"The record of the Helm release {found.release} cannot be read, so it may still hold "
            f"the old image or flags of {each.id}. "
        )
        + _advice(each.setup)
        for each, found in stale
    )
    return [judge("helm-release", (each.id for each, _ in stale), "", message, excused=True)] if stale else []


def _rendered(meta: ObjectMeta, histories: list[History] | None) -> Rendered | None:
    named, is_unread = release_named_by(meta), histories is None
    for history in (each for each in histories or () if each.is_installed):
        try:
            for manifest in history.manifests(history.deployed or history.last, {meta.key}):
                return Rendered(history.last.name, manifest)
        except UnreadableRecord:
            is_unread |= history.last.name == named
    return Rendered(named, None) if named and is_unread else None


def _would_undo(controller: Controller, found: Rendered, wanted: Setup) -> bool:
    """A chart may order or spell the flags in its own way, so what they make Faros do is compared."""
    if found.manifest is None or not found.manifest.get("spec"):
        return True
    in_chart = Controller(found.manifest, controller.container_name).setup
    return duties_of(in_chart, controller.environment) != duties_of(wanted, controller.environment)


def _advice(setup: Setup) -> str:
    shown = masked_document(setup)
    flags = "".join(
        f" and the {field} `{shell(*shown[field])}`" for field in ("command", "args") if shown[field]
    )
    return f"Put the image {setup.image}{flags} in the chart or its values."


def _records(client: Client) -> list[Json] | None:
    stores = SECRET, CONFIG_MAP
    reads = [(each, selector(tool, "status!=superseded")) for tool in ("helm", "tiller") for each in stores]
    try:
        # The role for plans may not list Secrets, and a refused request would stand in the audit log.
        if denied_permissions(client, [Permission("list", resource) for resource in stores]):
            return None
        listings = client.each(
            lambda read: client.bodies(read[0], query={"labelSelector": read[1]}, patient=False), reads
        )
    except ApiError:
        return None
    return [body for listing in listings for body in listing]
