"""Each format of the commands that only read, beside the same command's JSON.

The large dumps are generated, and not saved from a cluster. The large clusters have no garbage collector. The
migration stops after its strip, so its rollback has few writes to try. A dry run takes minutes there, so it
runs only as JSON and with --all, which is its slowest format at 10,000 objects.
"""

from functools import partial

import yaml

from benchmarks import markdown, mixed
from benchmarks.measuring import CHECK, MIGRATE, require, take_turns
from benchmarks.population import Population, add_idle_faros, store
from benchmarks.repairing import wrongly_owned
from benchmarks.scaling import MANIFEST_BYTES
from tests.sandbox import manifests

_DATA = ("-o json", "-o yaml")
_PAGES = ("-o table", "-o markdown", "-o html")
_UNFOLDED = ("--all", "--all -o html")
_COSTLIEST = ("-o json", "--all")
_PREVIEWED = 500


def from_dumps(bench, size, runs):
    markdown.say(f"### Each format, from dumps of {size:,} objects")
    faros, others = bench.folder / "formats-faros.json", bench.folder / "formats-mixed.json"
    Population(size, MANIFEST_BYTES).dump(faros)
    mixed.dump(others, size)
    markdown.say(
        f"The dump of Faros has {faros.stat().st_size / 1e6:.0f} MB, "
        f"and the one of mixed kinds {others.stat().st_size / 1e6:.0f} MB."
    )
    owners = MIGRATE, "owners", "--from"
    commands = {
        "`namespacecheck`, Faros": (1, (CHECK, faros), (*_DATA, "-o table", "--all")),
        "`plan`, Faros": (0, (MIGRATE, "plan", "--from", faros), (*_DATA, *_PAGES, *_UNFOLDED)),
        "`owners`, Faros": (0, (*owners, faros), (*_DATA, *_PAGES, *_UNFOLDED)),
        "`owners`, mixed": (0, (*owners, others), (*_DATA, *_PAGES, *_UNFOLDED)),
        "`owners --if-removed`, mixed": (
            0,
            (*owners, others, "--if-removed", mixed.release_of(0)),
            ("-o json", "-o table"),
        ),
    }
    _compare(bench, runs, commands)


def from_cluster(bench, size, runs):
    """The cluster must hold the tracked objects. Runs take long, so only the costliest formats get one."""
    markdown.say(f"### Formats on that cluster of {size:,} tracked objects")
    cluster = "--kubeconfig", bench.plane.kubeconfig
    commands = {
        "`verify`": (1, (MIGRATE, "verify", *cluster), (*_DATA, "--all -o html")),
        "`owners`": (0, (MIGRATE, "owners", *cluster), ("-o json", "--all -o html")),
        "`adopt`": (0, (MIGRATE, "adopt", *cluster), ("-o json", "-o html")),
    }
    _compare(bench, runs, commands)


def around_a_migration(bench, size, runs):
    """The run is left open after its strip, since the pod of this Faros never starts."""
    markdown.say(f"### Formats before and during a migration of {size:,} tracked objects")
    add_idle_faros(bench.plane)
    Population.install(bench.plane, size, MANIFEST_BYTES)
    cluster = "--kubeconfig", bench.plane.kubeconfig, "--state-dir", bench.folder / "large-migration"
    _compare(bench, runs, {"`apply --dry-run`": (0, (MIGRATE, "apply", "--dry-run", *cluster), _COSTLIEST)})
    bench.run(MIGRATE, "apply", "--yes", "--timeout", "5s", *cluster, code=1)
    require(f"stripped {size:,} objects" in bench.errors, "the migration stopped before its strip was done")
    commands = {
        "`status`": (1, (MIGRATE, "status", *cluster), (*_DATA, *_PAGES, *_UNFOLDED)),
        "`verify` of that run": (1, (MIGRATE, "verify", *cluster), (*_DATA, *_UNFOLDED)),
        "`rollback --dry-run`": (0, (MIGRATE, "rollback", "--dry-run", *cluster), _COSTLIEST),
    }
    _compare(bench, runs, commands)


def without_faros(bench, size, runs):
    markdown.say(f"### Formats on a cluster of {size:,} wrongly owned ConfigMaps")
    bench.plane.reset(collector=False)
    children = wrongly_owned(bench.plane, size, MANIFEST_BYTES)
    store(bench.plane, children)
    file, places = bench.folder / "previewed.yaml", (child["metadata"] for child in children[:_PREVIEWED])
    edited = [manifests.config_map(each["namespace"], each["name"], text="edited") for each in places]
    file.write_text(yaml.safe_dump_all(edited))
    cluster = "--kubeconfig", bench.plane.kubeconfig
    preview = MIGRATE, "preview", file, "--as", "helm:team-0/apps", *cluster
    commands = {
        f"`preview` of {len(edited)} of them": (1, preview, (*_DATA, *_PAGES, *_UNFOLDED)),
        "`repair --dry-run`": (0, (MIGRATE, "repair", "--dry-run", *cluster), _COSTLIEST),
    }
    _compare(bench, runs, commands)


def _compare(bench, runs, commands):
    """`commands` is {name: (exit code, command, the flags of each format)}, with JSON as the first format."""
    results, targets = {}, []
    for name, (code, command, choices) in commands.items():
        measured = take_turns(
            runs,
            {f"{name}: `{flags}`": partial(_run, bench, code, *command, *flags.split()) for flags in choices},
        )
        results |= measured
        as_json, *rest = measured.values()
        slowest = max(costs.seconds for costs in rest)
        targets += [
            markdown.at_most(f"{name}: the slowest format against JSON", slowest / as_json.seconds, 2),
            markdown.under(f"{name}: peak memory", max(costs.megabytes for costs in measured.values()), 600),
        ]
    markdown.costs(results)
    markdown.targets(*targets)


def _run(bench, code, *command):
    cost = bench.run(*command, code=code)
    require("Traceback" not in bench.errors and bench.output.stat().st_size, "the command printed no report")
    return cost
