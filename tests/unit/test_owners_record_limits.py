"""A Helm or Tiller record that is past a limit is a named gap, and the other releases are still read."""

import base64
import gzip
import json
import tracemalloc

import pytest

from faros_migrate import api
from tests.running.commands import faros_migrate
from tests.running.owner_tools import helm_record, marked, tiller_record, write_dump
from tests.sandbox.manifests import config_map

RATES = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: rates}\n"
LEVELS = "".join(f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]\n" for n in range(1, 12))
LISTS = "".join(f"l{n}: &l{n} {{kind: List, items: [*l{n - 1}, *l{n - 1}]}}\n" for n in range(1, 40))
PAST_A_LIMIT = {
    "aliases in a label": f"l0: &l0 x\n{LEVELS}" + RATES.replace("rates", "a, labels: {a: *l11}"),
    "aliases of Lists": f"l0: &l0 {{kind: List, items: []}}\n{LISTS}kind: List\nitems: [*l39]\n",
    "nesting": RATES + "data: " + "[" * 50_000 + "]" * 50_000,
}


@pytest.mark.parametrize("record", [helm_record, tiller_record])
@pytest.mark.parametrize("fault", PAST_A_LIMIT)
def test_a_manifest_past_a_limit_is_a_named_gap_and_other_releases_are_read(tmp_path, record, fault):
    bad = record("shop", "bad", PAST_A_LIMIT[fault])
    dump = write_dump(tmp_path, bad, record("shop", "web", RATES), config_map("shop", "rates"))
    found = faros_migrate("owners", "--from", dump, "-o", "json").expect(2).json
    (gap,) = found["gaps"]
    assert gap["resource"].endswith(bad["metadata"]["name"]) and "limit" in gap["reason"]
    (rates,) = [entry for entry in found["objects"] if entry["object"]["name"] == "rates"]
    assert [claim["name"].split("/")[1] for claim in rates["claims"]] == ["web"]


@pytest.mark.parametrize("record", [helm_record, tiller_record])
def test_a_record_that_unpacks_to_a_gigabyte_is_a_gap_and_takes_little_memory(tmp_path, record):
    bad = record("shop", "bad", "")
    stored = base64.b64encode(gzip.compress(b" " * 10**6) * 1000)
    bad["data"]["release"] = (base64.b64encode(stored) if bad["kind"] == "Secret" else stored).decode()
    dump = write_dump(tmp_path, bad)
    tracemalloc.start()
    (gap,) = api.owners(dump).gaps
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "more than the limit of 32 MB" in gap.reason and peak < 200 * 10**6


def test_a_record_of_deeply_nested_json_is_a_gap(tmp_path):
    bad = helm_record("shop", "bad", "")
    packed = gzip.compress(b'{"config": ' + b"[" * 10**6 + b"]" * 10**6 + b"}")
    bad["data"]["release"] = base64.b64encode(base64.b64encode(packed)).decode()
    (gap,) = api.owners(write_dump(tmp_path, bad)).gaps
    assert "nested more deeply" in gap.reason


def test_aliases_and_repeated_keys_that_helm_accepts_are_read(tmp_path):
    labels = "labels: &labels {a: b, a: c}, annotations: *labels"
    manifest = RATES.replace("rates", f"rates, {labels}") + "---\n" + json.dumps(config_map("shop", "b"))
    objects = helm_record("shop", "web", manifest), marked(config_map("shop", "rates"))
    inventory = api.owners(write_dump(tmp_path, *objects))
    assert not inventory.gaps and all(entry.claims for entry in inventory.objects)
