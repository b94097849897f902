"""Client.each, which every command uses to send many requests at once."""

import tracemalloc

import pytest

from namespacecheck.kube.client import Client

MANY = 20_001


@pytest.fixture
def client():
    return Client(None, "context", "server", 8)


@pytest.mark.parametrize("size", [0, 1, 4_000, 4_001])
def test_every_item_is_worked_on_once_and_the_results_keep_their_order(client, size):
    seen = []
    assert client.each(lambda item: seen.append(item) or -item, iter(range(size))) == [
        -n for n in range(size)
    ]
    assert sorted(seen) == list(range(size))


def test_the_first_failure_is_raised_and_the_work_stops(client):
    seen = []

    def work(item):
        seen.append(item)
        if item >= 2_500:
            raise ValueError(item)

    with pytest.raises(ValueError, match=r"^2500$"):
        client.each(work, range(MANY))
    assert len(seen) < MANY / 2


def test_work_that_waits_its_turn_takes_next_to_no_memory(client):
    tracemalloc.start()
    try:
        client.each(bool, range(MANY))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 12e6
