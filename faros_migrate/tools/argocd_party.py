"""An Argo CD Application in a transfer. It lists what its source has, and what bears its mark."""

from collections.abc import Collection, Sequence

from faros_migrate.manifests.managed_fields import writers_of
from faros_migrate.tools import argocd, argocd_apply, kubectl
from faros_migrate.tools.argocd_target import ARGO_CD
from faros_migrate.tools.interface import Owner
from faros_migrate.tools.marks import Key, Marks, key_from
from faros_migrate.tools.party import Edit, Party, Reader, Switch, short_digest
from faros_migrate.tools.unknown import Unknown
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import count, excerpt, shell

_SPARING = ("Prune=false", "Delete=false")
_REFRESH = "argocd.argoproj.io/refresh"
_DELETE_HOOKS = ("pre-delete", "post-delete")
_PLACE = ("repoURL", "path", "chart", "targetRevision")


class ApplicationParty(Party):
    managers = ("argocd-controller", "argocd-application-controller")
    memos = (kubectl.LAST_APPLIED,)
    common_marks = (argocd.INSTANCE,)
    reconciles = lists_its_source = True

    def __init__(
        self,
        owner: Owner,
        reader: Reader,
        application: ObjectId | None,
        instances: Collection[str],
        labels: Sequence[str],
    ) -> None:
        """`instances` are what its marks may call it, and `labels` those that it may track by."""
        super().__init__(owner, reader)
        self._application, self._instances, self._labels = application, instances, labels

    def revision(self) -> str:
        """An Application compares itself with its source even when it does not sync."""
        if not (body := self._declaration()):
            return ""
        sync = (body.get("status") or {}).get("sync") or {}
        compared = ", ".join(sync.get("revisions") or [sync.get("revision") or "not compared"])
        return f"{compared} (spec {short_digest(body['spec'] | {'syncPolicy': None})})"

    def delete_hooks(self) -> list[str]:
        """The controller adds a finalizer for each kind that the source has."""
        finalizers = ((self._declaration() or {}).get("metadata") or {}).get("finalizers") or []
        return [hook for hook in _DELETE_HOOKS if f"{hook}-finalizer.argocd.argoproj.io" in finalizers]

    def refresh(self, token: str) -> list[Edit]:
        request = {"metadata": {"annotations": {_REFRESH: "normal"}}}
        return [Edit(body, request, "refresh it")] if (body := self._declaration()) else []

    def is_refreshing(self, token: str) -> bool:
        body = self._declaration()
        return bool(body and _REFRESH in Marks.of(body).annotations)

    def doubt(self) -> Unknown | None:
        return _doubt(body) if (body := self._declaration()) else None

    def switches(self) -> list[Switch]:
        if not (body := self._declaration()):
            return []
        automated = (body["spec"].get("syncPolicy") or {}).get("automated")
        is_off = automated is None or automated.get("enabled") is False
        return [
            Switch(body, ("spec", "syncPolicy", "automated"), None, is_off, "turn its automated sync off")
        ]

    def busy(self) -> str:
        body = self._declaration() or {}
        phase = ((body.get("status") or {}).get("operationState") or {}).get("phase")
        return (
            f"{self.owner} is syncing" if body.get("operation") or phase in ("Running", "Terminating") else ""
        )

    def failure(self) -> str | None:
        return excerpt(" ".join(ARGO_CD.failures(self._declaration() or {})), 500)

    def marks(self, marks: Marks) -> dict[str, list[str]]:
        tracked = marks.annotations.get(argocd.TRACKING_ID, "").partition(":")[0] in self._instances
        found = {
            "labels": [label for label in self._labels if marks.labels.get(label) in self._instances],
            "annotations": [argocd.TRACKING_ID] * tracked,
        }
        return {part: names for part, names in found.items() if names}

    def guard(self, marks: Marks) -> dict[str, str]:
        options = argocd_apply.options_of(marks)
        if set(_SPARING) <= set(options):
            return {argocd_apply.OPTIONS: marks.annotations[argocd_apply.OPTIONS]}
        others = (option for option in options if not option.startswith(("Prune=", "Delete=")))
        return {argocd_apply.OPTIONS: ",".join((*others, *_SPARING))}

    def replaces(self) -> bool:
        policy = ((self._declaration() or {}).get("spec") or {}).get("syncPolicy") or {}
        return "Replace=true" in (policy.get("syncOptions") or ())

    def wipes_guard(self, live: Json) -> str:
        marks = Marks.of(live)
        field = f"metadata.annotations.{argocd_apply.OPTIONS}"
        is_ours = any(each.manager in self.managers and each.wrote(field) for each in writers_of(live))
        manifest = marks if is_ours else kubectl.last_applied(marks)
        declared = set(argocd_apply.options_of(manifest) if manifest else ())
        if set(_SPARING) <= declared:
            return ""
        if self.replaces():
            return "it syncs with Replace=true"
        return "the manifest has sync options of its own" * bool(declared)

    def can_take_back(self) -> bool:
        """A sync to an earlier revision marks the objects again."""
        return bool(self._declaration())

    def records(self) -> list[Json]:
        return [body] if (body := self._declaration()) else []

    def release(self, keys: Collection[Key]) -> list[Edit]:
        """An earlier revision cannot be read, and a rollback to it may wipe the guard. So it is forgotten."""
        body = self._declaration() or {}
        history = _history(body)
        kept = [entry for entry in history if _synced(entry) == _synced(history[-1])]
        if kept == history:
            return []
        purpose = f"forget {count(len(history) - len(kept), 'earlier sync')} in its history"
        return [Edit(body, {"status": {"history": kept}}, purpose)]

    def restore(self, keys: Collection[Key], saved: Sequence[Json]) -> list[Edit]:
        body = self._declaration() or {}
        now = _history(body)
        return [
            Edit(body, {"status": {"history": then}}, "put its history back")
            for then in map(_history, saved)
            if then != now and then[-1:] == now[-1:]
        ]

    def listing(self, keys: Collection[Key]) -> set[Key] | Unknown:
        if not (body := self._declaration()):
            return set()
        resources = (body.get("status") or {}).get("resources") or []
        listed = {
            key_from(r.get("group", ""), r["kind"], r.get("namespace", ""), r["name"]) for r in resources
        }
        doubt = _doubt(body)
        return listed & set(keys) if doubt is None else doubt

    def how_to_drop(self, flags: Sequence[str]) -> list[str]:
        return [
            "Take them out of its source, and refresh the Application. Do not sync it before that.",
            f"  {shell('argocd', 'app', 'get', self.owner.name, '--refresh')}",
        ]

    def how_to_add(self, manifests: Sequence[str], namespace: str, flags: Sequence[str]) -> list[str]:
        verb = "Commit them to its source" if self._application else "Create it, with them in its source"
        given = ((self._declaration() or {}).get("spec") or {}).get("destination") or {}
        placing = f"Set its destination.namespace to {namespace}, for the manifests that name no namespace."
        return [
            *([placing] if namespace and not given.get("namespace") else []),
            f"{verb}, and sync it without --force or --replace:",
            f"  {shell('argocd', 'app', 'sync', self.owner.name)}",
            "Automated sync skips an object that lacks only its mark. So does ApplyOutOfSyncOnly=true, so "
            "turn that off for this sync.",
        ]

    def _declaration(self) -> Json | None:
        found = self._application
        return self.reader.get(found.group_kind, found.namespace, found.name) if found else None


def _history(application: Json) -> list[Json]:
    return (application.get("status") or {}).get("history") or []


def _synced(entry: Json) -> list[object]:
    return [entry.get(name) for name in ("revision", "revisions", "source", "sources")]


def _doubt(application: Json) -> Unknown | None:
    """Where it cannot read its source, it lists only the objects that bear its mark."""
    status = application.get("status") or {}
    sync = status.get("sync") or {}
    for condition in status.get("conditions") or ():
        if condition.get("type", "").endswith("Error") and condition["type"] != "SyncError":
            return Unknown(f"It has a {condition['type']}: {excerpt(condition.get('message', ''), 500)}")
    compared = _places(sync.get("comparedTo") or {})
    if sync.get("status") not in ("Synced", "OutOfSync") or _places(application["spec"]) not in (
        [],
        compared,
    ):
        return Unknown("It has not compared its present source with the cluster.")
    return None


def _places(holder: Json) -> list[list[str]]:
    sources = holder.get("sources") or [holder.get("source")]
    return [[source.get(name, "") for name in _PLACE] for source in sources if source]
