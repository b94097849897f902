"""Gathers the facts for a hand-over. Its only writes are dry runs."""

import base64
import tempfile
from pathlib import Path

import msgspec
from msgspec.structs import replace

from faros_migrate.changes.disclosing import SecretsBeside
from faros_migrate.changes.trial import try_out
from faros_migrate.engine.files import unwritable
from faros_migrate.faros import tracks
from faros_migrate.faros.installation import Installation
from faros_migrate.faros.plan import as_planned
from faros_migrate.faros.planned_controllers import present_controllers
from faros_migrate.manifests import dialects, fields
from faros_migrate.manifests.checkout import Checkout, files_in
from faros_migrate.manifests.metadata import key_of
from faros_migrate.operations.handoff import selection
from faros_migrate.operations.handoff.checkout import read_as_faros, reference_in
from faros_migrate.operations.handoff.facts import Facts, Folder, Subject
from faros_migrate.operations.handoff.plan import HandoffPlan, Placement, Request
from faros_migrate.owners.survey import read_records
from faros_migrate.runs.history import History
from faros_migrate.tools.records import Records
from namespacecheck import faros
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import ApiError
from namespacecheck.kube.resource import NAMESPACE, Resource
from namespacecheck.objects import Json, Obj, ObjectId


def gather(client: Client, installation: Installation, request: Request) -> Facts:
    _try_writing(Path(request.out))
    chosen = selection.chosen_tracks(installation, request.track)
    tracked = selection.held_by(installation, (track.id for track in chosen))
    owner = selection.new_owner(request, chosen[0].id, tracked)
    records = read_records(client)
    reader, to = records.evidence.reader, owner.applier(records)
    subjects, unreadable = read_subjects(client, tracked, reader.served)
    facts = Facts(
        request,
        owner,
        chosen,
        subjects,
        unreadable,
        records,
        to,
        owner_has_namespace=bool(client.get(NAMESPACE, "", owner.namespace)),
        namesakes=_namesakes(owner, records) + [f"Helm release {owner.path}"] * (to.id in records.releases),
        in_out=files_in(Path(request.out)) if Path(request.out).exists() else {},
    )
    if request.checkout:
        _read_folder(facts, reader.served)

    def look(subject: Subject) -> None:
        folder = facts.by_new_owner
        found = folder.objects.get(key_of(subject.id)) if folder else ("", subject.manifest)
        subject.trial = try_out(to, subject.id, found[1] if found else None)

    client.each(look, subjects)
    beside = SecretsBeside(client, (each.id for each in subjects))
    read = (body for each in subjects for body in (each.manifest, each.live))
    facts.disclosure = beside.disclosure(read, show_values=request.show_values)
    facts.secrets = [] if owner.gitops else beside.if_readable()
    return facts


def _try_writing(out: Path) -> None:
    """The files are written while Faros is down, which is too late to learn that they cannot be."""
    with unwritable(out):
        nearest = next(folder for folder in (out, *out.parents) if folder.exists())
        tempfile.TemporaryFile(dir=nearest).close()


def read_subjects(
    client: Client, tracked: list[Obj], served: list[Resource]
) -> tuple[list[Subject], dict[ObjectId, str]]:
    """The manifest in each tracked object, and why some cannot be had."""
    uids = {obj.id.uid for obj in tracked}
    resources = {(resource.api_version, resource.kind): resource for resource in served}

    def listed(place: tuple[str, str]) -> list[Json]:
        kind, namespace = place
        return client.bodies(faros.BY_KIND[kind], lambda o: o["metadata"]["uid"] in uids, namespace=namespace)

    subjects, unreadable = [], {}
    for bodies in client.each(listed, sorted({(obj.id.kind, obj.id.namespace) for obj in tracked})):
        for body in bodies:
            identity = ObjectId.of(body)
            try:
                data = msgspec.convert(body["spec"]["data"], str)
                (document,) = dialects.documents(base64.b64decode(data), dialects.FAROS, "data.json")
                (manifest,) = dialects.objects_in(document)
            except (KeyError, TypeError, ValueError, dialects.Unreadable):
                unreadable[identity] = "its spec.data is not one manifest"
                continue
            if resource := resources.get((manifest["apiVersion"], manifest["kind"])):
                subjects.append(
                    Subject(identity, resource, fields.cleaned(manifest, namespaced=resource.namespaced))
                )
            else:
                unreadable[identity] = (
                    f"the server does not serve {manifest['kind']} at {manifest['apiVersion']}"
                )
    return sorted(subjects, key=lambda subject: subject.tracked), unreadable


def _namesakes(owner: Placement, records: Records) -> list[str]:
    """The objects that the declaration would overwrite. What cannot be read becomes a gap in the records."""
    found, reader = [], records.evidence.reader
    for kind in owner.gitops.kinds if owner.gitops else ():
        try:
            if body := reader.get(kind, owner.namespace, owner.name):
                found.append(str(ObjectId.of(body)))
        except ApiError as error:
            records.gaps.append(Gap(str(reader.preferred[kind]), str(error)))
    return found


def _read_folder(facts: Facts, served: list[Resource]) -> None:
    checkout, folder = Checkout(Path(facts.request.checkout)), tracks.folder_of(facts.tracks[0])
    facts.reference = reference_in(
        checkout, str(tracks.spec_of(facts.tracks[0]).get("reference", "")), folder
    )
    cluster_scoped = {resource.group_kind for resource in served if not resource.namespaced}
    facts.by_faros = Folder.of(read_as_faros(checkout.contents, folder), cluster_scoped)
    if gitops := facts.owner.gitops:
        facts.by_new_owner = Folder.of(gitops.read(checkout.contents, folder), cluster_scoped)


def with_present_controllers(client: Client, history: History) -> HandoffPlan:
    """A pause may last days. Once Faros is back, a resume must not undo an upgrade or a removal of it."""
    plan = history.plan_as(HandoffPlan)
    if not history.run.journal.has("done", "start-faros"):
        return plan
    present = present_controllers(client, plan).values()
    controllers = [as_planned(live, live.setup, held=True) for live in present]
    return replace(plan, controllers=controllers)
