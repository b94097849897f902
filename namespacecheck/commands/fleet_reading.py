"""Reads several kubeconfig contexts side by side. One that fails or hangs becomes a row that says so."""

import sys
import threading
import time
from collections.abc import Callable, Sequence

import click

from namespacecheck.cluster.live import NoFaros
from namespacecheck.commands.commandline import FLEET_READER
from namespacecheck.errors import CANNOT_TELL, INTERRUPTED, Problem
from namespacecheck.kube import plugin
from namespacecheck.kube.client import Client, connect
from namespacecheck.kube.errors import Forbidden, Unauthorized, Unavailable
from namespacecheck.reports.fleet import Row
from namespacecheck.text import plain, shell, some

_SECONDS_BETWEEN_LOOKS = 0.2
_SECONDS_OF_SILENCE = 5
_VERDICTS: dict[type[Problem], str] = {
    Forbidden: "Forbidden",
    Unauthorized: "Not logged in",
    Unavailable: "Unreachable",
    NoFaros: "No Faros",
}
_OTHER_FAULT = "Could not tell"


class Readers:
    def __init__(self, kubeconfig: str | None, qps: float, concurrency: int) -> None:
        self._kubeconfig, self._qps, self._concurrency = kubeconfig, qps, concurrency
        self._versions: dict[str, str] = {}

    def connect(self, context: str) -> Client:
        """Asks for the version first, which a cluster usually tells even those who may read nothing else."""
        client = connect(self._kubeconfig, context, qps=self._qps, concurrency=self._concurrency)
        self._versions[context] = client.version
        return client

    def cluster_flags(self, context: str) -> list[str]:
        return [*(["--kubeconfig", self._kubeconfig] if self._kubeconfig else []), "--context", context]

    def rows(
        self, contexts: Sequence[str], read: Callable[[str], Row], alone: Callable[[str], str], timeout: float
    ) -> list[Row]:
        """`alone` spells the same command for one context, which is the way on where a row has no other."""
        done: dict[str, Row] = {}

        def work(context: str) -> None:
            plugin.ANNOUNCEMENT.set(plain(f"Logging in to context {context}"))
            done[context] = self._row(context, read)

        readers = {
            context: threading.Thread(target=work, args=[context], name=FLEET_READER, daemon=True)
            for context in contexts
        }
        late = f"It had not answered in full after {timeout:g} s. Raise --context-timeout to wait longer."
        unfinished = CANNOT_TELL, "Timed out", late
        try:
            for reader in readers.values():
                reader.start()
            _join(readers, timeout)
            finished = dict(done)
        except KeyboardInterrupt:
            # Ctrl-C also ends a credential plugin, whose failure says nothing about its cluster.
            plugin.CANCELLED.set()
            finished = {context: row for context, row in dict(done).items() if row.verdict != _OTHER_FAULT}
            unfinished = INTERRUPTED, "Interrupted", "It had not answered in full at Ctrl-C."
            click.echo(err=True)
        rows = [finished.get(context) or _unread(context, *unfinished) for context in contexts]
        for row in rows:
            row.version = self._versions.get(row.context, row.version)
            if row.exit_code and not row.next:
                row.next = alone(row.context)
        return rows

    def _row(self, context: str, read: Callable[[str], Row]) -> Row:
        try:
            return read(context)
        except Problem as problem:
            lines = [str(problem), *(note.strip() for note in getattr(problem, "__notes__", ()))]
            error = " ".join(line if line.endswith(tuple(".,:;!?")) else f"{line}." for line in lines)
            row = _unread(context, problem.exit_code, _VERDICTS.get(type(problem), _OTHER_FAULT), error)
            if isinstance(problem, NoFaros):
                row.error = str(problem)
                row.next = shell("namespacecheck", *self.cluster_flags(context), "--all-resources")
            return row
        except Exception as error:  # A fault in reading one cluster must not hide the others.
            return _unread(
                context, CANNOT_TELL, _OTHER_FAULT, f"Reading it failed with {type(error).__name__}."
            )


def _unread(context: str, exit_code: int, verdict: str, error: str) -> Row:
    return Row(context=context, exit_code=exit_code, verdict=verdict, error=error)


def _join(readers: dict[str, threading.Thread], timeout: float) -> None:
    """The time starts again after each login at the terminal, where a person may take long."""
    began, told = time.monotonic(), not sys.stderr.isatty()
    while waiting := [context for context, reader in readers.items() if reader.is_alive()]:
        if plugin.TERMINAL.locked():
            began = time.monotonic()
        waited = time.monotonic() - began
        if waited >= timeout:
            return
        if waited >= _SECONDS_OF_SILENCE and not told:
            message = f"Waiting up to {timeout:g} s for {some(waiting, 3)}. Ctrl-C reports on the others."
            click.echo(plain(message), err=True)
            told = True
        readers[waiting[0]].join(_SECONDS_BETWEEN_LOOKS)
