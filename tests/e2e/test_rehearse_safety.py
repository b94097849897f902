"""A rehearsal cannot reach the real cluster, mixes with no real run, and leaves nothing behind."""

import json
import os
import signal
import socket
import stat
import sys
import tempfile
from pathlib import Path

import pytest

from tests.running import commands, pseudo_terminal
from tests.running.owner_tools import marked, write_dump
from tests.sandbox import binaries
from tests.sandbox.api import wait_for
from tests.sandbox.manifests import config_map, secret
from tests.situations.rehearsals import (
    at_rest,
    contents,
    gaps_in,
    has_namespaces,
    needs_namespaces,
    only_reading,
    rehearse,
    surroundings,
    told,
    words,
)

VERSION = "1.34.3"
NOT_ROOT = ("/usr/bin/unshare", "--user", "--map-user=1000", "--map-group=1000")


@pytest.fixture
def dump(tmp_path):
    """The flags for a copy that needs no cluster."""
    return (
        "--from",
        write_dump(tmp_path, marked(secret("default", "key", key="planted"), uid="1")),
        "--kubernetes=1.34",
    )


def processes_of(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            said = (process / "cmdline").read_bytes() + (process / "environ").read_bytes()
        except OSError:
            continue
        found += [int(process.name)] * (os.fsencode(folder / "tmp") in said)
    return found


def test_a_user_who_is_not_root_only_reads_though_the_command_names_the_source(plane_of, tmp_path):
    needs_namespaces()
    plane = plane_of(VERSION)
    plane.api.create(config_map("default", "rates"))
    before = at_rest(plane, 0.2)
    with tempfile.TemporaryDirectory() as short, socket.socket(socket.AF_UNIX) as engine:
        engine.bind(f"{short}/engine.sock")
        engine.listen()
        dial = f'import socket; socket.socket(socket.AF_UNIX).connect("{short}/engine.sock")'
        script = f"""
            id -u; grep CapEff /proc/self/status; cut -d: -f1 /proc/net/dev | tail -n +3
            kubectl --kubeconfig {plane.kubeconfig} delete cm rates
            {sys.executable} -c '{dial}' 2>&1 | tail -1
            kubectl --context sandbox delete cm rates"""
        command = (*NOT_ROOT, commands.BIN / "faros-migrate", *words(plane, "-o", "json", "sh", "-c", script))
        with only_reading(plane):
            result = commands.run(*command, cwd=tmp_path, env=surroundings(tmp_path)).expect(2)
    assert "1000 CapEff: 0000000000000000 lo " in result.text and "was refused" in result.text
    assert "ConnectionRefusedError" in result.err
    assert told(result.json)["deleted"] == ["ConfigMap default/rates"] and result.json["isolated"]
    assert list(gaps_in(result.json)) == ["network"] and contents(plane) == before


def test_without_namespaces_it_refuses_before_it_reads_unless_the_network_is_allowed(plane_of, tmp_path):
    plane = plane_of(VERSION)
    forbidding = 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"'
    system = (
        "/usr/bin/unshare",
        "--user",
        "--map-root-user",
        "sh",
        "-c",
        forbidding,
        "sh",
    ) * has_namespaces()

    def run(*args):
        command = (
            *system,
            commands.BIN / "faros-migrate",
            "rehearse",
            "--kubeconfig",
            plane.kubeconfig,
            *args,
        )
        return commands.run(*command, cwd=tmp_path, env=surroundings(tmp_path))

    refusal = run("--", "touch", "ran").expect(2).text
    assert "allows no network namespace" in refusal and "--allow-network" in refusal
    assert not plane.audit_events() and not (tmp_path / "ran").exists()
    assert (
        "The command could reach the network." in run("--allow-network", "--", "touch", "ran").expect(0).text
    )
    assert (tmp_path / "ran").exists()


def test_the_copy_has_each_object_as_it_was(plane_of, tmp_path):
    plane = plane_of(VERSION)
    parent = plane.api.create(marked(secret("default", "parent", a="b"), finalizers=["example.com/keep"]))
    reference = {"apiVersion": "v1", "kind": "Secret", "name": "parent", "uid": parent["metadata"]["uid"]}
    plane.api.create(marked(config_map("default", "child", text="é\u2028<&>"), ownerReferences=[reference]))
    plane.kubectl("create", "deployment", "web", "--image=registry.example.com/app")
    plane.kubectl("create", "service", "nodeport", "web", "--tcp=80")
    plane.kubectl("create", "ingress", "web", "--rule=/=web:80")
    at_rest(plane)
    get = ("get", "secret,cm,deploy,rs,pod,svc,ing,crd", "--show-managed-fields", "-o", "json")
    rehearse(plane, tmp_path, "sh", "-c", f"kubectl {' '.join(get)} > copy.json").expect(0)

    def objects(text):
        items = json.loads(text)["items"]
        return [marked(obj, resourceVersion="") for obj in items if obj["metadata"]["name"] != "kubernetes"]

    assert objects((tmp_path / "copy.json").read_text()) == objects(plane.kubectl(*get))


def test_only_its_user_can_read_the_copy(dump, tmp_path):
    script = """import json, os, re, ssl, urllib.request
folder = os.environ["FAROS_REHEARSAL"]
print("mode", oct(os.stat(folder).st_mode & 0o777))
server = json.load(open(os.environ["KUBECONFIG"]))["clusters"][0]["cluster"]["server"]
etcd = set(re.findall(r"https://127.0.0.1:\\d+", open(folder + "/etcd.log").read()))
for url in (server + "/api/v1/secrets", *(each + "/version" for each in etcd)):
    try:
        print("read", urllib.request.urlopen(url, context=ssl._create_unverified_context()).status)
    except OSError:
        print("refused")"""
    said = rehearse(None, tmp_path, *dump, sys.executable, "-c", script).expect(0).err
    assert f"mode {oct(stat.S_IRWXU)}\nrefused\nrefused\nrefused\n" in said


@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda each: each.name
)
def test_nothing_is_left_after_a_signal(dump, tmp_path, number):
    command = words(None, *dump, "sh", "-c", "sleep 600 & touch running; sleep 600")
    process = commands.start("faros-migrate", *command, cwd=tmp_path, env=surroundings(tmp_path))
    wait_for((tmp_path / "running").exists, "the command", 120)
    assert len(processes_of(tmp_path)) > 5
    process.send_signal(number)
    commands.finish(process).expect(-number if number == signal.SIGKILL else 130)
    wait_for(lambda: not processes_of(tmp_path), "the processes to end")
    assert not list((tmp_path / "tmp").iterdir())


def test_the_next_run_clears_what_a_kill_left_and_spares_one_that_runs(dump, tmp_path):
    def begin(name):
        command = words(
            None, *dump, "sh", "-c", f"echo $PPID $FAROS_REHEARSAL > .{name}; mv .{name} {name}; sleep 600"
        )
        process = commands.start("faros-migrate", *command, cwd=tmp_path, env=surroundings(tmp_path))
        wait_for((tmp_path / name).exists, "the command", 120)
        inner, folder = (tmp_path / name).read_text().split()
        return process, int(inner), Path(folder)

    first, inner, left = begin("first")
    os.kill(first.pid, signal.SIGSTOP)
    for pid in (inner, first.pid):
        os.kill(pid, signal.SIGKILL)
    first.wait()
    assert (left / "etcd").exists()
    second, _, running = begin("second")
    assert not left.exists()
    commands.faros_migrate(*words(None, *dump[:2]), cwd=tmp_path, env=surroundings(tmp_path)).expect(2)
    assert (running / "etcd").exists()
    second.terminate()
    for process in (first, second):
        commands.finish(process)
    wait_for(lambda: not processes_of(tmp_path), "the processes to end")


def test_a_shell_gets_the_copy_and_its_last_command_is_no_failure(dump, tmp_path):
    shell = rehearse(None, tmp_path, *dump, "--shell", stdin=b"kubectl delete secret key\nfalse\n").expect(0)
    assert "Leave it with exit" in shell.text and "Secret default/key" in shell.out
    assert "planted" not in shell.text


def test_a_terminal_gets_progress_and_a_short_report(plane_of, tmp_path):
    plane = plane_of(VERSION)
    result = pseudo_terminal.run("faros-migrate", *words(plane), cwd=tmp_path, **surroundings(tmp_path))
    lines = pseudo_terminal.screen(result.expect(0).out)
    assert "waiting for the API server" in result.out
    assert "On Kubernetes 1.34.3, the collector deletes nothing" in lines and len(lines) < 15


def test_the_programs_can_come_from_a_folder(dump, tmp_path):
    folder = tmp_path / "programs"
    folder.mkdir()
    flags = (*dump[:2], "--binaries", folder)
    for name in ("kube-apiserver", "kube-controller-manager"):
        (folder / name).symlink_to(binaries.kubernetes("1.21.2") / name)
    assert "has no program etcd" in rehearse(None, tmp_path, *flags).expect(2).text
    (folder / "etcd").symlink_to(binaries.exactly("1.21.2").etcd)
    assert "has Kubernetes 1.21.2, and not 1.34" in rehearse(None, tmp_path, *flags, dump[2]).expect(2).text
    env = surroundings(tmp_path) | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    result = commands.faros_migrate(*words(None, *flags, "-o", "html"), cwd=tmp_path, env=env).expect(0)
    assert "<h1>On Kubernetes 1.21.2, the collector deletes nothing" in result.out
    assert not (tmp_path / "cache").exists()
