"""Server processes that never outlive the process that started them."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from http.client import HTTPException
from pathlib import Path

from namespacecheck.errors import CannotTell
from namespacecheck.text import excerpt

Flags = Mapping[str, object]

# The pipe on stdin closes however the parent dies. PDEATHSIG would also fire when the starting thread ends.
_DIE_WITH_PARENT = 'exec 3<&0; (read -r _ <&3; kill -9 0) & exec "$@"'
_PAUSE = 0.05


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


class Server:
    def __init__(
        self,
        program: Path,
        flags: Flags,
        log: Path,
        words: Sequence[str] = (),
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self.log = log
        self._name = program.name
        arguments = [f"--{name}={value}" for name, value in flags.items()]
        go_runtime = {name: os.environ[name] for name in ("GOGC", "GOMAXPROCS") if name in os.environ}
        with open(log, "ab") as output:
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _DIE_WITH_PARENT, "sh", program, *arguments, *words],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env={"GOGC": "200", **go_runtime, **(environment or {})},
                start_new_session=True,
            )

    @property
    def pid(self) -> int:
        return self._process.pid

    def await_ready(self, probe: Callable[[], object], timeout: float = 120) -> None:
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            self.refuse_if_dead()
            with suppress(OSError, HTTPException):
                if probe():
                    return
            time.sleep(_PAUSE)
        raise CannotTell(f"{self._name} was not ready after {timeout:.0f} s. {self._last_words()}")

    def refuse_if_dead(self) -> None:
        if self._process.poll() is not None:
            raise CannotTell(f"{self._name} has exited. {self._last_words()}")

    def wait(self) -> int:
        return self._process.wait()

    def send_signal(self, number: int) -> None:
        self._process.send_signal(number)

    def stop(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        assert self._process.stdin
        self._process.stdin.close()

    def _last_words(self) -> str:
        """A panic or a usage error is followed by pages that say nothing more."""
        lines = self.log.read_text(errors="replace").strip().splitlines() or ["nothing"]
        fatal = (line for line in lines if line.lower().startswith(("panic:", "error:", "flag provided")))
        return f"It said: {excerpt(next(fatal, lines[-1]))}"
