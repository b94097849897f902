"""Reads what a text holds in base64, as a ConfigMap's binaryData does."""

import base64
import re
import zlib
from contextlib import suppress

BASE64 = re.compile(r"[A-Za-z0-9+/]{6,}+={0,2}")
_GZIP, _MOST_BYTES = b"\x1f\x8b", 16 << 20
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1f\ufffd]")


def decoded(text: str) -> list[str]:
    """Each word that is base64, and the whole if it is base64 in lines. A gzip is unpacked too."""
    whole, found = "".join(map(str.strip, text.splitlines())), []
    for word in dict.fromkeys([*BASE64.findall(text), *[whole] * bool(BASE64.fullmatch(whole))]):
        with suppress(ValueError, zlib.error):
            found.append(data := base64.b64decode(word, validate=True))
            if data.startswith(_GZIP):
                found.append(zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(data, _MOST_BYTES))
    return [data.decode(errors="replace") for data in found]


def with_decoded(text: str) -> str:
    return "\n".join([text, *decoded(text)])


def is_text(decoded: str) -> bool:
    """A file in another encoding has a few bytes that are not UTF-8, and a picture has many."""
    return len(_NOT_TEXT.findall(decoded)) * 20 <= len(decoded)
