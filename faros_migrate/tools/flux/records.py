"""What Kustomizations and HelmReleases hold."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal

from msgspec.structs import replace

from faros_migrate.manifests.metadata import CRD, Key, ObjectMeta
from faros_migrate.tools.base import Applier, Redeclared, Rewrites, Tool
from faros_migrate.tools.flux import metadata
from faros_migrate.tools.flux.owner import HelmRelease, Kustomization
from faros_migrate.tools.flux.spec import (
    HELM_RELEASE,
    KUSTOMIZATION,
    Declaration,
    changed_target,
    inventory_key,
    source_of,
)
from faros_migrate.tools.holds import (
    SUSPENDED,
    Evidence,
    Hold,
    OwnerId,
    Read,
    Unit,
    by_metadata,
    named_release,
)
from namespacecheck.objects import Json, ObjectId


class _Flux(Tool):
    how_to_suspend = "Suspend it."

    def __init__(self, evidence: Evidence) -> None:
        super().__init__(evidence)
        kind = self.reads[0].kind
        self._declared = {
            OwnerId(self.name, identity.path): (identity, declaration)
            for identity, declaration in evidence.decoded(kind, Declaration)
        }
        self._namespaces = {identity.namespace for identity, _ in self._declared.values()}
        self._malformed = {
            OwnerId(self.name, ObjectId.of(body).path) for body in evidence.bodies.get(kind, ())
        }
        self._malformed -= self._declared.keys()

    def units(self) -> Iterator[Unit]:
        for owner, (identity, declaration) in self._declared.items():
            cascades = declaration.spec.cascades or identity.group_kind == HELM_RELEASE
            yield Unit(owner, identity, SUSPENDED * declaration.spec.suspend, cascades)

    def may_hold(self, meta: ObjectMeta) -> Iterable[OwnerId]:
        """A failed sync leaves the record as it was."""
        return ()

    def redeclared(self, live: Json, synced: Json) -> Redeclared | None:
        identity = ObjectId.of(live)
        if identity.group_kind != self.reads[0].kind:
            return None
        change = changed_target(synced) if identity.group_kind == HELM_RELEASE else ""
        uninstalls = (Declaration.of(live).release(identity.path), change) if change else None
        return Redeclared(source_of(live) != source_of(synced), uninstalls)

    def declared_by(self, body: Json) -> Applier | None:
        identity = ObjectId.of(body)
        if identity.group_kind != self.reads[0].kind:
            return None
        kind = HelmRelease if identity.group_kind == HELM_RELEASE else Kustomization
        return kind(OwnerId(self.name, identity.path), self.evidence, body)

    def named_by(self, meta: ObjectMeta) -> list[OwnerId]:
        labelled = self._labelled(meta.labels)
        return [labelled] if labelled and labelled in self._declared else []

    def rewrites(self, hold: Hold, meta: ObjectMeta) -> Rewrites:
        if hold.owner not in self._declared:
            return super().rewrites(hold, meta)
        identity, declaration = self._declared[hold.owner]
        spec, conditions = declaration.spec, declaration.status.conditions if declaration.status else []
        again = f"It writes again {f'every {spec.interval}' if spec.interval else 'at each interval'}"
        if spec.suspend:
            return Rewrites(False, "It is suspended, and writes again once it is resumed.")
        if identity.group_kind == HELM_RELEASE:
            is_watched = spec.drift_detection.get("mode") == "enabled" and not metadata.may_drift(meta)
            if not is_watched or hold.role == "hook":
                return Rewrites(False, "It writes again only at an upgrade.")
            if spec.drift_detection.get("ignore"):
                return Rewrites(None, f"{again}, except where its rules ignore drift.")
        elif metadata.opt_out(meta) or metadata.is_only_created(meta):
            return Rewrites(False, "A label or annotation tells it not to update the object.")
        if any((each.get("type"), each.get("status")) == ("Ready", "False") for each in conditions):
            return Rewrites(None, "It is not Ready, so it may not get as far as writing again.")
        return Rewrites(True, f"{again}.")

    def _labelled(self, labels: dict[str, str]) -> OwnerId | None:
        namespace, name = map(labels.get, self.ownership_metadata)
        return OwnerId(self.name, f"{namespace}/{name}") if name and namespace else None

    def _declaration_of(self, owner: OwnerId) -> Json:
        return self.evidence.body_of(self._declared[owner][0]) if owner in self._declared else {}

    def _absence(self, owner: OwnerId) -> Literal[False] | None:
        if owner in self._malformed:
            return None
        neighbours = owner.name.partition("/")[0] in self._namespaces
        return self.evidence.absence(self.reads, has_neighbours=neighbours)


class Kustomizations(_Flux):
    name, example = "flux-kustomization", "flux-kustomization:flux-system/apps"
    reads = (Read(KUSTOMIZATION),)
    applier = Kustomization
    ownership_metadata = build_labels = metadata.label_names(metadata.KUSTOMIZE)

    def __init__(self, evidence: Evidence) -> None:
        super().__init__(evidence)
        self._inventories = {
            owner: {inventory_key(entry.id) for entry in declaration.status.inventory.entries}
            for owner, (_, declaration) in sorted(self._declared.items())
            if declaration.status and declaration.status.inventory
        }
        self._listing: dict[Key, list[OwnerId]] = defaultdict(list)
        for owner, keys in self._inventories.items():
            for key in keys:
                self._listing[key].append(owner)

    def holds(self, meta: ObjectMeta, found: Sequence[Hold]) -> Iterator[Hold]:
        labelled = self._labelled(meta.labels)
        for owner in self._listing.get(meta.key, ()):
            if owner == labelled or not self._declared[owner][1].spec.kube_config:
                yield self._hold(owner, meta, labelled)
        if not labelled or labelled in self._inventories:
            return
        if labelled in self._declared:
            # Until a first sync has ended there is no inventory, and the labels are all there is.
            yield self._hold(labelled, meta, labelled)
        elif (exists := self._absence(labelled)) is None and metadata.is_kept(meta):
            yield Hold(labelled, None, False, "It has Flux's keep annotation.")
        else:
            yield by_metadata(labelled, exists, "a Kustomization")

    def listed(self, owner: OwnerId) -> Collection[Key]:
        return self._inventories.get(owner, ())

    def is_marked_to_keep(self, meta: ObjectMeta) -> bool:
        return metadata.is_kept(meta)

    def owner(self, owner: OwnerId) -> Kustomization:
        return Kustomization(owner, self.evidence, self._declaration_of(owner))

    def _hold(self, owner: OwnerId, meta: ObjectMeta, labelled: OwnerId | None) -> Hold:
        spec = self._declared[owner][1].spec

        def kept(cause: str, warning: str = "") -> Hold:
            return Hold(owner, True, False, cause, warning=warning)

        if labelled != owner and metadata.opt_out(meta):
            return Hold(owner, True, False, "It tells Flux not to write to it.", "installed")
        if metadata.is_kept(meta):
            by_hand = any(manager.startswith("kubectl") for manager in meta.managers)
            warning = "If kubectl set that and git lacks it, the next sync removes it."
            return kept("It has Flux's keep annotation.", warning if by_hand else "")
        pruned = "A sync prunes it once it leaves the Kustomization's source." if spec.prune else ""
        if spec.suspend:
            return kept("The Kustomization is suspended.", pruned)
        if spec.deletion_policy == "Orphan":
            return kept("The Kustomization's deletion policy is Orphan.", pruned)
        if not spec.cascades:
            return kept("The Kustomization does not prune.")
        if not meta.seen:
            return Hold(
                owner, True, None, "The Kustomization's inventory has it, but its labels were not seen."
            )
        if labelled != owner:
            warning = "The next sync puts those labels back. From then on a removal or a prune deletes it."
            return kept(
                "It lacks the Kustomization's labels.", "" if metadata.is_only_created(meta) else warning
            )
        return Hold(owner, True, True, "The Kustomization's inventory has it.")


class HelmReleases(_Flux):
    name, example = "flux-helmrelease", "flux-helmrelease:shop/web"
    reads = (Read(HELM_RELEASE, reveals_claims=False),)
    applier, ownership_metadata = HelmRelease, metadata.label_names(metadata.HELM)

    def __init__(self, evidence: Evidence) -> None:
        super().__init__(evidence)
        self._runners = evidence.runners
        """By release. Two HelmReleases can name the same one."""
        for owner, (identity, declaration) in sorted(self._declared.items()):
            if not declaration.spec.kube_config:
                self._runners.setdefault(declaration.release(identity.path), []).append(owner)
        for release in evidence.installed_releases:
            # helm-controller adds its labels to the manifest before that is stored.
            signer = self._labelled(release.labels)
            if signer and signer not in self._declared and self._absence(signer) is None:
                self._runners.setdefault(release.id, [signer])

    def holds(self, meta: ObjectMeta, found: Sequence[Hold]) -> Iterator[Hold]:
        alive = (hold for hold in found if hold.exists is not False)
        run = [self._through(owner, hold) for hold in alive for owner in self._runners.get(hold.owner, ())]
        yield from run
        labelled = self._labelled(meta.labels)
        if not labelled or any(hold.owner == labelled for hold in run):
            return
        named = named_release(meta)
        released = next((hold for hold in found if hold.owner == named), None)
        if labelled in self._declared:
            if meta.key[:2] == (metadata.SOURCE, "HelmChart"):
                cause = "helm-controller made it for the HelmRelease."
                yield self._unless_idle(Hold(labelled, True, True, cause, "record"))
            elif meta.key[:2] == CRD and not named:
                # A release's record lacks the crds folders of its subcharts.
                yield Hold(
                    labelled, True, False, "Helm never deletes what a chart's crds folder has.", "installed"
                )
            elif released and released.exists is None and _is_named_after(released.owner, labelled):
                yield self._through(labelled, released)
        elif released and released.exists:
            if self._absence(labelled) is None and _is_named_after(released.owner, labelled):
                yield self._through(labelled, released)
        elif not any(hold.exists and hold.owner.tool == "helm" for hold in found):
            exists = False if released and released.exists is False else self._absence(labelled)
            if exists is None or not released or released.exists is False:
                hold = by_metadata(labelled, exists, "a HelmRelease")
                yield replace(hold, through=released and released.owner)

    def listed(self, owner: OwnerId) -> Collection[Key]:
        """Its release has the record."""
        return ()

    def is_marked_to_keep(self, meta: ObjectMeta) -> bool:
        return False

    def owner(self, owner: OwnerId) -> HelmRelease:
        return HelmRelease(owner, self.evidence, self._declaration_of(owner))

    def _through(self, owner: OwnerId, released: Hold) -> Hold:
        hold = replace(released, owner=owner, through=released.owner, exists=owner in self._declared or None)
        return self._unless_idle(hold) if hold.exists else hold

    def _unless_idle(self, hold: Hold) -> Hold:
        declaration = self._declared[hold.owner][1]
        status = declaration.status
        if declaration.spec.suspend:
            cause = "The HelmRelease is suspended, so deleting it uninstalls nothing."
        elif status and hold.through and not (status.history or status.last_release_revision):
            cause = "The HelmRelease has not yet written a revision, so deleting it uninstalls nothing."
        else:
            return hold
        warning = "Once the HelmRelease reconciles, deleting it deletes this too."
        return replace(
            hold,
            removal_deletes=False,
            cause=cause,
            warning=warning if hold.removal_deletes else hold.warning,
        )


def _is_named_after(release: OwnerId, helm_release: OwnerId) -> bool:
    """Whether a release has one of the two names that the HelmRelease would give it by default."""
    namespace, _, name = release.name.partition("/")
    own = helm_release.name.partition("/")[2]
    return name in (own, f"{namespace}-{own}")
