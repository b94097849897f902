"""The Secret that holds a copy of one record. It has none of the record's labels, so no tool looks at it."""

import base64
import gzip
import hashlib
import io
import zlib

import msgspec

from faros_migrate.engine import BACKUP_LABEL
from faros_migrate.releases.records import MAX_UNPACKED
from namespacecheck.objects import Json, ObjectId

_TYPE, _COPY_OF, _KEY = "faros-migrate/backup", "faros-migrate/backup-of", "record"
_CHANGE_AT_EACH_WRITE = ("resourceVersion", "managedFields")


class Backup(msgspec.Struct, frozen=True):
    """All that a run's own files say of one."""

    owner: str
    record: ObjectId
    transfer: str
    """The value of its label, which is the same on all the backups of a run, and on no others."""
    digest: str = ""
    """Empty until the Secret was seen to hold the record."""

    @property
    def secret(self) -> ObjectId:
        """A record's name may leave no room for a prefix, and may pass to another record."""
        suffix = hashlib.sha256(self.record.uid.encode()).hexdigest()[:12]
        name = f"faros-migrate-backup-{self.transfer}-{suffix}"
        return ObjectId(api_version="v1", kind="Secret", namespace=self.record.namespace, name=name)

    def manifest(self, record: Json) -> Json:
        metadata = {
            "namespace": self.secret.namespace,
            "name": self.secret.name,
            "labels": {BACKUP_LABEL: self.transfer},
            "annotations": {_COPY_OF: str(self.record)},
        }
        # A record is base64 twice over, so even one of 1 MiB packs to less than that limit.
        data = {_KEY: base64.b64encode(gzip.compress(_as_manifest(record), mtime=0)).decode()}
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata}
        return secret | {"type": _TYPE, "immutable": True, "data": data}

    def record_in(self, secret: Json | None) -> Json | None:
        """None if the Secret is gone, or holds anything else."""
        try:
            with gzip.open(io.BytesIO(base64.b64decode((secret or {})["data"][_KEY]))) as file:
                record: Json = msgspec.json.decode(file.read(MAX_UNPACKED))
            is_ours = record["metadata"]["uid"] == self.record.uid and self.fits(record)
        except (AttributeError, KeyError, TypeError, ValueError, OSError, EOFError, zlib.error):
            return None
        return record if is_ours else None

    def fits(self, record: Json) -> bool:
        """Whether that is a state of the record which this backup may hold."""
        return not self.digest or self.digest == digest_of(record)


def digest_of(record: Json) -> str:
    return hashlib.sha256(_as_manifest(record)).hexdigest()


def _as_manifest(record: Json) -> bytes:
    metadata = {key: value for key, value in record["metadata"].items() if key not in _CHANGE_AT_EACH_WRITE}
    return msgspec.json.encode(record | {"metadata": metadata}, order="sorted")
