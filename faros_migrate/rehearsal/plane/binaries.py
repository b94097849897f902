"""Finds the programs of a control plane: in a folder, or on conda-forge, by way of a cache."""

import asyncio
import fcntl
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from faros_migrate.manifests.programs import ProgramFailed, run_program
from namespacecheck.errors import CannotTell
from namespacecheck.text import excerpt

OLDEST_MINOR = 15
_ETCD = "3.4.16"
_SPLIT_MINOR = 17
"""From this version on, conda-forge has a package for the servers and one for kubectl."""
_SERVERS = ("etcd", "kube-apiserver", "kube-controller-manager")
_BY_HAND = f"Or put {', '.join(_SERVERS)} into a folder, and name it with --binaries."


class Programs(NamedTuple):
    version: str
    folder: Path
    """It holds Kubernetes' own programs."""
    etcd: Path

    @property
    def minor(self) -> int:
        return minor(self.version)


def minor(version: str) -> int:
    return int(version.split(".")[1])


def version_in(text: str) -> str | None:
    """Returns 1.N or 1.N.M, without what a vendor adds."""
    match = re.fullmatch(r"v?(1\.[0-9]{1,3}(?:\.[0-9]{1,3})?)(?:[-+].*)?", text.strip())
    return match and match[1]


def in_folder(folder: Path) -> Programs:
    folder = folder.absolute()
    if missing := [name for name in _SERVERS if not os.access(folder / name, os.X_OK)]:
        raise CannotTell(f"{folder} has no program {' or '.join(missing)}.")
    try:
        said = run_program(str(folder / "kube-apiserver"), "--version").decode(errors="replace")
    except ProgramFailed as failure:
        said = str(failure)
    if not (version := version_in(said.removeprefix("Kubernetes "))):
        raise CannotTell(f"{folder / 'kube-apiserver'} does not say its version: {excerpt(said)}")
    return Programs(version, folder, folder / "etcd")


def from_conda_forge(wanted: str) -> Programs:
    """That version, or else the newest of the same minor. One that is in the cache needs no network."""
    cached = (
        each.parent.name.removeprefix("kubernetes-") for each in cache().glob("kubernetes-*/.installed")
    )
    if not (version := _closest(wanted, cached)):
        offered = _offered()
        if not (version := _closest(wanted, offered)):
            minors = ", ".join(f"1.{each}" for each in sorted(set(map(minor, offered))))
            raise CannotTell(
                f"conda-forge has no Kubernetes 1.{minor(wanted)} for this machine. It has: {minors}.",
                "Choose a later one with --kubernetes.",
                _BY_HAND,
            )
    return exactly(version)


def exactly(version: str) -> Programs:
    packages = ["kubernetes"] if minor(version) < _SPLIT_MINOR else ["kubernetes-server", "kubernetes-client"]
    folder = installed(f"kubernetes-{version}", *(f"{package}={version}" for package in packages))
    return Programs(version, folder, installed(f"etcd-{_ETCD}", f"etcd={_ETCD}") / "etcd")


def cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "faros-migrate").absolute()


def installed(name: str, *specs: str) -> Path:
    """Returns the folder of the packages' programs."""
    prefix = cache() / name
    finished = prefix / ".installed"
    if not finished.exists():
        try:
            cache().mkdir(parents=True, exist_ok=True)
            with open(cache() / f"{name}.lock", "w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not finished.exists():
                    print(f"Installing {', '.join(specs)} from conda-forge into {prefix}", file=sys.stderr)
                    asyncio.run(_install(specs, prefix))
                    finished.touch()
        except Exception as error:  # rattler's errors have no common base.
            raise CannotTell(f"Cannot install {name} into {cache()}: {excerpt(error)}", _BY_HAND) from error
    return prefix / "bin"


def _closest(wanted: str, versions: Iterable[str]) -> str | None:
    fitting = [each for each in versions if minor(each) == minor(wanted)]
    return max(fitting, key=lambda each: (each == wanted, int(each.split(".")[2])), default=None)


def _offered() -> set[str]:
    from rattler import Gateway, Platform

    async def query() -> set[str]:
        gateway = Gateway(cache() / "index")
        names = ["kubernetes", "kubernetes-server"]
        found = await gateway.query(["conda-forge"], [Platform.current()], names, recursive=False)
        return {
            version
            for record in (record for records in found for record in records)
            if re.fullmatch(r"1\.\d+\.\d+", version := str(record.version))
            and minor(version) >= OLDEST_MINOR
            and (minor(version) < _SPLIT_MINOR) == (record.name.normalized == "kubernetes")
        }

    try:
        return asyncio.run(query())
    except Exception as error:
        raise CannotTell(f"Cannot read conda-forge's index: {excerpt(error)}", _BY_HAND) from error


async def _install(specs: Iterable[str], prefix: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    gateway, system = Gateway(cache() / "index"), VirtualPackage.detect()
    records = await solve(["conda-forge"], list(specs), gateway=gateway, virtual_packages=system)
    await install(records, target_prefix=prefix, show_progress=False, cache_dir=cache() / "packages")
