"""Asks the API server, by dry runs, whether it takes an object that does not exist yet."""

from collections.abc import Collection

from faros_migrate.changes.trial import ServerDryRuns, reason_of, refusal_in
from faros_migrate.manifests.fields import with_metadata
from faros_migrate.manifests.metadata import Key, ObjectMeta, is_custom
from faros_migrate.tools.base import Applier
from faros_migrate.tools.dry_runs import Outcome, Refused, Unsupported
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import ApiError, Cause, Conflict, Forbidden, NotFound
from namespacecheck.kube.resource import NAMESPACE, Resource
from namespacecheck.objects import Json


def preview_creation(
    client: Client, resource: Resource, manifest: Json, to: Applier, beside: Collection[Key]
) -> Outcome:
    """Empty where the server cannot judge the object yet. `beside` are the objects that come with it."""
    if to.hook(meta := ObjectMeta.of(manifest)) and meta.id.name.endswith(("-", ".")):  # A generateName.
        manifest = manifest | {"metadata": manifest["metadata"] | {"name": f"{meta.id.name}xxxxx"}}
    try:
        return _created(client, resource, manifest, to)
    except NotFound as error:
        home = manifest["metadata"].get("namespace", "")
        # Each tool can be told to create its own namespace.
        may_come = home == to.namespace or (*NAMESPACE.group_kind, "", home) in beside
        if Cause.NO_NAMESPACE in error.cause and not may_come:
            return Outcome(refusal=f"Its namespace {home} does not exist, and is not among the manifests.")
        return _without_its_namespace(client, resource, manifest, to)
    except ApiError as error:
        if refusal := refusal_in(error, manifest):
            return Outcome(refusal=str(refusal))
        if not isinstance(error, Forbidden) or Cause.LACK_OF_RIGHTS in error.cause:
            return Outcome(unknown=reason_of(error, manifest))
        # A pod needs its service account first, and only a user who has a right may grant it.
        awaits_another = resource.kind == "Pod" and Cause.NO_DEPENDENCY in error.cause
        grants = resource.group == "rbac.authorization.k8s.io" and Cause.BY_POLICY not in error.cause
        return Outcome() if awaits_another or grants else Outcome(refusal=reason_of(error, manifest))


def _without_its_namespace(client: Client, resource: Resource, manifest: Json, to: Applier) -> Outcome:
    """What is invalid in one namespace is so in any. Other refusals may be those of that namespace alone."""
    if not resource.namespaced:
        return Outcome()
    try:
        moved = manifest | {"metadata": manifest["metadata"] | {"namespace": "default"}}
        return _created(client, resource, moved, to)
    except Conflict:
        return Outcome(manifest)  # The server looks for a namesake only after it has validated the object.
    except ApiError as error:
        refusal = refusal_in(error, manifest)
        return Outcome(refusal=str(refusal)) if refusal and Cause.BY_POLICY not in error.cause else Outcome()


def _created(client: Client, resource: Resource, manifest: Json, to: Applier) -> Outcome:
    stored = client.create(resource, manifest, dry_run=True)
    try:
        outcome = to.preview(_Created(client, resource, stored), manifest)
    except Refused as refusal:
        return Outcome(refusal=str(refusal))
    except Unsupported:
        return Outcome(stored)
    # An object that is not there needs no force.
    return Outcome(
        stored, outcome.faults, "" if outcome.recreates else outcome.refusal, unknown=outcome.unknown
    )


class _Created(ServerDryRuns):
    """Lets a tool judge the manifest by its own rules, as if it had just been created."""

    def patch(self, patch: Json, style: str) -> Json:
        if style == "strategic-merge" and is_custom(self.live):
            raise Unsupported
        patched = self.live
        for part in ("labels", "annotations"):  # The tool adds some of its own.
            patched = with_metadata(patched, part, (patch.get("metadata") or {}).get(part) or {})
        return patched
