"""python -m tests.sandbox: clusters to practise on."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import click

from tests.situations.transfers import GATEWAY, HOME, ROUTES, Release, write_manifests

from . import binaries, kind, scenarios
from .cluster import Cluster
from .control_plane import DEFAULT_VERSION, ControlPlane
from .repository import URL, Repository

_scenario = click.argument("path", type=click.Choice(scenarios.PATHS), default="single-namespace")


@click.group()
def main():
    """Build a Kubernetes cluster as Faros 0.6.1 leaves it."""


@main.command()
@_scenario
@click.option("--kubernetes", type=click.Choice(binaries.KUBERNETES_VERSIONS), default=DEFAULT_VERSION)
def run(path, kubernetes):
    """Leave such a cluster running until Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), _built(path, kubernetes) as cluster:
        click.echo(f"\n    export KUBECONFIG={cluster.kubeconfig}")
        click.echo(f"    export PATH={Path(sys.executable).parent}:{cluster.plane.bin}:$PATH\n")
        click.echo(f"Faros reads the commits of {cluster.repo.path}")
        if not cluster.plane.collector_running:
            click.echo("The garbage collector would delete these objects, so it is off. Enter starts it.")
            sys.stdin.readline()
            cluster.plane.start_controllers()
        click.echo("Ctrl-C stops the cluster and removes it.")
        signal.pause()


@main.command()
def demo():
    """Migrate such a cluster, move a Service out of a Helm release, and show that nothing was lost."""
    with _built("single-namespace", DEFAULT_VERSION) as cluster:
        before = cluster.uids()
        _show(cluster, ["namespacecheck"], expected=1)
        _show(cluster, ["faros-migrate", "apply", "--yes"])  # It prints the plan first.
        click.secho("\nRestarting the garbage collector, which deletes wrongly owned objects.", bold=True)
        cluster.plane.restart_controllers()
        time.sleep(2)  # Nothing marks the end of deletions that do not happen.
        after = cluster.uids()
        for key, uid in sorted(before.items(), key=str):
            verdict = "kept" if after.get(key) == uid else "LOST"
            click.echo(f"  {verdict}  {uid[:8]}  {key[0]} {'/'.join(filter(None, key[1:]))}")
        if not before.items() <= after.items():
            raise click.ClickException("objects were lost")
        click.secho(f"All {len(before)} tracked objects and workloads kept their UIDs.", bold=True)
        _move_a_service(cluster)


def _move_a_service(cluster):
    click.secho("\nPart 2: a Service leaves the Helm release core, which is then uninstalled.", bold=True)
    folder = cluster.plane.directory
    cluster.namespaces(HOME)
    release = Release(cluster, folder, "core")
    release.upgrade(GATEWAY, ROUTES)
    before = cluster.api.get("Service", "gateway", HOME)
    manifest = write_manifests(folder / "gateway.yaml", GATEWAY)
    transfer = ["faros-migrate", "transfer", "svc/gateway", "-n", HOME, "--to", "kubectl", "--yes"]
    _show(cluster, [*transfer, "--manifests", manifest.name], expected=3)
    click.secho(f"\n$ kubectl apply -f {manifest.name}", bold=True)
    click.echo(cluster.kubectl("apply", "-f", manifest), nl=False)
    _show(cluster, transfer)
    click.secho(f"\n$ helm uninstall core -n {HOME}", bold=True)
    click.echo(release.helm("uninstall").expect(0).out, nl=False)
    after = cluster.api.get("Service", "gateway", HOME)
    if not after or (after["metadata"]["uid"], after["spec"]) != (before["metadata"]["uid"], before["spec"]):
        raise click.ClickException("the Service was lost")
    if cluster.api.get("ConfigMap", "routes", HOME):
        raise click.ClickException("the uninstall deleted nothing, so it proves nothing")
    click.echo("The release's ConfigMap went with it.")
    click.secho(f"The Service kept its UID and its address, {after['spec']['clusterIP']}.", bold=True)


@main.command()
@_scenario
@click.option("--kubeconfig", required=True, type=click.Path(exists=True, dir_okay=False))
@click.option("--repository", default=URL, help="The URL that the tracks name, for Faros to fetch from.")
def load(path, kubeconfig, repository):
    """Load a scenario into a kind cluster, with a StatefulSet of the real Faros 0.6.1."""
    files = Repository(Path(tempfile.mkdtemp(prefix="faros-scenario-")) / "repo")
    version = kind.load(kubeconfig, path, files, repository)
    click.echo(f"Loaded {path} into Kubernetes {version}.")
    click.echo(f"To migrate it, Faros must be able to fetch {repository}: push {files.path} there.")


@contextmanager
def _built(path, version):
    click.secho(f"Starting Kubernetes {version} with the {path} scenario.", bold=True)
    with (
        tempfile.TemporaryDirectory(prefix="faros-sandbox-") as directory,
        ControlPlane(version, directory) as plane,
    ):
        plane.reset(cluster_track_crd=False)
        with closing(Cluster(plane)) as cluster:
            yield scenarios.build(cluster, path)


def _show(cluster, words, expected=0):
    """Runs a command as it is shown. Its files and its state directory go when the cluster does."""
    click.secho(f"\n$ {' '.join(words)}", bold=True)
    program = Path(sys.executable).with_name(words[0])
    environment = os.environ | {"KUBECONFIG": str(cluster.kubeconfig)}
    code = subprocess.run([program, *words[1:]], cwd=cluster.plane.directory, env=environment).returncode
    if code != expected:
        raise click.ClickException(f"`{' '.join(words)}` exited with {code}, not {expected}")


if __name__ == "__main__":
    main()
