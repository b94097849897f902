"""Questions to git about a checkout, and the forms of its references and URLs."""

import os
import re
import subprocess
from pathlib import Path
from typing import Literal

from namespacecheck.errors import CannotTell
from namespacecheck.text import excerpt

ReferenceType = Literal["branch", "tag", "commit"]

SCP_STYLE = re.compile(
    r"(?:(?P<user>[^@/:]+)@)?(?P<host>[^/:]+):(?!//)(?:(?P<port>\d{1,5})[/:])?/?(?P<path>.*)"
)
"""As go-git reads it. To git itself, the port would be a folder."""
_TIMEOUT = 120


class GitFailed(CannotTell):
    pass


def run_git(root: Path, *args: str, stdin: bytes = b"") -> bytes:
    command = ["git", "--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false", *args]
    # A hook sets these, and they would lead git to another repository than `root`.
    environment = {
        k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    }
    failed = f"`git {args[0]}` failed in {root}"
    try:
        done = subprocess.run(
            command,
            cwd=root,
            env=environment,
            input=stdin,
            capture_output=True,
            timeout=_TIMEOUT,
            check=False,
        )
    except OSError as error:
        raise GitFailed(f"{failed}: {error.filename}: {error.strerror}.") from error
    except subprocess.TimeoutExpired as error:
        raise GitFailed(f"{failed}: it gave no answer in {_TIMEOUT} s.") from error
    if done.returncode:
        raise GitFailed(f"{failed}: {excerpt(done.stderr.decode(errors='replace'))}")
    return done.stdout


def ask_git(root: Path, *args: str) -> str | None:
    """None where git fails, which is how it says no."""
    try:
        return run_git(root, *args).decode(errors="replace").strip()
    except GitFailed:
        return None


def listed_paths(root: Path, verb: str, *args: str) -> set[str]:
    return set(filter(None, os.fsdecode(run_git(root, verb, "-z", *args)).split("\0")))


def guess_reference(reference: str) -> tuple[ReferenceType, str]:
    """Its type and its short name. Only a checkout can tell the bare name of a tag from a branch."""
    if tag := re.fullmatch(r"(?:refs/)?tags/(.+)", reference):
        return "tag", tag[1]
    if re.fullmatch(r"[0-9a-f]{40}", reference):
        return "commit", reference
    return "branch", re.sub(r"^((refs/)?heads|((refs/)?remotes/)?origin)/", "", reference)


def resolve_reference(root: Path, reference: str) -> tuple[ReferenceType, str, str | None]:
    """Its type, name and commit, in the order in which Faros tries them.

    The remote's branch is the one that the new owner reads.
    """

    def commit_of(name: str) -> str | None:
        return ask_git(root, "rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")

    kind, name = guess_reference(reference)
    if kind == "commit":
        return kind, name, commit_of(name)
    if re.search(r"[~^]", name):  # Such as master~1, which neither Flux nor Argo CD can follow.
        commit = commit_of(f"refs/remotes/origin/{name}") or commit_of(name.lstrip("-"))
        return ("commit", commit, commit) if commit else (kind, name, None)
    if commit := commit_of(f"refs/tags/{reference}"):
        return "tag", reference, commit
    if kind == "tag" and (commit := commit_of(f"refs/tags/{name}")):
        return kind, name, commit
    if name == "HEAD":
        default = ask_git(root, "symbolic-ref", "refs/remotes/origin/HEAD") or ask_git(
            root, "symbolic-ref", "HEAD"
        )
        name = guess_reference(default or name)[1]
    for branch in (name, reference):
        if commit := commit_of(f"refs/remotes/origin/{branch}") or commit_of(f"refs/heads/{branch}"):
            return "branch", branch, commit
    if re.fullmatch(r"[0-9a-f]{4,}", name) and (commit := commit_of(name)):
        return "commit", commit, commit
    return kind, name, None


def as_url(repository: str) -> str:
    """With a scheme, in lower case."""
    if scp := SCP_STYLE.match(repository):
        port = f":{scp['port']}" if scp["port"] else ""
        return f"ssh://{scp['user'] or 'git'}@{scp['host']}{port}/{scp['path']}"
    scheme, separator, rest = repository.partition("://")
    return scheme.lower() + separator + rest if separator else repository


def same_repository(one: str, other: str) -> bool:
    """Whether two URLs have one host and path, as those of a repository over SSH and HTTPS do."""

    def place(url: str) -> str:
        host_and_path = re.sub(r"^[\w+]+://(?:[^/]*@)?([^/:]*)(?::\d+)?", r"\1", as_url(url))
        return host_and_path.rstrip("/").removesuffix("/.git").removesuffix(".git").lower()

    return place(one) == place(other)
