"""A small Kubernetes client for tests and stand-ins."""

import copy
import http.client
import json
import socket
import time
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, urlencode, urlsplit

import urllib3

FAROS_API = "faros.pusher.com/v1alpha1"
MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
CONNECTION_ERRORS = (OSError, http.client.HTTPException, urllib3.exceptions.HTTPError)


class ApiError(Exception):
    def __init__(self, status, message):
        super().__init__(f"{status}: {message}")
        self.status = status


class Resource(NamedTuple):
    api_version: str
    plural: str
    namespaced: bool

    def path(self, namespace=None, name=None):
        path = _root(self.api_version)
        if self.namespaced and namespace:
            path += f"/namespaces/{namespace}"
        return f"{path}/{self.plural}" + (f"/{quote(name)}" if name else "")


FAROS_RESOURCES = {
    kind: Resource(FAROS_API, f"{kind.lower()}s", not kind.startswith("Cluster"))
    for kind in ("GitTrack", "ClusterGitTrack", "GitTrackObject", "ClusterGitTrackObject")
}


def wait_for(predicate, what, timeout=30):
    """Return the predicate's first true value."""
    deadline = time.monotonic() + timeout
    pause = 0.02
    while not (value := predicate()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
    return value


def identity(obj):
    return obj["kind"], obj["metadata"].get("namespace"), obj["metadata"]["name"]


class Api:
    def __init__(self, url, tls, headers):
        self.url = url
        self._tls = tls
        self._headers = headers
        self._known = {}
        self._pool = self._new_pool()

    def _new_pool(self):
        return urllib3.connection_from_url(
            self.url, ssl_context=self._tls, maxsize=16, retries=False, timeout=60
        )

    def hang_up(self):
        """Close the idle connections. The next request opens a new one."""
        old, self._pool = self._pool, self._new_pool()
        old.close()

    def impersonating(self, user):
        other = copy.copy(self)
        other._headers = {**self._headers, "Impersonate-User": user}
        return other

    def request(self, method, path, body=None, content_type=None):
        """Return the decoded reply, or raise ApiError."""
        content_type = content_type or (MERGE_PATCH if method == "PATCH" else "application/json")
        reply = self._pool.urlopen(
            method,
            path,
            body=None if body is None else json.dumps(body).encode(),
            headers={**self._headers, "Content-Type": content_type},
        )
        if reply.status >= 400:
            raise ApiError(reply.status, f"{method} {path}: {reply.data.decode()[:1000]}")
        return json.loads(reply.data) if "json" in reply.headers.get("Content-Type", "") else reply.data

    def get(self, kind, name, namespace=None, api_version=None):
        return self.request_unless_missing("GET", self.resource(kind, api_version).path(namespace, name))

    def list(self, kind, namespace=None, api_version=None, **query):
        """Every object of a kind; none where the CRD of a Faros kind is absent."""
        resource = self.resource(kind, api_version)
        found = self.request_unless_missing("GET", f"{resource.path(namespace)}?{urlencode(query)}") or {
            "items": []
        }
        return [{"apiVersion": resource.api_version, "kind": kind, **item} for item in found["items"]]

    def create(self, obj):
        resource = self.resource(obj["kind"], obj["apiVersion"])
        return self.request("POST", resource.path(obj["metadata"].get("namespace")), obj)

    def ensure(self, obj):
        """Create the object unless it exists."""
        try:
            self.create(obj)
        except ApiError as error:
            if error.status != 409:
                raise

    def patch(self, kind, name, namespace, merge_patch):
        return self.request("PATCH", self.resource(kind).path(namespace, name), merge_patch)

    def delete(self, kind, name, namespace=None, policy="Background", **options):
        body = {"apiVersion": "v1", "kind": "DeleteOptions", "propagationPolicy": policy, **options}
        return self.request_unless_missing("DELETE", self.resource(kind).path(namespace, name), body)

    def resource(self, kind, api_version=None):
        if kind in FAROS_RESOURCES:
            return FAROS_RESOURCES[kind]
        if (kind, api_version) not in self._known:
            self._known[kind, api_version] = self._discover(kind, api_version)
        return self._known[kind, api_version]

    def forget_discovery(self):
        self._known.clear()

    def watch(self, path):
        return Watch(self.url, self._tls, self._headers, path)

    def _discover(self, kind, api_version):
        for candidate in [api_version] if api_version else self._served_versions():
            with suppress(ApiError):  # An aggregated group may be down.
                for entry in self.request("GET", _root(candidate))["resources"]:
                    if entry["kind"] == kind and "/" not in entry["name"]:
                        return Resource(candidate, entry["name"], entry["namespaced"])
        raise ApiError(404, f"the server does not serve {kind} {api_version or ''}")

    def _served_versions(self):
        yield from ("v1", "apps/v1", "rbac.authorization.k8s.io/v1")
        for group in self.request("GET", "/apis")["groups"]:
            yield from (version["groupVersion"] for version in group["versions"])

    def request_unless_missing(self, method, path, body=None):
        try:
            return self.request(method, path, body)
        except ApiError as error:
            if error.status != 404:
                raise
            return None


class Watch:
    """A stream of watch events that another thread can interrupt."""

    def __init__(self, url, tls, headers, path):
        self._connection = http.client.HTTPSConnection(urlsplit(url).netloc, context=tls)
        self._connection.request("GET", path, headers=headers)
        self._socket = self._connection.sock

    def __iter__(self):
        try:
            reply = self._connection.getresponse()
            if reply.status != 200:
                raise ApiError(reply.status, reply.read().decode())
            yield from (json.loads(line) for line in reply if line.endswith(b"\n"))
        finally:
            self._connection.close()

    def interrupt(self):
        with suppress(OSError):
            # Below TLS, whose state belongs to the reading thread.
            socket.socket.shutdown(self._socket, socket.SHUT_RDWR)


def _root(api_version):
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
