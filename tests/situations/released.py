"""Puts a cluster and a working folder back as a release left them in tests/formats."""

import hashlib
import json
import shutil

from tests.running.commands import ROOT
from tests.running.operating import Operator
from tests.sandbox import scenarios

FORMAT_1, FORMAT_2 = ROOT / "tests/formats/1", ROOT / "tests/formats/2"
WRITTEN_IN = "/srv/operator"


def plan_ids(state):
    return [json.loads(path.read_text())["id"] for path in sorted(state.glob("runs/*/plan.json"))]


def restore(cluster, fixture, scenario, folder):
    """Returns an operator in `folder`. Each object has the UID that it had then."""
    if scenario:
        cluster.repo.write_all(scenarios.SCENARIOS[scenario].files)
    cluster.plane.restore(json.loads((fixture / "cluster.json").read_text()))
    if scenario:
        cluster.settle()
    operator = Operator(cluster, folder)
    shutil.copytree(cluster.repo.path, folder / "checkout")
    if (fixture / "out").exists():
        shutil.copytree(fixture / "out", folder / "out")
    if (fixture / "state").exists():
        shutil.copytree(fixture / "state", operator.state)
        for path in operator.state.glob("runs/*/plan*.json"):
            _relocate(path, folder)
    return operator


def _relocate(plan, folder):
    """A hand-over's plan has absolute paths, and the journal vouches for the plan."""
    written = plan.read_bytes()
    plan.write_bytes(written.replace(WRITTEN_IN.encode(), bytes(folder)))
    old, new = (hashlib.sha256(data).hexdigest() for data in (written, plan.read_bytes()))
    journal = plan.with_name("journal.jsonl")
    journal.write_text(journal.read_text().replace(old, new))
