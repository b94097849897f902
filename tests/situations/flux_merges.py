"""The Flux repository that pull requests start from, and their merge."""

import pytest

from tests.sandbox.api import wait_for
from tests.sandbox.manifests import config_map, namespace
from tests.situations.losses import deleting_controllers
from tests.situations.merges import (
    ROOT,
    PullRequest,
    chart_files,
    claim,
    forecast,
    happened,
    helm_release,
    kustomization,
    sync_flux,
    watched,
)

APPS, DATA, TOP = (f"flux-kustomization:flux-system/{name}" for name in ("apps", "data", "root"))
WEB = "flux-helmrelease:shop/web"
CLAIM = "PersistentVolumeClaim"
VARIABLES = {"substitute": {"TIER": "gold"}}


@pytest.fixture
def start(flux, tmp_path):
    """start(files): syncs a release and a folder with a claim, and returns a pull request."""

    def start(files=None):
        flux.api.ensure(namespace("shop"))
        usual = {
            "cluster/apps.yaml": [kustomization("apps", "./apps")],
            "cluster/data.yaml": [kustomization("data", "./data", postBuild=VARIABLES)],
            "apps/web.yaml": [helm_release("web")],
            "data/claim.yaml": [claim("shop", "ledger-${TIER}")],
            "data/notes.yaml": [config_map("shop", "notes", a="1")],
        }
        flux.repo.write_all(usual | chart_files("charts/store") | (files or {}))
        flux.add_kustomization(*ROOT, "./cluster")
        sync_flux(flux)
        return PullRequest(flux.repo, flux.plane, tmp_path)

    with deleting_controllers(flux.plane):
        yield start


def merged(flux, request, entries, then=lambda: None):
    """Merges, and waits until the cluster is as forecast."""
    before = watched(flux.api)
    request.merge()
    sync_flux(flux)
    then()
    try:
        wait_for(lambda: happened(before, watched(flux.api)) == forecast(entries), "the forecast")
    except TimeoutError:
        seen = happened(before, watched(flux.api))
        assert seen == forecast(entries), (seen, forecast(entries))
