"""Runs a command on a terminal of 80 columns, as a person does."""

import os
import pty
import re
import select
import subprocess
import termios
from contextlib import suppress

from tests.running import commands

CONTROL = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def run(program, *args, answer=None, cwd=None, **env):
    """Types `answer` at a [y/N] question. The result's `out` is all that the terminal received."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    unset = ("COLUMNS", "NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE")
    environment = {key: value for key, value in commands.environment().items() if key not in unset}
    process = subprocess.Popen(
        [commands.BIN / program, *map(str, args)],
        cwd=cwd,
        env=environment | {"TERM": "xterm-256color"} | env,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
    )
    os.close(theirs)
    received = b""
    try:
        with suppress(OSError):  # How Linux says that the other end has closed.
            while select.select([ours], [], [], 120)[0] and (chunk := os.read(ours, 65536)):
                received += chunk
                if answer is not None and b"[y/N]" in received:
                    os.write(ours, f"{answer}\n".encode())
                    answer = None
        process.wait(timeout=10)
    finally:
        process.kill()
        os.close(ours)
    return commands.Result(process.returncode, received.decode().replace("\r\n", "\n"), "")


def screen(received):
    """The lines that stay on the screen, once each redrawn line has been replaced."""
    kept = re.sub(r"[^\n]*\n\r?\x1b\[1A", "", re.sub(r"\x1b\[\?25[hl]", "", received))
    return [CONTROL.sub("", line.rpartition("\x1b[2K")[2]).lstrip("\r") for line in kept.split("\n")]
