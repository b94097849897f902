"""Renders an Application's sources as the repo server does, with the real helm and kustomize."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase

from faros_migrate.manifests import dialects, kustomize
from faros_migrate.manifests.checkout import Contents, Files
from faros_migrate.manifests.merge import SourceFiles
from faros_migrate.manifests.metadata import Key, ObjectMeta
from faros_migrate.manifests.patches import merged
from faros_migrate.manifests.programs import ProgramFailed, staged
from faros_migrate.manifests.reach import files_within, is_within, reach
from faros_migrate.manifests.sources import KUSTOMIZATION_FILES, folder_of, under
from faros_migrate.releases import settings
from faros_migrate.releases.charts import mapping_in
from faros_migrate.releases.dependencies import chart_in
from faros_migrate.releases.metadata import runs_at
from faros_migrate.releases.program import ChartRepository, Destination, readable
from faros_migrate.tools.argocd import metadata, overlays
from faros_migrate.tools.argocd.source import read_directory, with_links_followed
from faros_migrate.tools.argocd.spec import sources_of
from faros_migrate.tools.base import Applier
from faros_migrate.tools.rendering import Inputs, Recipe, Render
from namespacecheck.objects import Json, ObjectId

_Objects = list[tuple[str, Json]]


def recipe(to: Applier, inputs: Inputs) -> Recipe:
    spec = to.declaration["spec"]
    if hydrator := spec.get("sourceHydrator"):
        _Source(to, hydrator["drySource"], {}, inputs)
        raise ProgramFailed("it has a source hydrator, which renders on Argo CD's server")
    named = {f"${each['ref']}": each for each in sources_of(spec) if each.get("ref")}
    rendering = [
        each for each in sources_of(spec) if each.get("path") or each.get("chart") or not each.get("ref")
    ]
    sources = [_Source(to, each, named, inputs) for each in rendering]

    def render() -> Render:
        # Of two objects of one name, the last wins.
        found: dict[Key, tuple[str, Json]] = {}
        for file, obj in (pair for source in sources for pair in source.objects()):
            group, kind, namespace, name = ObjectMeta.of(obj).key
            found[group, kind, namespace or to.namespace, name] = file, obj
        return Render(to, list(found.values()))

    return render


def is_run(document: Json) -> bool:
    """False for a hook of Helm's that no sync runs."""
    meta = ObjectMeta.of(document)
    return metadata.hook(meta) in ("", metadata.HOOK) or runs_at(meta, "install", "upgrade")


def _checked_out(source: Json, inputs: Inputs) -> SourceFiles:
    return with_links_followed(inputs.merge.source(source["repoURL"], source.get("targetRevision") or "HEAD"))


class _Source:
    def __init__(self, to: Applier, source: Json, named: Mapping[str, Json], inputs: Inputs) -> None:
        self._to, self._source, self._named, self._inputs = to, source, named, inputs
        self._folder = folder_of(source.get("path"))
        self._is_pulled = bool(source.get("chart")) or source["repoURL"].startswith("oci://")
        self._files = (
            SourceFiles(lambda: Contents(self._pulled())) if self._is_pulled else _checked_out(source, inputs)
        )
        inputs.reads(self._files, lambda _: [self._folder])  # First, since its overrides may be unreadable.
        self._source = self._overridden() if self._files.is_checkout else source
        components = (self._source.get("kustomize") or {}).get("components") or ()
        self._roots = [self._folder, *(posixpath.join(self._folder, each) for each in components)]
        inputs.reads(self._files, lambda files: reach(files, self._roots))
        helm = self._source.get("helm") or {}
        for entry in [
            *(helm.get("valueFiles") or ()),
            *(each["path"] for each in helm.get("fileParameters") or ()),
        ]:
            holder, path = self._place_of(entry)
            inputs.reads(holder, lambda _, path=path: [re.sub(r"/?[^/]*[*?\[].*", "", path)])  # type: ignore[misc]

    def objects(self) -> _Objects:
        contents = self._files.contents
        if not under(self._folder, contents.files):
            raise ProgramFailed(f"its source has no folder ./{self._folder}")
        for submodule in (each for each in contents.submodules if is_within(each, {self._folder})):
            if not under(submodule, contents.files):
                raise ProgramFailed(f"the checkout lacks the submodule {submodule}")
        source = self._source = self._overridden()
        if source.get("plugin") is not None:
            raise ProgramFailed("it is rendered by a plugin, which runs on Argo CD's server")

        def has(*names: str) -> bool:
            return any(posixpath.join(self._folder, name) in contents.files for name in names)

        # Settings that are all empty count as none, and a kustomization comes before a chart.
        kinds = [
            kind for kind in ("helm", "kustomize", "directory") if any((source.get(kind) or {}).values())
        ]
        kinds += [*["kustomize"] * has(*KUSTOMIZATION_FILES), *["helm"] * has("Chart.yaml"), "directory"]
        name = source.get("chart") or f"./{self._folder}"
        if self._is_pulled or kinds[0] == "helm":
            return [(name, each) for each in self._templated(source.get("helm") or {})]
        if kinds[0] == "kustomize":
            files = files_within(contents.files, reach(contents.files, self._roots))
            with staged(files) as root:
                overlays.edit(root, self._folder, source.get("kustomize") or {}, self._expanded)
                flags = overlays.build_flags(self._to.evidence)
                return [
                    (name, each)
                    for each in kustomize.build(root / self._folder, *flags, root=root)
                    if is_run(each)
                ]
        return [pair for pair in read_directory(contents, source) if is_run(pair[1])]

    def _pulled(self) -> Files:
        url, name = self._source["repoURL"], self._source.get("chart") or ""
        if url.startswith("oci://") and not name:
            url, _, name = url.rpartition("/")
        repository = ChartRepository.at(url if "://" in url else f"oci://{url}")
        return self._inputs.pull(repository, name, self._source.get("targetRevision") or "")

    def _overridden(self) -> Json:
        """Files in its folder can change all of a source but its place."""
        source, files = self._source, self._files.contents.files
        for name in (".argocd-source.yaml", f".argocd-source-{self._to.id.name.replace('/', '_')}.yaml"):
            if (path := posixpath.join(self._folder, name)) in files:
                place = {key: source.get(key) for key in ("repoURL", "path", "chart", "targetRevision")}
                with readable(path):
                    source = merged(source, mapping_in(files[path])) | place
        return source

    def _place_of(self, entry: str) -> tuple[SourceFiles, str]:
        first, _, rest = entry.partition("/")
        if first in self._named:
            return _checked_out(self._named[first], self._inputs), folder_of(self._expanded(rest))
        return self._files, folder_of(posixpath.join(self._folder, self._expanded(entry)))

    def _contents_of(self, entry: str, *, may_lack: bool = False) -> list[bytes]:
        if "://" in entry:
            raise ProgramFailed("it takes values from a URL or through a plugin")
        holder, pattern = self._place_of(entry)
        files = holder.contents.files
        found = (
            [pattern] if pattern in files else [path for path in sorted(files) if _is_match(path, pattern)]
        )
        if not (found or may_lack):
            raise ProgramFailed(f"its file {entry} does not exist")
        return [files[path] for path in found]

    def _templated(self, helm: Json) -> Iterator[Json]:
        to, may_lack = self._to, bool(helm.get("ignoreMissingValueFiles"))
        chart = chart_in(self._files.contents.files, self._folder, self._inputs.pull)
        # Every user of the machine can read a command line, so text goes to helm in files.
        given = [
            ("--values=", each)
            for e in helm.get("valueFiles") or ()
            for each in self._contents_of(e, may_lack=may_lack)
        ]
        flags = []
        for parameter in helm.get("parameters") or ():
            text, is_text = self._expanded(parameter.get("value", "")), bool(parameter.get("forceString"))
            text = text if text[:1] + text[-1:] == "{}" else re.sub(r"(?<!\\),", r"\\,", text)
            if (value := settings.value_of(text, is_text=is_text)) and isinstance(value, str):
                given.append((f"--set-file={parameter['name']}=", value.encode()))
            else:
                flags.append(f"--set{'-string' * is_text}={parameter['name']}={text}")
        given += [
            (f"--set-file={e['name']}=", self._contents_of(e["path"])[0])
            for e in helm.get("fileParameters") or ()
        ]
        flags += ["--include-crds"] * (not helm.get("skipCrds"))
        flags += ["--skip-schema-validation"] * bool(helm.get("skipSchemaValidation"))
        inline = helm.get("valuesObject") or mapping_in((helm.get("values") or "").encode())
        namespace = helm.get("namespace") or to.namespace or "default"
        release = Destination(
            helm.get("releaseName") or ObjectId.of(to.declaration).name, namespace, namespace, False
        )
        with (
            staged(chart) as folder,
            staged({str(at): each for at, (_, each) in enumerate(given)}) as private,
        ):
            renderer = self._inputs.renderer(release, folder)
            renderer = replace(
                renderer,
                kubernetes=helm.get("kubeVersion") or renderer.kubernetes,
                api_versions=helm.get("apiVersions") or renderer.api_versions,
            )
            flags += [f"{flag}{private / str(at)}" for at, (flag, _) in enumerate(given)]
            documents = renderer.template(inline, *flags)
        with readable():
            yield from [obj for each in documents if is_run(each) for obj in dialects.objects_in(each)]

    def _expanded(self, text: str) -> str:
        """With the variables of the build's environment. Any other is empty."""
        source, spec = self._source, self._to.declaration["spec"]
        known: dict[str, Callable[[], object]] = {
            "NAME": lambda: self._to.id.name.replace("/", "_"),
            "NAMESPACE": lambda: self._to.namespace,
            "PROJECT_NAME": lambda: spec.get("project"),
            "REVISION": self._files.commit,
            "REVISION_SHORT": lambda: self._files.commit()[:7],
            "REVISION_SHORT_8": lambda: self._files.commit()[:8],
            "SOURCE_REPO_URL": lambda: source["repoURL"],
            "SOURCE_PATH": lambda: source.get("path"),
            "SOURCE_TARGET_REVISION": lambda: source.get("targetRevision"),
        }

        def value(match: re.Match[str]) -> str:
            prefix, _, name = (match[1] or match[2] or "").partition("ARGOCD_APP_")
            return (
                "$" if match[0] == "$$" else str(known[name]() or "") if name in known and not prefix else ""
            )

        return re.sub(r"\$\$|\$\{([^}]*)\}|\$(\w+)", value, text)


def _is_match(path: str, pattern: str) -> bool:
    is_deep = "**" in pattern
    return (is_deep or path.count("/") == pattern.count("/")) and fnmatchcase(
        path, pattern.replace("**/", "*")
    )
