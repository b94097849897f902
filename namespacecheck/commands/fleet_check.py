"""`namespacecheck --contexts`: the check of each cluster, and the report on them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from namespacecheck import DEFAULT_STATE_DIR
from namespacecheck.cluster.live import scan_for_check
from namespacecheck.commands.fleet_reading import Readers
from namespacecheck.formats.output import print_data, to_document
from namespacecheck.pages import folding
from namespacecheck.reports import advice, fleet, fleet_page, showing
from namespacecheck.reports.fleet import Fleet, Outcomes, Row
from namespacecheck.reports.report import assess
from namespacecheck.text import shell

_OUTCOMES = Outcomes("affected", "with no invalid reference")


@dataclass(frozen=True)
class Check:
    all_resources: bool
    target_minor: int | None
    namespace: str | None
    waivers: Sequence[str]
    readers: Readers
    words: Sequence[str]
    """The command line, without the name of the program."""

    def row(self, context: str) -> Row:
        client = self.readers.connect(context)
        snapshot = scan_for_check(client, self.all_resources, self.namespace)
        report = assess(
            snapshot, target_minor=self.target_minor, namespace=self.namespace, waivers=self.waivers
        ).report
        following = advice.next_command(report, snapshot, (), self.readers.cluster_flags(context))
        if following and following.startswith("faros-migrate "):
            following += " " + shell("--state-dir", fleet.state_dir_of(DEFAULT_STATE_DIR, context))
        at_risk = len(report.collector.deleted) + len(report.collector.at_risk)
        return Row(
            context=context,
            exit_code=report.exit_code,
            verdict=advice.verdict(report),
            at_risk=at_risk if at_risk or report.complete else None,
            next=following,
            result=to_document(report),
        )

    def alone(self, context: str) -> str:
        return shell("namespacecheck", *fleet.words_for_one(self.words), *self.readers.cluster_flags(context))


def check_fleet(
    check: Check, contexts: Sequence[str], timeout: float, output_format: str, jq_filter: Any
) -> int:
    found = Fleet.of(check.readers.rows(contexts, check.row, check.alone, timeout))
    document = to_document(found)
    if showing.is_data(output_format, jq_filter):
        print_data(document, output_format, jq_filter)
    else:
        with folding.building_for(output_format, unfolded=False):
            showing.show(fleet_page.page(_OUTCOMES, document, draws_tables=False), output_format)
    return found.exit_code
