"""Why something could not be seen, and what helps in each case."""

import re

from namespacecheck.kube.errors import ApiError, Forbidden, Unauthorized

FORBIDDEN = "forbidden"
CONVERSION_WEBHOOK = "conversion-webhook"
API_DOWN = "api-down"
SERVER_ERROR = "server-error"
UNREADABLE_FILE = "unreadable-file"
NOT_COLLECTED = "not-collected"
FAILED_BACKUP = "failed-backup"
NOT_DUMPED = "not-dumped"

ADVICE = {
    FORBIDDEN: "Ask for the right to list it in all namespaces.",
    CONVERSION_WEBHOOK: "Repair the conversion webhook that its CustomResourceDefinition names.",
    API_DOWN: "Repair the server behind its APIService, or delete that APIService if nothing needs it.",
    SERVER_ERROR: "The API server failed to answer. Check its health, then try again.",
    UNREADABLE_FILE: "Replace the file with a whole copy, or move it away if it holds no objects.",
    NOT_COLLECTED: "Dump that resource with kubectl, and check both together.",
    FAILED_BACKUP: "Use a backup that completed. velero backup logs says what this one left out.",
    NOT_DUMPED: "Add that resource to the dumps.",
}

_CONVERSION = re.compile(r"conversion webhook for ")
_API_VERSION = re.compile(r"([a-z0-9.-]+)/(v\d[a-z0-9]*)")


def cause_in(message: str) -> str | None:
    """The API server answers a failed conversion with a plain 500 or 429, so only its words tell."""
    return CONVERSION_WEBHOOK if _CONVERSION.search(message) else None


def cause_of(error: ApiError) -> str:
    if isinstance(error, Forbidden):
        return FORBIDDEN
    # Our credentials have worked by now, so a 401 is an aggregated API's own.
    is_down = error.status == 503 or isinstance(error, Unauthorized)
    return cause_in(str(error)) or (API_DOWN if is_down else SERVER_ERROR)


def is_named_by(resource: str, waiver: str) -> bool:
    """A gap of a whole API version also answers to its group, and to the name of its APIService."""
    match = _API_VERSION.fullmatch(resource)
    return waiver == resource or bool(match and waiver in (match[1], api_service(resource)))


def api_service(resource: str) -> str | None:
    match = _API_VERSION.fullmatch(resource)
    return f"{match[2]}.{match[1]}" if match else None
