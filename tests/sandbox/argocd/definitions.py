"""What Argo CD needs in a cluster: its kinds, its settings and a project."""

from ..manifests import manifest
from .objects import API_VERSION, CRD, HOME

_PART_OF = {"app.kubernetes.io/part-of": "argocd"}


def minimal_crds():
    """They take any field. An Application has no status subresource, so its status raises its generation."""
    return [
        _crd("Application", ["app", "apps"]),
        _crd("ApplicationSet", ["appset", "appsets"], subresources={"status": {}}),
        _crd("AppProject", ["appproj", "appprojs"]),
    ]


def settings(data):
    """argocd-cm, argocd-secret and a project `default` that allows everything."""
    config = manifest("v1", "ConfigMap", HOME, "argocd-cm", data=data)
    secret = manifest("v1", "Secret", HOME, "argocd-secret", stringData={"server.secretkey": "sandbox"})
    for obj in (config, secret):
        obj["metadata"]["labels"] = _PART_OF
    allowed = {
        "sourceRepos": ["*"],
        "sourceNamespaces": ["*"],
        "destinations": [{"server": "*", "namespace": "*"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
    }
    return [config, secret, manifest(API_VERSION, "AppProject", HOME, "default", spec=allowed)]


def _crd(kind, short_names, **features):
    group, version = API_VERSION.split("/")
    plural = f"{kind.lower()}s"
    anything = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural, "shortNames": short_names},
        "versions": [{"name": version, "served": True, "storage": True, "schema": anything} | features],
    }
    return manifest("apiextensions.k8s.io/v1", CRD, None, f"{plural}.{group}", spec=spec)
