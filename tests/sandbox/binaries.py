"""Installs the programs that the sandbox runs, from conda-forge into a cache."""

from faros_migrate.rehearsal.plane.binaries import exactly, installed

KUBERNETES_VERSIONS = ("1.15.4", "1.17.5", "1.21.2", "1.34.3")
HELM_VERSIONS = {3: "3.19.0", 4: "4.2.0"}


def kubernetes(version):
    """The directory that holds kube-apiserver, kube-controller-manager and kubectl."""
    return exactly(version).folder


def helm(major=3):
    version = HELM_VERSIONS[major]
    return installed(f"helm-{version}", f"kubernetes-helm={version}") / "helm"


def flux():
    return installed("flux-2.8.8", "flux=2.8.8") / "flux"


def sops():
    return installed("go-sops-3.13.1", "go-sops=3.13.1") / "sops"


def jq():
    return installed("jq", "jq") / "jq"


def program(name, version):
    return installed(f"{name}-{version}", f"{name}={version}") / name


def python(version):
    return installed(f"python-{version}", f"python={version}") / "python"
