"""The second process of a rehearsal. The first keeps the network, reads the cluster and shows the report."""

import os
import select
import signal
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, NoReturn

from faros_migrate.rehearsal import folder
from faros_migrate.rehearsal.inside import Request, Run
from faros_migrate.rehearsal.isolation import isolate
from faros_migrate.rehearsal.local_copy import LocalCopy
from faros_migrate.reports.progress import open_progress
from namespacecheck.errors import CannotTell, Problem


class Child:
    """Send it the `Programs`, lists of writes, None and the `Original`. It answers with the `Rehearsal`."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def send(self, message: object) -> None:
        try:
            self._connection.send(message)
        except OSError:
            self.receive()  # It has ended, and may have said why.
            raise

    def receive(self) -> Any:
        try:
            answer = self._connection.recv()
        except (EOFError, OSError):
            raise CannotTell("The process that runs the copy has ended without a result.") from None
        if isinstance(answer, Problem):
            raise answer
        return answer


@contextmanager
def start(home: Path, request: Request) -> Iterator[Child]:
    """Call it before any thread is started: only a process with one thread can be isolated."""
    ours, theirs = Pipe()
    lifeline, held = os.pipe()
    if not (pid := os.fork()):
        ours.close()
        os.close(held)
        _live(theirs, lifeline, home, request)
    theirs.close()
    os.close(lifeline)
    try:
        child = Child(ours)
        child.receive()
        yield child
    finally:
        os.close(held)
        os.waitpid(pid, 0)


def _live(connection: Connection, lifeline: int, home: Path, request: Request) -> NoReturn:
    """It ends when the lifeline closes, as that does however the first process ends."""
    copies: list[LocalCopy] = []

    def end_with_parent() -> None:
        os.read(lifeline, 1)
        with suppress(BaseException):
            for copy in copies:
                copy.plane.stop()
            folder.remove(home)
        os._exit(0)

    ending = threading.Thread(target=end_with_parent)
    try:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: None)  # Unlike an ignored signal, this is not passed on.
        if request.isolated:
            isolate()
        ending.start()
        connection.send(None)
        copies.append(copy := LocalCopy(connection.recv(), home))
        copy.start_etcd()
        copy.history.load(iter(connection.recv, None))
        connection.send(Run(copy, connection.recv(), request, open_progress()).rehearse())
    except Problem as problem:
        connection.send(problem)
    except (OSError, EOFError) as error:
        connection.send(CannotTell(f"The copy has failed: {error}"))
    except Exception:
        if not select.select([lifeline], [], [], 0)[0]:  # As the servers are stopped, anything may fail.
            traceback.print_exc()
    finally:
        connection.close()
        if ending.ident:
            ending.join()
        os._exit(0)
