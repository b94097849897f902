"""Kills a command at one of its writes, from a proxy. The product has no switch for this."""

import random
import threading

import pytest

from tests.running import commands
from tests.sandbox.proxy import DROP, Proxy

MOMENTS = ("before", "after")


class NotReached(AssertionError):
    """Its arguments are how many writes the command made, its exit code and its errors."""


def parametrize(metafunc, writes, sample):
    """Gives a test `case`, `number` and `moment`: all of them under --chaos=all, or else a seeded sample.

    `writes` has the number of writes of each case.
    """
    points = [
        pytest.param(case, number, moment, id=f"{case}-{moment}-{number}")
        for case, count in writes.items()
        for number in range(1, count + 1)
        for moment in MOMENTS
    ]
    if (seed := metafunc.config.getoption("chaos")) != "all":
        points = random.Random(f"{seed}/{metafunc.definition.name}").sample(points, sample)
    metafunc.parametrize("case, number, moment", points)


def distinct(writes):
    """The writes without their repeats after a 409."""
    return list(dict.fromkeys(map(write_key, writes)))


def kill_at(operator, args, number, moment, key=None):
    """SIGKILLs a command just before its nth write reaches the server, or just after, unanswered.

    A write whose `key` is None is not counted.
    """
    key = key or write_key
    seen, guard, killed = [], threading.Lock(), threading.Event()

    def is_the_one(request):
        return request.is_write and key(request) in seen and seen.index(key(request)) + 1 == number

    def kill():
        killed.set()
        process.kill()
        return DROP

    def before(request):
        with guard:
            if killed.is_set():
                return DROP
            if request.is_write and key(request) and key(request) not in seen:
                seen.append(key(request))
            return kill() if moment == "before" and is_the_one(request) else None

    def after(request, reply):
        return kill() if moment == "after" and is_the_one(request) and reply.status != 409 else None

    with Proxy(operator.cluster.plane) as proxy:
        proxy.before, proxy.after = before, after
        process = operator.through(proxy).start(*args)
        result = commands.finish(process)
    if not killed.is_set():
        raise NotReached(len(seen), result.code, result.err)
    assert result.code == -9


def write_key(request):
    body = request.body or {}
    name = body.get("metadata", {}).get("name") if request.method == "POST" else None
    # An object may be patched twice: what is patched tells the writes apart.
    shape = sorted(body.get("spec") or body.get("status") or {}) if request.method == "PATCH" else []
    return request.method, request.path, name, *shape


def is_of_a_record(request):
    """Whether it writes the Secret in which a transfer keeps its journal and its lock."""
    return "faros-migrate-transfer-" in f"{request.path}{write_key(request)[2]}"


def but_for_the_record(request):
    return None if is_of_a_record(request) else write_key(request)
