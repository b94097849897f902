"""Turns the command's arguments into a release or a set of objects."""

from collections.abc import Iterator
from dataclasses import dataclass

from faros_migrate.adopt import candidates
from faros_migrate.adopt.notices import Fault
from faros_migrate.adopt.proposal import Request
from faros_migrate.adopt.survey import Survey
from faros_migrate.adopt.workloads import Companions, pod_template
from faros_migrate.owners.names import owner_among, parse_object
from faros_migrate.tools.holds import OwnerId
from namespacecheck.errors import CannotTell
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import some


@dataclass
class Subject:
    objects: list[ObjectId]
    """The first gives its name to the file, unless there is an owner."""
    owner: OwnerId | None = None
    """A release, or an owner that cannot be adopted from."""
    left_out: tuple[ObjectId, ...] = ()
    """The companions that were not asked for."""

    @property
    def name(self) -> str:
        return str(self.owner or self.objects[0])


def select(survey: Survey, request: Request) -> Subject:
    ownership, namespaces = survey.ownership, [request.namespace] if request.namespace else []
    owner = owner_among(request.subjects)
    if owner and owner.name:
        owner = ownership.resolve(owner, namespaces)
        return Subject(candidates.objects_of_release(ownership, owner), owner)
    if owner:
        held = [each for each in ownership.objects_of(owner) if each.namespace in namespaces]
        objects = [each for each in held if candidates.is_free(ownership, each)]
        if not objects:
            raise CannotTell(f"Name with -n a namespace in which {owner} has objects that can be adopted.")
    else:
        objects = list(
            dict.fromkeys(ownership.the_one(parse_object(word), namespaces) for word in request.subjects)
        )
    if len(places := sorted({each.namespace for each in objects} - {""})) > 1:
        raise CannotTell(f"The objects are in the namespaces {some(places)}. Adopt one namespace at a time.")
    workloads = [body for body in bodies_of(survey, objects) if pod_template(body)]
    first = [survey.find(ObjectId.of(body)) for body in workloads]
    objects = list(dict.fromkeys([*sorted(meta.id for meta in first if meta), *sorted(objects)]))
    companions = Companions(survey)
    beside = {each for body in workloads for each in companions.of(body)} - set(objects)
    free = sorted(each for each in beside if candidates.is_free(ownership, each))
    if request.with_companions:
        return Subject([*objects[: len(first)], *sorted([*objects[len(first) :], *free])])
    return Subject(objects, left_out=tuple(free))


def bodies_of(survey: Survey, objects: list[ObjectId]) -> list[Json]:
    bodies = survey.client.each(survey.get, objects)
    if gone := [each for each, body in zip(objects, bodies, strict=True) if not body]:
        raise CannotTell(f"{some(gone)} was deleted a moment ago. Run the command again.")
    return list(filter(None, bodies))


def unadoptable(survey: Survey, subject: Subject) -> Iterator[Fault]:
    owner, ownership = subject.owner, survey.ownership
    if owner and owner not in ownership.records.releases:
        yield Fault(f"{owner} is no release of Helm or Tiller, and what it holds is left alone.")
        return
    for identity in subject.objects:
        verdict = candidates.judge(ownership, identity)
        if verdict.standing != ("released" if owner else "free"):
            yield Fault(f"{identity} {verdict.cause}.", [identity])


def managed_otherwise(survey: Survey, subject: Subject) -> Iterator[Fault]:
    for identity in subject.objects:
        if managers := candidates.other_managers(survey.ownership, identity):
            yield Fault(f"{identity} is managed by {some(managers)}, which may delete it.", [identity])


def unseen(survey: Survey, subject: Subject) -> Iterator[Fault]:
    yield from (Fault(f"{gap.resource} was not seen: {gap.reason}") for gap in survey.gaps)
    for identity in subject.objects:
        for hold in survey.ownership.holds_on(identity):
            if hold.is_unrecorded:
                yield Fault(f"{identity} may be held by {hold.owner}. {hold.cause}", [identity])
