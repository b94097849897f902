"""The tracked objects, listed once and then followed, so that a wait does not list them again and again."""

from namespacecheck import faros
from namespacecheck.cluster.live import list_faros, reducer
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import Gone
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import Obj


def list_tracked(client: Client) -> list[Obj]:
    listings = client.each(lambda resource: list_faros(client, resource), faros.TRACKED)
    return [obj for listing in listings for obj in listing.items]


class TrackedView:
    def __init__(self, client: Client, listed: list[Obj] | None = None) -> None:
        """With `listed`, it follows from now on, and does not know what happened since that list."""
        self._client = client
        self._versions: dict[Resource, str] = {}
        self.objects: dict[str, Obj] = {obj.id.uid: obj for obj in listed or ()}
        self.missed_changes = listed is not None
        if listed is None:
            self.relist()

    def relist(self) -> None:
        listings = self._client.each(lambda resource: list_faros(self._client, resource), faros.TRACKED)
        self.objects = {obj.id.uid: obj for listing in listings for obj in listing.items}
        self._versions = {r: found.resource_version for r, found in zip(faros.TRACKED, listings, strict=True)}
        self.missed_changes = False

    def follow(self, seconds: int) -> list[tuple[Obj, Obj]]:
        """Watches for that long. Returns each change as the object before and after it."""
        changes = []
        for events in self._client.each(lambda resource: self._watch(resource, seconds), faros.TRACKED):
            for deleted, obj in events:
                before = self.objects.pop(obj.id.uid, None)
                if not deleted:
                    self.objects[obj.id.uid] = obj
                    changes += [(before, obj)] if before else []
        return changes

    def _watch(self, resource: Resource, seconds: int) -> list[tuple[bool, Obj]]:
        try:
            events = self._client.changes(resource, self._version_of(resource), seconds)
        except Gone:
            # An old server remembers only 100 changes, fewer than Faros makes during a long list.
            self.missed_changes = True
            del self._versions[resource]
            events = self._client.changes(resource, self._version_of(resource), seconds)
        reduce = reducer(resource)
        seen = [(event.type == "DELETED", reduce(event.object)) for event in events]
        if seen:
            self._versions[resource] = seen[-1][1].resource_version
        return seen

    def _version_of(self, resource: Resource) -> str:
        if resource not in self._versions:
            page = self._client.read(resource.path(), f"list {resource}", query={"limit": 1})
            self._versions[resource] = page["metadata"]["resourceVersion"]
        return self._versions[resource]
