"""The document of an adoption, which is also the description of its merge request."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec

from faros_migrate.adopt.everything import LeftAlone
from faros_migrate.adopt.files import File, Files, Placed
from faros_migrate.adopt.notices import Check, all_checks
from faros_migrate.adopt.proposal import Adopting, Changed, Difference
from faros_migrate.adopt.settling import Skipped
from faros_migrate.runs.plan import Notice
from namespacecheck.objects import ObjectId
from namespacecheck.secrecy.rule import leaves
from namespacecheck.text import MASK, count, some


class Held(msgspec.Struct, omit_defaults=True):
    """A value, or a file of a vendored chart, that git does not get in clear."""

    field: str
    why: str
    subject: str = ""
    """Where there are several."""


class Blocked(msgspec.Struct):
    subject: str
    blockers: list[Notice]


class Application(msgspec.Struct):
    folder: str
    release: str | None
    owner: str
    objects: list[ObjectId]
    after: list[str]
    """The releases whose CRDs it needs."""


class Risk(msgspec.Struct):
    level: Literal["low", "medium", "high"]
    reason: str


class Adoption(msgspec.Struct, kw_only=True, rename="camel"):
    source: str
    subject: str
    to: str
    objects: list[ObjectId] = []
    summary: str = ""
    owner: str = ""
    """Who is going to hold the objects. Of several, the one that applies the folder."""
    written: bool = False
    adopted: list[str] = []
    """Releases, and objects that are in none."""
    skipped: list[Blocked] = []
    left_alone: list[LeftAlone] = []
    applications: list[Application] = []
    risk: Risk | None = None
    files: list[File] = []
    checks: list[Check] = []
    blockers: list[Notice] = []
    warnings: list[Notice] = []
    changes: list[Changed] = []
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
    branch: str | None = None
    commit: str | None = None
    request: str | None = None
    """Its URL."""
    failure: str | None = None
    """Why the commit, the push or the request was not made."""


def add_findings(
    adoption: Adoption, whole: Adopting, placed: Sequence[Placed], skipped: list[Skipped]
) -> None:
    ready = [each.proposal.adopting for each in placed]
    blocked = list({id(each.adopting): each.adopting for each in skipped}.values())
    for adopting in (*ready, *blocked):
        _scrub(adopting)
    shown = ready or blocked
    adoption.skipped = [Blocked(each.subject.name, each.blockers) for each in skipped]
    adoption.blockers = [*whole.findings.blockers, *(n for each in blocked for n in each.findings.blockers)]
    adoption.warnings = [notice for each in (*shown, whole) for notice in each.findings.warnings]
    everyone = (each.findings for each in (whole, *ready, *blocked))
    adoption.checks = all_checks(everyone, [*adoption.blockers, *adoption.warnings])
    adoption.changes = [change for each in (*ready, *blocked) for change in each.changes]
    adoption.differences = [difference for each in shown for difference in each.differences]
    adoption.withheld = [
        Held(*held, each.subject.name * (len(shown) > 1))
        for each in shown
        for held in each.withheld.held.items()
    ]


def _scrub(adopting: Adopting) -> None:
    """Its findings quote other programs and live values, so each is searched for what is withheld."""
    findings, withheld = adopting.findings, adopting.withheld

    def scrubbed(value: Any) -> Any:
        is_text = isinstance(value, str | list | dict)
        return MASK if is_text and any(withheld.has_any_of(text) for _, text in leaves(value)) else value

    for finding in (*findings.checks, *findings.blockers, *findings.warnings):
        finding.message = withheld.scrub(finding.message)  # type: ignore[attr-defined]
    for difference in adopting.differences:
        difference.rendered, difference.live = scrubbed(difference.rendered), scrubbed(difference.live)
    for change in (change for each in adopting.changes for change in each.changes):
        change.live, change.after = scrubbed(change.live), scrubbed(change.after)


def add_files(adoption: Adoption, files: Files) -> None:
    place, proposals = files.place, [each.proposal for each in files.placed]
    in_git = [each for each in files.placed if each.proposal.previews or each.proposal.release]
    adoption.adopted = [name for each in in_git for name in _names(each)]
    adoption.applications = [
        Application(
            each.proposal.adopting.folder_of_subject if place.reads_subfolders else place.folder,
            each.proposal.adopting.subject.name if each.proposal.release else None,
            str(each.owner),
            [seen.id for seen in each.proposal.previews],
            [other.adopting.subject.name for other in each.after],
        )
        for each in in_git
    ]
    owners = {each.owner for each in files.placed}
    adoption.owner = str(owners.pop() if len(owners) == 1 else place.applied_folder.owner)
    adoption.files, adoption.hooks = files.listed(), [hook for each in proposals for hook in each.hooks]
    outside = (
        ObjectId.of(secret) for each in proposals if not each.adopting.encrypts for secret in each.secrets
    )
    adoption.secrets, adoption.risk = list(dict.fromkeys(outside)), _risk(adoption)
    what = contents_of(files)
    if len(proposals) == 1 and (release := proposals[0].release):
        what = (
            f"the release {release.name} of the namespace {release.namespace} (revision "
            f"{release.revision.number}, chart {release.chart_name} {release.chart_version}) as "
            f"{ObjectId.of(proposals[0].declarations[0])}"
        )
    adoption.summary = (
        f"This puts into git what is in the cluster already: it declares {what}. "
        f"{ObjectId.of(place.applied_folder.declaration)} applies it from the branch {place.branch}."
    )


def contents_of(files: Files) -> str:
    releases = sum(bool(each.proposal.release) for each in files.placed)
    objects = sum(len(each.proposal.previews) for each in files.placed if not each.proposal.release)
    parts = [count(releases, "release")] * bool(releases) + [count(objects, "object")] * bool(objects)
    return " and ".join(parts) or "no object"


def _names(placed: Placed) -> list[str]:
    proposal = placed.proposal
    return (
        [proposal.adopting.subject.name] if proposal.release else [str(each.id) for each in proposal.previews]
    )


def _risk(adoption: Adoption) -> Risk:
    """To replace a file is none: the request shows the new one."""
    if accepted := sorted({each.id for each in adoption.warnings if each.acceptable} - {"file-exists"}):
        return Risk("high", f"Checks have failed, and were accepted: {some(accepted, 10)}.")
    if warned := sorted({each.id for each in adoption.warnings} - {"file-exists"}):
        return Risk("medium", f"Every check has passed, with these warnings: {some(warned, 10)}.")
    return Risk("low", "Every check has passed, and no hook runs.")
