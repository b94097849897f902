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
    rf"(?i:true|false|yes|no|on|off)|[-v]?{_NUMBER}(?:[mkMGTP%]|[KMGTP]i|[KMGT]i?B|/\d\d?)?|(?:{_NUMBER}(?:ms|[smhd])){{1,3}}"
)
"""A longer row of digits may be a PIN."""
_LONGEST_NAME = 253
_NAME = re.compile(r"[\w*][\w.:/@*-]*")
_NAMING = re.compile(
    r"(?:.*N|n)ames?|(?:.*N|n)amespace|image|tag|chart|version|kind|apiVersions?|apiGroups?|serviceAccount"
    r"|finalizers|verbs|resources|provisioner|topologyKey|(?:targetP|p)ort|protocol|scheme|operator|effect"
    r"|(?:.*T|t)ype|.*Policy|policyTypes|.*Modes?|sessionAffinity|whenDeleted|whenScaled|add|drop|medium"
)
"""Fields that hold the name of an object or an image, or one of Kubernetes' fixed words."""
_KEY_OF_AN_ENTRY = re.compile(r"(?:KeyRef|tolerations|taints|matchExpressions|matchFields|items)\.key$")
_OF_NAMES = {"labels", "matchLabels", "selector", "nodeSelector", "requests", "limits", "hard"}
_LOCATING = re.compile(r"(?:.*P|p)ath|hosts?|schedule|cidr|ownerReferences")
_LOCATION = re.compile(r"[\w./*, :-]+")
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
        is_free = field.endswith(".value") or not _KEYED_BY_USERS.isdisjoint(path[:-1])
        is_shown = isinstance(value, int | float) or all(
            self._is_harmless(text, () if is_free else at)
            or (self._show_values and not self._known.has_any_of(text))
            for at, text in texts
        )
        return value if is_shown and not any(credentials_among(value, path)) else MASK

    def _is_harmless(self, text: str, path: Path) -> bool:
        if _SELF_EVIDENT.fullmatch(text):
            return not (text.isdigit() and self._known.part_of_a_secret(text))
        if not path or len(text) > _LONGEST_NAME or self._known.repeated_in(text):
            return False
        if (
            _NAMING.fullmatch(path[-1])
            or _KEY_OF_AN_ENTRY.search(".".join(path[-2:]))
            or not _OF_NAMES.isdisjoint(path[-2:-1])
        ):
            return bool(_NAME.fullmatch(text))
        return bool(_LOCATING.fullmatch(path[-1]) and _LOCATION.fullmatch(text)) and not looks_made_up(text)


def shown_setting(setting: str) -> str:
    """The KEY=VALUE of one of helm's --set flags."""
    key, _, value = setting.partition("=")
    return f"{key}={Disclosure().shown(value, key, tuple(key.split('.')))}"
