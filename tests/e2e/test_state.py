"""The state directory, the lock and the plan file, when things go wrong."""

import json
import shutil
import signal
import stat
import threading

import pytest

from tests.chaos.killing import kill_at
from tests.running.commands import finish
from tests.running.operating import Operator, lock_of, real_writes
from tests.sandbox import scenarios
from tests.sandbox.proxy import DROP, Proxy

IN_THE_STRIP = 5


@pytest.fixture
def uids(operator):
    return scenarios.build(operator.cluster, "single-namespace").uids()


def hold_at_the_strip(proxy):
    """Returns two events: the first strip has arrived, and it may go on."""
    arrived, go_on = threading.Event(), threading.Event()

    def hold(request):
        if request.is_write and "gittrackobjects/" in request.path and not go_on.is_set():
            arrived.set()
            go_on.wait(60)
            return DROP
        return None

    proxy.before = hold
    return arrived, go_on


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_one_migration_runs_at_a_time_and_an_interrupt_stops_it_cleanly(operator, uids, tmp_path, number):
    cluster, other = operator.cluster, Operator(operator.cluster, tmp_path / "other")
    with Proxy(cluster.plane) as proxy:
        arrived, go_on = hold_at_the_strip(proxy)
        process = operator.through(proxy).start("apply", "--yes")
        assert arrived.wait(60)
        lock = lock_of(cluster)["data"]
        assert f"pid {process.pid}" in lock["holder"]
        assert operator.run("status", "-o", "json").expect(1).json["state"] == "running"
        assert "Another faros-migrate is running" in operator.run("rollback", "--yes").expect(1).text
        refused = other.run("apply", "--yes").expect(1)
        assert f"{lock['holder']} has held the lock since {lock['since']}" in refused.text

        process.send_signal(number)
        result = finish(process, timeout=20).expect(130)
        go_on.set()

    assert "Faros is DOWN" in result.text
    assert "To go on: faros-migrate apply" in result.text
    assert "To go back: faros-migrate rollback" in result.text
    assert lock_of(cluster) is None
    assert "Interrupted: the migration stopped at strip" in operator.run("status").expect(1).out
    operator.migrate()
    assert cluster.uids() == uids


def test_a_lost_state_directory_is_taken_over_once_its_lock_is_broken(operator, uids):
    kill_at(operator, ("apply", "--yes"), IN_THE_STRIP, "after")
    shutil.rmtree(operator.state)
    advice = operator.run("apply", "--yes").expect(1).err.splitlines()[-1].split()
    assert advice[0] == "kubectl"
    operator.cluster.kubectl(*advice[1:])
    assert operator.migrate("-o", "json").json["path"] == "single-namespace"
    assert operator.cluster.uids() == uids


def test_a_run_whose_lock_is_broken_stops(operator, uids):
    api = operator.cluster.api
    with Proxy(operator.cluster.plane) as proxy:
        proxy.before = lambda request: (
            api.delete("ConfigMap", "faros-migrate-lock", "kube-system") and None
            if request.is_write and "statefulsets" in request.path
            else None
        )
        assert "Somebody broke our lock" in operator.through(proxy).run("apply", "--yes").expect(1).text
    assert not [write for write in proxy.writes if "gittrackobjects" in write.path]


def test_damage_is_refused_with_its_cause_but_a_cut_off_line_is_normal(operator, uids, tmp_path):
    kill_at(operator, ("apply", "--yes"), IN_THE_STRIP, "before")
    for path in [operator.state, *operator.state.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600)
    written = real_writes(operator.cluster)
    for name, damage, cause in [
        ("runs/0001/journal.jsonl", lambda data: data.replace(b'"started"', b"\0", 1), "line 3"),
        ("runs/0001/journal.jsonl", lambda data: data.replace(b'"accepted":[]', b'"accepted":1'), "line 1"),
        ("runs/0001/journal.jsonl", lambda data: b"", "journal.jsonl is damaged"),
        ("runs/0001/plan.json", lambda data: data.replace(b"v0.7.0", b"v0.7.1"), "plan.json is damaged"),
        ("runs/0001/backup.json", lambda data: data[:-9], "backup.json is damaged"),
        ("state.json", lambda data: data.replace(b":3", b":99", 1), "format 99, which is newer"),
    ]:
        file = operator.state / name
        intact = file.read_bytes()
        file.write_bytes(damage(intact))
        for command in ("apply", "rollback"):
            assert cause in operator.run(command, "--yes").expect(2).text
        file.write_bytes(intact)
    assert real_writes(operator.cluster) == written

    with open(operator.state / "runs/0001/journal.jsonl", "ab") as journal:
        journal.write(b'\n{"at":"2026-')
    moved = operator.state.rename(tmp_path / "moved")
    operator.migrate("--state-dir", moved)
    assert operator.cluster.uids() == uids


def test_a_stale_printed_or_foreign_plan_is_refused(operator, uids, cluster_of):
    cluster = operator.cluster
    printed = operator.run("plan", "--out", "plan.json", "-o", "json").expect(0).out
    assert stat.S_IMODE((operator.folder / "plan.json").stat().st_mode) == 0o600
    (operator.folder / "printed.json").write_text(printed)
    assert "printed plan, which is redacted" in operator.run("apply", "printed.json", "--yes").expect(2).text
    assert "Plan again" in operator.run("apply", "plan.json", "--yes", "--create-gittracks").expect(2).text

    cluster.api.patch("GitTrack", "tools", "gitops", {"spec": {"subPath": "tools/"}})
    stale = operator.run("apply", "plan.json", "--yes").expect(1)
    assert "The plan is stale: the spec of GitTrack gitops/tools has changed" in stale.text
    assert real_writes(cluster) == []
    assert not operator.state.exists()

    # A run that was killed before its first write is held against the cluster again, and a later one is not.
    kill_at(operator, ("apply", "--yes"), 1, "after")
    cluster.api.patch("GitTrack", "tools", "gitops", {"spec": {"subPath": "tools"}})
    assert "stale" in operator.run("apply", "--yes").expect(1).text
    assert lock_of(cluster) is None
    assert operator.run("apply", "plan.json", "--yes", "-o", "json").expect(0).json["run"] == 2

    elsewhere = Operator(cluster_of("1.34.3"), operator.folder)
    for args in (["apply", "plan.json", "--state-dir", "new"], ["apply"], ["rollback"], ["verify"]):
        assert "is for another cluster" in elsewhere.run(*args).expect(2).text
    assert elsewhere.run("status").out.startswith("This run is of another cluster. Done")


def test_a_plan_from_dumps_is_applied_only_if_they_hold_the_controller(operator, uids):
    cluster, kinds = operator.cluster, "gittracks,gittrackobjects,clustergittrackobjects"
    for name, dumped, code in (("report", kinds, 2), ("whole", f"{kinds},statefulsets", 0)):
        (operator.folder / name).write_text(cluster.kubectl("get", dumped, "-A", "-o", "json"))
        operator.run("plan", "--from", name, "--out", "plan.json").expect(0)
        assert json.loads((operator.folder / "plan.json").read_text())["cluster"] is None
        result = operator.run("apply", "plan.json", "--yes").expect(code)
        assert ("cannot be applied" in result.text) == bool(code)
    assert cluster.uids() == uids
