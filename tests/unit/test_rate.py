import threading
import time

import pytest

from namespacecheck.kube.throttle import Throttle
from tests.running.commands import CAPTURES, faros_migrate, namespacecheck


def test_a_request_that_was_waiting_its_turn_obeys_a_later_429():
    throttle, sent = Throttle(qps=2), []
    throttle.wait()
    waiting = threading.Thread(target=lambda: (throttle.wait(), sent.append(time.monotonic())))
    waiting.start()
    time.sleep(0.05)  # Its turn is in half a second.
    refused = time.monotonic()
    throttle.slow_down(0.8)
    waiting.join()
    assert not refused < sent[0] < refused + 0.8


@pytest.mark.parametrize("qps", ["nan", "1e-300", "-1"])
def test_a_senseless_rate_is_refused(qps):
    assert "neither 0 nor at least 0.1" in namespacecheck(f"--qps={qps}").expect(2).text


@pytest.mark.parametrize(("qps", "rate", "seconds"), [("0.5", "0.5", 41), ("0", "200", 31)])
def test_the_estimate_of_downtime_allows_for_the_rate(tmp_path, qps, rate, seconds):
    dumps = CAPTURES / "multi-namespace/before"
    plan = faros_migrate("plan", "--from", dumps, "--qps", qps, "-o", "json", cwd=tmp_path).expect(0).json
    assert f"5 objects stripped at {rate} a second" in plan["downtime"]["basis"]
    assert plan["downtime"]["seconds"] == seconds
