"""The ClusterGitTrack CRD, in the form that a server takes."""

from importlib.resources import files

from namespacecheck.kube.resource import Resource
from namespacecheck.objects import Json

NAME = "clustergittracks.faros.pusher.com"
_FIRST_WITH_V1 = 16


def resource_for(minor: int) -> Resource:
    version = "v1" if minor >= _FIRST_WITH_V1 else "v1beta1"
    return Resource(
        f"apiextensions.k8s.io/{version}", "CustomResourceDefinition", "customresourcedefinitions", False
    )


def manifest_for(minor: int) -> Json:
    from namespacecheck.formats import yaml_data

    text = files(__package__).joinpath("clustergittrack.yaml").read_text("utf-8")
    manifest: Json = next(yaml_data.documents(text))
    if minor >= _FIRST_WITH_V1:
        return manifest
    spec = manifest["spec"]
    (version,) = spec.pop("versions")
    schema = version["schema"]["openAPIV3Schema"]
    # v1beta1 keeps unknown fields anyway, and 1.11 takes no `type` at the root.
    schema["properties"]["status"] = {"type": "object"}
    del schema["type"]
    spec["version"] = version["name"]
    spec["validation"] = {"openAPIV3Schema": schema}
    spec["additionalPrinterColumns"] = [
        {"JSONPath" if key == "jsonPath" else key: value for key, value in column.items()}
        for column in version["additionalPrinterColumns"]
    ]
    return manifest | {"apiVersion": resource_for(minor).api_version}
