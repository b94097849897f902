"""Whether helm-controller installs or upgrades a HelmRelease, and what the real helm then renders."""

from contextlib import suppress
from functools import partial

from faros_migrate.manifests import dialects
from faros_migrate.manifests.checkout import Files
from faros_migrate.manifests.patches import contains, merged
from faros_migrate.manifests.programs import ProgramFailed, staged
from faros_migrate.releases import charts, settings
from faros_migrate.releases.installed import InstalledRelease
from faros_migrate.releases.next_revision import next_revision
from faros_migrate.releases.program import readable
from faros_migrate.releases.records import BadRecord
from faros_migrate.tools.flux.build import through_kustomize
from faros_migrate.tools.flux.charts import Chart, chart_of
from faros_migrate.tools.flux.owner import HelmRelease
from faros_migrate.tools.flux.post_renderer import as_handed_over
from faros_migrate.tools.flux.spec import changed_target
from faros_migrate.tools.rendering import Inputs, Recipe, Render
from namespacecheck.formats.output import to_yaml
from namespacecheck.objects import Json, ObjectId

_SHORTEST_WITH_EXPONENT = 10**6


def recipe(to: HelmRelease, inputs: Inputs) -> Recipe:
    identity = ObjectId.of(to.declaration)
    for each in to.declaration["spec"].get("valuesFrom") or ():
        inputs.differs(("", each["kind"]), identity.namespace, each["name"])
    chart = chart_of(to.declaration, inputs)
    return lambda: _render(to, chart(), inputs)


def _render(to: HelmRelease, chart: Chart, inputs: Inputs) -> Render:
    spec, about = to.declaration["spec"], charts.about(chart.files)
    values, flags = _values(to.declaration, inputs)
    uninstalls = installed = None
    if to.release and (
        why := changed_target(to.declaration, {"status": {"observedChartName": about["name"]}})
    ):
        uninstalls, to = (to.release, why), to.after_uninstall()
    with suppress(BadRecord):  # That is a gap of the records.
        installed = to.deployed()
    version = _version(str(about["version"]), chart.build, installed)
    if installed and installed.chart_version == version and not chart.is_packaged_anew:
        is_held_back = bool(inputs.has_new_files) or (
            inputs.reads_checkout and _differs(installed.chart, chart.files)
        )
        held_back = f"Flux takes the changes to the chart {chart.name} only once its version changes."
        if _is_as_installed(to, values, installed, inputs) and not inputs.is_asked_for:
            inputs.notes += [held_back] * is_held_back
            return _drift_correction(to, installed, chart, inputs)
        inputs.doubts += [f"{held_back} It was rendered with them."] * is_held_back

    action = spec.get("upgrade" if to.exists else "install") or {}
    if installed and action.get("preserveValues"):
        values = merged(installed.values, values)
    flags += ["--skip-schema-validation"] * bool(action.get("disableSchemaValidation"))
    files: Files = {**chart.files, "Chart.yaml": to_yaml(about | {"version": version}).encode()}
    with staged(files) as folder:
        files = charts.without_disabled_subcharts(files, values)
        render = partial(next_revision, inputs.renderer(to.destination, folder), files, values, flags)
        revision = render()
        manifest = as_handed_over(revision.manifest, folder, lambda: render().manifest)
    inputs.doubts += filter(None, [revision.doubt])
    policy = action.get("crds") or ("Skip" if to.exists or action.get("skipCRDs") else "Create")
    to.replaces_definitions = policy == "CreateReplace"
    definitions = charts.definitions(files) if to.replaces_definitions else revision.definitions
    objects = [
        *(() if policy == "Skip" else definitions),
        *_post_rendered(manifest, spec),
        *(() if action.get("disableHooks") else revision.hooks),
    ]
    return Render(to, [(chart.name, each) for each in objects], uninstalls)


def _differs(recorded: Files, chart: Files) -> bool:
    """As far as a record shows. It has no subcharts, and Helm adds to its default values."""
    defaults = (charts.mapping_in(each.get("values.yaml", b"")) for each in (recorded, chart))
    return bool(charts.differing_files(recorded, chart)) or not contains(*defaults)


def _drift_correction(to: HelmRelease, installed: InstalledRelease, chart: Chart, inputs: Inputs) -> Render:
    """With no upgrade due, only new settings for drift change anything: back to the stored manifest."""
    settings = to.declaration["spec"].get("driftDetection") or {}
    if settings.get("mode") != "enabled" or settings == _live(to, inputs)["spec"].get("driftDetection"):
        return Render(to, None)
    to.only_correct_drift()
    return Render(to, [(chart.name, each) for each in installed.objects])


def _live(to: HelmRelease, inputs: Inputs) -> Json:
    identity = ObjectId.of(to.declaration)
    return inputs.live(identity.group_kind, identity.namespace, identity.name) or {"metadata": {}, "spec": {}}


def _version(own: str, build: str | None, installed: InstalledRelease | None) -> str:
    plain = own.partition("+")[0]
    if build is None and installed and installed.chart_version.partition("+")[0] == plain:
        return installed.chart_version
    return f"{plain}+{build}" if build else own


def _is_as_installed(to: HelmRelease, values: Json, installed: InstalledRelease, inputs: Inputs) -> bool:
    """A release that it has not written itself, it upgrades once."""
    live, steps = _live(to, inputs), ("postRenderers", "commonMetadata")
    status = live.get("status") or {}
    # While it is suspended, its spec may have steps that the release has not been through.
    is_behind = status.get("observedGeneration") != live["metadata"].get("generation")
    is_alike = all(live["spec"].get(name) == to.declaration["spec"].get(name) for name in steps)
    is_alike &= not (is_behind and any(map(live["spec"].get, steps)))
    written = [each.get("version") for each in status.get("history") or ()]
    return is_alike and values == installed.values and written[:1] == [installed.revision.number]


def _values(helm_release: Json, inputs: Inputs) -> tuple[Json, list[str]]:
    """With flags for the long numbers, which a file would turn into 1e+06."""
    namespace, inline = ObjectId.of(helm_release).namespace, helm_release["spec"].get("values") or {}
    values: Json = {}
    numbers = {}
    for reference in helm_release["spec"].get("valuesFrom") or ():
        key, named = reference.get("valuesKey") or "values.yaml", f"{namespace}/{reference['name']}"
        text = (inputs.data(reference["kind"], namespace, reference["name"]) or {}).get(key)
        if text is None:
            if not reference.get("optional"):
                raise ProgramFailed(f"there is no {reference['kind']} {named} with the key {key}")
        elif path := reference.get("targetPath"):
            is_quoted = text[:1] in ("'", '"') and text[:1] == text[-1:]
            value = settings.value_of(text.strip("'\"") if is_quoted else text, is_text=is_quoted)
            values = settings.with_value(merged(values, inline), path, value)
            numbers[path] = value
        else:
            with readable(f"the key {key} of {reference['kind']} {named}"):
                values = merged(values, charts.mapping_in(text.encode()))
    values = merged(values, inline)
    long = {
        path: n for path, n in numbers.items() if isinstance(n, int) and abs(n) >= _SHORTEST_WITH_EXPONENT
    }
    return values, [
        f"--set={path}={n}" for path, n in long.items() if settings.with_value(values, path, n) == values
    ]


def _post_rendered(manifest: str, spec: Json) -> list[Json]:
    """Even with no post-renderer, the controller reads the manifest as Kustomize does."""
    for step in filter(None, (each.get("kustomize") for each in spec.get("postRenderers") or ())):
        manifest = to_yaml(*through_kustomize(manifest, step))
    with readable():
        documents = dialects.documents(manifest, dialects.KUSTOMIZE)
        return [obj for each in documents for obj in dialects.objects_in(each)]
