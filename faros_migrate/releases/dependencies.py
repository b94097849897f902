"""A chart from a folder of a repository, with the subcharts that Flux and Argo CD would fetch for it."""

import posixpath
from collections.abc import Callable

from faros_migrate.manifests.checkout import Files
from faros_migrate.manifests.programs import ProgramFailed
from faros_migrate.manifests.sources import folder_of, under
from faros_migrate.releases import charts
from faros_migrate.releases.program import ChartRepository
from namespacecheck.objects import Json

Pull = Callable[[ChartRepository, str, str], Files]
"""By repository, name and version."""


def chart_in(files: Files, folder: str, pull: Pull, parents: tuple[str, ...] = ()) -> dict[str, bytes]:
    if folder in files:
        return charts.unpacked(files[folder])
    chart = {path[len(folder) :].lstrip("/"): files[path] for path in under(folder, files)}
    if "Chart.yaml" not in chart or folder in parents:
        raise ProgramFailed(f"./{folder} has no chart" + " that does not contain itself" * bool(chart))
    present = {charts.about(subchart)["name"] for subchart in _subcharts(chart)}
    locked = {each["name"]: each["version"] for each in _listed(chart, "Chart.lock", "requirements.lock")}
    for dependency in _listed(chart, "Chart.yaml", "requirements.yaml"):
        name, url = dependency["name"], dependency.get("repository") or ""
        if name in present:
            continue
        subchart: Files
        if url.startswith("file://"):
            place = folder_of(posixpath.join(folder, url.removeprefix("file://")))
            subchart = chart_in(files, place, pull, (*parents, folder))
        elif "://" in url:
            subchart = pull(
                ChartRepository.at(url), name, str(locked.get(name) or dependency.get("version", ""))
            )
        else:
            raise ProgramFailed(f"its subchart {name} is not in ./{folder}/charts, and has no URL")
        chart |= {charts.inside(f"charts/{name}/{path}"): content for path, content in subchart.items()}
    return chart


def _listed(chart: Files, *names: str) -> list[Json]:
    return [
        each for name in names for each in charts.mapping_in(chart.get(name, b"")).get("dependencies") or ()
    ]


def _subcharts(chart: Files) -> list[Files]:
    paths = [path for path in chart if path.startswith("charts/")]
    packed = [charts.unpacked(chart[p]) for p in paths if p.count("/") == 1 and p.endswith(".tgz")]
    return [*packed, *({"Chart.yaml": chart[p]} for p in paths if p.split("/")[2:] == ["Chart.yaml"])]
