"""Finds a literal beside a credential's word, whatever the syntax.

No format is parsed. After such a word come punctuation and then a value, and the punctuation says how
closely the two are bound. The looser the bond, the more the value has to look like a password.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from namespacecheck.secrecy.names import Sign, sign_of
from namespacecheck.secrecy.shapes import Found, is_literal, is_noise, looks_made_up

_NAME = re.compile(r"(?<![\w.-])[\w.-]++")
_REACH = 300
"""How far from a word its value may be."""
_LONGEST_BLOCK = 2000

_CLOSING = r"""(?:\\?["'`](?:>>)?)?[\])}]?"""
_VALUE_WORD = r"(?i:value|val|string|default|content)"
_SETS = re.compile(
    rf"""{_CLOSING}[ \t]*+(?::?[ \t]*+&?(?i:str|string|text)\b[ \t]*+)?
         (?:=>|->|:[=-](?=\S)|[:?+.|]{{0,2}}=(?![=~][=\s"'])|::(?=\ )|:(?![:?+]|//))""",
    re.X,
)
_CALLS = re.compile(r"""\((?=\s*+["'])""")
_NEXT_ARGUMENT = re.compile(rf"""{_CLOSING}[ \t]*+,(?=\s*+(?:<<|[a-z]?\\?["']))""")
_OPENS_ARGUMENTS = re.compile(r"""(?:[({,]\s*+(?:<<)?\\?["':]?|\bset\w*+ ["'])\Z""")
_ENDS_A_TAG = re.compile(r"""(?:["']|(?=[\s>]))[^<>\n]{0,100}(?<!/)>""")
_IN_A_TAG = re.compile(r"""<(?:[\w.-]++:)?\Z|<[\w:.-]++\s[^<>]*["']\Z""")
_NAMES_A_PAIR = re.compile(r"""(?i:name|key|id|type|variable|param)\\?["']?\s*+[=:>]?\s*+\\?["']?\Z""")
_VALUE_OF_A_PAIR = re.compile(
    rf"""{_CLOSING}(?:</[\w:-]++>|>|[\s,]|\\n|(?!{_VALUE_WORD})\w++="[^"]*+"){{0,60}}
         <?\\?["']?(?:[\w]++[-:])?{_VALUE_WORD}\\?["']?[ \t]*+[=:>]""",
    re.X,
)
_VALUE_BEFORE = re.compile(
    rf"""(?:<[\w:-]++\s|\{{|-\ )[^<>{{}}]{{0,40}}?{_VALUE_WORD}["']?\s*+[=:]\s*+["']?(?P<it>[^"'\n]++)["']?,?
         \s++["']?(?i:name|key)["']?\s*+[=:]\s*+["']?\Z""",
    re.X,
)
_SPACE = re.compile(r"""(?:\\?["'])?[ \t]++""")

_LEADS_TO_A_VALUE = re.compile(
    r"""(?>(?:[ \t]++ | \\\r?\n | \[\s*+ | \(\s*+                       # Space, and brackets
      | <!\[CDATA\[ | <<(?=") | [bru@](?=["']) | (?:"{3}|'{3})\s*+      # What opens a string
      | !!\w++ | [&!][a-z_]++(?=\ ["'|>]) | &\w++(?=\ \S)               # YAML's tags and anchors
      | (?:[|>][-+\d]{0,2} | <<[-~]?["']?\w++["']?) [ \t]*+\r?\n\s*+    # A block, or a here-document
      | (?i:bearer|basic|token|(?:plain|clear)(?:text)?|encrypted|password|[057]
            |is|by|to|with\ \w++(?=\ by))
        (?:\ ++(?=[^\s\#])|\((?=["']))                                  # A word that says what kind follows
    )*)""",
    re.X,
)
_VALUE = re.compile(
    r"""\\"(?P<escaped>(?>(?:(?!\\")[^\n])*))\\" | "(?P<double>(?>(?:\\.|[^"\\\n]++)*))"
      | '(?P<single>[^'\n]*+)'
      | (?P<bare>(?!\#\s)
            (?:<[A-Za-z_ -]++> | (?>(?:[^\s"'<;,\\]++ | \\(?![rn"]) | [;,](?=\w[^\s=;,]*+(?:\s|$)))+)))""",
    re.X,
)
_LINE_BELOW = re.compile(
    r"""\r?\n(?P<indent>[ \t]*+)(?P<item>- ++)?(?P<setting>["']?[\w./-]++["']?(?::\s|\s*+=))?"""
)
_AS_WRITTEN = re.compile(r" ?(\S{8,}+)$", re.M)
_ENDS_A_STATEMENT = re.compile(r"[ \t]*+(?:[;#]|\r?\n|\Z)")
_SENTENCE = re.compile(
    r"""^\W*(?:\#|//|-- |/?\*|;)|["'`]|\b(?i:the|an?|your|no|not|of|for|echo|is|and|or)\b"""
)
_STATE = re.compile(r"(?:ed|ing|set|empty|valid|given|wrong|correct|present|available|missing|ready)\W*$")
_FALLBACK = re.compile(r"""(?:\|\||\?[?:]|\bor|\bdefault[ (=]|\) ++\{|' ++=) *+["'](?P<it>[^"'\n]++)["']""")
_WORD = re.compile(r"""[^\s"'`=,;:()<>\[\]{}|\\]++""")
_SCHEME = re.compile(r"(?<![\w+])[\w+]++://")
_ACCOUNT = re.compile(r"(?i)(?:user(?:name)?|admin|connect)(?![a-z])")
_ROW_BELOW = re.compile(r"(?P<head>[\w ,;\t]++)\r?\n(?P<row>.++)")

_ACTION = re.compile(r"\{\{(?>(?:[^{}]++|\{(?!\{)|\}(?!\})){0,200})\}\}")
_LITERAL_IN_AN_ACTION = re.compile(
    r"""(?:\A\{\{-?\s*+|\b(?:default|b64enc|quote)[ (]|\A\{\{-?\s*+\$\w++\s*+:?=\s*+)(["'][^"'\n]++["'])"""
)


class _Block(NamedTuple):
    """A map or a section, whose name says something of each setting in it."""

    name: str
    end: int


def beside_a_word(text: str) -> Iterator[Found]:
    yield from _in_actions(text)
    text = _ACTION.sub(_without_code, text)
    block, searched_to = _Block("", 0), {True: 0, False: 0}
    for name in _NAME.finditer(text):
        own = sign_of(name[0])
        is_inside = name.start() < block.end and _SETS.match(text, name.end())
        sign = sign_of(block.name, name[0]) if is_inside else own
        found = sign and _value_of(name, sign)
        is_sure = bool(own and own.sure)
        # A line is searched once for its sure words, and once for the others.
        if not found and name.start() >= searched_to[is_sure] and (own or _ACCOUNT.search(name[0][-20:])):
            searched_to[is_sure] = _line(text, name.end()).stop
            found = _nearby(name, own)
        if own and not found and (end := _end_of_block(name)):
            block = _Block(name[0], end)
            found = _odd_word(text[name.end() : end]) if _is_a_list_of_accounts(name, end) else None
        if found:
            word = f"the word {sign.word}" if sign else "an account"
            yield Found(found, f"a literal beside {word}", name.start())


def is_credential(value: str, sign: Sign) -> bool:
    return is_literal(value) and (sign.sure or looks_made_up(value))


def _in_actions(text: str) -> Iterator[Found]:
    """A template may give a value a default, or a variable a literal."""
    for action in _ACTION.finditer(text):
        if literal := _LITERAL_IN_AN_ACTION.search(action[0]):
            signs = map(sign_of, re.findall(r"(?<![\w.])[.$][\w.]++", action[0]))
            if (sign := next(filter(None, signs), None)) and is_credential(literal[1][1:-1], sign):
                yield Found(literal[1][1:-1], f"a literal beside the word {sign.word}", action.start())


def _without_code(action: re.Match[str]) -> str:
    """A template's action stands for its literal if it has one, and otherwise for a variable."""
    literal = _LITERAL_IN_AN_ACTION.search(action[0])
    return (literal[1] if literal else "${}").ljust(len(action[0]))


def _value_of(name: re.Match[str], sign: Sign) -> str | None:
    text, end = name.string, name.end()
    before = text[max(name.start() - 100, 0) : name.start()]
    if _NAMES_A_PAIR.search(before[-30:]):
        if (earlier := _VALUE_BEFORE.search(before)) and is_credential(earlier["it"], sign):
            return earlier["it"]
        if bond := _VALUE_OF_A_PAIR.match(text, end, end + _REACH):
            return _bound(name, bond.end(), sign)
    is_argument = name[0].startswith("-") or _OPENS_ARGUMENTS.search(before[-30:])
    if bond := (
        (_IN_A_TAG.search(before) and not _SETS.match(text, end) and _ENDS_A_TAG.match(text, end))
        or _SETS.match(text, end)
        or _CALLS.match(text, end)
        or (is_argument and _NEXT_ARGUMENT.match(text, end))
    ):
        return _bound(name, bond.end(), sign)
    space = None if before.endswith(("$", "/", "${")) else _SPACE.match(text, end)
    return _adjacent(name, space.end(), sign) if space else None


def _bound(name: re.Match[str], start: int, sign: Sign) -> str | None:
    """The value that punctuation gives to the name, on its line or on the next."""
    value = _value_at(name.string, start)
    below = None if value else _LINE_BELOW.match(name.string, _past_filler(name.string, start))
    if below and not below["setting"] and (below["item"] or len(below["indent"]) > _indent(name)):
        value = _value_at(name.string, below.end())
    found = value and _unquoted(value)
    if value and value["bare"] and "\n" in name.string[start : value.start()]:
        found = name.string[value.start() : _line(name.string, value.start()).stop].strip()
    if found and not found.startswith("--") and is_credential(found, sign):
        return found
    word = _AS_WRITTEN.match(name.string, start, start + _REACH)
    return word[1] if word and sign.sure and is_literal(word[1]) and is_noise(word[1]) else None


def _adjacent(name: re.Match[str], start: int, sign: Sign) -> str | None:
    """With only a space between them, the two may be part of a sentence or of a command."""
    text = name.string
    if not (value := _value_at(text, start)) or not is_credential(found := _unquoted(value), sign):
        return None
    if value["bare"] and found.startswith(("-", "{", "&", "|", ">", "=", "!=")):
        return None
    if name[0].startswith("-") or looks_made_up(found.rstrip(".?!")):
        return found
    line = text[_line(text, name.start()).start : name.start()]
    if not value["bare"]:
        return found if line.count('"') % 2 == 0 or value["single"] else None
    is_last = _ENDS_A_STATEMENT.match(text, value.end())
    if text.startswith("is ", start):
        return found if is_last and found.islower() and not _STATE.search(found) else None
    is_first = not line.strip() and not name[0].istitle() and len(text[_line(text, start)].split()) <= 4
    is_directive = (is_last or is_first) and not _SENTENCE.search(line)
    return found if is_directive and "kubectl" not in line else None


def _nearby(name: re.Match[str], sign: Sign | None) -> str | None:
    """In a syntax that none of the above knows, a password is still likely to be on the word's line."""
    line = _line(name.string, name.start())
    before, rest = name.string[line.start : name.start()], name.string[name.end() : line.stop]
    if not (sign and sign.sure):
        # The first word that follows is the account, or the entry that a key names.
        return _odd_word(" ".join(_WORD.findall(rest)[1:]))
    if (fallback := _FALLBACK.search(rest)) and is_credential(fallback["it"], sign):
        return fallback["it"]
    if table := _ROW_BELOW.match(name.string, line.start, line.stop + _REACH):
        heads, cells = (re.split(r" *[,;\t] *", part) for part in table.groups())
        if 1 < len(heads) == len(cells) and name[0] in heads and is_literal(cells[heads.index(name[0])]):
            return cells[heads.index(name[0])]
    return _odd_word(f"{before} {rest}")


def _odd_word(text: str) -> str | None:
    words = (word for word in _WORD.findall(_SCHEME.sub(" ", text)) if len(word) >= 7 and "/" not in word)
    words = (word for word in words if not re.search(r"\w\.\w", word))
    mixed = (word for word in words if re.search(r"\d", word) and re.search(r"[A-Za-z]{2}", word))
    return next((word for word in mixed if is_literal(word) and looks_made_up(word)), None)


def _is_a_list_of_accounts(name: re.Match[str], end: int) -> bool:
    """Its lines are no settings, each of which is judged by its own name."""
    return not re.search(r"[:=]", name.string[name.end() : end].partition("\n")[2])


def _past_filler(text: str, start: int) -> int:
    filler = _LEADS_TO_A_VALUE.match(text, start, start + _REACH)
    return filler.end() if filler else start


def _value_at(text: str, start: int) -> re.Match[str] | None:
    start = _past_filler(text, start)
    return _VALUE.match(text, start, start + _REACH)


def _unquoted(value: re.Match[str]) -> str:
    found = value[value.lastgroup or 0]
    return (
        re.sub(r"[)\]}]*(?:\]>)?$", "", found) if value["bare"] and not re.search(r"[(\[{]", found) else found
    )


def _line(text: str, at: int) -> slice:
    """As far as it is within reach."""
    start, end = max(at - _REACH, 0), text.find("\n", at, at + _REACH)
    return slice(text.rfind("\n", start, at) + 1 or start, end if end >= 0 else at + _REACH)


def _indent(name: re.Match[str]) -> int:
    line = name.string[_line(name.string, name.start())]
    return len(line) - len(line.lstrip(" \t-"))


def _end_of_block(name: re.Match[str]) -> int | None:
    """Of the braces, the indented lines or the section that the name opens."""
    rest = name.string[name.end() : name.end() + _LONGEST_BLOCK]
    block = re.match(
        rf"""["']?[ \t]*+[:=]?>?[ \t]*+\{{(?!\{{)[^}}]*+ | \]\r?\n(?>(?:(?!\[).*+\n?)*)
           | :[ \t]*+\r?\n(?>(?:[ \t]{{{_indent(name) + 1}}}.*+\n?)*)""",
        rest,
        re.X,
    )
    return name.end() + block.end() if block else None
