"""The controller's view of the cluster. It watches every kind, since a mark may turn up on any object."""

import threading
from contextlib import suppress

from ..api import ApiError, wait_for
from ..flux.controller import path_of
from ..informer import Informer, version_of
from .objects import CRD, HOME, instance_of, name_of
from .tracking import Tracking

# Those that Argo CD's own argocd-cm excludes.
UNSEEN = ("Endpoints", "EndpointSlice", "Lease", "Event", "CertificateSigningRequest")


class Live:
    """Calls on_change(old, new) for each change of any object."""

    def __init__(self, api, on_change):
        self.api_versions = []
        self._api, self._on_change = api, on_change
        self._informers, self._read = {}, set()
        self._lock = threading.Lock()
        self._has_new_kinds = True

    def start(self):
        self._watch_new_kinds()

    def stop(self):
        with self._lock:
            for informer in self._informers.values():
                informer.stop()

    def is_current(self):
        """Whether it has seen every change to the kinds that some Application has."""
        with suppress(ApiError):  # The watch of a kind whose CRD has gone soon counts as stuck.
            return all(
                self._informers[kind].is_current() for kind in self._read.copy() & self._informers.keys()
            )
        return False

    @property
    def tracking(self):
        informer = self._informers.get(("", "ConfigMap"))
        return Tracking.of(informer and informer.objects.get((HOME, "argocd-cm")))

    def get(self, obj):
        self._read.add(name_of(obj)[:2])
        if not obj["metadata"].get("name"):
            return None
        try:
            return self._api.request("GET", path_of(self._api, obj))
        except ApiError as error:
            if error.status != 404:  # That is also the answer for a kind whose CRD is still to come.
                raise
            return None

    def await_seen(self, obj):
        if informer := self._informers.get(name_of(obj)[:2]):
            informer.await_version(version_of(obj))

    def is_namespaced(self, obj):
        with suppress(ApiError):
            return self._api.resource(obj["kind"], obj["apiVersion"]).namespaced
        return True

    def marked(self, app):
        """{name: object} for all that has the Application's mark and no owner reference."""
        self._watch_new_kinds()
        tracking, instance = self.tracking, instance_of(app)

        def is_marked(obj):
            return obj and tracking.holder(obj) == instance and not obj["metadata"].get("ownerReferences")

        seen = [obj for informer in self._informers.values() for obj in list(informer.objects.values())]
        return {name_of(obj): obj for obj in map(self.get, filter(is_marked, seen)) if is_marked(obj)}

    def delete(self, obj, policy):
        # The collector would take up to 30 s to learn of a new kind, and hold a foreground deletion so long.
        if policy == "Foreground" and "." in (group := name_of(obj)[0]) and not group.endswith(".k8s.io"):
            policy = "Background"
        self._api.request_unless_missing("DELETE", path_of(self._api, obj), {"propagationPolicy": policy})

    def _changed(self, old, new):
        if (new or old)["kind"] == CRD and self._informers["apiextensions.k8s.io", CRD].synced:
            self._has_new_kinds = True
        self._on_change(old, new)

    def _watch_new_kinds(self):
        if not self._has_new_kinds:
            return
        self._has_new_kinds = False
        with self._lock:
            new = {
                key: Informer(self._api, key[1], self._changed, api_version=version)
                for key, version in self._served().items()
                if key not in self._informers
            }
            self._informers = self._informers | new
            for informer in new.values():
                informer.start()
        wait_for(lambda: all(each.synced or each.stuck for each in new.values()), "every kind to be listed")

    def _served(self):
        """{(group, kind): preferred apiVersion} for all that can be watched."""
        groups, served, self.api_versions = self._api.request("GET", "/apis")["groups"], {}, []
        for version in ("v1", *(group["preferredVersion"]["groupVersion"] for group in groups)):
            with suppress(ApiError):  # An aggregated group may be down.
                found = self._api.request("GET", "/api/v1" if version == "v1" else f"/apis/{version}")
                kinds = [each["kind"] for each in found["resources"] if "watch" in each["verbs"]]
                self.api_versions += [version, *(f"{version}/{kind}" for kind in kinds)]
                served |= {
                    (version.rpartition("/")[0], kind): version for kind in kinds if kind not in UNSEEN
                }
        return served
