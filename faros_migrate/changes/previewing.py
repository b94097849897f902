"""The `preview` command: of manifests, of a chart or of a checkout."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any, NamedTuple

from faros_migrate.changes.chart import doubts_of_files, render_chart
from faros_migrate.changes.disclosing import RenderedSecrets
from faros_migrate.changes.merging.outlook import Surroundings
from faros_migrate.changes.merging.preview import foresee_merge, open_merge
from faros_migrate.changes.pipes import as_stdin
from faros_migrate.changes.preview import page
from faros_migrate.changes.preview.applies import Depth
from faros_migrate.changes.preview.foresight import foresee
from faros_migrate.changes.preview.gates import apply_gates
from faros_migrate.changes.preview.verdicts import Gate, Preview
from faros_migrate.changes.rendered import read_manifests
from faros_migrate.manifests.programs import ProgramFailed
from faros_migrate.owners.names import parse_placed
from faros_migrate.owners.survey import read_records
from faros_migrate.releases.chart_flags import ChartFlags
from faros_migrate.reports.output import Report
from faros_migrate.reports.progress import open_progress
from faros_migrate.runs.invocation import Invocation, as_flags
from faros_migrate.tools.holds import OwnerId
from faros_migrate.tools.registry import applier_class
from namespacecheck.analysis.snapshot import Gap


class Request(NamedTuple):
    owner: OwnerId | None
    """Only a checkout needs none."""
    paths: Sequence[str]
    chart: ChartFlags | None
    checkout: str | None
    base: str | None
    namespace: str
    depth: Depth
    gates: Sequence[Gate]
    allowed: Sequence[str]


def preview(invocation: Invocation, request: Request) -> Report:
    for text in request.allowed:  # A misspelt argument should not wait for the cluster.
        parse_placed(text, "")
    masked: Callable[[Any], Any] = copy
    if request.checkout or not request.owner:
        merge = open_merge(request.checkout or ".", request.base)
        secrets = RenderedSecrets(client := invocation.connect())
        around = Surroundings(read_records(client), merge, invocation.cluster_flags, secrets)
        found = foresee_merge(around, request.owner, request.depth, open_progress())
        manifests = as_flags({"checkout": request.checkout})
        masked = partial(secrets.without_them, public=merge.found_in_git(secrets.texts))
    elif request.chart:
        found, manifests = (
            _of_chart(invocation, request.owner, request.chart, request.depth),
            request.chart.words(),
        )
    else:
        found = _of_files(invocation, request.owner, request)
        manifests = as_flags({"manifests": as_stdin(request.paths)})
    apply_gates(found.objects, request.gates, request.allowed)
    commands = page.transfer_commands(found, manifests, request.namespace, invocation.suggest)
    return Report(masked(found), page.page, exit_code=found.exit_code, beside=masked({"transfer": commands}))


def _of_chart(invocation: Invocation, owner: OwnerId, chart: ChartFlags, depth: Depth) -> Preview:
    records = read_records(invocation.connect())
    to = records.applier(owner)
    to.refuse_impossible_name()
    secrets = RenderedSecrets(records.evidence.reader.client)
    try:
        rendered, doubt = render_chart(chart, to, invocation.cluster_flags, secrets)
    except ProgramFailed as failure:
        return _doubted(foresee(records, to, None, depth=depth), [str(failure)])
    return _doubted(foresee(records, to, rendered, depth=depth, secrets=secrets), [doubt] * bool(doubt))


def _of_files(invocation: Invocation, owner: OwnerId, request: Request) -> Preview:
    # In a list, so that they are handed over: `foresee` makes its own of them.
    rendered = [read_manifests(request.paths, applier_class(owner).dialect)]
    records = read_records(invocation.connect())
    to = records.applier(owner)
    found, (doubts, notes) = (
        foresee(records, to, rendered.pop(), request.namespace, request.depth),
        doubts_of_files(to),
    )
    found.notes += notes
    return _doubted(found, doubts)


def _doubted(found: Preview, reasons: Sequence[str]) -> Preview:
    found.gaps += [Gap(found.owner, reason) for reason in reasons]
    found.complete = not found.gaps
    return found
