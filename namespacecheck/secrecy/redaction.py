"""Masks the credentials in a sentence or a command, and leaves the rest readable."""

import re
from collections.abc import Iterable, Iterator

from namespacecheck.secrecy.names import is_password_word, sign_of
from namespacecheck.secrecy.shapes import MASK as MASK
from namespacecheck.secrecy.shapes import looks_made_up
from namespacecheck.secrecy.urls import LOGIN_WITHOUT_SCHEME, logins

SIGNS = ("@", "=", " -", '":', "uthorization", "UTHORIZATION", "earer ", "EARER ")
_ENDS_OF_NAMES = ("ken: ", "word: ", "wd: ", "pw: ", "pass: ", "Pass: ", "rase: ", "cret: ", "ey: ", "dsn: ")
SIGNS_OF_A_SETTING = (*_ENDS_OF_NAMES, *dict.fromkeys(map(str.upper, _ENDS_OF_NAMES)))
"""Text that holds none of either, and does not start with a dash, has nothing to mask."""

QUOTED = r"""'[^']*+'|"(?>(?:\\.|[^"\\]++)*)"|\\"(?>(?:(?!\\").)*)\\\""""
_LEAD = re.compile(
    r"""(?<![\w.-])(?:
        (?:-[fkLsSv]{0,6}+H\ *+|--header[ =]++)\\?["']?(?P<header>[\w-]++):\ *+
      | (?P<login>-[fkLsSv]{0,6}+u[ =]*+|--(?:proxy-)?user[ =]++)(?P<quote>["']?)[^\s:="']*+:(?!//)
      | (?<!/)(?P<authorization>(?:[Pp]roxy-|PROXY-|-H)?(?:[Aa]uthorization|AUTHORIZATION))\\?["']?:\ *+
      | (?P<bearer>[Bb]earer|BEARER)\ ++(?!token\b)
      | (?P<variable>[\w.-]++)=
      | (?P<flag>-[\w.-]++)\ ++(?!-)
      | (?<=")(?P<key>[\w.-]++)\\?":\ *+(?=\\?")
      | (?<!/)(?P<setting>[\w.-]++):\ ++
        (?!\*{3}|\(absent\)|(?:must|is|cannot|should)\ )
        (?!["']?(?:\{\{|%s|(?:true|false|null|[|>][-+]?|\{\}|\[\]|["'\#])(?!\S)))  # These are no values.
    )""",
    re.X,
)
_WORD = re.compile(rf"""'[^']*+\Z|"[^"]*+\Z|(?>(?:{QUOTED}|\\\S|\S)+)""", re.S)
"""In a message that was cut short, a quotation may never close."""
_PARAMETER = re.compile(rf"(?>(?:{QUOTED}|\\[^&#\s]|[^&#\s])+)", re.S)
_STRING = re.compile(rf"{QUOTED}|.++", re.S)
_HEADER = re.compile(r"""(?:\\?["'])?(?>(?:=\\?"[^"\n]*+"|[^"'\n])+)""")
_UP_TO = {quote: re.compile(rf"[^{quote}]++") for quote in "'\""}

_REST_OF_LINE = re.compile(rf"(?:{QUOTED}|[^\r\n])[^\r\n]*+")
_STARTS_A_LINE = re.compile(r"(?:^|\\n)[-+ \t]*+\Z", re.M)
_DEEPEST_INDENT = 80
_NO_PROSE = re.compile(
    rf"""{QUOTED}|\\?["'].*+|(?!(?>(?:[A-Z]?[a-z]++[-']?)+)[.,;)]?(?!\S))[^\s:/][^\s:]{{5,}}+(?!:)""", re.S
)
"""Inside a sentence, a value is quoted, or is neither a short or plain word, a path nor a URL."""
_SHORT_FLAGS = [
    (re.compile(rf"(?<![\w.-])(?:{program})(?= )"), re.compile(rf"(?<=\s)(?P<flag>{flag})(?=\S)|(?<!\\)\n"))
    for program, flag in (
        (r"mysql(?:admin|dump|import|check|sh)?|mariadb(?:-[a-z]++)?", "-p"),
        (r"sshpass|mongo(?:sh|dump|restore|export|import)|(?:docker|podman|registry|oc|az) login", "-p *+"),
        (r"(?:redis|valkey)-cli", "-a ++"),
        (r"ldap(?:search|add|modify|delete|whoami)", "-w ++"),
        (r"sqlcmd|bcp|ipmitool|mosquitto_[ps]ub|unzip", "-P ++"),
    )
]
"""Programs, each with the flag that takes its password. To other programs that flag is a port or a path."""

_ACCOUNT_NAME = re.compile(r"[a-z][a-z0-9._-]{0,15}")
_STAND_IN_PASSWORD = re.compile(r".?|x-.*|api_token", re.I)

Span = tuple[int, int]


def redact(text: str) -> str:
    """Masks the logins of URLs, and the values of parameters, flags and headers that are named as secrets."""
    has_setting = ": " in text and any(map(text.__contains__, SIGNS_OF_A_SETTING))
    if not (has_setting or text.startswith("-") or any(map(text.__contains__, SIGNS))):
        return text
    if "@" in text:
        text = LOGIN_WITHOUT_SCHEME.sub(f"{MASK}@", _mask_logins(text))
    return masked_at(text, (*_after_short_flags(text), *_named_values(text, settings=True)))


def in_commands(text: str) -> Iterator[Span]:
    """Where a header, a parameter of a URL or a program's short flag has a credential, or a variable."""
    yield from _after_short_flags(text)
    yield from _named_values(text, settings=False)
    for login in LOGIN_WITHOUT_SCHEME.finditer(text):
        yield text.index(":", login.start()) + 1, login.end() - 1


def masked_at(text: str, spans: Iterable[Span]) -> str:
    parts, shown_to = [], 0
    for start, end in sorted(spans):
        if start >= shown_to:
            parts += [text[shown_to:start], MASK]
        shown_to = max(shown_to, end)
    return "".join([*parts, text[shown_to:]])


def without_credentials(url: str) -> str:
    """For a file that goes into git, where a mask would be taken for the password."""
    scheme, separator, rest = url.partition("://")
    if not separator:
        return url.rpartition("@")[2] if LOGIN_WITHOUT_SCHEME.match(url) else url
    if _mask_logins(url) != url:
        login, _, rest = rest.rpartition("@")
        account = login.partition(":")[0]
        rest = f"{account}@{rest}" if account and scheme.lower().endswith("ssh") else rest
    place, _, query = rest.partition("?")
    return f"{scheme}://{rest if redact(f'?{query}') == f'?{query}' else place}"


def _named_values(text: str, *, settings: bool) -> Iterator[Span]:
    position, names_fields = 0, "faros-migrate adopt " in text
    while lead := _LEAD.search(text, position):
        position = lead.end()
        name = lead["variable"] or lead["flag"] or lead["key"] or lead["setting"]
        is_parameter = bool(lead["variable"]) and text.endswith(("?", "&"), 0, lead.start())
        if name and not is_parameter and (not settings or (names_fields and name == "--secret")):
            continue
        pattern = _secret_after(lead, is_parameter=is_parameter)
        if value := pattern and pattern.match(text, position):
            sign = sign_of(name) if name and not is_parameter else None
            if not sign or sign.sure or looks_made_up(value[0].strip("\\\"'")):
                yield value.span()
                position = value.end()


def _after_short_flags(text: str) -> Iterator[Span]:
    """The first such flag after each program's name, unless the line ends before it."""
    for program, flag in _SHORT_FLAGS if " -" in text else ():
        position = 0
        while (named := program.search(text, position)) and (lead := flag.search(text, named.end())):
            position = lead.end()
            if value := lead["flag"] and _WORD.match(text, position):
                yield value.span()
                position = value.end()


def _secret_after(lead: re.Match[str], *, is_parameter: bool) -> re.Pattern[str] | None:
    """The pattern of the value that follows, if that may be a secret."""
    if name := lead["variable"] or lead["flag"]:
        return (_PARAMETER if is_parameter else _WORD) if sign_of(name) else None
    if name := lead["header"]:
        return _HEADER if sign_of(name) else None
    if name := lead["key"]:
        return _STRING if sign_of(name) else None
    if name := lead["setting"]:
        if not is_password_word(name):
            return None
        starts_a_line = _STARTS_A_LINE.search(
            lead.string, max(lead.start() - _DEEPEST_INDENT, 0), lead.start()
        )
        return _REST_OF_LINE if starts_a_line else _NO_PROSE
    if lead["login"]:
        return _UP_TO.get(lead["quote"], _WORD)
    return _HEADER if lead["authorization"] else _WORD


def _mask_logins(text: str) -> str:
    parts, shown_to = [], 0
    for start, end in logins(text):
        parts += [text[shown_to:start], _masked_login(text[start:end])]
        shown_to = end
    return "".join([*parts, text[shown_to:]])


def _masked_login(login: str) -> str:
    """Many hosts take a token as the user, so only a short name beside a real password is shown."""
    user, _, password = login.partition(":")
    is_account = _ACCOUNT_NAME.fullmatch(user) and not _STAND_IN_PASSWORD.fullmatch(password)
    return f"{user}:{MASK}" if is_account else MASK
