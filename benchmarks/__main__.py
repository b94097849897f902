"""python -m benchmarks [PART]...

The garbage collector runs in check, migration, repair and window. The parts survey, rehearsal, repository,
transfer and adoption, and the first half of preview, run Kubernetes 1.34.3, and the others 1.17.5.

startup, dump and the one changed release of repository make five times --runs. migration, repair, window and
`kubectl diff` make one run. preview takes a twentieth of --objects, and the smaller transfer a tenth of
--moved. The parts that use --large have manifests of 200 bytes.
"""

import tempfile
import time
from pathlib import Path

import click

from benchmarks import (
    adopting,
    fleet,
    formats,
    markdown,
    merging,
    migrating,
    mixed,
    previewing,
    reading,
    rehearsing,
    repairing,
    scaling,
    surveying,
    transferring,
    window,
)
from benchmarks.measuring import Bench
from benchmarks.population import Population
from tests.sandbox.control_plane import DEFAULT_VERSION, ControlPlane

PARTS = ("startup", "check", "dump", "migration", "fleet", "repair", "survey", "preview", "window")
PARTS += ("repository", "transfer", "adoption", "rehearsal", "scale", "formats", "dry-runs")


def _number(name, default, least, meaning):
    return click.option(name, type=click.IntRange(least), default=default, show_default=True, help=meaning)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@_number("--objects", 10_000, 100, "Tracked objects, objects of mixed kinds, or references to repair.")
@_number("--manifest-bytes", 1500, 200, "The size of a manifest, except in the parts that use --large.")
@_number("--large", 100_000, 100, "Objects in preview, rehearsal, scale, formats and dry-runs.")
@_number("--window-objects", 150, 5, "Tracked objects in window, which runs at the real Faros's speed.")
@_number("--releases", 100, 10, "HelmReleases in the repository, and releases in the larger adoption.")
@_number("--moved", 2000, 100, "Objects in the larger transfer.")
@_number("--runs", 3, 1, "Runs of each command. The quick ones get five times as many.")
@_number("--large-runs", 1, 1, "Runs of each command on the large cluster.")
def main(parts, objects, manifest_bytes, large, window_objects, releases, moved, runs, large_runs):
    """Measures the parts that are named, or all, and prints the results as Markdown."""
    parts, started = set(parts or PARTS), time.monotonic()
    markdown.hardware()
    with tempfile.TemporaryDirectory(prefix="faros-bench-") as folder:
        bench = Bench(Path(folder))
        bench.compile()
        if "startup" in parts:
            reading.startup(bench, runs)
        if parts & {"check", "dump", "migration"}:
            with ControlPlane(DEFAULT_VERSION, bench.folder / "plane") as bench.plane:
                bench.plane.reset()
                population = Population.install(bench.plane, objects, manifest_bytes)
                if "check" in parts:
                    reading.live_check(bench, population, runs)
                if "dump" in parts:
                    reading.dump_check(bench, population, runs)
                if "migration" in parts:
                    migrating.migration(bench, population)
        if parts & {"repair", "fleet"}:
            with ControlPlane(DEFAULT_VERSION, bench.folder / "repair-plane") as bench.plane:
                if "fleet" in parts:
                    fleet.fleet(bench, manifest_bytes, runs)
                if "repair" in parts:
                    repairing.repair(bench, objects, manifest_bytes)
        if parts & {"survey", "preview"}:
            with ControlPlane(mixed.VERSION, bench.folder / "mixed-plane") as bench.plane:
                mixed.install(bench.plane, objects)
                if "survey" in parts:
                    surveying.survey(bench, objects, runs)
                if "preview" in parts:
                    previewing.preview(bench, objects // 20, runs)
        if "preview" in parts:
            with ControlPlane(DEFAULT_VERSION, bench.folder / "preview-plane") as bench.plane:
                previewing.of_many(bench, large, large_runs)
        if "repository" in parts:
            with ControlPlane(mixed.VERSION, bench.folder / "flux-plane") as bench.plane:
                merging.repository(bench, releases, runs)
        if "transfer" in parts:
            with ControlPlane(mixed.VERSION, bench.folder / "transfer-plane") as bench.plane:
                transferring.transfer(bench, moved, runs)
        if "adoption" in parts:
            adopting.adoption(bench, releases, runs)
        if "rehearsal" in parts:
            rehearsing.rehearsal(bench, objects, large, runs, large_runs)
        if "window" in parts:
            with ControlPlane(DEFAULT_VERSION, bench.folder / "window-plane") as bench.plane:
                window.window(bench, window_objects)
        if "scale" in parts:
            with ControlPlane(DEFAULT_VERSION, bench.folder / "large-plane") as bench.plane:
                scaling.scale(bench, objects, large, runs, large_runs)
                formats.from_cluster(bench, large, large_runs)
        if "formats" in parts:
            formats.from_dumps(bench, large, large_runs)
        if "dry-runs" in parts:
            for measure in (formats.without_faros, formats.around_a_migration):
                with ControlPlane(DEFAULT_VERSION, bench.folder / measure.__name__) as bench.plane:
                    measure(bench, large, large_runs)
    markdown.say(f"The benchmark took {(time.monotonic() - started) / 60:.1f} minutes.")


main()
