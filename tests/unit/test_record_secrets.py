"""Whatever is added to a transfer's log comes back from its Secrets, or is called damaged."""

import base64
import random
from types import SimpleNamespace

import pytest

from faros_migrate.engine.record_secrets import Address, Log, RecordDamaged, read_log
from namespacecheck.errors import CannotTell

ADDRESS = Address("0123456789abcdef", "key", "kube-system")


def stored(seed):
    """A log that has grown by small and large additions, with its head and its parts."""
    chance, log, parts = random.Random(seed), Log(), []
    for size in chance.choices([10, 5_000, 70_000, 900_000], [8, 4, 2, 1], k=12):
        log.add(
            chance.choice(["1/journal.jsonl", "1/plan.json", "2/é"]),
            chance.randbytes(size).hex().encode() + b"\n",
        )
        if due := log.due_parts():
            parts += map(ADDRESS.part, due)
            log.seal(due)
    return log, ADDRESS.head(log.as_data(), is_open=True), parts


def read(head, parts):
    return read_log(SimpleNamespace(bodies=lambda *_, **__: [head, *parts]), head)


@pytest.mark.parametrize("seed", range(6))
def test_a_log_comes_back_whole_and_each_secret_fits(seed):
    log, head, parts = stored(seed)
    assert read(head, parts) == log
    assert (
        max(sum(len(base64.b64decode(text)) for text in each["data"].values()) for each in (head, *parts))
        < 2**20
    )


def test_any_loss_is_damage():
    _, head, parts = stored(0)
    end = base64.b64decode(head["data"]["end"])
    ends = b"", end[:-1], end[: len(end) // 2], b"{}", end[:20] + bytes([end[20] ^ 1]) + end[21:]
    broken = [head["data"] | {"end": base64.b64encode(each).decode()} for each in ends]
    for data in (*broken, {"end": head["data"]["end"]}, head["data"] | {"index": "e30="}, {}, None):
        with pytest.raises(RecordDamaged, match="does not hold what was written"):
            read(head | {"data": data}, parts)
    with pytest.raises(RecordDamaged, match=parts[0]["metadata"]["name"]):
        read(head, parts[1:])


def test_a_newer_format_is_no_damage():
    _, head, parts = stored(0)
    head["data"]["index"] = base64.b64encode(b'{"formatVersion": 99}').decode()
    with pytest.raises(CannotTell, match="Upgrade faros-migrate") as raised:
        read(head, parts)
    assert not isinstance(raised.value, RecordDamaged)
