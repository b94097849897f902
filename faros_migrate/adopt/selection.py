"""Turns the command's arguments into releases or a set of objects."""

from collections.abc import Iterator
from dataclasses import replace

from faros_migrate.adopt import candidates
from faros_migrate.adopt.habits import namespace_of
from faros_migrate.adopt.notices import Fault
from faros_migrate.adopt.proposal import Request, Subject
from faros_migrate.adopt.survey import Survey
from faros_migrate.adopt.workloads import Companions, pod_template
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.owners.names import owners_among, parse_object
from faros_migrate.owners.ownership import Ownership
from faros_migrate.tools.declarations import GitOps
from faros_migrate.tools.holds import OwnerId
from namespacecheck.errors import CannotTell
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import some

_APP_LABELS = ("app.kubernetes.io/instance", "app.kubernetes.io/name", "app")


def select(survey: Survey, request: Request) -> list[Subject]:
    """With --everything, this only checks the namespaces."""
    ownership, owners = survey.ownership, owners_among(request.subjects)
    if request.everything:
        for name in request.namespaces:
            (found,) = ownership.named(parse_object(f"namespace/{name}"), ())
            if name.startswith("kube-") or candidates.SKIP in ownership.objects[found].annotations:
                raise CannotTell(
                    f"Nothing is adopted from {name}: it {candidates.judge(ownership, found).cause}."
                )
        return []
    if named := [ownership.resolve(each, request.namespaces) for each in owners if each.name]:
        if len(named) < len(owners):
            raise CannotTell("Name either releases or kubectl, and not both. Or pass --everything.")
        releases = dict.fromkeys(_release_run_by(ownership, each) or each for each in named)
        return [of_release(ownership, each) for each in releases]
    if request.project or request.service_account:
        raise CannotTell(
            "--project and --service-account are for a release. Leave them out for plain manifests."
        )
    return [_of_objects(survey, request, next(iter(owners), None))]


def of_release(ownership: Ownership, owner: OwnerId) -> Subject:
    release = ownership.records.releases.get(owner)
    objects, name = candidates.objects_of_release(ownership, owner), owner.name.rpartition("/")[2]
    return Subject(objects, release.namespace if release else "", name, owner=owner)


def application_of(meta: ObjectMeta) -> str:
    return next(filter(None, map(meta.labels.get, _APP_LABELS)), meta.id.name)


def _release_run_by(ownership: Ownership, owner: OwnerId) -> OwnerId | None:
    return next(
        (hold.through for _, hold in ownership.holdings(owner) if candidates.is_superseded(hold)), None
    )


def _of_objects(survey: Survey, request: Request, owner: OwnerId | None) -> Subject:
    ownership, namespaces = survey.ownership, request.namespaces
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
    namespace = "".join(places) or namespace_of(objects[0])
    name = application_of(ownership.objects[objects[0]]) if workloads else namespace or "cluster"
    subject = Subject(objects, namespace, name, "app" if workloads else "manifests", left_out=tuple(free))
    if request.with_companions:
        return replace(
            subject, objects=[*objects[: len(first)], *sorted([*objects[len(first) :], *free])], left_out=()
        )
    return subject


def bodies_of(survey: Survey, objects: list[ObjectId]) -> list[Json]:
    bodies = survey.client.each(survey.get, objects)
    if gone := [each for each, body in zip(objects, bodies, strict=True) if not body]:
        raise CannotTell(f"{some(gone)} was deleted a moment ago. Run the command again.")
    return list(filter(None, bodies))


def unadoptable(survey: Survey, subject: Subject, gitops: GitOps) -> Iterator[Fault]:
    owner, ownership = subject.owner, survey.ownership
    if owner and owner not in ownership.records.releases:
        yield Fault(f"{owner} is no release of Helm or Tiller, and what it holds is left alone.")
        return
    for identity in subject.objects:
        verdict = candidates.judge(ownership, identity)
        if verdict.standing != ("released" if owner else "free"):
            yield Fault(f"{identity} {verdict.cause}.", [identity])
    for runner in (each for each in predecessors(survey, subject) if each.tool not in gitops.succeeds):
        yield Fault(f"{runner} runs {owner}, and only a later version of that tool can go on with it.")


def predecessors(survey: Survey, subject: Subject) -> list[OwnerId]:
    holds = (hold for each in subject.objects for hold in survey.ownership.holds_on(each))
    return sorted({hold.owner for hold in holds if candidates.is_superseded(hold)})


def managed_otherwise(survey: Survey, subject: Subject) -> Iterator[Fault]:
    for identity in subject.objects:
        if managers := candidates.other_managers(survey.ownership, identity):
            yield Fault(f"{identity} is managed by {some(managers)}, which may delete it.", [identity])


def held_unseen(survey: Survey, subject: Subject) -> Iterator[Fault]:
    for identity in subject.objects:
        for hold in survey.ownership.holds_on(identity):
            if hold.is_unrecorded:
                yield Fault(f"{identity} may be held by {hold.owner}. {hold.cause}", [identity])
