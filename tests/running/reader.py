"""Somebody who tries the manual's examples, one after the other."""

import os
import pty
import re
import shlex
import subprocess
import sys

import yaml

from faros_migrate.rehearsal.plane.binaries import cache
from tests.running import commands
from tests.sandbox import binaries
from tests.sandbox.forge import VERSIONS
from tests.sandbox.repository import GIT_ENVIRONMENT
from tests.situations.merges import programs
from tests.situations.rehearsals import has_namespaces

_COMMENTER = '#!/bin/sh\nprintf "%s\\n" "$@" > "$HOME/words"; cat "$HOME/words" - > "$HOME/comment"\n'
_REQUEST = {
    "GITHUB_BASE_REF": "main",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
    "CI_MERGE_REQUEST_IID": "7",
}


class Reader:
    """`after` is {the start of a command: what others then do}, such as merging a branch that was pushed."""

    def __init__(self, plane, home, folder=None, after=None):
        self.home, self.folder, self.after = home, folder or home, after or {}
        self.kubeconfig = plane.kubeconfig if plane else "/nonexistent/kubeconfig"
        found = programs(plane, home)["PATH"] if plane else os.environ["PATH"]
        self.variables = GIT_ENVIRONMENT | {
            "PATH": f"{commands.BIN}:{found}",
            "HOME": str(home),
            "XDG_CACHE_HOME": str(cache().parent),
        }

    def follow(self, example):
        {"sh": self._type, "python": self._run_python, "yaml": self._run_job}[example.language](example)

    def _type(self, example):
        line = example.source
        program, *words = shlex.split(re.sub(r"^(\w+=\S+ )+", "", line), comments=True)
        if [program, *words] == ["pip", "install", "."]:
            return  # test_packaging.py does that, in an environment of its own.
        if program == "cd":
            self.folder /= words[0]
            return
        if program == "make":  # Its targets run this very suite, or take many minutes.
            line = shlex.join(["make", "--dry-run", "-C", str(commands.ROOT), *words])
        if not has_namespaces():
            line = line.replace("rehearse", "rehearse --allow-network")
        self._expect(example, self._in_a_terminal(line))
        for start, deed in self.after.items():
            if line.startswith(start):
                deed()

    def _run_python(self, example):
        self._expect(example, self._run([sys.executable, "-c", example.source], commands.ROOT))

    def _run_job(self, example):
        """A job of GitHub or GitLab, on a branch that fails the gate. The comment is only recorded."""
        workflow = yaml.safe_load(example.source)
        given = _REQUEST | {
            "RUNNER_TEMP": str(self.home),
            "PATH": f"{self.home}/bin:{self.variables['PATH']}",
        }
        if "jobs" in workflow:
            (job,) = workflow["jobs"].values()
            program, script = "gh", job["steps"][-1]["run"]
            context = {
                "${{ github.token }}": "unused",
                "${{ github.event.number }}": "7",
                "${{ secrets.PREVIEW_KUBECONFIG }}": self.kubeconfig.read_text(),
            }
            given |= {name: context[value] for name, value in job["env"].items()} | {"KUBECONFIG": ""}
        else:
            (job,) = workflow.values()
            program, script = "glab", job["script"]
        commenter = self.home / "bin" / program
        commenter.parent.mkdir(exist_ok=True)
        commenter.write_text(_COMMENTER)
        commenter.chmod(0o755)
        (self.home / "comment").unlink(missing_ok=True)

        result = self._run(["sh", "-ec", script], self.folder, **given).expect(1)
        assert "Merging would delete" in (self.home / "comment").read_text(), result.out
        group, verb, number, *rest = (self.home / "words").read_text().splitlines()
        real = binaries.program(program, VERSIONS[program])
        quiet = {"GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "false"}
        quiet |= {"GLAB_CHECK_UPDATE": "false", "GLAB_SEND_TELEMETRY": "false"}
        usage = self._run([real, group, verb, "--help"], self.folder, **quiet).expect(0).out
        flags = {word for word in rest if re.fullmatch(r"--\w[\w-]*", word)}
        assert number == "7" and flags and flags <= set(re.findall(r"--[\w-]+", usage)), usage

    def _in_a_terminal(self, line):
        """On which "y" has been typed."""
        keyboard, terminal = pty.openpty()
        os.write(keyboard, b"y\n")
        try:
            return self._run(["bash", "-o", "pipefail", "-c", line], self.folder, terminal)
        finally:
            os.close(keyboard)
            os.close(terminal)

    def _run(self, words, folder, stdin=subprocess.DEVNULL, **variables):
        """Standard error is in `out`, in the order in which a terminal shows both."""
        variables = {"KUBECONFIG": str(self.kubeconfig), "PYTHONUNBUFFERED": "1"} | self.variables | variables
        pipes = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        environment = commands.environment(**variables)
        done = subprocess.run(
            words, cwd=folder, env=environment, text=True, timeout=240, check=False, **pipes
        )
        assert "Traceback" not in done.stdout, done.stdout
        return commands.Result(done.returncode, done.stdout, "")

    def _expect(self, example, result):
        print(f"$ {example.source}\n{result.out}")  # `pytest -s` shows what to paste into the page.
        assert result.code == example.code, example.source
        assert example.is_shown_by(result.out), f"{example.source} does not print:\n{example.output}"
