"""The order of events."""

from contextlib import suppress

from faros_migrate.adopt import candidates, description, from_objects, from_release, page, selection
from faros_migrate.adopt.description import Adoption
from faros_migrate.adopt.files import Files, file_name
from faros_migrate.adopt.notices import CannotGoOn, Findings
from faros_migrate.adopt.placement import find_place, folder_asked_for
from faros_migrate.adopt.proposal import Adopting, Request
from faros_migrate.adopt.selection import Subject
from faros_migrate.adopt.survey import Survey
from faros_migrate.adopt.withholding import Withheld
from faros_migrate.changes.disclosing import SecretsBeside
from faros_migrate.engine.ignoring import charts_around
from faros_migrate.manifests.checkout import Checkout
from faros_migrate.owners.names import owner_among, parse_object
from faros_migrate.releases.program import find_helm
from faros_migrate.reports.output import Report
from faros_migrate.runs.invocation import Invocation
from faros_migrate.tools.registry import GITOPS
from namespacecheck.errors import CANNOT_TELL, CLEAN, FAILED, CannotTell


def list_candidates(invocation: Invocation, namespace: str | None) -> Report:
    found = candidates.list_candidates(Survey(invocation.connect(), namespace), namespace, invocation)
    return Report(found, page.candidates_page, None, CLEAN if found.complete else CANNOT_TELL)


def adopt(invocation: Invocation, request: Request) -> Report:
    if not owner_among(request.subjects):  # A misspelt argument should not wait for a survey.
        for word in request.subjects:
            parse_object(word)
    checkout = Checkout.around(request.checkout, "Give --checkout a clone of the repository.")
    folder = folder_asked_for(checkout, request.checkout, request.path)
    if request.secrets_out and request.secrets_out.is_relative_to(checkout.root):
        raise CannotTell(f"--secrets-out {request.secrets_out} is in the checkout. Name a file outside it.")
    if request.secrets_out and charts_around(request.secrets_out.parent):
        raise CannotTell(
            f"--secrets-out {request.secrets_out} is in a chart's folder, so Helm would pack it. "
            "Name a file outside it."
        )
    # The whole cluster, since another installation may be anywhere.
    survey = Survey(invocation.connect())
    subject = selection.select(survey, request)
    if not subject.owner and (request.project or request.service_account):
        raise CannotTell(
            "--project and --service-account are for a release. Leave them out for plain manifests."
        )
    findings = Findings(invocation.accepted)
    namespaces = {each.namespace for each in subject.objects}
    withheld = Withheld(request.secret, request.not_secret)
    withheld.allow_secret_names(
        each.name
        for each in survey.ownership.objects
        if each.kind == "Secret" and each.namespace in namespaces
    )
    beside = SecretsBeside(survey.client, subject.objects)
    disclosure = beside.disclosure([], show_values=request.show_values)
    adopting = Adopting(
        request, invocation, survey, GITOPS[request.to], findings, withheld, disclosure, folder
    )
    adoption = Adoption(
        source=survey.ownership.source, subject=subject.name, to=request.to, objects=subject.objects
    )
    files = None
    with suppress(CannotGoOn):
        files = _propose(adopting, subject, checkout, beside)
        files.check()
    findings.check(
        "not-seen",
        selection.unseen(survey, subject),
        "Another owner or installation may be there. Get the permission to list it, or make sure it is gone.",
    )
    if files and not findings.blockers:
        description.add_instructions(adoption, subject, files)
        if not request.dry_run:
            files.write()
            adoption.written = True
    description.add_findings(adoption, adopting)
    return Report(adoption, page.adoption_page, None, FAILED if findings.blockers else CLEAN)


def _propose(adopting: Adopting, subject: Subject, checkout: Checkout, beside: SecretsBeside) -> Files:
    ownership = adopting.survey.ownership
    adopting.findings.require(
        "not-adoptable",
        selection.unadoptable(adopting.survey, subject),
        "`faros-migrate adopt` lists what can be adopted. `faros-migrate transfer` moves what has an owner.",
    )
    adopting.findings.check(
        "other-manager",
        selection.managed_otherwise(adopting.survey, subject),
        "First have it give them up without deleting them. Its labels and annotations are not written.",
    )
    adopting.withheld.learn_secrets(beside.if_readable(), only_credentials=True)
    for identity in subject.objects:
        adopting.withheld.allow([identity.path, *ownership.objects[identity].labels.values()])
    if not subject.owner:
        first = subject.objects[0]
        place = find_place(adopting, checkout, file_name(first.namespace, first.kind, first.name))
        return Files.of(adopting, place, from_objects.propose(adopting, subject, place.applied_folder))
    find_helm()
    release = from_release.read(adopting, subject.owner)
    place = find_place(adopting, checkout, file_name(release.namespace, release.name))
    return Files.of(adopting, place, from_release.propose(adopting, subject, release, place))
