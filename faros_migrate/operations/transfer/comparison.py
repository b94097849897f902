"""Holds objects that have changed owner, and their pods, against the baseline."""

from collections.abc import Collection, Sequence

from faros_migrate.operations.transfer.baseline import Baseline, addresses, digests, pods_of
from faros_migrate.operations.transfer.plan import G, Given
from faros_migrate.runs.verification import Check, Uids, judge
from namespacecheck.kube.client import Client
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import count, some


def unchanged(
    objects: Sequence[G],
    live: list[tuple[G, Json]],
    baseline: list[Baseline],
    accepted: Collection[str],
    noun: str,
) -> tuple[list[Check], Uids]:
    """The UIDs, the specs and the addresses of Services. `noun` is what an object is called."""
    before = {entry.object.uid: entry for entry in baseline}
    present = {ObjectId.of(body).uid for _, body in live if not body["metadata"].get("deletionTimestamp")}
    existed = [given.object for given in objects if given.object.uid]
    lost = [obj for obj in existed if obj.uid not in present]
    kept = [(given, body, before[uid]) for given, body in live if (uid := ObjectId.of(body).uid) in before]
    checks = [
        judge(
            "uids",
            lost,
            f"{count(len(existed), noun)} with the same UID.",
            "These were deleted, and perhaps created again. If that was meant, pass --accept changed-uids.",
            excused="changed-uids" in accepted,
        ),
        _specs(kept, excused="changed-specs" in accepted),
        judge(
            "addresses",
            [given.object for given, body, was in kept if not set(was.addresses) <= set(addresses(body))],
            "Each Service has its addresses.",
            "These lost a cluster IP, a node port or a load balancer's address. If that was meant, pass "
            "--accept changed-specs.",
            excused="changed-specs" in accepted,
        ),
    ]
    return checks, Uids(before=len(existed), kept=len(existed) - len(lost))


def _was_previewed(given: Given, part: str) -> bool:
    """Whether the plan showed a change to this field, or below it."""
    fields = (f"{change.field.replace('[', '.').replace(' ', '.')}." for change in given.changes)
    return any(field.startswith(f"{part}.") for field in fields)


def _specs(kept: list[tuple[G, Json, Baseline]], *, excused: bool) -> Check:
    changed, foreseen = {}, True
    for given, body, was in kept:
        now = digests(body)
        if parts := sorted(part for part in now | was.digests if now.get(part) != was.digests.get(part)):
            changed[given.object] = f"{some(parts)} of {given.object}"
            foreseen &= all(_was_previewed(given, part) for part in parts)
    advice = (
        "The preview showed these changes." if foreseen else "If that was meant, pass --accept changed-specs."
    )
    failed = f"Changed since the release: {some(changed.values())}. {advice}"
    return judge("specs", changed, "No spec has changed.", failed, excused=excused or foreseen)


def pods_not_replaced(
    client: Client, live: Sequence[tuple[G, Json]], baseline: list[Baseline], accepted: Collection[str]
) -> Check:
    before = {entry.object.uid: set(entry.pods) for entry in baseline}
    running = [(given, body) for given, body in live if before.get(given.object.uid)]
    replaced, foreseen = set[ObjectId](), True
    now = client.each(lambda pair: set(pods_of(client, pair[1])), running)
    for (given, _), pods in zip(running, now, strict=True):
        then = before[given.object.uid]
        # With no newcomer, the workload was only scaled down.
        if then - pods and pods - then:
            replaced |= then - pods
            foreseen &= _was_previewed(given, "spec.template")
    advice = "The preview showed that their template changes."
    if not foreseen:
        advice = "If that has another cause, such as a drained node, pass --accept changed-uids."
    total = sum(map(len, before.values()))
    passed = f"Of {count(total, 'pod')}, none was replaced." if total else "There were no pods to compare."
    excused = foreseen or "changed-uids" in accepted
    return judge("pods", replaced, passed, f"These pods were replaced. {advice}", excused=excused)
