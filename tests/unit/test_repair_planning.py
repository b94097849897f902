"""What a repair decides, and that no order of its writes leaves an object worse off."""

import random

import pytest

from faros_migrate.cli.repair import repair as command
from faros_migrate.operations.repair.outlook import Outlook
from faros_migrate.operations.repair.plan import Request
from faros_migrate.operations.repair.planner import plan_repair
from faros_migrate.operations.repair.undoing import inverse, schedule_undoing
from namespacecheck.analysis import rules
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.kube.resource import CONFIG_MAP, SECRET, Resource
from tests.unit.check_objects import make, ref, snapshot_of

ROLE = Resource("rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles", namespaced=False)
SERVED = {"v1": [CONFIG_MAP, SECRET], ROLE.api_version: [ROLE], "v9": []}
OWNER = make("ConfigMap", "a/owner")
GONE = ref(OWNER, name="gone", uid="gone")
DELETING = {"deletionTimestamp": "2026-01-01T00:00:00Z"}


def outlook(bodies, minor=17, hidden=()):
    snapshot = snapshot_of(*bodies, minor=minor, live=True, served=SERVED)
    snapshot.covered |= {each.group_kind for each in (CONFIG_MAP, SECRET, ROLE) if each not in hidden}
    snapshot.gaps = [Gap(str(each), "forbidden") for each in hidden]
    return Outlook(snapshot)


def planned(*bodies, minor=17, hidden=(), backup=(), **request):
    saved = snapshot_of(*backup) if backup else None
    return plan_repair(outlook(bodies, minor, hidden), Request(**request), saved, None)[0]


def decided(plan):
    repairs = {each.object.name: f"{each.action} {each.reason}".strip() for each in plan.repairs}
    return repairs | {each.object.name: f"left {each.reason}" for each in plan.skipped}


def child(*owners, path="a/child", **options):
    return make("ConfigMap", path, *owners, **options)


def test_rule_takes_each_rule_that_is_an_error():
    (option,) = (each for each in command.params if each.name == "rules")
    assert set(option.type.choices) == {
        rule for rule, kind in rules.SEVERITIES.items() if kind == rules.ERROR
    }


def test_a_dead_uid_is_repointed_only_when_that_is_asked_for():
    bodies = OWNER, child(ref(OWNER, uid="earlier"))
    assert decided(planned(*bodies, repoint=True)) == {"child": "repoint"}
    plan = planned(*bodies)
    assert (decided(plan), [each.id for each in plan.warnings]) == ({"child": "strip"}, ["can-repoint"])


@pytest.mark.parametrize(
    ("owner", "reason"),
    [
        (make("ConfigMap", "a/owner", metadata=DELETING), "is being deleted."),
        (make("ConfigMap", "a/owner", GONE), "would still be deleted after the repair."),
        (make("ConfigMap", "a/owner", GONE | {"kind": "Secret"}), "its own owner could not be checked."),
    ],
    ids=["deleting", "doomed", "unverified"],
)
@pytest.mark.parametrize("fault", [{"uid": "earlier"}, {"name": "other"}], ids=["repoint", "correct"])
def test_a_reference_to_an_unsafe_owner_is_stripped_in_place_of_being_mended(owner, reason, fault):
    selected = {"rules": ["uid-mismatch", "name-mismatch"], "repoint": True, "hidden": [SECRET]}
    outcome = decided(planned(owner, child(ref(owner, **fault)), **selected))["child"]
    assert outcome.startswith("strip ConfigMap a/owner") and outcome.endswith(reason)


def test_an_owner_that_the_repair_saves_may_be_referred_to():
    owner = make("ConfigMap", "a/owner", GONE)
    plan = planned(owner, child(ref(owner, uid="earlier")), repoint=True)
    assert decided(plan) == {"owner": "strip", "child": "repoint"}


@pytest.mark.parametrize(("minor", "outcome"), [(17, "left The invalid reference of"), (20, "relink")])
def test_a_stray_sibling_that_stays_forbids_a_relink_before_1_20(minor, outcome):
    bodies = OWNER, child(), child(OWNER, path="b/stray")
    plan = planned(*bodies, minor=minor, backup=[OWNER, child(OWNER)], namespaces=["a"])
    assert decided(plan)["child"].startswith(outcome)


def test_a_relink_before_1_20_is_blocked_while_stray_siblings_could_be_hidden():
    plan = planned(OWNER, child(), backup=[OWNER, child(OWNER)], hidden=[SECRET])
    assert [each.id for each in plan.blockers] == ["unseen-children"]


def test_a_backup_does_not_bring_back_a_reference_that_was_invalid_in_it():
    stray, dead = child(OWNER, path="b/stray"), child(ref(OWNER, uid="earlier"))
    assert decided(planned(OWNER, child(), child(path="b/stray"), backup=[OWNER, stray, dead])) == {
        "stray": "left ConfigMap a/owner may own only objects of its own namespace.",
        "child": "left Its owner is not in the backup.",
    }


def test_a_relink_replaces_a_reference_that_was_restored_with_its_old_uid():
    earlier = make("ConfigMap", "a/owner", metadata={"uid": "earlier"})
    (repair,) = planned(OWNER, child(earlier), backup=[earlier, child(earlier)]).repairs
    assert (repair.action, repair.before.uid, repair.after.uid) == ("relink", "earlier", ref(OWNER)["uid"])


def test_a_reference_that_holds_an_object_is_not_stripped_while_a_dead_one_stays():
    held = child(GONE, ref(OWNER, apiVersion="v9", uid="unserved"))
    assert decided(planned(held, rules=["unresolvable-owner"]))["child"].startswith("left The garbage")


@pytest.mark.parametrize("action", ["repoint", "relink"])
@pytest.mark.parametrize("lost", [1, 3], ids=["one-link", "every-link"])
def test_no_reference_is_written_that_closes_a_cycle_of_owners(action, lost):
    def ring(broken, fault):
        for at in range(3):
            owner = child(path=f"a/o{(at + 1) % 3}")
            yield child(*(fault(owner) if at < broken else [owner]), path=f"a/o{at}")

    if action == "repoint":
        plan = planned(*ring(lost, lambda owner: [ref(owner, uid="earlier")]), repoint=True)
    else:
        plan = planned(*ring(lost, lambda _: []), backup=list(ring(0, None)))
    refused = [outcome for outcome in decided(plan).values() if outcome != action]
    assert (len(decided(plan)), len(refused)) == (lost, 1)
    assert refused[0].startswith("strip" if action == "repoint" else "left") and "a cycle" in refused[0]


def owners_above(now, uid):
    found, ahead = set(), [uid]
    while ahead:
        obj = now.index.by_uid.get(ahead.pop())
        ahead += (new := {each.uid for each in obj.owners} - found if obj else set())
        found |= new
    return found


def random_cluster(draw):
    """Live objects, and a backup of them in which they have other references."""
    paths = [draw.choice(["a/", "a/", "a/", "b/", ""]) + f"o{at}" for at in range(draw.randint(2, 8))]
    kinds = {path: "ConfigMap" if "/" in path else "ClusterRole" for path in paths}
    faults = [{}, {}, {}, {"name": "x"}, {"kind": "Secret"}, {"apiVersion": "v9"}, {"uid": "earlier"}]

    def objects(faults):
        for path, kind in kinds.items():
            owners = draw.sample(
                [each for each in paths if each != path], min(draw.randint(0, 2), len(paths) - 1)
            )
            references = [ref(make(kinds[each], each), **draw.choice(faults)) for each in owners]
            for at, reference in enumerate(references):
                reference["uid"] += reference["name"] if reference["uid"] == "earlier" else ""
                reference |= {"blockOwnerDeletion": draw.random() < 0.5, "controller": not at}
            yield make(kind, path, *references, metadata=DELETING if draw.random() < 0.05 else {})

    return list(objects(faults)), list(objects([{}]))


def assert_harmless_wherever_it_stops(start, safe, draw):
    now = start
    for wave in safe.waves:
        for sent in (draw.sample(wave, draw.randint(1, len(wave))), wave):
            stopped = now.after(repair for edit in sent for repair in edit.repairs)
            assert not stopped.worse_than(start)
        now = stopped
    assert all(sum(bool(each.controller) for each in obj.owners) <= 1 for obj in now.snapshot.objects)
    edited = [edit.child.id for wave in safe.waves for edit in wave]
    assert len(edited) == len(set(edited))
    return now


@pytest.mark.parametrize("minor", [17, 34])
def test_no_repair_and_no_rollback_leaves_an_object_worse_off(minor):
    actions = set()
    for seed in range(400):
        draw = random.Random(seed)
        bodies, saved = random_cluster(draw)
        some_rules = draw.sample(sorted(rules.SEVERITIES), 4)
        request = Request(
            namespaces=draw.choice([[], [], ["a"]]),
            rules=draw.choice([[], [], some_rules]),
            repoint=seed % 3 > 0,
        )
        start = outlook(bodies, minor)
        plan, safe = plan_repair(start, request, snapshot_of(*saved) if seed % 2 else None, None)
        repaired = assert_harmless_wherever_it_stops(start, safe, draw)
        assert not {each.owner for each in plan.repairs if each.after} & repaired.dangers.keys(), seed
        linked = [each for each in plan.repairs if each.action in ("repoint", "relink")]
        assert not any(each.object.uid in owners_above(repaired, each.owner.uid) for each in linked), seed
        invalid = {each.object for each in repaired.findings if request.covers(each.object, each.rule)}
        assert invalid <= {each.object for each in plan.skipped}, seed
        undone = schedule_undoing(repaired, map(inverse, plan.repairs))
        assert_harmless_wherever_it_stops(repaired, undone, draw)
        actions |= {each.action for each in (*plan.repairs, *undone.repairs)}
    assert actions == {"strip", "correct", "repoint", "relink", "restore", "unlink"}
