"""What a value's looks say of it, whatever it is called."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from namespacecheck.secrecy.urls import logins

MASK = "***"


class Found(NamedTuple):
    text: str
    why: str
    """Completes "It has ...", and quotes nothing of the text."""
    at: int = 0
    certain: bool = False
    """Whether nothing but a credential looks like this."""

    def line_in(self, whole: str) -> str:
        line = whole.count("\n", 0, self.at) + 1
        return f", at line {line}" if self.at and "\n" in whole.strip() else ""


_CERTAIN = {
    "a private key": re.compile(
        r"PRIVATE KEY(?: BLOCK)?-----(?>(?:\s|\\[rn]|[\w-]++: [^\n\\]++)+)(?P<it>[A-Za-z0-9+/]{20,}+)"
        r"|AGE-SECRET-KEY-1\w{20,}+|Private-Lines: \d++\s++\S++"
    ),
    "a token of a well-known form": re.compile(
        r"hooks\.slack\.com/services/\w++/\w++/\w{20,}+|(?<![\w-])(?:eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}+"
        r"|(?:gh[pousr]_|github_pat_|glpat-|xox[abp]-|[sr]k_live_|hv[sb]\.|pypi-AgE)[\w-]{20,}+)"
    ),
}
_SUSPECT = {
    "a password's hash": re.compile(
        r"(?:\$(?:2[abxy]?|apr1|[1567y]|argon2\w*+|pbkdf2[\w-]*+|scrypt)\$|\{(?:S?SHA\d*+|S?MD5|CRYPT|PLAIN)\}"
        r"|SCRAM-SHA-\d++\$)[\w./$+=:,-]{7,}+"
    ),
    "a private key": re.compile(
        r"(?<![\w+/])(?:MII\w\w\wIBA(?:AK|DAN)|MHcCAQEE|MIGHAgEA|MC4CAQAw)[\w+/]{20,}+"
    ),
    "a line of a password file": re.compile(
        r"^[ \t]*+[\w.*-]++:(?:\d{4,5}|\*):[\w*-]++:[\w*.@-]++:(?P<it>\S++)$"  # PostgreSQL's
        r'|^[ \t]*+"[\w.@-]++"[ \t]++"(?P<its>[^"\n]++)"[ \t]*+$'  # PgBouncer's
        r"|(?<![\w-])(?i:user|setuser) \S++ (?:[^\s>]++ ){0,8}>(?P<this>[^\s/&$]\S++)",  # Redis's
        re.M,
    ),
    "a word in a password's place": re.compile(
        r"""\becho\ (?:-n\ )?["']?(?:\w++:)?(?P<it>[^\s"'|]++)["']?\ *+\|(?=[^\n]{0,200}(?:passw|login))
          | \b(?:htpasswd\ -\w*b\w*(?:\ [^\s;&|]++){2}|(?:add_user|change_password|auth-pass)\ \S++
              |mc\ (?:alias\ set|config\ host\ add)(?:\ \S++){3})
            \ ["']?(?P<its>[^\s"';]++)
          | (?:(?:sqlplus(?:\ -\w++)?\ |:thin:)\w++/|\ballow\ [\w.-]++:(?![:\d])["']?|\ -U\ \w++%)
            (?P<this>[^\s@"';]++)
          | LoginModule[^;]{0,600}?\buser_\w++="(?P<of_jaas>[^"\n]++)
          | \([^()]{0,200}(?i:passw)[^()]{0,200}\)\s*+(?i:values)\s*+\([^()]{0,300}'(?P<of_sql>[^'(),\s]++)'
          | (?i:auth|authenticate|login|connect|account|(?:add|create)_?user)\ ?=?\ ?\(
            (?:["'][^"'\n]*+["'],\ *+){1,2}["'](?P<that>[^"'\n]++)
        """,
        re.X,
    ),
}
_PUBLIC = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}(?:CERTIFICATE|REQUEST|PUBLIC KEY|CRL|PARAMETERS)[A-Z ]{0,10}-----[^-]*+"
    r"|(?<![\w-])(?:(?:ssh-|ecdsa-|sk-)[\w@.-]++ AAAA|(?:sha|SHA)\d++[:-]|age1(?=\w{58}))[\w+/=]++"
    r"|(?<![\w+/])(?:iVBORw0|/9j/4|R0lGOD|H4sI|MII|LS0tLS1CRUdJTi)[\w+/=]++"
    r"|;base64,[\w+/=]++|ENC\[[^\]\s]*+|(?<=/)[0-9a-f]{40}(?=/)|/d/\w++"
)
"""Certificates, public keys, digests, pictures, what is encrypted, commits and dashboards."""
_CHOSEN = re.compile(
    r"(?<![\w$%&#./\\-])(?=[^\s\"']{0,40}[a-z])[A-Z](?:[A-Za-z]{3,}+[!@#$%&*]?\d{3,}+[!@#$%&*]*+"
    r"|[A-Za-z]++\d++[!#*]++|(?>(?:[A-Za-z]*+[013457@$]++(?=[a-z])){2,})[A-Za-z]++\d*+[!@#$%&*]*+)(?![\w./-])"
)
"""As people make one up to pass a policy: Winter2024, Maple7! or S3cr3t."""
_RUN = re.compile(r"(?<![A-Za-z0-9+])[A-Za-z0-9+]{8,}+")
_SYLLABLE = re.compile(r"[A-Z]++(?![a-z])|[A-Z]?[a-z]++|\d++")
_SPOKEN = re.compile(
    r"(?=.*[aeiouy])(?!.*(?:[^aeiouy]{5}|[jqxz][^aeiouyt]))[A-Za-z][a-z]{2,}+|HTTPS?|TLS|API"
)
_HEX = re.compile(r"[0-9a-f]++|[0-9A-F]++")
_IDENTIFIES = re.compile(
    r"(?:(?<![a-z])(?:u?u?id|sha\d*+|md5|ref|rev|tag)|I[dD]|Uid|_SHA(?![A-Z])|(?i:checksum|digest|hash|commit|revision|version"
    r"|fingerprint|thumbprint|image|integrity|etag|public_?key|cert|bundle))s?(?![a-z])[^\n]{0,60}\Z"
)
"""What stands before a random word that is meant to be seen."""
_LONGEST_KEY = 200
"""A longer run of random characters is a picture or a certificate."""

_TERM = re.compile(
    r"(?i)[a-z]{0,12}(?:sha\d++|md5|base(?:32|64)|oauth[12]?|x509|utf8\w*+|ipv[46]|(?:amd|arm|u?int)(?:32|64)"
    r"|pkcs\d++|aes\d++|[hre]s(?:256|384|512)|ed25519|k8s|log4j2?|ec2|s3|route53|v\d++(?:(?:alpha|beta)\d++)?"
    r"|(?:http|tls|ssl|python|krb|saml|argon|pbkdf)v?\d++)[a-z]{0,12}|(?:\d++(?:ms|[smhd]|[kmgt]i?b?)){1,3}"
)
"""Technical words that have digits."""
_PIECE = re.compile(r"[^\W_]++")
_NO_VOWELS = re.compile(r"[b-df-hj-np-tv-xz]{6}|[B-DF-HJ-NP-TV-XZ]{7}")
_SYMBOL_IN_A_WORD = re.compile(r"[^\W_][!#%^&*~?]|[!#^&*~][^\W_]|[^\W_][@$][^\W_]++(?![\w.:/-])")
_LOGIN = re.compile(r"[\w.@-]++:(?!//|\d{1,5}(?!\w))[^\s:/$*{]\S{3,}+")

_REFERENCE = re.compile(
    r"""\\?\$[({] | \$__\w++\{ | `                                       # A shell's variable or command
      | \\?\$(?:[A-Z_][A-Z0-9_]*+|[a-z0-9]*+_\w++|[a-z]++(?>(?:[A-Z][a-z]++)*)|\d|[@*])(?![\w!\#%^&*@])
      | \{\{ | \{% | <% | [\#%]\{ | %\(\w++\) | %[svd](?!\w) | \{[a-z_.]*+\}    # A template
      | %[A-Z_]++% | @[\w.]++@ | <[A-Za-z_ -]++> | __[A-Z_]++__ | \*{3} | \.{3}  # A gap to fill
      | ENC[\[(] | !(?:secret|env|ENV|vault|include)\b | (?:env|file|vault|secret|sm|op|ref\+\w++):[\w/]
      | (?:[Vv]alues|var|local|data|self|this|args|os|process|env|config|settings|params|System)\.[A-Za-z_]
      | (?:ENV|[a-z_][A-Za-z_.:]*+)(?:\((?=[)"'$a-z_]|\Z)|\[(?:["']|\Z))        # A call, or a look-up
    """,
    re.X,
)
"""How a value begins that is to be filled in from elsewhere."""
_NOTHING = re.compile(
    r"(?i)true|false|yes|no|on|off|null|nil|none|undefined|enabled?|disabled?|required|optional|basic|ldap|oidc|oauth2?|saml|[\W_]*+"
    r"|-?\d{1,3}|\d++(?:ms|[smhd])|[a-z_-]{0,40}placeholder(?:-\d{1,2})?|(?:tls|ca|server|client)\.(?:key|crt|pem)"
)
_PLACE = re.compile(r"(?:[a-z][a-z0-9+]*+:/|[.~]{0,2})/[\w.${}()%/:~-]*+")


def shaped(text: str, name: str = "") -> Iterator[Found]:
    """The credentials that need no name to be known. `name` may show that a random word is none."""
    for start, end in logins(text):
        user, colon, password = text[start:end].partition(":")
        secret = user if len(password) < 2 or password.startswith("x-") else password
        if is_literal(secret) and "\n" not in secret:
            for form in dict.fromkeys((secret, unquote(secret))):
                yield Found(form, "a login in a URL", start, certain=bool(colon) and " " not in secret)
    yield from well_known(text)
    bare = _PUBLIC.sub(lambda match: " " * len(match[0]), text)
    for word in _CHOSEN.finditer(bare):
        if not _TERM.fullmatch(word[0]):
            yield Found(word[0], "a word that looks like a password", word.start())
    for run in _RUN.finditer(bare):
        if _is_random(run[0]):
            before = (
                f"{name} {bare[: run.start()]}"
                if run.start() < 100
                else bare[run.start() - 100 : run.start()]
            )
            if not _IDENTIFIES.search(before):
                yield Found(run[0], "a word that looks random", run.start())


def well_known(text: str) -> Iterator[Found]:
    """Those in a form that some program or issuer has given them."""
    for patterns in (_CERTAIN, _SUSPECT):
        for why, pattern in patterns.items():
            for match in pattern.finditer(text):
                if is_literal(match[group := match.lastgroup or 0]):
                    yield Found(match[group], why, match.start(group), certain=patterns is _CERTAIN)


def is_literal(value: str) -> bool:
    """Whether it could be a credential: it is no switch, no path, and no reference to another value."""
    value = value.strip()
    if _NOTHING.fullmatch(value):
        return False
    if _REFERENCE.match(value):
        # One random password in fifty begins as a reference does.
        return not re.search(r"\s|\*{3}|^ENC", value) and is_noise(value)
    return not _PLACE.fullmatch(value) or looks_made_up(value)


def looks_made_up(value: str) -> bool:
    """Whether it looks more like a password than like a word or a name."""
    return (
        any(map(_is_odd, _PIECE.findall(value)))
        or bool(_LOGIN.fullmatch(value))
        or (len(value) >= 6 and not re.search(r"\s|://", value) and bool(_SYMBOL_IN_A_WORD.search(value)))
    )


def is_noise(word: str) -> bool:
    """Whether it may have been drawn from all characters, quotes and brackets among them."""
    return _is_jumbled("".join(_PIECE.findall(word))) or len(set(word) & set("!#&*+;?\\^~")) > 1


def _is_odd(piece: str) -> bool:
    if len(piece) < 6 or len(piece) > _LONGEST_KEY or (_TERM.fullmatch(piece) and not _is_jumbled(piece)):
        return False
    return not piece.isalpha() or _is_jumbled(piece) or any(map(_NO_VOWELS.search, _SYLLABLE.findall(piece)))


def _is_random(run: str) -> bool:
    if len(run) > _LONGEST_KEY:
        return False
    if _HEX.fullmatch(run):
        return len(run) >= 24 and not run.isdigit()
    if run.islower() or run.isupper():
        return len(run) >= 16 and len(re.findall(r"\d++", run)) >= 3
    return len(_SYLLABLE.findall(run)) >= 5 and _is_jumbled(run)


def _is_jumbled(letters: str) -> bool:
    """Whether it has both cases, and mostly not as a name in camel case does."""
    syllables = _SYLLABLE.findall(letters)
    in_words = sum(len(each) for each in syllables if _SPOKEN.fullmatch(each))
    is_mixed = not (letters.islower() or letters.isupper())
    return is_mixed and len(syllables) >= 4 and in_words * 2 < len(letters)
