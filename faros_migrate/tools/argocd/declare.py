"""Which folders Argo CD applies, and how a folder or a release is declared to it."""

import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, repeat

from faros_migrate.manifests import dialects, kustomize
from faros_migrate.manifests.checkout import Contents
from faros_migrate.manifests.fields import with_metadata, without_nulls
from faros_migrate.manifests.git import SCP_STYLE, as_url
from faros_migrate.manifests.merge import Followed
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.manifests.programs import ProgramFailed, staged
from faros_migrate.manifests.sources import KUSTOMIZATION_FILES, GitSource, Reading, folder_of
from faros_migrate.releases.installed import InstalledRelease
from faros_migrate.releases.metadata import runs_at
from faros_migrate.releases.program import ChartRepository, Renderer, readable
from faros_migrate.tools.argocd import generators, metadata, permissions, render
from faros_migrate.tools.argocd.owner import Application
from faros_migrate.tools.argocd.records import Applications
from faros_migrate.tools.argocd.source import read, read_directory
from faros_migrate.tools.argocd.spec import (
    APPLICATION,
    GROUP,
    THIS_CLUSTER,
    Declaration,
    errors_of,
    sources_of,
)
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
from faros_migrate.tools.holds import OwnerId
from faros_migrate.tools.rendering import Inputs, Recipe
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.formats.output import to_yaml
from namespacecheck.objects import Json, ObjectId
from namespacecheck.secrecy.redaction import without_credentials
from namespacecheck.text import shell, some


class ArgoCd(GitOps):
    to, tool, applier, version, oldest_kubernetes = "argocd", Applications, Application, "3.0", 29
    namespace, file, schemes = "argocd", "application.yaml", ("http", "https", "ssh", "git")
    kinds = chart_repository_kinds = rendered_kinds = (APPLICATION,)
    leaving_fields = {}
    avoid = (
        "--prune and --auto-prune, until the hand-over is verified.",
        "--force and --replace: they replace objects whole, or delete and create them.",
        "argocd app delete without --cascade=false: it deletes the objects.",
    )
    if_skipped = (
        "Argo CD reads only .yaml, .yml and .json, and skips a file that has +argocd:skip-file-rendering. "
        "Rename the file, or remove that comment."
    )
    can_patch = can_withhold = can_decrypt = False
    succeeds = ()
    if_forbidden = (
        "Allow that in the AppProject, or give a release another with --project. "
        "Accept this only if a global project, or a repository that is scoped to the project, allows it."
    )

    def owner_id(self, namespace: str, name: str) -> OwnerId:
        return OwnerId(self.tool.name, name if namespace == self.namespace else f"{namespace}/{name}")

    def declare_folder(self, namespace: str, name: str, source: GitSource) -> list[Json]:
        place = {"repoURL": _url_of(source.repository), "targetRevision": source.reference}
        folder = {"path": source.folder or ".", "directory": {"recurse": True}}
        return [_application(namespace, name, "default", place | folder, {"server": THIS_CLUSTER})]

    def secret_for(self, namespace: str, name: str, source: GitSource) -> str:
        keys = "username and password" if source.credentials == "basic" else "sshPrivateKey"
        return (
            f"A Secret in namespace {namespace}, labelled argocd.argoproj.io/secret-type: repository, "
            f"with the keys {keys}, and url set to {_url_of(source.repository)}"
        )

    def read(self, contents: Contents, folder: str) -> Reading:
        return read(contents, folder)

    def folders(self, cluster: Surveyed) -> Iterator[AppliedFolder]:
        for body in cluster.bodies(APPLICATION):
            for source in sources_of(body.get("spec")):
                if "path" in source and (owner := cluster.owner_declared_by(body)):
                    place = source.get("repoURL", ""), source.get("targetRevision") or "HEAD"
                    yield AppliedFolder(
                        owner, body, source, *place, folder_of(source["path"]), _unfit(body, source)
                    )

    def ignored(self, folder: AppliedFolder, contents: Contents) -> set[str]:
        return set()

    def build(self, folder: AppliedFolder, contents: Contents) -> list[Json]:
        def has(name: str) -> bool:
            return posixpath.join(folder.path, name) in contents.files

        application = folder.owner.name.replace("/", "_")
        for name in filter(has, (".argocd-source.yaml", f".argocd-source-{application}.yaml")):
            raise ProgramFailed(f"{name} has settings, and what they make of a new file cannot be shown")
        if "directory" not in folder.source and has("Chart.yaml"):
            raise ProgramFailed("the folder is a chart, which applies only its templates")
        if "directory" not in folder.source and any(map(has, KUSTOMIZATION_FILES)):
            with staged(contents.files) as root:
                return kustomize.build(root / folder.path, root=root)
        return [obj for _, obj in read_directory(contents, folder.source)]

    def is_part_of_it(self, meta: ObjectMeta, folder: AppliedFolder) -> bool:
        is_labelled = meta.labels.get("app.kubernetes.io/part-of") == "argocd"
        return is_labelled or meta.id == ObjectId.of(folder.declaration)

    def decryption_keys(self, cluster: Surveyed, folder: AppliedFolder) -> dict[str, str] | None:
        return None

    def subfolder(
        self, folder: AppliedFolder, name: str, path: str, after: Sequence[str] | None
    ) -> AppliedFolder | None:
        return None

    def in_order(self, manifest: Json, after: Sequence[ObjectId], depth: int) -> Json | None:
        """A dry run of all waves comes first, and would fail on a kind that an earlier one defines."""
        meta = ObjectMeta.of(manifest)
        annotations = {metadata.WAVE: meta.annotations.get(metadata.WAVE, str(depth))}
        if meta.key[:2] != APPLICATION:
            options = dict.fromkeys([*metadata.options_of(meta), "SkipDryRunOnMissingResource=true"])
            annotations[metadata.OPTIONS] = ",".join(options)
        return with_metadata(manifest, "annotations", annotations)

    def predecessor(self, cluster: Surveyed, owner: OwnerId) -> Predecessor:
        raise ValueError(f"Argo CD succeeds no {owner.tool}.")

    def followed(self, inputs: Inputs) -> Iterator[Followed]:
        for body in inputs.every(APPLICATION):
            sync = (body.get("status") or {}).get("sync") or {}
            commits = chain(sync.get("revisions") or [sync.get("revision") or ""], repeat(""))
            for each, commit in zip(sources_of(body.get("spec")), commits, strict=False):
                if not each.get("chart"):
                    yield Followed(each.get("repoURL", ""), each.get("targetRevision") or "HEAD", commit)

    def recipe(self, to: Applier, inputs: Inputs) -> Recipe:
        return render.recipe(to, inputs)

    def unrendered(self, inputs: Inputs) -> Iterable[Gap]:
        return generators.gaps(inputs)

    def leaving_text(self, folder: AppliedFolder, manifest: Json) -> dict[str, str]:
        return {}

    def release_applier(
        self, folder: AppliedFolder, release: InstalledRelease, applier: Callable[[OwnerId], Applier]
    ) -> Applier:
        found = applier(_owner_of(folder, release))
        found.namespace = release.namespace
        return found

    def chart_repositories(self, objects: Iterable[Json]) -> Iterator[ChartRepository]:
        for body in objects:
            for source in sources_of(body.get("spec")) if ObjectId.of(body).group_kind == APPLICATION else ():
                if "chart" in source and isinstance(url := source.get("repoURL"), str):
                    found = ChartRepository.at(url if "://" in url else f"oci://{url}")
                    yield found._replace(declaration=body)

    def cannot_continue(self, release: InstalledRelease) -> str:
        return ""

    def render(self, renderer: Renderer, values: Json, patches: list[Patch]) -> Rendering:
        rendering = Rendering([], [])
        for document in renderer.template(values, "--include-crds"):
            hook = metadata.hook(ObjectMeta.of(document))
            if not hook:
                with readable():
                    rendering.objects.extend(dialects.objects_in(document))
            elif render.is_run(document):
                rendering.hooks.append(document)
        return rendering

    def declare_release(self, folder: AppliedFolder, plan: ReleasePlan) -> Declared:
        release, namespace, secrets = plan.release, ObjectId.of(folder.declaration).namespace, []
        if isinstance(plan.chart, str):
            url = without_credentials(folder.repository)
            source: Json = {"repoURL": url, "targetRevision": folder.reference, "path": plan.chart}
        else:
            url = without_credentials(plan.chart.url).removeprefix("oci://")
            source = {"repoURL": url, "chart": release.chart_name, "targetRevision": release.chart_version}
            if not plan.chart.declaration and plan.chart.login:
                secrets.append(_login(namespace, url, plan.chart))
        # Unlike parameters, neither has a $ substituted. A parent's sync drops a null that is not in a text.
        is_nulling = without_nulls(plan.values) != plan.values
        values = (
            {"values": to_yaml(plan.values, blocks=True)} if is_nulling else {"valuesObject": plan.values}
        )
        source["helm"] = {"releaseName": release.name} | (values if plan.values else {})
        server = Declaration.of(folder.declaration).spec.destination.server or THIS_CLUSTER
        project = plan.tenant or permissions.project_of(folder.declaration)
        # Under the release's name, tracking by label leaves app.kubernetes.io/instance as it is.
        declared = _application(
            namespace, release.name, project, source, {"server": server, "namespace": release.namespace}
        )
        declared["metadata"]["annotations"] = {"argocd.argoproj.io/compare-options": "ServerSideDiff=true"}
        declared["spec"]["syncPolicy"]["syncOptions"] = ["FailOnSharedResource=true"]
        return Declared(_owner_of(folder, release), [declared], [], secrets)

    def forbidden(self, cluster: Surveyed, folder: AppliedFolder, applying: Applying) -> Iterator[str]:
        yield from permissions.forbidden(cluster, folder.declaration, applying.from_the_folder)
        if new := applying.declaration:
            objects = [*applying.objects, *applying.hooks]
            yield from permissions.forbidden(cluster, new, objects, new["spec"]["source"]["repoURL"])

    def release_declared_by(self, body: Json) -> tuple[str, str] | None:
        identity = ObjectId.of(body)
        for source in (
            sources_of(body.get("spec"))
            if identity.group_kind == APPLICATION and Declaration.of(body).spec.destination.is_local
            else ()
        ):
            if "chart" in source or "helm" in source:
                name = (source.get("helm") or {}).get("releaseName") or identity.name
                return body["spec"]["destination"].get("namespace", ""), name
        return None

    def first_sync(self, folder: AppliedFolder, release: InstalledRelease | None) -> list[str]:
        by_hand = not Declaration.of(folder.declaration).spec.sync_policy.is_automated
        return [
            *[f"{folder.owner} has no automated sync. Sync it, without --force or --replace."] * by_hand,
            "Argo CD applies the objects in place, and puts its tracking metadata on each.",
            *["It keeps no Helm release, so `helm list` no longer shows this one."] * bool(release),
        ]

    def way_back(self, declared: Json | None, hooks: list[Json], flags: list[str]) -> list[str]:
        if not declared:
            return ["Argo CD shows the objects as out of sync until you remove its tracking metadata."]
        identity = ObjectId.of(declared)
        words = "delete", f"applications.{GROUP}", identity.name, "--namespace", identity.namespace, *flags
        first = ""
        if cleaners := [ObjectId.of(hook).name for hook in hooks if runs_at(ObjectMeta.of(hook), "delete")]:
            first = (
                f"Deleting it runs the hooks {some(cleaners)}, which may delete workloads. So first turn its "
                "automated sync off, point it at an empty folder, and refresh it until it has no finalizer. "
            )
        return [
            f"{identity} stays too. {first}Delete it with kubectl, which deletes no workload: "
            f"`{shell('kubectl', *words)}`",
            "Do not use `argocd app delete` without --cascade=false.",
        ]


def _application(namespace: str, name: str, project: str, source: Json, destination: Json) -> Json:
    """It has no finalizer, so that deleting the Application deletes nothing else."""
    policy = {"automated": {"prune": False, "selfHeal": True}}
    spec = {"project": project, "source": source, "destination": destination, "syncPolicy": policy}
    named = {"name": name, "namespace": namespace}
    return {"apiVersion": f"{GROUP}/v1alpha1", "kind": "Application", "metadata": named, "spec": spec}


def _url_of(repository: str) -> str:
    """Argo CD fetches with git, which takes a port only in an ssh:// URL."""
    scp = SCP_STYLE.match(repository)
    return as_url(repository) if scp and scp["port"] else repository


def _owner_of(folder: AppliedFolder, release: InstalledRelease) -> OwnerId:
    """It is beside the folder, and so is named with a namespace if that is."""
    return OwnerId(folder.owner.tool, posixpath.join(posixpath.dirname(folder.owner.name), release.name))


def _unfit(application: Json, source: Json) -> str:
    if not Declaration.of(application).spec.destination.is_local:
        return "applies to another cluster"
    if own := [name for name in ("helm", "kustomize", "plugin") if source.get(name)]:
        return f"has settings for {own[0]}, and what they make of a new file cannot be shown"
    if errors_of(application):
        return "reports an error"
    return ""


def _login(namespace: str, url: str, repository: ChartRepository) -> Json:
    name = repository.name
    data = {"type": "helm", "name": name, "url": url, "enableOCI": str(repository.is_oci).lower()}
    data |= repository.login
    labels = {"argocd.argoproj.io/secret-type": "repository"}
    named = {"name": f"{name}-login", "namespace": namespace, "labels": labels}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": named, "stringData": data}
