"""The new owner's declaration, its name, and what is never written or shown."""

import json

import pytest
import yaml

from faros_migrate.manifests import differences, patches
from faros_migrate.operations.handoff import declaration, selection
from faros_migrate.operations.handoff.facts import Facts
from faros_migrate.operations.handoff.plan import Placement, Request
from faros_migrate.tools.helm import declare as helm_chart
from faros_migrate.tools.records import Records
from namespacecheck import faros
from namespacecheck.objects import ObjectId
from tests.sandbox.manifests import cluster_role, config_map, deployment, track


def declared(to, **spec):
    source = faros.reduce_whole(track("shop", "web", "/apps/web/", **spec))
    request = Request(track="shop/web", to=to, out="/out")
    owner = selection.new_owner(request, source.id, [])
    facts = Facts(request, owner, [source], [], {}, Records(), owner.applier(Records()))
    (text,) = declaration.files(owner, declaration.manifests(facts), []).values()
    return list(yaml.safe_load_all(text)), " ".join(declaration.to_supply(facts))


def test_the_application_has_only_fields_that_argo_cd_documents():
    """Those of docs/operator-manual/application.yaml in Argo CD. A finalizer would cascade."""
    (application,), _ = declared("argocd", reference="1234e56")
    assert application == {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": "shop-web", "namespace": "argocd"},
        "spec": {
            "project": "default",
            "source": {
                "repoURL": "git@git.example.com:orchard/manifests.git",
                "targetRevision": "1234e56",
                "path": "apps/web",
                "directory": {"recurse": True},
            },
            "destination": {"server": "https://kubernetes.default.svc"},
            "syncPolicy": {"automated": {"prune": False, "selfHeal": True}},
        },
    }


@pytest.mark.parametrize(
    ("repository", "url", "keys"),
    [
        ("git@example.com:a/b.git", "ssh://git@example.com/a/b.git", "known_hosts"),
        ("git@example.com:2222/a/b.git", "ssh://git@example.com:2222/a/b.git", "known_hosts"),
        ("HTTPS://example.com/a/b", "https://example.com/a/b", ""),
        ("ssh://me:hunter2@example.com:2222/a/b", "ssh://me@example.com:2222/a/b", "known_hosts"),
        ("https://me:hunter2@example.com/a/b", "https://example.com/a/b", "username and password"),
        ("https://me:hunter2/x@y@example.com/a/b", "https://example.com/a/b", "username and password"),
        ("https://hunter2@example.com/a/b", "https://example.com/a/b", "username and password"),
        ("https://example.com/a/b", "https://example.com/a/b", ""),
    ],
)
def test_flux_gets_a_url_that_it_takes_and_no_credentials(repository, url, keys):
    (source, _), supply = declared("flux", repository=repository)
    assert (source["spec"]["url"], "secretRef" in source["spec"]) == (url, bool(keys))
    assert keys in supply and bool(supply) == bool(keys) and "hunter2" not in supply


@pytest.mark.parametrize(
    ("repository", "url", "needs_key"),
    [
        ("git@example.com:2222/a/b.git", "ssh://git@example.com:2222/a/b.git", True),
        ("git@example.com:2fa/b.git", "git@example.com:2fa/b.git", True),
        ("git://example.com/a/b.git", "git://example.com/a/b.git", False),
    ],
)
def test_argo_cd_gets_the_url_at_which_git_finds_what_faros_did(repository, url, needs_key):
    (application,), supply = declared("argocd", repository=repository)
    assert (application["spec"]["source"]["repoURL"], f"url set to {url}" in supply) == (url, needs_key)


@pytest.mark.parametrize(
    ("reference", "kind", "name"),
    [
        ("origin/master", "branch", "master"),
        ("refs/remotes/origin/release/2", "branch", "release/2"),
        ("refs/tags/v1", "tag", "v1"),
        ("original/x", "branch", "original/x"),
    ],
)
def test_a_reference_loses_the_prefix_that_only_faros_takes(reference, kind, name):
    (source, _), _ = declared("flux", reference=reference)
    (application,), _ = declared("argocd", reference=reference)
    assert (source["spec"]["ref"], application["spec"]["source"]["targetRevision"]) == ({kind: name}, name)


def test_a_key_of_user_and_password_must_be_split():
    key = {"secretName": "login", "key": "both", "type": "HTTPBasicAuth"}
    _, supply = declared("argocd", repository="https://example.com/a/b", deployKey=key)
    assert "key both of Secret shop/login, as one value: split it" in supply


def test_long_names_are_shortened_and_stay_apart():
    request = Request(track="", to="helm", out="/out")
    owners = [
        selection.new_owner(request, ObjectId("", "GitTrack", "shop", "a.b" * 30 + end), []) for end in "12"
    ]
    assert max(len(owner.name) for owner in owners) <= 53 and owners[0] != owners[1]


def test_helm_is_given_its_own_spelling_of_the_context():
    owner = Placement("helm", "shop", "web")
    commands = owner.declarer.start_commands(owner.applier(Records()), "/my out", ["--context", "a"])
    assert commands["Helm 3"] == "helm install web '/my out' --namespace shop --kube-context a"
    assert commands["Helm 4"] == f"{commands['Helm 3']} --server-side=false"


def test_objects_whose_file_names_would_collide_each_get_a_file():
    files = helm_chart.chart("web", [cluster_role("a:b"), cluster_role("a-b"), cluster_role("A-b")])
    names = [json.loads(text)["metadata"]["name"] for path, text in files.items() if path.endswith(".json")]
    assert names == ["a:b", "a-b", "A-b"]


def test_a_preview_shows_no_credential_and_no_body_of_a_file():
    def web(word):
        obj = deployment("shop", "web")
        container = obj["spec"]["template"]["spec"]["containers"][0]
        container |= {"env": [{"name": "DSN", "value": word}], "args": ["--password", word]}
        return obj

    def settings(word):
        return config_map("shop", "a", **{"api-key": word, "file": f"a\n{word}"})

    shown = [
        change for make in (web, settings) for change in differences.changes(make("hunter2"), make("hunter3"))
    ]
    assert len(shown) == 4 and "hunter" not in repr(shown)


def test_a_list_with_repeated_keys_that_a_merge_has_garbled_is_a_difference():
    def dns(*protocols):
        body = deployment("shop", "dns")
        ports = [{"containerPort": 53, "protocol": protocol} for protocol in protocols]
        body["spec"]["template"]["spec"]["containers"][0]["ports"] = ports
        return body

    wanted, garbled = dns("UDP", "TCP"), dns("TCP", "TCP")
    (change,) = differences.changes(garbled, patches.with_repeated_keys(garbled, wanted))
    assert (change.field.endswith("ports[0].protocol"), change.live, change.after) == (True, "TCP", "UDP")
    assert patches.with_repeated_keys(wanted, wanted) == wanted
