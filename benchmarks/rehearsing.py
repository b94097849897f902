"""How long a copy of a cluster takes to be ready, beside an empty control plane and a bare list.

A rehearsal is timed up to its report, so with the controllers' first pass over every object. Kubernetes'
controllers have run on the source, which adds about 30% to its objects. The floors are the sandbox's start
until its collector is at work, and a list of the whole objects. Memory is the sum of the peaks of our two
processes.
"""

import json
import math
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path

from benchmarks import markdown, mixed
from benchmarks.measuring import FLOORS, MIGRATE, Cost, require, take_turns
from faros_migrate.rehearsal.plane.binaries import cache
from tests.sandbox.control_plane import ControlPlane
from tests.sandbox.proxy import Proxy

_COPY, _EMPTY, _LIST = "`rehearse`", "Floor: an empty control plane's start", "Floor: one list of them"


def rehearsal(bench, size, large, runs, large_runs):
    markdown.say(f"### Copying {size:,} and {large:,} objects of mixed kinds, on Kubernetes {mixed.VERSION}")
    with ControlPlane(mixed.VERSION, bench.folder / "rehearsed-plane") as bench.plane:
        _install(bench.plane, size)
        script = _lists(bench)
        small = take_turns(
            runs,
            {
                _COPY: partial(_copy, bench, size),
                _EMPTY: partial(_start_empty, bench),
                _LIST: partial(bench.run, *FLOORS, "replay", bench.plane.kubeconfig, script),
            },
        )
    with ControlPlane(mixed.VERSION, bench.folder / "large-rehearsed-plane") as bench.plane:
        _install(bench.plane, large)
        ((name, big),) = take_turns(large_runs, {f"{_COPY}, {large:,}": partial(_copy, bench, large)}).items()
    stamps = re.findall(r"^(\S+Z) ", bench.errors, re.MULTILINE)
    seconds = [time.mktime(time.strptime(each, "%Y-%m-%dT%H:%M:%SZ")) for each in stamps]
    silences = [later - earlier for earlier, later in pairwise(seconds)]
    markdown.costs(small | {name: big})
    markdown.targets(
        markdown.at_most(
            "Against the two floors", small[_COPY].seconds / (small[_EMPTY].seconds + small[_LIST].seconds), 2
        ),
        markdown.at_most(
            f"{large:,} against {size:,}", big.seconds / small[_COPY].seconds, 1.2 * large / size
        ),
        markdown.under("Our two processes together", big.megabytes, 400),
        markdown.within("The longest silence", max(silences, default=big.seconds), 10),
    )


def _install(plane, size):
    """With the statuses and the objects that controllers have written in any cluster that runs."""
    mixed.install(plane, size)
    plane.start_controllers(
        collector=False, extra=("endpoint", "endpointslice", "serviceaccount", "clusterrole-aggregation")
    )
    revisions = [-math.inf]
    # The API server renews a lease, so it never stops writing.
    while (revision := plane.etcd.revision()) - revisions[-1] > 5:
        revisions.append(revision)
        time.sleep(5 + size / 10_000)
    plane.stop_controllers()


def _copy(bench, size):
    """The whole command, up to its report. Its memory is that of our own processes, and not the servers'."""
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(
            bench.live, MIGRATE, "rehearse", "-o", "json", code=1, XDG_CACHE_HOME=str(cache().parent)
        )
        peaks = {}
        while not running.done():
            peaks |= _peaks(bench)
            time.sleep(0.2)
    report = json.loads(bench.output.read_bytes())
    require(report["copied"] >= size, f"only {report['copied']} objects were copied")
    require(
        len(report["deleted"]) == size // mixed.APP_SIZE, f"{len(report['deleted'])} objects were deleted"
    )
    require(len(peaks) == 2 and report["complete"], f"it had {len(peaks)} processes, and {report['gaps']}")
    return running.result()._replace(megabytes=sum(peaks.values()))


def _peaks(bench):
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, TypeError):
            if (process / "comm").read_text() == "faros-migrate\n" and (
                process / "cwd"
            ).resolve() == bench.folder:
                found[process.name] = (
                    int(re.search(r"VmHWM:\s+(\d+)", (process / "status").read_text())[1]) * 1024 / 1e6
                )
    return found


def _start_empty(bench):
    """Until its collector is at work."""
    began = time.perf_counter()
    with ControlPlane(mixed.VERSION, bench.folder / "empty-plane") as plane:
        plane.start_controllers()
        return Cost(time.perf_counter() - began, 0, 0, 0)


def _lists(bench):
    with Proxy(bench.plane) as proxy:
        bench.live(
            MIGRATE, "rehearse", code=1, kubeconfig=proxy.kubeconfig, XDG_CACHE_HOME=str(cache().parent)
        )
    first_pages = [
        (each.path, "application/json") for each in proxy.requests if each.query.keys() == {"limit"}
    ]
    (script := bench.folder / "whole-lists.json").write_text(json.dumps(first_pages))
    return script
