"""`preview` beside `kubectl diff --server-side` over a slow network, and its memory for many manifests."""

import json
from functools import partial

import yaml

from benchmarks import markdown, mixed
from benchmarks.latency import ADDED_MILLISECONDS, far_away
from benchmarks.measuring import MIGRATE, Costs, require, take_turns
from benchmarks.population import store
from benchmarks.repairing import wrongly_owned
from benchmarks.scaling import MANIFEST_BYTES
from tests.sandbox import manifests

_OWNERS = ("flux-kustomization:flux-system/apps", "helm:team-0/apps")


def preview(bench, size, runs):
    """The cluster must hold the mixed applications."""
    objects = [obj for number in range(size // mixed.DECLARED_BY_AN_APP) for obj in mixed.declared(number)]
    markdown.say(
        f"### Previewing {len(objects):,} objects, with {ADDED_MILLISECONDS} ms added to each request"
    )
    edited = [obj for obj in objects if obj["kind"] == "Deployment"]
    for deployment in edited:
        deployment["spec"]["replicas"] += 1
    file = bench.folder / "manifests.yaml"
    file.write_text(yaml.dump_all(json.loads(json.dumps(objects)), Dumper=yaml.CSafeDumper))

    def ours(owner):
        cost = bench.live(
            MIGRATE, "preview", file, "--as", owner, "-o", "json", code=1, kubeconfig=kubeconfig
        )
        entries = json.loads(bench.output.read_text())["objects"]
        scaled = [each for each in entries if any("replicas" in c["field"] for c in each["changes"])]
        require((len(entries), len(scaled)) == (len(objects), len(edited)), "the preview is short")
        return cost

    with far_away(bench.plane) as kubeconfig:
        results = take_turns(runs, {f"`preview --as {owner}`": partial(ours, owner) for owner in _OWNERS})
        diff = bench.kubectl(
            "diff", "--server-side", "--force-conflicts", "-f", file, code=1, kubeconfig=kubeconfig
        )
    require(bench.output.read_text().count("\n+  replicas:") == len(edited), "kubectl's diff is short")
    markdown.costs(results | {"`kubectl diff --server-side`": Costs([diff])})
    markdown.targets(
        *(
            markdown.at_least(f"{name}: speed against kubectl", diff.seconds / costs.seconds, 3)
            for name, costs in results.items()
        )
    )


def of_many(bench, size, runs):
    """Each manifest changes a ConfigMap that another owner holds, so each has dry runs and a full entry."""
    markdown.say(f"### Previewing {size:,} manifests")
    bench.plane.reset(collector=False)
    children = wrongly_owned(bench.plane, size, MANIFEST_BYTES)
    store(bench.plane, children)
    places = ((child["metadata"]["namespace"], child["metadata"]["name"]) for child in children)
    edited = (manifests.config_map(*place, text=f"{place[1]:y<{MANIFEST_BYTES}}") for place in places)
    file = bench.folder / "many.yaml"
    file.write_text(yaml.dump_all(edited, Dumper=yaml.CSafeDumper))

    def ours():
        cost = bench.live(MIGRATE, "preview", file, "--as", _OWNERS[1], "-o", "json", code=1)
        entries = json.loads(bench.output.read_text())["objects"]
        require(sum(bool(each["changes"]) for each in entries) == size, "the preview is short")
        return cost

    results = take_turns(runs, {"`preview -o json`": ours})
    markdown.costs(results)
    markdown.targets(
        *(markdown.under(f"{name}: peak memory", c.megabytes, 600) for name, c in results.items())
    )
