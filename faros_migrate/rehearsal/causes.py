"""Says of each effect what brought it about."""

from collections.abc import Collection, Iterator, Sequence

from faros_migrate.changes.cascade import goes_with
from faros_migrate.manifests.metadata import CRD, Key
from faros_migrate.owners.kubernetes_made import Origins
from faros_migrate.rehearsal.audit import GARBAGE_COLLECTOR, Audit
from faros_migrate.rehearsal.document import By, Outcome
from faros_migrate.rehearsal.effects import Effect
from faros_migrate.rehearsal.history import History
from namespacecheck.kube.resource import NAMESPACE

_EXPIRY = "ttl-after-finished-controller"


class Causes:
    def __init__(
        self,
        effects: Sequence[Effect],
        audit: Audit,
        history: History,
        *,
        after_command: bool,
        held_back: Collection[str] | None = None,
    ) -> None:
        """`held_back` are the keys that only a late collector touched."""
        self._audit, self._alive, self._went_with = audit, history.uids(), history.went_with
        self._after_command, self._held_back = after_command, held_back
        lost = [each for each in effects if each.is_lost]
        self._by_uid = {each.meta.id.uid: each for each in lost}
        self._by_key = {each.meta.key: each for each in lost}
        self._origins = Origins((each.meta, each.body) for each in effects if each.body)
        self._links = {each.key: self._link(each) for each in lost}
        self._collects = any(self._is_collected(self._root(each)) for each in lost)

    def outcome(self, effect: Effect) -> Outcome:
        if not effect.is_lost:
            return Outcome(effect.meta.id, self._changer(effect), fields=effect.fields)
        (via, cause), root = self._links[effect.key], self._root(effect)
        by: By = "collector" if self._needs_no_command(root) else "command"
        outcome = Outcome(effect.meta.id, by, cause, via.meta.id if via else None)
        outcome.fails_on = ["collector"] if self._is_collected(root) else []
        return outcome

    def is_direct(self, effect: Effect) -> bool:
        return self._after_command and self._audit.was_deleted_by_command(effect.key)

    def _changer(self, effect: Effect) -> By:
        if not self._after_command:
            return "collector"
        if effect.key not in (self._held_back or ()):
            return "command"
        owners = effect.before.owners if effect.before else []
        if lost := [self._by_uid[each.uid] for each in owners if each.uid in self._by_uid]:
            return self.outcome(lost[0]).by
        return "collector" if self._collects or "metadata.ownerReferences" in effect.fields else "command"

    def _needs_no_command(self, root: Effect) -> bool:
        """What was being deleted had come to rest before the command, so the command has let it go."""
        if not self._after_command or root.key in self._audit.written:
            return not self._after_command
        was_spared = self._held_back is not None and self._is_collected(root)
        return was_spared or self._audit.deleters.get(root.key) == _EXPIRY

    def _is_collected(self, root: Effect) -> bool:
        """Whether the collector deleted it though none of its owners was deleted."""
        return (
            not (root.was_ending or self.is_direct(root) or self._went_with.get(root.meta.id.uid))
            and self._audit.deleters.get(root.key) == GARBAGE_COLLECTOR
        )

    def _root(self, effect: Effect) -> Effect:
        seen = {effect.key}
        while (via := self._links[effect.key][0]) and via.key not in seen:
            seen.add(via.key)
            effect = via
        return effect

    def _link(self, effect: Effect) -> tuple[Effect | None, str]:
        meta, deleter = effect.meta, self._audit.deleters.get(effect.key)
        if self.is_direct(effect):
            return None, ""
        if effect.was_ending:
            return (
                None,
                "Its deletion had been held up." if self._after_command else "It was being deleted already.",
            )
        owners = self._went_with.get(meta.id.uid, ())
        for via in filter(None, map(self._by_uid.get, owners)):
            return via, goes_with(meta.id, via.meta.id)
        if (origin := self._origins.of(meta)) and origin.goes_with_it and origin.parent in self._by_key:
            return self._by_key[origin.parent], origin.cause
        if deleter == GARBAGE_COLLECTOR:
            return None, "Its owner was deleted." if owners else self._fault(effect)
        for via in filter(None, map(self._by_key.get, _containers(effect))):
            return via, goes_with(meta.id, via.meta.id)
        return None, f"The {deleter.replace('-', ' ')} deleted it." if deleter else "Kubernetes deleted it."

    def _fault(self, effect: Effect) -> str:
        if not effect.meta.owners or (self._after_command and effect.key in self._audit.written):
            return "The command leaves it with no valid owner reference."
        owner = effect.meta.owners[0]
        if owner.uid in self._alive or owner.uid in self._went_with:  # It may have been deleted since.
            return f"The collector takes its owner, {owner.kind} {owner.name}, for missing."
        return f"Its owner, {owner.kind} {owner.name}, no longer exists."


def _containers(effect: Effect) -> Iterator[Key]:
    yield (*NAMESPACE.group_kind, "", effect.meta.id.namespace)
    yield (*CRD, "", definition_of(effect))


def definition_of(effect: Effect) -> str:
    """The name of a custom resource's CRD."""
    group, plural = effect.key.split("/")[2:4]
    return f"{plural}.{group}"
