"""The document of `owners`: each object with its owners."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Literal

import msgspec

from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.owners.contests import Contest
from faros_migrate.owners.kubernetes_made import is_made_by_kubernetes
from faros_migrate.owners.lookup import objects_named, owner_named
from faros_migrate.owners.moving import Moving
from faros_migrate.owners.ownership import Ownership
from faros_migrate.runs.transfers import Transfer
from faros_migrate.tools.holds import Hold, Role
from faros_migrate.tools.registry import TOOLS
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.errors import CANNOT_TELL, CLEAN, FAILED, CannotTell
from namespacecheck.objects import ObjectId
from namespacecheck.text import some

Standing = Literal["conflict", "orphaned", "unmanaged", "managed", "kubernetes"]
Only = Literal["conflicts", "orphaned", "unmanaged"]
_ORDER: tuple[Standing, ...] = ("conflict", "orphaned", "unmanaged", "managed", "kubernetes")


class Selection(msgspec.Struct, frozen=True, kw_only=True):
    """Which objects a report is about. Each part narrows it further."""

    namespaces: tuple[str, ...] = ()
    objects: tuple[str, ...] = ()
    owner: str | None = None
    only: Only | None = None

    def named_in(self, ownership: Ownership) -> list[ObjectId]:
        found = (each for text in self.objects for each in objects_named(ownership, text, self.namespaces))
        return list(dict.fromkeys(found))


class OwnerClaim(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True, gc=False):
    tool: str
    name: str
    removal_deletes: bool | None
    exists: bool | None
    owner: str
    """As `--owner` and `--if-removed` take it."""
    role: Role
    cause: str
    state: str = ""
    warning: str = ""
    release: str = ""
    """The Helm release by which the owner holds the object."""


class Entry(msgspec.Struct, rename="camel", gc=False):
    object: ObjectId
    claims: list[OwnerClaim]
    conflict: bool
    field_managers: list[str]
    generated: list[ObjectId]
    """What built-in controllers made from it. These have no entries of their own."""
    standing: Standing
    transfer: str | None = None
    """The id of the one in which it is on the move."""


class Deleter(msgspec.Struct, omit_defaults=True):
    """What the removal of an owner, or the deletion of another object, does to an object."""

    deletes: bool | None
    cause: str
    owner: str = ""
    object: ObjectId | None = None
    warning: str = ""


class Answer(msgspec.Struct):
    """For an object that was asked about by name."""

    object: ObjectId
    entry: ObjectId
    """The object itself, or the one from which Kubernetes made it, whose entry has the owners."""
    deleters: list[Deleter]
    terminating: bool = False
    """Whether its deletion has begun, whatever its owners would do."""


class Inventory(msgspec.Struct, rename="camel"):
    source: str
    """The server, or the dumps."""
    complete: bool
    gaps: list[Gap]
    notes: list[str]
    selection: Selection
    objects: list[Entry]
    """In the order of their standing, worst first."""
    unseen_owners: list[str]
    """Those that objects name, and whose records were not seen. Any of them may hide a conflict."""
    transfers: list[Transfer] = []
    """Those in which the objects are."""
    answers: list[Answer] = []
    contests: list[Contest] = []
    """One for each conflict."""

    @property
    def exit_code(self) -> int:
        if any(entry.conflict for entry in self.objects):
            return FAILED
        return CLEAN if self.complete else CANNOT_TELL


def as_claim(hold: Hold, state: str = "") -> OwnerClaim:
    return OwnerClaim(
        hold.owner.tool,
        hold.name,
        hold.removal_deletes,
        hold.exists,
        str(hold.owner),
        hold.role,
        hold.cause,
        state,
        hold.warning,
        str(hold.through) if hold.through and hold.through.name else "",
    )


def take_inventory(
    ownership: Ownership, selection: Selection, claims_on: Callable[[ObjectId], list[Hold]]
) -> Inventory:
    """`claims_on` gives an object's claims, each with its owner's removal followed to the end."""
    ahead = ThreadPoolExecutor(1)  # The server looks for transfers while the owners are worked out.
    reading = ahead.submit(Moving, ownership.records.evidence)
    ahead.shutdown(wait=False)
    roots = {identity: ownership.root_of(identity) for identity in ownership.objects}
    if selection.objects:
        asked = {roots[each] for each in selection.named_in(ownership)}
        roots = {identity: root for identity, root in roots.items() if root in asked}
    elif selection.namespaces:
        within = set(selection.namespaces)
        roots = {
            identity: root if root.namespace in within else identity
            for identity, root in roots.items()
            if identity.namespace in within or root.namespace in within
        }
    if not roots and not ownership.snapshot.live:
        where = f" in namespace {some(selection.namespaces)}" if selection.namespaces else ""
        raise CannotTell(f"The dumps hold no objects{where}.")

    shown = _claim_maker(ownership)
    entries = {
        root: _entry(ownership.objects[root], claims_on(root), shown)
        for root in dict.fromkeys(roots.values())
    }
    for identity, root in roots.items():
        if identity != root:
            entries[root].generated.append(identity)
    chosen = list(entries.values())
    owner = selection.owner and owner_named(ownership, selection.owner, selection.namespaces)
    if owner:
        held = ownership.objects_of(owner)
        chosen = [entries[identity] for identity in held if identity in entries]
    # Before `only`, which goes by the very claims that are in doubt.
    unseen = unseen_owners(ownership, (claim for entry in chosen for claim in entry.claims))
    moving = reading.result()
    for entry in chosen:
        entry.transfer = moving.transfer_of(ownership.objects[entry.object])
        if (
            entry.transfer
            and entry.standing == "orphaned"
            and not any(claim.exists for claim in entry.claims)
        ):
            entry.standing = "unmanaged"  # Its new owner is yet to be installed.
    if selection.only:
        chosen = [entry for entry in chosen if entry.standing == selection.only.removesuffix("s")]

    def order(entry: Entry) -> tuple[int, str, str, str]:
        return _ORDER.index(entry.standing), entry.object.namespace, entry.object.kind, entry.object.name

    # An owner no longer holds what it has let go of, but it is suspended for that.
    transfers = moving.named({e.transfer for e in chosen if e.transfer}, str(owner) if owner else None)
    gaps, notes = [*ownership.gaps, *moving.gaps], [*ownership.notes, *_absent_owners(chosen)]
    if not ownership.snapshot.live:
        # A cluster lacks the records of a tool that runs elsewhere. Dumps lack what was left out.
        gaps += [Gap(owner, "Objects name it, but the dumps lack its record.") for owner in unseen]
    elif unseen:
        notes.insert(
            0, f"The records of {some(unseen, 3)} were not seen, so owners may be missing or out of date."
        )
    return Inventory(
        ownership.source, not gaps, gaps, notes, selection, sorted(chosen, key=order), unseen, transfers
    )


def _claim_maker(ownership: Ownership) -> Callable[[Hold], tuple[OwnerClaim, bool]]:
    units = ownership.records.units

    @cache
    def shown(hold: Hold) -> tuple[OwnerClaim, bool]:
        """The claim, and whether its owner is dead or stuck."""
        chain = [units[owner] for owner in (hold.through, hold.owner) if owner in units]
        stuck = [unit for unit in chain if unit.stuck]
        claim = as_claim(hold, next((unit.state for unit in (*stuck, *chain) if unit.state), ""))
        return claim, hold.exists is False or bool(stuck)

    return shown


def _entry(meta: ObjectMeta, holds: list[Hold], shown: Callable[[Hold], tuple[OwnerClaim, bool]]) -> Entry:
    claims = [shown(hold) for hold in holds]
    standing: Standing = "managed"
    if sum(hold.contends for hold in holds) > 1:
        standing = "conflict"
    elif any(troubled for _, troubled in claims):
        standing = "orphaned"
    elif not holds:
        standing = "kubernetes" if is_made_by_kubernetes(meta) else "unmanaged"
    return Entry(meta.id, [claim for claim, _ in claims], standing == "conflict", meta.managers, [], standing)


def unseen_owners(ownership: Ownership, claims: Iterable[OwnerClaim]) -> list[str]:
    """Those whose records were not seen, unless a reference or a label says all that a record could."""
    owners, releases = set(), set()
    for claim in claims:
        if claim.exists is None and claim.name and not claim.removal_deletes:
            owners.add(claim.owner)
        if claim.release and claim.exists is not False:
            releases.add(claim.release)
    return sorted(owners | (releases and releases - set(map(str, ownership.records.units))))


def _absent_owners(entries: list[Entry]) -> list[str]:
    dead = [claim for entry in entries for claim in entry.claims if claim.exists is False]
    return [
        kind.absence_note.format(some(names))
        for tool, kind in TOOLS.items()
        if kind.absence_note and (names := sorted({claim.name for claim in dead if claim.tool == tool}))
    ]
