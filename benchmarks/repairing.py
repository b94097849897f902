"""One whole `repair`, beside bare patches.

It strips references from ConfigMaps to 20 owners in another namespace. The floor sends an unconditional merge
patch to each, and neither lists nor confirms. It is the mean of a run before `repair` and one after it.
"""

import json

from benchmarks import markdown
from benchmarks.measuring import FLOORS, MIGRATE, Costs, require
from benchmarks.population import HOME, NAMESPACES, store
from benchmarks.timeline import Timeline
from tests.running.owner_tools import marked
from tests.sandbox import manifests
from tests.situations.repairing import Repairer

_OWNERS = 20
_STEP = "repair-references"


def repair(bench, size, manifest_bytes):
    markdown.say(f"### Repairing {size:,} references")
    plane = bench.plane
    plane.reset()
    children = wrongly_owned(plane, size, manifest_bytes)
    config_maps, paths = plane.api.resource("ConfigMap"), bench.folder / "paths"
    places = ((child["metadata"]["namespace"], child["metadata"]["name"]) for child in children)
    paths.write_text("\n".join(config_maps.path(*place) for place in places))

    def timed(work, *args):
        store(plane, children)
        return work(*args)

    floor = Costs([timed(bench.run, *FLOORS, "strip", plane.kubeconfig, paths)])
    whole, run = timed(_repair, bench, size, "repair")
    _, unlimited = timed(_repair, bench, size, "unlimited", "--qps", "0")
    floor.append(timed(bench.run, *FLOORS, "strip", plane.kubeconfig, paths))

    markdown.costs({"`repair`, from planning to verification": Costs([whole]), "Floor: bare patches": floor})
    steps = ", ".join(f"`{step}` {markdown.duration(run.seconds(step))}" for step in run.steps)
    planning = whole.seconds - sum(map(run.seconds, run.steps))
    markdown.say(f"The steps took: {steps}. Planning and the rest took {markdown.duration(planning)}.")
    markdown.say(f"The whole command took {whole.seconds / floor.seconds:.2f} times as long as the floor.")
    seconds = unlimited.seconds(_STEP)
    markdown.say(
        f"With `--qps 0` the patches took {markdown.duration(seconds)}, "
        f"{seconds / floor.seconds:.2f} times as long as the floor."
    )
    markdown.targets(
        markdown.at_most("The patches against the floor", run.seconds(_STEP) / floor.seconds, 1.3)
    )


def _repair(bench, size, folder, *flags):
    operator = Repairer(bench.plane, bench.folder / folder)
    cost = bench.live(MIGRATE, "repair", "--yes", "--state-dir", operator.state, "-o", "json", *flags)
    result = json.loads(bench.output.read_text())
    run = Timeline(operator.journal(), bench.requests)
    patches = [event for event in run.requests(_STEP) if event["verb"] == "patch"]
    require(len(patches) == size and result["verification"]["ok"], f"repair made {len(patches)} patches")
    return cost, run


def wrongly_owned(plane, size, manifest_bytes):
    """Creates the owners in an empty cluster. Returns their children, which are yet to be stored."""
    for name in (HOME, *NAMESPACES):
        plane.api.create(manifests.namespace(name))
    owners = [plane.api.create(manifests.config_map(HOME, f"owner-{n}")) for n in range(_OWNERS)]
    if plane.collector_running:
        plane.await_collector()  # It deletes the children of an owner that it has not seen yet.
    return [_child(number, owners[number % _OWNERS], manifest_bytes) for number in range(size)]


def _child(number, owner, manifest_bytes):
    child = manifests.config_map(
        NAMESPACES[number % len(NAMESPACES)], f"object-{number:06}", text="x" * manifest_bytes
    )
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "controller": True}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    born = owner["metadata"]["creationTimestamp"]
    return marked(child, uid=f"uid-{number}", creationTimestamp=born, ownerReferences=[reference])
