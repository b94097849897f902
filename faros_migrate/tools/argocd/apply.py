"""What Argo CD does to an object: `kubectl apply`, unless the object's sync options say otherwise."""

from collections.abc import Sequence

from faros_migrate.manifests.managed_fields import writers_of
from faros_migrate.manifests.metadata import CRD, ObjectMeta
from faros_migrate.tools import dry_runs
from faros_migrate.tools.argocd.metadata import OPTIONS, options_of, skips
from faros_migrate.tools.dry_runs import DryRuns, Outcome, Refused, Unsupported
from faros_migrate.tools.last_applied import LAST_APPLIED, applied_by_the_client
from namespacecheck.objects import Json

MANAGER = "argocd-controller"
_NEVER_RECREATED = (CRD, ("", "Namespace"))


def preview(server: DryRuns, manifest: Json, of_the_application: Sequence[str]) -> Outcome:
    meta = ObjectMeta.of(manifest)
    if skips(meta):
        return Outcome(server.live)
    options = [*options_of(meta), *of_the_application]
    forced, replaced = (
        each in (*options, *options_of(ObjectMeta.of(server.live))) for each in ("Force=true", "Replace=true")
    )
    on_the_server = "ServerSideApply=true" in options and "ServerSideApply=false" not in options
    if forced and replaced and meta.key[:2] not in _NEVER_RECREATED:
        return Outcome(refusal=f"Its {OPTIONS} are Force=true and Replace=true.", recreates=True)
    if not (replaced or on_the_server) and _role(manifest) != _role(server.live):
        return Outcome(refusal="Its roleRef changes, which a binding's cannot.", recreates=True)
    try:
        if replaced:
            synced = dry_runs.after_removals(server, server.live, manifest)
        elif on_the_server:
            synced = _applied_on_the_server(server, manifest)
        else:
            synced = applied_by_the_client(server, manifest)
    except Unsupported:
        return Outcome(refusal="It has ServerSideApply=true, which this API server cannot do.")
    except Refused as refusal:
        return Outcome(refusal=str(refusal), recreates=forced and refusal.invalid)
    return Outcome(synced, [] if "Validate=false" in options else dry_runs.unknown_fields(manifest, synced))


def _applied_on_the_server(server: DryRuns, manifest: Json) -> Json:
    """It takes over the fields of whoever applied on the client, itself included, and drops the surplus."""
    synced, field = server.apply(manifest, MANAGER), f"metadata.annotations.{LAST_APPLIED}"
    clients = [each.manager for each in writers_of(synced) if each.field == field]
    return dry_runs.after_taking_over(server, synced, [*clients, "kubectl-client-side-apply"])


def _role(body: Json) -> list[object]:
    """Before a client-side apply, `kubectl auth reconcile` recreates a binding whose role differs."""
    role = body.get("roleRef") if body["apiVersion"] == "rbac.authorization.k8s.io/v1" else None
    return [role.get("kind"), role.get("name")] if isinstance(role, dict) else []
