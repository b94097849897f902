"""Opens a draft pull request with gh, or a draft merge request with glab."""

import json
import os
import re
import shutil
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from faros_migrate.manifests.git import as_url
from faros_migrate.manifests.programs import ProgramFailed, ProgramMissing, find_program, run_program
from namespacecheck.errors import CannotTell
from namespacecheck.objects import Json

_PLACE = re.compile(
    r"(?P<scheme>[\w+]+)://(?:.*@)?(?P<host>\w[\w.-]*)(?P<port>:\d+)?/+(?P<path>[\w.-]+(?:/[\w.-]+)+)"
)
_WEB_HOSTS = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}
_TRACING = ("GH_DEBUG", "GLAB_DEBUG", "DEBUG", "GH_FORCE_TTY", "CLICOLOR_FORCE")
"""Beginnings of variables that would mix traces or colours into an answer."""
_SETTINGS = {
    "GIT_DIR": os.devnull,  # With no checkout in sight, they can neither push nor prefer another remote.
    "GH_PROMPT_DISABLED": "1",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GLAB_CHECK_UPDATE": "false",
}


class Draft(NamedTuple):
    title: str
    body: str
    labels: list[str]
    branch: str
    base: str

    def outdated(self, labels: list[str]) -> list[str]:
        """A request has one risk. Its other labels may be a reviewer's, and stay."""
        return [label for label in labels if label.startswith("risk-") and label not in self.labels]


class Forge(ABC):
    program: str
    _host_variable: str
    _token_query: tuple[str, ...]

    def __init__(self, root: Path, host: str, repository: str) -> None:
        self._root, self.host, self.repository = root, host, repository
        # A login is usually stored under the bare name, with the port as a setting of its own.
        if ":" in host and self.has_login(bare := host.partition(":")[0]):
            self.host = bare

    @abstractmethod
    def open(self, draft: Draft) -> str:
        """The URL of the branch's open request, which is updated if there is one already."""

    def is_default(self) -> bool:
        return os.environ.get(self._host_variable, "").split("://")[-1].rstrip("/").lower() == self.host

    def has_login(self, host: str) -> bool:
        """Asks no server, since one of the two would send its token to a host that it is not meant for."""
        # A token in a variable would be given for any host.
        environment = {name: text for name, text in self._environment().items() if "TOKEN" not in name}
        with suppress(ProgramFailed):
            words = self.program, *self._token_query, host
            return bool(run_program(*words, folder=self._root, environment=environment).strip())
        return False

    def _environment(self) -> dict[str, str]:
        kept = {name: text for name, text in os.environ.items() if not name.startswith(_TRACING)}
        return kept | _SETTINGS | {self._host_variable: self.host}  # --hostname takes no port.

    def _run(self, *words: str, stdin: str = "") -> str:
        return run_program(
            self.program, *words, stdin=stdin.encode(), folder=self._root, environment=self._environment()
        ).decode(errors="replace")

    def _api(self, method: str, path: str, body: Json | None = None) -> Any:
        sending = ("--input", "-", "--header", "Content-Type: application/json") if body else ()
        answer = self._run("api", "--method", method, path, *sending, stdin=json.dumps(body))
        try:
            return json.loads(answer)
        except ValueError:
            raise ProgramFailed(f"{self.host} gave {self.program} an answer that is not JSON.") from None


class _GitHub(Forge):
    program, _host_variable, _token_query = "gh", "GH_HOST", ("auth", "token", "--hostname")

    def open(self, draft: Draft) -> str:
        api, owner = f"repos/{self.repository}", self.repository.partition("/")[0]
        query = urlencode({"state": "open", "head": f"{owner}:{draft.branch}"})
        pulls = self._api("GET", f"{api}/pulls?{query}")
        if pull := next((each for each in pulls if each["head"]["ref"] == draft.branch), None):
            self._api("PATCH", f"{api}/pulls/{pull['number']}", {"title": draft.title, "body": draft.body})
            url: str = pull["html_url"]
            labels = [label["name"] for label in pull["labels"]]
        else:
            # Of a refusal, `gh api` would say no more than "Validation Failed".
            where = f"--repo={self.host}/{self.repository}", f"--head={draft.branch}", f"--base={draft.base}"
            what = "--draft", f"--title={draft.title}", "--body-file=-"
            url, labels = self._run("pr", "create", *where, *what, stdin=draft.body).strip(), []
        of_request = f"{api}/issues/{url.rpartition('/')[2]}/labels"
        for label in draft.outdated(labels):
            with suppress(ProgramFailed):
                self._api("DELETE", f"{of_request}/{quote(label, safe='')}")
        for label in (each for each in draft.labels if each not in labels):
            with suppress(ProgramFailed):  # It exists, or the user may not create it.
                self._api("POST", f"{api}/labels", {"name": label})
            with suppress(ProgramFailed):
                self._api("POST", of_request, {"labels": [label]})
        return url


class _GitLab(Forge):
    program, _host_variable, _token_query = "glab", "GITLAB_HOST", ("config", "get", "token", "--host")

    def open(self, draft: Draft) -> str:
        # `glab mr create` needs a checkout, and takes the description only on its command line.
        api = f"projects/{quote(self.repository, safe='')}/merge_requests"
        listed = self._api("GET", f"{api}?{urlencode({'state': 'opened', 'source_branch': draft.branch})}")
        # A fork may have a branch of the same name.
        found = next((each for each in listed if each["source_project_id"] == each["project_id"]), None)
        fields = {
            # The title makes it a draft. One that a person has marked as ready stays so.
            "title": draft.title if found and not found["draft"] else f"Draft: {draft.title}",
            # GitLab would obey a line such as /close.
            "description": re.sub(r"(?m)^(?=/\w+(?:\s|$))", " ", draft.body),
        }
        labels = ",".join(draft.labels)  # GitLab creates those that it lacks, if the user may.
        if found:
            fields |= {"add_labels": labels, "remove_labels": ",".join(draft.outdated(found["labels"]))}
            return str(self._api("PUT", f"{api}/{found['iid']}", fields)["web_url"])
        fields |= {"labels": labels, "source_branch": draft.branch, "target_branch": draft.base}
        try:
            return str(self._api("POST", api, fields)["web_url"])
        except ProgramFailed as failure:
            # As one of Go's maps, the reason would be masked like a quoted manifest.
            raise ProgramFailed(re.sub(r"map\[\w+:\[?(.*?)\]+\+?", r"\1", str(failure))) from failure


def _behind_ssh(host: str) -> str:
    """It may be an alias, as for a second account. `ssh -G` connects to nothing."""
    with suppress(ProgramFailed, ProgramMissing):
        if found := re.search(rb"(?m)^hostname ([\w.-]+)$", run_program("ssh", "-G", host)):
            host = found[1].decode()
    return _WEB_HOSTS.get(host, host)


def forge_of(root: Path, url: str) -> Forge:
    """`url` is a remote's. Its login goes no further than here."""
    if not (place := _PLACE.fullmatch(as_url(url).rstrip("/").removesuffix(".git").rstrip("/"))):
        raise CannotTell(
            "The remote's URL names no repository on GitHub or GitLab, so no request can be opened.",
            "Give the remote a URL such as https://HOST/OWNER/NAME.git, or open the request yourself.",
        )
    host = place["host"].lower()
    # The port of SSH says nothing about that of the API.
    host = host + (place["port"] or "") if place["scheme"].startswith("http") else _behind_ssh(host)
    kinds = {"github": _GitHub, "gitlab": _GitLab}
    named = [kind for word, kind in kinds.items() if word in host] or kinds.values()
    find_program(*(kind.program for kind in named), purpose=f"open a request on {host}")
    forges = [kind(root, host, place["path"]) for kind in named if shutil.which(kind.program)]
    if len(forges) > 1:
        forges = [each for each in forges if each.is_default()] or [
            each for each in forges if each.has_login(each.host)
        ]
    if len(forges) != 1:
        raise CannotTell(
            f"Cannot tell whether gh or glab opens a request on {host}.",
            f"Set either GH_HOST or GITLAB_HOST to {host}, or log in to it with only one of the two.",
        )
    return forges[0]
