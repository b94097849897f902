"""`preview --checkout` reads Flux's sources and Secrets as the controllers get them."""

from contextlib import closing

from tests.sandbox import crds
from tests.sandbox.flux.installation import URL
from tests.sandbox.flux.programs import install_crds
from tests.sandbox.manifests import config_map, manifest, secret
from tests.sandbox.registry import Registry
from tests.situations import flux_merges
from tests.situations.flux_merges import CLAIM, DATA, VARIABLES, WEB
from tests.situations.merges import (
    GIT,
    ROOT,
    PullRequest,
    chart_files,
    claim,
    flux_object,
    forecast,
    kustomization,
    states,
    write_files,
)
from tests.situations.previews import by_name

start = flux_merges.start


def encrypted(body, text):
    cipher = f"ENC[AES256_GCM,data:{text},iv:AAAA,tag:AAAA,type:str]"
    return body | {"data": dict.fromkeys(body["data"], cipher), "sops": {"mac": cipher, "version": "3.9.0"}}


def test_encrypted_variables_are_no_change_and_a_gap_once_they_may_be_new(flux, start, tmp_path):
    tiers = secret("flux-system", "tiers", TIER="gold")
    from_it = {"substituteFrom": [{"kind": "Secret", "name": "tiers"}]}
    data = kustomization("data", "./data", postBuild=from_it)
    start({"cluster/a-tiers.yaml": [tiers], "cluster/data.yaml": [data]})
    # Nothing here has a key, so the cluster keeps what the plain file gave it.
    flux.update("Kustomization", *ROOT, suspend=True, decryption={"provider": "sops"})
    flux.repo.write("cluster/a-tiers.yaml", encrypted(tiers, "AAAA"))
    request = PullRequest(flux.repo, flux.plane, tmp_path)
    request.write_all(
        {"cluster/new.yaml": [config_map("shop", "new")], "data/notes.yaml": [config_map("shop", "notes")]}
    )
    entries = by_name(request.preview(), 0)
    assert (entries["Secret/tiers"]["changes"], entries["Secret/tiers"]["encrypted"]) == ([], ["data.TIER"])
    assert "Pass --base" in request.preview(base=None).expect(2).json["gaps"][0]["reason"]
    request.write("cluster/a-tiers.yaml", encrypted(tiers, "BBBB"))
    assert states(request.preview().expect(2))[DATA] == "unknown"


def test_an_external_artifact_is_put_together_from_the_checkout(flux, start):
    request = start()
    group = "source.extensions.fluxcd.io"
    copies = [
        {"from": "@git/data/**", "to": "@artifact/all/", "exclude": ["claim.yaml"]},
        {"from": "@git/extra/one.yaml", "to": "@artifact/all/"},
    ]
    made = {
        "sources": [{"alias": "git", "kind": "GitRepository", "name": "root"}],
        "artifacts": [{"name": "data", "copy": copies}],
    }
    generator = manifest(f"{group}/v1beta1", "ArtifactGenerator", "flux-system", "all", spec=made)
    data = kustomization("data", "./all", sourceRef={"kind": "ExternalArtifact", "name": "data"})
    request.write_all({"cluster/data.yaml": [generator, data], "extra/one.yaml": [config_map("shop", "one")]})
    entries = by_name(result := request.preview(), 1)
    assert result.json["complete"]
    assert forecast(entries) == ({f"{CLAIM}/ledger-gold"}, {"ConfigMap/one"}, set())


def test_a_chart_from_a_registry_gets_its_login_only_at_the_url_that_the_cluster_has(flux, start, tmp_path):
    request = start()
    write_files(tmp_path, chart_files("store", "1.1.0"))
    flux.api.create(secret("shop", "login", username="ci", password="lantern-quince-41"))
    with closing(Registry(tmp_path / "store", "ci:lantern-quince-41")) as registry:
        spec = {
            "interval": "1h",
            "url": f"oci://127.0.0.1:{registry.server_port}/charts/store",
            "insecure": True,
        }
        spec |= {"ref": {"tag": "1.1.0"}, "secretRef": {"name": "login"}}
        source = manifest("source.toolkit.fluxcd.io/v1", "OCIRepository", "shop", "store", spec=spec)
        chart = {"kind": "OCIRepository", "name": "store"}
        release = flux_object(
            "HelmRelease", "shop", "web", chartRef=chart, values={"redis": {"enabled": False}}
        )
        request.write("apps/web.yaml", source, release)
        assert states(request.preview().expect(2))[WEB] == "unknown"
        flux.api.create(source)
        entries = by_name(result := request.preview(), 1)
    assert forecast(entries) == ({f"{CLAIM}/web-redis"}, set(), set()) and "lantern" not in result.text


def test_a_source_that_is_pinned_is_read_at_its_tag(flux, start):
    request = start()
    request.remove("data/claim.yaml")
    request.git("tag", "without")
    request.git("revert", "--no-edit", "HEAD")
    pinned = flux_object("GitRepository", "flux-system", "pinned", url=URL, ref={"tag": "without"})
    data = kustomization("data", "./data", postBuild=VARIABLES, sourceRef=GIT | {"name": "pinned"})
    request.write("cluster/data.yaml", pinned, data)
    assert forecast(by_name(request.preview(), 1)) == ({f"{CLAIM}/ledger-gold"}, set(), set())
    assert "follows the branch change, only master" in request.preview(base="change").expect(2).text


def test_values_from_a_secret_that_a_controller_makes_follow_its_maker_and_stay_hidden(flux, start):
    install_crds(flux.api, [crds.crd("SealedSecret", "1.34.3", "example.com/v1")])
    sealed = manifest("example.com/v1", "SealedSecret", "flux-system", "tiers", spec={"sealed": "one"})
    from_it = {
        "substitute": {"A": "b"},
        "substituteFrom": [{"kind": "Secret", "name": "tiers", "optional": True}],
    }
    flux.api.create(secret("flux-system", "tiers", TIER="lantern.quince"))
    request = start(
        {
            "apps/tiers.yaml": [sealed],
            "cluster/data.yaml": [kustomization("data", "./data", postBuild=from_it)],
            "data/claim.yaml": [claim("shop", "ledger-${TIER:=tin}")],
            "data/notes.yaml": [config_map("shop", "x${TIER/./-}x")],
        }
    )
    uid = flux.api.get("SealedSecret", "tiers", "flux-system", "example.com/v1")["metadata"]["uid"]
    reference = {"apiVersion": "example.com/v1", "kind": "SealedSecret", "name": "tiers", "uid": uid}
    flux.api.patch("Secret", "tiers", "flux-system", {"metadata": {"ownerReferences": [reference]}})
    request.write("apps/tiers.yaml", sealed | {"spec": {"sealed": "two"}})
    assert "It is made from SealedSecret tiers" in request.preview().expect(2).json["gaps"][0]["reason"]
    request.remove("apps/tiers.yaml")
    assert by_name(request.preview(), 1)[f"{CLAIM}/ledger-***"]["losesData"]
    assert "quince" not in request.preview(output="markdown").text


def test_a_clone_with_the_line_ends_of_windows_gives_the_same(start):
    generated = {
        "resources": [],
        "configMapGenerator": [{"name": "text", "namespace": "shop", "files": ["a.txt"]}],
    }
    request = start({"data/text/kustomization.yaml": [generated], "data/text/a.txt": ["one\ntwo\n"]})
    request.git("config", "core.autocrlf", "true")
    (request.path / "data/text/a.txt").unlink()
    request.git("checkout", "--", ".")
    assert b"\r\n" in (request.path / "data/text/a.txt").read_bytes()
    assert states(request.preview(base=None).expect(0)) == {}
