"""A Flux Kustomization as a new owner."""

import json
from collections.abc import Sequence
from dataclasses import replace

from faros_migrate.manifests import fields
from faros_migrate.manifests.managed_fields import Written
from faros_migrate.tools import flux, flux_apply, flux_source, interface, manifests
from faros_migrate.tools.git_target import GitTarget
from faros_migrate.tools.marks import Marks
from faros_migrate.tools.records import Records
from faros_migrate.tools.sources import Source, as_url
from faros_migrate.tools.syncs import DryRuns, Outcome
from faros_migrate.tools.target import Destination, Git, Owner, declaration_of, selector_of
from namespacecheck.formats.output import to_json
from namespacecheck.objects import Json, ObjectId

_BUILD_STEPS = ("patches", "images", "components", "namePrefix", "nameSuffix", "postBuild")
_SUBSTITUTE = f"{flux.KUSTOMIZE}/substitute"
_GUARDS = {f"{flux.KUSTOMIZE}/prune": "disabled", _SUBSTITUTE: "disabled", f"{flux.KUSTOMIZE}/ssa": "merge"}


def _is_spared(manifest: Json, spec: Json) -> bool:
    inert = "$" not in to_json(manifest) or Marks.of(manifest).annotations.get(_SUBSTITUTE) == "disabled"
    return inert and not any(spec.get(step) for step in _BUILD_STEPS if step != "postBuild")


class _Flux(GitTarget):
    def destination(self, owner: interface.Owner, records: Records) -> Destination:
        namespace, _, name = owner.name.partition("/")
        declaration = declaration_of(owner, records)
        spec = declaration.get("spec") or {}
        return Destination(
            self,
            owner,
            forced_namespace=spec.get("targetNamespace", ""),
            exists=bool(declaration),
            declaration=declaration,
            remote=bool(spec.get("kubeConfig")),
            signature={f"{flux.KUSTOMIZE}/name": name, f"{flux.KUSTOMIZE}/namespace": namespace},
            common_metadata=spec.get("commonMetadata") or {},
            listed=records.sources[self.tool].listed(owner),
            unseen=flux.unseen_steps(owner, spec, _BUILD_STEPS, "Preview the output of flux build."),
            is_spared=lambda manifest: _is_spared(manifest, spec),
            guards=_GUARDS,
        )

    def preview(self, server: DryRuns, manifest: Json, to: Destination) -> Outcome:
        namespace, _, name = to.owner.name.partition("/")
        outcome = flux_apply.preview(server, fields.without_nulls(manifest), namespace, name)
        forced = (to.declaration.get("spec") or {}).get("force") and "immutable" in outcome.refusal
        return replace(outcome, recreates=True) if forced else outcome

    def dropped(self, marks: Marks, to: Destination) -> tuple[bool, str]:
        if not (to.declaration.get("spec") or {}).get("prune"):
            return False, "The Kustomization leaves it behind, because it does not prune."
        if flux.is_marked_against_pruning(marks):
            return False, "The Kustomization leaves it behind, because it has Flux's mark against pruning."
        if not to.signature.items() <= marks.labels.items():
            return False, "The Kustomization leaves it behind, because it lacks the Kustomization's labels."
        return True, "The Kustomization's inventory has it and the manifests do not, so the sync prunes it."

    def keep_policy(self, manifest: Json, to: Destination) -> dict[str, str]:
        """One that does not exist yet may well prune."""
        spec = to.declaration.get("spec") or {"prune": True}
        deletes = spec.get("prune") or spec.get("deletionPolicy") in ("Delete", "WaitForTermination")
        kept = not deletes or flux.is_marked_against_pruning(Marks.of(manifest))
        return {} if kept else {f"{flux.KUSTOMIZE}/prune": "disabled"}

    def ignore_rule(self, identity: ObjectId, written: Sequence[Written]) -> Json | None:
        """It has no rule for a field, but a patch can take one out of what it builds."""
        removals = [{"op": "remove", "path": each.pointer} for each in written]
        patch = {"target": selector_of(identity), "patch": json.dumps(removals)}
        return {"spec": {"patches": [patch]}}

    def skips(self, marks: Marks) -> str:
        return f"it has {switch}" if (switch := flux_apply.opt_out(marks)) else ""

    def never_marks(self, marks: Marks) -> bool:
        return flux_apply.only_creates(marks)

    def hook(self, marks: Marks) -> str:
        return ""

    def failures(self, declaration: Json) -> list[str]:
        return [
            condition.get("message") or condition.get("reason", "")
            for condition in (declaration.get("status") or {}).get("conditions") or []
            if (condition.get("type"), condition.get("status")) == ("Ready", "False")
        ]

    def secret_for(self, owner: Owner, source: Source) -> str:
        basic = source.credentials == "basic"
        keys = "username and password" if basic else "identity (the private key) and known_hosts"
        return f"Secret {owner.path}, with the keys {keys}, for {as_url(source.repository)}"


FLUX = _Flux(
    title="Flux",
    unit="Kustomization",
    version="2.8",
    oldest_kubernetes=33,
    longest_name=63,
    avoid=(
        "prune: true (--prune), until the hand-over is verified.",
        "force: true: Flux then deletes and creates an object that it cannot patch.",
        "targetNamespace (--target-namespace): Flux then applies copies in another namespace.",
    ),
    git=Git(
        namespace="flux-system",
        kinds=((flux.SOURCE, "GitRepository"), (flux.KUSTOMIZE, "Kustomization")),
        schemes=("http", "https", "ssh"),
        declare=flux_source.declaration,
        read=flux_source.read,
        if_skipped="Flux reads only .yaml and .yml, and obeys kustomization.yaml and .sourceignore. "
        "Rename or list the file in one commit.",
    ),
    tool=flux.Kustomizations.tool,
    dialect=manifests.KUSTOMIZE,
    file="flux.yaml",
)
