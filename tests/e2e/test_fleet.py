"""One report for a clean, an affected, a forbidden, a dead and a silent cluster."""

import json
import shlex
import signal
import socket
import sys
import threading
import time

import pytest

from faros_migrate.rehearsal.plane.processes import free_ports
from tests.running import commands, pseudo_terminal
from tests.sandbox import scenarios
from tests.sandbox.proxy import Proxy

AFFECTED = "arn:aws:eks:eu-west-1:1:cluster/affected"


def write_fleet(path, **contexts):
    """Each context is a server's entry and a user's."""
    config = {
        "clusters": [{"name": name, "cluster": cluster} for name, (cluster, _) in contexts.items()],
        "users": [{"name": name, "user": user} for name, (_, user) in contexts.items()],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}} for name in contexts],
    }
    path.write_text(json.dumps(config))
    return path


def entry(plane, user="operator"):
    return {"server": plane.url, "certificate-authority": str(plane.ca_file)}, {"token": plane.token(user)}


def rows(result):
    return {row["context"]: row for row in result.json["contexts"]}


def test_each_cluster_gets_its_row_and_a_run_from_a_row_shows_in_the_status(cluster, plane_of, tmp_path):
    scenarios.build(cluster, "multi-namespace")
    clean = plane_of("1.34.3")
    dead = {"server": f"https://127.0.0.1:{free_ports(1)[0]}"}, {"token": "none"}
    contexts = {
        "clean": entry(clean),
        AFFECTED: entry(cluster.plane),
        "forbidden": entry(clean, "limited"),
        "dead": dead,
    }
    fleet = ("--kubeconfig", write_fleet(tmp_path / "fleet", **contexts), "--contexts", "*")

    def run(*args):
        return commands.faros_migrate(*args, cwd=tmp_path)

    checked = rows(commands.namespacecheck(*fleet, "-o", "json").expect(1))
    codes = [(name, row["exitCode"]) for name, row in checked.items()]
    assert codes == [(AFFECTED, 1), ("dead", 2), ("forbidden", 2), ("clean", 0)]
    alone = commands.namespacecheck(*fleet[:2], "--context", AFFECTED, "-o", "json").json
    assert (checked[AFFECTED]["result"], checked[AFFECTED]["version"]) == (alone, "v1.17.5")
    assert checked[AFFECTED]["atRisk"] == len(alone["collector"]["atRisk"]) > 0
    assert "127.0.0.1" in checked["dead"]["error"]
    unread = [(checked[name]["verdict"], checked[name]["version"]) for name in ("dead", "forbidden")]
    assert unread == [("Unreachable", None), ("Forbidden", "v1.34.3")]
    text = commands.namespacecheck(*fleet).expect(1).out
    assert text.startswith("4 contexts: 1 affected, 2 not seen in full, 1 with no invalid reference\n")
    assert f"  Next: {checked[AFFECTED]['next']}\n" in text
    table = commands.namespacecheck(*fleet, "-o", "markdown").expect(1).out
    assert text.splitlines()[0] in table and "| dead |  | Unreachable |" in table
    assert "<td>Unreachable</td>" in commands.namespacecheck(*fleet, "-o", "html").expect(1).out

    plans = rows(run("plan", *fleet, "-o", "json", "--faros-image", scenarios.NEW_IMAGE))
    planned, forbidden = plans[AFFECTED], plans["forbidden"]
    assert (
        forbidden["version"] == "v1.34.3"
        and f"plan --faros-image {scenarios.NEW_IMAGE} " in forbidden["next"]
    )
    assert 'User "limited" cannot' in run(*shlex.split(forbidden["next"])[1:]).expect(2).text
    assert (planned["result"]["path"], planned["blockers"]) == ("multi-namespace", [])
    assert planned["stateDir"] == "./faros-migration/contexts/arn:aws:eks:eu-west-1:1:cluster%2Faffected"
    assert planned["stateDir"] in checked[AFFECTED]["next"]
    run(*shlex.split(planned["next"])[1:], "--yes").expect(3)
    assert (tmp_path / "faros-migration").stat().st_mode & 0o777 == 0o700
    status = rows(run("status", *fleet, "-o", "json").expect(3))
    assert [row["result"]["state"] for row in status.values()] == ["paused", "none", "none", "none"]
    assert "Run 1, a migration, is paused" in run("status", *fleet, "-o", "html").expect(3).out
    for command, output_format in (("plan", "table"), ("verify", "markdown"), ("owners", "html")):
        report = run(command, *fleet, "-o", output_format)
        assert "Run 1, a migration, is paused" in report.text and "Unreachable" in report.text

    # A run that was begun without --contexts, in the state directory itself.
    in_root = ("--state-dir", planned["stateDir"])
    status = rows(run("status", *fleet, *in_root, "-o", "json").expect(3))
    assert [name for name, row in status.items() if row["openRun"]] == [AFFECTED]
    assert status[AFFECTED]["stateDir"] == planned["stateDir"]


def test_a_silent_cluster_does_not_hold_up_the_report(plane, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        silent = {"server": f"http://127.0.0.1:{listener.getsockname()[1]}"}, {}
        fleet = write_fleet(tmp_path / "fleet", silent=silent, well=entry(plane))
        began = time.monotonic()
        result = commands.namespacecheck(
            "--kubeconfig", fleet, "--contexts=*", "--context-timeout=10", "-o=json"
        )
    assert time.monotonic() - began < 60  # A request that is never answered lasts 70 s.
    found = rows(result.expect(2))
    assert (found["well"]["exitCode"], "after 10 s" in found["silent"]["error"]) == (0, True)
    assert found["silent"]["verdict"] == "Timed out"


def test_ctrl_c_reports_on_the_clusters_that_have_answered(plane, tmp_path):
    with Proxy(plane, "limited") as refusing, socket.create_server(("127.0.0.1", 0)) as listener:
        silent = {"server": f"http://127.0.0.1:{listener.getsockname()[1]}"}, {}
        fleet = write_fleet(tmp_path / "fleet", silent=silent, refusing=({"server": refusing.url}, {}))
        refused = threading.Event()
        refusing.after = lambda _, reply: reply.status == 403 and refused.set()
        process = commands.start(
            "faros-migrate", "plan", "--kubeconfig", fleet, "--contexts=*", "-o=json", cwd=tmp_path
        )
        assert refused.wait(60)
        time.sleep(1)  # Nothing shows that the refusal has become a row.
        process.send_signal(signal.SIGINT)
        found = rows(commands.finish(process).expect(130))
    assert [(name, row["verdict"]) for name, row in found.items()] == [
        ("silent", "Interrupted"),
        ("refusing", "Forbidden"),
    ]


def test_logins_on_a_terminal_take_turns(plane, tmp_path):
    """A second login during a first would find the folder, and fail."""
    grant = json.dumps({"status": {"token": plane.token("operator")}})
    script = f"import os, time; os.mkdir('prompt'); time.sleep(0.3); os.rmdir('prompt'); print({grant!r})"
    user = {
        "exec": {
            "apiVersion": "client.authentication.k8s.io/v1",
            "command": sys.executable,
            "args": ["-c", script],
        }
    }
    fleet = write_fleet(tmp_path / "fleet", **dict.fromkeys("abc", (entry(plane)[0], user)))
    seen = pseudo_terminal.run("namespacecheck", "--kubeconfig", fleet, "--contexts", "*", cwd=tmp_path)
    assert sorted(seen.expect(0).out.splitlines()[:3]) == [f"Logging in to context {name}" for name in "abc"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["status", "--contexts", "prod-*"], "No context fits --contexts prod-*. The kubeconfig has: dev."),
        (["status", "--contexts", "*", "--context", "dev"], "cannot be combined with --context."),
        (["plan", "--contexts", "*", "--out", "plan.json"], "cannot be combined with --out."),
        (["owners", "--contexts", "*", "--from", "-"], "cannot be combined with --from."),
    ],
)
def test_what_cannot_be_meant_for_a_fleet_is_refused(tmp_path, words, cause):
    fleet = write_fleet(tmp_path / "fleet", dev=({"server": "https://127.0.0.1:1"}, {}))
    assert cause in commands.faros_migrate(*words, "--kubeconfig", fleet, cwd=tmp_path).expect(2).text
