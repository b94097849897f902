"""CustomResourceDefinitions for the Faros kinds. Like Faros's own, they have no status subresource."""

from faros_migrate.rehearsal.plane.binaries import minor

from .api import FAROS_API, FAROS_RESOURCES, ApiError, wait_for


def crd(kind, kubernetes_version, api_version=FAROS_API, namespaced=True):
    """A CRD that takes any content, as v1beta1 where the server still offers that."""
    group, version = api_version.split("/")
    plural = f"{kind.lower()}s"
    spec = {
        "group": group,
        "names": {"kind": kind, "plural": plural},
        "scope": "Namespaced" if namespaced else "Cluster",
        "versions": [{"name": version, "served": True, "storage": True}],
    }
    is_v1 = minor(kubernetes_version) >= 22
    if is_v1:
        anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        spec["versions"][0]["schema"] = {"openAPIV3Schema": anything}
    return {
        "apiVersion": f"apiextensions.k8s.io/{'v1' if is_v1 else 'v1beta1'}",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": spec,
    }


def install_faros_crds(api, kubernetes_version, *kinds):
    for kind in kinds:
        api.ensure(crd(kind, kubernetes_version, namespaced=FAROS_RESOURCES[kind].namespaced))
    wait_for(lambda: set(kinds) <= served_faros_kinds(api), f"{', '.join(kinds)} to be served")


def may_be_owners(api, kinds):
    """Admission looks for new kinds only every 30 s, and till then refuses Faros's references to them."""
    owner = {"apiVersion": FAROS_API, "name": "any", "blockOwnerDeletion": True}
    metadata = {"name": "any", "ownerReferences": [owner | {"kind": kind, "uid": kind} for kind in kinds]}
    try:
        return api.request("POST", "/api/v1/namespaces/default/configmaps?dryRun=All", {"metadata": metadata})
    except ApiError as error:
        if "RESTMapping" not in str(error):
            raise
        return None


def served_faros_kinds(api):
    if not any(FAROS_API.startswith(f"{group['name']}/") for group in api.request("GET", "/apis")["groups"]):
        return set()
    found = api.request_unless_missing("GET", f"/apis/{FAROS_API}") or {"resources": []}
    return {resource["kind"] for resource in found["resources"]}
