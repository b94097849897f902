"""An OIDC issuer on loopback, as strict as the strictest: a refresh token that comes twice ends the login."""

import base64
import json
import secrets
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from faros_migrate.rehearsal.plane.pki import Authority

CLIENT = "kubernetes"


class Issuer:
    """Use as a context manager. Its tokens are for the user operator."""

    def __init__(self, directory):
        authority = Authority(directory)
        self.ca_file = authority.certificate_file
        self._key = rsa.generate_private_key(65537, 2048)
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(*authority.issue("issuer"))
        self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self._server.issuer = self
        self.url = f"https://127.0.0.1:{self._server.server_port}"
        self.log_in()

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def apiserver_flags(self):
        flags = {"issuer-url": self.url, "client-id": CLIENT, "ca-file": self.ca_file, "username-prefix": "-"}
        return {f"oidc-{name}": value for name, value in flags.items()}

    def log_in(self, seconds=-60, secret="client/secret+1"):
        """Starts afresh, and returns an auth-provider's config. A client with no secret sends no header."""
        self.refresh_token, self._secret = secrets.token_urlsafe(), secret
        self.refreshes, self.lifetime, self.outages, self.omitted = 0, 3600, 0, ()
        return {
            "idp-issuer-url": self.url,
            "idp-certificate-authority": str(self.ca_file),
            "client-id": CLIENT,
            "id-token": self._id_token(seconds),
            "refresh-token": self.refresh_token,
        } | ({"client-secret": secret} if secret else {})

    def document(self, path):
        if path == "/keys":
            modulus = _encoded(self._key.public_key().public_numbers().n.to_bytes(256))
            return 200, {"keys": [{"kty": "RSA", "alg": "RS256", "use": "sig", "n": modulus, "e": "AQAB"}]}
        if path != "/.well-known/openid-configuration":
            return 404, {}
        links = {"token_endpoint": f"{self.url}/token", "jwks_uri": f"{self.url}/keys"}
        return 200, {"issuer": self.url, **links}

    def refresh(self, form, login):
        time.sleep(0.1)  # Time for a second client to come with the same token.
        with self._lock:
            if self.outages:
                self.outages -= 1
                return 503, {}
            named = login and [*map(unquote_plus, base64.b64decode(login.split()[1]).decode().split(":"))]
            expected = ([CLIENT, self._secret], None) if self._secret else (None, CLIENT)
            if (named, form.get("client_id")) != expected:
                return 401, {"error": "invalid_client"}
            if form["refresh_token"] != self.refresh_token:
                self.refresh_token = None
                return 400, {
                    "error": "invalid_grant",
                    "error_description": f"Unknown {form['refresh_token']}",
                }
            self.refreshes += 1
            tokens = {"access_token": "unused", "id_token": self._id_token(self.lifetime)}
            if "refresh_token" not in self.omitted:
                tokens["refresh_token"] = self.refresh_token = secrets.token_urlsafe()
            return 200, {key: value for key, value in tokens.items() if key not in self.omitted}

    def _id_token(self, seconds):
        claims = {"iss": self.url, "aud": CLIENT, "sub": "operator", "exp": int(time.time() + seconds)}
        signed = ".".join(_encoded(json.dumps(part).encode()) for part in ({"alg": "RS256"}, claims))
        return f"{signed}.{_encoded(self._key.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256()))}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(*self.server.issuer.document(self.path))

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self._answer(*self.server.issuer.refresh(form, self.headers["Authorization"]))

    def _answer(self, status, body):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def _encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")
