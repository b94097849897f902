"""Cuts this process, and all that it starts, off from every network but a loopback of its own."""

import ctypes
import fcntl
import os
import socket
import struct
import sys
import threading
from contextlib import suppress
from pathlib import Path
from socketserver import BaseRequestHandler, TCPServer

from namespacecheck.errors import CannotTell

_NEW_MOUNTS, _NEW_USERS, _NEW_NETWORK = 0x20000, 0x10000000, 0x40000000
_BIND = 0x1000
_SET_INTERFACE_FLAGS, _UP_AND_LOOPBACK = 0x8914, 0x49
_COMPONENT_PORTS = (10251, 10252, 10257, 10259)
"""The API server dials a scheduler and a controller manager there, at each list of ComponentStatuses."""
_WAY_PAST = (
    "With --allow-network the rehearsal runs all the same. A command that names the real cluster's "
    "kubeconfig then acts on the real cluster."
)


def isolate() -> None:
    """The process must have one thread. It keeps its user id, so what it starts has no new rights."""
    if sys.platform != "linux":
        raise CannotTell("Only Linux can cut a rehearsal off from the network.", _WAY_PAST)
    user, group, sockets = os.geteuid(), os.getegid(), _socket_files()
    libc = ctypes.CDLL(None, use_errno=True)
    try:
        if libc.unshare(_NEW_USERS | _NEW_NETWORK | _NEW_MOUNTS):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        for name, text in (
            ("setgroups", "deny"),
            ("uid_map", f"{user} {user} 1"),
            ("gid_map", f"{group} {group} 1"),
        ):
            Path("/proc/self", name).write_text(text)
        with socket.socket() as probe:
            fcntl.ioctl(probe, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP_AND_LOOPBACK))
        for path in sockets:
            if libc.mount(
                os.devnull.encode(), os.fsencode(path), None, ctypes.c_ulong(_BIND), None
            ) and os.access(path, os.W_OK):
                raise OSError(ctypes.get_errno(), f"{path} cannot be hidden")
    except OSError as error:
        raise CannotTell(
            f"This system allows no network namespace of your own ({error.strerror}), "
            "so the command could reach the real cluster.",
            "The usual causes are a container's seccomp profile, and the sysctls user.max_user_namespaces "
            "and kernel.apparmor_restrict_unprivileged_userns.",
            _WAY_PAST,
        ) from error
    _answer_for_components()


def _answer_for_components() -> None:
    """Hangs up at once. A refused connection would be counted as the command's."""
    for port in _COMPONENT_PORTS:
        server = TCPServer(("127.0.0.1", port), BaseRequestHandler)
        threading.Thread(target=server.serve_forever, daemon=True).start()


def failed_connections() -> int:
    """How often anything in this namespace has found no route, or nobody at a port of loopback."""
    rows = [line.split() for line in Path("/proc/net/snmp").read_text().splitlines()]
    counts = {
        name: int(number)
        for names, numbers in zip(rows[::2], rows[1::2], strict=True)
        for name, number in zip(names[1:], numbers[1:], strict=True)
    }
    with suppress(FileNotFoundError):  # A kernel may have no IPv6.
        counts |= {
            name: int(number)
            for name, number in map(str.split, Path("/proc/net/snmp6").read_text().splitlines())
        }
    return sum(counts.get(name, 0) for name in ("OutNoRoutes", "Ip6OutNoRoutes", "AttemptFails", "NoPorts"))


def _socket_files() -> set[str]:
    """They lead out of any network namespace, as Docker's does, or that of a shared ssh connection."""
    rows = (line.split(None, 7) for line in os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines())
    paths = {row[7] for row in rows if len(row) == 8 and row[7].startswith("/")}
    # One that a container got from its host is not in that table.
    paths |= {str(each) for pattern in ("*.sock", "*/*.sock") for each in Path("/run").glob(pattern)}
    found = set()
    for path in paths:
        with suppress(OSError):
            found |= {os.path.realpath(path)} if Path(path).is_socket() else set()
    return found
