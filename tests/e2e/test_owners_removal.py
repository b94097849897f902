"""What `owners --if-removed` foretells is what the real Helm and the real collector then do."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from faros_migrate import api
from faros_migrate.changes.cascade import Forecast
from faros_migrate.changes.removal import foresee
from faros_migrate.owners import survey
from faros_migrate.owners.inventory import Selection, take_inventory
from faros_migrate.tools.holds import OwnerId
from tests.running.commands import faros_migrate
from tests.sandbox.api import ApiError, wait_for
from tests.situations.owner_cases import make_default_accounts
from tests.situations.random_releases import FEATURES, VERSION, Release

SEED = int(os.environ.get("OWNERS_SEED", "13"))
KINDS = ("Namespace", "ConfigMap", "Secret", "Service", "Endpoints", "ServiceAccount", "Deployment")
KINDS += ("ReplicaSet", "Pod", "ClusterRole", "CustomResourceDefinition")


def everything(plane, releases):
    kinds = [*((kind, None) for kind in KINDS), *(kind for release in releases for kind in release.kinds)]
    return {
        obj["metadata"]["uid"]: f"{kind} {obj['metadata'].get('namespace', '')}/{obj['metadata']['name']}"
        for kind, api_version in kinds
        for obj in plane.api.list(kind, api_version=api_version)
    }


def test_what_is_gone_after_a_real_uninstall_is_exactly_what_was_foretold(plane_of, tmp_path, request):
    plane, draw, releases = plane_of(VERSION), random.Random(SEED), []
    make_default_accounts(request, plane, collector=True)
    for major in (3, 4):
        # Each feature is in two of each Helm's three releases.
        absent = {feature: draw.randrange(3) for feature in FEATURES}
        for number in range(3):
            features = {feature for feature in FEATURES if absent[feature] != number}
            releases.append(Release(plane, tmp_path, f"h{major}-{number}", major, features, draw))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(Release.build, releases))
    plane.api.forget_discovery()

    before = everything(plane, releases)
    ownership = survey.from_cluster(api.connect(str(plane.kubeconfig), qps=0))
    removals = [foresee(ownership, OwnerId("helm", f"{each.name}/{each.name}")) for each in releases]
    foretold = {outcome.object.uid for removal in removals for outcome in removal.deleted}
    kept = {outcome.object.uid for removal in removals for outcome in removal.kept}
    assert not any(removal.unknown or removal.gaps for removal in removals) and len(kept) > 5
    claimed = {
        entry.object.uid: claim.removal_deletes
        for entry in take_inventory(ownership, Selection(), Forecast(ownership).claims).objects
        for claim in entry.claims
        if claim.tool == "helm" and not claim.name.endswith("/other")
    }
    assert claimed == {uid: uid in foretold for uid in claimed}
    command = ("owners", "--kubeconfig", plane.kubeconfig, "--if-removed", removals[0].owner, "-o", "json")
    shown = faros_migrate(*command).expect(removals[0].exit_code).json
    assert [each["object"]["uid"] for each in shown["deleted"]] == [
        each.object.uid for each in removals[0].deleted
    ]

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda release: release.helm("uninstall", release.name).expect(0), releases))
    with suppress(AssertionError, TimeoutError, ApiError):  # The comparison below says more.
        wait_for(lambda: foretold.isdisjoint(everything(plane, releases)), "the losses", timeout=90)
    plane.await_collector()
    ending = [each for each in plane.api.list("Namespace") if each["metadata"].get("deletionTimestamp")]
    gone = before.keys() - everything(plane, releases).keys()
    assert sorted(before[uid] for uid in gone) == sorted(before[uid] for uid in foretold)
    assert not ending and kept.isdisjoint(gone)
