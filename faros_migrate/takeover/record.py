"""Writes down what went to whom, and how that was checked."""

from faros_migrate.engine.files import write_atomically
from faros_migrate.runs.context import Context
from namespacecheck.formats.output import to_document, to_json
from namespacecheck.objects import Json


def write_record(context: Context, particulars: Json) -> str:
    """Returns its path."""
    path = context.history.run.folder / f"{context.plan.operation}-record.json"
    checked = {"accepted": sorted(context.accepted), "verification": context.verification}
    record = {"plan": context.plan.id} | particulars | checked
    write_atomically(path, f"{to_json(to_document(record))}\n".encode())
    return str(path)
