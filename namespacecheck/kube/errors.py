"""One class for each answer of the API server that a caller branches on."""

import re
from enum import Flag, auto
from functools import reduce
from operator import or_

from namespacecheck.errors import CannotTell


class Cause(Flag):
    """What a status code leaves open, and only the server's own words tell."""

    NONE = 0
    BY_POLICY = auto()
    """An admission webhook or policy has refused, where a 403 could also be a lack of rights."""
    WEBHOOK = auto()
    """One that is down fails each write with a 500."""
    LACK_OF_RIGHTS = auto()
    IMMUTABLE = auto()
    MISFIT = auto()
    """The object does not fit its schema, for which a server-side apply answers 500."""
    NO_DRY_RUN = auto()
    """A webhook takes no dry run, which says nothing of the real write."""
    NO_NAMESPACE = auto()
    NO_DEPENDENCY = auto()
    """Something else that the object names does not exist."""
    UNKNOWN_KIND = auto()
    """The admission plugins have not yet learnt of a kind."""

    @staticmethod
    def told_by(message: str) -> "Cause":
        return reduce(or_, (cause for words, cause in _WORDS if re.search(words, message)), Cause.NONE)


_WORDS = (
    ("denied", Cause.BY_POLICY),
    ("cannot (create|patch) resource", Cause.LACK_OF_RIGHTS),
    ("webhook", Cause.WEBHOOK),
    ("immutable", Cause.IMMUTABLE),
    ("failed to create (typed|manager for existing fields)", Cause.MISFIT),
    ("does not support dry run", Cause.NO_DRY_RUN),
    ('namespaces "[^"]*" not found', Cause.NO_NAMESPACE),
    ("found", Cause.NO_DEPENDENCY),
    ("cannot find RESTMapping", Cause.UNKNOWN_KIND),
)


class ApiError(CannotTell):
    def __init__(
        self, message: str, status: int = 0, retry_after: float = 0, cause: Cause = Cause.NONE
    ) -> None:
        super().__init__(message)
        self.cause = cause
        self.status = status
        self.retry_after = retry_after


class Unauthorized(ApiError):
    """401, after the credentials were renewed."""


class Forbidden(ApiError):
    """403."""


class NotFound(ApiError):
    """404: no such object, or no such resource."""


class Conflict(ApiError):
    """409: the object changed, or exists already."""


class Gone(ApiError):
    """410: a list or watch has to start again."""


class Unavailable(ApiError):
    """429, 5xx or a broken connection: worth another try."""


_BY_STATUS = {401: Unauthorized, 403: Forbidden, 404: NotFound, 409: Conflict, 410: Gone, 429: Unavailable}


def error_class(status: int) -> type[ApiError]:
    return Unavailable if status >= 500 else _BY_STATUS.get(status, ApiError)
