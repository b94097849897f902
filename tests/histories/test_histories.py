"""A sample of the lives that `make histories` plays, and proof that their checks can fail."""

from contextlib import closing

import pytest

from tests.running.commands import ROOT
from tests.sandbox.flux import VERSION

from .forecasts import Forecast
from .life import Life
from .objects import Key
from .owners import Helm
from .product import Product
from .promises import Promises
from .running import run_lives
from .snapshots import Snapshot
from .world import World

SAMPLE = range(1, 17)
CHILD, PARENT = Key("ConfigMap", "child"), Key("ConfigMap", "parent")


@pytest.fixture
def world(plane_of):
    with closing(World(plane_of(VERSION))) as world:
        yield world


def test_a_sample_of_lives_loses_nothing_and_every_forecast_comes_true(world):
    summary = run_lives(world, ROOT, SAMPLE, at_once=2)
    assert not (failures := [*summary.findings, *summary.breakdowns]), "\n\n".join(map(str, failures))
    counts, lives = summary.counts, len(SAMPLE)
    assert counts["lives"] == lives and counts["steps"] > 5 * lives, summary
    assert counts["forecasts checked"] - counts["forecasts unknown"] > 3 * lives, summary
    assert counts["deletions foreseen"] > lives and counts["transfers verified"] > lives / 3, summary
    assert counts["transfers blocked"] and counts["kills"], summary


def test_a_deletion_that_the_preview_could_not_know_of_is_a_finding(world):
    class Careless(Helm):
        def apply(self, manifests, adopting=False):
            failure = super().apply(manifests)
            world.api.delete(*key, life.namespace)
            return failure

    with closing(Product(ROOT)) as product:
        life = Life(world, product, seed=0)
        life.begin()
        life.apply(owner := Helm(life, "core", 3))
        (key,) = owner.source
        life.step("edge installs, and deletes what is not its own.")
        life.apply(Careless(life, "edge", 3))
    (finding,) = life.findings
    assert str(finding).splitlines()[:2] == [
        f"Seed 0: {key} was lost, which `preview` did not say.",
        "   1. edge installs, and deletes what is not its own.",
    ]


def snapshot(*keys, uid="first"):
    """The child refers to the parent."""
    references = {CHILD: [{"kind": PARENT.kind, "name": PARENT.name, "uid": f"{uid} {PARENT}"}], PARENT: []}
    metadata = {key: {"uid": f"{uid} {key}", "ownerReferences": references[key]} for key in keys}
    return Snapshot({key: {"kind": key.kind, "metadata": metadata[key]} for key in keys})


@pytest.mark.parametrize(
    "said, after, failed, is_wrong",
    [
        ({"deleted": {PARENT}}, snapshot(), False, False),
        ({"deleted": {PARENT}}, snapshot(PARENT), False, True),
        ({"deleted": {PARENT}}, snapshot(PARENT), True, False),
        ({"complete": True}, snapshot(), True, True),
        ({"complete": True}, snapshot(PARENT, uid="second"), False, True),
        ({"complete": True, "unknown": {PARENT}}, snapshot(), False, False),
        ({"complete": False}, snapshot(), False, False),
        ({"complete": False, "kept": {PARENT}}, snapshot(), False, True),
    ],
)
def test_a_forecast_is_wrong_only_where_it_claimed_to_know(said, after, failed, is_wrong):
    assert bool(list(Forecast("preview", **said).errors(snapshot(PARENT), after, failed))) == is_wrong


@pytest.mark.parametrize(
    "actor, rollback, left, parent_moved, is_broken",
    [
        ("old", False, [PARENT], False, True),
        ("old", False, [], False, True),
        ("old", False, [], True, False),
        ("old", False, [PARENT], True, True),
        ("old", False, [PARENT, CHILD], False, False),
        ("new", True, [PARENT], False, True),
        ("new", True, [], False, False),
        ("new", False, [PARENT], False, False),
        ("third", False, [], False, False),
    ],
)
def test_a_promise_is_broken_by_the_old_owner_or_a_rollback_of_the_new_one(
    actor, rollback, left, parent_moved, is_broken
):
    promises, before = Promises(), snapshot(PARENT, CHILD)
    promises.make(CHILD, ["old"], "new", before)
    if parent_moved:
        promises.excuse(PARENT, before)
    assert bool(list(promises.broken(before, snapshot(*left), actor, rollback=rollback))) == is_broken
