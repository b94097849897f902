"""Previews the owners of a checkout together, or renders one of them for a transfer."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from faros_migrate.changes.disclosing import RenderedSecrets
from faros_migrate.changes.merging.inputs import NotedInputs
from faros_migrate.changes.merging.outlook import Outlook, Surroundings
from faros_migrate.changes.merging.walk import Reached, Walk
from faros_migrate.changes.preview.applies import Depth
from faros_migrate.changes.preview.foresight import Foresight
from faros_migrate.changes.preview.verdicts import OwnerState, Preview, State
from faros_migrate.changes.rendered import Rendered
from faros_migrate.engine.progress import Advance, Progress
from faros_migrate.manifests.checkout import Checkout
from faros_migrate.manifests.fields import with_metadata
from faros_migrate.manifests.merge import Merge
from faros_migrate.manifests.metadata import key_of
from faros_migrate.tools.holds import OwnerId
from faros_migrate.tools.records import Records
from faros_migrate.tools.registry import GITOPS
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.errors import CannotTell
from namespacecheck.secrecy.redaction import without_credentials
from namespacecheck.text import count, some


def open_merge(folder: str, base: str | None = None) -> Merge:
    return Merge(Checkout.around(Path(folder), "Give --checkout a clone of the repository."), base)


def foresee_merge(around: Surroundings, only: OwnerId | None, depth: Depth, progress: Progress) -> Preview:
    """With `only`, the others are still followed, since one of them may delete its objects."""
    progress.begin("render", "Render what each owner would apply", 1, 2)
    try:
        outlook, owners = _walked(around, only, progress.advance, is_asked_for=False)
    except BaseException:
        progress.end("stopped")
        raise
    applies = [each.apply for each in owners if each.apply]
    progress.end(
        f"rendered {sum(each.wanted is not None for each in applies):,} of {count(len(owners), 'owner')}"
    )
    applies += [replace(apply, only_drops=True) for each in owners for apply in each.meanwhile]
    for each in applies:
        each.dry_runs = only in (None, each.to.id)
    progress.begin("compare", "Compare that with the cluster", 2, 2)
    foresight = Foresight(around.records, applies, depth, around.secrets, progress.advance)
    try:
        preview = foresight.preview({each.id for each in owners})
    finally:
        progress.end("done")

    known = around.secrets.known()
    preview.gaps = [Gap(gap.resource, known.scrub(gap.reason)) for gap in preview.gaps]
    for entry in (each for each in preview.objects if each.failure or each.is_lost):
        entry.failure, entry.cause = known.scrub(entry.failure), known.scrub(entry.cause)
    gaps = {each.id: _gaps_of(each) for each in owners}
    lost = {key_of(each.object) for each in preview.objects if each.verdict == "deletes"}
    for reached in owners:
        reached.is_removed |= reached.key in lost and reached.key not in outlook.wanted
    shown = [each for each in owners if only in (None, each.id)]
    if only:
        own = {each.key for apply in applies if apply.to.id == only for each in apply.wanted or ()}
        preview.owner = str(only)
        preview.objects = [
            entry
            for entry in preview.objects
            if key_of(entry.object) in own or str(only) in (entry.owner, *(c.owner for c in entry.claims))
        ]
    inputs = NotedInputs(outlook)
    general = [gap for gitops in GITOPS.values() for gap in gitops.unrendered(inputs)]
    behind = "The checkout may lack some of its commits. Fetch the whole history, and merge or rebase."
    general += [Gap(name, behind) for name in around.merge.behind]
    bearing = _with_ancestors(shown, owners)
    preview.gaps = sorted({*preview.gaps, *general, *(gap for each in bearing for gap in gaps[each.id])})
    preview.complete = not preview.gaps
    preview.notes = sorted(
        {*preview.notes, *around.merge.notes, *(note for each in shown for note in _notes_of(each))}
    )
    preview.owners = [
        OwnerState(str(each.id), _state(each, gaps[each.id], foresight.changed, depth)) for each in shown
    ]
    return preview


def render_owner(
    records: Records, folder: str, owner: OwnerId, flags: Sequence[str], secrets: RenderedSecrets
) -> Rendered:
    """Returns what it applies, with its own labels, which show that none of its steps is still to come."""
    _, owners = _walked(
        Surroundings(records, open_merge(folder), flags, secrets), owner, lambda *_: None, is_asked_for=True
    )
    (reached,) = (each for each in owners if each.id == owner)
    if reached.inputs.doubts or not (reached.apply and reached.apply.wanted is not None):
        cause = reached.failure or some(reached.inputs.doubts) or "The merge removes it."
        raise CannotTell(f"What {owner} would apply from {folder} is not known. {cause}")
    labels = reached.apply.to.own_labels
    return [(each.file, with_metadata(each.manifest, "labels", labels)) for each in reached.apply.wanted]


def _walked(
    around: Surroundings, only: OwnerId | None, advance: Advance, *, is_asked_for: bool
) -> tuple[Outlook, list[Reached]]:
    merge, before = around.merge, NotedInputs(Outlook(around))
    followed = [place for gitops in GITOPS.values() for place in gitops.followed(before)]
    merge.find_branches(followed)
    walk = Walk(around, advance, only if is_asked_for else None)
    owners = walk.owners()
    if not owners:
        urls = sorted({without_credentials(url) for url, *_ in followed})
        raise CannotTell(
            f"No owner in this cluster follows a branch of {merge.checkout.root}.",
            f"Its remotes are: {some(map(without_credentials, merge.urls)) or 'none'}.",
            f"The cluster reads: {some(urls, 10) or 'no repository'}.",
        )
    if only and only not in (each.id for each in owners):
        raise CannotTell(
            f"The checkout does not feed {only}. It feeds {some((each.id for each in owners), 10)}."
        )
    return walk.outlook, owners


def _gaps_of(owner: Reached) -> list[Gap]:
    reasons = filter(None, (owner.failure, *owner.inputs.doubts))
    return [*(Gap(str(owner.id), reason) for reason in reasons), *owner.inputs.gaps]


def _notes_of(owner: Reached) -> list[str]:
    is_waiting = owner.apply and owner.apply.to.declaration["spec"].get("suspend")
    waits = f"{owner.id} is suspended. It was previewed as it syncs once it is resumed."
    return [*owner.inputs.notes, *[waits] * bool(is_waiting)]


def _with_ancestors(some_owners: list[Reached], owners: list[Reached]) -> list[Reached]:
    keys = {each.key for each in some_owners}
    while parents := {key for each in owners if each.key in keys for key in each.parents} - keys:
        keys |= parents
    return [each for each in owners if each.key in keys]


def _state(owner: Reached, gaps: list[Gap], changed: set[OwnerId], depth: Depth) -> State:
    if gaps:
        return "unknown"
    if owner.is_removed or owner.is_new:
        return "new" if owner.is_new else "removed"
    return "changed" if owner.id in changed or (owner.apply and not depth.dry_runs) else "unchanged"
