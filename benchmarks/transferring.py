"""A transfer of a whole release, each stage on a machine of its own, at two sizes."""

import base64
import json

from benchmarks import markdown
from benchmarks.measuring import MIGRATE, Costs, in_sequence, require
from tests.running.owner_tools import helm, write_chart
from tests.sandbox import manifests
from tests.situations.transfers import write_manifests

_HOME = "platform"
_SECRET_LIMIT = 2**20


def transfer(bench, size, runs):
    small = size // 10
    markdown.say(f"### Transferring {small:,} and {size:,} objects")
    measured = {number: [_once(bench, number, run) for run in range(runs)] for number in (small, size)}
    results = {}
    for number, each in measured.items():
        stages = [costs for costs, _ in each]
        results |= {f"{number:,}: {name}": Costs(costs[name] for costs in stages) for name in stages[0]}
        results[f"{number:,}: all three"] = Costs(in_sequence(costs.values()) for costs in stages)
    markdown.costs(results)
    _, sizes = measured[size][-1]
    markdown.say(f"The record of {size:,} objects has {sum(sizes) / 1024:,.0f} KiB in {len(sizes)} Secrets.")
    ratio = results[f"{size:,}: all three"].seconds / results[f"{small:,}: all three"].seconds
    markdown.targets(
        markdown.at_most(f"{size:,} objects against {small:,}", ratio, 12),
        markdown.at_most("Its largest Secret against the limit of 1 MiB", max(sizes) / _SECRET_LIMIT, 1),
    )


def _once(bench, size, run):
    """Returns the cost of each stage, and the bytes in each Secret of the record."""
    plane, folder = bench.plane, bench.folder / f"transfer-{size}-{run}"
    plane.reset()
    plane.api.create(manifests.namespace(_HOME))
    objects = [manifests.config_map(_HOME, f"object-{n:05}", text="x" * 200) for n in range(size)]
    chart, plan = write_chart(folder / "chart", *objects), folder / "plan.json"

    def install(release):
        helm(plane, "install", release, chart, "--namespace", _HOME, "--qps", "1000").expect(0)

    def stage(machine, *words, code=0):
        return bench.live(MIGRATE, *words, "--state-dir", folder / machine, "-o", "json", code=code)

    install("core")
    words = (
        f"helm:{_HOME}/core",
        "--to",
        f"helm:{_HOME}/edge",
        "--manifests",
        write_manifests(folder / "all.yaml", *objects),
    )
    costs = {"`transfer --out`": stage("first", "transfer", *words, "--out", plan)}
    costs["`apply`"] = stage("second", "apply", plan, "--yes", code=3)
    install("edge")
    costs["`resume`"] = stage("third", "resume", "--yes")
    verified = json.loads(bench.output.read_text())["verification"]
    require(verified["ok"] and verified["uids"]["kept"] == size, "the transfer is short")
    record = plane.api.list("Secret", "kube-system", labelSelector="faros-migrate/transfer")
    return costs, [sum(len(base64.b64decode(text)) for text in each["data"].values()) for each in record]
