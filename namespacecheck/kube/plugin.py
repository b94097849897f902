"""Runs a kubeconfig's credential plugin.

The `kubernetes` package only logs a plugin's failure, hides its prompts when stdout is a pipe, and runs it
before every request during the last five minutes of a token.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from datetime import datetime
from typing import Annotated

import msgspec

from namespacecheck.errors import CannotTell
from namespacecheck.formats import yaml_data
from namespacecheck.formats.errors import BadDump
from namespacecheck.objects import Json
from namespacecheck.text import excerpt

_CLUSTER_KEYS = (
    "server",
    "tls-server-name",
    "insecure-skip-tls-verify",
    "certificate-authority-data",
    "proxy-url",
    "disable-compression",
)
_EXTENSION = "client.authentication.k8s.io/exec"
_QUOTED_LINES = 10
TERMINAL = threading.Lock()
"""Held by a plugin that may talk to a person, so that the logins of a fleet take turns."""
ANNOUNCEMENT = ContextVar("announcement", default="")
"""In a fleet, the line that says whose login a prompt belongs to."""
CANCELLED = threading.Event()
"""Set at Ctrl-C, so that no login that was waiting begins to prompt as the command exits."""


class Grant(msgspec.Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: Annotated[datetime, msgspec.Meta(tz=True)] | None = None


class _Answer(msgspec.Struct):
    status: Grant


def run(plugin: Json, cluster: Json) -> Grant:
    failed = f"The credential plugin {plugin['command']} failed"
    interactive = plugin.get("interactiveMode") != "Never" and os.isatty(0)
    if plugin.get("interactiveMode") == "Always" and not interactive:
        raise CannotTell(f"{failed}: it needs a terminal on standard input.")
    spec: Json = {"interactive": interactive}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = _described(cluster)
    request = {"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec}
    environment = {entry["name"]: entry.get("value") or "" for entry in plugin.get("env") or ()}
    try:
        with _turn_at_the_terminal() if interactive or sys.stderr.isatty() else nullcontext():
            done = subprocess.run(
                [plugin["command"], *(plugin.get("args") or ())],
                env=os.environ
                | environment
                | {"KUBERNETES_EXEC_INFO": msgspec.json.encode(request).decode()},
                stdin=None if interactive else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                # A person may have to follow a login link that it prints.
                stderr=None if sys.stderr.isatty() else subprocess.PIPE,
            )
    except OSError as error:
        hint = (plugin.get("installHint") or "").splitlines()
        raise CannotTell(f"{failed}: {error.strerror}.", *hint) from error
    if done.returncode:
        lines = (done.stderr or b"").decode(errors="replace").strip().splitlines()
        said = [excerpt(line, 1000) for line in lines[-_QUOTED_LINES:]]
        raise CannotTell(f"{failed} with exit code {done.returncode}.", *(f"  {line}" for line in said))
    try:
        # Like kubectl, this takes YAML too, of which JSON is a form.
        answer = next(yaml_data.documents(done.stdout.decode(), yaml_data.Rules(repeated_key="wins")), None)
        grant = msgspec.convert(answer, _Answer).status
    except (BadDump, UnicodeDecodeError, msgspec.ValidationError) as error:
        raise CannotTell(f"{failed}: it did not print an ExecCredential: {error}") from error
    if not (grant.token or (grant.client_certificate_data and grant.client_key_data)):
        raise CannotTell(f"{failed}: it gave neither a token nor a certificate with its key.")
    return grant


@contextmanager
def _turn_at_the_terminal() -> Iterator[None]:
    with TERMINAL:
        if CANCELLED.is_set():
            raise CannotTell("The login was interrupted.")
        if ANNOUNCEMENT.get() and sys.stderr.isatty():
            print(ANNOUNCEMENT.get(), file=sys.stderr, flush=True)
        yield


def _described(cluster: Json) -> Json:
    described = {key: cluster[key] for key in _CLUSTER_KEYS if key in cluster}
    if "certificate-authority" in cluster:
        with open(cluster["certificate-authority"], "rb") as file:
            described.setdefault("certificate-authority-data", file.read())  # Bytes are sent as base64.
    for entry in cluster.get("extensions", ()):
        if entry.get("name") == _EXTENSION:
            described["config"] = entry.get("extension")
    return described
