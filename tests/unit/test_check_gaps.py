import pytest

from namespacecheck.analysis import gaps
from namespacecheck.kube.errors import error_class
from namespacecheck.reports.advice import next_command
from namespacecheck.reports.report import assess
from tests.unit.check_objects import SCHEMA, make, snapshot_of


@pytest.mark.parametrize(
    ("resource", "status", "message", "command"),
    [
        ("secrets", 403, "forbidden", "auth can-i --list"),
        ("metrics.k8s.io/v1beta1", 503, "unavailable", "get apiservices v1beta1.metrics.k8s.io"),
        ("pods.metrics.k8s.io", 401, "refused", "get apiservices"),
        (
            "kilns.a.io",
            429,
            "conversion webhook for a.io/v1 failed",
            "get customresourcedefinition kilns.a.io",
        ),
        ("pods", 500, "etcdserver: request timed out", "get --raw '/healthz?verbose'"),
    ],
)
def test_the_next_command_follows_the_cause_of_a_gap_even_beside_a_lack_of_rights(
    resource, status, message, command
):
    snapshot = snapshot_of(make("ConfigMap", "a/b"), live=True, minor=34)
    snapshot.add_gap("leases", "forbidden", gaps.FORBIDDEN)
    snapshot.add_gap(resource, message, gaps.cause_of(error_class(status)(message, status)))
    assert next_command(assess(snapshot).report, snapshot, [], []).startswith(f"kubectl {command}")


def test_the_schema_has_every_cause():
    assert SCHEMA["properties"]["gaps"]["items"]["properties"]["cause"]["enum"] == list(gaps.ADVICE)
