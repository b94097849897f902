"""Argo CD."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import msgspec

from faros_migrate.tools import helm
from faros_migrate.tools.interface import Evidence, Hold, Owner, Read, Source, Unit, by_mark
from faros_migrate.tools.marks import CRD, Key, Marks, key_from
from namespacecheck.objects import ObjectId

if TYPE_CHECKING:
    from faros_migrate.tools.party import Party, Reader

GROUP = "argoproj.io"
TRACKING_ID = "argocd.argoproj.io/tracking-id"
INSTANCE = "app.kubernetes.io/instance"

_APPLICATION, _CONFIG_MAP = (GROUP, "Application"), ("", "ConfigMap")
_SETTINGS = "argocd-cm"
_OWN_INSTANCE = "argocd.argoproj.io/instance"
"""The label that Argo CD's own chart configures."""
_FINALIZER = "resources-finalizer.argocd.argoproj.io"
_HOOKS = ("argocd.argoproj.io/hook", helm.HOOK)


class _Resource(msgspec.Struct):
    kind: str
    name: str
    group: str = ""
    namespace: str = ""
    status: str = ""


class _Sync(msgspec.Struct, frozen=True):
    status: str = ""


class _Result(msgspec.Struct, frozen=True):
    resources: tuple[_Resource, ...] = ()


class _Operation(msgspec.Struct, rename="camel", frozen=True):
    sync_result: _Result = _Result()


class _Status(msgspec.Struct, rename="camel", frozen=True):
    resources: tuple[_Resource, ...] = ()
    controller_namespace: str = ""
    history: tuple[Any, ...] = ()
    sync: _Sync = _Sync()
    operation_state: _Operation = _Operation()


class _Destination(msgspec.Struct, frozen=True):
    server: str = ""
    name: str = ""
    namespace: str = ""


class _Spec(msgspec.Struct, frozen=True):
    destination: _Destination = _Destination()


class _Metadata(msgspec.Struct):
    finalizers: tuple[str, ...] = ()


class _Body(msgspec.Struct):
    metadata: _Metadata
    spec: _Spec = _Spec()
    status: _Status = _Status()


@dataclass(eq=False)
class _Application:
    id: ObjectId
    instance: str
    """What its marks call it: NAME, or NAMESPACE_NAME outside Argo CD's own namespace."""
    owner: Owner
    resources: dict[Key, bool]
    """Whether each is in sync. An Application lists an object as soon as it has compared it."""
    has_synced: bool
    unread: _Body | None
    """Its body, where it could not read its source and so lists only what bears its mark."""
    cascades: bool
    local: bool
    """Whether its destination is plainly this cluster."""


class ArgoCd(Source):
    tool, example = "argocd", "argocd:till"
    name_pattern = r"\S+"
    reads = (
        Read(_APPLICATION),
        Read(_CONFIG_MAP, fields=f"metadata.name={_SETTINGS}", only_with=_APPLICATION, reveals_claims=False),
    )
    pause_advice = "Turn its automated sync off."

    def __init__(self, evidence: Evidence, earlier: Sequence[Source]) -> None:
        super().__init__(evidence, earlier)
        settings = [
            each for each in evidence.bodies.get(_CONFIG_MAP, ()) if each["metadata"]["name"] == _SETTINGS
        ]
        configured = [(each.get("data") or {}).get("application.instanceLabelKey") for each in settings]
        self._labels = [str(label or INSTANCE) for label in configured] or [_OWN_INSTANCE, INSTANCE]
        self._methods = {
            (e.get("data") or {}).get("application.resourceTrackingMethod") for e in settings
        } - {None, ""}
        homes = {ObjectId.of(each).namespace for each in settings}
        gaps = len(evidence.gaps)
        applications = [self._read(*pair, homes) for pair in evidence.decoded(_APPLICATION, _Body)]
        self._all_read = len(evidence.gaps) == gaps
        names = Counter(application.owner for application in applications)
        self._by_instance: dict[str, list[_Application]] = defaultdict(list)
        self._listing: dict[Key, list[_Application]] = defaultdict(list)
        for application in sorted(applications, key=lambda application: application.id):
            if names[application.owner] > 1:
                application.owner = Owner(self.tool, application.id.path)
            self._by_instance[application.instance].append(application)
            self._by_instance[f"{application.id.namespace}_{application.id.name}"] = [application]
            for key in application.resources:
                self._listing[key].append(application)
        self._applications = {application.owner: application for application in applications}

    def holds(self, marks: Marks, found: Sequence[Hold]) -> Iterator[Hold]:
        instance, certain = self._marked(marks)
        named = self._by_instance.get(instance, [])
        listing = [each for each in self._listing.get(marks.key, ()) if each.local or each in named]
        # An Application lists no hooks, and nothing at all before it was first compared with the cluster.
        if not listing and (certain or not (marks.owners or helm.stamped_for(marks))):
            hook = certain and any(name in marks.annotations for name in _HOOKS)
            listing = [each for each in named if hook or (not each.resources and (certain or each.local))]
        for application in listing:
            yield self._hold(application, marks, named, certain and bool(instance))
        if instance and certain and not named:
            exists = self.evidence.absence(self.reads[:1], has_neighbours=bool(self._applications))
            owner = Owner(self.tool, instance.replace("_", "/"))
            hold = by_mark(owner, exists if self._all_read else None, "an Application")
            spared = _spared(marks) if hold.exists is None else ""
            yield Hold(owner, None, False, spared) if spared else hold

    def units(self) -> Iterator[Unit]:
        return (Unit(owner, each.id, cascades=each.cascades) for owner, each in self._applications.items())

    def listed(self, owner: Owner) -> Collection[Key]:
        application = self._applications.get(owner)
        return application.resources if application and application.local else ()

    def named_by(self, marks: Marks) -> list[Owner]:
        instance, certain = self._marked(marks)
        return [each.owner for each in self._by_instance.get(instance, ())] if certain else []

    def may_hold(self, marks: Marks) -> Iterator[Owner]:
        """Those that apply to the object's namespace, or whose last sync had it."""
        for owner, application in self._applications.items():
            if application.local and (body := application.unread):
                synced = body.status.operation_state.sync_result.resources
                names = {(each.group, each.kind, each.name) for each in synced}
                near = marks.id.namespace and marks.id.namespace == body.spec.destination.namespace
                if near or (*marks.key[:2], marks.id.name) in names:
                    yield owner

    def has_applied(self, name: str, marks: Marks) -> bool:
        application = self._applications.get(Owner(self.tool, name))
        if not application or marks.key[:2] == CRD:
            return not application or application.resources.get(marks.key, False)
        instance, certain = self._marked(marks)
        if application not in self._by_instance.get(instance, ()):
            return False
        # Charts set the label too. It shows something only to an Argo CD that tracks by nothing else.
        by_label = self._methods == {"label"} or (not self._methods and certain and application.has_synced)
        return TRACKING_ID in marks.annotations or by_label

    def party(self, owner: Owner, reader: "Reader") -> "Party":
        from faros_migrate.tools.argocd_party import ApplicationParty

        found = self._applications.get(owner)
        instances = {owner.name.replace("/", "_")}
        if found:
            instances = {found.instance, f"{found.id.namespace}_{found.id.name}"}
        return ApplicationParty(owner, reader, found.id if found else None, instances, self._labels)

    def asks_to_keep(self, marks: Marks) -> bool:
        return not _sync_options(marks).isdisjoint({"Delete=false", "Prune=false"})

    def _read(self, identity: ObjectId, body: _Body, homes: set[str]) -> _Application:
        homes = {body.status.controller_namespace} if body.status.controller_namespace else homes
        instance = (
            f"{identity.namespace}_{identity.name}" if homes and identity.namespace not in homes else ""
        )
        instance = instance or identity.name
        destination = body.spec.destination
        keys = (key_from(each.group, each.kind, each.namespace, each.name) for each in body.status.resources)
        return _Application(
            identity,
            instance,
            Owner(self.tool, instance.replace("_", "/")),
            {key: each.status == "Synced" for key, each in zip(keys, body.status.resources, strict=True)},
            has_synced=bool(body.status.history),
            unread=body if body.status.sync.status == "Unknown" else None,
            cascades=any(name.partition("/")[0] == _FINALIZER for name in body.metadata.finalizers),
            local=is_local(destination.server, destination.name),
        )

    def _marked(self, marks: Marks) -> tuple[str, bool]:
        """The Application that the object's mark names, and whether it was surely Argo CD that set it."""
        if tracking_id := marks.annotations.get(TRACKING_ID):
            instance, _, subject = tracking_id.partition(":")
            return (instance, True) if _names(subject, marks) else ("", False)
        for label in self._labels:
            if instance := marks.labels.get(label, ""):
                # Charts set the default label too, and controllers copy any.
                return instance, any(manager.startswith("argocd") for manager in marks.managers)
        return "", False

    def _hold(
        self, application: _Application, marks: Marks, named: list[_Application], certain: bool
    ) -> Hold:
        owner = application.owner
        if cause := _spared(marks):
            pruned = "A sync with pruning deletes it once it leaves the Application's source."
            safe = marks.owners or "Prune=false" in _sync_options(marks)
            return Hold(owner, True, False, cause, warning="" if safe else pruned)
        if not application.cascades:
            warning = "`argocd app delete` and the web interface add that finalizer, and then delete it."
            return Hold(owner, True, False, "The Application has no resources finalizer.", warning=warning)
        if application in named:
            return Hold(owner, True, True, "The Application tracks it, and has the resources finalizer.")
        if named or certain:
            warning = "The next sync marks it again. From then on a removal or a prune deletes it."
            return Hold(owner, True, False, "Its mark names another Application.", warning=warning)
        return Hold(owner, True, None, "The Application lists it, but no mark of that Application was seen.")


def is_local(server: str, name: str) -> bool:
    """Whether an Application's destination is plainly the cluster that holds it."""
    return "//kubernetes.default" in server or (not server and name in ("", "in-cluster"))


def _spared(marks: Marks) -> str:
    """Why deleting any Application leaves the object, if it does."""
    if marks.key[:2] == CRD:
        return "Argo CD deletes no CustomResourceDefinition with an Application."
    if marks.owners:
        return "Argo CD deletes no object that has an owner reference."
    if "Delete=false" in _sync_options(marks):
        return "Its sync options forbid deleting it with the Application."
    return "It has Helm's keep policy." if marks.annotations.get(helm.POLICY) == "keep" else ""


def _sync_options(marks: Marks) -> set[str]:
    return set(marks.annotations.get("argocd.argoproj.io/sync-options", "").replace(" ", "").split(","))


def _names(subject: str, marks: Marks) -> bool:
    """Whether `GROUP/KIND:NAMESPACE/NAME` is this object. At cluster scope the namespace is arbitrary."""
    group_kind, _, path = subject.partition(":")
    group, _, kind = group_kind.partition("/")
    namespace, _, name = path.partition("/")
    return key_from(group, kind, marks.id.namespace and namespace, name) == marks.key
