"""Holds the cluster against what an adoption found, with the checks of a transfer."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from faros_migrate.adopt.cut_over.plan import CutOverPlan, Handing, Seal
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.operations.transfer import comparison
from faros_migrate.operations.transfer.arrival import Arrival, read_live
from faros_migrate.operations.transfer.baseline import Baseline
from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.operations.transfer.plan import Move, Moved
from faros_migrate.owners.survey import read_records
from faros_migrate.releases.records import objects_of
from faros_migrate.runs.verification import Check, Examined, judge
from faros_migrate.tools.holds import Hold
from faros_migrate.tools.registry import parse_owner
from namespacecheck.kube.client import Client
from namespacecheck.text import some


@dataclass
class Standing:
    """How far one new owner is."""

    handing: Handing
    move: Move
    before: list[Baseline]
    owners: Owners
    arrival: Arrival[Moved]

    @property
    def has_begun(self) -> bool:
        """Whether the merge has reached it. The folder's owner was there before."""
        is_new = bool(self.handing.release and self.arrival.to.declaration)
        return is_new or any(each is True for each in self.arrival.taken.values())

    @property
    def has_an_old_release(self) -> bool:
        """Whether its transfer has yet to retire one."""
        return (
            bool(self.handing.transfer) and parse_owner(self.handing.subject) in self.owners.records.releases
        )

    @cached_property
    def outstanding(self) -> str:
        arrival = self.arrival
        if arrival.state.busy:
            return arrival.state.busy
        if waiting := [each for each in arrival.expected if arrival.taken[each] is not True]:
            failures = arrival.failures if self.has_begun else []
            return " ".join([f"{arrival.to.id} has not yet taken {some(waiting, 2)}.", *failures])
        return " ".join(arrival.failures)

    @property
    def has_failed(self) -> bool:
        """An install that waits for its transfer fails until that has begun, and tries again."""
        failure = self.arrival.state.failure
        return self.has_begun and not self.handing.transfer and isinstance(failure, str) and bool(failure)

    def upgraded_by_another(self) -> bool:
        """The first sync deletes what such a revision has added."""
        if not self.handing.release:
            return False
        owner, number = self.handing.release
        history, labels = self.owners.revisions_of(parse_owner(owner)), self.arrival.to.own_labels.items()
        for revision in (each for each in history.bodies if each.number > number):
            with history.decoded(revision) as record:
                if not (
                    labels
                    and all(
                        labels <= ObjectMeta.of(m).labels.items() for m in objects_of(record.manifest)[:1]
                    )
                ):
                    return True
        return False


def standings(client: Client, plan: CutOverPlan) -> list[Standing]:
    records, seal = read_records(client), Seal(client)
    everything = [moved for each in plan.handings for moved in each.move.objects]
    live = {moved.object: body for moved, body in read_live(client, everything)}

    def standing(handing: Handing) -> Standing:
        pairs = zip(handing.move.objects, handing.before, strict=True)
        opened = [
            (*seal.opened(moved, was, live.get(moved.object)), live.get(moved.object)) for moved, was in pairs
        ]
        move = replace(handing.move, objects=[moved for moved, _, _ in opened])
        owners = Owners(records, move)
        arrival = Arrival(owners.new, records, [(moved, body) for moved, _, body in opened if body])
        return Standing(handing, move, [was for _, was, _ in opened], owners, arrival)

    return list(map(standing, plan.handings))


def as_adopted(found: list[Standing], accepted: Collection[str]) -> Examined:
    """What must hold before the merge too, or the merge undoes somebody's change."""
    objects = [moved for each in found for moved in each.move.objects]
    live = [pair for each in found for pair in each.arrival.live]
    checks, uids = comparison.unchanged(
        objects, live, [was for each in found for was in each.before], accepted, "object"
    )
    for check in (each for each in checks if each.name == "specs"):
        check.message = check.message.replace("the release:", "the adoption:")
        check.message = check.message if check.objects else "Each spec is as the adoption found it."
    upgraded = [each for each in found if each.upgraded_by_another()]
    checks.append(
        judge(
            "revisions",
            (moved.object for each in upgraded for moved in each.move.objects),
            "No release was upgraded in between.",
            f"{some(each.handing.subject for each in upgraded)} was upgraded after the adoption, and the "
            "first sync undoes that. If that was meant, pass --accept changed-specs.",
            excused="changed-specs" in accepted,
        )
    )
    return Examined(checks, len(objects), uids)


def examine(client: Client, found: list[Standing], accepted: Collection[str]) -> Examined:
    result = as_adopted(found, accepted)
    live, before = (
        [p for each in found for p in each.arrival.live],
        [b for each in found for b in each.before],
    )

    def is_tolerated(_: Moved, hold: Hold) -> bool:
        return "other-manager" in accepted and hold.is_of_other_manager

    result.checks += [
        comparison.pods_not_replaced(client, live, before, accepted),
        _joined(
            "one-owner",
            (each.arrival.one_owner(accepted, (), is_tolerated) for each in found),
            "Each object has one owner, the new one.",
        ),
        _joined(
            "syncs",
            (c for each in found for c in each.arrival.syncs(accepted)),
            "No new owner reports a failure.",
        ),
    ]
    result.unseen = sorted({reason for each in found for reason in each.arrival.unseen(accepted)})
    return result


def _joined(name: str, checks: Iterable[Check], passed: str) -> Check:
    alike = list(checks)
    found = [each for each in alike if each.objects]
    failed = " ".join(list(dict.fromkeys(each.message for each in found))[:3])
    return judge(
        name,
        (obj for each in found for obj in each.objects),
        passed,
        failed,
        excused=all(each.ok for each in alike),
    )
