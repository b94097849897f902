"""Proves by the tool's own builds that the new files give what they declare, and change nothing else."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from faros_migrate.adopt.files import Files, Placed
from faros_migrate.adopt.notices import Fault
from faros_migrate.adopt.proposal import Adopting
from faros_migrate.adopt.side_by_side import side_by_side
from faros_migrate.engine.progress import Advance
from faros_migrate.manifests.checkout import Contents
from faros_migrate.manifests.differences import changes
from faros_migrate.manifests.fields import without_secret_data
from faros_migrate.manifests.metadata import Key, key_of
from faros_migrate.manifests.programs import ProgramFailed
from faros_migrate.manifests.sources import is_under
from faros_migrate.tools.declarations import AppliedFolder
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import excerpt, some


class Builds:
    def __init__(self, adopting: Adopting, files: Files, advance: Advance) -> None:
        self._advance = advance
        self._adopting, self._files, self._place = adopting, files, files.place
        self.faults: dict[Placed, list[Fault]] = defaultdict(list)
        self.rewritten: set[Placed] = set()
        """Those whose manifests the folder's owner would not apply as they are."""
        self._try(files.placed)

    def _try(self, placed: Sequence[Placed]) -> None:
        """Where a build fails, halving finds whose files it fails on."""
        try:
            contents, built = self._built(placed)
        except ProgramFailed as failure:
            known = len(self.faults)
            for half in (placed[: len(placed) // 2], placed[len(placed) // 2 :]) if len(placed) > 1 else ():
                self._try(half)
            for each in placed if len(self.faults) == known else ():
                self.faults[each].append(_fault_of(failure, each))
            return
        unseen = self._adopting.gitops.ignored(self._place.applied_folder, contents)
        found = side_by_side(
            lambda each: [*self._of(each, contents, built, unseen)], placed, "built", self._advance
        )
        self.faults |= {each: faults for each, faults in zip(placed, found, strict=True) if faults}

    def _built(self, placed: Sequence[Placed]) -> tuple[Contents, dict[Key, Json]]:
        place, files = self._place, self._files.contents_of(placed)
        contents, ours = place.checkout.with_files(files), {}
        for each in place.applied_folders:
            if each is place.applied_folder:
                ours = self._build(each, contents)
            elif any(is_under(path, each.path) for path in files):
                self._build(each, contents)
        if lost := [each for each in map(ObjectId.of, place.applied) if key_of(each) not in ours]:
            raise ProgramFailed(f"With the new files, {place.applied_folder.owner} would drop {some(lost)}.")
        declared = {key_of(ObjectId.of(m)) for each in placed for m in each.manifests.values()}
        # What a build has renamed is told of as that, so only manifests that were there before count.
        parked = ours.keys() & place.habits.declared_in.keys() - place.applied_keys - declared
        if woken := sorted(ObjectId.of(ours[key]) for key in parked):
            raise ProgramFailed(
                f"With the new files, {place.applied_folder.owner} would apply {some(woken)} too."
            )
        return contents, ours

    def _build(self, folder: AppliedFolder, contents: Contents) -> dict[Key, Json]:
        try:
            return {key_of(ObjectId.of(obj)): obj for obj in self._adopting.gitops.build(folder, contents)}
        except ProgramFailed as failure:
            raise ProgramFailed(f"With the new files, {folder.owner} fails to build: {failure}") from failure

    def _of(
        self, placed: Placed, contents: Contents, built: dict[Key, Json], unseen: set[str]
    ) -> Iterator[Fault]:
        outer, own = self._place.applied_folder, placed.applied_by
        for path in placed.contents:
            if cause := self._place.checkout.refuses(path) or f"is ignored by {outer.owner}" * (
                path in unseen
            ):
                yield Fault(f"{path} {cause}.", [ObjectId.of(m) for m in [placed.manifests.get(path)] if m])
        try:
            inner = built if own is outer else self._build(own, contents)
        except ProgramFailed as failure:
            yield _fault_of(failure, placed)
            return
        for path, manifest in placed.manifests.items():
            by, objects = (own, inner) if is_under(path, own.path) else (outer, built)
            if how := _rewriting(manifest, objects):
                self.rewritten.add(placed)
                yield Fault(f"{by.owner} would {how}.", [ObjectId.of(manifest)])
            elif objects is not built and key_of(ObjectId.of(manifest)) in built:
                yield Fault(f"{outer.owner} would apply {path} too.", [ObjectId.of(manifest)])


def _fault_of(failure: ProgramFailed, placed: Placed) -> Fault:
    return Fault(excerpt(placed.proposal.adopting.withheld.scrub(str(failure)), 400))


def _rewriting(manifest: Json, built: dict[Key, Json]) -> str:
    """A build masks what is encrypted."""
    identity = ObjectId.of(manifest)
    if not (after := built.get(key_of(identity))):
        return f"leave {identity} out, or give it another name or namespace"
    before, after = without_secret_data(manifest), without_secret_data(after)
    fields = some(change.field for change in changes(before, after)) or "an empty field"
    return f"change {fields} of {identity}" if before != after else ""
