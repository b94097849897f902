"""The chart that source-controller gives a HelmRelease."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple
from urllib.parse import quote

from faros_migrate.manifests.checkout import Files
from faros_migrate.manifests.patches import merged
from faros_migrate.manifests.programs import ProgramFailed
from faros_migrate.manifests.reach import reach
from faros_migrate.manifests.sources import folder_of
from faros_migrate.releases.charts import mapping_in
from faros_migrate.releases.dependencies import chart_in
from faros_migrate.releases.program import ChartRepository, readable
from faros_migrate.tools.flux.artifacts import files_of, source_at
from faros_migrate.tools.flux.metadata import SOURCE
from faros_migrate.tools.rendering import Inputs
from namespacecheck.formats.output import to_yaml
from namespacecheck.objects import Json, ObjectId


class Chart(NamedTuple):
    files: Files
    name: str
    """As its HelmRelease names it."""
    build: str | None
    """What Flux adds to its version after a plus. None for a digest or a count that is not known."""
    is_packaged_anew: bool
    """Whether the release gets these files even if their version is as it was."""


def chart_of(helm_release: Json, inputs: Inputs) -> Callable[[], Chart]:
    identity, spec = ObjectId.of(helm_release), helm_release["spec"]
    live = (inputs.live(identity.group_kind, identity.namespace, identity.name) or {}).get("spec") or {}
    is_new = any(spec.get(name) != live.get(name) for name in ("chart", "chartRef"))
    if not (reference := spec.get("chartRef")):
        return _from_template(spec["chart"]["spec"], identity.namespace, inputs, is_new=is_new)
    if reference["kind"] == "ExternalArtifact":
        artifact = files_of(inputs, reference, identity.namespace)
        inputs.reads(artifact, lambda _: [""])
        return lambda: Chart(_only_chart(artifact.contents.files, inputs), reference["name"], None, True)
    source = source_at(inputs, reference, identity.namespace)
    at = ObjectId.of(source)
    is_new |= inputs.differs(at.group_kind, at.namespace, at.name)
    if at.kind == "HelmChart":
        return _from_template(source["spec"], at.namespace, inputs, is_new=is_new)

    def pulled() -> Chart:
        ref, (home, _, name) = source["spec"].get("ref") or {}, source["spec"]["url"].rpartition("/")
        named = f"{name}@{ref['digest']}" if ref.get("digest") else name
        version = "" if ref.get("digest") else ref.get("semver") or ref.get("tag") or "latest"
        return Chart(inputs.pull(_repository(source, home, inputs), named, version), name, None, is_new)

    return pulled


def _from_template(spec: Json, namespace: str, inputs: Inputs, *, is_new: bool) -> Callable[[], Chart]:
    name, values_files = spec["chart"], list(map(folder_of, spec.get("valuesFiles") or ()))

    def with_defaults(chart: Files, holder: Files) -> Files:
        with readable(f"one of the valuesFiles of its chart {name}"):
            found = [mapping_in(holder[path]) for path in values_files if path in holder]
        if len(found) < len(values_files) and not spec.get("ignoreMissingValuesFiles"):
            raise ProgramFailed(f"one of the valuesFiles of its chart {name} does not exist")
        return {**chart, "values.yaml": to_yaml(reduce(merged, found)).encode()} if found else chart

    build = None if values_files else ""
    if spec["sourceRef"]["kind"] == "HelmRepository":
        source = source_at(inputs, spec["sourceRef"], namespace)

        def pulled() -> Chart:
            repository = _repository(source, source["spec"]["url"], inputs)
            chart = inputs.pull(repository, name, spec.get("version") or "*")
            return Chart(with_defaults(chart, chart), name, build, is_new and bool(values_files))

        return pulled
    folder, holder = folder_of(name), files_of(inputs, spec["sourceRef"], namespace)
    inputs.reads(holder, lambda files: reach(files, [folder, *values_files]))

    def packaged() -> Chart:
        chart = with_defaults(chart_in(holder.contents.files, folder, inputs.pull), holder.contents.files)
        is_by_revision = spec.get("reconcileStrategy") == "Revision"
        return Chart(chart, name, holder.commit()[:12] if is_by_revision else build, is_new)

    return packaged


def _only_chart(files: Files, inputs: Inputs) -> Files:
    """An artifact has it at its root, or in one folder."""
    shortest = min((path for path in files if path.endswith("Chart.yaml")), key=len, default="")
    return chart_in(files, shortest.rpartition("/")[0], inputs.pull)


def _repository(source: Json, url: str, inputs: Inputs) -> ChartRepository:
    """Its login goes only where the cluster sends it already, since a pull request can name any server."""
    identity, spec = ObjectId.of(source), source["spec"]
    live = (inputs.live((SOURCE, identity.kind), identity.namespace, identity.name) or {}).get("spec") or {}
    if spec.get("secretRef") and all(spec[name] == live.get(name) for name in ("url", "secretRef")):
        login = inputs.data("Secret", identity.namespace, spec["secretRef"]["name"]) or {}
        if login.keys() >= {"username", "password"}:
            user, password = (quote(login[name], safe="") for name in ("username", "password"))
            url = url.replace("://", f"://{user}:{password}@", 1)
    return ChartRepository(url, bool(spec.get("insecure")))
