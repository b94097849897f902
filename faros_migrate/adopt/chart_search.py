"""Finds the very chart that a release was installed from, or rebuilds it from the record."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from faros_migrate.adopt.placement import Place
from faros_migrate.adopt.proposal import Adopting
from faros_migrate.adopt.value_search import nested
from faros_migrate.manifests.patches import merged
from faros_migrate.manifests.programs import ProgramFailed
from faros_migrate.releases import charts, program
from faros_migrate.releases.installed import InstalledRelease
from faros_migrate.releases.program import ChartRepository
from faros_migrate.tools import others
from namespacecheck.formats.output import to_yaml
from namespacecheck.objects import Json, ObjectId
from namespacecheck.secrecy.redaction import without_credentials
from namespacecheck.secrecy.rule import credentials_in
from namespacecheck.text import excerpt, some


class Chart(NamedTuple):
    files: dict[str, bytes]
    origin: ChartRepository | str
    """Or the folder that it is to be vendored into."""
    taken_out: Json
    """The credentials that were among a vendored chart's defaults."""


def find_chart(
    adopting: Adopting, release: InstalledRelease, place: Place, likely: list[ChartRepository]
) -> Chart:
    findings, name = adopting.findings, f"{release.chart_name} {release.chart_version}"
    misses = []
    for repository in _repositories(adopting, release, place, likely):
        url = without_credentials(repository.url)
        adopting.withheld.learn_values(repository.login)
        try:
            files = program.pull(repository, release.chart_name, release.chart_version)
            with program.readable():
                version = str(charts.about(files)["version"])
        except ProgramFailed as failure:
            misses.append(f"{url}: {excerpt(adopting.withheld.scrub(str(failure)), 200)}.")
            continue
        if version != release.chart_version:
            misses.append(f"{url} gives version {version}.")
        elif differing := charts.differing_files(release.chart, files):
            misses.insert(
                0, f"{url} has another chart of that name and version: {some(differing, 3)} differ."
            )
        else:
            findings.passed(
                "no-chart", f"{url} has {name}, with the templates that the release's record has."
            )
            return Chart(files, repository, {})
    message = " ".join([f"No repository has the chart {name}.", *misses[:5]])
    if release.lost_subcharts:
        message += f" It cannot be vendored: the record lacks its subcharts {some(release.lost_subcharts)}."
        raise findings.stop("no-chart", message, "Name a repository that has it with --chart-repo.")
    if not adopting.request.vendor_chart:
        remedy = "Name its repository with --chart-repo. If that is gone, add --vendor-chart."
        raise findings.stop("no-chart", message, remedy)
    findings.passed("no-chart", f"The chart {name} is rebuilt from the release's record.")
    return _vendored(adopting, release)


def _vendored(adopting: Adopting, release: InstalledRelease) -> Chart:
    """After --reuse-values, a record's defaults have the user's values among them."""
    withheld, folder = adopting.withheld, f"charts/{release.namespace}-{release.name}"
    files, taken_out = dict(release.chart), dict[str, object]()
    unread = charts.unread_files(release.chart, release.values)
    for path in charts.other_files(release.chart):
        if withheld.is_named(field := f"{folder}/{path}"):
            withheld.held[field] = "It has been named as secret."
        elif path in unread and not withheld.is_cleared(field):
            withheld.held[field] = "It lay in the chart's folder, and no template reads it."
        else:
            continue
        del files[path]
    about = charts.about(release.chart)
    if others.FLEET_BUNDLE in (about.get("annotations") or {}):
        ours = {name: text for name, text in about["annotations"].items() if "fleet.cattle.io/" not in name}
        files["Chart.yaml"] = to_yaml(about | {"annotations": ours}).encode()
    for file, place in charts.values_files(release.chart):
        text = release.chart[file]
        public, secret = withheld.split(nested(place, charts.mapping_in(text)))
        # Written anew, the file also loses its comments.
        if secret or credentials_in(text.decode()) or withheld.repeated_in(text.decode()):
            for name in place:
                public = public.get(name, {})
            files[file], taken_out = to_yaml(public).encode(), merged(taken_out, secret)
    return Chart(files, folder, taken_out)


def _repositories(
    adopting: Adopting, release: InstalledRelease, place: Place, likely: list[ChartRepository]
) -> Iterator[ChartRepository]:
    """Each once, with a declaration only if that is applied. Those that were named come first."""
    gitops = adopting.gitops
    live = [body for kind in gitops.chart_repository_kinds for body in adopting.survey.bodies(kind)]

    def is_far(repository: ChartRepository) -> tuple[bool, str]:
        identity = ObjectId.of(repository.declaration) if repository.declaration else None
        return not identity or identity.namespace != release.storage_namespace, str(identity)

    def address(repository: ChartRepository) -> str:
        return without_credentials(repository.url).rstrip("/")

    applied = sorted(gitops.chart_repositories([*live, *place.applied]), key=is_far)
    declarations = {address(each): each for each in reversed(applied) if each.declaration}
    in_checkout = gitops.chart_repositories(
        obj for objects in place.habits.objects.values() for obj in objects
    )
    tried = set()
    named = map(ChartRepository.at, adopting.request.chart_repos)
    for each in chain(named, likely, applied, in_checkout, program.added_repositories()):
        if address(each) not in tried:
            tried.add(address(each))
            known = declarations.get(address(each))
            yield known._replace(url=each.url) if known else each._replace(declaration=None)
