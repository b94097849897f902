"""What a report shows of a field's value. That is little, since reports go into pull requests."""

import re
from collections.abc import Iterable
from typing import Any

from namespacecheck.objects import Json
from namespacecheck.secrecy.known import Known
from namespacecheck.secrecy.rule import Path, credentials_among, leaves
from namespacecheck.secrecy.shapes import MASK, looks_made_up

_NUMBER = r"\d{1,5}(?:\.\d{1,3}){0,3}"
_SELF_EVIDENT = re.compile(
    rf"(?i:true|false|yes|no|on|off)|[-v]?{_NUMBER}(?:[mkMGTP%]|[KMGTP]i|[KMGT]i?B)?|(?:{_NUMBER}(?:ms|[smhd])){{1,3}}"
)
"""A longer row of digits may be a PIN."""
_NAME = re.compile(r"[\w*][\w.:/@*-]{0,250}")
_NAMING = re.compile(
    r"(?:.*N|n)ames?|(?:.*N|n)amespace|image|tag|chart|version|kind|apiVersions?|apiGroups?|serviceAccount"
    r"|finalizers|verbs|resources|provisioner|(?:topologyK|k)ey|(?:targetP|p)ort|protocol|scheme|operator|effect"
    r"|(?:.*T|t)ype|.*Policy|policyTypes|.*Modes?|sessionAffinity|whenDeleted|whenScaled|add|drop|medium"
)
"""Fields that hold the name of an object or an image, or one of Kubernetes' fixed words."""
_OF_NAMES = {"labels", "matchLabels", "selector", "nodeSelector", "requests", "limits", "hard"}
_LOCATING = re.compile(r"(?:.*P|p)ath|hosts?|schedule|cidr|ownerReferences")
_LOCATION = re.compile(r"[\w./*, :-]{1,250}")
_KEYED_BY_USERS = {
    "data",
    "binaryData",
    "annotations",
    "options",
    "parameters",
    "volumeAttributes",
    "substitute",
}
"""In these a field's name says nothing of what it holds."""


class Disclosure:
    """Shows what is plainly harmless or, with `show_values`, all that is no secret."""

    def __init__(self, read: Iterable[Json] = (), *, show_values: bool = False) -> None:
        self._known, self._show_values = Known(read), show_values

    def shown(self, value: Any, field: str, path: Path) -> Any:
        """`field` is as a report spells it, and `path` as the rule takes it."""
        texts = leaves(value, path)
        if self._show_values:
            is_withheld = isinstance(value, str | list | dict) and any(
                self._known.has_any_of(text) for _, text in texts
            )
        else:
            is_free = field.endswith(".value") or not _KEYED_BY_USERS.isdisjoint(path[:-1])
            is_withheld = not isinstance(value, int | float) and not all(
                self._is_harmless(text, () if is_free else at) for at, text in texts
            )
        return MASK if is_withheld or any(credentials_among(value, path)) else value

    def _is_harmless(self, text: str, path: Path) -> bool:
        if self._known.repeated_in(text):
            return False
        if _SELF_EVIDENT.fullmatch(text) or not path:
            return bool(_SELF_EVIDENT.fullmatch(text))
        if _NAMING.fullmatch(path[-1]) or not _OF_NAMES.isdisjoint(path[-2:-1]):
            return bool(_NAME.fullmatch(text))
        return bool(_LOCATING.fullmatch(path[-1]) and _LOCATION.fullmatch(text)) and not looks_made_up(text)
