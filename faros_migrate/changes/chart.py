"""Renders a chart as `helm upgrade --install` would with the same flags."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from faros_migrate.changes.disclosing import RenderedSecrets
from faros_migrate.changes.pipes import is_pipe, read_pipe
from faros_migrate.changes.rendered import Rendered
from faros_migrate.manifests.checkout import Files, files_in
from faros_migrate.manifests.programs import ProgramFailed, staged
from faros_migrate.releases import charts
from faros_migrate.releases.chart_flags import ChartFlags
from faros_migrate.releases.next_revision import LOOKUP, has_template_with, next_revision
from faros_migrate.releases.program import ChartRepository, Renderer, pull, readable
from faros_migrate.releases.records import BadRecord, objects_of
from faros_migrate.tools.base import Applier
from faros_migrate.tools.helm_library import ThroughHelm
from namespacecheck.errors import CannotTell
from namespacecheck.secrecy.redaction import without_credentials


def render_chart(
    given: ChartFlags, to: Applier, cluster_flags: Sequence[str], secrets: RenderedSecrets
) -> tuple[Rendered, str]:
    """Returns the objects, and what may be wrong with them. Raises ProgramFailed, which is safe to show."""
    if not isinstance(to, ThroughHelm):
        raise CannotTell(f"--chart renders for a Helm release, and {to.id} is none. Use --checkout.")
    reader, is_local = to.evidence.reader, os.path.exists(given.chart) and not given.repo
    pipes = {str(at): read_pipe(path) for at, path in enumerate(given.values) if is_pipe(path)}
    try:
        files = _local(Path(given.chart)) if is_local else _pulled(given)
        with staged({} if is_local else files) as folder, staged(pipes) as private:
            values = (private / str(at) if is_pipe(path) else path for at, path in enumerate(given.values))
            flags = [f"--values={path}" for path in values] + [
                f"{flag}={value}" for flag, value in given.settings
            ]
            flags += [each for each in given.switches if each.endswith("-values") and to.exists]
            chart = Path(given.chart).resolve() if is_local else folder
            renderer = Renderer(
                to.destination, chart, cluster_flags, reader.client.version, reader.api_versions
            )
            revision = next_revision(renderer, files, None, flags)
        with readable():
            objects = [
                *(() if to.exists else revision.definitions),
                *objects_of(revision.manifest),
                *revision.hooks,
            ]
    except ProgramFailed as error:
        for text in _given(given, to):
            secrets.add_given(text)
        raise ProgramFailed(f"It cannot be rendered: {secrets.scrubbed(error)}") from error
    return [(without_credentials(given.chart), each) for each in objects], revision.doubt


def doubts_of_files(to: Applier) -> tuple[list[str], list[str]]:
    """Returns the gaps and the notes for manifests that `helm template` may have rendered as an install."""
    try:
        installed = to.deployed() if isinstance(to, ThroughHelm) else None
    except BadRecord:  # That is a gap of the records.
        installed = None
    advice = "and `helm template` does not answer as the upgrade does. Pass --chart or --checkout."
    if installed and has_template_with(installed.chart, r"\.Release\.Is(Install|Upgrade)"):
        return [f"Its chart tells an install from an upgrade, {advice}"], []
    is_curious = installed and has_template_with(installed.chart, rf"\.Capabilities\.|{LOOKUP}")
    return [], [f"Its chart asks about the cluster, {advice}"] * bool(is_curious)


def _given(given: ChartFlags, to: ThroughHelm) -> Iterator[str]:
    """All the values that helm may have had."""
    paths = list(given.values)
    for flag, setting in given.settings:
        value = setting.partition("=")[2]
        yield from (value, value.replace("\\", ""))
        paths += [each.partition("=")[2] for each in setting.split(",") if flag == "--set-file"]
    for path in paths:
        with suppress(OSError):
            content = read_pipe(path) if is_pipe(path) else Path(path).read_bytes()
            yield content.decode(json.detect_encoding(content), errors="replace")
    with suppress(BadRecord):
        if installed := to.deployed():
            yield json.dumps(installed.values)


def _local(path: Path) -> Files:
    with readable(str(path)):
        files = files_in(path) if path.is_dir() else charts.unpacked(path.read_bytes())
    if "Chart.yaml" not in files:
        raise CannotTell(f"{path} is no chart: it has no Chart.yaml.")
    return files


def _pulled(given: ChartFlags) -> Files:
    home, _, name = (
        given.chart.rpartition("/") if given.chart.startswith("oci://") else (given.repo, "", given.chart)
    )
    if given.chart.startswith((".", "/")):
        raise CannotTell(f"There is no chart at {given.chart}.")
    return pull(ChartRepository(home, "--plain-http" in given.switches), name, given.version)
