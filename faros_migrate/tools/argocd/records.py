"""What Applications hold, by what each lists and by what bears its tracking label or annotation."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from faros_migrate.manifests.metadata import CRD, Key, ObjectMeta
from faros_migrate.tools.argocd import metadata
from faros_migrate.tools.argocd.owner import Application
from faros_migrate.tools.argocd.spec import APPLICATION, Declaration, Resource, places_of
from faros_migrate.tools.base import Redeclared, Rewrites, Tool
from faros_migrate.tools.holds import Evidence, Hold, OwnerId, Read, Role, Unit, by_metadata, named_release
from faros_migrate.tools.last_applied import LAST_APPLIED
from namespacecheck.objects import Json, ObjectId


@dataclass(eq=False)
class _Known:
    id: ObjectId
    declared: Declaration
    instances: tuple[str, str]
    """What it is tracked as: NAME, or NAMESPACE_NAME, as always outside Argo CD's own namespace."""
    owner: OwnerId
    resources: dict[Key, Resource]

    @property
    def is_local(self) -> bool:
        return self.declared.spec.destination.is_local


class Applications(Tool):
    name, example, name_pattern, applier = "argocd", "argocd:till", r"\S+", Application
    reads = (
        Read(APPLICATION),
        Read(("", "ConfigMap"), "", f"metadata.name={metadata.SETTINGS}", APPLICATION, reveals_claims=False),
    )
    how_to_suspend, ownership_metadata = "Turn its automated sync off.", (metadata.TRACKING_ID,)
    manifest_annotation = LAST_APPLIED
    if_named = (
        "Take that out of the manifest. If it is a label that must stay, have Argo CD track by annotation "
        "and sync, or first delete the Application without a cascade."
    )

    def __init__(self, evidence: Evidence) -> None:
        super().__init__(evidence)
        self._tracking, gaps = metadata.Tracking(evidence), len(evidence.gaps)
        applications = [self._read(*pair) for pair in evidence.decoded(APPLICATION, Declaration)]
        self._all_read = len(evidence.gaps) == gaps
        names = Counter(application.owner for application in applications)
        self._by_instance: dict[str, list[_Known]] = defaultdict(list)
        self._listing: dict[Key, list[_Known]] = defaultdict(list)
        for application in sorted(applications, key=lambda application: application.id):
            if names[application.owner] > 1:
                application.owner = OwnerId(self.name, application.id.path)
            self._by_instance[application.instances[0]].append(application)
            self._by_instance[application.instances[1]] = [application]
            for key in application.resources:
                self._listing[key].append(application)
        self._applications = {application.owner: application for application in applications}

    def units(self) -> Iterator[Unit]:
        return (
            Unit(each.owner, each.id, cascades=each.declared.cascades) for each in self._applications.values()
        )

    def holds(self, meta: ObjectMeta, found: Sequence[Hold]) -> Iterator[Hold]:
        instance, certain = self._tracking.instance_named_by(meta)
        named = self._by_instance.get(instance, [])
        listing = [each for each in self._listing.get(meta.key, ()) if each.is_local or each in named]
        # An Application may not list its hooks, and lists nothing before its first comparison.
        if not listing and (certain or not (meta.owners or named_release(meta))):
            is_hook = certain and metadata.hook(meta)
            listing = [
                each for each in named if is_hook or (not each.resources and (certain or each.is_local))
            ]
        yield from (self._hold(application, meta) for application in listing)
        if certain and not named:
            exists = self.evidence.absence(self.reads[:1], has_neighbours=bool(self._applications))
            owner = OwnerId(self.name, instance.replace("_", "/"))
            hold = by_metadata(owner, exists if self._all_read else None, "an Application")
            spared = metadata.spared_by_removal(meta, ()) if hold.exists is None else ""
            yield Hold(owner, None, False, spared) if spared else hold

    def is_marked_to_keep(self, meta: ObjectMeta) -> bool:
        return not {"Delete=false", "Prune=false"}.isdisjoint(metadata.options_of(meta))

    def listed(self, owner: OwnerId) -> Collection[Key]:
        application = self._applications.get(owner)
        return application.resources if application and application.is_local else ()

    def named_by(self, meta: ObjectMeta) -> list[OwnerId]:
        instance, certain = self._tracking.instance_named_by(meta)
        return [each.owner for each in self._by_instance.get(instance, ())] if certain else []

    def may_hold(self, meta: ObjectMeta) -> Iterator[OwnerId]:
        """Of those that cannot read their source: all that apply to its namespace, or last synced it."""
        for application in self._applications.values():
            spec, status = application.declared.spec, application.declared.status
            if application.is_local and status.sync.status == "Unknown":
                synced = {(r.group, r.kind, r.name) for r in status.operation_state.sync_result.resources}
                is_near = meta.id.namespace and meta.id.namespace == spec.destination.namespace
                if is_near or (*meta.key[:2], meta.id.name) in synced:
                    yield application.owner

    def redeclared(self, live: Json, synced: Json) -> Redeclared | None:
        if ObjectId.of(live).group_kind != APPLICATION:
            return None
        then, now = (
            (places_of(each.get("spec")), Declaration.of(each).spec.destination) for each in (live, synced)
        )
        return Redeclared(then != now, None)

    def declared_by(self, body: Json) -> Application | None:
        if (identity := ObjectId.of(body)).group_kind != APPLICATION:
            return None
        known = self._by_instance.get(f"{identity.namespace}_{identity.name}")
        found = known[0] if known else self._read(identity, Declaration.of(body))
        return Application(found.owner, self.evidence, body, found.instances, self._tracking)

    def owner(self, owner: OwnerId) -> Application:
        known = self._applications.get(owner)
        namespace, _, name = owner.name.rpartition("/")
        instances = (
            known.instances
            if known
            else (name if namespace in ("", *self._tracking.namespaces) else f"{namespace}_{name}",)
        )
        declaration = self.evidence.body_of(known.id) if known else {}
        return Application(owner, self.evidence, declaration, instances, self._tracking)

    def rewrites(self, hold: Hold, meta: ObjectMeta) -> Rewrites:
        if not (application := self._applications.get(hold.owner)):
            return super().rewrites(hold, meta)
        spec, status = application.declared.spec, application.declared.status
        policy, listed = spec.sync_policy, application.resources.get(meta.key)
        if status.sync.status == "Unknown":
            return Rewrites(None, "It cannot compare itself with its source just now.")
        if listed and listed.requires_pruning:
            return Rewrites(False, "Its source no longer has the object.")
        if not policy.is_automated:
            return Rewrites(False, "It writes again only at a sync by hand.")
        if not (policy.automated or {}).get("selfHeal") or hold.role == "hook":
            return Rewrites(False, "It writes again at its next sync, as after a commit.")
        if (
            status.operation_state.phase in ("Failed", "Error")
            or "FailOnSharedResource=true" in policy.sync_options
        ):
            return Rewrites(None, "It heals itself, but its last sync failed or its next one may.")
        if spec.ignore_differences:
            return Rewrites(None, "It heals itself, except where it ignores differences.")
        return Rewrites(True, "It heals itself, so it writes again after each change.")

    def _read(self, identity: ObjectId, declared: Declaration) -> _Known:
        homes = {declared.status.controller_namespace} - {""} or self._tracking.namespaces
        qualified = f"{identity.namespace}_{identity.name}"
        instance = qualified if homes and identity.namespace not in homes else identity.name
        owner = OwnerId(self.name, instance.replace("_", "/"))
        return _Known(identity, declared, (instance, qualified), owner, declared.resources())

    def _hold(self, application: _Known, meta: ObjectMeta) -> Hold:
        declared, options = application.declared, application.declared.spec.sync_policy.sync_options
        tracks = self._tracking.tracks(meta, application.instances, has_synced=bool(declared.status.history))
        role: Role = "hook" if metadata.hook(meta) else "applies"

        def hold(deletes: bool | None, cause: str, warning: str = "") -> Hold:
            if role == "hook" and not deletes:
                warning = "Each sync that runs the hook deletes it first, whatever its sync options."
            return Hold(application.owner, True, deletes, cause, role, warning)

        if cause := metadata.spared_by_removal(meta, options):
            # No sync gives a definition the label or annotation by which it would be pruned.
            if not (metadata.spared_by_pruning(meta, options) or (meta.key[:2] == CRD and tracks is False)):
                return hold(
                    False, cause, "A sync with pruning deletes it once it leaves the Application's source."
                )
            return hold(False, cause)
        if not declared.cascades:
            warning = "`argocd app delete` and the web interface add that finalizer, and then delete it."
            return hold(False, "The Application has no resources finalizer.", warning)
        if tracks is None:
            return hold(None, "The Application lists it, but whether it tracks it was not seen.")
        if tracks:
            how = (
                "It has a copy of the Application's tracking annotation, and that"
                if metadata.is_copy(meta)
                else "The Application tracks it, and"
            )
            return hold(True, f"{how} has the resources finalizer.")
        warning = "The next sync tracks it. From then on a removal or a prune deletes it."
        return hold(False, "The Application lists it, but does not track it.", warning)
