"""Flux 2: Kustomizations and HelmReleases."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from msgspec.structs import replace

from faros_migrate.tools import helm
from faros_migrate.tools.interface import SUSPENDED, Evidence, Hold, Owner, Read, Source, Unit, by_mark
from faros_migrate.tools.marks import CRD, Key, Marks, key_from
from faros_migrate.tools.releases import releases_of
from namespacecheck.objects import Json, ObjectId

if TYPE_CHECKING:
    from faros_migrate.tools.party import Party, Reader

KUSTOMIZE = "kustomize.toolkit.fluxcd.io"
HELM = "helm.toolkit.fluxcd.io"
SOURCE = "source.toolkit.fluxcd.io"

_KUSTOMIZATION, _HELM_RELEASE = (KUSTOMIZE, "Kustomization"), (HELM, "HelmRelease")
_AGAINST_WRITES = {f"{KUSTOMIZE}/reconcile": "disabled", f"{KUSTOMIZE}/ssa": "ignore"}
_AGAINST_PRUNING = _AGAINST_WRITES | {f"{KUSTOMIZE}/prune": "disabled"}
_LONGEST_RELEASE_NAME, _HASH_LENGTH = 53, 12


class _Spec(msgspec.Struct, rename="camel", frozen=True):
    suspend: bool = False
    kube_config: Any = None
    """With it, the objects are in another cluster."""
    prune: bool = False
    deletion_policy: str = ""
    release_name: str = ""
    target_namespace: str = ""
    storage_namespace: str = ""


class _Entry(msgspec.Struct):
    id: str


class _Inventory(msgspec.Struct):
    entries: list[_Entry] = []


class _Snapshot(msgspec.Struct, rename="camel"):
    name: str = ""
    namespace: str = ""
    chart_name: str = ""


class _Status(msgspec.Struct, rename="camel"):
    inventory: _Inventory | None = None
    storage_namespace: str = ""
    history: list[_Snapshot] = []
    last_release_revision: int = 0
    """What stood for the history before helm.toolkit.fluxcd.io/v2beta2."""


class _Declaration(msgspec.Struct):
    """A Kustomization or a HelmRelease."""

    spec: _Spec = _Spec()
    status: _Status | None = None


class _Flux(Source):
    pause_advice = "Suspend it."

    def __init__(self, evidence: Evidence, earlier: Sequence[Source]) -> None:
        super().__init__(evidence, earlier)
        self._group, _ = kind = self.reads[0].kind
        self._declared = {
            Owner(self.tool, identity.path): (identity, declaration)
            for identity, declaration in evidence.decoded(kind, _Declaration)
        }
        self._namespaces = {identity.namespace for identity, _ in self._declared.values()}
        self._malformed = {Owner(self.tool, ObjectId.of(body).path) for body in evidence.bodies.get(kind, ())}
        self._malformed -= self._declared.keys()

    def units(self) -> Iterator[Unit]:
        for owner, (identity, declaration) in self._declared.items():
            yield Unit(
                owner, identity, SUSPENDED * declaration.spec.suspend, self._cascades(declaration.spec)
            )

    def _cascades(self, spec: _Spec) -> bool:
        return True

    def named_by(self, marks: Marks) -> list[Owner]:
        labelled = self._labelled(marks.labels)
        return [labelled] if labelled and labelled in self._declared else []

    def _labelled(self, labels: dict[str, str]) -> Owner | None:
        name, namespace = labels.get(f"{self._group}/name"), labels.get(f"{self._group}/namespace")
        return Owner(self.tool, f"{namespace}/{name}") if name and namespace else None

    def _absence(self, owner: Owner) -> Literal[False] | None:
        if owner in self._malformed:
            return None
        neighbours = owner.name.partition("/")[0] in self._namespaces
        return self.evidence.absence(self.reads, has_neighbours=neighbours)


class Kustomizations(_Flux):
    tool, example = "flux-kustomization", "flux-kustomization:flux-system/apps"
    reads = (Read(_KUSTOMIZATION),)

    def __init__(self, evidence: Evidence, earlier: Sequence[Source]) -> None:
        super().__init__(evidence, earlier)
        self._inventories = {
            owner: {inventory_key(entry.id) for entry in declaration.status.inventory.entries}
            for owner, (_, declaration) in sorted(self._declared.items())
            if declaration.status and declaration.status.inventory
        }
        self._listing: dict[Key, list[Owner]] = defaultdict(list)
        for owner, keys in self._inventories.items():
            for key in keys:
                self._listing[key].append(owner)

    def holds(self, marks: Marks, found: Sequence[Hold]) -> Iterator[Hold]:
        labelled = self._labelled(marks.labels)
        for owner in self._listing.get(marks.key, ()):
            if owner == labelled or not self._declared[owner][1].spec.kube_config:
                yield self._hold(owner, marks, labelled)
        if not labelled or labelled in self._inventories:
            return
        if labelled in self._declared:
            # Until a first sync has ended there is no inventory, and the labels are all there is.
            yield self._hold(labelled, marks, labelled)
        elif (exists := self._absence(labelled)) is None and self.asks_to_keep(marks):
            yield Hold(labelled, None, False, "It has Flux's mark against pruning.")
        else:
            yield by_mark(labelled, exists, "a Kustomization")

    def listed(self, owner: Owner) -> Collection[Key]:
        return self._inventories.get(owner, ())

    def has_applied(self, name: str, marks: Marks) -> bool:
        return self._labelled(marks.labels) == Owner(self.tool, name) or _is_never_written(marks)

    def party(self, owner: Owner, reader: "Reader") -> "Party":
        from faros_migrate.tools.flux_party import KustomizationParty

        return KustomizationParty(owner, reader)

    def asks_to_keep(self, marks: Marks) -> bool:
        return is_marked_against_pruning(marks)

    def _cascades(self, spec: _Spec) -> bool:
        return spec.prune if spec.deletion_policy in ("", "MirrorPrune") else spec.deletion_policy != "Orphan"

    def _hold(self, owner: Owner, marks: Marks, labelled: Owner | None) -> Hold:
        spec = self._declared[owner][1].spec

        def kept(cause: str, warning: str = "") -> Hold:
            return Hold(owner, True, False, cause, warning=warning)

        if labelled != owner and _opts_out(marks, _AGAINST_WRITES):
            return Hold(owner, True, False, "It has Flux's mark against any write.", "installed")
        if self.asks_to_keep(marks):
            by_hand = any(manager.startswith("kubectl") for manager in marks.managers)
            warning = "If kubectl set that mark and git lacks it, the next sync removes the mark."
            return kept("It has Flux's mark against pruning.", warning if by_hand else "")
        pruned = "A sync prunes it once it leaves the Kustomization's source." if spec.prune else ""
        if spec.suspend:
            return kept("The Kustomization is suspended.", pruned)
        if spec.deletion_policy == "Orphan":
            return kept("The Kustomization's deletion policy is Orphan.", pruned)
        if not self._cascades(spec):
            return kept("The Kustomization does not prune.")
        if not marks.seen:
            return Hold(
                owner, True, None, "The Kustomization's inventory has it, but its labels were not seen."
            )
        if labelled != owner:
            warning = "The next sync puts those labels back. From then on a removal or a prune deletes it."
            return kept("It lacks the Kustomization's labels.", "" if _is_never_written(marks) else warning)
        return Hold(owner, True, True, "The Kustomization's inventory has it.")


def _opts_out(marks: Marks, switches: dict[str, str]) -> bool:
    return any(
        texts.get(name, "").lower() == value
        for name, value in switches.items()
        for texts in (marks.labels, marks.annotations)
    )


def is_marked_against_pruning(marks: Marks) -> bool:
    return _opts_out(marks, _AGAINST_PRUNING)


def unseen_steps(owner: Owner, spec: Json, steps: Sequence[str], advice: str) -> list[str]:
    """What a Kustomization or HelmRelease does to its manifests that is not followed here."""
    used = [step for step in steps if spec.get(step)]
    return [f"{owner} changes its manifests by {', '.join(used)}. {advice}"] if used else []


def _is_never_written(marks: Marks) -> bool:
    return marks.label_or_annotation(f"{KUSTOMIZE}/ssa").lower() == "ifnotpresent"


def inventory_key(entry: str) -> Key:
    """From `NAMESPACE_NAME_GROUP_KIND`, in which a colon in the name is two underscores."""
    namespace, _, rest = entry.partition("_")
    rest, _, kind = rest.rpartition("_")
    name, _, group = rest.rpartition("_")
    return key_from(group, kind, namespace, name.replace("__", ":"))


class HelmReleases(_Flux):
    tool, example = "flux-helmrelease", "flux-helmrelease:shop/web"
    reads = (Read(_HELM_RELEASE, reveals_claims=False),)

    def __init__(self, evidence: Evidence, earlier: Sequence[Source]) -> None:
        super().__init__(evidence, earlier)
        self._runners: dict[Owner, list[Owner]] = defaultdict(list)
        """By release. Two HelmReleases can name the same one."""
        for owner, (identity, declaration) in sorted(self._declared.items()):
            if not declaration.spec.kube_config:
                self._runners[_release_of(identity, declaration)].append(owner)
        for release in releases_of(earlier):
            # helm-controller adds its labels to the manifest before that is stored.
            signer = self._labelled(release.labels)
            if signer and signer not in self._declared and self._absence(signer) is None:
                self._runners.setdefault(release.last.owner, [signer])

    def holds(self, marks: Marks, found: Sequence[Hold]) -> Iterator[Hold]:
        alive = (hold for hold in found if hold.exists is not False)
        run = [self._through(owner, hold) for hold in alive for owner in self._runners.get(hold.owner, ())]
        yield from run
        labelled = self._labelled(marks.labels)
        if not labelled or any(hold.owner == labelled for hold in run):
            return
        stamped = helm.stamped_for(marks)
        released = next((hold for hold in found if hold.owner == stamped), None)
        if labelled in self._declared:
            if marks.key[:2] == (SOURCE, "HelmChart"):
                cause = "helm-controller made it for the HelmRelease."
                yield self._unless_idle(Hold(labelled, True, True, cause, "record"))
            elif marks.key[:2] == CRD and not stamped:
                # A release's record lacks the crds folders of its subcharts.
                yield Hold(
                    labelled, True, False, "Helm never deletes what a chart's crds folder has.", "installed"
                )
            elif released and released.exists is None and _is_named_after(released.owner, labelled):
                yield self._through(labelled, released)
        elif released and released.exists:
            if self._absence(labelled) is None and _is_named_after(released.owner, labelled):
                yield self._through(labelled, released)
        elif not any(hold.exists and hold.owner.tool == helm.Helm.tool for hold in found):
            exists = False if released and released.exists is False else self._absence(labelled)
            if exists is None or not released or released.exists is False:
                yield replace(by_mark(labelled, exists, "a HelmRelease"), through=released and released.owner)

    def runners(self, release: Owner) -> Sequence[Owner]:
        return self._runners.get(release, ())

    def has_applied(self, name: str, marks: Marks) -> bool:
        return self._labelled(marks.labels) == Owner(self.tool, name)

    def party(self, owner: Owner, reader: "Reader") -> "Party":
        from faros_migrate.tools.flux_party import HelmReleaseParty

        return HelmReleaseParty(owner, reader)

    def _through(self, owner: Owner, released: Hold) -> Hold:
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


def release_run_by(helm_release: Json) -> Owner:
    return _release_of(*_decoded(helm_release))


def changed_target(helm_release: Json, chart: Json | None = None) -> str:
    """Why helm-controller uninstalls the release before it goes on. `chart` is its live HelmChart."""
    identity, declaration = _decoded(helm_release)
    spec, status = declaration.spec, declaration.status
    if not (status and status.history):
        return ""
    last, wanted = status.history[0], (helm_release["spec"].get("chart") or {}).get("spec") or {}
    # In git the chart is a path, and only the HelmChart says which name the chart there has.
    is_named = (wanted.get("sourceRef") or {}).get("kind") == "HelmRepository"
    chart_name = (
        wanted.get("chart") if is_named else ((chart or {}).get("status") or {}).get("observedChartName")
    )
    path = None if is_named else ((chart or {}).get("spec") or {}).get("chart")
    then_and_now = {
        "release name": (last.name, _release_name(identity, spec)),
        "target namespace": (last.namespace, spec.target_namespace or identity.namespace),
        "storage namespace": (status.storage_namespace, spec.storage_namespace or identity.namespace),
        "chart's name": (last.chart_name, chart_name),
        "chart's path, and perhaps its name,": (path, wanted.get("chart")),
    }
    changes = (
        f"its {what} changes from {then} to {now}"
        for what, (then, now) in then_and_now.items()
        if then and now and then != now
    )
    return next(changes, "")


def _decoded(helm_release: Json) -> tuple[ObjectId, _Declaration]:
    kind = ObjectId.of(helm_release).group_kind
    return next(Evidence({kind: [helm_release]}).decoded(kind, _Declaration))


def _release_name(identity: ObjectId, spec: _Spec) -> str:
    name = spec.release_name or "-".join(filter(None, (spec.target_namespace, identity.name)))
    if len(name) <= _LONGEST_RELEASE_NAME:
        return name
    digest = hashlib.sha256(name.encode()).hexdigest()[:_HASH_LENGTH]
    return f"{name[: _LONGEST_RELEASE_NAME - _HASH_LENGTH - 1]}-{digest}"


def _release_of(identity: ObjectId, declaration: _Declaration) -> Owner:
    """The release that it last wrote, which is the one it would uninstall, or else the one it will write."""
    spec, status = declaration.spec, declaration.status or _Status()
    name = status.history[0].name if status.history else _release_name(identity, spec)
    namespace = status.storage_namespace or spec.storage_namespace or identity.namespace
    return Owner(helm.Helm.tool, f"{namespace}/{name}")


def _is_named_after(release: Owner, helm_release: Owner) -> bool:
    """Whether a release has one of the two names that the HelmRelease would give it by default."""
    namespace, _, name = release.name.partition("/")
    own = helm_release.name.partition("/")[2]
    return name in (own, f"{namespace}-{own}")
