"""Whether the new owner has the objects: the one wait and the one check, for a transfer and a hand-over."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Generic

from faros_migrate.engine.runner import Awaiting
from faros_migrate.engine.waiting import Stalled, wait_until_none
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.operations.transfer.plan import G
from faros_migrate.runs.acceptance import not_let_go
from faros_migrate.runs.context import Context
from faros_migrate.runs.notices import STRANDED
from faros_migrate.runs.verification import Check, judge
from faros_migrate.tools.base import Applier
from faros_migrate.tools.holds import Hold, Unknown
from faros_migrate.tools.records import Records
from faros_migrate.tools.suspension import ABSENT, State
from namespacecheck.kube.client import Client
from namespacecheck.objects import Json, ObjectId
from namespacecheck.pages.wording import sentence
from namespacecheck.text import count, shell, some

_UNSEEN = "claims-unseen"
_A_SYNC_SECONDS = 30


def read_live(client: Client, objects: Sequence[G], *, metadata_only: bool = False) -> list[tuple[G, Json]]:
    """Returns those that exist, under whatever UID."""

    def get(given: G) -> Json | None:
        return client.get(
            given.resource, given.object.namespace, given.object.name, metadata_only=metadata_only
        )

    return [(given, body) for given, body in zip(objects, client.each(get, objects), strict=True) if body]


@dataclass
class Arrival(Generic[G]):
    to: Applier
    records: Records
    live: list[tuple[G, Json]]

    @cached_property
    def state(self) -> State:
        return self.to.state() if self.to.exists or self.to.declaration else ABSENT

    @cached_property
    def taken(self) -> dict[ObjectId, bool | Unknown]:
        return {
            given.object: self.records.has_taken(self.to, ObjectMeta.of(body)) for given, body in self.live
        }

    @cached_property
    def expected(self) -> list[ObjectId]:
        """The objects that the new owner will ever take."""
        return [g.object for g, body in self.live if g.is_wanted and not self.to.skips(ObjectMeta.of(body))]

    @property
    def failures(self) -> list[str]:
        """A status counts only if it is current and reports no error."""
        new, failure = self.to.id, self.state.failure
        if isinstance(failure, Unknown):
            found = [f"The status of {new} does not count. {failure.reason}"]
        else:
            found = [f"{new} has failed: {failure}"] * bool(failure)
        uninstalls = f"{new} uninstalls its release at its next sync, because {self.state.uninstalls}."
        return found + [uninstalls] * bool(self.state.uninstalls)

    def has_ended_a_sync(self, timeout: float) -> bool:
        """Waits for one that is under way. If there was one, the records are out of date."""
        if not (self.to.reconciles and self.state.busy):
            return False
        with suppress(Stalled):  # The pause then says that it is still at it.
            wait_until_none(lambda: [doing] if (doing := self.to.state().busy) else [], timeout, "its sync")
        self.state = self.to.state()
        return True

    def pause_until_taken(
        self, context: Context, old_owner: str, instructions: Callable[[], list[str]]
    ) -> str:
        """Returns the outcome of the step, if the run may go on."""
        new, failures, state = self.to.id, self.failures, self.state
        doubts = {} if _UNSEEN in context.accepted else self._doubts()
        waiting = [obj for obj in self.expected if self.taken[obj] is False or obj in doubts]
        some_taken = len(waiting) < len(self.expected)
        left = [obj for obj in waiting if obj.uid not in context.history.excused.get("one-owner", ())]
        # A failed sync is accepted only together with the objects that it left behind.
        accepted = (
            some_taken
            and not not_let_go(context.history, context.invocation, left)
            and (
                STRANDED in context.invocation.accepted or "syncs" in context.history.excused or not failures
            )
        )
        if state.busy:
            message = sentence(state.busy)
        elif not (waiting or failures) or accepted:
            if accepted and (left or failures):
                failing = {"syncs": [obj.uid for obj in self._declared]} if failures else {}
                context.note(waiting=waiting, excused={"one-owner": [obj.uid for obj in left]} | failing)
            return f"{new} has {count(len(self.expected) - len(waiting), 'object')}"
        elif not waiting:
            message = (
                f"{new} has the objects, but no sync of it has succeeded. Mend the cause, and let it sync."
            )
        elif doubts:
            message = (
                f"{min(doubts.values())} If it has synced them from another cluster, add --accept {_UNSEEN}"
            )
        elif some_taken or state.revision:
            message = f"{new} has not yet taken {some(waiting)}."
            message += f" If it never will, add --accept {STRANDED}" if some_taken else ""
        else:
            released = count(len(self.live), "object")
            message = f"{old_owner} has released {released}, which nothing updates until {new} does."
        context.note(waiting=waiting)
        unseen = [f"Not seen: {gap.reason}" for gap in sorted(set(self.records.gaps))]
        way_on = [
            "Wait for it to finish. Do not uninstall or roll back: that deletes what it adopted.",
            "If it was killed, delete only its unfinished record, and then go on:",
            f"  {shell('kubectl', *state.if_stuck, *context.invocation.cluster_flags)}",
        ]
        raise Awaiting(message, *failures, *unseen, *(way_on if state.if_stuck else instructions()))

    def one_owner(
        self, accepted: Collection[str], let_go: Collection[str], tolerates: Callable[[G, Hold], bool]
    ) -> Check:
        """`let_go` has the stranded objects' UIDs, and `tolerates` says which other owners were accepted."""
        wrong, excused = {}, True
        for given, body in self.live:
            obj, writers = given.object, self.records.writers(ObjectMeta.of(body))
            rivals = [hold for hold in writers if not (self.to.is_behind(hold) or hold.is_by_hand)]
            is_unknown = isinstance(self.taken[obj], Unknown)
            if rivals or self.taken[obj] is not True:
                alone = "an owner whose record was not seen" if is_unknown else "none"
                wrong[obj] = f"{obj} has {some(hold.owner for hold in rivals) or alone}"
                may_lack = self.taken[obj] is not False or obj not in self.expected or STRANDED in accepted
                excused &= obj.uid in let_go or (may_lack and all(tolerates(given, hold) for hold in rivals))
        failed = f"{self.to.id} should be the one owner of each object, but {some(wrong.values())}."
        return judge("one-owner", wrong, f"{self.to.id} alone holds each object.", failed, excused=excused)

    def syncs(self, accepted: Collection[str]) -> list[Check]:
        """A later sync can fail when it has long had every object."""
        self.has_ended_a_sync(_A_SYNC_SECONDS)
        failed = " ".join(filter(None, (sentence(self.state.busy), *self.failures)))
        passed = f"{self.to.id} reports no failure."
        check = judge("syncs", self._declared if failed else (), passed, failed, excused=STRANDED in accepted)
        return [check] if self.state.revision else []

    def unseen(self, accepted: Collection[str]) -> list[str]:
        reasons = {*(gap.reason for gap in self.records.gaps), *self._doubts().values()}
        return [] if _UNSEEN in accepted else sorted(reasons)

    @property
    def _declared(self) -> list[ObjectId]:
        """A plain release has no object of its own, so its objects stand for it."""
        return [ObjectId.of(self.to.declaration)] if self.to.declaration else self.expected

    def _doubts(self) -> dict[ObjectId, str]:
        return {obj: answer.reason for obj, answer in self.taken.items() if isinstance(answer, Unknown)}
