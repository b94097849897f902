"""The verdict on one object that an owner applies."""

from functools import lru_cache

from faros_migrate.changes.cascade import Forecast
from faros_migrate.changes.preview.verdicts import Previewed, Verdict
from faros_migrate.changes.rendered import Wanted
from faros_migrate.changes.trial import Trial
from faros_migrate.manifests.differences import changes
from faros_migrate.manifests.disclosure import Disclosure
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.owners.inventory import OwnerClaim, as_claim
from faros_migrate.owners.ownership import Ownership
from faros_migrate.releases import metadata as helm
from faros_migrate.tools import generated
from faros_migrate.tools.base import Applier
from faros_migrate.tools.holds import MOVING_TO, Hold, OwnerId
from namespacecheck.text import some


def judge(wanted: Wanted, trial: Trial, forecast: Forecast, disclosure: Disclosure) -> Previewed:
    to, live, outcome = trial.to, trial.live, trial.outcome
    faults = f"It has {some(outcome.faults)}." if outcome.faults else ""
    entry = Previewed(object=wanted.id, verdict="creates", file=wanted.file, caveats=tuple(outcome.caveats))
    entry.failure = "" if outcome.recreates else outcome.refusal or faults
    entry.hook, entry.previewed = bool(trial.hook), outcome.synced is not None
    entry.encrypted = tuple(outcome.encrypted)
    if not live:
        return entry
    meta, ownership = ObjectMeta.of(live), forecast.ownership
    holds = forecast.claims(meta.id)
    entry.object, entry.claims = ownership.objects.get(meta.id, meta).id, _claims(*holds)
    own = [hold for hold in holds if to.is_behind(hold)]
    is_updated = to.follows == "by comparing" or to.replaces_definitions
    if trial.skipped or (own and all(hold.role == "installed" for hold in own) and not is_updated):
        entry.verdict, entry.failure, entry.caveats, entry.previewed = "keeps", "", (), True
        entry.cause = f"{to.title} leaves it as it is: {trial.skipped or 'it only ever creates it'}."
        return entry

    rivals = [hold for hold in holds if hold.contends and hold not in own and not hold.is_by_hand]
    # One that compares lists an object before it has ever applied it.
    is_hook = trial.hook or any(hold.role == "hook" for hold in own)
    is_only_listed = to.follows == "by comparing" and not (is_hook or _has_applied(to.id, meta, ownership))
    is_promised = _is_promised(meta, to)
    is_own = (bool(own) and not is_only_listed) or is_promised
    if is_promised:
        rivals = [hold for hold in rivals if not _has_let_go(hold, meta, ownership)]
    entry.taken_from = tuple(str(hold.owner) for hold in rivals)
    entry.verdict, entry.cause = _verdict(meta, holds, rivals, is_own=is_own)
    entry.changes_owner = not is_own or entry.verdict == "takes"
    entry.changes = changes(live, outcome.synced, disclosure) if outcome.synced else []
    if trial.hook:
        # Nothing records a hook's run but the hook itself, which is made to be thrown away.
        entry.changes_owner = bool(rivals) or not (is_own or to.hook(meta))
        entry.verdict = "deletes" if entry.changes_owner else "creates"
        entry.cause = f"It has {trial.hook}, so the object that is there is deleted when the hook runs."
        if any(hold.role == "applies" for hold in own) and not to.hook(meta):
            entry.verdict, entry.cause = _becomes_a_hook(meta, trial)
    elif outcome.recreates:
        entry.verdict, entry.cause = "deletes", f"It is deleted and created again. {outcome.refusal}"
    return entry


@lru_cache(maxsize=1024)
def _claims(*holds: Hold) -> tuple[OwnerClaim, ...]:
    """One copy for all the objects that are held alike."""
    return tuple(map(as_claim, holds))


def _has_applied(owner: OwnerId, meta: ObjectMeta, ownership: Ownership) -> bool:
    """It may have, unless it is known not to."""
    found = ownership.records.owner(owner)
    return not isinstance(found, Applier) or found.has_applied(meta, ownership.holds_on(meta.id)) is not False


def _has_let_go(hold: Hold, meta: ObjectMeta, ownership: Ownership) -> bool:
    """As an Application in a paused transfer: it lists the object, but neither tracks nor can delete it."""
    is_harmless = hold.role == "applies" and hold.removal_deletes is False and not hold.warning
    return is_harmless and not _has_applied(hold.owner, meta, ownership)


def _becomes_a_hook(live: ObjectMeta, trial: Trial) -> tuple[Verdict, str]:
    """To its owner it is an object that was dropped, whenever the hook runs."""
    if replaces_hook(trial):
        return "deletes", "It becomes a hook, so the object that is there is deleted."
    deleted, cause = trial.to.dropped(live)
    return "deletes" if deleted else "keeps", f"It becomes a hook. {cause}"


def _verdict(meta: ObjectMeta, holds: list[Hold], rivals: list[Hold], *, is_own: bool) -> tuple[Verdict, str]:
    if maker := next((str(hold.owner) for hold in rivals if hold.is_generating), ""):
        return "generated", f"It is made by {maker}."
    if parent := generated.generator(meta):
        return "generated", f"It is made from {parent.kind} {parent.name}."
    if generated.is_generated_endpoints(meta):
        return "generated", "It is made from the Service of its name."
    if rivals:
        return "takes", f"It is held by {some(hold.owner for hold in rivals)}."
    if is_own:
        return "keeps", ""
    if promised := meta.annotations.get(MOVING_TO):
        return "adopts", f"A transfer is moving it to {promised}."
    return "adopts", "It was applied by hand." if any(h.is_by_hand for h in holds) else "It has no owner."


def _is_promised(meta: ObjectMeta, to: Applier) -> bool:
    """As it is once it has been transferred, and until the owner's next sync."""
    is_labelled = to.ownership_metadata.get("labels", {}).items() <= meta.labels.items()
    return meta.annotations.get(MOVING_TO) == str(to.id) or (to.is_named_by(meta) and is_labelled)


def replaces_hook(trial: Trial) -> bool:
    """Whether the owner's next apply runs that hook, and deletes the object that is there."""
    hook = ObjectMeta.of(trial.manifest or {})
    if trial.to.release:
        return helm.is_replaced(hook, "upgrade" if trial.to.exists else "install")
    return any(event in hook.annotations[trial.hook].lower() for event in ("sync", "install", "upgrade"))
