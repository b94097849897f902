"""What `make demo` shows. Each claim that it prints, it has checked in the cluster."""

import os
import subprocess
import sys
import time
from pathlib import Path

import click

from tests.situations.rehearsals import has_namespaces
from tests.situations.transfers import GATEWAY, HOME, ROUTES, Release, write_manifests

from . import binaries


def migrate(cluster):
    before = cluster.uids()
    _show(cluster, "namespacecheck", expected=1)
    _show(cluster, "faros-migrate apply --yes")
    cluster.plane.restart_controllers()
    time.sleep(2)  # Nothing marks the end of deletions that do not happen.
    if not before.items() <= cluster.uids().items():
        raise click.ClickException("objects were lost")
    _say(f"After a restart of the garbage collector, all {len(before)} objects have their UIDs.")


def move_a_service(cluster):
    folder = cluster.plane.directory
    cluster.namespaces(HOME)
    Release(cluster, folder, "core").upgrade(GATEWAY, ROUTES)
    before = cluster.api.get("Service", "gateway", HOME)
    write_manifests(folder / "svc.yaml", GATEWAY)
    _show(cluster, f"faros-migrate transfer svc/gateway -n {HOME} --to kubectl --manifests svc.yaml -y", 3)
    _show(cluster, "kubectl apply -f svc.yaml")
    _show(cluster, "faros-migrate resume --yes")
    uninstall = f"helm uninstall core -n {HOME}"
    _show(cluster, f"faros-migrate rehearse {'--allow-network ' * (not has_namespaces())}-- {uninstall}")
    if not cluster.api.get("ConfigMap", "routes", HOME):
        raise click.ClickException("the rehearsal changed the cluster")
    _show(cluster, uninstall)
    after = cluster.api.get("Service", "gateway", HOME)
    if not after or (after["metadata"]["uid"], after["spec"]) != (before["metadata"]["uid"], before["spec"]):
        raise click.ClickException("the Service was lost")
    if cluster.api.get("ConfigMap", "routes", HOME):
        raise click.ClickException("the uninstall deleted nothing, so it proves nothing")
    _say("As rehearsed, the ConfigMap is gone. The Service has its UID and its address.")


def _say(sentence):
    click.secho(sentence, bold=True, fg="green")


def _show(cluster, command, expected=0):
    """Runs a command as it is shown. Its files and its state directory go when the cluster does."""
    click.secho(f"$ {command}", bold=True, fg="cyan")
    folders = (Path(sys.executable).parent, cluster.plane.bin, binaries.helm(3).parent, os.environ["PATH"])
    environment = {"KUBECONFIG": str(cluster.kubeconfig), "PATH": os.pathsep.join(map(str, folders))}
    environment["KUBECACHEDIR"] = str(cluster.plane.directory / "kubectl-cache")
    code = subprocess.run(
        command.split(), cwd=cluster.plane.directory, env=os.environ | environment
    ).returncode
    if code != expected:
        raise click.ClickException(f"`{command}` exited with {code}, not {expected}")
