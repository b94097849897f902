"""The one rule: what in a value, a manifest or a file is a credential. In doubt, it is one."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from namespacecheck.secrecy.encodings import BASE64, decoded, is_text
from namespacecheck.secrecy.literals import beside_a_word, is_credential
from namespacecheck.secrecy.names import sign_of
from namespacecheck.secrecy.redaction import in_commands
from namespacecheck.secrecy.shapes import MASK, Found, is_literal, shaped, well_known

Path = tuple[str, ...]

_FLAG = re.compile(r"--?[\w.-]++")
_KEY_STORE = re.compile(r".*\.(?:jks|jceks|p12|pfx|keytab|kdbx)", re.I)
_MEDIA = re.compile(r".*\.(?:png|jpe?g|gif|ico|webp|woff2?|ttf|pdf|mmdb|wasm|der|crt|cer)", re.I)
_ABOUT_A_FILE = re.compile(
    r".*\.(?:sh|py|js|lua|rb|sql|conf|cfg|ini|json|ya?ml|toml|xml|html|tpl|tmpl|properties)"
)
"""The name of a script or of settings says what they are about, as token-refresh.sh does."""


def credentials_in(text: str, *path: str) -> list[Found]:
    """`path` has the names that lead to the text. The most certain finding comes first."""
    name, sign = path[-1] if path else "", sign_of(*path)
    inner = decoded(text)
    found = [
        each._replace(why=f"{each.why}, in base64", at=0) for form in inner for each in _within(form, name)
    ]
    # Base64 looks random whatever it holds.
    is_read = BASE64.fullmatch("".join(text.splitlines())) and (
        any(map(is_text, inner)) or _MEDIA.fullmatch(name)
    )
    found[:0] = well_known(text) if is_read else _within(text, name)
    is_file = _ABOUT_A_FILE.fullmatch(name) and "\n" in text.strip()
    # Only in a script is $word a variable.
    value = text.removeprefix("$") if re.fullmatch(r"\$[a-z]\w*+", text) else text
    if sign and not is_file and (sign.sure or "\n" not in text.strip()) and is_credential(value, sign):
        found.insert(0, Found(text, f"the word {sign.word} in its name"))
    elif _KEY_STORE.fullmatch(name) and is_literal(text):
        found.insert(0, Found(text, "the name of a key store"))
    return sorted(found, key=lambda each: not each.certain)


def _within(text: str, name: str) -> Iterator[Found]:
    text = text.replace("\r\n", "\n")
    if not is_text(text):
        # Enough random bytes hold anything but this.
        yield from (each for each in well_known(text) if each.certain)
        text = "\n".join(re.findall(r"[ -~]{12,}+", text))
        yield from beside_a_word(text)
        return
    yield from beside_a_word(text)
    yield from _in_commands(text)
    yield from shaped(text, name)


def _in_commands(text: str) -> Iterator[Found]:
    for start, end in in_commands(text):
        if is_literal(value := re.sub(r"(?i)^(?:bearer|basic|token) ", "", text[start:end].strip("\\\"';"))):
            yield Found(value, "a credential in a command, a header or a URL", start)


def without_credentials_in(value: Any, path: Path = ()) -> Any:
    """With each text masked that holds one. A flag keeps its name."""
    holding = {text for _, text, _ in credentials_among(value, path)}

    def masked(_: Path, leaf: Any) -> Any:
        flag, equals, _rest = str(leaf).partition("=")
        return leaf if str(leaf) not in holding else f"{flag}={MASK}" if equals and _is_flag(flag) else MASK

    return map_leaves(value, masked, path)


def leaves(value: Any, path: Path = ()) -> list[tuple[Path, str]]:
    """Each text and number, with the names that lead to it."""
    found: list[tuple[Path, str]] = []
    map_leaves(value, lambda at, text: found.append((at, str(text))), path)
    return found


def name_of(key: Any, entries: dict[Any, Any]) -> str:
    """A variable's or a header's value goes by the name beside it."""
    names = (entries.get(each) for each in ("name", "key") if key == "value")
    return next((name for name in names if isinstance(name, str)), str(key))


def map_leaves(value: Any, change: Callable[[Path, Any], Any], path: Path = ()) -> Any:
    """An argument goes by the flag before it."""
    if isinstance(value, dict):
        return {key: map_leaves(child, change, (*path, name_of(key, value))) for key, child in value.items()}
    if isinstance(value, list | tuple):
        return [
            map_leaves(item, change, (*path, before) if _is_flag(before) and not _is_option(item) else path)
            for before, item in zip(["", *value], value, strict=False)
        ]
    is_leaf = isinstance(value, str | int | float) and not isinstance(value, bool) and value != ""
    return change(path, value) if is_leaf else value


def credentials_among(value: Any, path: Path = ()) -> Iterator[tuple[Path, str, Found]]:
    """In any data: each with its place, and the text that holds it."""
    for at, text in leaves(value, path):
        for found in credentials_in(text, *at):
            yield at, text, found
    for at, words in _command_lines(value, path):
        for found in _in_commands(" ".join(word for _, word in leaves(words) if "\n" not in word)):
            yield from (
                (place, word, found._replace(at=0)) for place, word in leaves(words, at) if found.text in word
            )


def _command_lines(value: Any, path: Path) -> Iterator[tuple[Path, list[Any]]]:
    """Only its neighbours give away the last word of `redis-cli -a WORD`."""
    if isinstance(value, dict):
        if isinstance(value.get("command"), list) and isinstance(value.get("args"), list):
            value = value | {"args": [*value["command"][:1], *value["args"]]}
        for key, child in value.items():
            yield from _command_lines(child, (*path, str(key)))
    elif isinstance(value, list):
        if any(isinstance(each, str) and each.startswith("-") for each in value):
            yield path, value
        for item in value:
            yield from _command_lines(item, path)


def _is_option(word: Any) -> bool:
    """A password may begin with a dash."""
    return isinstance(word, str) and bool(re.match(r"--|-\w$", word))


def _is_flag(word: Any) -> bool:
    return isinstance(word, str) and bool(_FLAG.fullmatch(word))
