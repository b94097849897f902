"""Finds and merges kubeconfig files by kubectl's rules, which the `kubernetes` package does not follow."""

import json
import os
import threading
from pathlib import Path
from typing import NamedTuple

import msgspec

from namespacecheck.errors import CannotTell
from namespacecheck.formats import yaml_data
from namespacecheck.formats.errors import BadDump
from namespacecheck.objects import Json

_SECTIONS = {"clusters": "cluster", "users": "user", "contexts": "context"}
_FILE_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_NEED_AS = ("as-uid", "as-groups", "as-user-extra")
_EXCLUSIVE_IN_CLUSTER = (
    ("certificate-authority", "certificate-authority-data"),
    ("certificate-authority", "insecure-skip-tls-verify"),
    ("certificate-authority-data", "insecure-skip-tls-verify"),
)
_EXCLUSIVE_IN_USER = (
    ("client-certificate", "client-certificate-data"),
    ("client-key", "client-key-data"),
    ("token", "username"),
    ("token", "password"),
    ("tokenFile", "username"),
    ("exec", "auth-provider"),
)
WHOLE = threading.Lock()
"""Held while a file is read or written, so that no context of a fleet reads half of another's write."""


class Context(NamedTuple):
    """`cluster` and `user` have the keys of a kubeconfig, without those that are empty."""

    name: str
    cluster: Json
    user: Json
    namespace: str = ""
    user_source: tuple[Path, str] | None = None
    """The file that defines the user, and the user's name there."""


class _Variable(msgspec.Struct):
    name: str
    value: str | None = None


class _Plugin(msgspec.Struct, rename="camel"):
    command: str
    api_version: str
    args: list[str] | None = None
    env: list[_Variable] | None = None
    install_hint: str | None = None


class _Provider(msgspec.Struct):
    name: str
    config: Json | None = None


class _Fields(msgspec.Struct, rename="kebab"):
    """The types of what is read from a cluster, a user or a context. A quoted "false" must not be true."""

    cluster: str | None = None
    user: str | None = None
    namespace: str | None = None
    server: str | None = None
    proxy_url: str | None = None
    tls_server_name: str | None = None
    insecure_skip_tls_verify: bool | None = None
    disable_compression: bool | None = None
    certificate_authority: str | None = None
    certificate_authority_data: str | None = None
    client_certificate: str | None = None
    client_certificate_data: str | None = None
    client_key: str | None = None
    client_key_data: str | None = None
    token: str | None = None
    token_file: str | None = msgspec.field(default=None, name="tokenFile")
    username: str | None = None
    password: str | None = None
    as_user: str | None = msgspec.field(default=None, name="as")
    as_uid: str | None = None
    as_groups: list[str] | None = None
    as_user_extra: dict[str, list[str]] | None = None
    exec: _Plugin | None = None
    auth_provider: _Provider | None = None
    extensions: list[Json] | None = None


class _Entry(msgspec.Struct):
    name: str
    cluster: _Fields | None = None
    user: _Fields | None = None
    context: _Fields | None = None


class _File(msgspec.Struct, rename="kebab"):
    current_context: str | None = None
    clusters: list[_Entry] | None = None
    users: list[_Entry] | None = None
    contexts: list[_Entry] | None = None


def find_files(explicit: str | None) -> list[Path]:
    if explicit:
        return [Path(explicit)]
    listed = os.environ.get("KUBECONFIG") or str(Path.home() / ".kube" / "config")
    return [Path(name) for name in listed.split(os.pathsep) if name and os.path.exists(name)]


def read(file: Path) -> Json:
    try:
        with WHOLE:
            data = file.read_bytes()
        text = data.decode(json.detect_encoding(data))
        config: Json = next(yaml_data.documents(text, yaml_data.Rules(repeated_key="wins")), {}) or {}
        msgspec.convert(config, _File)
    except OSError as error:
        raise CannotTell(f"Cannot read the kubeconfig {file}: {error.strerror}.") from error
    except (BadDump, msgspec.ValidationError) as error:
        raise CannotTell(f"{file} is not a valid kubeconfig: {error}.") from error
    except UnicodeDecodeError as error:
        raise CannotTell(f"{file} is not a valid kubeconfig: it is not UTF-8 or UTF-16 text.") from error
    return config


def _merged(files: list[Path]) -> tuple[dict[str, dict[str, Json]], str | None, dict[str, Path]]:
    """The entries by section and name, the current context, and each user's file.

    The first file to define a name wins.
    """
    named: dict[str, dict[str, Json]] = {section: {} for section in _SECTIONS}
    context, user_files = None, dict[str, Path]()
    for file in files:
        config = read(file)
        context = context or config.get("current-context")
        for section, key in _SECTIONS.items():
            names = set()
            for entry in config.get(section) or []:
                if entry["name"] in names:
                    raise CannotTell(
                        f"{file} is not a valid kubeconfig: it has two {section} named {entry['name']!r}."
                    )
                names.add(entry["name"])
                named[section].setdefault(entry["name"], _anchored(entry.get(key) or {}, file.parent))
        user_files = dict.fromkeys(named["users"], file) | user_files
    return named, context, user_files


def servers(files: list[Path]) -> dict[str, str]:
    """The address of each context's server."""
    named, *_ = _merged(files)
    clusters = {
        name: named["clusters"].get(entry.get("cluster", ""), {}) for name, entry in named["contexts"].items()
    }
    return {name: cluster.get("server", "") for name, cluster in clusters.items()}


def select(files: list[Path], context: str | None) -> Context | None:
    """The chosen context, or None if the files define nothing."""
    named, current, user_files = _merged(files)
    context = context or current
    if not any(named.values()):
        return None

    where = os.pathsep.join(map(str, files))
    if not context:
        raise CannotTell(f"The kubeconfig {where} has no current context. Pass --context.")
    chosen = named["contexts"].get(context)
    if chosen is None:
        known = ", ".join(map(str, named["contexts"])) or "none"
        raise CannotTell(f"The kubeconfig {where} has no context {context!r}. It has: {known}.")
    cluster = named["clusters"].get(chosen.get("cluster", ""), {})
    if not cluster.get("server"):
        raise CannotTell(f"Context {context!r} in {where} names no cluster with a server address.")
    if chosen.get("user") and chosen["user"] not in named["users"]:
        raise CannotTell(
            f"Context {context!r} in {where} names the user {chosen['user']!r}, who is not there."
        )
    user = named["users"].get(chosen.get("user", ""), {})
    if contradiction := _contradiction(cluster, user):
        raise CannotTell(f"Context {context!r} in {where} is refused, as by kubectl: {contradiction}.")
    if "://" not in cluster["server"]:
        # kubectl takes a bare HOST:PORT for plain HTTP, and then does not log in.
        cluster = cluster | {"server": f"http://{cluster['server']}"}
        user = {key: value for key, value in user.items() if key in ("as", *_NEED_AS)}
    source = (user_files[chosen["user"]], chosen["user"]) if user else None
    return Context(context, cluster, user, chosen.get("namespace", ""), source)


def has(entry: Json, key: str) -> bool:
    """Whether a certificate or a key is given, as a file or as data."""
    return key in entry or f"{key}-data" in entry


def _contradiction(cluster: Json, user: Json) -> str | None:
    """To choose one side could be to connect as someone else, or to a server that was not verified."""
    for entry, pairs in ((cluster, _EXCLUSIVE_IN_CLUSTER), (user, _EXCLUSIVE_IN_USER)):
        for one, other in pairs:
            if entry.get(one) and entry.get(other):
                return f"it sets both {one} and {other}. Remove one"
    if has(user, "client-certificate") and not has(user, "client-key"):
        return "it has a client certificate, but neither client-key nor client-key-data"
    if "as" not in user and (key := next(filter(user.get, _NEED_AS), None)):
        return f"it sets {key}, but names no user to impersonate with `as`"
    return None


def _anchored(entry: Json, folder: Path) -> Json:
    """Relative paths count from the file that holds them."""
    entry = {key: value for key, value in entry.items() if value not in (None, "")}
    entry |= {key: str(folder.absolute() / entry[key]) for key in _FILE_KEYS if key in entry}
    command = entry.get("exec", {}).get("command", "")
    if os.sep in command:
        entry["exec"] = entry["exec"] | {"command": str(folder.absolute() / command)}
    return entry
