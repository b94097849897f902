"""Runs a tool's own program, where imitating it would prove nothing."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from faros_migrate.manifests.checkout import Files, write_file
from namespacecheck.errors import CannotTell

_TIMEOUT = 180
_REDIRECTING = ("HELM_KUBE", "HELM_DRIVER", "HELM_NAMESPACE", "HELM_DEBUG")
"""Variables that would lead helm to another cluster or release than ours, or have it print values."""


class ProgramFailed(Exception):
    """Its text is the program's own, whole, and may quote a Secret."""


class MayQuoteASecret(ProgramFailed):
    """Of a chart that looks objects up, and so may quote a Secret that we have not read."""


class ProgramMissing(CannotTell):
    pass


def find_program(*names: str, purpose: str) -> str:
    """The first of them that is installed."""
    if path := next(filter(None, map(shutil.which, names)), None):
        return path
    raise ProgramMissing(
        f"There is no {' or '.join(names)} on the PATH. Install it: it is needed to {purpose}."
    )


def run_program(
    *words: str,
    stdin: bytes = b"",
    folder: Path | None = None,
    root: Path | None = None,
    environment: Mapping[str, str] | None = None,
) -> bytes:
    """`root` is a copy of a repository. Its place means nothing to the reader of a failure."""
    if environment is None:
        environment = {name: text for name, text in os.environ.items() if not name.startswith(_REDIRECTING)}
    try:
        done = subprocess.run(
            words,
            cwd=folder,
            env=environment,
            input=stdin,
            capture_output=True,
            timeout=_TIMEOUT,
            check=False,
        )
    except OSError as error:
        raise ProgramMissing(f"Cannot run {words[0]}: {error.strerror}.") from error
    except subprocess.TimeoutExpired:
        raise ProgramFailed(f"{Path(words[0]).name} gave no answer in {_TIMEOUT} s") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace")
        said = said.replace(" <nil>", "")
        said = said.replace(str(root), ".") if root else said
        # Warnings come first, and would crowd the cause out of an excerpt.
        raise ProgramFailed(said.partition("Error: ")[2] or said)
    return done.stdout


@contextmanager
def staged(files: Files) -> Iterator[Path]:
    """A private folder that holds these files."""
    with tempfile.TemporaryDirectory(prefix="faros-migrate-") as folder:
        for path, content in files.items():
            write_file(Path(folder, path), content)
        yield Path(folder)
