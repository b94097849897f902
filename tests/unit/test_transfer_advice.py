"""How a transfer reads its words, and what it tells the operator to do."""

import shlex
from types import SimpleNamespace

import pytest

from faros_migrate.operations.transfer.obstacles import transfers_back
from faros_migrate.operations.transfer.operation import OPERATION
from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.operations.transfer.plan import Move, Moved, Request, Side
from faros_migrate.owners.names import with_slashes
from faros_migrate.tools.records import Records
from faros_migrate.tools.registry import parse_owner
from namespacecheck.kube.resource import CONFIG_MAP
from namespacecheck.objects import ObjectId
from namespacecheck.pages.code_spans import fitted
from tests.sandbox.manifests import config_map


def owners_of(new, **held):
    objects = [
        Moved(
            object=ObjectId.of(config_map("pay", name)),
            resource=CONFIG_MAP,
            owners=[*map(parse_owner, owners.split())],
        )
        for name, owners in held.items()
    ]
    old = [Side(owner=owner, revision="") for moved in objects for owner in moved.owners]
    move = Move(objects=objects, old=old, new=Side(owner=parse_owner(new), revision=""))
    return Owners(Records(), move)


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("svc gateway web", "svc/gateway svc/web"),
        ("clusterrole system:gateway", "clusterrole/system:gateway"),
        ("svc/gateway web", "svc/gateway web"),
        ("helm:core gateway", "helm:core gateway"),
        ("kubectl", "kubectl"),
        ("kubectl argocd:till", "kubectl argocd:till"),
    ],
)
def test_a_kind_and_names_are_read_as_kubectl_reads_them(given, meant):
    assert with_slashes(given.split()) == meant.split()


def test_each_object_goes_back_to_what_ran_it_and_never_to_tiller():
    owners = owners_of(
        "argocd:till",
        a="helm:pay/web flux-helmrelease:pay/web",
        b="tiller:kube-system/orders",
        c="",
        d="kubectl",
    )
    assert [" ".join(words) for words in transfers_back(owners).values()] == [
        "transfer configmap/a -n pay --to flux-helmrelease:pay/web --manifests FILE",
        "transfer configmap/b configmap/c -n pay --to OWNER --manifests FILE",
        "transfer configmap/d -n pay --to kubectl --manifests FILE",
    ]


@pytest.mark.parametrize("new", ["argocd:till", "flux-kustomization:hub/apps", "kubectl"])
def test_the_pause_names_the_namespace_that_the_preview_assumed(new):
    owner = owners_of(new).new
    assert "billing" in " ".join(owner.how_to_add(["all.yaml"], "billing", []))
    assert "namespace" not in " ".join(owner.how_to_add(["all.yaml"], "", []))


def test_the_command_that_plans_again_names_no_pipe_that_has_closed():
    request = Request(subjects=["cm/a"], to="kubectl", manifests=["/a.yaml", "/dev/fd/63"], remaining=["-"])
    history = SimpleNamespace(abandoned=True, plan_as=lambda _: SimpleNamespace(request=request))
    assert (
        shlex.join(OPERATION.next_words(history))
        == "transfer cm/a --to kubectl --manifests /a.yaml --manifests -"
    )


@pytest.mark.parametrize(
    "line",
    [
        "    helm upgrade --install edge CHART --namespace platform",
        "  kubectl --context 'a b' apply --recursive -f .",
        "To go back: faros-migrate rollback",
        "Running this again takes it back, or: kubectl delete configmap lock -n kube-system",
    ],
)
def test_a_command_is_never_wrapped(line):
    assert fitted(line, 20) == [line]


def test_a_sentence_is_wrapped_under_its_indent_and_around_its_code():
    assert fitted("  helm uninstall, even later: it deletes --all-of them.", 30) == [
        "  helm uninstall, even later:",
        "  it deletes --all-of them.",
    ]
    assert fitted("Then run `faros-migrate verify` again", 20) == [
        "Then run",
        "`faros-migrate verify`",
        "again",
    ]
