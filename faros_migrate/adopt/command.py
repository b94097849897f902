"""The order of events."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import msgspec

from faros_migrate.adopt import candidates, description, everything, page, selection, unmerged
from faros_migrate.adopt.branch import Branch
from faros_migrate.adopt.commands import Commands
from faros_migrate.adopt.cut_over.plan import CutOverPlan
from faros_migrate.adopt.cut_over.planning import earlier_plan, plan_cut_over
from faros_migrate.adopt.description import Adoption
from faros_migrate.adopt.files import Files
from faros_migrate.adopt.instructions import add_instructions
from faros_migrate.adopt.notices import CannotGoOn, Fault, Findings
from faros_migrate.adopt.placement import Place, find_place, folder_asked_for
from faros_migrate.adopt.proposal import Adopting, Request, Subject
from faros_migrate.adopt.proposing import Proposer
from faros_migrate.adopt.settling import Skipped, settle
from faros_migrate.adopt.survey import Survey
from faros_migrate.engine.ignoring import charts_around
from faros_migrate.manifests.checkout import Checkout
from faros_migrate.owners.names import owners_among, parse_object
from faros_migrate.reports.output import Report
from faros_migrate.reports.progress import open_progress
from faros_migrate.runs import plan_file
from faros_migrate.runs.invocation import Invocation
from faros_migrate.tools.registry import GITOPS
from namespacecheck.errors import CANNOT_TELL, CLEAN, FAILED, CannotTell
from namespacecheck.text import count, some


def list_candidates(invocation: Invocation, namespaces: Sequence[str]) -> Report:
    found = candidates.list_candidates(Survey(invocation.connect(), namespaces), namespaces, invocation)
    return Report(found, page.candidates_page, None, CLEAN if found.complete else CANNOT_TELL)


def adopt(invocation: Invocation, request: Request) -> Report:
    checkout = _checkout(request)
    folder = folder_asked_for(checkout, request.checkout, request.path)
    # The whole cluster, since another installation may be anywhere.
    survey = Survey(invocation.connect())
    # Without these flags, several adoptions may well go into one merge, each with a cut-over of its own.
    is_the_whole_merge = request.everything or request.branch or request.out
    findings = Findings(invocation.accepted | (set() if is_the_whole_merge else {"not-checked"}))
    whole = Adopting(request, invocation, survey, GITOPS[request.to], findings, folder)
    earlier = earlier_plan(request.out) if request.out else None
    subjects = selection.select(survey, request)
    adoption = Adoption(source=survey.ownership.source, subject=_title(request, subjects), to=request.to)
    files, skipped, branch = None, list[Skipped](), None
    with suppress(CannotGoOn):
        place = find_place(whole, checkout)
        if request.branch:
            branch = Branch.of(place, request.branch, with_request=request.open_request)
        if request.everything:
            subjects, adoption.left_alone = everything.select(
                survey, request.namespaces, whole.gitops, place.applied_folder
            )
        files, skipped = _settle(whole, place, subjects)
        _refuse_a_misspelt_secret(files, skipped)
        unmerged.check(whole, files, skipped)
    adoption.objects = [each for subject in subjects for each in subject.objects]
    unseen = (Fault(f"{gap.resource} was not seen: {gap.reason}") for gap in survey.gaps)
    findings.check(
        "not-seen",
        unseen,
        "Another owner or installation may be there. Get the permission to list it, or make sure it is gone.",
    )
    description.add_findings(adoption, whole, files.placed if files else [], skipped)
    if files and files.placed and not whole.findings.blockers:
        description.add_files(adoption, files)
        commands = Commands(invocation, request, checkout, folder)
        add_instructions(adoption, files, commands)
        if not request.dry_run:
            _write(adoption, files, commands, branch, earlier)
    code = CANNOT_TELL if adoption.failure else FAILED if adoption.blockers else CLEAN
    return Report(
        adoption,
        page.adoption_page,
        None,
        code,
        remarks=[f"Error: {adoption.failure}"] * bool(adoption.failure),
    )


def _checkout(request: Request) -> Checkout:
    if not owners_among(request.subjects):  # A misspelt argument should not wait for a survey.
        for word in request.subjects:
            parse_object(word)
    checkout = Checkout.around(request.checkout, "Give --checkout a clone of the repository.")
    if request.secrets_out and request.secrets_out.is_relative_to(checkout.root):
        raise CannotTell(f"--secrets-out {request.secrets_out} is in the checkout. Name a file outside it.")
    if request.secrets_out and charts_around(request.secrets_out.parent):
        raise CannotTell(
            f"--secrets-out {request.secrets_out} is in a chart's folder, so Helm would pack it. "
            "Name a file outside it."
        )
    if request.out and request.out.resolve() == request.secrets_out:
        raise CannotTell("--out and --secrets-out name the same file.")
    if request.out and request.out.is_relative_to(checkout.root) and request.out.suffix in (".yaml", ".yml"):
        raise CannotTell(
            f"In the checkout, {request.out.name} would pass for a manifest. End --out in .json."
        )
    return checkout


def _title(request: Request, subjects: list[Subject]) -> str:
    if request.everything:
        return "everything" + f" in {some(request.namespaces)}" * bool(request.namespaces)
    return some(each.name for each in subjects)


def _settle(whole: Adopting, place: Place, subjects: list[Subject]) -> tuple[Files, list[Skipped]]:
    proposer = Proposer(whole, place, subjects)
    if len(subjects) <= 1:
        return settle(whole, place, subjects, proposer, lambda *_: None)
    progress, outcome = open_progress(), "stopped"
    progress.begin("adopt", f"Render and check {count(len(subjects), 'application')}", 1, 1)
    try:
        files, skipped = settle(whole, place, subjects, proposer, progress.advance)
        outcome = f"{len(files.placed):,} ready, {len(skipped):,} skipped"
        return files, skipped
    finally:
        progress.end(outcome)


def _refuse_a_misspelt_secret(files: Files, skipped: list[Skipped]) -> None:
    """What was blocked early has not been searched, and may be what has the field."""
    everyone = [*(each.proposal.adopting for each in files.placed), *(each.adopting for each in skipped)]
    is_searched = any(check.id == "secret-in-file" for each in everyone for check in each.findings.checks)
    if is_searched and (unmatched := set.intersection(*(each.withheld.unmatched for each in everyone))):
        raise CannotTell(
            f"This adoption has no value, field or file {some(sorted(unmatched))} to keep secret.",
            "No file was written. Spell it as a path, such as auth.token or data.app.conf.",
        )


def _write(
    adoption: Adoption, files: Files, commands: Commands, branch: Branch | None, earlier: CutOverPlan | None
) -> None:
    if out := commands.request.out:
        plan_file.write(out, plan_cut_over(files, earlier))
    if branch:
        branch.switch()
    files.write()
    adoption.written = True
    if not branch:
        return
    what = (
        description.contents_of(files)
        if commands.request.everything or adoption.skipped
        else adoption.subject
    )
    title = f"Adopt {what} into {GITOPS[adoption.to].applier.title}"
    adoption.branch = branch.name
    try:
        adoption.commit = branch.commit(files.contents, f"{title}\n\n{adoption.summary}")
        if branch.forge and adoption.risk:
            labels = ["faros-migrate", f"risk-{adoption.risk.level}"]
            adoption.request = branch.open_request(title[:200], _body(adoption, files, commands), labels)
    except CannotTell as error:
        adoption.before_merge, adoption.cut_over = [], []
        adoption.failure = (
            f"{str(error).removesuffix('.')}. The branch {branch.name} stays, with the files. "
            f"Mend the cause, and go on with: `{commands.again()}{' --open-request' * bool(branch.forge)}`"
        )


def _body(adoption: Adoption, files: Files, commands: Commands) -> str:
    """For other people, so it has no path of this machine."""
    from namespacecheck.pages.markup import render

    shared = msgspec.structs.replace(adoption)
    add_instructions(shared, files, replace(commands, request=replace(commands.request, for_sharing=True)))
    shown = Report(shared, page.adoption_page).as_page("markdown")
    shown.is_comment = True
    return render(shown, "markdown").decode()
