"""Each check of an adoption blocks. `Site.blockers` asserts that the checkout is then untouched."""

import gzip
import json
import re
import shutil
from base64 import b64decode, b64encode

import pytest

from faros_migrate.adopt.notices import NOTICES
from tests.running import commands
from tests.running.owner_tools import helm_record, marked
from tests.sandbox.manifests import (
    config_map,
    deployment,
    manifest,
    secret,
)
from tests.situations.adoptions import site_on
from tests.situations.leaks import MARK, marker

SECRET = "{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {password: %s}}"
CONFIG_MAP = "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}}"


@pytest.fixture(scope="module")
def site(planes, tmp_path_factory):
    with site_on(planes, tmp_path_factory.mktemp("adopt")) as site:
        site.cluster.namespaces("flux-system")
        site.flux.add_helm_repository("flux-system", "charts")
        site.home("apps")
        yield site


def test_each_check_is_made_to_block_by_some_test():
    tests = "".join(file.read_text() for file in commands.ROOT.glob("tests/e2e/test_adopt*.py"))
    ids = NOTICES.acceptable | NOTICES.absolute | NOTICES.only_warning
    assert [key for key in ids if f'"{key}"' not in tests] == []


def test_a_release_that_would_change_or_contend_is_blocked_for_each_reason(site):
    hook = marked(secret("bad", "hooked", a="b"), annotations={"helm.sh/hook": "pre-install,pre-upgrade"})
    only_at_first = "{{ if .Release.IsInstall }}" + CONFIG_MAP % "first" + "{{ end }}"
    only_later = "{{ if gt .Release.Revision 1 }}" + CONFIG_MAP % "theirs" + "{{ end }}"
    scaler = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "bad"},
        "maxReplicas": 5,
    }
    extra = [
        SECRET % ("random", "{{ randAlphaNum 16 }}"),
        *(json.dumps(hook), only_at_first, only_later, CONFIG_MAP % "deleted"),
        json.dumps(manifest("autoscaling/v2", "HorizontalPodAutoscaler", "bad", "bad", spec=scaler)),
    ]
    chart = site.chart("rival", whole=True)
    site.install("bad", "bad", chart, extra=extra)
    calls = {"name": "a.example.com", "clientConfig": {"service": {"namespace": "bad", "name": "bad"}}}
    calls |= {"sideEffects": "None", "admissionReviewVersions": ["v1"]}
    kind = "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"
    webhook = json.dumps(manifest(*kind, None, "other", webhooks=[calls]))
    site.install("bad", "other", chart, extra=[CONFIG_MAP % "theirs", webhook])
    twin = deployment("bad", "twin", 0)
    for labels in (twin["spec"]["selector"]["matchLabels"], twin["spec"]["template"]["metadata"]["labels"]):
        labels |= {"app": "bad", "heritage": "Helm"}
    site.apply(twin)
    site.api.delete("ConfigMap", "deleted", "bad")
    site.kubectl("-n", "bad", "set", "env", "deploy/bad", f"DB_PASSWORD={marker('env')}")
    stored = site.api.get("Secret", "sh.helm.release.v1.bad.v1", "bad")["data"]["release"]
    failed = json.loads(gzip.decompress(b64decode(b64decode(stored))))
    parts = {"chart": failed["chart"], "info": failed["info"] | {"status": "failed"}}
    site.api.create(helm_record("bad", "bad", failed["manifest"], version=2, status="failed", **parts))
    site.api.patch("ConfigMap", "bad", "bad", {"metadata": {"finalizers": ["example.com/hold"]}})
    site.api.delete("ConfigMap", "bad", "bad")

    blockers = site.blockers("apps", "helm:bad/bad")
    assert blockers.keys() == {
        *("failed-release", "would-change", "would-create", "would-delete", "would-fail", "autoscaled"),
        *("hook-replaces", "collision", "second-install", "literal-credential"),
    }, blockers
    assert "data.password of Secret bad/random" in blockers["would-change"]
    assert "ConfigMap bad/first" in blockers["would-delete"]
    assert "helm:bad/other" in blockers["collision"]
    for cause in ("coupons.example.com", "other calls Service bad/bad", "bad/twin select each other's pods"):
        assert cause in blockers["second-install"]
    assert MARK not in str(blockers)

    site.api.create(helm_record("bad", "bad", "", version=3, status="pending-upgrade"))
    assert "pending-upgrade" in site.blockers("apps", "helm:bad/bad")["unusable-release"]


def test_only_the_very_chart_will_do(site):
    site.chart("twin", other="# Another chart of the same name and version.")
    site.chart("twin", version="1.1.0")
    installed = site.chart("twin", whole=True, publish=False, version="1.2.1")
    (installed / "Chart.yaml").write_text((installed / "Chart.yaml").read_text().replace("1.2.1", "1.2.0"))
    site.install("twin", "twin", installed, replicaCount=0, cache={"enabled": True})
    message = site.blockers("apps", "helm:twin/twin", "--vendor-chart")["no-chart"]
    assert "templates/other.yaml differ" in message
    assert "lacks its subcharts cache" in message


def test_a_chart_that_fails_does_not_give_away_the_value_that_it_quotes(site):
    failing = '{{ if .Release.IsUpgrade }}{{ fail (printf "no %s" .Values.auth.password) }}{{ end }}'
    site.install("fails", "fails", site.chart("fails"), extra=[failing], auth={"password": marker("value")})
    assert "no ***" in site.blockers("apps", "helm:fails/fails")["not-rendered"]


def test_a_declaration_that_would_not_arrive_as_written_is_blocked(site):
    site.home("renamed", {"kustomization.yaml": ["{namePrefix: x-, resources: [keep.yaml]}"]})
    site.repo.write("renamed/gone/sync.yaml", "# Somebody else's.")
    site.install("gone", "gone", site.chart("gone"), replicaCount=0, auth={"password": marker("value")})
    site.api.create(secret("gone", "gone-helm-values", other="data"))
    none = {"count/helmreleases.helm.toolkit.fluxcd.io": "0"}
    site.api.create(manifest("v1", "ResourceQuota", "gone", "none", spec={"hard": none}))
    status = json.dumps({"status": {"hard": none, "used": none}})
    site.kubectl("-n", "gone", "patch", "quota/none", "--subresource=status", "--type=merge", "-p", status)
    blockers = site.blockers("renamed", "helm:gone/gone")
    assert blockers.keys() == {"not-built", "file-exists", "name-taken", "invalid-declaration"}
    assert "another name or namespace" in blockers["not-built"]


def test_only_a_folder_that_is_really_applied_is_a_home(site):
    site.apply(config_map("apps", "loose"))
    site.home("asleep", suspend=True)
    site.repo.write(".sourceignore", "/apps/ignored/\n")
    words = "cm/loose", "-n", "apps"
    assert "Nothing applies ./nowhere" in site.blockers("nowhere", *words)["no-home"]
    assert "suspended" in site.blockers("asleep", *words)["no-home"]
    assert "would leave out" in site.blockers("apps/ignored", *words)["no-home"]


def test_only_what_merely_looks_secret_can_be_let_into_git(site):
    pay = deployment("apps", "pay", 0)
    known = {
        "DATABASE": f"postgres://pay:{marker('url')}@db.example.com/pay",
        "API_TOKEN": marker("data"),
        "GITHUB": f"ghp_{'x' * 36}",
    }
    suspect = {"TOKEN_AUDIENCE": "shop", "HOST": "db.example.com:5432"}
    pay["spec"]["template"]["spec"]["containers"][0]["env"] = [
        {"name": name, "value": value} for name, value in (known | suspect).items()
    ]
    packed = b64encode(gzip.compress(f"\0connect {marker('packed')}".encode())).decode()
    data = {"account": marker("data"), "host": suspect["HOST"], "password": marker("packed")}
    site.apply(pay, secret("apps", "pay", **data), config_map("apps", "pay") | {"binaryData": {"a": packed}})
    words = "deploy/pay", "secret/pay", "cm/pay", "-n", "apps"
    fields = {name: f"spec.template.spec.containers.env.{name}" for name in known | suspect}
    blockers = site.blockers("apps", *words, "--secret-store", "SecretStore/none")
    assert blockers.keys() == {"no-secret-store"}

    cleared = [f"--not-secret={fields[name]}" for name in known] + ["--not-secret=binaryData.a"]
    blockers = site.blockers("apps", *words, *cleared)
    assert {key: set(re.findall(r"(?:env|binaryData)\.(\w+)", text)) for key, text in blockers.items()} == {
        "secret-in-file": {*known, "a"},
        "literal-credential": {"TOKEN_AUDIENCE"},
        "secret-data-in-file": {"HOST"},
    }
    assert MARK not in str(blockers)

    site.kubectl("-n", "apps", "set", "env", "deploy/pay", *(f"{name}-" for name in known))
    cleared = [f"--not-secret={fields[name]}" for name in suspect]
    (warning,) = site.adopt("apps", *words[:2], *words[3:], *cleared, "--dry-run")["warnings"]
    assert warning["id"] == "not-secret"
    assert all(name in warning["message"] for name in suspect)


def test_a_release_takes_the_service_account_of_its_home_which_must_be_allowed_to_apply_it(site):
    for namespace in ("flux-system", "tenant"):
        site.cluster.namespaces(namespace)
        site.kubectl("-n", namespace, "create", "serviceaccount", "deployer")
    grant = "-n", "tenant", "create", "rolebinding", "--clusterrole=cluster-admin"
    site.kubectl(*grant, "home", "--serviceaccount=flux-system:deployer")
    site.home("tenant", serviceAccountName="deployer")
    site.install("tenant", "lease", site.chart("lease"), replicaCount=0)
    controller = deployment("flux-system", "helm-controller", 0)
    flags = {"image": "registry.example.com/helm-controller:v1", "args": ["--no-cross-namespace-refs=true"]}
    controller["spec"]["template"]["spec"]["containers"][0] |= flags
    site.api.create(controller)
    message = site.blockers("tenant", "helm:tenant/lease")["not-permitted"]
    site.api.delete("Deployment", "helm-controller", "flux-system")
    assert "as ServiceAccount tenant/deployer, which may not create secrets in tenant" in message
    assert "HelmRepository flux-system/charts, and helm-controller runs with" in message
    assert "Kustomization" not in message

    site.kubectl(*grant, "release", "--serviceaccount=tenant:other")
    site.adopt("tenant", "helm:tenant/lease", "--service-account", "other")
    assert site.declared("tenant/lease")["HelmRelease"]["spec"]["serviceAccountName"] == "other"
    site.repo.git("clean", "-fd", "tenant")
    site.apply(config_map("apps", "foreign"))
    message = site.blockers("tenant", "cm/foreign", "-n", "apps")["not-permitted"]
    assert "flux-system/deployer, which may not get configmaps in apps" in message


def test_what_was_not_seen_blocks(site):
    site.apply(config_map("apps", "unseen"))
    broken = site.api.create(marked(helm_record("apps", "broken", "") | {"data": {"release": "AAAA"}}))
    assert site.blockers("apps", "cm/unseen", "-n", "apps").keys() == {"not-seen"}
    site.api.delete("Secret", broken["metadata"]["name"], "apps")


def test_bad_usage_and_a_missing_program_are_told_apart_from_a_blocker(site):
    words = "adopt", "helm:twin/twin", "--to", "flux", "--checkout", site.repo.path
    assert "in the checkout" in site.run(*words, "--secrets-out", site.repo.path / "s.yaml").expect(2).text
    (site.folder / "a-chart").mkdir()
    (site.folder / "a-chart/Chart.yaml").touch()
    assert (
        "Helm would pack"
        in site.run(*words, "--secrets-out", site.folder / "a-chart/a/s.yaml").expect(2).text
    )
    assert "not a folder of the checkout" in site.run(*words, "--path", "..").expect(2).text
    assert "cannot be accepted" in site.run(*words, "--accept", "would-delete").expect(2).text
    (site.folder / "bin").mkdir()
    (site.folder / "bin/git").symlink_to(shutil.which("git"))
    site.apply(config_map("apps", "any"))
    words = "adopt", "cm/any", *words[2:], "--path", "apps", "--kubeconfig", site.kubeconfig
    result = commands.faros_migrate(*words, env={"PATH": str(site.folder / "bin")})
    assert "no flux on the PATH" in result.expect(2).text


def test_another_manager_blocks_its_marks_are_never_written_and_a_renewed_secret_is_not_declared(site):
    site.cluster.namespaces("managed")
    of_olm = {"olm.owner": "op.v1", "olm.owner.kind": "ClusterServiceVersion", "team": "a"}
    site.api.create(marked(config_map("managed", "by-olm"), of_olm))
    renewed = {"cert-manager.io/certificate-name": "web"}
    site.api.create(marked(secret("managed", "tls", key="a"), annotations=renewed))
    stamps = {"meta.helm.sh/release-name": "in-sql", "meta.helm.sh/release-namespace": "managed"}
    site.api.create(
        marked(config_map("managed", "stamped"), {"app.kubernetes.io/managed-by": "Helm"}, stamps)
    )
    accepting = "-n", "managed", "--accept", "other-manager"

    assert "other:olm/op.v1" in site.blockers("apps", "cm/by-olm", "-n", "managed")["other-manager"]
    assert "renewed by cert-manager" in site.blockers("apps", "secret/tls", *accepting)["not-adoptable"]
    assert "SQL storage" in site.blockers("apps", "cm/stamped", *accepting)["not-seen"]
    site.adopt("apps", "cm/by-olm", *accepting)
    assert site.declared("apps/managed")["ConfigMap"]["metadata"]["labels"] == {"team": "a"}

    chart = site.chart("bundled", publish=False)
    about = json.loads((chart / "Chart.yaml").read_text())
    (chart / "Chart.yaml").write_text(json.dumps(about | {"annotations": {"fleet.cattle.io/bundle-id": "b"}}))
    site.install("managed", "bundled", chart, replicaCount=0)
    words = "helm:managed/bundled", "--vendor-chart"
    assert "other:fleet/b" in site.blockers("apps", *words)["other-manager"]
    site.adopt("apps", *words, *accepting)
    assert "fleet" not in (site.repo.path / "charts/managed-bundled/Chart.yaml").read_text()
    site.repo.git("clean", "-fd")
