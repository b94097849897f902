"""Scans what is about to be written for what must stay out of git."""

from collections.abc import Iterator

from faros_migrate.adopt.notices import Fault
from faros_migrate.adopt.proposal import Adopting, Proposal
from faros_migrate.adopt.withholding import Suspect
from faros_migrate.manifests.fields import without_secret_data
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import some

_WAY_OUT = (
    "If it only looks secret, as a host's name may, pass its field or file, as spelt here, with --not-secret."
)


def check(adopting: Adopting, proposal: Proposal, manifests: list[Json]) -> None:
    """What is merely suspect can be let through field by field. What is known to be secret cannot."""
    withheld, findings = adopting.withheld, adopting.findings
    found = list(_suspects(adopting, proposal))
    if not found:  # The last look, at the declarations that were made from all of the above.
        found = [
            (ObjectId.of(each), certain)
            for each in manifests
            for certain in withheld.certain_in(without_secret_data(each))
        ]

    def faults(*, certain: bool, copies: bool | None = None) -> Iterator[Fault]:
        for of, each in found:
            if each.found.certain == certain and copies in (None, each.is_a_copy):
                yield Fault(f"{each.field}{f' of {of}' * bool(of)} {each.why}.", [of] if of else [])

    findings.check(
        "literal-credential", faults(certain=False, copies=False), f"Move it into a Secret first. {_WAY_OUT}"
    )
    findings.check(
        "secret-in-file",
        faults(certain=True),
        "Have the workload read it from a Secret first. No flag passes this.",
    )
    findings.check(
        "secret-data-in-file",
        faults(certain=False, copies=True),
        f"Have the workload read it from a Secret first. {_WAY_OUT}",
    )
    if passed := withheld.passed:
        message = f"These look secret, and --not-secret lets them into git: {some(passed, len(passed))}."
        findings.warn("not-secret", Fault(message), "Read them in the files before you commit.")


def _suspects(adopting: Adopting, proposal: Proposal) -> Iterator[tuple[ObjectId | None, Suspect]]:
    for part in proposal.from_cluster:
        yield from ((part.of, each) for each in adopting.withheld.suspects(part.value, part.path))
    for path, content in proposal.chart_files.items():
        # Its values have been divided one by one.
        if not path.endswith("/values.yaml"):
            yield from ((None, each) for each in adopting.withheld.suspects_in_file(path, content))
