"""Cutting objects from the records of a release, and putting them back."""

import json
import random

import pytest
import yaml

from faros_migrate.releases.history import History, split
from faros_migrate.releases.records import Record, documents
from tests.running.owner_tools import helm_record, marked, tiller_record
from tests.sandbox.manifests import config_map

RECORDS = {"helm": helm_record, "tiller": tiller_record}


class Store:
    def __init__(self, body):
        self.body = marked(body, uid="1")

    @property
    def history(self):
        return History([self.body])

    @property
    def record(self):
        return Record(self.history.last, self.body)

    def apply(self, edits):
        for edit in edits:
            self.body = self.body | edit.patch


def key(name, namespace="shop"):
    return "", "ConfigMap", namespace, name


def document(name, namespace=None):
    return f"---\n# Source: {name}.yaml\n" + yaml.safe_dump(config_map(namespace, name, text="a\n---\nb"))


def names(store):
    return sorted(obj["metadata"]["name"] for obj in documents(store.record.manifest))


@pytest.mark.parametrize("seed", range(20))
def test_the_other_documents_keep_every_byte(seed):
    draw = random.Random(seed)
    places = [(name, draw.choice([None, "shop", "other"])) for name in ("a", "ab", "b", "level", "c")]
    chosen = draw.sample(places, 2)
    keys = {key(name, namespace or "shop") for name, namespace in chosen} | {key("c", "elsewhere")}
    record = Store(helm_record("shop", "web", "".join(document(*place) for place in places))).record
    kept, cut = split(record.manifest, record, keys)
    assert kept == "".join(document(*place) for place in places if place not in chosen)
    assert cut == "".join(document(*place) for place in places if place in chosen)


@pytest.mark.parametrize("tool", RECORDS)
def test_a_restore_leaves_out_what_another_transfer_has_removed(tool):
    store = Store(RECORDS[tool]("shop", "web", "".join(map(document, ("a", "b", "c" * 200)))))
    saved = [store.body]
    store.apply(store.history.removing({key("a")}))
    store.apply(store.history.restoring({key("a")}, saved))
    assert store.body == saved[0]

    store.apply(store.history.removing({key("a"), key("b")}))
    assert store.history.removing({key("a")}) == []
    assert store.history.listed_in(store.history.last, {key("a"), key("c" * 200)}) == {key("c" * 200)}
    store.apply(store.history.restoring({key("a")}, saved))
    assert names(store) == ["a", "c" * 200] and store.history.restoring({key("a")}, saved) == []


def test_an_old_revision_loses_a_hook_of_the_same_name_and_nothing_else():
    hooks = [{"manifest": document(name), "events": ["pre-rollback"]} for name in ("a", "b")]
    store = Store(helm_record("shop", "web", document("c"), hooks=hooks, config={"id": 2**70}))
    before = json.loads(store.record.stored)
    store.apply(store.history.removing({key("a")}))
    assert json.loads(store.record.stored) == before | {"hooks": hooks[1:]}
