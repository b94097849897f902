"""Whether the new owner of a transfer has the objects."""

from collections.abc import Sequence
from dataclasses import dataclass

from faros_migrate.operations.transfer.parties import Parties
from faros_migrate.operations.transfer.plan import Moved
from faros_migrate.reports.wording import sentence
from faros_migrate.takeover.new_owner import Takeover, read_live
from faros_migrate.tools.marks import Marks
from faros_migrate.tools.party import Party
from faros_migrate.tools.target import Progress
from namespacecheck.objects import Json


@dataclass
class Arrival(Takeover[Moved]):
    party: Party

    @staticmethod
    def of(parties: Parties) -> "Arrival":
        live = read_live(parties.reader.client, parties.move.objects)
        return Arrival(
            live, parties.records, [found] if (found := parties.destination.declaration) else [], parties.new
        )

    @property
    def title(self) -> str:
        return str(self.party.owner)

    def progress(self, cluster_flags: Sequence[str] = ()) -> Progress:
        """Never complete: the owner may be older than the transfer."""
        existing = [self.title] if self.party.revision() else []
        failures = [f"{self.title} has failed: {failure}"] if (failure := self.party.failure()) else []
        if cause := self.party.uninstalls():
            failures.append(f"{self.title} uninstalls its release at its next sync, because {cause}.")
        return Progress(existing, existing, failures, unfinished=sentence(self.party.busy()))

    def is_expected(self, given: Moved, body: Json) -> bool:
        return True

    def is_adopted(self, given: Moved, body: Json) -> bool:
        return self.records.has_taken(self.party.owner, Marks.of(body))
