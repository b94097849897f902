"""How a transfer gets its manifests, and what it tells the operator to run next."""

import os
import pty
import shlex
import subprocess

import pytest

from tests.running import commands
from tests.sandbox.manifests import config_map, service
from tests.situations.handovers import essence, live
from tests.situations.transfers import GATEWAY, HOME, ROUTES, Release, Transfer, printed, write_manifests

END_OF_INPUT = b"\x04"


@pytest.fixture
def cluster(modern_cluster):
    modern_cluster.namespaces(HOME)
    return modern_cluster


def typing(transfer, keys, *args):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, keys)
    try:
        return commands.finish(transfer.operator.start(*transfer.words, *args, stdin=terminal), timeout=30)
    finally:
        os.close(keyboard)
        os.close(terminal)


def in_bash(transfer, line):
    env = commands.environment(PATH=f"{commands.BIN}:{os.environ['PATH']}")
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    words = ["bash", "-o", "pipefail", "-c", line]
    return commands.finish(subprocess.Popen(words, cwd=transfer.operator.folder, env=env, **pipes))


def last_line(text):
    return text.splitlines()[-1].strip().removeprefix("Next: ")


def test_manifests_are_typed_or_piped_and_a_refused_rollback_names_the_way_back(cluster, tmp_path):
    release = Release(cluster, tmp_path, "core")
    release.upgrade(GATEWAY)
    before = essence(cluster, [GATEWAY])
    moving = write_manifests(tmp_path / "moving.yaml", service(None, "gateway"))
    transfer = Transfer(cluster, tmp_path, "helm:platform/core", "kubectl")

    # After the question, the plan is checked against the cluster once more.
    paused = typing(transfer, moving.read_bytes() + END_OF_INPUT + b"y\n", "--manifests", "-").expect(3)
    assert "Reading manifests from standard input" in paused.text and "[y/N]" in paused.text
    resume = paused.err.partition("To go on:")[2].splitlines()[0]
    assert resume.split()[:2] == ["faros-migrate", "resume"]
    cluster.kubectl(*(moving if word == "FILE" else word for word in printed(paused, "kubectl")[1:]))

    # The same pipe again, with more than a pipe holds: its writer must not be cut off.
    write_manifests(tmp_path / "large.yaml", config_map(HOME, "large", text="x" * 200_000))
    again = shlex.join(["faros-migrate", *transfer.words, "--kubeconfig", str(cluster.kubeconfig)])
    in_bash(transfer, f"cat large.yaml | {again} --manifests - --keep-records --yes").expect(0)
    assert len(release.records()) == 1
    release.helm("uninstall").expect(0)
    assert essence(cluster, [GATEWAY]) == before

    refused = transfer.rollback().expect(1)
    back = last_line(refused.out)
    assert "What it does" not in refused.out and "finish" not in refused.text.lower()
    assert "transfer service/gateway -n platform --to helm:platform/core --manifests FILE" in back
    paused = in_bash(transfer, back.replace("FILE", "<(cat moving.yaml)") + " --yes --keep-records").expect(3)
    assert "/dev/fd" not in paused.err
    release.upgrade(GATEWAY)
    transfer.command(*shlex.split(back.replace("service/", "service "))[1:], "--yes").expect(0)
    assert essence(cluster, [GATEWAY]) == before


def test_kubectl_is_not_given_manifests_that_no_one_namespace_flag_fits(cluster, tmp_path):
    far = config_map("default", "far")
    for each in (GATEWAY, far):
        cluster.api.create(each)
    subjects = "svc/gateway cm/default/far"
    transfer = Transfer(cluster, tmp_path, subjects, "kubectl", service(None, "gateway"), far)
    refused = transfer.run().expect(2).text
    assert "Service platform/gateway" in refused and "ConfigMap default/far" in refused
    assert "annotations" not in live(cluster, far)["metadata"]
    with pytest.raises(RuntimeError, match="does not match the namespace"):
        cluster.kubectl("apply", "-f", tmp_path / "moving.yaml", "--namespace", HOME, "--dry-run=server")


@pytest.mark.parametrize("state", [[], ["--state-dir", "more/state"], ["--state-dir", "."]], ids=str)
def test_the_state_directory_may_lie_among_the_manifests(cluster, tmp_path, state):
    for each in (GATEWAY, ROUTES):
        cluster.api.create(each)
    write_manifests(tmp_path / "work" / "gateway.yaml", GATEWAY)
    write_manifests(tmp_path / "work" / "more" / "routes.yaml", ROUTES)
    transfer = Transfer(cluster, tmp_path / "work", "svc/gateway cm/routes", "kubectl")

    paused = transfer.run("--manifests", ".", *state).expect(3)
    applied = cluster.kubectl(*printed(paused, "kubectl")[1:])
    assert applied.split() == ["service/gateway", "configured", "configmap/routes", "configured"]
    transfer.run("--manifests", ".", *state).expect(0)

    preview = transfer.command("preview", ".", "--as", "kubectl", "-o", "json").expect(0).json
    assert [each["verdict"] for each in preview["objects"]] == ["keeps", "keeps"]
