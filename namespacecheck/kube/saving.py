"""Writes to a kubeconfig that kubectl, and other threads and commands of ours, may be using."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from namespacecheck.formats.yaml_report import write_yaml
from namespacecheck.kube import kubeconfig
from namespacecheck.objects import Json

_LOCK_TRIES = 20


@contextmanager
def one_at_a_time(file: Path) -> Iterator[None]:
    """Among our threads and commands. kubectl's lock cannot be held for long: kubectl fails on it at once."""
    with file.open("r+b") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        yield


@contextmanager
def editing(file: Path) -> Iterator[Json]:
    """Writes in place, as kubectl does, so that links, mounts, the owner and the mode stay."""
    with _kubectls_lock(file):
        config, parts = kubeconfig.read(file), list[str]()
        yield config
        write_yaml(config, parts.append)
        data = "".join(parts).encode()
        with kubeconfig.WHOLE, file.open("r+b") as stream:
            # Blank lines make the room first, so that a full disk leaves a valid file.
            size = stream.seek(0, os.SEEK_END)
            stream.write(b"\n" * (len(data) - size))
            stream.seek(0)
            stream.write(data.ljust(size, b"\n"))
            stream.truncate(len(data))
            os.fsync(stream.fileno())


@contextmanager
def _kubectls_lock(file: Path) -> Iterator[None]:
    """One that stays, or cannot be made, does not stop us: the new refresh token has no other copy."""
    lock, taken = Path(f"{file}.lock"), False
    for _ in range(_LOCK_TRIES):
        try:
            lock.touch(exist_ok=False)
            taken = True
        except FileExistsError:
            time.sleep(0.1)
            continue
        except OSError:
            pass
        break
    try:
        yield
    finally:
        if taken:
            lock.unlink(missing_ok=True)
