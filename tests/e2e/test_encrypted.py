"""What SOPS has encrypted, and what `flux build` adds, is no change in `preview` or in `transfer`."""

import json

import yaml

from tests.running.commands import ROOT, faros_migrate
from tests.running.owner_tools import flux as run_flux
from tests.sandbox.manifests import config_map, namespace
from tests.situations.drifted import apply_with_kubectl
from tests.situations.previews import by_name, preview

CASES = ROOT / "tests" / "cases" / "charts"
OWNER = "flux-kustomization:flux-system/mail"


def plain(case):
    secret = yaml.safe_load((CASES / case / "plain.yaml").read_text())
    return secret | {"metadata": secret["metadata"] | {"namespace": "shop"}}


def start(flux, *manifests):
    flux.api.create(namespace("shop"))
    flux.repo.write("mail/all.yaml", *manifests)
    flux.add_kustomization("flux-system", "mail", "mail", targetNamespace="shop")
    return flux.update("Kustomization", "flux-system", "mail", suspend=True, decryption={"provider": "sops"})


def built(declaration, folder, tmp_path):
    (tmp_path / "mail.json").write_text(json.dumps(declaration))
    places = f"--path={folder}", f"--kustomization-file={tmp_path / 'mail.json'}"
    return run_flux(tmp_path, "build", "kustomization", "mail", "--dry-run", *places)


def copy_of(case, tmp_path):
    """flux writes into the folder that it builds."""
    (tmp_path / "git").mkdir()
    (tmp_path / "git" / "secret.yaml").write_bytes((CASES / case / "git" / "secret.yaml").read_bytes())
    return tmp_path / "git"


def test_an_encrypted_value_is_no_change_and_a_new_key_is_one(flux, tmp_path):
    declaration, folder = start(flux, plain("preview_sops_secret")), copy_of("preview_sops_secret", tmp_path)
    text = (folder / "secret.yaml").read_text()
    for manifests in (text, built(declaration, folder, tmp_path)):
        (entry,) = by_name(
            preview(flux.plane, manifests, OWNER, "-o", "json", "--fail-on", "change"), 0
        ).values()
        assert (entry["changes"], entry["encrypted"]) == ([], ["data.login"])
    assert "no field would change, apart from what is encrypted" in preview(flux.plane, text, OWNER).text
    (entry,) = by_name(preview(flux.plane, text.replace("login:", "user:"), OWNER, "-o", "json"), 0).values()
    assert {change["field"] for change in entry["changes"]} == {"data.login", "data.user"}
    flux.update("Kustomization", "flux-system", "mail", decryption=None)
    assert "has no spec.decryption" in preview(flux.plane, text, OWNER).expect(1).text


def test_a_transfer_says_what_it_could_not_compare(flux, tmp_path):
    declaration, folder = start(flux, config_map("shop", "there")), copy_of("transfer_sops_secret", tmp_path)
    apply_with_kubectl(flux.plane, plain("transfer_sops_secret"))
    (tmp_path / "built.yaml").write_text(built(declaration, folder, tmp_path))
    for manifests in (folder, tmp_path / "built.yaml"):
        words = "secret/mail", "-n", "shop", "--to", OWNER, "--manifests", manifests, "--dry-run"
        result = faros_migrate("transfer", *words, "--kubeconfig", flux.plane.kubeconfig, cwd=tmp_path)
        assert "Not compared, since it is encrypted: data.login" in result.expect(0).text


def test_the_labels_of_flux_build_are_no_difference_for_an_owner_of_another_kind(flux, tmp_path):
    declaration, loose = start(flux, config_map("shop", "there")), config_map("shop", "loose", a="1")
    apply_with_kubectl(flux.plane, loose)
    (tmp_path / "git").mkdir()
    (tmp_path / "git" / "loose.yaml").write_text(yaml.safe_dump(loose))
    (tmp_path / "built.yaml").write_text(built(declaration, tmp_path / "git", tmp_path))
    words = "cm/loose", "-n", "shop", "--to", "flux-helmrelease:shop/web", "--manifests", "built.yaml"
    flags = "--dry-run", "--kubeconfig", flux.plane.kubeconfig
    faros_migrate("transfer", *words, *flags, cwd=tmp_path).expect(0)
