"""A proxy on loopback that answers the real repo server's fetches itself, and passes nothing on."""

import gzip
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec

from faros_migrate.rehearsal.plane.pki import Authority

HOST = "git.example.com"


class _Authority(Authority):
    def issue_for_host(self):
        subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, HOST)])
        names = x509.SubjectAlternativeName([x509.DNSName(HOST)])
        return self._sign(HOST, subject, ec.generate_private_key(ec.SECP256R1()), names)


class GitServer(ThreadingHTTPServer):
    """Serves https://git.example.com to clients that trust `ca_file`, from `repository_at(url)`."""

    def __init__(self, repository_at, directory):
        super().__init__(("127.0.0.1", 0), _Request)
        self.repository_at = repository_at
        self.url = f"http://127.0.0.1:{self.server_port}"
        authority = _Authority(directory)
        self.ca_file = authority.certificate_file
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(*authority.issue_for_host())

    def start(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True, name="git").start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """The repo server is ended in mid-fetch, and while it lives it reports a failed fetch itself."""


class _Request(BaseHTTPRequestHandler):
    """A tunnel, and inside it one of the two requests of git's smart HTTP protocol."""

    def do_CONNECT(self):
        if self.path != f"{HOST}:443":
            self.send_error(502)
            return
        self.send_response(200)
        self.end_headers()
        with self.server.tls.wrap_socket(self.connection, server_side=True) as tunnel:
            _Request(tunnel, self.client_address, self.server)

    def do_GET(self):
        self._answer(
            "/info/refs", "advertisement", b"001e# service=git-upload-pack\n0000", "--advertise-refs"
        )

    def do_POST(self):
        wanted = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Content-Encoding"] == "gzip":
            wanted = gzip.decompress(wanted)
        self._answer("/git-upload-pack", "result", b"", wanted=wanted)

    def log_message(self, *_):
        pass

    def _answer(self, ending, kind, preamble, *options, wanted=b""):
        repository = self.server.repository_at(f"https://{HOST}{self.path.partition(ending)[0]}")
        body = b""
        if not repository.unreachable:
            body = preamble + repository.git("upload-pack", "--stateless-rpc", *options, ".", input=wanted)
        self.send_response(404 if repository.unreachable else 200)
        self.send_header("Content-Type", f"application/x-git-upload-pack-{kind}")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
