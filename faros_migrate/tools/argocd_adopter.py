"""Declares running workloads to Argo CD: an Application or plain manifests, under another Application."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from faros_migrate.manifests.checkout import Contents
from faros_migrate.tools import argocd_apply, argocd_projects, argocd_source, helm, manifests, target
from faros_migrate.tools.adopter import (
    Adopter,
    Applying,
    Declared,
    Home,
    Patch,
    Reader,
    ReleasePlan,
    Rendering,
    folder_of,
    runs_at,
)
from faros_migrate.tools.argocd import GROUP
from faros_migrate.tools.argocd_projects import THIS_CLUSTER
from faros_migrate.tools.argocd_target import ARGO_CD
from faros_migrate.tools.helm_program import ChartRepository, Renderer, readable
from faros_migrate.tools.installed_release import InstalledRelease, objects_of
from faros_migrate.tools.interface import Owner
from faros_migrate.tools.marks import Marks
from faros_migrate.tools.programs import ProgramFailed, find_program, run_program, staged
from faros_migrate.tools.records import Records
from faros_migrate.tools.sources import KUSTOMIZATION_FILES, under
from namespacecheck.objects import GroupKind, Json, ObjectId
from namespacecheck.secrecy.redaction import without_credentials
from namespacecheck.text import shell, some

_APPLICATION = GROUP, "Application"


class ArgoCdAdopter(Adopter):
    tool, release_kind = "argocd", "Application"
    can_patch = can_withhold = False
    if_forbidden = (
        "Allow that in the AppProject, or give a release another with --project. "
        "Accept this only if a global project, or a repository that is scoped to the project, allows it."
    )

    def homes(self, reader: Reader) -> Iterator[Home]:
        for body in reader.bodies(_APPLICATION):
            for source in _sources(body):
                if "path" in source and (owner := reader.owner_declared_by(body)):
                    place = source.get("repoURL", ""), source.get("targetRevision") or "HEAD"
                    yield Home(owner, body, source, *place, folder_of(source["path"]), _unfit(body, source))

    def unseen(self, home: Home, contents: Contents) -> set[str]:
        return set()

    def build(self, home: Home, contents: Contents) -> list[Json]:
        def has(name: str) -> bool:
            return posixpath.join(home.path, name) in contents.files

        application = home.owner.name.replace("/", "_")
        for name in filter(has, (".argocd-source.yaml", f".argocd-source-{application}.yaml")):
            raise ProgramFailed(f"{name} has settings, and what they make of a new file cannot be shown")
        if "directory" not in home.source and has("Chart.yaml"):
            raise ProgramFailed("the folder is a chart, which applies only its templates")
        if "directory" not in home.source and any(map(has, KUSTOMIZATION_FILES)):
            program = find_program("kustomize", "kubectl", purpose="build what Argo CD would apply")
            with staged(contents.files) as root:
                verb = "kustomize" if posixpath.basename(program) == "kubectl" else "build"
                built = run_program(program, verb, str(root / home.path))
            with readable():
                return objects_of(built.decode())
        files = {
            path: contents.files[path] for path in under(home.path, contents.files) if _reads(home, path)
        }
        links = {path: to for path, to in contents.links.items() if _reads(home, path)}
        reading = argocd_source.read(Contents(files, links), home.path)
        for path, cause in (reading.failures | reading.opaque).items():
            raise ProgramFailed(f"{path}: {cause}")
        return [obj for _, obj in reading.objects]

    def guard(self, home: Home, manifest: Json) -> dict[str, str]:
        return ARGO_CD.keep_policy(manifest, target.Destination(ARGO_CD, home.owner))

    def sparing(self) -> dict[str, str]:
        return {}

    def destination(
        self, home: Home, release: InstalledRelease | None, records: Records
    ) -> target.Destination:
        if release:
            return target.Destination(ARGO_CD, _owner_of(home, release), release.namespace)
        return ARGO_CD.destination(home.owner, records)

    def repository_kinds(self) -> tuple[GroupKind, ...]:
        return (_APPLICATION,)

    def chart_repositories(self, objects: Iterable[Json]) -> Iterator[ChartRepository]:
        for body in objects:
            for source in _sources(body) if ObjectId.of(body).group_kind == _APPLICATION else ():
                if "chart" in source and isinstance(url := source.get("repoURL"), str):
                    found = ChartRepository.at(url if "://" in url else f"oci://{url}")
                    yield found._replace(declaration=body)

    def cannot_continue(self, release: InstalledRelease) -> str:
        return ""

    def render(self, renderer: Renderer, values: Json, patches: list[Patch]) -> Rendering:
        rendering = Rendering([], [])
        for document in renderer.template(values):
            hook = argocd_apply.hook(Marks.of(document))
            if not hook:
                with readable():
                    rendering.objects.extend(manifests.objects_in(document))
            elif hook != helm.HOOK or runs_at(document, "install", "upgrade"):
                rendering.hooks.append(document)
        return rendering

    def declare(self, home: Home, plan: ReleasePlan) -> Declared:
        """It has no finalizer, so that deleting the Application deletes nothing else."""
        release, namespace, secrets = plan.release, ObjectId.of(home.declaration).namespace, []
        if isinstance(plan.chart, str):
            url = without_credentials(home.repository)
            source: Json = {"repoURL": url, "targetRevision": home.reference, "path": plan.chart}
        else:
            url = without_credentials(plan.chart.url).removeprefix("oci://")
            source = {"repoURL": url, "chart": release.chart_name, "targetRevision": release.chart_version}
            if not plan.chart.declaration and plan.chart.login:
                secrets.append(_login(namespace, url, plan.chart))
        # Unlike parameters, valuesObject has no $ substituted.
        source["helm"] = {"releaseName": release.name} | (
            {"valuesObject": plan.values} if plan.values else {}
        )
        spec = {
            "project": plan.tenant or argocd_projects.project_of(home.declaration),
            "source": source,
            "destination": {"server": THIS_CLUSTER, "namespace": release.namespace},
            "syncPolicy": {
                "automated": {"prune": False, "selfHeal": True},
                "syncOptions": ["FailOnSharedResource=true"],
            },
        }
        annotations = {"argocd.argoproj.io/compare-options": "ServerSideDiff=true"}
        # Under the release's name, tracking by label leaves app.kubernetes.io/instance as it is.
        metadata = {"name": release.name, "namespace": namespace, "annotations": annotations}
        declared = {"apiVersion": f"{GROUP}/v1alpha1", "kind": "Application", "metadata": metadata}
        return Declared(_owner_of(home, release), [declared | {"spec": spec}], [], secrets)

    def forbidden(self, reader: Reader, home: Home, applying: Applying) -> Iterator[str]:
        yield from argocd_projects.forbidden(reader, home.declaration, applying.by_the_home)
        if new := applying.declaration:
            objects = [*applying.objects, *applying.hooks]
            yield from argocd_projects.forbidden(reader, new, objects, new["spec"]["source"]["repoURL"])

    def release_declared_by(self, body: Json) -> tuple[str, str] | None:
        identity = ObjectId.of(body)
        for source in _sources(body) if identity.group_kind == _APPLICATION and _is_local(body) else ():
            if "chart" in source or "helm" in source:
                name = (source.get("helm") or {}).get("releaseName") or identity.name
                return body["spec"]["destination"].get("namespace", ""), name
        return None

    def first_sync(self, home: Home, release: InstalledRelease | None) -> list[str]:
        automated = (home.declaration["spec"].get("syncPolicy") or {}).get("automated")
        by_hand = automated is None or automated.get("enabled") is False
        return [
            *[f"{home.owner} has no automated sync. Sync it, without --force or --replace."] * by_hand,
            "Argo CD applies the objects in place, and puts its tracking mark on each.",
            *["It keeps no Helm release, so `helm list` no longer shows this one."] * bool(release),
        ]

    def way_back(self, declared: Json | None, hooks: list[Json], flags: list[str]) -> list[str]:
        if not declared:
            return ["Argo CD shows the objects as out of sync until you remove its tracking mark from them."]
        identity = ObjectId.of(declared)
        words = "delete", f"applications.{GROUP}", identity.name, "--namespace", identity.namespace, *flags
        first = ""
        if cleaners := [ObjectId.of(hook).name for hook in hooks if runs_at(hook, "delete")]:
            first = (
                f"Deleting it runs the hooks {some(cleaners)}, which may delete workloads. So first turn its "
                "automated sync off, point it at an empty folder, and refresh it until it has no finalizer. "
            )
        return [
            f"{identity} stays too. {first}Delete it with kubectl, which deletes no workload: "
            f"`{shell('kubectl', *words)}`",
            "Do not use `argocd app delete` without --cascade=false.",
        ]


def _owner_of(home: Home, release: InstalledRelease) -> Owner:
    """It is beside the home, and so is named with a namespace if that is."""
    return Owner(home.owner.tool, posixpath.join(posixpath.dirname(home.owner.name), release.name))


def _sources(application: Json) -> list[Json]:
    spec = application.get("spec") or {}
    return [each for each in spec.get("sources") or [spec.get("source")] if isinstance(each, dict)]


def _is_local(application: Json) -> bool:
    destination = (application.get("spec") or {}).get("destination") or {}
    return (
        destination.get("server", "").rstrip("/") == THIS_CLUSTER or destination.get("name") == "in-cluster"
    )


def _unfit(application: Json, source: Json) -> str:
    conditions = (application.get("status") or {}).get("conditions") or []
    if not _is_local(application):
        return "applies to another cluster"
    if own := [name for name in ("helm", "kustomize", "plugin") if source.get(name)]:
        return f"has settings for {own[0]}, and what they make of a new file cannot be shown"
    if any(each.get("type", "").endswith("Error") for each in conditions):
        return "reports an error"
    return ""


def _reads(home: Home, path: str) -> bool:
    options, name = home.source.get("directory") or {}, posixpath.relpath(path, home.path or ".")

    def matches(pattern: str) -> bool:
        if choice := re.search(r"\{([^{}]*)\}", pattern):
            return any(matches(pattern.replace(choice[0], each, 1)) for each in choice[1].split(","))
        return fnmatchcase(name, pattern)

    reached = not name.startswith("../") and (options.get("recurse") or "/" not in name)
    return (
        bool(reached) and matches(options.get("include") or "*") and not matches(options.get("exclude", ""))
    )


def _login(namespace: str, url: str, repository: ChartRepository) -> Json:
    name = repository.name
    data = {"type": "helm", "name": name, "url": url, "enableOCI": str(repository.is_oci).lower()}
    data |= repository.login
    labels = {"argocd.argoproj.io/secret-type": "repository"}
    metadata = {"name": f"{name}-login", "namespace": namespace, "labels": labels}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}
