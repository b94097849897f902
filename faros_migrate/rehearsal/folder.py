"""The private folder that holds a copy, and how it is removed however the rehearsal ends."""

import fcntl
import os
import shutil
import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from namespacecheck.errors import CannotTell

VARIABLE = "FAROS_REHEARSAL"
"""Names the folder in the environment of the command, and so of all that the command starts."""
_PREFIX = "faros-migrate-rehearsal-"
_TRIES = 50


@contextmanager
def private_folder() -> Iterator[Path]:
    """The kernel holds its lock for as long as a process of the rehearsal lives."""
    _clear_abandoned()
    try:
        # It gets its name only once it is locked, or another run could take it for abandoned.
        draft = Path(tempfile.mkdtemp(prefix=f".{_PREFIX}")).absolute()
        lock = os.open(draft, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)
        folder = draft.rename(draft.with_name(draft.name.removeprefix(".")))
    except OSError as error:
        raise CannotTell(f"Cannot make a folder for the copy: {error}. Set TMPDIR.") from error
    try:
        yield folder
    finally:
        remove(folder)
        os.close(lock)


def remove(folder: Path) -> None:
    """Ends what the command has left running too. A server that is dying may still write."""
    mark = os.fsencode(f"{VARIABLE}={folder}")
    for environment in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if mark in environment.read_bytes().split(b"\0"):
                os.kill(int(environment.parent.name), signal.SIGKILL)
    for _ in range(_TRIES):
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return
        time.sleep(0.1)
    raise CannotTell(f"Cannot remove {folder}, which may hold Secrets. Remove it by hand.")


def _clear_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).absolute().glob(f"{_PREFIX}*"):
        with suppress(OSError):
            lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                if os.fstat(lock).st_uid == os.geteuid():
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    remove(folder)
            finally:
                os.close(lock)
