import os
from contextlib import ExitStack, closing

import pytest

from tests.running.operating import Operator
from tests.sandbox.argocd import ArgoCD
from tests.sandbox.cluster import Cluster
from tests.sandbox.control_plane import DEFAULT_VERSION
from tests.sandbox.flux import VERSION, Flux
from tests.sandbox.planes import Planes

# The tests keep every core busy, so a Go program's spare threads and frequent collections only cost time.
os.environ.setdefault("GOMAXPROCS", "1")
os.environ.setdefault("GOGC", "400")


@pytest.fixture(scope="session")
def planes(tmp_path_factory):
    with closing(Planes(tmp_path_factory.mktemp("planes"))) as planes:
        yield planes


@pytest.fixture
def plane_of(planes):
    """plane_of(version, cluster_track_crd=True, collector=True): an empty control plane, with no node."""
    with ExitStack() as stack:
        yield lambda version, **options: stack.enter_context(planes.borrow(version, **options))


@pytest.fixture
def plane(plane_of):
    return plane_of(DEFAULT_VERSION)


@pytest.fixture
def cluster_of(plane_of):
    """cluster_of(version, cluster_track_crd=True): an empty cluster with a node and a git repository.

    Asking for a version again ends the earlier cluster of that version.
    """
    clusters = {}

    def fresh(version=DEFAULT_VERSION, **options):
        if version in clusters:
            clusters.pop(version).close()
        clusters[version] = Cluster(plane_of(version, **options))
        return clusters[version]

    yield fresh
    with ExitStack() as stack:
        for cluster in clusters.values():
            stack.callback(cluster.close)


@pytest.fixture
def cluster(cluster_of):
    return cluster_of(DEFAULT_VERSION)


@pytest.fixture
def operator(cluster, tmp_path):
    return Operator(cluster, tmp_path)


@pytest.fixture
def modern_cluster(cluster_of):
    """The cluster on which `flux` and `argocd` run."""
    return cluster_of(VERSION)


@pytest.fixture
def flux(modern_cluster):
    with closing(Flux(modern_cluster.plane, modern_cluster.repo)) as flux:
        yield flux


@pytest.fixture
def argocd(modern_cluster):
    with closing(ArgoCD(modern_cluster.plane, modern_cluster.repo)) as argocd:
        yield argocd


def pytest_addoption(parser):
    parser.addoption(
        "--chaos",
        default="0",
        metavar="SEED|all",
        help="kill at the sample of writes that this seed draws, or at every write",
    )
