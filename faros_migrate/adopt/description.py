"""The document of an adoption, which is also the description of its merge request."""

from typing import Any

import msgspec

from faros_migrate.adopt import external_secrets
from faros_migrate.adopt.commands import Commands
from faros_migrate.adopt.files import File, Files
from faros_migrate.adopt.notices import Check
from faros_migrate.adopt.proposal import Adopting, Difference
from faros_migrate.adopt.selection import Subject
from faros_migrate.manifests.folders import apply_words
from faros_migrate.owners.names import as_words
from faros_migrate.runs.plan import Notice
from namespacecheck.objects import ObjectId
from namespacecheck.secrecy.rule import leaves
from namespacecheck.text import MASK, count, shell, some

_CHANGING = ("would-change", "would-create", "autoscaled", "hook-replaces")
_BEGIN_THE_CUT_OVER = (
    "Begin the cut-over, with the command at the end of this page. It prepares the objects for their new "
    "owner, and pauses with exit code 3."
)
_OF_A_RELEASE = "It accepts no-manifests because the step before has rendered the chart and previewed that."
_OF_MANIFESTS = "Before that, it previews the file once more."
_OF_BUILD_STEPS = (
    " It accepts preview-failed because it cannot follow the owner's build, which the step before has run."
)


class Held(msgspec.Struct):
    """A value, or a file of a vendored chart, that is kept out of git."""

    field: str
    why: str


class Adoption(msgspec.Struct, kw_only=True, rename="camel"):
    source: str
    subject: str
    to: str
    objects: list[ObjectId]
    summary: str = ""
    owner: str = ""
    """Who is going to hold the objects."""
    written: bool = False
    files: list[File] = []
    checks: list[Check] = []
    blockers: list[Notice] = []
    warnings: list[Notice] = []
    differences: list[Difference] = []
    withheld: list[Held] = []
    hooks: list[ObjectId] = []
    secrets: list[ObjectId] = []
    """Those that the declarations need, and that are not in git."""
    before_merge: list[str] = []
    after_merge: list[str] = []
    way_back: list[str] = []
    cut_over: list[str] = []
    """Commands."""


def add_findings(adoption: Adoption, adopting: Adopting) -> None:
    """Other programs' messages and live values are among them, so each is searched for what is withheld."""
    findings, scrub = adopting.findings, adopting.withheld.scrub

    def scrubbed(value: Any) -> Any:
        return (
            MASK
            if isinstance(value, str | list | dict)
            and any(adopting.withheld.has_any_of(text) for _, text in leaves(value))
            else value
        )

    adoption.withheld = [Held(*each) for each in adopting.withheld.held.items()]
    adoption.checks, adoption.differences = findings.checks, adopting.differences
    adoption.blockers, adoption.warnings = findings.blockers, findings.warnings
    for finding in (*adoption.checks, *adoption.blockers, *adoption.warnings):
        finding.message = scrub(finding.message)  # type: ignore[attr-defined]
    for difference in adoption.differences:
        difference.rendered, difference.live = scrubbed(difference.rendered), scrubbed(difference.live)


def add_instructions(adoption: Adoption, subject: Subject, files: Files) -> None:
    adopting, place, proposal = files.adopting, files.place, files.proposal
    gitops, release = adopting.gitops, proposal.release
    declared = proposal.declarations[0] if release else None
    what = f"{count(len(proposal.declarations), 'object')} as plain manifests"
    if release:
        chart = f"{release.chart_name} {release.chart_version}"
        what = (
            f"the release {release.name} of the namespace {release.namespace} (revision "
            f"{release.revision.number}, chart {chart}) as {ObjectId.of(proposal.declarations[0])}"
        )
    adoption.summary = (
        f"This puts into git what is in the cluster already: it declares {what}. "
        f"{ObjectId.of(place.applied_folder.declaration)} applies it from the branch {place.branch}."
    )
    adoption.owner, adoption.files, adoption.hooks = str(proposal.owner), files.listed(), proposal.hooks
    adoption.secrets = [ObjectId.of(secret) for secret in proposal.secrets]
    commands = Commands(adopting.invocation, adopting.request, place.checkout, adopting.folder)
    adoption.cut_over, beginning = _cut_over(subject, files, commands)
    adoption.before_merge = [
        *commands.legend(),
        *_supply_secrets(files, commands),
        f"Commit the files, and open a merge request for the branch {place.branch}.",
        "Just before the merge, check that the cluster has not moved on. This must find every file "
        f"unchanged: `{commands.again()}`",
        *beginning,
        "Merge.",
    ]
    changing = [check.id for check in adopting.findings.checks if not check.ok and check.id in _CHANGING]
    adoption.after_merge = [
        *gitops.first_sync(place.applied_folder, release),
        *[f"The hooks {some(proposal.hooks, 20)} run."] * bool(proposal.hooks),
        f"Expect the changes that were accepted, which the warnings name: {some(changing)}."
        if changing
        else "No spec changes, and no pod is replaced.",
        *["Run the cut-over command again. It verifies the objects, and retires any left-over record."]
        * bool(adoption.cut_over),
    ]
    adoption.way_back = [
        f"Before the merge, run `{commands.invocation.suggest('rollback')}` if you have begun the cut-over.",
        "Once it is merged, revert it. That deletes nothing: each declaration is marked not to be pruned.",
        *gitops.way_back(declared, release.hooks if release else [], commands.invocation.cluster_flags),
    ]


def _supply_secrets(files: Files, commands: Commands) -> list[str]:
    request, secrets = files.adopting.request, [ObjectId.of(each) for each in files.proposal.secrets]
    if not secrets:
        return []
    out = commands.secrets_file
    steps = (
        [] if request.secrets_out else [f"Run this again with --secrets-out {out}, to get {some(secrets)}."]
    )
    if request.secret_store:
        keys = some(map(external_secrets.remote_key, secrets), len(secrets))
        store = " ".join(request.secret_store)
        return [
            *steps,
            f"Put the keys of each Secret in {out} into {store}, under {keys}. Then delete the file.",
        ]
    if files.proposal.release:
        # `kubectl apply` alone would copy the data into an annotation.
        words = *apply_words(out), "--server-side", *commands.invocation.cluster_flags
        steps.append(f"Create {some(secrets)}: `{shell('kubectl', *words)}`")
    return [*steps, f"Keep what {out} has with your other secrets: git cannot create it again."]


def _cut_over(subject: Subject, files: Files, commands: Commands) -> tuple[list[str], list[str]]:
    """The command, and the step that begins it."""
    adopting, proposal = files.adopting, files.proposal
    if not proposal.declarations:
        return [], []
    if proposal.release:
        # The file has no manifests of the objects, and a render would have the Secrets.
        moved, options, step = [str(subject.owner)], ["--accept", "no-manifests"], _OF_A_RELEASE
    else:
        moved = as_words([ObjectId.of(manifest) for manifest in proposal.declarations])
        options, step = ["--manifests", commands.in_checkout(files.place.file)], _OF_MANIFESTS
        to = adopting.applier(files.place.applied_folder, None)
        if not all(map(to.is_as_applied, files.declared[files.place.file])):
            options += "--accept", "preview-failed"
            step += _OF_BUILD_STEPS
        if any(warning.id == "would-change" for warning in adopting.findings.warnings):
            options += "--accept", "difference"
    command = commands.invocation.suggest("transfer", *moved, "--to", str(proposal.owner), *options)
    return [command], [f"{_BEGIN_THE_CUT_OVER} {step}"]
