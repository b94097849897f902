"""An Argo CD Application as a new owner."""

from collections.abc import Sequence

from faros_migrate.manifests.managed_fields import Written
from faros_migrate.tools import argocd, argocd_apply, argocd_source, interface, manifests
from faros_migrate.tools.git_target import GitTarget
from faros_migrate.tools.marks import Marks
from faros_migrate.tools.records import Records
from faros_migrate.tools.sources import Source
from faros_migrate.tools.syncs import DryRuns, Outcome
from faros_migrate.tools.target import Destination, Git, Owner, declaration_of, selector_of
from namespacecheck.objects import Json, ObjectId


class _ArgoCd(GitTarget):
    def destination(self, owner: interface.Owner, records: Records) -> Destination:
        declaration = declaration_of(owner, records)
        spec = declaration.get("spec") or {}
        place = spec.get("destination") or {}
        ignoring = "RespectIgnoreDifferences=true" in _options(declaration) and spec.get("ignoreDifferences")
        note = f"{owner} has ignoreDifferences, so a sync may leave some of the fields that are shown."
        return Destination(
            self,
            owner,
            place.get("namespace", ""),
            exists=bool(declaration),
            declaration=declaration,
            remote=not argocd.is_local(place.get("server", ""), place.get("name", "")),
            listed=records.sources[self.tool].listed(owner),
            notes=[note] if ignoring else [],
            guards={argocd_apply.OPTIONS: "Prune=false,Delete=false"},
        )

    def preview(self, server: DryRuns, manifest: Json, to: Destination) -> Outcome:
        return argocd_apply.preview(server, manifest, _options(to.declaration))

    def dropped(self, marks: Marks, to: Destination) -> tuple[bool, str]:
        """Anyone may sync with pruning, whatever the Application's own policy."""
        if marks.owners:
            return False, "The Application leaves it behind, because it has an owner reference."
        if "Prune=false" in argocd_apply.options_of(marks):
            return False, "The Application leaves it behind, because its sync options have Prune=false."
        return True, "The Application lists it and the manifests do not, so a sync with pruning deletes it."

    def keep_policy(self, manifest: Json, to: Destination) -> dict[str, str]:
        options = argocd_apply.options_of(Marks.of(manifest))
        missing = [option for option in ("Prune=false", "Delete=false") if option not in options]
        others = [option for option in options if not option.startswith(("Prune=", "Delete="))]
        return {argocd_apply.OPTIONS: ",".join([*others, "Prune=false", "Delete=false"])} if missing else {}

    def ignore_rule(self, identity: ObjectId, written: Sequence[Written]) -> Json | None:
        rule = selector_of(identity) | {"jsonPointers": [each.pointer for each in written]}
        policy = {"syncOptions": ["RespectIgnoreDifferences=true"]}
        return {"spec": {"ignoreDifferences": [rule], "syncPolicy": policy}}

    def skips(self, marks: Marks) -> str:
        return argocd_apply.skips(marks)

    def never_marks(self, marks: Marks) -> bool:
        return marks.id.group_kind == ("apiextensions.k8s.io", "CustomResourceDefinition")

    def hook(self, marks: Marks) -> str:
        return argocd_apply.hook(marks)

    def failures(self, declaration: Json) -> list[str]:
        status = declaration.get("status") or {}
        errors = [item for item in status.get("conditions") or [] if item.get("type", "").endswith("Error")]
        operation = status.get("operationState") or {}
        if not errors and operation.get("phase") in ("Failed", "Error"):
            errors = [operation]
        return [error.get("message", "") for error in errors]

    def secret_for(self, owner: Owner, source: Source) -> str:
        keys = "username and password" if source.credentials == "basic" else "sshPrivateKey"
        return (
            f"A Secret in namespace {owner.namespace}, labelled argocd.argoproj.io/secret-type: repository, "
            f"with the keys {keys}, and url set to {argocd_source.url_of(source.repository)}"
        )


def _options(application: Json) -> list[str]:
    return ((application.get("spec") or {}).get("syncPolicy") or {}).get("syncOptions") or []


ARGO_CD = _ArgoCd(
    title="Argo CD",
    unit="Application",
    version="3.0",
    oldest_kubernetes=29,
    longest_name=63,
    avoid=(
        "--prune and --auto-prune, until the hand-over is verified.",
        "--force and --replace: they replace objects whole, or delete and create them.",
        "argocd app delete without --cascade=false: it deletes the objects.",
    ),
    git=Git(
        namespace="argocd",
        kinds=((argocd.GROUP, "Application"),),
        schemes=("http", "https", "ssh", "git"),
        declare=argocd_source.declaration,
        read=argocd_source.read,
        if_skipped="Argo CD reads only .yaml, .yml and .json, and skips a file that has "
        "+argocd:skip-file-rendering. Rename the file, or remove that comment.",
    ),
    tool=argocd.ArgoCd.tool,
    dialect=manifests.ARGO_CD,
    file="application.yaml",
)
