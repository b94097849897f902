"""python -m tests.sandbox: clusters to practise on."""

import signal
import sys
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import click

from . import binaries, kind, scenarios
from .cluster import Cluster
from .control_plane import DEFAULT_VERSION, ControlPlane
from .demo import migrate, move_a_service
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
    """Migrate such a cluster, move a Service out of a Helm release, and rehearse that release's end."""
    with _built("single-namespace", DEFAULT_VERSION) as cluster:
        migrate(cluster)
        move_a_service(cluster)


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
        ControlPlane(version, directory, checks_owner_rights=False) as plane,
    ):
        plane.reset(cluster_track_crd=False)
        with closing(Cluster(plane)) as cluster:
            yield scenarios.build(cluster, path)


if __name__ == "__main__":
    main()
