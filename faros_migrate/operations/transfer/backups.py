"""Keeps the old owners' records in the cluster, as they were first seen. They may hold secrets."""

from collections.abc import Iterable
from secrets import token_hex
from typing import NamedTuple

from msgspec.structs import replace

from faros_migrate.engine import BACKUP_LABEL, writes
from faros_migrate.engine.record import TransferRecord
from faros_migrate.engine.store import Run
from faros_migrate.engine.writes import Write
from faros_migrate.operations.transfer.backup_secret import Backup, digest_of
from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.operations.transfer.plan import Side
from faros_migrate.runs.context import Context
from faros_migrate.runs.formats import records_on_disk
from faros_migrate.tools.holds import OwnerId
from namespacecheck.errors import Problem
from namespacecheck.kube.client import Client
from namespacecheck.kube.resource import SECRET
from namespacecheck.objects import Json, ObjectId


class Saved(NamedTuple):
    """By old owner."""

    records: dict[OwnerId, list[Json]]
    lost: dict[OwnerId, list[ObjectId]]
    """The backups that were deleted or altered, and whose records have changed since they were made."""


def back_up(context: Context) -> int:
    """Call it before a record is edited or deleted. Returns how many backups the run has made."""
    client, run = context.client, context.history.run
    due, noted = _due(Owners.of(context), run), _noted(run)
    # Noted first, so that a run that is killed finds its Secrets again.
    if new := [backup for backup in due if backup.record.uid not in noted]:
        run.save("backups", new)
    context.converge(lambda: _creations(client, due))
    confirmed = []
    for backup, record in _read(client, due).items():
        if record is None:
            raise Problem(
                f"{backup.secret} does not hold the copy of {backup.record} that was written to it.",
                "Delete that Secret. If a webhook changes new Secrets, exempt this one.",
            )
        if not backup.digest:
            confirmed.append(replace(backup, digest=digest_of(record)))
    if confirmed:
        run.save("backups", confirmed)
    return len(noted) + len(new)


def missing(owners: Owners, run: Run | None) -> list[Write]:
    """What `back_up` would send. `run` is None where none has begun."""
    return _creations(owners.client, _due(owners, run))


def saved(owners: Owners, run: Run, sides: Iterable[Side]) -> Saved:
    found = Saved({}, {})
    for owner in (side.owner for side in sides):
        # A record is edited only once its backup has a digest.
        own = [each for each in _noted(run).values() if each.owner == str(owner) and each.digest]
        copies = _read(owners.client, own)
        found.records[owner] = [*records_on_disk(run, str(owner)), *filter(None, copies.values())]
        if gone := {backup.record.uid: backup for backup, record in copies.items() if record is None}:
            now = ((gone.get(ObjectId.of(record).uid), record) for record in owners.old[owner].records())
            if lost := [backup.secret for backup, record in now if backup and not backup.fits(record)]:
                found.lost[owner] = lost
    return found


def removal(run: Run) -> tuple[str, ...]:
    """The arguments with which kubectl deletes a run's record and backups. Empty if it has neither."""
    noted = _noted(run).values()
    places = {backup.record.namespace: backup.transfer for backup in noted}
    if isinstance(record := run.store, TransferRecord):
        if not (run.wrote and record.namespace):  # It has left nothing, or that is out of sight.
            return ()
        places[record.namespace] = record.key
    if not places:
        return ()
    (namespace, label), *others = places.items()
    place = ["--all-namespaces"] if others else ["-n", namespace]
    return "delete", "secret", *place, "-l", f"{BACKUP_LABEL}={label}"


def _due(owners: Owners, run: Run | None) -> dict[Backup, Json]:
    """The records that can be copied. One that has changed since its backup must never take its place."""
    noted, due = _noted(run) if run else {}, {}
    key = run.store.key if run and isinstance(run.store, TransferRecord) else token_hex(5)
    transfer = next((backup.transfer for backup in noted.values()), key)
    for owner in (side.owner for side in owners.giving):
        on_disk = {ObjectId.of(record).uid for record in records_on_disk(run, str(owner))} if run else set()
        for record in owners.old[owner].records():
            identity = ObjectId.of(record)
            backup = noted.get(identity.uid) or Backup(str(owner), identity, transfer)
            if identity.uid not in on_disk and backup.fits(record):
                due[backup] = record
    return due


def _creations(client: Client, due: dict[Backup, Json]) -> list[Write]:
    secrets = [backup.secret for backup in due]
    found = client.each(lambda s: client.get(SECRET, s.namespace, s.name, metadata_only=True), secrets)
    return [
        writes.create(SECRET, backup.manifest(record), f"back up {backup.record}")
        for (backup, record), secret in zip(due.items(), found, strict=True)
        if secret is None
    ]


def _read(client: Client, backups: Iterable[Backup]) -> dict[Backup, Json | None]:
    def read(backup: Backup) -> tuple[Backup, Json | None]:
        return backup, backup.record_in(client.get(SECRET, backup.secret.namespace, backup.secret.name))

    return dict(client.each(read, backups))


def _noted(run: Run) -> dict[str, Backup]:
    """By the UID of the record."""
    return {backup.record.uid: backup for each in run.load("backups", list[Backup]) for backup in each}
