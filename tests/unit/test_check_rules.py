import json
import random

import pytest

from namespacecheck.analysis.forecast import forecast
from namespacecheck.analysis.losses import signs_of_loss
from namespacecheck.analysis.rules import check
from namespacecheck.analysis.snapshot import NamespaceEvent
from namespacecheck.kube.resource import CONFIG_MAP
from namespacecheck.objects import ObjectId
from namespacecheck.reports.advice import verdict
from namespacecheck.reports.report import assess
from tests.unit.check_objects import make, ref, snapshot_of, track

OWNER = make("ConfigMap", "a/owner")
ROLE = make("ClusterRole", "role")
WEB = make("Deployment", "a/web")
GONE = ref(OWNER, name="gone", uid="gone")


def fates(minor, *bodies):
    snapshot = snapshot_of(*bodies)
    result = forecast(snapshot, check(snapshot), minor)
    return {each.name for each in result.deleted}, {each.name for each in result.at_risk}


@pytest.mark.parametrize(
    ("child", "rule"),
    [
        (make("Pod", "a/child", OWNER), None),
        (make("Pod", "b/child", ROLE), None),
        (make("Pod", "a/child", ref(OWNER, kind="configmap")), None),
        (make("Pod", "a/child", ref(WEB, apiVersion="apps/v1beta2")), None),
        (make("Pod", "a/child", ref(WEB, apiVersion="extensions/v1beta1", kind="deployment")), None),
        (make("Pod", "a/child", GONE, metadata={"deletionTimestamp": "2020-01-01T00:00:00Z"}), None),
        (make("Pod", "b/child", OWNER), "cross-namespace"),
        (make("ClusterRole", "child", OWNER), "cluster-scoped-child"),
        (make("ClusterRole", "child", GONE), "cluster-scoped-child"),
        (make("Pod", "a/child", GONE), "missing-owner"),
        (make("Pod", "a/child", ref(OWNER, uid="earlier")), "uid-mismatch"),
        (make("Pod", "a/child", ref(OWNER, name="other")), "name-mismatch"),
        (make("Pod", "a/child", ref(OWNER, kind="Pod")), "kind-mismatch"),
        (make("Pod", "a/child", ref(track("a/t"), apiVersion="faros.pusher.com/v9")), "unresolvable-owner"),
        (make("Pod", "a/child", ref(OWNER, apiVersion="a/b/c")), "unresolvable-owner"),
        (make("Pod", "a/child", make("Secret", "a/unseen")), "unverified-owner"),
        (make("GitTrackObject", "a/child", OWNER), "unowned"),
    ],
)
def test_each_kind_of_reference_breaks_its_own_rule(child, rule):
    findings = check(snapshot_of(OWNER, ROLE, WEB, child))
    assert [(each.rule, each.object.name) for each in findings] == ([(rule, "child")] if rule else [])


def test_a_kind_in_mixed_case_is_not_served():
    child = make("ConfigMap", "a/child", ref(OWNER, kind="Configmap"))
    findings = check(snapshot_of(OWNER, child, served={"v1": [CONFIG_MAP]}))
    assert [each.rule for each in findings] == ["unresolvable-owner"]


def test_an_object_under_two_groups_counts_once_and_owns_under_either_name():
    namespace = make("Namespace", "a")
    project = make("Project", "a", api_version="project.openshift.io/v1", metadata=namespace["metadata"])
    snapshot = snapshot_of(project, namespace, make("Pod", "a/one", project), make("Pod", "a/two", namespace))
    snapshot.merge_twins()
    assert sorted(obj.id.kind for obj in snapshot.objects) == ["Namespace", "Pod", "Pod"]
    assert check(snapshot) == []


def test_valid_siblings_are_at_risk_only_before_1_20_and_no_version_gives_the_worse_fate():
    bodies = OWNER, make("Pod", "b/stray", OWNER), make("Pod", "a/sibling", OWNER)
    assert fates(19, *bodies) == (set(), {"stray", "sibling"})
    assert fates(20, *bodies) == ({"stray"}, set())
    assert fates(None, *bodies) == ({"stray"}, {"sibling"})


def test_an_object_goes_only_when_its_last_owner_does():
    first, second = make("ConfigMap", "a/first", GONE), make("ConfigMap", "a/second", GONE)
    children = make("Pod", "a/both", first, second), make("Pod", "a/held", first, OWNER)
    assert fates(21, OWNER, first, second, *children) == ({"first", "second", "both"}, set())


def test_an_owner_that_was_not_seen_is_not_counted_on():
    unseen = make("Secret", "a/unseen")
    children = make("Pod", "a/doubtful", GONE, unseen), make("Pod", "a/plain", unseen)
    assert fates(21, OWNER, *children) == (set(), {"doubtful"})


@pytest.mark.parametrize(
    ("owner", "cause"),
    [
        (ref(OWNER), make("Pod", "b/cause", OWNER)),
        (GONE, make("Pod", "a/cause", GONE)),
        (ref(make("Pod", "a/cause")), make("Pod", "a/cause", GONE)),
    ],
)
def test_before_1_20_an_unserved_reference_does_not_hold_once_its_uid_is_taken_for_dead(owner, cause):
    child = make("Pod", "a/child", owner | {"apiVersion": "a/b/c"})
    assert "child" in fates(19, OWNER, cause, child)[1]
    assert fates(20, OWNER, cause, child) == ({"cause"}, set())
    assert fates(19, OWNER, child) == (set(), set())


def test_from_dumps_a_reference_at_a_version_that_they_do_not_show_is_only_a_risk():
    gone = ref(WEB, name="gone", uid="gone")
    old = make("Pod", "a/old", gone | {"apiVersion": "extensions/v1beta1"})
    bodies = WEB, old, make("Pod", "a/below", old), make("Pod", "a/new", gone)
    assert fates(21, *bodies) == ({"new"}, {"old", "below"})


def test_only_older_collectors_delete_events():
    deleted, at_risk, kept = ({"event"}, set()), (set(), {"event"}), (set(), set())
    found = [fates(minor, OWNER, make("Event", "a/event", GONE)) for minor in (17, 21, 22, 34, None)]
    assert found == [deleted, deleted, at_risk, kept, deleted]


def test_an_owner_without_a_uid_is_said_to_have_none():
    status = make("ComponentStatus", "etcd-0", metadata={"uid": ""})
    [finding] = check(snapshot_of(status, make("Pod", "a/child", ref(status, uid="some"))))
    assert finding.message.endswith("has none.")


def test_a_lost_namespace_or_crd_takes_its_contents():
    gone = ref(ROLE, name="gone", uid="gone")
    containers = make("Namespace", "b", gone), make("CustomResourceDefinition", "widgets.example.com", gone)
    contents = make("Pod", "b/inside"), make("Widget", "a/widget", api_version="example.com/v1")
    deleted, _ = fates(21, ROLE, OWNER, *containers, *contents)
    assert deleted == {"b", "inside", "widgets.example.com", "widget"}


@pytest.mark.parametrize("seed", range(20))
def test_the_order_of_objects_changes_nothing_and_only_findings_cause_losses(seed):
    chance = random.Random(seed)
    paths = [f"{chance.choice('aab')}/object-{number}" for number in range(30)]
    owners = [make("ConfigMap", path) for path in paths] + [GONE, make("Secret", "a/unseen")]
    bodies = [make("ConfigMap", path, *chance.sample(owners, chance.randrange(3))) for path in paths]
    first, second = snapshot_of(*bodies), snapshot_of(*chance.sample(bodies, len(bodies)))
    assert check(first) == check(second) != []
    for minor in (17, 21, None):
        result = forecast(first, check(first), minor)
        assert result == forecast(second, check(second), minor)
        assert not set(result.deleted) & set(result.at_risk)
        assert forecast(first, [], minor).deleted == []


SHOP = track("a/shop", applied=2)
KEPT = make("GitTrackObject", "a/kept", SHOP)
LOST = make("GitTrackObject", "b/lost", SHOP)
EVENT = NamespaceEvent(ObjectId.of(LOST), SHOP["metadata"]["uid"], ObjectId.of(SHOP).group_kind)


def signs(*bodies, minor=21):
    return [sign.object.name for sign in signs_of_loss(snapshot_of(*bodies, minor=minor, events=[EVENT]))]


def test_a_track_that_lacks_objects_is_a_sign_from_1_20():
    assert signs(SHOP, KEPT) == ["shop", "lost"]
    assert signs(SHOP, KEPT, minor=19) == []


def test_a_headline_above_signs_of_loss_does_not_say_that_nothing_is_deleted():
    snapshot = snapshot_of(SHOP, make("ClusterGitTrackObject", "role", SHOP), minor=21, live=True)
    headline = verdict(assess(snapshot).report)
    assert headline == "INVALID: 1 invalid owner reference. Objects are already being lost."


def test_stripped_objects_are_no_sign():
    annotations = {"faros.pusher.com/last-applied-configuration": json.dumps(LOST)}
    assert signs(SHOP, KEPT, make("GitTrackObject", "b/lost", metadata={"annotations": annotations})) == []


def test_the_stripped_objects_of_another_track_hide_no_sign():
    other = track("c/other", applied=1)
    annotations = {"faros.pusher.com/last-applied-configuration": json.dumps(make("Pod", "c/x", other))}
    stripped = make("GitTrackObject", "c/x", metadata={"annotations": annotations})
    assert signs(SHOP, KEPT, other, stripped) == ["shop", "lost"]


@pytest.mark.parametrize("heir", [track("any-name", folder="a/shop"), track("a-shop", folder="moved")])
def test_objects_that_a_cluster_track_has_taken_are_no_sign(heir):
    assert (
        signs(SHOP, heir, make("GitTrackObject", "a/kept", heir), make("GitTrackObject", "b/lost", heir))
        == []
    )


def test_an_event_is_no_sign_once_its_track_is_retired_or_content():
    assert signs(track("a-shop")) == []
    assert signs(track("a/shop", applied=1), KEPT) == []
