"""What an AppProject allows. The cases follow Argo CD's source, and it has not been run on them."""

import pytest

from faros_migrate.tools.argocd.permissions import allows_kind, allows_place, allows_source
from namespacecheck.objects import ObjectId


@pytest.mark.parametrize(
    ("patterns", "allowed"),
    [
        ([], False),
        (["*"], True),
        (["https://git.example.com/*"], False),
        (["https://git.example.com/**"], True),
        (["https://git.example.com/{shop,till}/*"], True),
        (["https://GIT.example.com/shop/web"], True),
        (["*", "!https://git.example.com/shop/*"], False),
        (["!https://git.example.com/till/*"], True),
    ],
    ids=str,
)
def test_a_repository(patterns, allowed):
    assert allows_source({"sourceRepos": patterns}, "https://git.example.com/shop/web.git") is allowed


@pytest.mark.parametrize(
    ("rules", "allowed"),
    [
        ([], False),
        ([{"server": "*", "namespace": "sh*"}], True),
        ([{"name": "in-cluster", "namespace": "shop"}], True),
        ([{"server": "https://other.example.com", "namespace": "*"}], False),
        ([{"server": "*", "namespace": "*"}, {"server": "*", "namespace": "!shop"}], False),
        ([{"server": "*", "namespace": "*"}, {"server": "!https://kubernetes.*", "namespace": "*"}], False),
        ([{"server": "*", "namespace": "!kube-[a-z]*"}], True),
    ],
    ids=str,
)
def test_a_namespace(rules, allowed):
    assert allows_place({"destinations": rules}, "shop") is allowed


def test_a_namespaced_kind_is_allowed_unless_listed_and_any_other_only_if_listed():
    objects = ObjectId("apps/v1", "Deployment", "shop", "web"), ObjectId("v1", "Namespace", "", "shop")

    def allowed(**project):
        return [each.kind for each in objects if allows_kind(project, each)]

    anything = [{"group": "*", "kind": "*"}]
    assert allowed() == ["Deployment"]
    assert allowed(clusterResourceWhitelist=anything) == ["Deployment", "Namespace"]
    assert allowed(namespaceResourceWhitelist=[{"group": "", "kind": "*"}]) == []
    assert allowed(namespaceResourceBlacklist=[{"group": "apps", "kind": "Deploy*"}]) == []
