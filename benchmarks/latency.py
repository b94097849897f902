"""A relay on loopback that holds back all that a client sends, as a network's round trip would.

Each request takes that much longer, and so does each TLS handshake.
"""

import json
import queue
import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from tests.running.tunnel import serving

ADDED_MILLISECONDS = 50
_CHUNK = 1 << 20


@contextmanager
def far_away(plane, contexts=1):
    """A kubeconfig with the contexts `far-0` and so on. TLS and HTTP/2 pass through the relay untouched."""
    server, address = _Server(("127.0.0.1", 0), _Relay), urlsplit(plane.url)
    server.target = address.hostname, address.port
    with serving(server):
        path = plane.kubeconfig_for("operator", server=f"https://{server.address}")
        config = json.loads(path.read_text())
        # The product compresses nothing on loopback, so kubectl must not spend time on that either.
        config["clusters"][0]["cluster"]["disable-compression"] = True
        config["contexts"] += [config["contexts"][0] | {"name": f"far-{n}"} for n in range(contexts)]
        path.write_text(json.dumps(config))
        yield path


class _Server(socketserver.ThreadingTCPServer):
    request_queue_size = 256


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        client, held = self.request, queue.SimpleQueue()
        with socket.create_connection(self.server.target) as server, suppress(OSError):
            for each in client, server:
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=_hold, args=(client, held), daemon=True).start()
            threading.Thread(target=_release, args=(held, server), daemon=True).start()
            while data := server.recv(_CHUNK):
                client.sendall(data)


def _hold(client, held):
    with suppress(OSError):
        while data := client.recv(_CHUNK):
            held.put((time.monotonic() + ADDED_MILLISECONDS / 1000, data))
    held.put(None)


def _release(held, server):
    with suppress(OSError):
        for due, data in iter(held.get, None):
            time.sleep(max(due - time.monotonic(), 0))
            server.sendall(data)
        server.shutdown(socket.SHUT_RDWR)
