"""Runs whole processes, and counts what they cost."""

import json
import subprocess
import sys
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tests.running import commands

_HERE = Path(__file__).parent
PYTHON = sys.executable
FLOORS = (PYTHON, _HERE / "floors.py")
CHECK = commands.BIN / "namespacecheck"
MIGRATE = commands.BIN / "faros-migrate"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    requests: int


class Costs(list):
    """The runs of one command."""

    @property
    def seconds(self):
        return median(cost.seconds for cost in self)

    @property
    def megabytes(self):
        return max(cost.megabytes for cost in self)


def in_sequence(costs):
    seconds, cpu_seconds, megabytes, requests = zip(*costs, strict=True)
    return Cost(sum(seconds), sum(cpu_seconds), max(megabytes), sum(requests))


def take_turns(runs, contenders):
    """{name: Costs} of {name: function}. Taking turns spreads the machine's moods over all of them."""
    results = {name: Costs() for name in contenders}
    for _ in range(runs):
        for name, contender in contenders.items():
            results[name].append(contender())
    return results


class Bench:
    def __init__(self, folder):
        self.folder = folder
        self.output = folder / "stdout"
        self.plane = None
        self.errors, self.requests = "", []
        """The stderr and the audit events of the last command."""
        # An installed package has its bytecode, whatever this checkout has.
        self._environment = commands.environment(
            HOME=str(folder), PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=str(folder / "bytecode")
        )

    def compile(self):
        """Imports everything once, so that no timed run has to compile it."""
        load = (
            "import importlib, pkgutil, benchmarks.floors, faros_migrate, namespacecheck, encodings.idna\n"
            "for package in faros_migrate, namespacecheck:\n"
            "    for module in pkgutil.walk_packages(package.__path__, package.__name__ + '.'):\n"
            "        module.name.endswith('__main__') or importlib.import_module(module.name)"
        )
        self.run(PYTHON, "-c", load, PYTHONPATH=str(commands.ROOT))

    def run(self, *command, code=0, to=None, **environment):
        """A command that ends with another exit code has not done the work, and stops the benchmark."""
        result = self.folder / "cost"
        audit_log = self.plane and self.plane.directory / "audit.log"
        start = audit_log.stat().st_size if audit_log and audit_log.exists() else 0
        with open(to or self.output, "wb") as output:
            done = subprocess.run(
                [PYTHON, "-S", "-I", _HERE / "stopwatch.py", result, *command],
                cwd=self.folder,
                env=self._environment | environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                text=True,
            )
        self.errors = done.stderr
        if done.returncode != code:
            said = (to or self.output).read_text()[-2000:] + done.stderr[-2000:]
            raise RuntimeError(f"{' '.join(map(str, command))} exited {done.returncode}:\n{said}")
        self.requests = _events(audit_log, start)
        return Cost(*map(float, result.read_text().split()), len(self.requests))

    def live(self, *command, kubeconfig=None, **options):
        return self.run(*command, "--kubeconfig", kubeconfig or self.plane.kubeconfig, **options)

    def kubectl(self, *args, **options):
        return self.live(self.plane.bin / "kubectl", *args, **options)


def _events(audit_log, start):
    if not (audit_log and audit_log.exists()):
        return []
    with open(audit_log, "rb") as log:
        log.seek(start)
        return [json.loads(line) for line in log if line.endswith(b"\n")]


def require(condition, fault):
    if not condition:
        raise RuntimeError(f"The measurement is void: {fault}.")
