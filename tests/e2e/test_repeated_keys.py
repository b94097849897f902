"""Lists whose merge key repeats: previews of seeded edits, held against kubectl and Helm 3."""

import json
import random
import re

import pytest

from faros_migrate.manifests.differences import changes
from tests.running.owner_tools import helm, run_tool, write_chart
from tests.sandbox.manifests import namespace, service
from tests.situations.drifted import with_container, with_spec
from tests.situations.previews import by_name, preview

CASES = 40


def variables(rng):
    return [{"name": rng.choice("ABC"), "value": str(rng.randrange(3))} for _ in range(rng.randint(1, 5))]


def ports(rng):
    chosen = rng.sample([(53, "TCP"), (53, "UDP"), (80, "TCP"), (80, "UDP")], rng.randint(1, 4))
    return [{"name": f"{way.lower()}-{port}", "port": port, "protocol": way} for port, way in chosen]


def drawn(seed):
    rng = random.Random(seed)
    return [
        with_container(f"app-{at}", env=variables(rng))
        if at % 2
        else with_spec(service("shop", f"app-{at}"), ports=ports(rng))
        for at in range(CASES)
    ]


def items(body):
    spec = body["spec"]
    return spec["ports"] if "ports" in spec else spec["template"]["spec"]["containers"][0].get("env", [])


@pytest.mark.parametrize("owner", ["kubectl", "helm:shop/app"])
def test_the_preview_has_the_changes_and_the_failures_of_the_real_patch(plane_of, tmp_path, owner):
    plane = plane_of("1.34.3")
    plane.api.create(namespace("shop"))

    def apply(manifests):
        chart = write_chart(tmp_path / "app", *manifests)
        if owner != "kubectl":
            return helm(plane, "upgrade", "--install", "app", chart, "-n", "shop")
        (tmp_path / "all.json").write_text(
            json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests})
        )
        words = (
            "apply",
            "--openapi-patch=false",
            "-f",
            tmp_path / "all.json",
            "--kubeconfig",
            plane.kubeconfig,
        )
        return run_tool(plane.bin / "kubectl", tmp_path, *words)

    def stored():
        bodies = (
            body | {"kind": kind}
            for kind in ("Service", "Deployment")
            for body in plane.api.list(kind, "shop")
        )
        return {
            f"{b['kind']}/{b['metadata']['name']}": {"kind": b["kind"], "spec": b["spec"]} for b in bodies
        }

    apply(drawn(1)).expect(0)
    before, result = stored(), preview(plane, drawn(2), owner, "-o", "json")
    applied = apply(drawn(2))
    entries, after = by_name(result, min(applied.code, 1)), stored()
    errors = applied.err[applied.err.lower().find("error") :]
    assert len(entries) == CASES
    for name, entry in entries.items():
        happened = [[each.field, each.live, each.after] for each in changes(before[name], after[name])]
        assert [list(each.values()) for each in entry["changes"]] == happened, (name, items(before[name]))
        assert entry["failure"] or f'"{name.partition("/")[2]}"' not in errors, name
    # Helm does not name an object for which it finds no patch.
    failures = len(re.findall(r'The order in patch list|"app-\d+" is invalid', errors))
    assert 0 < failures == sum(bool(entry["failure"]) for entry in entries.values())
    wanted = {f"{each['kind']}/{each['metadata']['name']}": each for each in drawn(2)}
    assert any(len(items(after[name])) < len(items(wanted[name])) for name in wanted), "no item was lost"
