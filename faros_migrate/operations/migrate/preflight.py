"""Finds everything that would doom a migration, all at once."""

from collections.abc import Callable, Collection, Iterator

from faros_migrate.faros.installation import Installation
from faros_migrate.faros.preflight import access, controllers, tracks
from faros_migrate.faros.preflight.given import PreflightInput
from faros_migrate.faros.preflight.probe import Probe
from faros_migrate.faros.track_ownership import TrackOwnership
from faros_migrate.operations.migrate import controller_checks, track_checks
from faros_migrate.operations.migrate.git.checks import with_checkout_in_mind
from faros_migrate.operations.migrate.notices import warning
from faros_migrate.operations.migrate.plan import MigrationPlan
from faros_migrate.runs.notices import Objection, add_objections

_Check = Callable[[PreflightInput[MigrationPlan]], Iterator[Objection]]


def _limits_of_dumps(given: PreflightInput[MigrationPlan]) -> Iterator[Objection]:
    """What did the dumps behind a plan leave out?"""
    installation = given.ownership.installation
    snapshot = installation.snapshot
    if snapshot.live:
        return
    for gap in (*snapshot.gaps, *installation.dumped_records.gaps):
        yield warning("not-checked", f"{gap.resource}: {gap.reason}", [], "")
    for note in snapshot.notes:
        yield warning("about-dumps", note, [], "")


_ALWAYS: tuple[_Check, ...] = (controllers.presence, tracks.collector, _limits_of_dumps)
"""These can show that a cluster with nothing to do only seems so."""
_WITH_STEPS: tuple[_Check, ...] = (
    access.permissions,
    controller_checks.versions,
    controllers.interference,
    tracks.health,
    controller_checks.deploy_keys,
    controller_checks.keys_of_proposed_tracks,
    track_checks.double_claims,
    track_checks.managed_from_git,
    track_checks.competition,
    track_checks.service,
    track_checks.awakening,
    track_checks.objects,
    tracks.finalizers,
)


def examine(
    plan: MigrationPlan, installation: Installation, probe: Probe | None, stranded: Collection[str] = ()
) -> None:
    """Adds the blockers and warnings to the plan."""
    given = PreflightInput(plan, TrackOwnership(installation, stranded), probe)
    for check in (*_ALWAYS, *_WITH_STEPS) if plan.steps else (*_ALWAYS, track_checks.competition):
        add_objections(plan, with_checkout_in_mind(plan, check(given)))
