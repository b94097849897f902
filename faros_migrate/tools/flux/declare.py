"""Which folders Flux applies, and how a folder or a release is declared to it."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from faros_migrate.manifests import kustomize
from faros_migrate.manifests.checkout import Contents
from faros_migrate.manifests.git import as_url
from faros_migrate.manifests.merge import Followed
from faros_migrate.manifests.metadata import ObjectMeta, selector_of
from faros_migrate.manifests.sources import GitSource, Reading
from faros_migrate.releases.installed import InstalledRelease
from faros_migrate.releases.metadata import ownership_metadata, runs_at
from faros_migrate.releases.program import ChartRepository, Renderer
from faros_migrate.tools.base import Applier
from faros_migrate.tools.declarations import (
    AppliedFolder,
    Applying,
    Declared,
    GitOps,
    Patch,
    Predecessor,
    ReleasePlan,
    Rendering,
    Surveyed,
)
from faros_migrate.tools.flux import build, folders, permissions, upgrade, version_1
from faros_migrate.tools.flux.artifacts import GIT_REPOSITORY, reference_of
from faros_migrate.tools.flux.metadata import HELM, KUSTOMIZE, MERGE, NO_SUBSTITUTION, SOURCE
from faros_migrate.tools.flux.owner import HelmRelease, Kustomization
from faros_migrate.tools.flux.post_renderer import as_handed_over
from faros_migrate.tools.flux.records import HelmReleases, Kustomizations
from faros_migrate.tools.flux.source import archived, in_artifact
from faros_migrate.tools.flux.spec import HELM_RELEASE, KUSTOMIZATION, Declaration
from faros_migrate.tools.holds import OwnerId
from faros_migrate.tools.rendering import Inputs, Recipe
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.formats.output import to_json, to_yaml
from namespacecheck.objects import Json, ObjectId
from namespacecheck.secrecy.known import is_secret
from namespacecheck.secrecy.redaction import without_credentials
from namespacecheck.text import shell

_HELM_REPOSITORY, _OCI_REPOSITORY = (SOURCE, "HelmRepository"), (SOURCE, "OCIRepository")


class Flux(GitOps):
    to, tool, applier, version, oldest_kubernetes = "flux", Kustomizations, Kustomization, "2.8", 33
    namespace, file, kinds = folders.NAMESPACE, "flux.yaml", (GIT_REPOSITORY, KUSTOMIZATION)
    schemes, chart_repository_kinds = ("http", "https", "ssh"), (_HELM_REPOSITORY, _OCI_REPOSITORY)
    rendered_kinds, leaving_fields = (KUSTOMIZATION, HELM_RELEASE), MERGE
    avoid = (
        "prune: true (--prune), until the hand-over is verified.",
        "force: true: Flux then deletes and creates an object that it cannot patch.",
        "targetNamespace (--target-namespace): Flux then applies copies in another namespace.",
    )
    if_skipped = (
        "Flux reads only .yaml and .yml, and obeys kustomization.yaml and .sourceignore. "
        "Rename or list the file in one commit."
    )
    can_patch = can_withhold = can_decrypt = True
    succeeds = (version_1.FluxV1.name,)
    if_forbidden = (
        "Grant that to the service account, or give a release another with --service-account. "
        "Where references may not cross namespaces, declare the chart's source in the release's namespace."
    )

    def declare_folder(self, namespace: str, name: str, source: GitSource) -> list[Json]:
        place = {
            "interval": "1m",
            "url": as_url(source.repository),
            "ref": {source.reference_type: source.reference},
        }
        login = {"secretRef": {"name": name}} if source.credentials else {}
        reference = {"kind": "GitRepository", "name": name}
        sync = {"interval": "5m", "sourceRef": reference, "path": f"./{source.folder}", "prune": False}
        return [
            _object(f"{SOURCE}/v1", "GitRepository", namespace, name) | {"spec": place | login},
            _object(f"{KUSTOMIZE}/v1", "Kustomization", namespace, name) | {"spec": sync},
        ]

    def secret_for(self, namespace: str, name: str, source: GitSource) -> str:
        basic = source.credentials == "basic"
        keys = "username and password" if basic else "identity (the private key) and known_hosts"
        return f"Secret {namespace}/{name}, with the keys {keys}, for {as_url(source.repository)}"

    def read(self, contents: Contents, folder: str) -> Reading:
        return kustomize.read(contents.files, archived(contents.files), folder)

    def folders(self, cluster: Surveyed) -> Iterator[AppliedFolder]:
        return folders.applied(cluster)

    def ignored(self, folder: AppliedFolder, contents: Contents) -> set[str]:
        return set(contents.files) - set(in_artifact(contents, folder.source["spec"]))

    def build(self, folder: AppliedFolder, contents: Contents) -> list[Json]:
        return folders.built(folder, contents)

    def is_part_of_it(self, meta: ObjectMeta, folder: AppliedFolder) -> bool:
        return folders.is_part_of_flux(meta, folder)

    def decryption_keys(self, cluster: Surveyed, folder: AppliedFolder) -> dict[str, str] | None:
        return folders.decryption_keys(cluster, folder)

    def subfolder(
        self, folder: AppliedFolder, name: str, path: str, after: Sequence[str] | None
    ) -> AppliedFolder | None:
        return folders.subfolder(folder, name, path, after)

    def in_order(self, manifest: Json, after: Sequence[ObjectId], depth: int) -> Json | None:
        if ObjectId.of(manifest).group_kind != HELM_RELEASE:
            return None
        earlier = [{"name": each.name, "namespace": each.namespace} for each in after]
        return manifest | {"spec": {"dependsOn": earlier} | manifest["spec"]}

    def predecessor(self, cluster: Surveyed, owner: OwnerId) -> Predecessor:
        return version_1.predecessor(cluster, owner)

    def followed(self, inputs: Inputs) -> Iterator[Followed]:
        for body in filter(reference_of, inputs.every(GIT_REPOSITORY)):
            revision = ((body.get("status") or {}).get("artifact") or {}).get("revision", "")
            yield Followed(body["spec"]["url"], reference_of(body), revision.rpartition(":")[2])

    def recipe(self, to: Applier, inputs: Inputs) -> Recipe:
        return upgrade.recipe(to, inputs) if isinstance(to, HelmRelease) else build.recipe(to, inputs)

    def unrendered(self, inputs: Inputs) -> Iterable[Gap]:
        return ()

    def leaving_text(self, folder: AppliedFolder, manifest: Json) -> dict[str, str]:
        may_have_a_variable = "$" in to_json(manifest) or is_secret(manifest)  # SOPS adds a pattern to it.
        return NO_SUBSTITUTION if "postBuild" in folder.declaration["spec"] and may_have_a_variable else {}

    def release_applier(
        self, folder: AppliedFolder, release: InstalledRelease, applier: Callable[[OwnerId], Applier]
    ) -> Applier:
        found = applier(_owner_of(release))
        assert isinstance(found, HelmRelease)
        found.applies_on_the_server = False
        found.ownership_metadata = ownership_metadata(release.namespace, release.name)
        return found

    def chart_repositories(self, objects: Iterable[Json]) -> Iterator[ChartRepository]:
        for body in objects:
            kind, spec = ObjectId.of(body).group_kind, body.get("spec")
            if (
                kind in self.chart_repository_kinds
                and isinstance(spec, dict)
                and isinstance(spec.get("url"), str)
            ):
                if kind == _HELM_REPOSITORY:
                    yield ChartRepository(spec["url"], bool(spec.get("insecure")), body)
                else:
                    # As a chartRef it would add a digest to the chart's version, and so to its labels.
                    yield ChartRepository(spec["url"].rpartition("/")[0], bool(spec.get("insecure")))

    def cannot_continue(self, release: InstalledRelease) -> str:
        if release.is_upgradable and release.revision.record.kind != "Secret":
            return "Its records are ConfigMaps. Flux reads only Secrets, and would install it a second time."
        return ""

    def render(self, renderer: Renderer, values: Json, patches: list[Patch]) -> Rendering:
        """helm-controller passes every manifest through Kustomize, which reads YAML in its own way."""
        manifest, hooks = renderer.dry_run(values)
        manifest = as_handed_over(manifest, renderer.chart, lambda: renderer.dry_run(values)[0])
        objects = build.through_kustomize(manifest, {"patches": _patches(patches)})
        event = "upgrade" if renderer.release.is_upgradable else "install"
        return Rendering(objects, [hook for hook in hooks if runs_at(ObjectMeta.of(hook), event)])

    def declare_release(self, folder: AppliedFolder, plan: ReleasePlan) -> Declared:
        release, namespace = plan.release, plan.release.storage_namespace
        chart, shared, secrets = _chart(folder, plan)
        # Remediation would uninstall what was adopted. A client-side patch is what was previewed.
        action: Json = {"strategy": {"name": "RetryOnFailure"}, "disableTakeOwnership": True}
        spec: Json = {
            "interval": "10m",
            "timeout": f"{plan.timeout_minutes}m",
            "releaseName": release.name,
            "targetNamespace": release.namespace,
            "storageNamespace": namespace,
            "maxHistory": 10,
            "chart": {"spec": chart},
            "install": action | {"serverSideApply": False},
            "upgrade": action | {"serverSideApply": "disabled"},
        }
        if account := plan.tenant or folder.declaration["spec"].get("serviceAccountName"):
            spec["serviceAccountName"] = account
        if not release.is_upgradable:
            # The install fails until the cut-over has given the objects Helm's metadata.
            spec["install"]["strategy"] = action["strategy"] | {"retryInterval": "1m"}
        if plan.secret_values:
            # One whole file: a targetPath is parsed as --set is, which garbles commas and backslashes.
            name = f"{release.name}-helm-values"
            secrets.append(_secret(namespace, name, {"values.yaml": to_yaml(plan.secret_values)}))
            spec["valuesFrom"] = [{"kind": "Secret", "name": name, "valuesKey": "values.yaml"}]
        if plan.values:
            spec["values"] = plan.values
        if plan.patches:
            spec["postRenderers"] = [{"kustomize": {"patches": _patches(plan.patches)}}]
        declared = _object(f"{HELM}/v2", "HelmRelease", namespace, release.name) | {"spec": spec}
        return Declared(_owner_of(release), [declared], shared, secrets)

    def forbidden(self, cluster: Surveyed, folder: AppliedFolder, applying: Applying) -> Iterator[str]:
        return permissions.forbidden(cluster, folder, applying)

    def release_declared_by(self, body: Json) -> tuple[str, str] | None:
        identity = ObjectId.of(body)
        if identity.group_kind != HELM_RELEASE or (spec := Declaration.of(body).spec).kube_config:
            return None
        return spec.target_namespace or identity.namespace, spec.name_of_release(identity.name)

    def first_sync(self, folder: AppliedFolder, release: InstalledRelease | None) -> list[str]:
        if not release:
            return [f"{folder.owner} applies the objects in place, and puts its two labels on each."]
        action = (
            "upgrades the release once, which adds a revision"
            if release.is_upgradable
            else "installs the release over the objects, once the cut-over has given them Helm's metadata"
        )
        return [
            f"Flux {action}. It puts its two labels on each object, and not on pods.",
            "If that fails, Flux tries again. It uninstalls nothing, and rolls nothing back.",
        ]

    def way_back(self, declared: Json | None, hooks: list[Json], flags: list[str]) -> list[str]:
        if not declared:
            return ["The objects keep Flux's labels, and Flux no longer writes to them."]
        identity = ObjectId.of(declared)
        place = identity.name, "--namespace", identity.namespace, *flags
        return [
            f"{identity} stays too. Suspend it first, or deleting it uninstalls the release: "
            f"`{shell('flux', 'suspend', 'helmrelease', *place)}`",
            f"Then delete it, which leaves a plain Helm release: "
            f"`{shell('kubectl', 'delete', 'helmrelease', *place)}`",
        ]


def _owner_of(release: InstalledRelease) -> OwnerId:
    return OwnerId(HelmReleases.name, f"{release.storage_namespace}/{release.name}")


def _patches(patches: list[Patch]) -> list[Json]:
    def target_of(rendered: Json) -> Json:
        selector = selector_of(ObjectId.of(rendered))
        return selector | {"name": selector["name"].replace(".", "[.]")}  # It is a pattern.

    return [{"target": target_of(each.rendered), "patch": to_yaml(each.operations)} for each in patches]


def _chart(folder: AppliedFolder, plan: ReleasePlan) -> tuple[Json, list[Json], list[Json]]:
    """The chart's reference, the source if it has to be declared, and that source's Secret."""
    release, repository = plan.release, plan.chart
    if isinstance(repository, str):
        # The default reconcileStrategy, unlike Revision, leaves the chart's version in its labels alone.
        return {"chart": f"./{repository}", "sourceRef": _reference(folder.source)}, [], []
    chart = {"chart": release.chart_name, "version": release.chart_version}
    url, name = without_credentials(repository.url), repository.name
    # What an earlier run wrote, and Flux has yet to apply, is among this one's files too.
    ours = ObjectId(f"{SOURCE}/v1", "HelmRepository", release.storage_namespace, name)
    if repository.declaration and ObjectId.of(repository.declaration) != ours:  # A live one has a UID.
        return chart | {"sourceRef": _reference(repository.declaration)}, [], []
    spec: Json = {"interval": "1h", "url": url} | ({"type": "oci"} if repository.is_oci else {})
    secrets = []
    if repository.plain_http:
        spec["insecure"] = True
    if repository.login:
        secrets.append(_secret(release.storage_namespace, f"{name}-login", repository.login))
        spec["secretRef"] = {"name": f"{name}-login"}
    source = _object(f"{SOURCE}/v1", "HelmRepository", release.storage_namespace, name) | {"spec": spec}
    return chart | {"sourceRef": _reference(source)}, [source], secrets


def _reference(source: Json) -> Json:
    identity = ObjectId.of(source)
    return {"kind": identity.kind, "name": identity.name, "namespace": identity.namespace}


def _object(api_version: str, kind: str, namespace: str, name: str) -> Json:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}}


def _secret(namespace: str, name: str, texts: dict[str, str]) -> Json:
    return _object("v1", "Secret", namespace, name) | {"stringData": texts}
