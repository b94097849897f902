"""The commands that read every kind, beside a bare client and kubectl.

A command's floor repeats the requests that the command was seen to make, and discards the answers unparsed.
"""

import json
import re
from functools import partial

from benchmarks import markdown, mixed
from benchmarks.latency import ADDED_MILLISECONDS, far_away
from benchmarks.measuring import CHECK, FLOORS, MIGRATE, require, take_turns
from tests.sandbox.proxy import Proxy

_CHECK, _OWNERS = "`namespacecheck --all-resources`", "`owners`"
_TARGETS = {_CHECK: 1.5, _OWNERS: 2}


def survey(bench, size, runs):
    markdown.say(
        f"### Reading {size:,} objects of mixed kinds, with {mixed.CRDS} CRDs and "
        f"{min(mixed.RELEASES, size // mixed.APP_SIZE)} Helm releases of {mixed.REVISIONS} revisions"
    )
    commands = {_CHECK: partial(_check, bench, size), _OWNERS: partial(_owners, bench, size)}
    contenders, downloaded = {}, []
    for number, (name, command) in enumerate(commands.items()):
        script = bench.folder / f"lists-{number}.json"
        downloaded += [name] * _record_lists(bench, command, script)
        contenders[name] = command
        contenders[f"Floor: the lists of {name}"] = partial(
            bench.run, *FLOORS, "replay", bench.plane.kubeconfig, script
        )
    near = take_turns(runs, contenders)
    markdown.costs(near)
    markdown.targets(
        *(
            markdown.at_most(
                f"{name} against its floor",
                near[name].seconds / near[f"Floor: the lists of {name}"].seconds,
                _TARGETS[name],
            )
            for name in commands
        ),
        markdown.none("Commands that download a superseded revision", downloaded),
    )

    markdown.say(f"With {ADDED_MILLISECONDS} ms added to each request:")
    kinds = ",".join(bench.plane.kubectl("api-resources", "--verbs=list", "-o", "name").split())
    with far_away(bench.plane) as kubeconfig:
        commands["`kubectl get -o json` of every kind"] = partial(
            bench.kubectl, "get", kinds, "--all-namespaces", "-o", "json"
        )
        far = take_turns(runs, {name: partial(run, kubeconfig=kubeconfig) for name, run in commands.items()})
    *ours, (_, kubectl) = far.items()
    markdown.costs(far)
    markdown.targets(
        *(
            markdown.at_least(f"{name}: speed against kubectl", kubectl.seconds / c.seconds, 5)
            for name, c in ours
        )
    )


def _check(bench, size, **options):
    cost = bench.live(CHECK, "--all-resources", "--all", code=1, **options)
    named = set(re.findall(rb"app-\d+-stray", bench.output.read_bytes()))
    require(len(named) == size // mixed.APP_SIZE, f"namespacecheck reported {len(named)} objects")
    return cost


def _owners(bench, size, **options):
    cost = bench.live(MIGRATE, "owners", **options)
    require(b"helm:team-" in bench.output.read_bytes(), "owners named no release")
    return cost


def _record_lists(bench, command, script):
    """Writes what the command asks for, less further pages. Returns whether an old revision came whole."""
    downloaded = []

    def look_for_old_revisions(request, reply):
        if "/secrets" in request.path:
            items = json.loads(reply.body)["items"]
            old = (item for item in items if item["metadata"].get("labels", {}).get("status") == "superseded")
            downloaded.extend(item for item in old if "data" in item)

    with Proxy(bench.plane) as proxy:
        proxy.after = look_for_old_revisions
        command(kubeconfig=proxy.kubeconfig)
    first_pages = (request for request in proxy.requests if "continue" not in request.query)
    # A request that the command makes twice is its own cost, and not the floor's.
    script.write_text(json.dumps(list(dict.fromkeys((r.path, r.headers["Accept"]) for r in first_pages))))
    return bool(downloaded)
