"""The commands that only read: starting up, checking a cluster and checking a dump.

The floor of --help only imports click, that of a dump only calls `json.loads`, and that of a cluster pages
through the metadata of the four Faros kinds. The runbook's check is its three dumps, without the Go tool that
reads them.
"""

import json
import re
from functools import partial

from benchmarks import markdown
from benchmarks.measuring import CHECK, FLOORS, MIGRATE, PYTHON, in_sequence, require, take_turns
from benchmarks.population import Population
from tests.sandbox.api import FAROS_RESOURCES

_DUMPED = ("gittracks", "gittrackobjects", "clustergittrackobjects")
_QUICK_RUNS = 5
"""How many times as often a command that takes a moment is run."""


def startup(bench, runs):
    markdown.say("### Starting up")
    results = take_turns(
        runs * _QUICK_RUNS,
        {
            "`namespacecheck --help`": partial(bench.run, CHECK, "--help"),
            "`faros-migrate --help`": partial(bench.run, MIGRATE, "--help"),
            'Floor: `python -c "import click"`': partial(bench.run, PYTHON, "-c", "import click"),
        },
    )
    *helps, floor = results.items()
    dump = bench.folder / "small.json"
    Population(100, 300).dump(dump)

    def imports_kubernetes(code, *command):
        bench.run(*command, code=code, PYTHONPROFILEIMPORTTIME="1")
        modules = re.findall(r"\| +([\w.]+)$", bench.errors, re.MULTILINE)
        require("Traceback" not in bench.errors, "the command crashed")
        require("click" in modules, "Python did not report its imports")
        return "kubernetes" in modules

    offline = {
        "`namespacecheck --help`": (0, CHECK, "--help"),
        "`faros-migrate --help`": (0, MIGRATE, "--help"),
        "`namespacecheck FILE`": (1, CHECK, dump),
        "`plan --from`": (0, MIGRATE, "plan", "--from", dump),
        "`status`": (0, MIGRATE, "status"),
    }
    markdown.costs(results)
    markdown.targets(
        *(
            markdown.at_most(f"{name} against the floor", c.seconds / floor[1].seconds, 4)
            for name, c in helps
        ),
        markdown.none(
            "Offline commands that import `kubernetes`",
            [name for name, command in offline.items() if imports_kubernetes(*command)],
        ),
    )


def live_check(bench, population, runs):
    markdown.say(f"### Checking a cluster of {population.size:,} tracked objects")
    lists = [resource.path() for resource in FAROS_RESOURCES.values()]
    results = take_turns(
        runs,
        {
            "`namespacecheck`": partial(check, bench, population, bench.live),
            "Runbook: three `kubectl get -o json`": partial(_dump, bench),
            "Floor: metadata-only paging": partial(
                bench.run, *FLOORS, "page", bench.plane.kubeconfig, *lists
            ),
        },
    )
    ours, runbook, floor = results.values()
    require(floor[0].requests >= population.size / 500, "the floor did not read every page")
    markdown.costs(results)
    markdown.targets(
        markdown.at_least("Speed against the runbook", runbook.seconds / ours.seconds, 3.5),
        markdown.at_most("Time against the floor", ours.seconds / floor.seconds, 1.3),
        markdown.under("Peak memory", ours.megabytes, 100),
    )


def dump_check(bench, population, runs):
    files = [bench.folder / f"{plural}.json" for plural in _DUMPED]
    if not all(file.exists() for file in files):
        _dump(bench)
    markdown.say(f"### Checking {sum(file.stat().st_size for file in files) / 1e6:.0f} MB of kubectl's JSON")
    loads = "import json, sys\nfor name in sys.argv[1:]: json.loads(open(name, 'rb').read())"
    results = take_turns(
        runs * _QUICK_RUNS,
        {
            "`namespacecheck FILE...`": partial(check, bench, population, bench.run, *files),
            "Floor: `json.loads`": partial(bench.run, PYTHON, "-c", loads, *files),
        },
    )
    ours, floor = results.values()
    markdown.costs(results)
    markdown.targets(markdown.at_most("Time against the floor", ours.seconds / floor.seconds, 2))


def check(bench, population, run, *args):
    cost = run(CHECK, *args, code=1)
    report = bench.output.read_text()
    # The table is folded, and says how many there are.
    found = len(json.loads(report)["findings"]) if "json" in args else _counted(report)
    require(found == population.size, f"namespacecheck reported {found} references")
    return cost


def _counted(table):
    return int(re.match(r"INVALID: ([\d,]+) invalid", table)[1].replace(",", ""))


def _dump(bench):
    return in_sequence(
        bench.kubectl("get", plural, "--all-namespaces", "-o", "json", to=bench.folder / f"{plural}.json")
        for plural in _DUMPED
    )
