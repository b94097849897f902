"""The forecast, held against the real garbage collector."""

import pytest

from tests.e2e.check_cluster import absent, config_map, create, report, rules_by_name, run
from tests.sandbox import manifests, scenarios
from tests.sandbox.api import wait_for
from tests.unit.check_objects import make, ref

CASCADE = {"cascade-1", "cascade-2", "cascade-3"}
RULES = {
    "stray": ["cross-namespace"],
    "role-of-live-owner": ["cluster-scoped-child"],
    "role-of-missing-owner": ["cluster-scoped-child"],
    "orphan": ["missing-owner"],
    "doomed-namespace": ["missing-owner"],
    "other-uid": ["uid-mismatch"],
    "wrong-name": ["name-mismatch"],
    "wrong-kind": ["kind-mismatch"],
    "kind-not-served": ["unresolvable-owner"],
    "version-not-served": ["unresolvable-owner"],
    "valid-and-missing": ["missing-owner"],
    "valid-and-stray": ["cross-namespace"],
    "stray-sibling-not-served": ["unresolvable-owner"],
    "of-binding": ["missing-owner"],
    "event": ["missing-owner"],
    "finalized": ["missing-owner"],
    "missing-and-not-served": ["missing-owner", "unresolvable-owner"],
}
DELETED_IN_ANY_ERA = {
    "orphan",
    "other-uid",
    "doomed-namespace",
    "inside",
    "of-binding",
    "finalized",
    *CASCADE,
}
MISLED = {"stray", "below-stray", "wrong-name", "wrong-kind"}
FORECASTS = {
    "1.17.5": (
        DELETED_IN_ANY_ERA | {"role-of-missing-owner", "event"},
        MISLED | {"sibling", "role-of-live-owner", "stray-sibling-not-served"},
    ),
    "1.34.3": (DELETED_IN_ANY_ERA | MISLED, set()),
    "1.21.2": (DELETED_IN_ANY_ERA | MISLED | {"event"}, set()),
}


def build_every_row(plane):
    """Each row has an owner of its own, since before 1.20 one bad reference endangers an owner's children."""

    def owner(name):
        return config_map(plane, f"home/owner-{name}")

    for name in ("home", "away"):
        plane.api.create(manifests.namespace(name))
    shared, keeper, unserved = owner("shared"), owner("keeper"), absent("x", "Widget", "example.com/v1")
    config_map(plane, "away/below-stray", config_map(plane, "away/stray", shared))
    config_map(plane, "home/sibling", shared)
    create(plane, manifests.cluster_role("role-of-live-owner"), owner("of-role"))
    create(plane, manifests.cluster_role("role-of-missing-owner"), absent("gone-1"))
    parent = config_map(plane, "home/orphan", absent("gone-2"))
    for name in sorted(CASCADE):
        parent = config_map(plane, f"home/{name}", parent)
    create(plane, manifests.namespace("doomed-namespace"), absent("gone-3", "Namespace"))
    config_map(plane, "doomed-namespace/inside")
    config_map(plane, "home/other-uid", ref(owner("recreated"), uid="earlier"))
    config_map(plane, "home/wrong-name", ref(owner("renamed"), name="other"))
    config_map(plane, "home/wrong-kind", ref(owner("mistaken"), kind="Secret"))
    config_map(plane, "home/kind-not-served", unserved)
    config_map(plane, "home/version-not-served", ref(owner("versioned"), apiVersion="v9"))
    config_map(plane, "home/valid-and-missing", keeper, absent("gone-4"))
    config_map(plane, "home/valid-and-stray", keeper, config_map(plane, "away/owner-far"))
    config_map(plane, "home/missing-and-not-served", absent("gone-5"), unserved)
    config_map(plane, "home/lower-case", ref(keeper, kind="configmap"))
    config_map(plane, "home/stray-sibling-not-served", ref(shared, apiVersion="v9"))
    config_map(plane, "home/of-binding", absent("gone-6", "Binding"))
    event = make("Event", "home/event", metadata={"uid": ""}, involvedObject={"namespace": "home"})
    create(plane, event, absent("gone-7"))
    finalized = make("ConfigMap", "home/finalized", metadata={"uid": "", "finalizers": ["example.com/hold"]})
    create(plane, finalized, absent("gone-8"))


def living(plane):
    objects = [obj for kind in ("ConfigMap", "ClusterRole", "Namespace") for obj in plane.api.list(kind)]
    objects += [obj for obj in plane.api.list("Event") if obj["metadata"]["name"] == "event"]
    return {obj["metadata"]["name"]: obj for obj in objects if "deletionTimestamp" not in obj["metadata"]}


def fates(collector):
    return tuple({each["name"] for each in collector[fate]} for fate in ("deleted", "atRisk"))


@pytest.mark.parametrize(("version", "expected"), FORECASTS.items(), ids=FORECASTS)
def test_the_real_collector_deletes_what_was_forecast_for_every_row_of_the_table(plane_of, version, expected):
    plane = plane_of(version, collector=False)
    build_every_row(plane)
    document = report(plane, "--all-resources", code=1)
    assert (rules_by_name(document), document["complete"]) == (RULES, True)
    deleted, at_risk = fates(document["collector"])
    assert (deleted, at_risk) == expected

    before = living(plane)
    plane.start_controllers()
    wait_for(lambda: not deleted & living(plane).keys(), "the forecast deletions", timeout=60)
    plane.await_collector()
    after = living(plane)
    assert deleted <= before.keys() - after.keys() <= deleted | at_risk
    references = {name: len(obj["metadata"].get("ownerReferences", ())) for name, obj in after.items()}
    assert (references["valid-and-missing"], references["missing-and-not-served"]) == (1, 2)


def test_a_cluster_that_is_already_losing_objects_is_not_clean_though_no_bad_reference_is_left(cluster_of):
    cluster = scenarios.build(cluster_of("1.21.2", collector=False), "single-namespace")
    plane = cluster.plane
    doomed = {each["name"] for each in report(plane, code=1)["collector"]["deleted"]}
    assert len(doomed) == 4
    cluster.node.stop()  # As between two passes of Faros.
    for obj in plane.api.list("ClusterGitTrackObject"):
        plane.api.delete(obj["kind"], obj["metadata"]["name"], policy="Orphan")
    plane.start_controllers()
    wait_for(
        lambda: len(plane.api.list("GitTrackObject")) == 2 and not plane.api.list("ClusterGitTrackObject"),
        "the collector",
    )
    wait_for(lambda: doomed <= {each["involvedObject"]["name"] for each in plane.api.list("Event")}, "events")

    document = report(plane, code=1)
    assert (document["verdict"], document["findings"]) == ("losing-objects", [])
    assert {sign["object"]["name"] for sign in document["signs"]} == doomed | {"shop", "platform"}
    assert run(plane).expect(1).out.startswith("LOSING OBJECTS")
