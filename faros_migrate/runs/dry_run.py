"""Every write that a plan would make, and what the server says to each."""

from collections.abc import Callable, Sequence
from typing import Literal

from faros_migrate.engine.lock import Lock
from faros_migrate.engine.record import TransferRecord
from faros_migrate.engine.writes import FIRST_WITH_DRY_RUN, Write
from faros_migrate.runs.context import View
from faros_migrate.runs.plan import Cluster, Record
from faros_migrate.runs.step import Step
from namespacecheck.kube.errors import ApiError, Cause, Conflict, NotFound, Unauthorized, Unavailable
from namespacecheck.objects import ObjectId

Verdict = Literal["valid", "rejected", "unchecked"]


class Rehearsed(Record, kw_only=True):
    step: str
    verb: str
    object: ObjectId
    purpose: str
    verdict: Verdict
    message: str = ""
    altered: bool = False
    """Whether it is rejected only because a webhook would change it."""


class DryRun(Record, kw_only=True):
    ok: bool
    operation: str
    cluster: Cluster | None
    writes: list[Rehearsed]


def rehearse(view: View, lock: Lock, advance: Callable[[int, int], None]) -> DryRun:
    taking = lock.taking()
    record = view.store.creation() if isinstance(view.store, TransferRecord) else []
    planned, optional = [*(("record", write) for write in record), ("lock", taking)], set()
    for step in view.plan.steps:
        planned += _writes_of([step], view)
        for write in step.optional_writes(view):
            optional.add(len(planned))
            planned.append((step.name, write))
    writes = _validate(view, [*planned, ("unlock", lock.releasing(taking.body))], advance)
    for refused in (writes[at] for at in optional if writes[at].verdict == "rejected"):
        refused.verdict, refused.message = "unchecked", f"A run goes on without it. {refused.message}"
    ok = all(write.verdict != "rejected" for write in writes)
    return DryRun(ok=ok, operation=view.plan.operation, cluster=view.plan.cluster, writes=writes)


def rejected_writes(
    view: View, steps: Sequence[Step], advance: Callable[[int, int], None]
) -> list[Rehearsed]:
    tried = _validate(view, _writes_of(steps, view), advance)
    return [write for write in tried if write.verdict == "rejected"]


def _writes_of(steps: Sequence[Step], view: View) -> list[tuple[str, Write]]:
    return [(step.name, write) for step in steps for write in step.writes(view)]


def _validate(
    view: View, planned: list[tuple[str, Write]], advance: Callable[[int, int], None]
) -> list[Rehearsed]:
    created = {(write.object.kind, write.object.path) for _, write in planned if write.verb == "create"}
    done: list[Write] = []

    def validate(item: tuple[str, Write]) -> Rehearsed:
        step, write = item
        answer, message = _ask(view, write, (write.object.kind, write.object.path) in created)
        done.append(write)
        advance(len(done), len(planned))
        return Rehearsed(
            step=step,
            verb=write.verb,
            object=write.object,
            purpose=write.purpose,
            verdict="rejected" if answer == "altered" else answer,
            message=message,
            altered=answer == "altered",
        )

    return view.client.each(validate, planned)


def _ask(view: View, write: Write, created_by_plan: bool) -> tuple[Verdict | Literal["altered"], str]:
    if view.client.minor < FIRST_WITH_DRY_RUN:
        return "unchecked", "Kubernetes before 1.13 has no dry run."
    if created_by_plan and write.verb != "create":
        return "unchecked", "An earlier step creates the object."
    try:
        altered = write.try_out(view.client)
    except (Unavailable, Unauthorized):
        raise
    except Conflict:
        return "unchecked", "The object has just changed, or is still there. A real run looks again."
    except ApiError as error:
        if isinstance(error, NotFound) and any(step.defines(write.resource) for step in view.plan.steps):
            return "unchecked", "An earlier step installs its CRD."
        if isinstance(error, NotFound) and write.verb != "create":
            return "unchecked", "The object has just been deleted. A real run looks again."
        return "unchecked" if Cause.NO_DRY_RUN in error.cause else "rejected", str(error)
    if altered:
        return "altered", f"A mutating admission webhook would change it: {altered}."
    return "valid", ""
