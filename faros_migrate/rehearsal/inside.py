"""The part of a rehearsal that runs beside the copy, cut off from the network."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from faros_migrate.changes.preview.verdicts import Gate
from faros_migrate.engine.progress import Progress
from faros_migrate.owners.survey import read_records
from faros_migrate.rehearsal import folder
from faros_migrate.rehearsal.audit import Audit
from faros_migrate.rehearsal.causes import Causes
from faros_migrate.rehearsal.controllers import Controllers
from faros_migrate.rehearsal.copying import Original
from faros_migrate.rehearsal.document import Command, Outcome, Rehearsal
from faros_migrate.rehearsal.effects import Comparer, Effect, What
from faros_migrate.rehearsal.isolation import failed_connections
from faros_migrate.rehearsal.judging import Judge
from faros_migrate.rehearsal.lacking import Lacking
from faros_migrate.rehearsal.local_copy import LocalCopy
from faros_migrate.rehearsal.node import Node
from faros_migrate.tools.records import Records
from namespacecheck.analysis.forecast import STRICT_MINOR
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.cluster.live import scan_all
from namespacecheck.errors import PAUSED, CannotTell
from namespacecheck.reports.report import assess
from namespacecheck.text import count, some

_Findings = list[tuple[Effect, Outcome]]
_LEADING_ELSEWHERE = ("HELM_KUBE", "KUBERNETES_SERVICE_", "KUBERNETES_MASTER")


class _Revisions(NamedTuple):
    loaded: int
    ready: int
    collecting: int
    """When a collector that was held back started."""
    ended: int


class Request(NamedTuple):
    command: Sequence[str]
    """Empty for none."""
    shown_command: Sequence[str]
    is_shell: bool
    holds_collector_back: bool
    isolated: bool
    gates: Sequence[Gate]
    allowed: Sequence[str]

    @property
    def steps(self) -> int:
        return 3 if self.command else 2


@contextmanager
def step(progress: Progress, name: str, summary: str, number: int, request: Request) -> Iterator[list[str]]:
    """Whoever runs the step appends its outcome."""
    outcome = ["failed"]
    progress.begin(name, summary, number, request.steps)
    try:
        yield outcome
    finally:
        progress.end(outcome[-1])


class Run:
    def __init__(self, copy: LocalCopy, original: Original, request: Request, progress: Progress) -> None:
        self._copy, self._original, self._request, self._progress = copy, original, request, progress
        self._history = copy.history
        self._gaps = list(original.gaps)

    def rehearse(self) -> Rehearsal:
        request, loaded, copied = self._request, self._history.revision, self._history.uids()
        summary = f"Start Kubernetes {self._copy.plane.version} on the copy."
        with step(self._progress, "start", summary, 2, request) as outcome:
            ready = collecting = ended = self._start()
            outcome.append("the copy is ready")
        # What the controllers made to complete the copy is not the cluster's.
        scaffolding = self._history.uids() - copied
        before = after = self._look_around()
        command = self._run_command() if request.command else None
        if command:
            with step(self._progress, "settle", "Let the controllers follow up.", 3, request) as outcome:
                collecting, ended = self._settle_after_command()
                after = self._look_around()
                outcome.append("at rest")
        self._gaps += [
            *self._controllers.gaps,
            *self._left_to_chance(),
            *self._node.gaps(scaffolding),
            *after.gaps,
        ]
        self._controllers.stop()
        found = self._findings(_Revisions(loaded, ready, collecting, ended), scaffolding, before, after)
        return self._document(command, found)

    def _findings(self, at: _Revisions, left_out: set[str], before: Records, after: Records) -> _Findings:
        copy, history, request = self._copy, self._history, self._request
        alive, audit = history.uids(), Audit(copy.plane.audit_log)
        held_back = None
        if request.holds_collector_back:
            held_back = {*history.written(at.collecting, at.ended)} - {
                *history.written(at.ready, at.collecting)
            }
        comparer = Comparer(history, copy.client, copy.resources)
        early = comparer.effects(at.loaded, at.ready, left_out, specs=False)
        late = comparer.effects(at.ready, at.ended, left_out)

        causes = Causes(late, audit, history, after_command=True, held_back=held_back)
        found = [(each, causes.outcome(each)) for each in late]
        Judge(late, causes, audit, before, after).judge(found, request.gates, request.allowed)
        causes = Causes(early, audit, history, after_command=False)
        found += [(each, causes.outcome(each)) for each in early]

        # What would have happened in the cluster anyway leaves nothing in doubt.
        telling = [effect for effect, outcome in found if outcome.by == "command" or outcome.fails_on]
        self._gaps += Lacking(copy, self._original, telling, audit, before, after, alive).gaps()
        return found

    def _start(self) -> int:
        copy = self._copy
        copy.serve(self._original, self._progress)
        self._node = Node(copy.client, self._history)
        self._gaps += copy.check(self._original)
        self._controllers = Controllers(copy.plane, self._history, self._node, self._progress)
        self._controllers.start(self._original, collector=not self._request.holds_collector_back)
        return self._controllers.settle()

    def _look_around(self) -> Records:
        self._copy.look_around()
        return read_records(self._copy.client)

    def _run_command(self) -> Command:
        """Its output goes to stderr, since stdout is the report's."""
        request, plane = self._request, self._copy.plane
        environment = {
            name: text for name, text in os.environ.items() if not name.startswith(_LEADING_ELSEWHERE)
        }
        environment |= {
            "KUBECONFIG": str(self._copy.kubeconfig_for_command(self._original)),
            "KUBECACHEDIR": str(plane.directory / "kubectl-cache"),
            "PATH": os.pathsep.join([*os.get_exec_path(), str(plane.bin)]),
            folder.VARIABLE: str(plane.directory),
        }
        if request.is_shell:
            self._progress.note("This shell works on the copy. Leave it with exit to get the report.")
        failures = failed_connections() if request.isolated else 0
        try:
            code = subprocess.run(request.command, env=environment, stdout=sys.stderr, check=False).returncode
        except OSError as error:
            raise CannotTell(f"Cannot run {request.command[0]}: {error.strerror}.") from error
        if request.isolated and failed_connections() > failures:
            reason = "The command tried to reach something other than the copy, such as the real cluster."
            self._gaps.append(Gap("network", reason))
        is_paused = code == PAUSED and Path(request.command[0]).name == "faros-migrate"
        failed = bool(code) and not (is_paused or request.is_shell)
        return Command(list(request.shown_command), code if code >= 0 else 128 - code, failed)

    def _settle_after_command(self) -> tuple[int, int]:
        """Returns the revisions at which a collector that was held back started, and at which all ended."""
        new_kinds = self._copy.discover()
        settled = self._controllers.settle(new_kinds)
        if not self._request.holds_collector_back:
            return settled, settled
        self._controllers.start_collector()
        return settled, self._controllers.settle()

    def _left_to_chance(self) -> Iterator[Gap]:
        """What an old collector has spared in this run, it may delete in the next."""
        if self._copy.plane.minor < STRICT_MINOR:
            forecast = assess(scan_all(self._copy.client, await_collector=False)).report.collector
            if at_risk := forecast.at_risk:
                yield Gap(
                    "garbage collector",
                    f"Before Kubernetes 1.{STRICT_MINOR} it goes by the order in which it meets objects. "
                    f"Another start may cost {count(len(at_risk), 'more object')}: {some(at_risk, 3)}.",
                )

    def _document(self, command: Command | None, found: _Findings) -> Rehearsal:
        def listed(what: What) -> list[Outcome]:
            return sorted(
                (outcome for effect, outcome in found if effect.what == what), key=lambda each: each.object
            )

        return Rehearsal(
            source=self._original.name,
            kubernetes=self._copy.plane.version,
            copied=self._original.counts.total(),
            isolated=self._request.isolated,
            command=command,
            complete=not self._gaps,
            gaps=sorted(set(self._gaps)),
            notes=self._original.notes,
            deleted=listed("deleted"),
            recreated=listed("recreated"),
            created=listed("created"),
            changed=listed("changed"),
        )
