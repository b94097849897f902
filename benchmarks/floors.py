"""The least that a Python process can do for the same work. It uses nothing of the product.

floors.py page KUBECONFIG PATH...   pages through the metadata of each list, side by side
floors.py replay KUBECONFIG FILE    pages through each [path, Accept header] of the JSON list in FILE
floors.py strip KUBECONFIG FILE     removes the owners of each object whose path is a line of FILE
floors.py send KUBECONFIG FILE      sends each [method, path, body] of the JSON list in FILE
floors.py render KUBECONFIG FILE    runs each command of the JSON list in FILE
"""

import http.client
import json
import re
import ssl
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

CONNECTIONS = 8
PROGRAMS = 4
PAGE_SIZE = 500
_TOKEN = re.compile(rb'"continue":"([^"]+)"')


class Server:
    """Each thread keeps one connection alive."""

    def __init__(self, kubeconfig):
        with open(kubeconfig) as file:
            config = json.load(file)
        cluster = config["clusters"][0]["cluster"]
        self._address = cluster["server"].removeprefix("https://")
        self._tls = ssl.create_default_context(cafile=cluster["certificate-authority"])
        self._headers = {"Authorization": f"Bearer {config['users'][0]['user']['token']}"}
        self._own = threading.local()

    def page(self, path):
        self.replay((f"{path}?limit={PAGE_SIZE}", _as("PartialObjectMetadataList")))

    def replay(self, request):
        first, accept = request
        path = first
        while token := _token(self._ask("GET", path, accept)):
            path = f"{first}&continue={token}"

    def strip(self, path):
        self._ask("PATCH", path, _as("PartialObjectMetadata"), b'{"metadata":{"ownerReferences":null}}')

    def send(self, request):
        method, path, body = request
        self._ask(method, path, "application/json", body and json.dumps(body).encode(), "apply-patch+yaml")

    def render(self, command):
        subprocess.run(command, check=True, capture_output=True)

    def _ask(self, method, path, accept, body=None, style="merge-patch+json"):
        if not hasattr(self._own, "connection"):
            self._own.connection = http.client.HTTPSConnection(self._address, context=self._tls)
        content = {"Content-Type": f"application/{style}"} if body else {}
        self._own.connection.request(method, path, body, self._headers | content | {"Accept": accept})
        reply = self._own.connection.getresponse()
        if reply.status != 200:
            raise RuntimeError(f"{method} {path}: {reply.status}")
        return reply.read()


def _as(form):
    return f"application/json;as={form};g=meta.k8s.io;v=v1"


def _token(page):
    """A list's own metadata comes first, or last for whole custom resources. No item is looked at."""
    found = _TOKEN.search(page, 0, 2000) or _TOKEN.search(page[-2000:])
    return found and found[1].decode()


if __name__ == "__main__":
    work, kubeconfig, *paths = sys.argv[1:]
    if work != "page":
        with open(paths[0]) as file:
            paths = file.read().split() if work == "strip" else json.load(file)
    with ThreadPoolExecutor(PROGRAMS if work == "render" else CONNECTIONS) as pool:
        list(pool.map(getattr(Server(kubeconfig), work), paths))
