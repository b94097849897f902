"""Proposes each subject, and sets aside what is blocked until the files of the rest pass every check."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from faros_migrate.adopt.builds import Builds
from faros_migrate.adopt.encryption import Encryption
from faros_migrate.adopt.file_checks import FileChecks
from faros_migrate.adopt.files import Files
from faros_migrate.adopt.placement import Place
from faros_migrate.adopt.proposal import Adopting, Proposal, Subject
from faros_migrate.adopt.side_by_side import side_by_side
from faros_migrate.engine.progress import Advance
from faros_migrate.manifests.metadata import key_of
from faros_migrate.runs.plan import Notice


class Skipped(NamedTuple):
    adopting: Adopting
    subject: Subject
    """That of `adopting`, or one of its objects."""
    blockers: list[Notice]


Propose = Callable[[Subject], tuple[Adopting, Proposal | None]]


def settle(
    whole: Adopting, place: Place, subjects: Sequence[Subject], propose: Propose, advance: Advance
) -> tuple[Files, list[Skipped]]:
    encryption, skipped = Encryption(whole, place), list[Skipped]()
    ready: list[Proposal] = []
    apart: set[Proposal] = set()
    order = {each.place: at for at, each in enumerate(subjects)}
    while True:
        tried = side_by_side(propose, subjects, "rendered", advance)
        # What is blocked already has its files checked too, so that one run shows all that is in its way.
        proposals = sorted(
            [*ready, *(each for _, each in tried if each)], key=lambda p: order[p.adopting.subject.place]
        )
        files = _checked(whole, place, proposals, apart, encryption, advance)
        everyone = [*(each.adopting for each in ready), *(adopting for adopting, _ in tried)]
        if not (blocked := [each for each in everyone if each.findings.blockers]):
            return files, skipped
        ready, subjects = [each for each in proposals if not each.adopting.findings.blockers], []
        for adopting in blocked:
            culprits, rest = _divided(adopting)
            skipped += culprits
            subjects += [rest] * bool(rest.objects)


def _checked(
    whole: Adopting,
    place: Place,
    proposals: list[Proposal],
    apart: set[Proposal],
    encryption: Encryption,
    advance: Advance,
) -> Files:
    while True:
        files = Files(place, proposals, apart, encryption)
        if not proposals:
            return files
        builds = Builds(whole, files, advance)
        direct = (each.proposal for each in builds.rewritten if each.applied_by is place.applied_folder)
        if not (more := set(filter(files.owner_of_its_own, direct))):
            break
        apart |= more
    side_by_side(
        lambda each: FileChecks(files, each).make(encryption, builds.faults.get(each, [])),
        files.placed,
        "checked",
        advance,
    )
    return files


def _divided(adopting: Adopting) -> tuple[list[Skipped], Subject]:
    """Objects that were only put together here are skipped one by one, where each blocker names some."""
    subject, blockers = adopting.subject, adopting.findings.blockers
    named = [{key_of(obj) for obj in each.objects} & set(map(key_of, subject.objects)) for each in blockers]
    if not subject.is_divisible:
        return [Skipped(adopting, subject, blockers)], replace(subject, objects=[])
    skipped, rest = [], []
    for obj in subject.objects:
        if its := [
            each for each, keys in zip(blockers, named, strict=True) if key_of(obj) in keys or not keys
        ]:
            skipped.append(Skipped(adopting, replace(subject, objects=[obj]), its))
        else:
            rest.append(obj)
    return skipped, replace(subject, objects=rest)
