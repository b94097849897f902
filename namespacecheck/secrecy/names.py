"""What the words of a name say of its value, in any case and spelling."""

import re
from functools import lru_cache
from typing import NamedTuple


class Sign(NamedTuple):
    word: str
    """One of the words below, and so safe to show."""
    sure: bool
    """Whether any literal under this name is a credential, or only one that looks like a password."""


_WORD = re.compile(r"[A-Z]++(?![a-z])|[A-Z]?[^\W\d_A-Z]++")
_PASSWORD_IN_ANY_CASE = re.compile(r"(?i:pass[-_]?w[o0]rd)(?![a-z])|(?i:mot[-_]de[-_]passe)")
_PASSWORD = re.compile(
    r"passw(?:[o0]r[dt]|r?d)(?!less)|passphrase|passcode|kennwort|wachtwoord|contrase[nñ]a|motdepasse|пароль|密码"
)
_SECRET = re.compile(r"secret(?!ar)|(?<!server_)token(?!i[sz])|authtok|credential|dockerconfigjson")
_SHORT = re.compile(
    r"(?:(?<!by)(?<!com)(?<!sur)pass|pwd|pw|psw|pswd|psk|(?<![a-z])(?:creds?|salt|pepper|pin|senha)|dsn|bearer"
    r"|authorization|masterauth|(?:^|r[ow]|snmp_?)community|identified|(?:erlang_|set)cookie"
    r"|(?:api|access|private|licen[cs]e|master|auth|app|ssh|sign|signing|crypt|cryption|session|shared)keys?"
    r"|api_keys)$"
)
"""These are parts of other words too, so they count only at the end of a name."""
_DOUBTFUL = re.compile(
    r"(?<![a-z])(?:keys?|pass|pwd?|auth\w*?|cookie|community|licen[cs]e|webhooks?|signature|sig|seed|hmac"
    r"|otp|login|users|accounts)(?![a-z])|(?:auth|cookie)$"
)
_FORM = re.compile(r"(?:_(?:value|data|string|str|text|plain|raw|b|base|hex|encoded|hash|old|new|prod))+$")
"""What may follow a name without changing what it names."""
_ABOUT_ONE = re.compile(
    r"^(?:existing|checksum|use|no|not|allow|enable|disable|has|is|skip|max|min|num)_|_existing_|pull_?secrets?$|tls_secret$"
    r"|(?:^|_)(?:names?|namespace|ref|refs|from|files?|filename|paths?|dir|out|stdin|enabled?|create|required?"
    r"|length|size|ttl|type|kind|url|uri|endpoint|host|port|store|class|mode|mounts?|annotations|labels|seconds"
    r"|policy|timeout|interval|lifetime|lifespan|duration|expiry|expiration|age|method|format|algorithm|provider"
    r"|version|count|limit|prefix|field|header|command|cmd|user|username|image|repository|registry|tag|encoding"
    r"|source|issuer|region|selector|preset|description|realm)$"
    r"|(?:file|name|path)$"
)
"""Such as existingSecret, PASSWORD_FILE or tokenUrl."""
_KEY_OF_AN_ENTRY = re.compile(
    r"(?:^|(?:^|_)(?:password|token|user|username|cert|certificate|ca|id|url|name|host|public|pub|topology|label"
    r"|taint|annotation|tag|match|partition|sort|primary|foreign|hash|range|shard|row|index|cache|group|map|config"
    r"|field|time|log|message|source|level|merge|selector|category)_)key$|(?:secret|password)_keys$|password.*_key$"
)
"""Any other key is taken for one that opens something."""
_OF_ENTRIES = re.compile(
    r"tolerations?|taints?|expressions|fields|items|secrets?|config_?map|selectors?|rules"
)
"""In these, `key` is the name of an entry."""
_VARIABLE_WITH_A_LOGIN = re.compile(r"[A-Z0-9_]+_AUTH")
_PASSED_ON = re.compile(r"(?:proxy|cgi|uwsgi|grpc|memcached)_pass$")
"""A web server's directives."""


def sign_of(*path: str) -> Sign | None:
    """By the last name, or else by that of the map that it is in, such as `secrets`."""
    *parents, name = map(_spelt, path[-2:] or [""])
    parent = "".join(parents)
    if parent.endswith(("_ref", "_from")):
        return None
    if name == "key" and parent and not _OF_ENTRIES.search(parent):
        name = f"{parent}_key"
    if path and _VARIABLE_WITH_A_LOGIN.fullmatch(path[-1]):
        return Sign("auth", sure=True)
    own, inherited = _sign(name), None if _ABOUT_ONE.search(name) else _sign(parent)
    if own and own.word == "secret" and "/" in path[-1]:
        return Sign("secret", sure=False)  # Such an annotation names a Secret, or a place in a store.
    if inherited and inherited.sure and not own:
        return inherited
    return own or inherited


def is_password_word(name: str) -> bool:
    """Whether even a sentence that has this name before a colon goes on with its value."""
    spelt, sign = _spelt(name), sign_of(name)
    return bool(sign and sign.sure and spelt.removesuffix("s") not in ("secret", "credential", "identified"))


@lru_cache(maxsize=4096)
def _spelt(name: str) -> str:
    """In lower case, with an underscore between its words."""
    name = _PASSWORD_IN_ANY_CASE.sub("Password_", name[-200:])
    return "_".join(_WORD.findall(name)).lower()


@lru_cache(maxsize=4096)
def _sign(name: str) -> Sign | None:
    if name == "string_data":
        return Sign("stringData", sure=True)
    name = _FORM.sub("", name)
    if name.endswith(("webhook_url", "hook_uri")):
        return Sign("webhook", sure=False)
    if _ABOUT_ONE.search(name):
        return None
    if _KEY_OF_AN_ENTRY.search(name):
        return Sign("key", sure=False)
    if _PASSED_ON.search(name):
        return Sign("pass", sure=False)
    if word := _PASSWORD.search(name) or _SECRET.search(name) or _SHORT.search(name):
        return Sign(word[0], sure=True)
    if name.endswith("_key"):
        return Sign("key", sure=True)
    doubtful = _DOUBTFUL.search(name)
    return Sign("auth" if doubtful[0].startswith("auth") else doubtful[0], sure=False) if doubtful else None
