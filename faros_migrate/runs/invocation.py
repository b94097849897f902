"""How a command was called: for which cluster and state directory, and with which blockers accepted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from faros_migrate.engine.state import StateDirectory
from faros_migrate.releases.chart_flags import ChartFlags
from faros_migrate.runs.rehearsed_state import state_directory
from namespacecheck import DEFAULT_STATE_DIR
from namespacecheck.kube import DEFAULT_CONCURRENCY, DEFAULT_QPS
from namespacecheck.kube.client import Client, connect
from namespacecheck.text import shell

_WITH_CHECKOUT = ("plan", "apply", "rollback")


@dataclass(frozen=True)
class Invocation:
    kubeconfig: str | None = None
    context: str | None = None
    state_dir: str = DEFAULT_STATE_DIR
    accepted: frozenset[str] = frozenset()
    lock_namespace: str | None = None
    qps: float = DEFAULT_QPS
    concurrency: int = DEFAULT_CONCURRENCY
    checkout: str | None = None
    """Of the repository whose manifests a run, or its rollback, has to edit."""
    chart: ChartFlags | None = None
    """Its settings may be secret, so no plan has it."""
    words: tuple[str, ...] = ()
    """The command line, without the name of the program."""
    connector: Callable[[], Client] | None = None
    """A fleet connects for its commands, so that it knows the version of a cluster where one fails."""

    def connect(self) -> Client:
        if self.connector:
            return self.connector()
        return connect(self.kubeconfig, self.context, qps=self.qps, concurrency=self.concurrency)

    def open_state(self) -> StateDirectory:
        return StateDirectory(state_directory(Path(self.state_dir), self.kubeconfig, self.context))

    @property
    def cluster_flags(self) -> list[str]:
        """What a suggested command, kubectl's too, needs to reach the same cluster."""
        return as_flags({"kubeconfig": self.kubeconfig, "context": self.context})

    @property
    def run_flags(self) -> list[str]:
        """What `apply` needs again of the command that has made its plan."""
        return as_flags({"accept": sorted(self.accepted), "lock_namespace": self.lock_namespace})

    def suggest(self, *words: str) -> str:
        """A faros-migrate command for the same cluster and state directory."""
        state = ["--state-dir", self.state_dir] if self.state_dir != DEFAULT_STATE_DIR else []
        checkout = as_flags({"checkout": self.checkout}) if words[0] in _WITH_CHECKOUT else []
        return shell("faros-migrate", *words, *checkout, *state, *self.cluster_flags)

    def rehearsal(self, flags: Sequence[str], command: Sequence[str]) -> str:
        """A `rehearse` command for the same cluster. `command` must not name its kubeconfig."""
        return shell(
            "faros-migrate", "rehearse", *flags, *self.cluster_flags, *(["--", *command] if command else [])
        )

    def unattended(self) -> list[str]:
        """This command, as it makes its writes on whichever cluster $KUBECONFIG leads to."""
        pairs = zip(("", *self.words), self.words, strict=False)
        named = (word for before, word in pairs if "--kubeconfig" not in (before, word.partition("=")[0]))
        return [
            "faros-migrate",
            *(word for word in named if word not in ("--dry-run", "--yes", "-y")),
            "--yes",
        ]

    def again(self, without: str | None = None) -> str:
        return shell("faros-migrate", *(word for word in self.words if word != without))


def as_flags(options: dict[str, Any]) -> list[str]:
    """A list repeats its flag, True needs no value, and what is empty is left out."""
    words: list[str] = []
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        for each in value if isinstance(value, list) else [value] if value else []:
            words += [flag] if each is True else [flag, each]
    return words
