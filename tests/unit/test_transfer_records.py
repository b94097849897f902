"""Cutting objects from the records of a release, and putting them back."""

import json
import random

import pytest
import yaml

from faros_migrate.tools import stored_release
from faros_migrate.tools.helm_party import HelmParty
from faros_migrate.tools.interface import Owner
from faros_migrate.tools.release_party import split
from faros_migrate.tools.tiller_party import TillerParty
from tests.running.owner_tools import helm_record, marked, tiller_record
from tests.sandbox.manifests import config_map

PARTIES = {"helm": (HelmParty, helm_record), "tiller": (TillerParty, tiller_record)}


class Store:
    def __init__(self, record):
        self.record = marked(record, uid="1")

    def labelled(self, kind, namespace, selector):
        return [self.record] if kind[1] == self.record["kind"] else []

    def apply(self, edits):
        for edit in edits:
            self.record = self.record | edit.patch


def key(name, namespace="shop"):
    return "", "ConfigMap", namespace, name


def document(name, namespace=None):
    return f"---\n# Source: {name}.yaml\n" + yaml.safe_dump(config_map(namespace, name, text="a\n---\nb"))


def names(party):
    contents = party.decode(stored_release.unpack(party.reader.record))
    return sorted(obj["metadata"]["name"] for obj in stored_release.documents(contents.manifest))


@pytest.mark.parametrize("seed", range(20))
def test_the_other_documents_keep_every_byte(seed):
    draw = random.Random(seed)
    places = [(name, draw.choice([None, "shop", "other"])) for name in ("a", "ab", "b", "level", "c")]
    chosen = draw.sample(places, 2)
    keys = {key(name, namespace or "shop") for name, namespace in chosen} | {key("c", "elsewhere")}
    kept, cut = split("".join(document(*place) for place in places), "shop", keys)
    assert kept == "".join(document(*place) for place in places if place not in chosen)
    assert cut == "".join(document(*place) for place in places if place in chosen)


@pytest.mark.parametrize("tool", PARTIES)
def test_a_restore_leaves_out_what_another_transfer_has_cut(tool):
    kind, record = PARTIES[tool]
    store = Store(record("shop", "web", "".join(map(document, ("a", "b", "c" * 200)))))
    party, saved = kind(Owner(tool, "shop/web"), store), [store.record]
    store.apply(party.release({key("a")}))
    store.apply(party.restore({key("a")}, saved))
    assert store.record == saved[0]

    store.apply(party.release({key("a"), key("b")}))
    assert party.release({key("a")}) == [] and party.listing({key("a"), key("c" * 200)}) == {key("c" * 200)}
    store.apply(party.restore({key("a")}, saved))
    assert names(party) == ["a", "c" * 200] and party.restore({key("a")}, saved) == []


def test_an_old_revision_loses_a_hook_of_the_same_name_and_nothing_else():
    hooks = [{"manifest": document(name), "events": ["pre-rollback"]} for name in ("a", "b")]
    store = Store(helm_record("shop", "web", document("c"), hooks=hooks, config={"id": 2**70}))
    before = json.loads(stored_release.unpack(store.record))
    store.apply(HelmParty(Owner("helm", "shop/web"), store).release({key("a")}))
    assert json.loads(stored_release.unpack(store.record)) == before | {"hooks": hooks[1:]}
