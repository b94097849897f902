"""Installs the programs that the sandbox runs, from conda-forge into a cache."""

import asyncio
import fcntl
import os
import sys
from pathlib import Path

KUBERNETES_VERSIONS = ("1.15.4", "1.17.5", "1.21.2", "1.34.3")
HELM_VERSIONS = {3: "3.19.0", 4: "4.2.0"}


def kubernetes(version):
    """The directory that holds kube-apiserver, kube-controller-manager and kubectl."""
    # conda-forge split the package after 1.15.
    packages = ["kubernetes"] if minor(version) <= 15 else ["kubernetes-server", "kubernetes-client"]
    return _installed(f"kubernetes-{version}", *(f"{package}={version}" for package in packages))


def etcd():
    return _installed("etcd-3.4.16", "etcd=3.4.16") / "etcd"


def helm(major=3):
    version = HELM_VERSIONS[major]
    return _installed(f"helm-{version}", f"kubernetes-helm={version}") / "helm"


def flux():
    return _installed("flux-2.8.8", "flux=2.8.8") / "flux"


def sops():
    return _installed("go-sops-3.13.1", "go-sops=3.13.1") / "sops"


def jq():
    return _installed("jq", "jq") / "jq"


def program(name, version):
    return _installed(f"{name}-{version}", f"{name}={version}") / name


def python(version):
    return _installed(f"python-{version}", f"python={version}") / "python"


def minor(version):
    return int(version.split(".")[1])


def _installed(name, *specs):
    cache = Path(os.environ.get("FAROS_SANDBOX_CACHE") or Path.home() / ".cache" / "faros-migrate")
    prefix = cache / name
    finished = prefix / ".installed"
    if not finished.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with open(cache / f"{name}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not finished.exists():
                print(f"Installing {', '.join(specs)} into {prefix}", file=sys.stderr)
                asyncio.run(_install(specs, prefix, cache / "packages"))
                finished.touch()
    return prefix / "bin"


async def _install(specs, prefix, package_cache):
    from rattler import VirtualPackage, install, solve

    records = await solve(
        sources=["conda-forge"], specs=list(specs), virtual_packages=VirtualPackage.detect()
    )
    await install(records, target_prefix=prefix, show_progress=False, cache_dir=package_cache)
