"""One whole migration: its strip beside the runbook's and the floor, and how long Faros is down.

The strip is that step in the journal of a real `apply`, confirmation included. Its floor is the mean of one
run before `apply` and one after it. The list of what to strip is made in `scale-down` and is not counted,
while the runbook's `kubectl get` is; the runbook does not confirm. The runbook strips one namespace, a tenth
of the objects, and is compared per object. Planning and preflight count only in the whole `apply`. The part
stops if the stand-in finds an object to rewrite.

The downtime runs from the write that scales Faros down until `apply` has seen every object owned again. Our
share ends with the write that starts the new Faros. It includes the wait for the old pod to end, which takes
longer on a real node. The stand-in adopts as fast as it can, so the downtime is also worked out at the real
Faros's rate. That leaves out a real pod's stop and start, for which the plan allows 30 s.
"""

from contextlib import closing

from benchmarks import markdown
from benchmarks.measuring import FLOORS, MIGRATE, Cost, Costs, in_sequence, require
from benchmarks.population import NAMESPACES, path_of, store
from benchmarks.timeline import Timeline
from tests.running.operating import Operator
from tests.sandbox import binaries
from tests.sandbox.api import identity, wait_for
from tests.sandbox.cluster import Cluster
from tests.sandbox.faros.records import TRACKED_KINDS, owners_of

REAL_ADOPTION_RATE = 20


def migration(bench, population):
    size = population.size
    markdown.say(f"### Stripping {size:,} tracked objects")
    paths = bench.folder / "paths"
    paths.write_text("\n".join(map(path_of, population.tracked())))

    def bare_patches():
        return bench.run(*FLOORS, "strip", bench.plane.kubeconfig, paths)

    sampled, runbook = _runbook(bench, population)
    floor = Costs([bare_patches()])
    store(bench.plane, population.tracked())
    whole, run = _apply(bench, population)
    floor.append(bare_patches())  # Faros has owned every object again, and has been stopped.

    strip = Cost(run.seconds("strip"), 0, 0, len(run.requests("strip")))
    rows = [
        ("The `strip` step of `apply`, with its confirmation", size, Costs([strip])),
        ("Runbook: `kubectl get`, `jq`, `kubectl apply`, on one namespace", sampled, Costs([runbook])),
        ("Floor: bare merge patches, before and after `apply`", size, floor),
    ]
    markdown.table(
        ["Work", "Objects", "Time", "Per 1,000 objects", "Requests"],
        [
            [
                name,
                f"{objects:,}",
                " and ".join(markdown.duration(cost.seconds) for cost in costs),
                markdown.duration(costs.seconds / objects * 1000),
                f"{costs[0].requests:,}",
            ]
            for name, objects, costs in rows
        ],
    )
    markdown.targets(markdown.at_most("Time against the floor", strip.seconds / floor.seconds, 1.25))
    speed = (runbook.seconds / sampled) / (strip.seconds / size)
    markdown.say(f"An object is stripped {speed:.1f} times as fast as by the runbook.")
    _downtime(run, whole, size)


def _runbook(bench, population):
    """On one namespace, since it takes minutes on all. Returns the number of objects, and the cost."""
    namespace = NAMESPACES[0]
    dumped, edited = bench.folder / "gtos.json", bench.folder / "newgtos.json"
    cost = in_sequence(
        [
            bench.kubectl("get", "gittrackobjects", "-n", namespace, "-o", "json", to=dumped),
            bench.run(binaries.jq(), ".items[].metadata.ownerReferences = null", dumped, to=edited),
            bench.kubectl("apply", "-f", edited),
        ]
    )
    stripped = bench.plane.api.list("GitTrackObject", namespace)
    require(not any(map(owners_of, stripped)), "the runbook left owners")
    store(bench.plane, (obj for obj in population.tracked() if identity(obj)[1] == namespace))
    return len(stripped), cost


def _apply(bench, population):
    with closing(Cluster(bench.plane)) as cluster:
        cluster.repo.write_all(population.files())
        store(bench.plane, population.workloads())
        cluster.add_faros()
        (faros,) = wait_for(cluster.node.running, "Faros to start", timeout=120)
        queues = faros.track_queue, faros.workload_queue
        wait_for(
            lambda: faros.workload_queue.handled >= population.size and all(queue.idle for queue in queues),
            "Faros to look at every object",
            timeout=900,
        )
        written = {kind: faros._written.get(kind) for kind in TRACKED_KINDS}
        require(not any(written.values()), f"the stand-in had to rewrite the generated objects: {written}")
        operator = Operator(cluster, bench.folder / "operator")
        whole = bench.live(MIGRATE, "apply", "--yes", "--state-dir", operator.state)
        run = Timeline(operator.journal(), bench.requests)
    patches = [event for event in run.requests("strip") if event["verb"] == "patch"]
    require(len(patches) == population.size, f"the strip made {len(patches)} patches")
    return whole, run


def _downtime(run, whole, size):
    markdown.say("### Downtime in that migration")
    markdown.table(
        ["Step", "Time", "Requests"],
        [
            [f"`{step}`", markdown.duration(run.seconds(step)), f"{len(run.requests(step)):,}"]
            for step in run.steps
        ],
    )
    stopped, started = run.at("writing", "scale-down"), run.first_request("start-faros", "patch")
    running, adopted = run.at("done", "start-faros"), run.at("done", "await-adoption")
    ours, adoption = started - stopped, adopted - running
    spans = {
        "Ours: from scaling Faros down to the write that starts it": ours,
        "The pod's start": running - started,
        "Adoption by the stand-in, until `apply` has seen it": adoption,
        "The whole downtime, until every object has an owner again": adopted - stopped,
    }
    markdown.table(
        ["Span", "Time", "Share"],
        [
            [name, markdown.duration(span), f"{span / (adopted - stopped):.0%}"]
            for name, span in spans.items()
        ],
    )
    real = running - stopped + size / REAL_ADOPTION_RATE
    markdown.say(
        f"The stand-in adopted {size / adoption:.0f} objects a second. At the real Faros's "
        f"{REAL_ADOPTION_RATE}, the downtime works out at {real:.0f} s, of which {ours / real:.0%} is ours. "
        f"The whole `apply` took {markdown.duration(whole.seconds)}, {markdown.duration(whole.cpu_seconds)} "
        f"of its own CPU, {whole.megabytes:.0f} MB and {whole.requests:,} requests."
    )
