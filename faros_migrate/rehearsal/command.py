"""The `rehearse` command."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from faros_migrate.owners.names import parse_placed
from faros_migrate.rehearsal import child, from_dumps, page
from faros_migrate.rehearsal.copying import Copier, Original
from faros_migrate.rehearsal.document import Rehearsal
from faros_migrate.rehearsal.folder import private_folder
from faros_migrate.rehearsal.from_cluster import copy_cluster
from faros_migrate.rehearsal.inside import Request, step
from faros_migrate.rehearsal.plane import binaries
from faros_migrate.reports.output import Report
from faros_migrate.reports.progress import open_progress
from faros_migrate.runs.invocation import Invocation
from namespacecheck.dumps import label
from namespacecheck.errors import CannotTell
from namespacecheck.text import count, shell, some


class Source(NamedTuple):
    dumps: Sequence[str]
    """Empty for the cluster."""
    kubernetes: str | None
    binaries: Path | None


def rehearse(invocation: Invocation, source: Source, request: Request) -> Report:
    for text in request.allowed:  # A misspelt argument should not wait for the copy.
        parse_placed(text, "")
    if request.command and request.command[0] != "kubectl" and not shutil.which(request.command[0]):
        raise CannotTell(f"There is no program {request.command[0]} to run, or it is not executable.")
    with private_folder() as home, child.start(home, request) as inside:
        original = _copy(invocation, source, request, inside)
        inside.send(None)
        inside.send(original)
        result: Rehearsal = inside.receive()
    # That names the references for which the collector deletes them, and the command that mends those.
    looking = shell("namespacecheck", *(source.dumps or ["--all-resources", *invocation.cluster_flags]))
    is_collected = any("collector" in each.fails_on for each in (*result.deleted, *result.recreated))
    return Report(result, page.page, looking if is_collected else None, result.exit_code)


def _copy(invocation: Invocation, source: Source, request: Request, inside: child.Child) -> Original:
    """The objects go straight to the copy's etcd, so that a large cluster is never in memory."""
    client = None if source.dumps else invocation.connect()
    if client:
        original = Original(
            f"{client.server} (context {client.context})", client.context, client.namespace, client.minor
        )
        own = binaries.version_in(client.version)
    else:
        original, dumps = Original(some(map(label, source.dumps))), from_dumps.read(source.dumps)
        own = from_dumps.version_of(dumps)
    inside.send(programs := _programs(source, own))
    copier, progress = Copier(original, programs.minor, inside.send), open_progress()
    with step(progress, "copy", f"Copy {original.name}.", 1, request) as outcome:
        if client:
            copy_cluster(client, copier, progress.advance)
        else:
            from_dumps.copy_dumps(dumps, copier)
        outcome.append(count(original.counts.total(), "object"))
    return original


def _programs(source: Source, own: str | None) -> binaries.Programs:
    """`own` is the version of the cluster."""
    found = binaries.in_folder(source.binaries) if source.binaries else None
    if found and source.kubernetes and found.minor != binaries.minor(source.kubernetes):
        raise CannotTell(f"{source.binaries} has Kubernetes {found.version}, and not {source.kubernetes}.")
    if not (version := found.version if found else source.kubernetes or own):
        raise CannotTell("Nothing shows the cluster's version. Give it with --kubernetes, such as 1.29.")
    if binaries.minor(version) < binaries.OLDEST_MINOR:
        raise CannotTell(
            f"A rehearsal needs Kubernetes 1.{binaries.OLDEST_MINOR} or later, and this is {version}.",
            "Choose a later one with --kubernetes.",
        )
    if own and binaries.minor(version) < binaries.minor(own):
        raise CannotTell(f"The cluster has Kubernetes {own}, whose objects {version} may be unable to read.")
    return found or binaries.from_conda_forge(version)
