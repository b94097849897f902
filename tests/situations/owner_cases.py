"""The right answers for the files of tests/cases that concern `owners`."""

from tests.running.commands import ROOT

CASES = ROOT / "tests" / "cases"
ANSWERS = {
    "helm-keep-inside-deleted-namespace": {"ConfigMap/ledger": [("helm:h3/yard", True)]},
    "helm-keep-inside-list": {"ConfigMap/ledger": [("helm:h4/crate", True)]},
    "helm-unknown-policy": {"ConfigMap/ledger": [("helm:h5/pier", False)]},
    "helm-hook-and-crds-dir": {
        "ConfigMap/plain": [("helm:h8/mill", True)],
        "ConfigMap/seed": [("helm:h8/mill", False)],
        "CustomResourceDefinition/sacks.b.example.org": [("helm:h8/mill", False)],
    },
    "flux-two-kustomizations": {
        "Deployment/till": [
            ("flux-kustomization:flux-system/blue", True),
            ("flux-kustomization:flux-system/green", False),
        ]
    },
    "flux-storage-namespace": {"ConfigMap/rates": [("flux-helmrelease:flux-system/till", True)]},
    "flux-suspended-helmrelease": {"ConfigMap/rates": [("flux-helmrelease:shop/till", False)]},
    "argo-custom-label-key": {
        "ConfigMap/rates": [("argocd:prod-till", True)],
        "ConfigMap/plain": [("argocd:prod-till", True)],
    },
    "argo-crd": {"CustomResourceDefinition/tills.example.org": [("argocd:till", False)]},
    "kapp-copied-identity": {
        "Certificate/web": [("kapp:till", True)],
        "CertificateRequest/web-1": [("operator:Certificate shop/web", True)],
    },
    "gc-two-owners": {"Secret/shared": [("operator:Kiln g1/east", False), ("operator:Kiln g1/west", False)]},
}
"""By case and object, each owner and whether its removal deletes the object."""
CONFLICTS = {"flux-two-kustomizations"}


def short(identity):
    return f"{identity.kind}/{identity.name}"


def names(outcomes):
    return {short(outcome.object) for outcome in outcomes}


def claims_in(inventory):
    return {
        short(entry.object): [(claim.owner, claim.removal_deletes) for claim in entry.claims]
        for entry in inventory.objects
    }


def assert_right_answers(case, inventory, removal_of):
    found = claims_in(inventory)
    assert {name: found[name] for name in ANSWERS[case]} == ANSWERS[case], case
    assert inventory.exit_code == (case in CONFLICTS), case
    for name, claims in ANSWERS[case].items():
        for owner, deletes in claims:
            removal = removal_of(owner)
            assert name in names(removal.deleted if deletes else removal.kept), (case, owner)


def make_default_accounts(request, plane, *, collector):
    """For this test only: that controller would undo the next test's reset without end."""
    plane.start_controllers(collector, extra=("endpoint", "serviceaccount"))
    request.addfinalizer(lambda: plane.start_controllers(collector))
