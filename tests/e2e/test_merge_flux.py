"""`preview --checkout` of pull requests to a Flux repository, held against what the controllers then do."""

from tests.sandbox.api import wait_for
from tests.sandbox.manifests import config_map
from tests.situations import flux_merges
from tests.situations.flux_merges import APPS, CLAIM, DATA, TOP, VARIABLES, WEB, merged
from tests.situations.merges import (
    ROOT,
    forecast,
    helm_release,
    kustomization,
    states,
    sync_flux,
    watched,
)
from tests.situations.previews import by_name, verdicts

start = flux_merges.start


def test_a_new_release_name_deletes_the_claims(flux, start):
    request = start()
    untouched = request.preview(base=None).expect(0)
    assert states(untouched) == {} and len(untouched.json["owners"]) == 4
    request.write("apps/web.yaml", helm_release("web", releaseName="store"))
    entries = by_name(result := request.preview(), 1)
    assert result.json["complete"] and states(result) == {APPS: "changed", WEB: "changed"}
    lost = {name for name, entry in entries.items() if entry["failsOn"]}
    assert lost == {f"{CLAIM}/web-data", f"{CLAIM}/web-redis"}
    assert entries[f"{CLAIM}/web-data"]["owner"] == WEB
    assert forecast(by_name(request.preview(base=None, major=4), 1)) == forecast(entries)
    comment = request.preview(output="markdown").expect(1).out
    assert comment.startswith("# ❌ Merging would delete 2 objects with data\n")
    merged(flux, request, entries)


def test_a_value_that_drops_a_subchart_deletes_its_claim(flux, start):
    request = start()
    request.write("apps/web.yaml", helm_release("web", values={"redis": {"enabled": False}, "size": 2}))
    entries = by_name(request.preview(), 1)
    assert forecast(entries) == ({f"{CLAIM}/web-redis"}, set(), {"ConfigMap/web-settings"})
    request.preview("--allow-deletion", "pvc/web-redis").expect(0)
    own = by_name(result := request.preview("--as", WEB), 1)
    assert states(result) == {WEB: "changed"} and {each["owner"] for each in own.values()} == {WEB}
    merged(flux, request, entries)


def test_a_new_release_takes_what_another_holds(flux, start):
    request = start()
    request.write("apps/twin.yaml", helm_release("twin", values={"prefix": "web", "size": 7}))
    entries = by_name(result := request.preview(), 1)
    assert states(result) == {APPS: "changed", "flux-helmrelease:shop/twin": "new"}
    assert verdicts(entries, "creates", "keeps") == {"ConfigMap/web-settings": "takes"}
    assert entries["ConfigMap/web-settings"]["takenFrom"] == [WEB]
    merged(flux, request, entries)
    taken = watched(flux.api)["ConfigMap/web-settings"]["metadata"]
    assert taken["annotations"]["meta.helm.sh/release-name"] == "twin"


def test_a_variable_renames_a_claim(flux, start):
    from_a_map = {"substituteFrom": [{"kind": "ConfigMap", "name": "tiers"}]}
    request = start(
        {
            "cluster/data.yaml": [kustomization("data", "./data", postBuild=from_a_map)],
            "cluster/a-tiers.yaml": [config_map("flux-system", "tiers", TIER="gold")],
        }
    )
    request.write("cluster/a-tiers.yaml", config_map("flux-system", "tiers", TIER="silver"))
    entries = by_name(result := request.preview(), 1)
    assert states(result) == {TOP: "changed", DATA: "changed"}
    assert forecast(entries) == ({f"{CLAIM}/ledger-gold"}, {f"{CLAIM}/ledger-silver"}, set())
    merged(flux, request, entries, lambda: flux.sync("Kustomization", "flux-system", "data"))


def test_a_renamed_kustomization_recreates_its_claim(flux, start):
    request = start()
    # Suspended, so that the controllers take the worse order.
    request.write("cluster/data.yaml", kustomization("books", "./data", postBuild=VARIABLES, suspend=True))
    entries = by_name(result := request.preview(), 1)
    books = DATA.replace("data", "books")
    assert states(result) == {TOP: "changed", DATA: "removed", books: "new"}
    assert entries[f"{CLAIM}/ledger-gold"]["movesTo"] == books
    assert f"--to {books} --checkout" in result.json["transfer"][0]

    def resume():
        wait_for(lambda: not flux.api.get(CLAIM, "ledger-gold", "shop"), "the claim to go")
        flux.update("Kustomization", "flux-system", "books", suspend=False)

    merged(flux, request, entries, resume)
    assert f"{CLAIM}/ledger-gold" in watched(flux.api)


def test_pruning_that_the_same_merge_turns_off_may_still_prune(flux, start):
    request = start()
    request.remove("data/claim.yaml")
    request.write("cluster/data.yaml", kustomization("data", "./data", postBuild=VARIABLES, prune=False))
    entries = by_name(request.preview(), 1)
    assert "before it has all of its new declaration" in entries[f"{CLAIM}/ledger-gold"]["cause"]
    flux.update("Kustomization", *ROOT, suspend=True)
    merged(flux, request, entries)


def test_a_moved_release_is_uninstalled_unless_its_old_parent_keeps_it(start):
    request = start({"apps/stay.yaml": [config_map("shop", "stay")]})
    request.move("apps/web.yaml", "data/web.yaml")
    entries = by_name(request.preview(), 1)
    assert entries["HelmRelease/web"]["movesTo"] == DATA and entries[f"{CLAIM}/web-data"]["losesData"]

    keep = {
        "name": "web",
        "namespace": "shop",
        "annotations": {"kustomize.toolkit.fluxcd.io/prune": "disabled"},
    }
    request.plane.api.patch("HelmRelease", "web", "shop", {"metadata": keep})
    assert verdicts(by_name(request.preview(), 1), "keeps") == {"HelmRelease/web": "takes"}


def test_a_folder_that_is_left_empty_is_pruned(flux, start):
    request = start()
    request.remove("data")
    request.write("data/.gitkeep", "")
    entries = by_name(request.preview(), 1)
    assert forecast(entries)[0] == {f"{CLAIM}/ledger-gold", "ConfigMap/notes"}
    merged(flux, request, entries)


def test_a_variable_that_moves_to_another_owners_config_map_may_be_missing_meanwhile(flux, start):
    from_a_map = {"substituteFrom": [{"kind": "ConfigMap", "name": "tiers"}]}
    request = start(
        {
            "cluster/data.yaml": [kustomization("data", "./data", postBuild=VARIABLES)],
            "apps/tiers.yaml": [config_map("flux-system", "tiers", TIER="tin")],
        }
    )
    tiers, data = (
        config_map("flux-system", "tiers", TIER="gold"),
        kustomization("data", "./data", postBuild=from_a_map),
    )
    request.write_all({"cluster/data.yaml": [data], "apps/tiers.yaml": [tiers]})
    assert verdicts(by_name(request.preview(), 1), "keeps") == {f"{CLAIM}/ledger-gold": "deletes"}
    flux.update("Kustomization", "flux-system", "apps", suspend=True)
    request.merge()
    sync_flux(flux)
    assert f"{CLAIM}/ledger-gold" not in watched(flux.api)
