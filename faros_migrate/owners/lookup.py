"""Finds what a word of the command line means in a cluster: some objects, or one owner."""

from collections.abc import Collection

from faros_migrate.owners.names import is_owner, parse_placed
from faros_migrate.owners.ownership import Ownership
from faros_migrate.tools.holds import OwnerId, merged
from faros_migrate.tools.registry import TOOLS, parse_owner
from namespacecheck.errors import CannotTell
from namespacecheck.objects import ObjectId
from namespacecheck.text import some

_LISTED = 10


def objects_named(ownership: Ownership, text: str, namespaces: Collection[str]) -> list[ObjectId]:
    """Raises if there is none. The namespace of KIND/NAMESPACE/NAME takes the place of `namespaces`."""
    name, namespace = parse_placed(text, "")
    within = [namespace] if namespace else namespaces
    if within and not ownership.find(name, within) and (elsewhere := ownership.find(name)):
        raise CannotTell(
            f"No {name} was found in namespace {some(within)} of {ownership.source}.",
            f"Did you mean {some(elsewhere, 3)}?",
        )
    return ownership.named(name, within)


def refuse_misspelt_owner(text: str) -> None:
    """So that it need not wait for a survey. A name without its tool is judged only by what is there."""
    if not text.strip():
        raise CannotTell("The name is empty. Write an owner as `faros-migrate owners` prints it.")
    if is_owner(text) and not _is_abridged(text):
        parse_owner(text)


def owner_named(ownership: Ownership, text: str, namespaces: Collection[str]) -> OwnerId:
    """TOOL:NAME, or a name without its tool or its namespace where only one owner has it."""
    if is_owner(text) and not _is_abridged(text):
        return ownership.resolve(parse_owner(text), namespaces)
    found = _owners_called(ownership, text, namespaces)
    if len(found) > 1:
        raise CannotTell(f"{text} fits several owners: {some(found, _LISTED)}. Name one of them.")
    if not found:
        raise CannotTell(
            f"No owner {text} was found in {ownership.source}.",
            "`faros-migrate owners` lists them. An object is written KIND/NAME, such as deploy/web.",
            *ownership.not_seen(),
        )
    return found[0]


def removable_named(ownership: Ownership, text: str, namespaces: Collection[str]) -> OwnerId | ObjectId:
    """A word with a slash is an object if there is one, and otherwise an owner's NAMESPACE/NAME."""
    if is_owner(text) or "/" not in text:
        return owner_named(ownership, text, namespaces)
    name, namespace = parse_placed(text, "")
    within = [namespace] if namespace else namespaces
    if not ownership.find(name, within):
        # Dumps may hold the contents of a Namespace or a definition, and not the object itself.
        for each in ownership.collector.unseen:
            if each.name == name.name and name.fits(each.group_kind, set()):
                return each
        if _owners_called(ownership, text, namespaces):
            return owner_named(ownership, text, namespaces)
    objects_named(ownership, text, namespaces)
    return ownership.the_one(name, within)


def _is_abridged(text: str) -> bool:
    """Whether it is TOOL:NAME without the namespace that the tool's owners have."""
    tool, _, name = text.strip().partition(":")
    return tool in TOOLS and TOOLS[tool].name_pattern != r"\S+" and bool(name) and not {*"/ "} & {*name}


def _owners_called(ownership: Ownership, text: str, namespaces: Collection[str]) -> list[OwnerId]:
    tool, _, name = text.strip().partition(":") if is_owner(text) else ("", "", text.strip())

    def fits(owner: OwnerId) -> bool:
        path = owner.name.rpartition(" ")[2]
        namespace, _, last = path.rpartition("/")
        is_near = not namespaces or namespace in ("", *namespaces)
        return tool in ("", owner.tool) and is_near and name in (owner.name, path, last)

    holds = {hold for identity in ownership.objects for hold in merged(ownership.holds_on(identity))}
    # Every Deployment is a unit too, but only for the sake of its ReplicaSets.
    declared = (owner for owner in ownership.records.units if " " not in owner.name)
    found = set(filter(fits, {*(hold.owner for hold in holds), *declared}))
    # A release and what runs it are one owner.
    return sorted(found - {hold.through for hold in holds if hold.owner in found})
