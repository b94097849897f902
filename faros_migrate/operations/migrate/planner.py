"""Plans a migration."""

from collections.abc import Collection

import msgspec

from faros_migrate.faros import downtime, flags, tracks
from faros_migrate.faros.controllers import duties_of
from faros_migrate.faros.cut import Cut
from faros_migrate.faros.installation import Installation
from faros_migrate.faros.plan import ALWAYS_COUNTED
from faros_migrate.faros.steps.scale_down import ScaleDown
from faros_migrate.faros.track_ownership import Holding, TrackOwnership
from faros_migrate.operations.migrate import paths, sequence
from faros_migrate.operations.migrate.controller_setups import arrange
from faros_migrate.operations.migrate.git.planning import KeptInGit
from faros_migrate.operations.migrate.plan import MigrationPlan, Options, OwnerChange
from faros_migrate.operations.migrate.replacements import Replacements, choose_replacements
from faros_migrate.runs.plan import read_plan
from faros_migrate.runs.plan_id import plan_id
from namespacecheck.analysis.forecast import forecast
from namespacecheck.analysis.losses import signs_of_loss
from namespacecheck.analysis.rules import check
from namespacecheck.objects import Obj, ObjectId


def plan_migration(
    installation: Installation,
    options: Options,
    stranded: Collection[str] = (),
    qps: float = 0,
    kept: KeptInGit | None = None,
    *,
    bare_tracks: bool = False,
) -> MigrationPlan:
    """The plan, before preflight has added its blockers and warnings."""
    ownership = TrackOwnership(installation, stranded)
    route = paths.choose(ownership, options.path, losing_objects=bool(signs_of_loss(installation.snapshot)))
    moves = route.moves + (kept.further_moves(ownership, route.moves) if kept else [])
    replacements = choose_replacements(ownership, moves, bare=bare_tracks)
    single = route.path == "single-namespace"
    retired = [track.id for track in installation.git_tracks] if single else []
    edits = kept.edits_for(replacements, retired) if kept else None
    if edits and replacements.git_tracks:
        # Otherwise the run would pause a third time, for kubectl.
        options = msgspec.structs.replace(options, create_gittracks=True)
    yielding = {} if single else _yielding(ownership)
    cut = Cut(
        every=retired + sorted(ownership.dangling),
        invalid=[] if single else sorted({*(source.id for source, _ in route.moves), *yielding}),
    )
    findings = check(installation.snapshot)
    plan = MigrationPlan(
        path=route.path,
        reason=route.reason,
        options=options,
        cluster=installation.cluster,
        cluster_git_tracks=replacements.cluster_tracks,
        git_tracks=replacements.git_tracks,
        reused=replacements.reused,
        retired=retired,
        controllers=arrange(ownership, route, replacements, options.faros_image),
        pins=installation.pins(),
        tracked_objects=len(installation.tracked),
        ownership=[
            _transfer(holding, ownership, replacements, yielding, single) for holding in ownership.holdings
        ],
        findings=findings,
        collector=forecast(installation.snapshot, findings, installation.snapshot.minor),
    )
    for controller in plan.controllers:
        # After a rollback that left Faros stopped, only git knows how many replicas it had.
        if kept and controller.before and not controller.before.replicas:
            controller.replicas = kept.replicas.get(controller.key) or controller.replicas
    needs_crd = bool(plan.cluster_git_tracks) or any(
        duties_of(controller.after, {}).cluster_mode != flags.DISABLED for controller in plan.controllers
    )
    install_crd = needs_crd and not installation.crd_installed
    changes_faros = any(controller.before != controller.after for controller in plan.controllers)
    stripped = len(cut.select(installation.tracked))
    if route.moves or ownership.unowned or stripped or changes_faros or install_crd:
        plan.steps = sequence.build(
            plan, cut, replacements.keys, stripped=stripped, install_crd=install_crd, edits=edits
        )
        plan.downtime = downtime.estimate(
            stripped=stripped, adopted=stripped + len(ownership.unowned), qps=qps
        )
    elif installation.controllers:
        plan.reason += " Faros 0.7 is set up to serve the tracks."
    in_git = [edits.branch, edits.controllers, edits.tracks] if edits else []
    plan.id = plan_id(
        plan.pins,
        plan.path,
        plan.cluster_git_tracks,
        plan.git_tracks,
        plan.controllers,
        options,
        *in_git,
        always=ALWAYS_COUNTED,
    )
    return plan


def _yielding(ownership: TrackOwnership) -> dict[ObjectId, Obj]:
    """The ClusterGitTracks that have, or may yet take, a GitTrack's namespaced objects, with that GitTrack.

    Under ExcludeNamespaced they would no longer update those, but would still delete one whose file moves.
    """
    holders = {holding.track.id for holding in ownership.holdings if holding.namespace}
    greedy = any(c.duties.cluster_mode == flags.INCLUDE for c in ownership.installation.controllers)
    return {
        replacement: sources[0]
        for replacement, sources in ownership.twins().items()
        if greedy or replacement in holders
    }


def _transfer(
    holding: Holding,
    ownership: TrackOwnership,
    replacements: Replacements,
    yielding: dict[ObjectId, Obj],
    single: bool,
) -> OwnerChange:
    track, place = holding.track, "" if single else holding.namespace
    source = yielding.get(track.id, track) if place else track
    moves = holding.misplaced or source is not track or (single and bool(track.id.namespace))
    existing = ownership.replacement(source, place) if moves else None
    return OwnerChange(
        namespace=holding.namespace,
        count=len(holding.owned) + len(holding.unowned),
        before=track.id,
        after=replacements.of.get((source.id, place), (existing or source).id),
        invalid=len(holding.owned) if holding.misplaced else 0,
        stripped=len(holding.owned) if moves else 0,
    )


def outgrown(plan: MigrationPlan, installation: Installation) -> list[str]:
    """What the objects need, now that Faros is stopped, that the plan does not provide."""
    ownership = TrackOwnership(installation)
    step = plan.step(ScaleDown)
    cut = step.cut if step else Cut()
    covered = {track.uid for track in (*cut.every, *cut.invalid)}
    planned = {
        (ObjectId.of(manifest).namespace, tracks.spec_key(manifest["spec"]))
        for manifest in (*plan.cluster_git_tracks, *plan.git_tracks)
    }
    single = plan.path == "single-namespace"
    needs = [
        f"{track.id} is new" for track in installation.git_tracks if single and track.id.uid not in covered
    ]
    for holding in ownership.holdings:
        source, place = holding.track, "" if single else holding.namespace
        if not holding.owned or not (holding.misplaced or (single and source.id.namespace)):
            continue
        provided = planned.intersection(ownership.replacement_places(source, place)) or ownership.replacement(
            source, place
        )
        if source.id.uid not in covered or not provided:
            needs.append(f"{source.id} owns {holding.owned[0].id}, for which the plan has no track")
    return needs


def amend(plan: MigrationPlan, options: Options, image: str | None = None) -> MigrationPlan:
    """The plan of a run under way, with the options that may still change."""
    amended = read_plan(msgspec.json.decode(msgspec.json.encode(plan)), MigrationPlan)
    amended.options = options
    if image:
        for controller in amended.controllers:
            controller.image = image
            pod = controller.manifest["spec"]["template"]["spec"] if controller.manifest else {}
            for container in pod.get("containers", []):
                if container["name"] == controller.container:
                    container["image"] = image
    amended.steps = sequence.with_options(amended)
    return amended
