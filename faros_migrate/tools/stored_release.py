"""Unpacks the release records of Helm and Tiller, within limits.

Whoever may write a Secret in any namespace may write a record, and one record must not stop the survey of a
whole cluster.
"""

import base64
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from faros_migrate.tools import manifests
from namespacecheck.formats import yaml_data
from namespacecheck.formats.errors import BadDump
from namespacecheck.objects import Json

MAX_UNPACKED = 32_000_000
"""Bytes. A record holds under 800 kB of gzip, so this allows for text that packs forty to one."""
MAX_ALIASED = 5_000_000


class BadRecord(Exception):
    """Its text completes "The record cannot be read: ...", and quotes no value, which may be a Secret's."""


@contextmanager
def reading() -> Iterator[None]:
    """Turns whatever is wrong with a record into BadRecord."""
    try:
        yield
    except (BadDump, manifests.Unreadable) as error:
        raise BadRecord(f"in its manifest, {error}") from error
    except RecursionError as error:
        raise BadRecord("it is nested more deeply than the limit") from error
    except (AttributeError, KeyError, TypeError, ValueError, OSError, EOFError, zlib.error) as error:
        raise BadRecord("it does not hold a release") from error


def unpack(record: Json) -> bytes:
    """The release in a Secret or ConfigMap: JSON from Helm, protobuf from Tiller."""
    stored = base64.b64decode(record["data"]["release"])
    packed = base64.b64decode(stored) if record["kind"] == "Secret" else stored
    with gzip.open(io.BytesIO(packed)) as file:
        release = file.read(MAX_UNPACKED + 1)
    if len(release) > MAX_UNPACKED:
        raise BadRecord(f"it unpacks to more than the limit of {MAX_UNPACKED // 10**6} MB")
    return release


def packed(record: Json, release: bytes) -> Json:
    """The `data` with which that Secret or ConfigMap holds this release."""
    stored = base64.b64encode(gzip.compress(release, mtime=0))
    return {"release": (base64.b64encode(stored) if record["kind"] == "Secret" else stored).decode()}


def documents(manifest: str) -> list[Json]:
    """Each is an object or a List."""
    rules = yaml_data.Rules(repeated_key="wins", max_aliased=MAX_ALIASED)
    return list(filter(None, yaml_data.documents(manifest, rules)))
