"""The value of an unquoted YAML scalar, as Kubernetes' own library, sigs.k8s.io/yaml, reads it."""

import math
import re
from functools import lru_cache
from typing import Any


def _spellings(words: dict[str, Any]) -> dict[str, Any]:
    return {form: value for word, value in words.items() for form in (word, word.title(), word.upper())}


_WORDS = _spellings({"": None, "~": None, "null": None, "true": True, "false": False})
_WORDS |= _spellings({".inf": math.inf, "+.inf": math.inf, "-.inf": -math.inf})
_WORDS |= dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan)
_WORDS_OF_1_1 = _WORDS | _spellings(
    {"y": True, "yes": True, "on": True, "n": False, "no": False, "off": False}
)
_NUMBER_STARTS = frozenset("+-.0123456789")
_INTEGER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(0[0-7]*)|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")


@lru_cache(maxsize=4096)  # Keys and kinds recur, and so share their memory too.
def resolve(text: str, *, yaml_1_1: bool = True) -> Any:
    """`0644` is 420, and a timestamp stays text. Without `yaml_1_1`, as in Kustomize, so does `yes`."""
    words = _WORDS_OF_1_1 if yaml_1_1 else _WORDS
    if text in words:
        return words[text]
    if text[0] not in _NUMBER_STARTS or text.startswith("._"):
        return text
    digits = text.replace("_", "")
    if match := _INTEGER.fullmatch(digits):
        integer = int(digits, 8 if match[1] else 0)
        if -(2**63) <= integer < 2**64:
            return integer
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        # Go writes 1.0 and 1e3 to JSON without a fraction, so the API server gets integers.
        return int(number) if number.is_integer() and abs(number) < 2**53 else number
    return text


def as_key(value: bool | float) -> str:
    """JSON has only text for keys, so the key `on` becomes "true", and `1.10` becomes "1.1"."""
    return f"{value:.7g}" if isinstance(value, float) else str(value).lower()
