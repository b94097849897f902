"""What a plan's previews rest on. While all that stays as it was, they hold without the manifests."""

from collections.abc import Iterable, Iterator, Sequence

from faros_migrate.manifests.fields import content
from faros_migrate.operations.transfer.facts import Subject
from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.runs.plan import Pin
from faros_migrate.runs.plan_id import digest
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client
from namespacecheck.kube.resource import NAMESPACE
from namespacecheck.objects import Json, ObjectId
from namespacecheck.secrecy.known import is_secret


def pins_of(subjects: Iterable[Subject], owners: Owners) -> list[Pin]:
    """A plan is passed around, so no digest in it may confirm a guess at a value.

    A Secret is pinned by its version, and all else under a key that only the cluster's readers have.
    """
    key = readers_key(owners.client)
    pinned = {each.id: _of_subject(each) for each in subjects} | dict(_of_owners(owners))
    return [Pin(object=at, digest=digest([key, what])) for at, what in pinned.items()]


def readers_key(client: Client) -> str:
    """A key for digests, which only the cluster's readers have."""
    if not (default := client.get(NAMESPACE, "", "default", metadata_only=True)):
        raise CannotTell(f"{client.server} has no Namespace default.")
    return str(default["metadata"]["uid"])


def _of_subject(subject: Subject) -> object:
    if is_secret(subject.live):
        return subject.live["metadata"]["resourceVersion"]
    whole = content(subject.live)
    return _without(whole, ("spec", "replicas")) if subject.moved.may_scale else whole


def _of_owners(owners: Owners) -> Iterator[tuple[ObjectId, object]]:
    """Not what a source has fetched: few commits concern these objects, and those that do change them."""
    moving = {moved.object for moved in owners.move.objects}
    for owner in (*owners.old.values(), owners.new):
        for switch in (each for each in owner.state().switches if ObjectId.of(each.body) not in moving):
            # Another transfer may suspend it.
            yield ObjectId.of(switch.body), _without(switch.body, switch.path)["spec"]
    for release in {*owners.old, owners.new.release or owners.new.id}:
        if (history := owners.revisions_of(release)).bodies:
            yield history.last.record, history.last.status


def _without(body: Json, path: Sequence[str]) -> Json:
    name, *rest = path
    inner = _without(body[name], rest) if rest and isinstance(body.get(name), dict) else None
    return {key: value for key, value in body.items() if key != name} | ({name: inner} if inner else {})
