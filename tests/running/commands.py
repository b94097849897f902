"""Runs the two commands as processes, with no terminal and no kubeconfig of their own."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

BIN = Path(sys.executable).parent
ROOT = Path(__file__).parents[2]
CAPTURES = ROOT / "tests" / "captures"

# A background job ignores SIGINT, and so would each command. A handler, though, is not passed on.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, lambda *_: None)


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def text(self):
        """Both streams, with wrapped lines joined."""
        return " ".join((self.out + self.err).split())

    @property
    def json(self):
        return json.loads(self.out)

    def expect(self, code):
        assert self.code == code, f"exit {self.code}, not {code}:\n{self.out[:1500]}\n{self.err[-3000:]}"
        return self


def environment(**extra):
    """Without --kubeconfig, a command finds no cluster at all."""
    kept = {key: value for key, value in os.environ.items() if not key.startswith("KUBERNETES_")}
    return kept | {"KUBECONFIG": "/nonexistent/kubeconfig", "COLUMNS": "80"} | extra


def start(program, *args, cwd=None, env=None, stdin=subprocess.DEVNULL):
    return subprocess.Popen(
        [str(BIN / program), *map(str, args)],
        cwd=cwd,
        env=environment(**(env or {})),
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


def finish(process, stdin=None, timeout=240):
    try:
        out, err = process.communicate(stdin, timeout=timeout)
    finally:
        process.kill()
    result = Result(process.returncode, out.decode(), err.decode())
    assert "Traceback" not in result.err, result.err
    return result


def run(program, *args, stdin=None, **options):
    """`stdin` is bytes."""
    pipe = subprocess.DEVNULL if stdin is None else subprocess.PIPE
    return finish(start(program, *args, stdin=pipe, **options), stdin)


def namespacecheck(*args, **options):
    return run("namespacecheck", *args, **options)


def faros_migrate(*args, **options):
    return run("faros-migrate", *args, **options)
