"""Finds the logins of URLs, whose passwords nobody may have escaped."""

import re
from collections.abc import Iterator

_HOST = r"(?!sha\d++:)(?:[\w-]++(?>(?:\.[\w-]++)*)|\[[\da-fA-F:]++\])"
"""Not the digest of an image or a commit."""
_BEFORE_HOST_AND_PATH = re.compile(rf"(?:(?<!/)@|@(?=[\w-]*+[.:\[]))(?={_HOST}(?::\d++)?/)")
"""In /@scope/package there is no host."""
_USER = re.compile(r'[^\s/:"\[]*+:')
_PORT = re.compile(r"""\d++(?:[/?#"'`)>,;:.\s]|$)|\s|$""")
_LONE_USER = re.compile(r'[^\s/"]*@')
_NO_DOMAIN = re.compile(r"[\w+=-]++[/ ]")
_REST_OF_WORD = re.compile(r"\S*+")
LOGIN_WITHOUT_SCHEME = re.compile(
    rf"""(?:(?<![^\s'"=])|(?<=\w//))[\w.-]++:(?!//)[^\s@]{{1,200}}+@(?={_HOST}[/:(]|\()"""
)
"""Also after a scheme that has lost its colon, since such a URL is sure to be quoted in an error."""


def logins(text: str) -> Iterator[tuple[int, int]]:
    """Where each begins and ends: after the scheme, and before the `@`."""
    position, last_at = 0, text.rfind("@")
    while 0 <= (separator := text.find("://", position)) < last_at:
        position = start = separator + len("://")
        over_ssh = text[max(separator - 3, 0) : separator].lower() in ("ssh", "git")
        if end := _end_of_login(text, start, over_ssh=over_ssh, last_at=last_at):
            yield start, end
            position = end


def _end_of_login(text: str, start: int, *, over_ssh: bool, last_at: int) -> int | None:
    """Where the `@` after a URL's secret login is. A password that nobody escaped may hold anything."""
    stop = _next_url(text, start)
    user = _USER.match(text, start, stop)
    if user and user.end() <= last_at:
        if not _PORT.match(text, user.end()):
            stop = _next_url(text, text.index("@", user.end()))
            return _at_before_host(text, user.end(), stop) or text.rindex("@", start, stop)
        if end := _at_before_host(text, user.end(), stop) or _last_at_in_word(text, user.end(), stop):
            return end
    if over_ssh:
        return None  # There a lone user is an account. Anywhere else it is usually a token.
    if lone := _LONE_USER.match(text, start, stop):
        return lone.end() - 1
    return _at_before_host(text, start, stop) if _NO_DOMAIN.match(text, start, stop) else None


def _next_url(text: str, start: int) -> int:
    found = text.find("://", start)
    return found if found >= 0 else len(text)


def _at_before_host(text: str, start: int, stop: int) -> int | None:
    """Unlike the last `@` of all, this is not that of an e-mail address later in the sentence."""
    found = [match.start() for match in _BEFORE_HOST_AND_PATH.finditer(text, start, stop)]
    return _last_at_in_word(text, found[-1], stop) if found else None


def _last_at_in_word(text: str, start: int, stop: int) -> int | None:
    word = _REST_OF_WORD.match(text, start, stop)
    return start + word[0].rindex("@") if word and "@" in word[0] else None
