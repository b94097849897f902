"""A Kustomization or a HelmRelease in a transfer."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import ClassVar

from faros_migrate.tools import flux, helm, helm_apply
from faros_migrate.tools.helm_party import HelmParty
from faros_migrate.tools.interface import Owner
from faros_migrate.tools.marks import Key, Marks
from faros_migrate.tools.party import Edit, Party, Switch, short_digest
from faros_migrate.tools.records import Records
from faros_migrate.tools.target import Destination
from faros_migrate.tools.unknown import Unknown
from namespacecheck.objects import GroupKind, Json, ObjectId
from namespacecheck.text import excerpt, shell

_REQUESTED_AT = "reconcile.fluxcd.io/requestedAt"
_STILL_TRYING = ("DependencyNotReady", "SourceNotReady")

_KEEP_ITS_TARGET = (
    "Keep its releaseName, its chart's name, its targetNamespace and its storageNamespace: at a change to "
    "any of them it uninstalls its release."
)


class _FluxParty(Party):
    reconciles = True
    kind: ClassVar[GroupKind]

    @property
    def namespace(self) -> str:
        return self.owner.name.partition("/")[0]

    @property
    def name(self) -> str:
        return self.owner.name.partition("/")[2]

    def declaration(self) -> Json | None:
        return self.reader.get(self.kind, self.namespace, self.name)

    def source(self, body: Json) -> Json | None:
        return self._referenced(body["spec"].get("sourceRef"))

    def revision(self) -> str:
        """Of the source and not of the last sync: the source moves on while the owner is suspended."""
        if not (body := self.declaration()):
            return ""
        spec = {name: value for name, value in body["spec"].items() if name != "suspend"}
        references = spec.get("valuesFrom") or (spec.get("postBuild") or {}).get("substituteFrom") or []
        inputs = (self.reader.get(("", each["kind"]), self.namespace, each["name"]) for each in references)
        versions = [each and each["metadata"]["resourceVersion"] for each in inputs]
        artifact = ((self.source(body) or {}).get("status") or {}).get("artifact") or {}
        return f"{artifact.get('revision', 'no artifact')} (spec {short_digest(spec, versions)})"

    def switches(self) -> list[Switch]:
        if not (body := self.declaration()):
            return []
        return [Switch(body, ("spec", "suspend"), True, bool(body["spec"].get("suspend")), "suspend it")]

    def busy(self) -> str:
        ready = _ready(self.declaration() or {})
        return f"{self.owner} is reconciling" if ready.get("status") == "Unknown" else ""

    def failure(self) -> str | None:
        if not (body := self.declaration()):
            return ""
        ready, generation = _ready(body), body["metadata"]["generation"]
        if ready.get("status") == "True" and body["status"].get("observedGeneration") == generation:
            return ""
        ended = (ready.get("status"), ready.get("observedGeneration")) == ("False", generation)
        if ended and ready.get("reason") not in _STILL_TRYING:
            return excerpt(ready.get("message") or ready.get("reason"), 500)
        return None

    def marks(self, marks: Marks) -> dict[str, list[str]]:
        labels = {f"{self.kind[0]}/namespace": self.namespace, f"{self.kind[0]}/name": self.name}
        return {"labels": list(labels)} if labels.items() <= marks.labels.items() else {}

    def _referenced(self, reference: Json | None) -> Json | None:
        if not reference:
            return None
        namespace = reference.get("namespace") or self.namespace
        return self.reader.get((flux.SOURCE, reference["kind"]), namespace, reference["name"])

    def _sync_command(self, flags: Sequence[str]) -> str:
        words = ("reconcile", self.kind[1].lower(), self.name, "--namespace", self.namespace, "--with-source")
        return f"  {shell('flux', *words, *flags)}"

    def _how_to_delete(self, flags: Sequence[str]) -> list[str]:
        words = ("delete", ".".join(reversed(self.kind)).lower(), self.name, "--namespace", self.namespace)
        return [
            "Or, if it is no longer needed, delete it while it is suspended. That deletes no object:",
            f"  {shell('kubectl', *words, *flags)}",
        ]


def _ready(body: Json) -> Json:
    conditions = (body.get("status") or {}).get("conditions") or []
    return next((condition for condition in conditions if condition.get("type") == "Ready"), {})


class KustomizationParty(_FluxParty):
    kind = flux.KUSTOMIZE, "Kustomization"
    managers = ("kustomize-controller",)

    def refresh(self, token: str) -> list[Edit]:
        request = {"metadata": {"annotations": {_REQUESTED_AT: token}}}
        return [Edit(source, request, "have it fetch") for source in self._fetching()]

    def is_refreshing(self, token: str) -> bool:
        return any((s.get("status") or {}).get("lastHandledReconcileAt") != token for s in self._fetching())

    def doubt(self) -> Unknown | None:
        if not (source := self._present_source()):
            return None
        if not _can_fetch(source):
            return Unknown(f"{ObjectId.of(source)} is suspended, or cannot be asked to fetch.")
        if (ready := _ready(source)).get("status") != "True":
            return Unknown(f"{ObjectId.of(source)} is not ready. {excerpt(ready.get('message', ''), 500)}")
        return None

    def _present_source(self) -> Json | None:
        return self.source(body) if (body := self.declaration()) else None

    def _fetching(self) -> list[Json]:
        source = self._present_source()
        return [source] if source and _can_fetch(source) else []

    def records(self) -> list[Json]:
        return [body] if (body := self.declaration()) else []

    def listing(self, keys: Collection[Key]) -> set[Key]:
        return {flux.inventory_key(entry["id"]) for entry in _entries(self.declaration() or {})} & set(keys)

    def release(self, keys: Collection[Key]) -> list[Edit]:
        body = self.declaration() or {}
        kept = [entry for entry in _entries(body) if flux.inventory_key(entry["id"]) not in keys]
        if kept == _entries(body):
            return []
        return [_inventory(body, kept, "cut the objects from its inventory")]

    def restore(self, keys: Collection[Key], saved: Sequence[Json]) -> list[Edit]:
        if not (body := self.declaration()):
            return []
        missing = set(keys) - {flux.inventory_key(entry["id"]) for entry in _entries(body)}
        lost = [e for then in saved for e in _entries(then) if flux.inventory_key(e["id"]) in missing]
        return [_inventory(body, _entries(body) + lost, "put the objects back in its inventory")] * bool(lost)

    def guard(self, marks: Marks) -> dict[str, str]:
        return {f"{flux.KUSTOMIZE}/prune": "disabled"}

    def how_to_drop(self, flags: Sequence[str]) -> list[str]:
        body = self.declaration() or {"spec": {}}
        advice = f"Take them out of {_place(body)}, and let Flux fetch that commit."
        return [advice, *([] if _entries(body) else self._how_to_delete(flags))]

    def how_to_add(self, manifests: Sequence[str], namespace: str, flags: Sequence[str]) -> list[str]:
        lines = [f"Give the manifests that name no namespace the namespace {namespace}."] if namespace else []
        if body := self.declaration():
            return [*lines, f"Commit them to {_place(body)}, and let it sync:", self._sync_command(flags)]
        return [
            *lines,
            "Create it, with them in its source. Avoid force: true, which deletes and creates them.",
        ]


def _can_fetch(source: Json) -> bool:
    return source["kind"] != "ExternalArtifact" and not source["spec"].get("suspend")


def _entries(body: Json) -> list[Json]:
    return ((body.get("status") or {}).get("inventory") or {}).get("entries") or []


def _inventory(body: Json, entries: list[Json], purpose: str) -> Edit:
    return Edit(body, {"status": {"inventory": {"entries": entries}}}, purpose, "status")


def _place(body: Json) -> str:
    if not (source := body["spec"].get("sourceRef")):
        return "its source"
    return f"the folder {body['spec'].get('path') or './'} of {source['kind']} {source['name']}"


class HelmReleaseParty(_FluxParty):
    """Its Helm release is a party of its own, and has the records."""

    kind = flux.HELM, "HelmRelease"
    managers = ("helm-controller",)
    upgrades_when_thawed = True

    def source(self, body: Json) -> Json | None:
        namespace, _, name = (body.get("status") or {}).get("helmChart", "").partition("/")
        chart = {"kind": "HelmChart", "namespace": namespace, "name": name} if name else None
        return self._referenced(body["spec"].get("chartRef") or chart)

    def runs(self, release: Owner) -> bool:
        """One that does not exist yet is taken to run the release of its own name."""
        if body := self.declaration():
            return release == flux.release_run_by(body)
        return (release.tool, release.name.partition("/")[2]) == (helm.Helm.tool, self.name)

    def hazards(self) -> list[str]:
        if not (body := self.declaration()):
            return []
        spec, found = body["spec"], []
        if _remediates(spec.get("install")) and not self._is_installed(body):
            found.append("install.remediation")
        upgrade = spec.get("upgrade")
        if _remediates(upgrade) and upgrade["remediation"].get("strategy") == "uninstall":
            found.append("upgrade.remediation.strategy: uninstall")
        return found

    def uninstalls(self) -> str:
        if not (body := self.declaration()):
            return ""
        return flux.changed_target(body, self.source(body))

    def guard(self, marks: Marks) -> dict[str, str]:
        return {helm.POLICY: "keep"}

    def how_to_drop(self, flags: Sequence[str]) -> list[str]:
        return [
            "Change its values, or its chart's templates or version, so that they render none of them.",
            _KEEP_ITS_TARGET,
            *self._how_to_delete(flags),
        ]

    def expected(
        self, to: Destination, old: Iterable[Owner], namespaces: Sequence[str], records: Records
    ) -> Destination:
        """It may stand in another namespace than its release, with targetNamespace and storageNamespace."""
        if to.declaration:
            return to
        home = self.namespace if self.namespace in namespaces else next(iter(namespaces), self.namespace)
        release = next(filter(self.runs, old), Owner(helm.Helm.tool, f"{home}/{self.name}"))
        found = helm_apply.destination(to.target, self.owner, release, records)
        return replace(found, signature=to.signature, server_side=found.server_side or not found.exists)

    def how_to_add(self, manifests: Sequence[str], namespace: str, flags: Sequence[str]) -> list[str]:
        if self.declaration():
            return [
                _KEEP_ITS_TARGET,
                "Have its chart and values render them, and let it sync:",
                self._sync_command(flags),
            ]
        placing = f"Set its targetNamespace and storageNamespace to {namespace}."
        return [
            f"Create it, with releaseName: {self.name}, and a chart and values that render them.",
            *([placing] if namespace != self.namespace else []),
            "Avoid install.remediation and upgrade.remediation.strategy: uninstall. After a failure they "
            "delete what it adopted.",
        ]

    def _is_installed(self, body: Json) -> bool:
        history = HelmParty(flux.release_run_by(body), self.reader).history()
        return any(revision.status == "deployed" for revision, _ in history)


def _remediates(action: Json | None) -> bool:
    remediation, strategy = ((action or {}).get(name) or {} for name in ("remediation", "strategy"))
    asked = remediation.get("retries") or remediation.get("remediateLastFailure")
    return bool(asked) and strategy.get("name") != "RetryOnFailure"
