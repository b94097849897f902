"""The `rehearse` commands that other reports end with run as they are printed."""

import re
import shlex

from tests.running import commands
from tests.running.owner_tools import marked
from tests.sandbox.manifests import config_map
from tests.situations.rehearsals import at_rest, contents, only_reading, rehearse, told
from tests.situations.transfers import EDGE, GATEWAY, HOME, ROUTES, Release, Transfer


def run_advised(result, folder):
    line = re.search(r"Rehearse: (.*)\n(Next: .*\n)?$", result.out)[1]
    program, command, *args = shlex.split(line)
    assert (program, command) == ("faros-migrate", "rehearse")
    return rehearse(None, folder, "-o", "json", *args)


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_namespacecheck_and_plan_lead_to_what_the_collector_deletes(tmp_path):
    dumps = commands.CAPTURES / "multi-namespace" / "before"
    checked = commands.namespacecheck(dumps, "--target-version", "1.34").expect(1)
    forecast = commands.namespacecheck(dumps, "--target-version", "1.34", "-o", "json").json["collector"]
    report = run_advised(checked, tmp_path).expect(1).json
    assert sorted(each["object"]["uid"] for each in report["deleted"]) == sorted(
        each["uid"] for each in forecast["deleted"]
    )
    planned = commands.faros_migrate("plan", "--from", dumps, cwd=tmp_path)
    assert told(run_advised(planned, tmp_path).expect(1).json) == told(report)


def test_a_repair_is_rehearsed_with_the_collector_held_back(plane_of, tmp_path):
    plane = plane_of("1.34.3", collector=False)
    owner = plane.api.create(config_map("kube-public", "owner"))
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["metadata"]["uid"]}
    for place in ("default", "kube-system"):
        plane.api.create(marked(config_map(place, "child"), ownerReferences=[reference]))
    checked = commands.namespacecheck(
        "--all-resources", "-n", "default", "--kubeconfig", plane.kubeconfig
    ).expect(1)
    before = contents(plane)
    with only_reading(plane):
        report = run_advised(checked, tmp_path).expect(1).json
    assert report["command"] == {
        "args": ["faros-migrate", "repair", "-n", "default", "--yes"],
        "exitCode": 0,
        "failed": False,
    }
    assert told(report, "command") == {
        "deleted": [],
        "recreated": [],
        "created": [],
        "changed": ["ConfigMap default/child"],
    }
    assert told(report, "collector")["deleted"] == ["ConfigMap kube-system/child"]
    assert contents(plane) == before and not (tmp_path / "faros-migration").exists()


def test_a_transfer_is_rehearsed_before_and_after_and_its_real_state_is_untouched(modern_cluster, tmp_path):
    cluster = modern_cluster
    cluster.namespaces(HOME)
    old, new = Release(cluster, tmp_path, "core"), Release(cluster, tmp_path, "edge")
    old.upgrade(GATEWAY, ROUTES)
    new.upgrade(EDGE)
    transfer = Transfer(cluster, tmp_path, "svc/gateway", f"helm:{HOME}/edge", GATEWAY)
    folder, before = transfer.operator.folder, at_rest(cluster.plane, 0.2)

    for flags in (["--dry-run"], ["--out", "plan.json"]):
        report = run_advised(transfer.command(*transfer.words, *flags).expect(0), folder).expect(0).json
        assert report["command"]["exitCode"] == 3 and f"Service {HOME}/gateway" in told(report)["changed"]
    assert contents(cluster.plane) == before and not transfer.operator.state.exists()

    transfer.run().expect(3)
    state, paused = files_in(transfer.operator.state), contents(cluster.plane)
    # Even a script that drops our environment and has a kubeconfig of its own making.
    script = "kubectl config view --flatten > own;"
    script += ' env -i PATH="$PATH" faros-migrate rollback -y --kubeconfig own'
    report = rehearse(cluster.plane, folder, "-o", "json", "sh", "-c", script).expect(0).json
    assert f"Secret {HOME}/sh.helm.release.v1.core.v1" in told(report)["changed"]
    assert files_in(transfer.operator.state) == state and contents(cluster.plane) == paused
    assert (
        "a rehearsal which has ended"
        in commands.faros_migrate("status", "--kubeconfig=own", cwd=folder).expect(2).text
    )

    new.upgrade(EDGE, GATEWAY)
    report = run_advised(transfer.run().expect(0), folder).expect(0).json
    assert report["command"]["args"] == ["helm", "uninstall", "core", "-n", HOME]
    assert [each for each in told(report)["deleted"] if "Secret" not in each] == [f"ConfigMap {HOME}/routes"]
