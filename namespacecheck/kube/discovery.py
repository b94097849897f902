"""What the server serves."""

from dataclasses import dataclass, field

from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import ApiError, NotFound
from namespacecheck.kube.resource import Resource


@dataclass
class Discovery:
    served: list[Resource] = field(default_factory=list)
    """Every kind at every served version."""
    listable: list[Resource] = field(default_factory=list)
    """Each kind that can be listed, once a group, at the most preferred version that has it."""
    collectable: set[tuple[str, str]] = field(default_factory=set)
    """The groups and kinds that the garbage collector watches: it must list, watch and delete them."""
    failed: dict[str, ApiError] = field(default_factory=dict)
    """Why each API version that could not be read could not."""


def discover(client: Client) -> Discovery:
    """Asks each API version itself: aggregated discovery is new, and hides a group that is down in a 200."""
    versions = ["v1"]
    for group in client.read("/apis", "discover the API groups").get("groups") or []:
        preferred = (group.get("preferredVersion") or {}).get("groupVersion")
        offered = [version["groupVersion"] for version in group.get("versions") or []]
        versions += sorted(offered, key=lambda version: version != preferred)

    def ask(version: str) -> list[tuple[Resource, set[str]]] | ApiError:
        try:
            return resources_of(client, version, patient=False)
        except ApiError as error:
            return error

    found = Discovery()
    listed: set[tuple[str, str]] = set()
    for version, answer in zip(versions, client.each(ask, versions), strict=True):
        if isinstance(answer, ApiError):
            found.failed[version] = answer
            continue
        for resource, verbs in answer:
            found.served.append(resource)
            if "list" in verbs and resource.group_kind not in listed:
                listed.add(resource.group_kind)
                found.listable.append(resource)
            if verbs >= {"list", "watch", "delete"}:
                found.collectable.add(resource.group_kind)
    return found


def resources_of(
    client: Client, api_version: str, *, patient: bool = True
) -> list[tuple[Resource, set[str]]]:
    """The resources of one API version with their verbs, or none if it is not served."""
    path = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
    try:
        answer = client.read(path, f"discover {api_version}", patient=patient)
    except NotFound:
        return []
    return [
        (
            Resource(api_version, entry["kind"], entry["name"], entry["namespaced"]),
            set(entry.get("verbs") or ()),
        )
        for entry in answer.get("resources") or []
        if "/" not in entry["name"]
    ]
