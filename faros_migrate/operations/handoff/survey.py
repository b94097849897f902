"""Gathers the facts for a hand-over. Its only writes are dry runs."""

import base64
import tempfile
from pathlib import Path

import msgspec
from msgspec.structs import replace

from faros_migrate.engine.files import unwritable
from faros_migrate.faros import tracks
from faros_migrate.faros.controllers import Controller
from faros_migrate.faros.installation import Installation
from faros_migrate.faros.plan import as_planned
from faros_migrate.faros.survey import get_controller
from faros_migrate.manifests import fields
from faros_migrate.manifests.checkout import files_in
from faros_migrate.operations.handoff import selection
from faros_migrate.operations.handoff.checkout import read_as_faros, read_checkout
from faros_migrate.operations.handoff.facts import Facts, Folder, Subject
from faros_migrate.operations.handoff.plan import HandoffPlan, Request
from faros_migrate.runs.history import History
from faros_migrate.takeover.disclosing import SecretsBeside
from faros_migrate.takeover.new_owner import read_tools
from faros_migrate.takeover.preview import preview
from faros_migrate.tools import manifests, sources
from faros_migrate.tools.marks import Marks, key_of
from faros_migrate.tools.records import Records
from faros_migrate.tools.target import Owner
from faros_migrate.tools.targets import TARGETS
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
    discovery, records = read_tools(client)
    served = discovery.served
    subjects, unreadable = read_subjects(client, tracked, served)
    target, declared = TARGETS[owner.tool], read_declaration(client, owner, served, records)
    facts = Facts(
        request,
        owner,
        chosen,
        subjects,
        unreadable,
        records,
        {resource.group_kind for resource in served},
        owner_has_namespace=bool(client.get(NAMESPACE, "", owner.namespace)),
        namesakes=target.progress(owner, declared, records, ()).existing,
        in_out=files_in(Path(request.out)) if Path(request.out).exists() else {},
    )
    if request.checkout:
        _read_folder(facts, served)
    for subject in subjects:
        found = (
            facts.by_new_owner.objects.get(key_of(subject.id))
            if facts.by_new_owner
            else ("", subject.manifest)
        )
        subject.wanted = found[1] if found else None

    def look(subject: Subject) -> None:
        subject.live, subject.outcome = preview(client, subject.resource, subject.id, subject.wanted, owner)
        reasons = (target.skips(Marks.of(body)) for body in (subject.wanted, subject.live) if body)
        if reason := next(filter(None, reasons), ""):
            subject.wanted, subject.skipped = None, reason

    client.each(look, subjects)
    beside = SecretsBeside(client, (each.id for each in subjects))
    read = (body for each in subjects for body in (each.manifest, each.live))
    facts.disclosure = beside.disclosure(read, show_values=request.show_values)
    facts.secrets = [] if target.git else beside.if_readable()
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
                (document,) = manifests.documents(base64.b64decode(data), manifests.FAROS, "data.json")
                (manifest,) = manifests.objects_in(document)
            except (KeyError, TypeError, ValueError, manifests.Unreadable):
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


def read_declaration(client: Client, owner: Owner, served: list[Resource], records: Records) -> list[Json]:
    """The objects under the new owner's name. What cannot be read becomes a gap in the records."""
    git = TARGETS[owner.tool].git
    found = []
    for kind in git.kinds if git else ():
        resource = next((resource for resource in served if resource.group_kind == kind), None)
        try:
            if resource and (body := client.get(resource, owner.namespace, owner.name)):
                found.append(body)
        except ApiError as error:
            records.gaps.append(Gap(str(resource), str(error)))
    return found


def _read_folder(facts: Facts, served: list[Resource]) -> None:
    git = TARGETS[facts.owner.tool].git
    spec = tracks.spec_of(facts.tracks[0])
    folder = sources.folder_of(spec)
    facts.checkout = read_checkout(Path(facts.request.checkout), str(spec.get("reference", "")), folder)
    cluster_scoped = {resource.group_kind for resource in served if not resource.namespaced}
    facts.by_faros = Folder.of(read_as_faros(facts.checkout.contents, folder), cluster_scoped)
    if git:
        facts.by_new_owner = Folder.of(git.read(facts.checkout.contents, folder), cluster_scoped)


def with_present_controllers(client: Client, history: History) -> HandoffPlan:
    """A pause may last days. Once Faros is back, a resume must not undo an upgrade or a removal of it."""
    plan = history.plan_as(HandoffPlan)
    if not history.run.journal.has("done", "start-faros"):
        return plan
    bodies = ((planned, get_controller(client, planned.key)) for planned in plan.controllers)
    present = [Controller(body, planned.container) for planned, body in bodies if body]
    controllers = [as_planned(live, live.setup, held=True) for live in present]
    return replace(plan, controllers=controllers)
