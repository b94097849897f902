"""The file that `--out` writes and `apply` takes. Unlike a printed plan, it is not redacted."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

from faros_migrate.engine.files import unreadable, write_atomically
from faros_migrate.engine.store import FORMAT_VERSION, Versioned
from faros_migrate.runs.operation import Operations
from faros_migrate.runs.plan import Plan, read_plan
from faros_migrate.runs.plan_id import digest
from namespacecheck.errors import CannotTell
from namespacecheck.formats.output import SCHEMA_VERSION

_ADVICE = (
    "Write one with `faros-migrate plan --out plan.json`, or with --out on `transfer`, `repair` or `adopt`."
)


def refuse_to_overwrite(path: Path, inputs: Iterable[str]) -> None:
    for given in inputs if path.exists() else ():
        if Path(given).exists() and path.samefile(given):
            raise CannotTell(f"--out would overwrite {path}, which the plan is made from.")


def write(path: Path, plan: Plan) -> None:
    if path.exists() and not path.is_file():
        raise CannotTell(f"Cannot write the plan to {path}: that is not a regular file.")
    data = json.loads(msgspec.json.encode(plan.as_stored()))
    header = {"schemaVersion": SCHEMA_VERSION, "formatVersion": FORMAT_VERSION, "digest": digest(data)}
    write_atomically(path.resolve(), msgspec.json.format(msgspec.json.encode(header | data)) + b"\n")


def read(path: Path, operations: Operations, others: Mapping[str, type[Plan]] = {}) -> Plan:
    """`others` are the plans that no single run carries out, by the name in each."""
    with unreadable(path):
        content = path.read_bytes()
    try:
        data = json.loads(content)
        if not isinstance(data, dict) or "formatVersion" not in data:
            printed = isinstance(data, dict) and "steps" in data
            cause = "it is a printed plan, which is redacted" if printed else "it has no formatVersion"
            raise CannotTell(f"{path} cannot be applied: {cause}.", _ADVICE)
        msgspec.convert(data, Versioned).refuse_if_newer(path)
        recorded = {key: data.pop(key, None) for key in ("schemaVersion", "formatVersion", "digest")}[
            "digest"
        ]
        if recorded != digest(data):
            raise CannotTell(f"{path} was edited or damaged after it was written.", _ADVICE)
        if kind := others.get(str(data.get("operation"))):
            return read_plan(data, kind)
        if not (operation := operations(str(data.get("operation")))):
            raise CannotTell(f"{path} is for the unknown operation {data.get('operation')!r}.", _ADVICE)
        return read_plan(data, operation.plan_type)
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise CannotTell(f"{path} is not a plan in JSON, or is cut off: {error}.", _ADVICE) from error
