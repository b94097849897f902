"""Finds what another program's message quotes of a manifest, which may be a Secret's.

A quotation's end can seldom be told, since a value may hold any character. In doubt it runs to the end.
"""

import re

from namespacecheck.secrecy.redaction import MASK, QUOTED

_LINE_BREAK = r"(?:\r?\n|\\n)"
_TYPE = r"(?:string|integer|number|boolean|array|object|map|null)"
_FAULT = r"(?:[A-Z][a-z]++\ (?:value|type|long)\b|Forbidden:|(?:expected|field\ not|must|is|cannot|should)\ )"
"""What a program says after the path of a field."""
_RULE = r"(?:APIGroups|Resources|ResourceNames|NonResourceURLs|Verbs):\[[^\]]*+\](?:,\ )?"
_QUOTATION = re.compile(
    rf"""
    (?P<names>                                                  # These quote no value:
        (?<=\ )\{{"[\w./-]++"(?>(?:,\ "[\w./-]++")*)\}}         # the labels that a policy wants,
      | \{{(?>(?:{_RULE})+)\}}                                 # a role's rule,
      | \bmap\[(?:string|interface\ \{{\}})\](?=[\w\[*]) | (?<=interface\ )\{{\}}              # Go's types,
      | "\{{++" | '\{{' | \{{\{{(?:end|else|range|define)\}}\}} | \bgot\ "{_TYPE}"             # and syntax.
    )
  | (?P<structure>\{{ | \[(?="|\d++[ ,]\ ?\d) | \bmap\[)        # JSON, Go's structs and maps, or bytes
  | (?P<lead>                                                   # One value
        (?<!\w)(?:[Vv]alue:?|got:?|anchor|!!\w++|(?i:password|passphrase|token))\ (?=\\?["'`])
      | (?<![Pp]ort:\ )(?<!eplicas:\ )\b(?:Invalid|Unsupported|Duplicate)\ value:\ (?=-?\d)
    )(?:(?:{QUOTED}|`[^`]*+`|[-\d.]++)(?=[:,;.\]]?(?:\s|$)) | .*+)
  | (?P<delimited>
        (?<![\w+-])(?:eyJ|H4sI|YXBpVmVyc2lvb|LS0tLS1)[\w+/=.-]{{12,}}+   # Base64 of JSON, gzip, YAML or PEM
      | --set(?:-[a-z]++)?[ =][^\s=]++=(?>(?:[^`]++|`(?!\ ))*)          # Helm's values, in a command
    )
  | (?<=is\ missing\ in\ )'                                     # Kubernetes' decoder quotes the whole file.
  | \.\.\.\|                                                    # Its JSON parser quotes the bytes nearby.
  | "[\w./-]++\\?":\ ?\\?["\[{{]
  | (?:\b|(?<=\\n))(?:apiVersion:\ ++["']?[\w./-]*v\d | stringData:(?!\ {_FAULT}) | kind:\ \w++{_LINE_BREAK})
  | (?:\b|(?<=\\n))(?:data|metadata|spec|env|values):\ *+{_LINE_BREAK}
  | (?:(?<=[Pp]assword:\ ) | (?<=PASSWORD:\ ))(?!{_FAULT})
  | {_LINE_BREAK}[-+ \t]*+[\w./-]++:\ ++\S++(?:\n|$)            # A line of YAML, as no sentence is one word
  | {_LINE_BREAK}(?:@@\ |---|>?\ *+\d++\ \|) | -----BEGIN       # A diff, a listing, or a key
    """,
    re.X | re.S,
)
_BRACKET_OR_STRING = re.compile(r"""[\[\]{}]|"(?>(?:\\.|[^"\\]++)*)"?|\\.""", re.S)
_BEFORE_A_REASON = re.compile(r"""["']?(?=: )""")
_IN_QUOTES = re.compile(r"""[\[{]\s*+"|\{\w++:["\[]|\{\}""")
"""The start of a structure whose texts are quoted, so that a bracket in one cannot be taken for its end."""


def without_quotations(message: str) -> str:
    parts, position = [], 0
    while found := _QUOTATION.search(message, position):
        parts.append(message[position : found.start()])
        parts.append(found["names"] or (found["lead"] or " " * found[0].startswith(("\n", "\r"))) + MASK)
        if found["names"] or found["lead"] or found["delimited"]:
            position = found.end()
        elif found["structure"] and (end := _end_of_structure(message, found.start())):
            position = end
        else:
            return "".join(parts)
    return "".join([*parts, message[position:]])


def _end_of_structure(message: str, start: int) -> int | None:
    """None for one that was cut short. Where its end cannot be told, it is the message's last bracket."""
    depth = 0
    for token in _BRACKET_OR_STRING.finditer(message, start):
        depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
        if depth == 0:
            if _IN_QUOTES.match(message, start) or _BEFORE_A_REASON.match(message, token.end()):
                return token.end()
            return max(map(message.rfind, "]}")) + 1
    return None
