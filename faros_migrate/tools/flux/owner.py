"""A Kustomization or a HelmRelease."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import ClassVar

from faros_migrate.manifests import fields
from faros_migrate.manifests.managed_fields import Written
from faros_migrate.manifests.metadata import CRD, Key, ObjectMeta, selector_of
from faros_migrate.manifests.patches import Edit
from faros_migrate.releases.metadata import KEEP as KEPT_BY_HELM
from faros_migrate.tools.base import Applier, IgnoreRule, RecordlessOwner
from faros_migrate.tools.dry_runs import DryRuns, Outcome
from faros_migrate.tools.flux import apply, metadata, source
from faros_migrate.tools.flux.spec import (
    HELM_RELEASE,
    KUSTOMIZATION,
    Declaration,
    changed_target,
    inventory_key,
    ready,
)
from faros_migrate.tools.helm_library import ThroughHelm
from faros_migrate.tools.holds import Evidence, Hold, OwnerId, Unknown
from faros_migrate.tools.suspension import ABSENT, NO_SOURCE, Refresh, State, Switch, short_digest
from namespacecheck.formats.output import to_json
from namespacecheck.objects import GroupKind, Json, ObjectId
from namespacecheck.text import excerpt, shell

_STILL_TRYING = ("DependencyNotReady", "SourceNotReady")
_KEEP_ITS_TARGET = (
    "Keep its releaseName, its chart's name, its targetNamespace and its storageNamespace: at a change to "
    "any of them it uninstalls its release."
)


class _Declared(Applier):
    title, longest_name = "Flux", 63
    kind: ClassVar[GroupKind]
    build_steps: ClassVar[tuple[str, ...]]
    """What it may do to its manifests that is not followed here."""
    if_unseen: ClassVar[str]

    def __init__(self, owner: OwnerId, evidence: Evidence, declaration: Json) -> None:
        self._spec = spec = declaration.get("spec") or {}
        self._namespace, _, self._name = owner.name.partition("/")
        self._steps = [step for step in self.build_steps if spec.get(step)]
        unseen = f"{owner} changes its manifests by {', '.join(self._steps)}. {self.if_unseen}"
        super().__init__(
            owner,
            evidence,
            declaration=declaration,
            is_remote=bool(spec.get("kubeConfig")),
            unseen_steps=unseen if self._steps else "",
        )
        self.own_labels = metadata.labels_of(self.kind[0], owner)
        self.common_metadata = spec.get("commonMetadata") or {}

    def metadata_on(self, meta: ObjectMeta) -> dict[str, list[str]]:
        return {"labels": list(self.own_labels)} if self.own_labels.items() <= meta.labels.items() else {}

    def wipes_keep_annotations(self, live: Json) -> str:
        return ""

    def _live(self) -> Json:
        return self.evidence.reader.get(self.kind, self._namespace, self._name) or {}

    def _referenced(self, reference: Json | None) -> Json:
        if not reference:
            return {}
        place = reference.get("namespace") or self._namespace, reference["name"]
        return self.evidence.reader.get((metadata.SOURCE, reference["kind"]), *place) or {}

    def _state(self, body: Json, source: Json) -> State:
        """The revision is the source's, not the last sync's: the source moves on while it is suspended."""
        spec = {name: value for name, value in body["spec"].items() if name != "suspend"}
        references = spec.get("valuesFrom") or (spec.get("postBuild") or {}).get("substituteFrom") or []
        inputs = (self.evidence.reader.get(("", r["kind"]), self._namespace, r["name"]) for r in references)
        versions = [each and each["metadata"]["resourceVersion"] for each in inputs]
        artifact = (source.get("status") or {}).get("artifact") or {}
        return ABSENT._replace(
            revision=f"{artifact.get('revision', 'no artifact')} (spec {short_digest(spec, versions)})",
            switches=[
                Switch(body, ("spec", "suspend"), True, bool(body["spec"].get("suspend")), "suspend it")
            ],
            busy=f"{self.id} is reconciling" if ready(body).get("status") == "Unknown" else "",
            failure=_failure(body),
        )

    def _sync_command(self, flags: Sequence[str]) -> str:
        words = ("reconcile", self.unit.lower(), self._name, "--namespace", self._namespace, "--with-source")
        return f"  {shell('flux', *words, *flags)}"

    def _how_to_delete(self, flags: Sequence[str]) -> list[str]:
        words = ("delete", ".".join(reversed(self.kind)).lower(), self._name, "--namespace", self._namespace)
        return [
            "Or, if it is no longer needed, delete it while it is suspended. That deletes no object:",
            f"  {shell('kubectl', *words, *flags)}",
        ]


class Kustomization(_Declared):
    kind, unit, dialect = KUSTOMIZATION, "Kustomization", source.DIALECT
    managers, follows = (apply.MANAGER,), "by syncing"
    harmless_annotations = metadata.NO_SUBSTITUTION | metadata.MERGE
    build_steps = ("patches", "images", "components", "namePrefix", "nameSuffix", "postBuild")
    if_unseen = "Pass --checkout, or the output of flux build."

    def __init__(self, owner: OwnerId, evidence: Evidence, declaration: Json) -> None:
        super().__init__(owner, evidence, declaration)
        self.forced_namespace = self._spec.get("targetNamespace", "")
        if declaration and not self._spec.get("decryption"):
            self.cannot_decrypt = f"It is encrypted, and {owner} has no spec.decryption."

    def state(self) -> State:
        if not (body := self._live()):
            return ABSENT
        state = self._state(body, source := self._referenced(body["spec"].get("sourceRef")))
        return state._replace(failure=_not_ready(source)) if ready(source).get("status") == "False" else state

    def refresh(self, token: str) -> Refresh:
        if not (source := self._referenced(self._live().get("spec", {}).get("sourceRef"))):
            return NO_SOURCE
        if source["kind"] == "ExternalArtifact" or source["spec"].get("suspend"):
            return Refresh(
                [], False, Unknown(f"{ObjectId.of(source)} is suspended, or cannot be asked to fetch.")
            )
        request = {"metadata": {"annotations": {"reconcile.fluxcd.io/requestedAt": token}}}
        return Refresh(
            [Edit(source, request, "have it fetch")],
            is_pending=(source.get("status") or {}).get("lastHandledReconcileAt") != token,
            doubt=None if ready(source).get("status") == "True" else Unknown(_not_ready(source)),
        )

    def runs(self, other: OwnerId) -> bool:
        return False

    def records(self) -> list[Json]:
        return [body] if (body := self._live()) else []

    def listing(self, keys: Collection[Key]) -> set[Key]:
        return _inventory(self._live()).keys() & set(keys)

    def let_go(self, keys: Collection[Key]) -> list[Edit]:
        body = self._live()
        kept = {key: entry for key, entry in _inventory(body).items() if key not in keys}
        return _listing(body, kept, "remove the objects from its inventory")

    def restore(self, keys: Collection[Key], saved: Sequence[Json]) -> list[Edit]:
        body = self._live()
        lost = {key: entry for then in saved for key, entry in _inventory(then).items() if key in keys}
        return (
            _listing(body, lost | _inventory(body), "put the objects back in its inventory") if body else []
        )

    def keep_annotations(self, meta: ObjectMeta) -> dict[str, str]:
        return dict(metadata.KEEP)

    def how_to_drop(self, flags: Sequence[str]) -> list[str]:
        advice = f"Take them out of {self._place()}, and let Flux fetch that commit."
        return [advice, *([] if _inventory(self._live()) else self._how_to_delete(flags))]

    def applied(self) -> Mapping[Key, Json]:
        return {key: {} for key in _inventory(self.declaration)}

    def preview(self, server: DryRuns, manifest: Json) -> Outcome:
        if "_" in manifest["metadata"]["name"]:
            refusal = "Its inventory cannot hold a name with an underscore, so every later sync would fail."
            return Outcome(refusal=refusal, remedy="Give the object another name.")
        forces = bool(self._spec.get("force"))
        return apply.preview(server, fields.without_nulls(manifest), self.own_labels, forces=forces)

    def is_as_applied(self, manifest: Json) -> bool:
        is_inert = "$" not in to_json(manifest) or metadata.is_set(
            ObjectMeta.of(manifest), "substitute", "disabled"
        )
        return super().is_as_applied(manifest) or (is_inert and self._steps == ["postBuild"])

    def skips(self, meta: ObjectMeta) -> str:
        return f"it has {switch}" if (switch := metadata.opt_out(meta)) else ""

    def hook(self, meta: ObjectMeta) -> str:
        return ""

    def dropped(self, meta: ObjectMeta) -> tuple[bool, str]:
        if not self._spec.get("prune"):
            return False, "The Kustomization leaves it behind, because it does not prune."
        if metadata.is_kept(meta):
            return False, "The Kustomization leaves it behind, because it has Flux's keep annotation."
        if not self.metadata_on(meta):
            return False, "The Kustomization leaves it behind, because it lacks the Kustomization's labels."
        return True, "The Kustomization's inventory has it and the manifests do not, so the sync prunes it."

    def deletes_later(self, manifest: ObjectMeta) -> bool:
        """One that does not exist yet may well prune."""
        spec = Declaration.of(self.declaration).spec
        return (spec.prune or spec.cascades or not self.exists) and not metadata.is_kept(manifest)

    def has_applied(self, meta: ObjectMeta, holds: Sequence[Hold]) -> bool | Unknown:
        return bool(self.metadata_on(meta) or metadata.is_only_created(meta)) and self.lists(holds)

    def ignore_rule(self, identity: ObjectId, written: Sequence[Written]) -> Json | None:
        """It has no rule for a field, but a patch can take one out of what it builds."""
        removals = [{"op": "remove", "path": each.pointer} for each in written]
        return {"spec": {"patches": [{"target": selector_of(identity), "patch": json.dumps(removals)}]}}

    def how_to_add(self, manifests: Sequence[str], namespace: str, flags: Sequence[str]) -> list[str]:
        lines = [f"Give the manifests that name no namespace the namespace {namespace}."] if namespace else []
        if self.exists:
            return [*lines, f"Commit them to {self._place()}, and let it sync:", self._sync_command(flags)]
        return [
            *lines,
            "Create it, with them in its source. Avoid force: true, which deletes and creates them.",
        ]

    def _place(self) -> str:
        if not (source := self._spec.get("sourceRef")):
            return "its source"
        return f"the folder {self._spec.get('path') or './'} of {source['kind']} {source['name']}"


class HelmRelease(RecordlessOwner, _Declared, ThroughHelm):
    """Its Helm release is an owner of its own in a transfer, and has the records."""

    kind, unit, managers, follows = HELM_RELEASE, "HelmRelease", ("helm-controller",), "by upgrading"
    build_steps, if_unseen = ("postRenderers",), "Pass --checkout, or render the manifests with them."

    def __init__(self, owner: OwnerId, evidence: Evidence, declaration: Json) -> None:
        """One that does not exist yet is taken to have the defaults: a release of its own name."""
        super().__init__(owner, evidence, declaration)
        self._own_release = Declaration.of(declaration).release(owner.name)
        self._go_by(self._own_release, self._spec.get("targetNamespace") or self._namespace)

    def after_uninstall(self) -> "HelmRelease":
        fresh = HelmRelease(self.id, self.evidence, self.declaration | {"status": None})
        if fresh.release == self.release:
            fresh._go_by(
                self._own_release, self._spec.get("targetNamespace") or self._namespace, is_uninstalled=True
            )
        return fresh

    def only_correct_drift(self) -> None:
        """For a preview of that and not of an upgrade, which ignores nothing."""
        self.respects_ignore_rules, self.replaces, self.uninstalls_on_failure = True, False, False

    def ignore_rules(self, live: Json, synced: Json) -> Iterator[IgnoreRule]:
        """A rule that selects by labels or annotations is taken to cover nothing."""
        named = selector_of(ObjectId.of(live)) | {"version": live["apiVersion"].rpartition("/")[2]}
        rules = (self._spec.get("driftDetection") or {}).get("ignore") or ()
        for rule in rules if self.respects_ignore_rules else ():
            with suppress(re.error):
                if all(
                    re.fullmatch(want, named.get(part, ""))
                    for part, want in (rule.get("target") or {}).items()
                ):
                    yield from (IgnoreRule(f'"{each}" in driftDetection', [each]) for each in rule["paths"])

    def expect(self, old: Iterable[OwnerId], namespaces: Sequence[str]) -> None:
        """It may stand in another namespace than its release, with targetNamespace and storageNamespace."""
        if not self.declaration:
            home = (
                self._namespace if self._namespace in namespaces else next(iter(namespaces), self._namespace)
            )
            self._go_by(next(filter(self.runs, old), Declaration().release(f"{home}/{self._name}")))

    def state(self) -> State:
        if not (body := self._live()):
            return ABSENT
        namespace, _, name = (body.get("status") or {}).get("helmChart", "").partition("/")
        chart = {"kind": "HelmChart", "namespace": namespace, "name": name} if name else None
        source, upgrade = self._referenced(body["spec"].get("chartRef") or chart), body["spec"].get("upgrade")
        is_deployed = bool(self._installed and self._installed.history.deployed)
        remediations = ["install.remediation"] * (
            _remediates(body["spec"].get("install")) and not is_deployed
        )
        if _uninstalls_after(upgrade or {}):
            remediations.append("upgrade.remediation.strategy: uninstall")
        return self._state(body, source)._replace(
            remediations=remediations, uninstalls=changed_target(body, source)
        )

    def refresh(self, token: str) -> Refresh:
        """Its values may come from any commit, so no refresh could show that none is on its way."""
        return NO_SOURCE

    def runs(self, other: OwnerId) -> bool:
        """One that does not exist yet may run the release of its name in any namespace."""
        namespace = other.name.partition("/")[0]
        return other == (
            self._own_release if self.declaration else Declaration().release(f"{namespace}/{self._name}")
        )

    def keep_annotations(self, meta: ObjectMeta) -> dict[str, str]:
        return dict(KEPT_BY_HELM)

    def how_to_drop(self, flags: Sequence[str]) -> list[str]:
        advice = "Change its values, or its chart's templates or version, so that they render none of them."
        return [advice, _KEEP_ITS_TARGET, *self._how_to_delete(flags)]

    def preview(self, server: DryRuns, manifest: Json) -> Outcome:
        key = ObjectMeta.of(manifest).key
        is_replaced = self.replaces_definitions and key[:2] == CRD and key not in self.applied()
        on_the_server = self.applies_on_the_server or is_replaced
        # Correcting drift resets a custom resource too, as an install does.
        resets = (self._spec.get("driftDetection") or {}).get("mode") == "enabled" and not on_the_server
        return self.after_helm(server, manifest, on_the_server=on_the_server, anew=resets or not self.exists)

    def has_applied(self, meta: ObjectMeta, holds: Sequence[Hold]) -> bool | Unknown:
        return bool(self.metadata_on(meta)) and self.lists(holds)

    def ignore_rule(self, identity: ObjectId, written: Sequence[Written]) -> Json | None:
        rule = {"paths": [each.pointer for each in written], "target": selector_of(identity)}
        return {"spec": {"driftDetection": {"ignore": [rule]}}}

    def how_to_add(self, manifests: Sequence[str], namespace: str, flags: Sequence[str]) -> list[str]:
        if self.declaration:
            advice = "Have its chart and values render them, and let it sync:"
            return [_KEEP_ITS_TARGET, advice, self._sync_command(flags)]
        release_name = Declaration().spec.name_of_release(self._name)
        return [
            f"Create it, with releaseName: {release_name}, and a chart and values that render them.",
            *[f"Set its targetNamespace and storageNamespace to {namespace}."]
            * (namespace != self._namespace),
            "Avoid install.remediation and upgrade.remediation.strategy: uninstall. After a failure they "
            "delete what it adopted.",
        ]

    def _go_by(self, release: OwnerId, namespace: str = "", *, is_uninstalled: bool = False) -> None:
        self.go_by(release, namespace, is_uninstalled=is_uninstalled)
        if not self.exists:
            self.applies_on_the_server = (self._spec.get("install") or {}).get("serverSideApply", True)
        elif (choice := (self._spec.get("upgrade") or {}).get("serverSideApply")) in ("enabled", "disabled"):
            self.applies_on_the_server = choice == "enabled"
        upgrade = self._spec.get("upgrade") or {}
        self.uninstalls_on_failure = self.exists and _uninstalls_after(upgrade)
        self.replaces = bool(upgrade.get("force")) and self.exists and not self.applies_on_the_server


def _failure(body: Json) -> str | Unknown:
    condition, generation = ready(body), body["metadata"]["generation"]
    message = excerpt(condition.get("message") or condition.get("reason", ""), 500)
    if condition.get("status") == "True" and body["status"].get("observedGeneration") == generation:
        return ""
    has_ended = (condition.get("status"), condition.get("observedGeneration")) == ("False", generation)
    if has_ended and condition.get("reason") not in _STILL_TRYING:
        return message or "it is not Ready."
    last = f" It last said: {message}" if message and condition.get("status") == "False" else ""
    return Unknown(f"It has not yet synced its present spec.{last}")


def _not_ready(source: Json) -> str:
    return f"{ObjectId.of(source)} is not ready. {excerpt(ready(source).get('message', ''), 500)}"


def _inventory(body: Json) -> dict[Key, Json]:
    entries = ((body.get("status") or {}).get("inventory") or {}).get("entries") or []
    return {inventory_key(entry["id"]): entry for entry in entries}


def _listing(body: Json, entries: dict[Key, Json], purpose: str) -> list[Edit]:
    patch = {"status": {"inventory": {"entries": list(entries.values())}}}
    return [Edit(body, patch, purpose, "status")] if entries != _inventory(body) else []


def _remediates(action: Json | None) -> bool:
    remediation, strategy = ((action or {}).get(name) or {} for name in ("remediation", "strategy"))
    asked = remediation.get("retries") or remediation.get("remediateLastFailure")
    return bool(asked) and strategy.get("name") != "RetryOnFailure"


def _uninstalls_after(upgrade: Json) -> bool:
    return _remediates(upgrade) and upgrade["remediation"].get("strategy") == "uninstall"
