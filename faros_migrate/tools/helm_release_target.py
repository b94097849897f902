"""A Flux HelmRelease as a new owner."""

from collections.abc import Sequence
from dataclasses import replace

from faros_migrate.manifests.managed_fields import Written
from faros_migrate.tools import flux, helm, helm_apply, manifests
from faros_migrate.tools.helm_target import HELM, ThroughHelm
from faros_migrate.tools.interface import Owner
from faros_migrate.tools.records import Records
from faros_migrate.tools.syncs import DryRuns, Outcome
from faros_migrate.tools.target import Destination, declaration_of, selector_of
from namespacecheck.objects import Json, ObjectId

_MANAGER = "helm-controller"


class _HelmRelease(ThroughHelm):
    def destination(self, owner: Owner, records: Records) -> Destination:
        """One that does not exist yet is taken to have the defaults: a release of its own name."""
        namespace, _, name = owner.name.partition("/")
        declaration = declaration_of(owner, records)
        spec = declaration.get("spec") or {}
        release = flux.release_run_by(declaration) if declaration else Owner(HELM.tool, owner.name)
        to = helm_apply.destination(self, owner, release, records)
        if to.exists:
            choice = (spec.get("upgrade") or {}).get("serverSideApply")
            server_side = {"enabled": True, "disabled": False}.get(str(choice), to.server_side)
        else:
            server_side = (spec.get("install") or {}).get("serverSideApply", True)
            home = spec.get("targetNamespace") or namespace
            to = replace(to, namespace=home, stamp=helm.stamp(home, release.name.partition("/")[2]))
        return replace(
            to,
            server_side=server_side,
            declaration=declaration,
            uninstalls=flux.changed_target(declaration) if declaration else "",
            remote=bool(spec.get("kubeConfig")),
            signature={f"{flux.HELM}/name": name, f"{flux.HELM}/namespace": namespace},
            common_metadata=spec.get("commonMetadata") or {},
            unseen=flux.unseen_steps(owner, spec, ("postRenderers",), "Render the manifests with them."),
        )

    def preview(self, server: DryRuns, manifest: Json, to: Destination) -> Outcome:
        drift = ((to.declaration.get("spec") or {}).get("driftDetection") or {}).get("mode")
        # Correcting drift resets a custom resource too, as an install does.
        resets = drift == "enabled" and not to.server_side
        return helm_apply.preview(server, manifest, replace(to, exists=False) if resets else to, _MANAGER)

    def caveats(self, server: DryRuns, manifest: Json, to: Destination, synced: Json) -> list[str]:
        return []

    def ignore_rule(self, identity: ObjectId, written: Sequence[Written]) -> Json | None:
        rule = {"paths": [each.pointer for each in written], "target": selector_of(identity)}
        return {"spec": {"driftDetection": {"ignore": [rule]}}}


HELM_RELEASE = _HelmRelease(
    tool=flux.HelmReleases.tool, title="Flux", unit="HelmRelease", dialect=manifests.KUBECTL
)
