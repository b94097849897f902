"""How many requests a migration makes, and how quickly."""

import math
import threading
import time
from collections import Counter
from itertools import pairwise

import pytest

from namespacecheck import faros
from namespacecheck.kube.client import PAGE_SIZE, connect
from tests.e2e.check_cluster import run
from tests.sandbox import manifests
from tests.sandbox.proxy import Proxy, Reply

OBJECTS = PAGE_SIZE + 10
MARKER_ROUNDS = range(2, 6)
"""One object is sent through Faros's queue, to see that it has caught up."""
MOST_LISTS = 8
"""Plan, dry run, scale-down, the strip's confirmation, adoption and its recheck, retirement and verify."""


def test_a_migration_writes_each_object_once_and_lists_them_a_few_times(cluster, operator):
    cluster.namespaces("shop")
    cluster.repo.write("shop/all.yaml", *(manifests.config_map("shop", f"c{n}") for n in range(OBJECTS)))
    cluster.add_track("gitops", "shop", "shop")
    cluster.add_faros()
    cluster.settle()

    operator.migrate()

    events = cluster.plane.audit_events()
    on_tracked = [each for each in events if each.get("objectRef", {}).get("resource") == "gittrackobjects"]
    writes = [each for each in on_tracked if each["verb"] not in ("list", "watch")]
    made = Counter(
        (each["verb"], each["objectRef"].get("name"), "dryRun=All" in each["requestURI"]) for each in writes
    )
    marker = "patch", "configmap-c0", False
    assert made[marker] - 1 in MARKER_ROUNDS
    assert {**made, marker: 1} == {
        ("patch", f"configmap-c{number}", dry): 1 for number in range(OBJECTS) for dry in (True, False)
    }
    pages = [each["requestURI"] for each in on_tracked if f"limit={PAGE_SIZE}" in each["requestURI"]]
    lists = sum("continue=" not in page for page in pages)
    assert len(pages) == lists * math.ceil(OBJECTS / PAGE_SIZE)
    assert lists <= MOST_LISTS
    assert all("limit=" in each["requestURI"] for each in on_tracked if each["verb"] == "list")
    # Waits poll, so their requests grow with time. Nothing may be asked for once an object.
    asked = {each["requestURI"].partition("?")[0] for each in events if each not in writes}
    assert len(asked) < 80


@pytest.fixture
def proxy(plane_of):
    with Proxy(plane_of("1.17.5", collector=False)) as proxy:
        yield proxy


@pytest.mark.parametrize("concurrency", [1, 3])
def test_concurrency_is_the_most_requests_in_flight(proxy, concurrency):
    lock, flying, most = threading.Lock(), 0, 0

    def hold(_request):
        nonlocal flying, most
        with lock:
            flying += 1
            most = max(most, flying)
        time.sleep(0.03)
        with lock:
            flying -= 1

    proxy.before = hold
    run(proxy, "--all-resources", "--concurrency", concurrency).expect(0)
    assert most == concurrency


def test_qps_is_the_most_requests_a_second(proxy):
    arrivals, qps = [], 20
    proxy.before = lambda _request: arrivals.append(time.monotonic())
    run(proxy, "--all-resources", "--qps", qps).expect(0)
    assert len(arrivals) > 3 * qps
    # The first request may have been held up on its way, so the count starts when it has been answered.
    assert arrivals[-1] - arrivals[0] >= (len(arrivals) - 2) / qps


def test_a_429_holds_back_other_requests_until_retry_after(proxy):
    arrivals = []

    def refuse_once(_request):
        arrivals.append(time.monotonic())
        return len(arrivals) == 10 and Reply(429, headers={"Retry-After": "2"})

    proxy.before = refuse_once
    run(proxy, "--all-resources", "--concurrency", 2).expect(0)
    pauses = [later - earlier for earlier, later in pairwise(arrivals[9:])]
    # Without a common pause, the other connection would go on through the 20 or so API versions.
    assert max(pauses[:8]) > 1


def test_repeated_429s_lower_the_rate_and_it_recovers(proxy):
    client = connect(str(proxy.kubeconfig))

    def seconds_for(requests):
        started = time.monotonic()
        for _ in range(requests):
            client.get(faros.GIT_TRACK, "default", "track")
        return time.monotonic() - started

    client.create(faros.GIT_TRACK, manifests.track("default", "track", "folder"))
    refusals = [Reply(429)] * 8
    everyone = threading.Barrier(len(refusals))

    def refuse_together(_request):
        if refusals:
            everyone.wait(timeout=30)
            return refusals.pop()
        return None

    proxy.before = refuse_together
    client.each(seconds_for, [1] * len(refusals))
    slowed = seconds_for(10)
    seconds_for(30)
    assert slowed > 0.6
    assert seconds_for(10) < slowed
