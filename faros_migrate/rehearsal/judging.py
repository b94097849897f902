"""Holds what the command did against the rules of `preview`."""

from collections.abc import Collection, Sequence

from faros_migrate.changes.preview.dropped import WITH_DATA
from faros_migrate.changes.preview.gates import apply_gates
from faros_migrate.changes.preview.verdicts import Gate, Previewed
from faros_migrate.manifests.differences import Change
from faros_migrate.manifests.metadata import CRD, ObjectMeta
from faros_migrate.owners.kubernetes_made import is_made_by_kubernetes
from faros_migrate.rehearsal.audit import Audit
from faros_migrate.rehearsal.causes import Causes, definition_of
from faros_migrate.rehearsal.document import Outcome
from faros_migrate.rehearsal.effects import Effect
from faros_migrate.releases.records import revision_of
from faros_migrate.tools.holds import Hold, OwnerId, merged
from faros_migrate.tools.records import Records
from namespacecheck.text import some


class Judge:
    def __init__(
        self, effects: Sequence[Effect], causes: Causes, audit: Audit, before: Records, after: Records
    ) -> None:
        self._causes, self._audit, self._before, self._after = causes, audit, before, after
        self._lost = {each.meta.id.uid for each in effects if each.is_lost}
        self._emptied = {definition_of(each) for each in effects if each.is_lost}
        self._acting = self._acting_owners(effects)

    def judge(
        self, found: Sequence[tuple[Effect, Outcome]], gates: Collection[Gate], allowed: Sequence[str]
    ) -> None:
        """Sets `fails_on` and `held_by` of what follows from the command."""
        found = [(effect, outcome) for effect, outcome in found if outcome.by == "command"]
        entries = [self._entry(*each) for each in found]
        apply_gates(entries, gates, allowed)
        for (effect, outcome), entry in zip(found, entries, strict=True):
            outcome.fails_on = outcome.fails_on or list(entry.fails_on)
            outcome.held_by = list(entry.taken_from) if effect.is_lost else []
            outcome.cause = entry.cause or outcome.cause

    def _acting_owners(self, effects: Sequence[Effect]) -> set[OwnerId]:
        """Those as which the command acts: it wrote their records, or deleted them."""
        acting = set()
        for effect in effects:
            for records, meta in ((self._before, effect.before), (self._after, effect.after)):
                if meta and effect.key in self._audit.written and not _is_superseded(meta):
                    acting |= {
                        hold.through or hold.owner for hold in records.holds(meta) if hold.role == "record"
                    }
        units = self._before.units.values()
        return acting | {unit.owner for unit in units if unit.object and unit.object.uid in self._lost}

    def _entry(self, effect: Effect, outcome: Outcome) -> Previewed:
        entry = Previewed(object=outcome.object, verdict="creates", via=outcome.via)
        if effect.is_lost:
            self._judge_loss(effect, entry)
        elif effect.before and effect.after:
            entry.verdict, entry.changes = "keeps", [Change(each, None, None) for each in effect.fields]
            if effect.key not in self._audit.by_us:  # A transfer or a repair is there to change owners.
                self._judge_change(effect.before, effect.after, entry)
        return entry

    def _judge_loss(self, effect: Effect, entry: Previewed) -> None:
        meta = effect.meta
        holds = merged(self._before.holds(meta))
        is_direct = self._causes.is_direct(effect)
        ours = [hold for hold in holds if self._is_ours(hold, meta) or (is_direct and hold.role == "record")]
        others = [hold for hold in holds if hold.exists is not False and hold not in ours]
        entry.verdict = "deletes"
        entry.loses_data = meta.key[:2] in WITH_DATA or (
            meta.key[:2] == CRD and meta.id.name in self._emptied
        )
        entry.taken_from = [str(hold.owner) for hold in others if not hold.is_by_hand]
        if effect.was_ending:
            entry.taken_from = []  # Somebody else has decided that it goes.
        elif is_direct:
            entry.changes_owner = bool(entry.taken_from)
        else:
            entry.changes_owner = bool(others) or not (
                ours or entry.loses_data or meta.owners or is_made_by_kubernetes(meta)
            )

    def _is_ours(self, hold: Hold, meta: ObjectMeta) -> bool:
        if hold.by_reference:
            return all(each.uid in self._lost for each in meta.owners)
        return not self._acting.isdisjoint((hold.owner, hold.through))

    def _judge_change(self, before: ObjectMeta, after: ObjectMeta, entry: Previewed) -> None:
        """An owner that has let go has nothing taken from it."""
        old, new = (
            {hold.owner for hold in records.writers(meta) if not (hold.is_by_hand or hold.by_reference)}
            for records, meta in ((self._before, before), (self._after, after))
        )
        if takers := sorted(new - old):
            entry.changes_owner = not old or not old.isdisjoint(new)
            entry.cause = f"It is now held by {some(takers)}" + (
                f", and was held by {some(sorted(old))}." if old else "."
            )


def _is_superseded(meta: ObjectMeta) -> bool:
    """To prune a release's history is not to act as that release."""
    revision = revision_of(meta)
    return revision is not None and revision.status == "superseded"
