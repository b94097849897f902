"""The commands of the README and of the migration guide run as they are written."""

import os
import pty
import re
import subprocess

import pytest

from tests.running import commands
from tests.running.documents import examples
from tests.sandbox import scenarios


def type_in(command, cluster, folder):
    """Runs a line in a shell whose input is a terminal, on which "y" has been typed."""
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\n")
    path = f"{commands.BIN}:{cluster.plane.bin}:{os.environ['PATH']}"
    env = commands.environment(KUBECONFIG=str(cluster.kubeconfig), PATH=path, HOME=str(folder))
    try:
        pipes = {"stdin": terminal, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return commands.finish(subprocess.Popen(["sh", "-c", command], cwd=folder, env=env, **pipes))
    finally:
        os.close(keyboard)
        os.close(terminal)


def without_times(text):
    return re.sub(r"\S+Z |[\d.]+ s\b", "", " ".join(text.split()) + " ").strip()


@pytest.mark.parametrize(
    ("page", "path"), [("README.md", "single-namespace"), ("docs/migration.md", "multi-namespace")]
)
def test_the_commands_of_a_page_work(cluster, tmp_path, page, path):
    uids = scenarios.build(cluster, path).uids()
    ran = set()
    for example in examples(page):
        program, *words = example.command.split()
        if program == "make":  # These run this very suite, or build a cluster of their own.
            subprocess.run(
                ["make", "--dry-run", words[0]], cwd=commands.ROOT, check=True, capture_output=True
            )
        elif program != "pip":  # test_packaging.py installs the package.
            result = type_in(example.command, cluster, tmp_path).expect(example.code)
            assert [
                line for line in example.output if without_times(line) not in without_times(result.text)
            ] == []
            ran.add(words[0] if program == "faros-migrate" else program)
    assert ran >= {"namespacecheck", "plan", "apply", "verify"}
    assert cluster.uids() == uids
