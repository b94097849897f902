"""An Application. It lists what its source has, and what it tracks."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from faros_migrate.manifests.fields import with_metadata
from faros_migrate.manifests.managed_fields import Written, writers_of
from faros_migrate.manifests.metadata import CRD, Key, ObjectMeta, selector_of
from faros_migrate.manifests.patches import Edit
from faros_migrate.tools.argocd import apply, ignoring, metadata, source
from faros_migrate.tools.argocd.metadata import OPTIONS, TRACKING_ID, Tracking
from faros_migrate.tools.argocd.spec import APPLICATION, GROUP, Declaration, doubt_of, errors_of
from faros_migrate.tools.base import Applier, IgnoreRule
from faros_migrate.tools.dry_runs import DryRuns, Outcome
from faros_migrate.tools.holds import OPERATOR, Evidence, Hold, OwnerId, Unknown
from faros_migrate.tools.last_applied import LAST_APPLIED, last_applied
from faros_migrate.tools.suspension import ABSENT, NO_SOURCE, Refresh, State, Switch, short_digest
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import count, excerpt, shell

_KEEPING = ("Prune=false", "Delete=false")
_REFRESH = "argocd.argoproj.io/refresh"
_AUTOMATED = ("spec", "syncPolicy", "automated")


class Application(Applier):
    title, unit, dialect, longest_name = "Argo CD", "Application", source.DIALECT, 253
    managers, follows = (apply.MANAGER, "argocd-application-controller"), "by comparing"
    memos = (LAST_APPLIED,)

    def __init__(
        self,
        owner: OwnerId,
        evidence: Evidence,
        declaration: Json,
        instances: Sequence[str],
        tracking: Tracking,
    ) -> None:
        """`instances` are the names under which it may track an object."""
        declared = Declaration.of(declaration)
        is_remote = not declared.spec.destination.is_local
        super().__init__(owner, evidence, declaration=declaration, is_remote=is_remote, unseen_steps="")
        self._instances, self._tracking, self._resources = instances, tracking, declared.resources()
        self._options, self._has_synced = (
            declared.spec.sync_policy.sync_options,
            bool(declared.status.history),
        )
        self.namespace, self.replaces = declared.spec.destination.namespace, "Replace=true" in self._options
        if not (declaration and tracking.may_go_by_label()):
            self.common_labels = (metadata.INSTANCE,)
        self.respects_ignore_rules = "RespectIgnoreDifferences=true" in self._options

    def state(self) -> State:
        """It compares itself with its source even when it does not sync."""
        if not (body := self._live()):
            return ABSENT
        declared, status = Declaration.of(body), body.get("status") or {}
        sync, operation = status.get("sync") or {}, status.get("operationState") or {}
        compared = ", ".join(sync.get("revisions") or [sync.get("revision") or "not compared"])
        is_syncing = body.get("operation") or operation.get("phase") in ("Running", "Terminating")
        errors = errors_of(body) or [operation] * (operation.get("phase") in ("Failed", "Error"))
        failure, doubt = excerpt(" ".join(each.get("message", "") for each in errors), 500), doubt_of(body)
        retried = excerpt(operation.get("message", ""), 500) if operation.get("retryCount") else ""
        last_try = retried and f", and has failed so far: {retried}"
        is_off = not declared.spec.sync_policy.is_automated
        return State(
            revision=f"{compared} (spec {short_digest(body['spec'] | {'syncPolicy': None})})",
            switches=[Switch(body, _AUTOMATED, None, is_off, "turn its automated sync off")],
            busy=f"{self.id} is syncing{last_try}" if is_syncing else "",
            failure=failure if failure or doubt is None else doubt,
            can_take_back=True,  # A sync to an earlier revision tracks the objects again.
            remediations=[],
            uninstalls="",
            # The controller adds a finalizer for each kind of hook that the source has.
            delete_hooks=[
                hook
                for hook in ("pre-delete", "post-delete")
                if f"{hook}-finalizer.argocd.argoproj.io" in declared.metadata.finalizers
            ],
        )

    def refresh(self, token: str) -> Refresh:
        if not (body := self._live()):
            return NO_SOURCE
        request = Edit(body, {"metadata": {"annotations": {_REFRESH: "normal"}}}, "refresh it")
        return Refresh([request], _REFRESH in ObjectMeta.of(body).annotations, doubt_of(body))

    def runs(self, other: OwnerId) -> bool:
        return False

    def records(self) -> list[Json]:
        return [body] if (body := self._live()) else []

    def listing(self, keys: Collection[Key]) -> set[Key] | Unknown:
        if (body := self._live()) and (doubt := doubt_of(body)) is not None:
            return doubt
        resources = Declaration.of(body).resources()
        return {key for key in keys if key in resources and not resources[key].requires_pruning}

    def let_go(self, keys: Collection[Key]) -> list[Edit]:
        """An earlier revision cannot be read, and a rollback to it may wipe the keep annotation."""
        history = _history(body := self._live())
        kept = [entry for entry in history if _synced(entry) == _synced(history[-1])]
        purpose = f"forget {count(len(history) - len(kept), 'earlier sync')} in its history"
        return [Edit(body, {"status": {"history": kept}}, purpose)] if kept != history else []

    def restore(self, keys: Collection[Key], saved: Sequence[Json]) -> list[Edit]:
        now = _history(body := self._live())
        return [
            Edit(body, {"status": {"history": then}}, "put its history back")
            for then in map(_history, saved)
            if then != now and then[-1:] == now[-1:]
        ]

    def metadata_on(self, meta: ObjectMeta) -> dict[str, list[str]]:
        is_annotated = meta.annotations.get(TRACKING_ID, "").partition(":")[0] in self._instances
        labels = [label for label in self._tracking.labels if meta.labels.get(label) in self._instances]
        found = {"labels": labels, "annotations": [TRACKING_ID] * is_annotated}
        return {part: names for part, names in found.items() if names}

    def keep_annotations(self, meta: ObjectMeta) -> dict[str, str]:
        options = metadata.options_of(meta)
        if set(_KEEPING) <= set(options):
            return {OPTIONS: meta.annotations[OPTIONS]}
        others = (option for option in options if not option.startswith(("Prune=", "Delete=")))
        return {OPTIONS: ",".join((*others, *_KEEPING))}

    def wipes_keep_annotations(self, live: Json) -> str:
        field = f"metadata.annotations.{OPTIONS}"
        is_ours = any(each.manager in self.managers and each.wrote(field) for each in writers_of(live))
        manifest = ObjectMeta.of(live) if is_ours else last_applied(ObjectMeta.of(live))
        declared = set(metadata.options_of(manifest) if manifest else ())
        if set(_KEEPING) <= declared:
            return ""
        if self.replaces or "Replace=true" in metadata.options_of(ObjectMeta.of(live)):
            return "it syncs with Replace=true"
        return "the manifest has sync options of its own" * bool(declared)

    def how_to_drop(self, flags: Sequence[str]) -> list[str]:
        return [
            "Take them out of its source, and refresh the Application. Do not sync it before that.",
            f"  {shell('argocd', 'app', 'get', self.id.name, '--refresh')}",
            "Or, if it is no longer needed and no parent makes it again, delete it without its objects:",
            f"  {shell('argocd', 'app', 'delete', self.id.name, '--cascade=false')}",
        ]

    def how_to_stop(self, parent: OwnerId, usually: str) -> str:
        """An ApplicationSet cannot be suspended, but it can be told to leave the sync policy alone."""
        meta = ObjectMeta.of(self.declaration)
        if parent.tool != OPERATOR or not meta.controller or meta.controller.kind != "ApplicationSet":
            return usually
        body = self.evidence.reader.get((GROUP, "ApplicationSet"), meta.id.namespace, meta.controller.name)
        rules = (body or {}).get("spec", {}).get("ignoreApplicationDifferences") or []
        ours = [rule for rule in rules if rule.get("name", "") in ("", meta.id.name)]
        ignored = [
            p for rule in ours for name in ("jsonPointers", "jqPathExpressions") for p in rule.get(name) or ()
        ]
        if {p.replace(".", "/") for p in ignored} & {"/spec/syncPolicy", "/spec/syncPolicy/automated"}:
            return ""
        return "Add `{jsonPointers: [/spec/syncPolicy]}` to its ignoreApplicationDifferences."

    def applied(self) -> Mapping[Key, Json]:
        return {} if self.is_remote else {key: {} for key in self._resources}

    def preview(self, server: DryRuns, manifest: Json) -> Outcome:
        """It adds its tracking label or annotation to the manifest. To gain or keep one is no change."""
        live = ObjectMeta.of(server.live)
        labels = dict.fromkeys(self._tracking.labels_written(live, self._instances), self._instances[0])
        outcome = apply.preview(
            server, with_metadata(manifest, "labels", labels) if labels else manifest, self._options
        )
        if not outcome.synced:
            return outcome
        synced = with_metadata(
            outcome.synced, "annotations", {TRACKING_ID: live.annotations.get(TRACKING_ID)}
        )
        return replace(
            outcome, synced=with_metadata(synced, "labels", dict.fromkeys(labels.keys() - live.labels))
        )

    def skips(self, meta: ObjectMeta) -> str:
        return metadata.skips(meta)

    def hook(self, meta: ObjectMeta) -> str:
        return metadata.hook(meta)

    def dropped(self, meta: ObjectMeta) -> tuple[bool, str]:
        """Anyone may sync with pruning, whatever the Application's automated policy."""
        spared = metadata.spared_by_pruning(meta, self._options)
        if spared or self._tracks(meta) is False:
            return False, f"The Application leaves it behind, because {spared or 'it does not track it'}."
        return True, "The Application lists it and the manifests do not, so a sync with pruning deletes it."

    def deletes_later(self, manifest: ObjectMeta) -> bool:
        is_pruned = not metadata.spared_by_pruning(manifest, self._options)
        if manifest.key[:2] == CRD:
            return is_pruned and self._tracks(manifest) is not False
        return is_pruned or not metadata.spared_by_removal(manifest, self._options)

    def has_applied(self, meta: ObjectMeta, holds: Sequence[Hold]) -> bool | Unknown:
        """It never tracks a definition. A chart's instance label counts only if Argo CD goes by labels."""
        if meta.key[:2] == CRD and (listed := self._resources.get(meta.key)):
            is_applied = listed.status == "Synced" or (self._has_synced and metadata.was_written(meta))
        else:
            tracks = self._tracking.tracks(meta, self._instances, has_synced=False)
            is_applied = bool(tracks) and not metadata.is_copy(meta)
        return is_applied and self.lists(holds)

    def ignore_rules(self, live: Json, synced: Json) -> Iterable[IgnoreRule]:
        return ignoring.rules_for(live, synced, self.declaration, self.evidence)

    def ignore_rule(self, identity: ObjectId, written: Sequence[Written]) -> Json | None:
        rule = selector_of(identity) | {"jsonPointers": [each.pointer for each in written]}
        return {
            "spec": {
                "ignoreDifferences": [rule],
                "syncPolicy": {"syncOptions": ["RespectIgnoreDifferences=true"]},
            }
        }

    def how_to_add(self, manifests: Sequence[str], namespace: str, flags: Sequence[str]) -> list[str]:
        verb = "Commit them to its source" if self.exists else "Create it, with them in its source"
        placing = f"Set its destination.namespace to {namespace}, for the manifests that name no namespace."
        return [
            *([placing] if namespace and not self.namespace else []),
            f"{verb}, and sync it without --force or --replace:",
            f"  {shell('argocd', 'app', 'sync', self.id.name)}",
            "Automated sync skips an object that lacks only its tracking annotation. So does "
            "ApplyOutOfSyncOnly=true, so turn that off for this sync.",
        ]

    def _tracks(self, meta: ObjectMeta) -> bool | None:
        return self._tracking.tracks(meta, self._instances, has_synced=self._has_synced)

    def _live(self) -> Json:
        found = ObjectId.of(self.declaration) if self.exists else None
        return (found and self.evidence.reader.get(APPLICATION, found.namespace, found.name)) or {}


def _history(application: Json) -> list[Json]:
    return (application.get("status") or {}).get("history") or []


def _synced(entry: Json) -> list[object]:
    return [entry.get(name) for name in ("revision", "revisions", "source", "sources")]
