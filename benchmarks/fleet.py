"""Many contexts beside one, over a slow network.

The contexts all lead to one API server.
"""

import json
from functools import partial

from benchmarks import markdown
from benchmarks.latency import ADDED_MILLISECONDS, far_away
from benchmarks.measuring import CHECK, MIGRATE, require, take_turns
from benchmarks.population import Population, add_idle_faros

CONTEXTS = 12
OBJECTS = 400
_COMMANDS = {"namespacecheck": (1, CHECK), "plan": (0, MIGRATE, "plan"), "owners": (0, MIGRATE, "owners")}


def fleet(bench, manifest_bytes, runs):
    markdown.say(
        f"### {CONTEXTS} contexts of {OBJECTS} tracked objects, "
        f"with {ADDED_MILLISECONDS} ms added to each request"
    )
    add_idle_faros(bench.plane)
    Population.install(bench.plane, OBJECTS, manifest_bytes)

    def read(name, glob, contexts):
        code, *command = _COMMANDS[name]
        cost = bench.live(*command, "--contexts", glob, "-o", "json", code=code, kubeconfig=kubeconfig)
        rows = json.loads(bench.output.read_text())["contexts"]
        require(sum(row["exitCode"] == code for row in rows) == contexts, f"{name} did not read each context")
        return cost

    targets, results = [], {}
    with far_away(bench.plane, CONTEXTS) as kubeconfig:
        for name in _COMMANDS:
            pair = {
                f"`{name}`, one context": partial(read, name, "far-0", 1),
                f"`{name}`, {CONTEXTS} contexts": partial(read, name, "far-*", CONTEXTS),
            }
            results |= take_turns(runs, pair)
            one, many = (results[each].seconds for each in pair)
            targets.append(markdown.at_most(f"`{name}` against one context", many / one, 3))
    markdown.costs(results)
    markdown.targets(*targets)
