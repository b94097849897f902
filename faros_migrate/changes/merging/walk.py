"""Finds the owners that a checkout feeds, and renders those that its merge reaches.

An owner's declaration, source and values may be what another owner applies. So parents go first, and an owner
is rendered again whenever something that it went by turns out otherwise.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import combinations

from faros_migrate.changes.merging.inputs import NotedInputs
from faros_migrate.changes.merging.outlook import Outlook, Planned, Surroundings
from faros_migrate.changes.preview.applies import Apply
from faros_migrate.changes.rendered import is_named_validly, place
from faros_migrate.engine.progress import Advance
from faros_migrate.manifests.metadata import Key, ObjectMeta, key_of
from faros_migrate.manifests.programs import ProgramFailed, ProgramMissing
from faros_migrate.releases.records import BadRecord, reading
from faros_migrate.tools.base import Applier
from faros_migrate.tools.holds import OwnerId
from faros_migrate.tools.registry import RENDERED_KINDS
from namespacecheck.errors import CannotTell
from namespacecheck.objects import Json, ObjectId

_AT_ONCE = 4
"""Each helm or flux takes about 100 MB."""
_ROUNDS = 40
_ELSEWHERE = "It may apply to another cluster, and only this one was looked at."


@dataclass
class Reached:
    """One owner, as the merge leaves it."""

    id: OwnerId
    key: Key
    """Of its declaration."""
    inputs: NotedInputs
    parents: set[Key]
    """The declarations of the owners that apply its own."""
    is_new: bool = False
    is_removed: bool = False
    apply: Apply | None = None
    """None if it has nothing to do."""
    meanwhile: list[Apply] = field(default_factory=list)
    """What it applies while it has the new files, and only some of its new declaration, source and values."""
    failure: str = ""


class Walk:
    def __init__(self, around: Surroundings, advance: Advance, asked_for: OwnerId | None = None) -> None:
        self._around, self._advance, self._asked_for = around, advance, asked_for
        self._before = self.outlook = Outlook(around)
        self._live = {key: body for kind in RENDERED_KINDS for key, body in around.every(kind).items()}
        self._keys = {owner: key_of(u.object) for owner, u in around.records.units.items() if u.object}
        self._reached: dict[Key, Reached] = {}

    def owners(self) -> list[Reached]:
        """Those that read the checkout, that its merge changes, or that such an owner declares."""
        for _ in range(_ROUNDS):
            declared = self._declared()
            due = {key for key in declared if self._is_due(key)}
            if not due and self._reached.keys() == declared:
                return self._fed()
            self._reached = {key: each for key, each in self._reached.items() if key in declared}
            ready = sorted(key for key in due if due.isdisjoint(self._parents(key) - {key})) or sorted(due)
            done = len(self._reached.keys() - due)
            with ThreadPoolExecutor(_AT_ONCE) as pool:
                for at, (key, reached) in enumerate(zip(ready, pool.map(self._reach, ready), strict=True), 1):
                    self._reached[key] = reached
                    self._advance("owners", done + at, done + len(due))
            self.outlook = Outlook(self._around, list(self._planned()))
        raise CannotTell(
            "The owners of this checkout keep changing each other's declarations, so no render is final."
        )

    def _declared(self) -> set[Key]:
        return {
            *self._live,
            *(key for key in self.outlook.wanted if key[:2] in RENDERED_KINDS and self.outlook.change(key)),
        }

    def _is_due(self, key: Key) -> bool:
        return key not in self._reached or self._reached[key].inputs.is_outdated_by(self.outlook)

    def _planned(self) -> Iterator[Planned]:
        for key, each in self._reached.items():
            if each.is_removed and (to := self._around.records.declared_by(self._live[key])):
                yield Planned(to, [], is_removed=True)
            elif each.apply and each.apply.wanted is not None:
                yield Planned(each.apply.to, each.apply.wanted, False, each.inputs.has_new_ciphertext)

    def _parents(self, key: Key) -> set[Key]:
        holds = self._around.records.writers(ObjectMeta.of(self._live[key])) if key in self._live else ()
        parents = {self._keys[hold.owner] for hold in holds if hold.owner in self._keys}
        if key in self.outlook.wanted:
            parents.add(ObjectMeta.of(self.outlook.wanted[key][0].to.declaration).key)
        return parents

    def _fed(self) -> list[Reached]:
        fed = {
            key for key, each in self._reached.items() if each.inputs.reads_checkout or each.inputs.is_changed
        }
        while children := {key for key, each in self._reached.items() if each.parents & fed} - fed:
            fed |= children
        return sorted((self._reached[key] for key in fed), key=lambda each: each.id)

    def _reach(self, key: Key) -> Reached:
        live, after = self._live.get(key), self.outlook.after(key)
        owner = self._id_of(live or after or {})
        inputs = NotedInputs(self.outlook, is_asked_for=owner == self._asked_for)
        inputs.differs(key[:2], *key[2:])
        reached = Reached(owner, key, inputs, self._parents(key), is_new=not live, is_removed=not after)
        try:
            with _rendering():
                if after:
                    self._render(reached, after)
                elif live and self._applier(live).is_remote:
                    inputs.doubts.append(_ELSEWHERE)
        except ProgramFailed as error:
            if inputs.is_changed or inputs.is_asked_for:
                said = self._around.secrets.scrubbed(error)
                reached.failure = f"It cannot be rendered: {said.removesuffix('.')}."
        if live and inputs.has_new_objects:
            reached.meanwhile = list(self._meanwhile(reached))
        return reached

    def _render(self, reached: Reached, declaration: Json) -> None:
        inputs, to = reached.inputs, self._applier(declaration)
        recipe = RENDERED_KINDS[ObjectId.of(declaration).group_kind].recipe(to, inputs)
        if not (inputs.is_changed or inputs.is_asked_for):
            return
        if to.is_remote:
            inputs.doubts.append(_ELSEWHERE)
            return
        reached.apply = Apply(to, None)  # Its record may still show why it fails.
        to, objects, uninstalls = recipe()
        to.unseen_steps = ""
        reached.apply = (
            None if objects is None else Apply(to, place(objects, to, self._around.reader.served), uninstalls)
        )

    def _meanwhile(self, reached: Reached) -> Iterator[Apply]:
        """Its inputs may come from several owners, which sync in any order."""
        inputs, outlook = reached.inputs, self.outlook
        first = self._between(reached, self._before)
        for key in first.inputs.asked:
            inputs.differs(key[:2], *key[2:])
        givers = sorted({change.by for change in inputs.asked.values() if change})
        # With many, each is tried first and last.
        sizes = {1, len(givers) - 1} - {0, len(givers)} if givers else ()
        synced = (set(each) for size in sizes for each in combinations(givers, size))
        outlooks = (Outlook(self._around, [p for p in outlook.planned if p.to.id in each]) for each in synced)
        for each in (first, *(self._between(reached, partial) for partial in outlooks)):
            # What fails deletes nothing.
            if each.apply and all(map(is_named_validly, each.apply.wanted or ())):
                yield each.apply

    def _between(self, reached: Reached, outlook: Outlook) -> Reached:
        between = Reached(reached.id, reached.key, NotedInputs(outlook), set())
        declaration = between.inputs.find(reached.key[:2], *reached.key[2:])
        with suppress(ProgramFailed), _rendering():
            if declaration and not declaration["spec"].get("suspend"):
                self._render(between, declaration)
        return between

    def _id_of(self, declaration: Json) -> OwnerId:
        """By its name alone, since the rest may be malformed."""
        identity = ObjectId.of(declaration)
        named = {"namespace": identity.namespace, "name": identity.name}
        return self._applier(
            {"apiVersion": identity.api_version, "kind": identity.kind, "metadata": named}
        ).id

    def _applier(self, declaration: Json) -> Applier:
        to = self._around.records.declared_by(declaration)
        assert to, "Its kind is among those that are rendered."
        return to


@contextmanager
def _rendering() -> Iterator[None]:
    """Whatever is wrong with one owner is that owner's gap."""
    try:
        with reading("its declaration, its source or its chart is malformed"):
            yield
    except ProgramMissing:
        raise
    except (BadRecord, CannotTell) as error:
        raise ProgramFailed(str(error)) from error
