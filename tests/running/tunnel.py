"""An HTTP, HTTPS or SOCKS5 proxy on loopback that leads to one address, whatever it is asked for."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


class _Tunnel(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError):
            tls = self.server.tls
            with tls.wrap_socket(self.request, server_side=True) if tls else self.request as client:
                self._greet(client)
                self._relay(client)

    def _greet(self, client):
        greeting = client.recv(4096)
        answer = b"HTTP/1.1 200 OK\r\n\r\n"
        if greeting.startswith(b"\x05"):
            client.sendall(b"\x05\x00")
            greeting, answer = client.recv(4096), b"\x05\x00\x00\x01" + bytes(6)
        self.server.greetings.append(greeting)
        client.sendall(answer)

    def _relay(self, client):
        with socket.create_connection(self.server.target) as server:
            while True:
                source = select.select([client, server], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                (server if source is client else client).sendall(data)


@contextmanager
def serving(server):
    server.daemon_threads = True
    server.address = f"127.0.0.1:{server.server_address[1]}"
    with server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def tunnel_to(target, tls=None):
    """A context manager. The server has an `address`, and the `greetings` that its clients sent."""
    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Tunnel)
    server.target, server.tls, server.greetings = target, tls, []
    return serving(server)
