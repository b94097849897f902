"""The managers that are recognised, but that objects cannot be moved from."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.releases.metadata import MANAGED_BY
from faros_migrate.tools.base import UnlistingTool
from faros_migrate.tools.holds import OTHER, Evidence, Hold, OwnerId, Read, Unit
from faros_migrate.tools.last_applied import was_applied_as_by_kubectl
from namespacecheck.objects import ObjectId


class Manager(NamedTuple):
    name: str
    meta: tuple[str, ...] = ()
    """The labels or annotations that show it. The first names its unit. `NAME=VALUE` needs that value."""
    field_managers: tuple[str, ...] = ()
    """Each also stands for itself with a suffix."""
    domains: tuple[str, ...] = ()
    """Those of all the labels and annotations that it writes."""
    runs_helm: bool = False
    """Whether it installs Helm releases, which then look like plain Helm's."""
    is_hint: bool = False
    """Whether its labels are often on what another tool holds, without a fight."""
    renews: bool = False
    """Whether it keeps replacing a Secret's data, so that no copy stays right."""


_RANCHER = "objectset.rio.cattle.io"
FLEET_BUNDLE = "fleet.cattle.io/bundle-id"
"""Fleet uninstalls a release whose chart has this annotation, once that bundle is gone."""
_WERF_POLICY = "werf.io/resource-policy"

MANAGERS = (
    Manager("fleet", (), ("fleetagent",), (_RANCHER, "fleet.cattle.io"), runs_helm=True),
    Manager("k3s", (f"{_RANCHER}/owner-name",), (), (_RANCHER,), is_hint=True),
    Manager("werf", ("project.werf.io/name", "werf.io/version"), (), ("werf.io",), runs_helm=True),
    Manager("terraform", (), ("terraform-provider-helm",), runs_helm=True),
    Manager("terraform", (), ("Terraform",)),
    Manager("crossplane", (), ("provider-kubernetes",)),
    Manager("olm", ("olm.owner", "olm.managed=true"), (), ("olm", "operators.coreos.com")),
    Manager(
        "addon-manager",
        ("addonmanager.kubernetes.io/mode=Reconcile",),
        (),
        ("addonmanager.kubernetes.io",),
        is_hint=True,
    ),
    Manager("eks", (), ("eks",)),
    Manager(
        "config-sync",
        ("configsync.gke.io/manager", "configmanagement.gke.io/managed=enabled"),
        ("configsync.gke.io",),
        ("configsync.gke.io", "configmanagement.gke.io"),
    ),
    Manager("kpt", ("config.k8s.io/owning-inventory",), (), ("config.k8s.io",)),
    Manager("pulumi", (), ("pulumi-kubernetes", "pulumi-resource-kubernetes"), ("pulumi.com",)),
    Manager("tanka", ("tanka.dev/environment",), ("tanka",), ("tanka.dev",)),
    Manager("kyverno", ("generate.kyverno.io/policy-name",), (), ("generate.kyverno.io",)),
    Manager(
        "sveltos",
        ("projectsveltos.io/owner-name", "projectsveltos.io/owner-kind"),
        (),
        ("projectsveltos.io",),
    ),
    Manager(
        "timoni",
        ("instance.timoni.sh/name", "app.kubernetes.io/created-by=timoni"),
        ("timoni",),
        ("instance.timoni.sh",),
    ),
    Manager(
        "flux-operator",
        ("resourceset.fluxcd.controlplane.io/name",),
        ("flux-operator",),
        ("fluxcd.controlplane.io",),
    ),
    Manager("cert-manager", ("cert-manager.io/certificate-name",), is_hint=True, renews=True),
    Manager("external-secrets", ("reconcile.external-secrets.io/managed=true",), is_hint=True, renews=True),
)
"""The first that fits names an object's manager."""

_TOOL_APPLIERS = (
    "kubectl",
    "helm",
    "kustomize-controller",
    "argocd",
    "faros",
    "kapp",
    "tiller",
    "before-first",
)
"""How the field managers of the tools that have a place of their own in the registry begin."""
_OF_KUBERNETES = (
    *("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kubeadm"),
    *("clusterrole-aggregation", "api-priority-and-fairness"),
)
_HELM_CHART, _RELEASE = ("helm.cattle.io", "HelmChart"), ("helm.crossplane.io", "Release")
_WATCHED = {mark.partition("=")[0] for manager in MANAGERS for mark in manager.meta}
_FIELD_MANAGERS = tuple(name for manager in MANAGERS for name in manager.field_managers)


class _Provider(msgspec.Struct, frozen=True):
    namespace: str = ""


class _Spec(msgspec.Struct, rename="camel", frozen=True):
    target_namespace: str = ""
    for_provider: _Provider = _Provider()


class _Metadata(msgspec.Struct):
    annotations: dict[str, str] = {}


class _Declaration(msgspec.Struct):
    """A HelmChart of k3s or RKE2, or a Release of Crossplane."""

    metadata: _Metadata
    spec: _Spec = _Spec()


class Others(UnlistingTool):
    name, example = OTHER, "other:terraform"
    name_pattern = r"\S.*"
    how_to_suspend = ""
    reads = (Read(_HELM_CHART), Read(_RELEASE))

    def __init__(self, evidence: Evidence) -> None:
        super().__init__(evidence)
        self._runners: dict[OwnerId, Unit] = {
            release.id: Unit(self._owner("fleet", release.chart_annotations[FLEET_BUNDLE]))
            for release in evidence.installed_releases
            if FLEET_BUNDLE in release.chart_annotations
        }
        for identity, chart in evidence.decoded(_HELM_CHART, _Declaration):
            self._runs("k3s", identity, chart.spec.target_namespace, identity.name)
        for identity, release in evidence.decoded(_RELEASE, _Declaration):
            name = release.metadata.annotations.get("crossplane.io/external-name", identity.name)
            self._runs("crossplane", identity, release.spec.for_provider.namespace, name)

    def units(self) -> Iterable[Unit]:
        return self._runners.values()

    def holds(self, meta: ObjectMeta, found: Sequence[Hold]) -> Iterator[Hold]:
        released = [hold for hold in found if hold.exists and hold.owner.tool == "helm"]
        run = [hold for hold in released if hold.owner in self._runners]
        yield from (_through(self._runners[hold.owner].owner, hold, meta) for hold in run)
        # A controller's reference says all that its labels could.
        if run or any(hold.role == "controls" for hold in found):
            return
        is_held = any(hold.contends for hold in found)
        if fitting := _fitting(meta):
            manager, unit = fitting
            owner = self._owner(manager.name, unit)
            if manager.runs_helm and released:
                yield from (_through(owner, hold, meta) for hold in released)
            else:
                yield _by_sign(owner, "Its metadata names that manager", beside=is_held and manager.is_hint)
            return
        for name in dict.fromkeys(meta.appliers):
            if not _is_among(name.lower(), _TOOL_APPLIERS + _OF_KUBERNETES):
                beside = is_held or was_applied_as_by_kubectl(meta)
                yield _by_sign(self._owner(name), "That field manager applies it", beside=beside)

    def really_holds(self, owner: OwnerId, meta: ObjectMeta) -> bool:
        """Nothing copies a field manager."""
        name = owner.name.partition("/")[0]
        own = tuple(each for manager in MANAGERS if manager.name == name for each in manager.field_managers)
        return owner.name in meta.appliers or any(_is_among(each, own) for each in meta.managers)

    def is_marked_to_keep(self, meta: ObjectMeta) -> bool:
        return meta.annotations.get(_WERF_POLICY) == "keep"

    def _runs(self, manager: str, declaration: ObjectId, namespace: str, name: str) -> None:
        release = OwnerId("helm", f"{namespace or declaration.namespace}/{name}")
        self._runners[release] = Unit(self._owner(manager, declaration.path), declaration)

    def _owner(self, manager: str, unit: str = "") -> OwnerId:
        return OwnerId(self.name, f"{manager}/{unit}" if unit else manager)


def applies_manifests(field_manager: str) -> bool:
    """As against a controller, which writes values of its own."""
    return field_manager.lower().startswith(_TOOL_APPLIERS)


def renewer(meta: ObjectMeta) -> str:
    """The controller that keeps replacing the data of this Secret, if one does."""
    return next((each.name for each in MANAGERS if each.renews and _fits(each, meta)), "")


def metadata_of_managers(meta: ObjectMeta) -> dict[str, list[str]]:
    """The labels and annotations that the object's managers wrote, and by which they would delete it."""
    managers = [each for each in MANAGERS if _fits(each, meta)]
    domains = [domain for each in managers for domain in each.domains]

    def is_theirs(name: str, value: str) -> bool:
        domain = name.partition("/")[0]
        if name in (MANAGED_BY, "app.kubernetes.io/created-by"):
            return any(value.lower() in (each.name, *each.domains) for each in managers)
        return any(f".{domain}".endswith(f".{each}") or name.startswith(f"{each}.") for each in domains)

    return {
        part: [name for name, value in entries.items() if is_theirs(name, value)]
        for part, entries in (("labels", meta.labels), ("annotations", meta.annotations))
    }


def _fitting(meta: ObjectMeta) -> tuple[Manager, str] | None:
    """With the name of its unit, where a label gives one."""
    # Most objects have no such sign, and a survey asks this of each.
    signed = not (_WATCHED.isdisjoint(meta.labels) and _WATCHED.isdisjoint(meta.annotations))
    if signed or any(name.startswith(_FIELD_MANAGERS) for name in meta.managers):
        for manager in MANAGERS:
            if _fits(manager, meta):
                return manager, "".join(map(meta.label_or_annotation, manager.meta[:1]))
    return None


def _fits(manager: Manager, meta: ObjectMeta) -> bool:
    if manager.renews and meta.key[:2] != ("", "Secret"):
        return False
    for name, _, wanted in (mark.partition("=") for mark in manager.meta):
        if (value := meta.label_or_annotation(name)) and wanted in ("", value):
            return True
    return any(_is_among(name, manager.field_managers) for name in meta.managers)


def _is_among(field_manager: str, names: tuple[str, ...]) -> bool:
    """With any suffix that starts a new word, such as a version."""
    return any(
        field_manager.startswith(name) and not field_manager[len(name) :][:1].isalpha() for name in names
    )


def _through(owner: OwnerId, released: Hold, meta: ObjectMeta) -> Hold:
    hold = replace(released, owner=owner, through=released.owner)
    if _WERF_POLICY in meta.annotations:
        return replace(hold, removal_deletes=None, cause=f"Its {_WERF_POLICY} overrides Helm's rules.")
    return hold


def _by_sign(owner: OwnerId, sign: str, *, beside: bool) -> Hold:
    cause = f"{sign}, and that manager's own records are not read."
    return Hold(owner, True, None, cause, "patches" if beside else "applies")


TOOLS = (Others,)
