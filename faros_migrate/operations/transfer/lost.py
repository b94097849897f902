"""The way out for a transfer of which no record is left: its objects say where they were going."""

from faros_migrate.owners.names import as_words
from faros_migrate.owners.survey import from_cluster
from faros_migrate.runs.finding import RECORD_LOST, NoRecord
from faros_migrate.runs.invocation import as_flags
from faros_migrate.runs.session import Session
from faros_migrate.tools.moving import note_on
from namespacecheck.errors import CannotTell
from namespacecheck.objects import ObjectId
from namespacecheck.text import count, shell


def way_out(session: Session, missing: NoRecord) -> CannotTell:
    suggest, objects = session.invocation.suggest, from_cluster(session.client).objects
    notes = {at: note for at, meta in objects.items() if (note := note_on(meta))}
    moving = sorted(at for at, note in notes.items() if note.id == missing.transfer)
    commands = []
    if missing.head:
        at = ObjectId.of(missing.head)
        commands.append(
            shell(
                "kubectl", "delete", "secret", at.name, "-n", at.namespace, *session.invocation.cluster_flags
            )
        )
    if not moving:
        return CannotTell(
            f"{missing} No object names that transfer.",
            *(["Delete what is left of the record:", f"  {commands[0]}"] if commands else []),
            "If it stopped before it took the objects from their owner, run its `transfer` command again.",
            "If an earlier release began it, resume it from its state directory.",
            f"`{suggest('status')}` lists the transfers that are open.",
        )
    flags = as_flags({"to": notes[moving[0]].to, "accept": ["no-manifests", RECORD_LOST]})
    commands.append(suggest("transfer", *as_words(moving), *flags))
    return CannotTell(
        f"{missing} It has {count(len(moving), 'object')} on the move, and none is lost.",
        "A state directory in which it was begun or resumed has a copy, so run this there if you can.",
        "Otherwise, plan the rest from what the objects say. That transfer resumes the old owner:",
        *(f"  {command}" for command in commands),
    )
