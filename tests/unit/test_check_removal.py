from namespacecheck.analysis.forecast import trace_removal
from namespacecheck.analysis.rules import check
from namespacecheck.objects import ObjectId
from tests.unit.check_objects import make, ref, snapshot_of

OWNER = make("ConfigMap", "a/owner")
GONE = ref(OWNER, name="gone", uid="gone")


def removing(removed, *others, minor=34):
    snapshot = snapshot_of(removed, *others)
    losses = trace_removal(snapshot, check(snapshot), [ObjectId.of(removed)], minor)
    return {lost.name: (loss.cause.name, loss.certain) for lost, loss in losses.items()}


def test_a_removal_takes_what_nothing_else_holds_and_is_not_blamed_for_other_losses():
    keeper = make("ConfigMap", "a/keeper")
    children = make("Pod", "a/shared", OWNER, keeper), make("Pod", "a/last-hold", OWNER, GONE)
    assert removing(OWNER, keeper, *children, make("Pod", "a/unrelated", GONE)) == {
        "owner": ("owner", True),
        "last-hold": ("owner", True),
    }


def test_a_removal_takes_children_in_other_namespaces_in_either_era():
    for minor in (17, 34, None):
        assert removing(OWNER, make("Pod", "b/stray", OWNER), minor=minor)["stray"] == ("owner", True)


def test_background_deletion_overrides_the_orphan_finalizer_of_the_removed_object_alone():
    top = make("ConfigMap", "a/top", metadata={"finalizers": ["orphan"]})
    middle = make("ConfigMap", "a/middle", top, metadata={"finalizers": ["orphan"]})
    assert removing(top, middle, make("Pod", "a/orphan", middle)).keys() == {"top", "middle"}


def test_the_children_of_an_object_that_a_finalizer_holds_are_only_at_risk():
    held = make("ConfigMap", "a/held", metadata={"finalizers": ["example.com/hold"]})
    assert removing(held, make("Pod", "a/child", held)) == {"held": ("held", True), "child": ("held", False)}
