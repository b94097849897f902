import random

import pytest

from namespacecheck.pages import trees
from namespacecheck.pages.page import Tree
from namespacecheck.reports.blast_radius import BlastRadius
from namespacecheck.reports.report import assess
from tests.running.commands import namespacecheck
from tests.unit.check_objects import make, ref, save, snapshot_of

VALUABLE = ("PersistentVolumeClaim", "StatefulSet")
DELETING = {"deletionTimestamp": "2024-01-01T00:00:00Z"}


def gone(number):
    return ref(make("ConfigMap", f"a/gone-{number}"))


def forest(seed, valuable):
    """ConfigMaps in branches that are wide, deep and many, with some volumes and workloads as leaves."""
    chance = random.Random(seed)
    config_maps = [make("ConfigMap", f"a/root-{number}", gone(number)) for number in range(30)]
    for number in range(400):
        owner = config_maps[-1] if chance.random() < 0.6 else chance.choice(config_maps)
        config_maps.append(make("ConfigMap", f"a/map-{number}", owner))
    owners = [chance.choice([chance.choice(config_maps), gone(f"of-{n}")]) for n in range(valuable)]
    return config_maps + [make(chance.choice(VALUABLE), f"a/data-{n}", o) for n, o in enumerate(owners)]


def drawn(objects, **options):
    losses = assess(snapshot_of(*objects, minor=21)).traces[True]
    nodes = (line.node for line in trees.lines(Tree(BlastRadius(losses, None, **options).nodes())))
    return [node.text.split(",")[0] for node in nodes if node.text.endswith("(deleted)")]


@pytest.mark.parametrize("seed", range(10))
def test_no_volume_or_workload_is_folded_away_to_show_config_maps(seed):
    objects = forest(seed, 20)
    rows = drawn(objects)
    assert sum(row.startswith(VALUABLE) for row in rows) == 20
    assert len(rows) < len(objects)
    assert len(set(drawn(objects, fold=False))) == len(objects)


def test_of_too_many_to_show_volumes_come_first_and_no_config_map_is_shown():
    kinds = ["ConfigMap"] * 100 + ["Deployment"] * 100 + ["PersistentVolumeClaim"] * 5
    rows = drawn([make(kind, f"a/{number}", gone(0)) for number, kind in enumerate(kinds)])
    assert [row.split()[0] for row in rows] == ["PersistentVolumeClaim"] * 5 + ["Deployment"] * 25


@pytest.mark.parametrize("owners", [2, 200])
def test_a_long_report_folds_and_all_shows_every_object(owners, tmp_path):
    children = [make("ConfigMap", f"a/child-{number}-", gone(number % owners)) for number in range(400)]
    dump = save(tmp_path / "dump", *children, make("PersistentVolumeClaim", "a/data", gone(199)))
    folded = namespacecheck("dump", "--target-version", "1.21", cwd=tmp_path).expect(1)
    assert len(folded.out.splitlines()) <= 31
    assert "PersistentVolumeClaim a/data (deleted)" in folded.text
    assert "401 deleted" in folded.text
    assert "Add --all" in folded.text
    whole = namespacecheck(dump, "--target-version", "1.21", "--all").expect(1).text
    assert {whole.count(f"a/child-{number}-") for number in range(400)} == {2}
    assert "Add --all" not in whole


def test_deletions_under_way_are_noted_and_are_no_fault(tmp_path):
    stuck = make("StatefulSet", "a/db", metadata=DELETING | {"finalizers": ["example.com/backup"]})
    objects = make("Namespace", "b", metadata=DELETING), make("Secret", "b/key"), stuck
    dump = save(tmp_path / "dump", *objects, make("PersistentVolumeClaim", "a/data", stuck))
    text = namespacecheck(dump).expect(0).text
    assert "StatefulSet a/db is being deleted, but waits for finalizer example.com/backup." in text
    assert "PersistentVolumeClaim a/data (at risk)" in text
    assert "Secret b/key (deleted)" in text
