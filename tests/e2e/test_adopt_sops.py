"""Secrets go into git only as the real sops has encrypted them, and only where Flux can decrypt them."""

import os
import subprocess
from base64 import b64encode

import pytest

from tests.running.owner_tools import marked
from tests.sandbox import binaries
from tests.sandbox.manifests import secret
from tests.situations.adoptions import site_on
from tests.situations.leaks import MARK, encodings, marker


@pytest.fixture(scope="module")
def site(planes, tmp_path_factory):
    with site_on(planes, tmp_path_factory.mktemp("sops")) as site:
        yield site


def home_with_a_key(site, name, rule=None, **spec):
    decryption, public, private = site.age_key(name)
    site.home(name, decryption=decryption, **spec)
    site.repo.write(f"{name}/.sops.yaml", {"creation_rules": [{"age": public} | (rule or {})]})
    site.apply(secret(name, "key", password=marker(name)))
    return private


def in_clear(site):
    texts = [file.read_text() for file in site.repo.path.rglob("*.yaml")]
    return [form for form in encodings(f"{MARK}-") for text in texts if form in text]


def test_any_bytes_come_back_and_a_rerun_changes_a_file_only_if_the_secret_has_changed(site):
    key = home_with_a_key(site, "bytes", postBuild={"substitute": {"A": "b"}})
    awkward = {
        "empty": b"",
        "binary": bytes(range(256)),
        "a_unencrypted": marker("suffix").encode(),
        "no": b"${A}\n",
    }
    data = {name: b64encode(value).decode() for name, value in awkward.items()}
    site.api.patch("Secret", "key", "bytes", {"data": data})
    words, path = ("secret/key", "-n", "bytes"), "bytes/bytes/secret-key.yaml"
    before = site.api.get("Secret", "key", "bytes")

    adoption = site.adopt("bytes", *words)
    assert ([each["path"] for each in adoption["files"]], adoption["secrets"]) == ([path], [])
    assert (site.decrypted(path, key), in_clear(site)) == (before["data"], [])
    file = site.repo.path / path
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert site.adopt("bytes", *words)["files"][0]["action"] == "unchanged"

    site.api.patch("Secret", "key", "bytes", {"stringData": {"password": marker("rotated")}})
    assert site.blockers("bytes", *words).keys() == {"file-exists"}
    adoption = site.adopt("bytes", *words, "--accept", "file-exists")
    before = site.api.get("Secret", "key", "bytes")
    site.cut_over(adoption, 0, "--dry-run")
    site.merge("bytes")
    after = site.api.get("Secret", "key", "bytes")
    assert (after["data"], after["metadata"]["uid"]) == (before["data"], before["metadata"]["uid"])
    assert after["metadata"]["labels"]["kustomize.toolkit.fluxcd.io/name"] == "bytes"


@pytest.mark.parametrize(
    ("name", "rule", "is_usable"),
    [
        ("narrow", {"encrypted_regex": "^token$"}, True),
        ("inverse", {"unencrypted_regex": "^(apiVersion|kind|metadata|type)$"}, True),
        ("exempting", {"unencrypted_regex": "^(apiVersion|kind|metadata|type|password)$"}, False),
        ("keyless", {"age": "age1nonsense"}, False),
        ("elsewhere", {"path_regex": "^other/"}, False),
        ("malformed", {"path_regex": "("}, False),
    ],
)
def test_no_rule_leaves_a_value_in_clear(site, name, rule, is_usable):
    key, words = home_with_a_key(site, name, rule), ("secret/key", "-n", name, "--sops")
    if is_usable:
        (file,) = site.adopt(name, *words)["files"]
        assert site.decrypted(file["path"], key) == site.api.get("Secret", "key", name)["data"]
    else:
        assert site.blockers(name, *words).keys() == {"not-encrypted"}
    assert in_clear(site) == []


def test_an_owner_that_cannot_decrypt_blocks_even_if_the_user_can(site):
    key, words = home_with_a_key(site, "locked"), ("secret/key", "-n", "locked")
    site.flux.update("Kustomization", "flux-system", "locked", decryption=site.age_key("another")[0])
    assert "has no key that decrypts" in site.blockers("locked", *words, SOPS_AGE_KEY=key)["not-decrypted"]
    site.flux.update("Kustomization", "flux-system", "locked", decryption=None)
    assert "has no spec.decryption" in site.blockers("locked", *words)["not-decrypted"]

    site.install("locked", "web", site.chart("locked"), replicaCount=0, auth={"password": marker("value")})
    out = "--secrets-out", site.folder / "locked.yaml"
    adoption = site.adopt(
        "locked", "helm:locked/web", "--chart-repo", site.flux.charts_url, *out, "--dry-run"
    )
    assert [each["name"] for each in adoption["secrets"]] == ["web-helm-values"]


def test_what_sops_leaves_in_clear_is_searched_too(site):
    home_with_a_key(site, "noted")
    site.apply(marked(secret("noted", "key", password=marker("noted")), annotations={"was": marker("noted")}))
    assert "metadata.annotations.was" in str(site.blockers("noted", "secret/key", "-n", "noted"))


def test_a_missing_sops_is_named_and_nothing_is_written_in_its_place(site):
    home_with_a_key(site, "bare")
    path = site.environment()["PATH"].replace(f"{binaries.sops().parent}:", "")
    if any(os.path.exists(f"{folder}/sops") for folder in path.split(":")):
        path = f"{binaries.flux().parent}:/usr/bin"
    before, where = site.changes(), ("--to", "flux", "--checkout", site.repo.path, "--path", "bare")
    assert (
        "no sops on the PATH"
        in site.run("adopt", "secret/key", "-n", "bare", *where, PATH=path).expect(2).text
    )
    assert site.changes() == before


def test_a_pgp_key_of_the_cluster_is_tried_too(site, tmp_path_factory):
    home = tmp_path_factory.mktemp("g")  # The path of its agent's socket must be short.
    program = binaries.program("gnupg", "2.4.5").with_name("gpg")

    def gpg(*words):
        return subprocess.run(
            [program, "--homedir", home, "--batch", *words], capture_output=True, text=True, check=True
        ).stdout

    try:
        gpg("--passphrase", "", "--quick-generate-key", "flux@example.com", "rsa2048", "encr", "never")
        fingerprint = gpg("--list-keys", "--with-colons").partition("fpr:::::::::")[2].partition(":")[0]
        site.api.create(secret("flux-system", "pgp", **{"sops.asc": gpg("--armor", "--export-secret-keys")}))
        site.home("pgp", decryption={"provider": "sops", "secretRef": {"name": "pgp"}})
        site.repo.write("pgp/.sops.yaml", {"creation_rules": [{"pgp": fingerprint}]})
        site.apply(secret("pgp", "key", password=marker("pgp")))
        variables = {"GNUPGHOME": str(home), "SOPS_GPG_EXEC": str(program)}
        assert site.adopt("pgp", "secret/key", "-n", "pgp", **variables)["files"][0]["action"] == "create"
        assert site.adopt("pgp", "secret/key", "-n", "pgp")["files"][0]["action"] == "unchanged"
    finally:
        subprocess.run([program.with_name("gpgconf"), "--homedir", home, "--kill", "all"], check=False)
