"""As much of GitHub Enterprise or GitLab, on loopback, as the real gh or glab needs to open a request."""

import json
import re
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, unquote

from faros_migrate.rehearsal.plane.pki import Authority

from . import binaries

VERSIONS = {"gh": "2.102.0", "glab": "1.91.0"}
REFUSAL = "This repository takes no requests today"
_TOKEN = "sandbox-forge-token"
_NOT_FOUND = 404, {"message": "Not Found"}


class Forge:
    """`requests` are those that were opened. A test may mark one as `closed` or `from_fork`.

    `labels` are the repository's. Without `may_label` none can be added to them.
    """

    def __init__(self, program, folder):
        self.bin = binaries.program(program, VERSIONS[program]).parent
        self.requests, self.labels = [], set()
        self.refusing, self.may_label = False, True
        self._repository = "shop/deploy" if program == "gh" else "shop/platform/deploy"
        folder = folder / f"forge-{program}"
        folder.mkdir(parents=True, exist_ok=True)
        authority = Authority(folder)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(*authority.issue("forge"))
        self._server = server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        server.answer = self._github if program == "gh" else self._gitlab
        self.host = f"127.0.0.1:{server.server_port}"
        self.url = f"https://{self.host}/{self._repository}.git"
        # An empty variable counts as unset, and hides the developer's own.
        self.environment = {
            "GH_HOST": self.host if program == "gh" else "",
            "GH_ENTERPRISE_TOKEN": _TOKEN if program == "gh" else "",
            "GITLAB_HOST": self.host if program == "glab" else "",
            "GITLAB_TOKEN": _TOKEN if program == "glab" else "",
            "GITLAB_API_HOST": "",
            "GH_CONFIG_DIR": str(folder / "gh"),
            "GLAB_CONFIG_DIR": str(folder / "glab"),
            "XDG_STATE_HOME": str(folder / "state"),
            "XDG_CACHE_HOME": str(folder / "cache"),
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder / 'no-keyring'}",
            "SSL_CERT_FILE": str(authority.certificate_file),
            "GH_NO_UPDATE_NOTIFIER": "1",
            "GH_TELEMETRY": "false",
            "GLAB_CHECK_UPDATE": "false",
            "GLAB_SEND_TELEMETRY": "false",
            # A call to any other host ends here, where CONNECT is refused.
            "HTTPS_PROXY": f"https://{self.host}",
            "NO_PROXY": "127.0.0.1,localhost",
        }

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def _open_for(self, branch):
        """With their numbers."""
        numbered = enumerate(self.requests, 1)
        return [(n, each) for n, each in numbered if each["branch"] == branch and not each.get("closed")]

    def _refusal(self, branch):
        if any(not each.get("from_fork") for _, each in self._open_for(branch)):
            return f"A request for {branch} already exists"
        return REFUSAL if self.refusing else None

    def _add(self, page, **fields):
        url = f"https://{self.host}/{self._repository}/{page}/{len(self.requests) + 1}"
        self.requests.append({"labels": [], "url": url, **fields})
        return len(self.requests), self.requests[-1]

    def _github(self, method, path, query, sent):
        if path == "/api/v3/meta":
            return 200, {"installed_version": "3.17.0"}
        if path == "/api/graphql":
            return 200, self._graphql(sent["query"], sent.get("variables", {}))
        match method, *map(unquote, path.removeprefix(f"/api/v3/repos/{self._repository}/").split("/")):
            case "GET", "pulls":
                owner, _, branch = query["head"].partition(":")
                found = self._open_for(branch) if self._repository.startswith(f"{owner}/") else []
                return 200, [_pull(number, each) for number, each in found if not each.get("from_fork")]
            case "PATCH", "pulls", number:
                self.requests[int(number) - 1].update(sent)
                return 200, _pull(int(number), self.requests[int(number) - 1])
            case "POST", "labels":
                if not self.may_label:
                    return _NOT_FOUND
                if sent["name"] in self.labels:
                    return 422, {"message": "Validation Failed", "errors": [{"code": "already_exists"}]}
                self.labels.add(sent["name"])
                return 201, sent
            case "POST", "issues", number, "labels":
                if not self.labels.issuperset(sent["labels"]):
                    return 403, {"message": "You do not have permission to create labels on this repository."}
                labels = self.requests[int(number) - 1]["labels"]
                labels += [label for label in sent["labels"] if label not in labels]
                return 200, [{"name": label} for label in labels]
            case "DELETE", "issues", number, "labels", label:
                labels = self.requests[int(number) - 1]["labels"]
                labels.remove(label)
                return 200, [{"name": label} for label in labels]
        return _NOT_FOUND

    def _graphql(self, query, variables):
        owner, name = self._repository.split("/")
        if "__type(" in query:  # gh asks which optional features there are.
            return {"data": {alias: {"fields": []} for alias in re.findall(r"(\w+): __type", query)}}
        if "createPullRequest" in query:
            sent = variables["input"]
            if refusal := self._refusal(sent["headRefName"]):
                return {"errors": [{"message": refusal, "path": ["createPullRequest"]}]}
            number, request = self._add(
                "pull",
                title=sent["title"],
                body=sent["body"],
                draft=sent.get("draft", False),
                branch=sent["headRefName"],
                base=sent["baseRefName"],
            )
            pull = {"id": f"PR_{number}", "url": request["url"]}
            return {"data": {"createPullRequest": {"pullRequest": pull}}}
        if (variables.get("owner"), variables.get("name") or variables.get("repo")) != (owner, name):
            return {"errors": [{"type": "NOT_FOUND", "message": "Could not resolve to a Repository."}]}
        if "pullRequests(" in query:  # The mutation refuses a second request.
            return {"data": {"repository": {"pullRequests": {"nodes": []}}}}
        repository = {"id": "R_1", "name": name, "owner": {"login": owner}, "viewerPermission": "WRITE"}
        return {"data": {"repository": repository | {"defaultBranchRef": {"name": "master"}}}}

    def _gitlab(self, method, path, query, sent):
        match method, *path.removeprefix(f"/api/v4/projects/{quote(self._repository, safe='')}/").split("/"):
            case "GET", "merge_requests":
                return 200, [_merge_request(*each) for each in self._open_for(query["source_branch"])]
            case "POST", "merge_requests":
                if refusal := self._refusal(sent["source_branch"]):
                    return 409, {"message": [refusal]}
                new = self._add("-/merge_requests", branch=sent["source_branch"], base=sent["target_branch"])
                return 201, self._edit(*new, sent)
            case "PUT", "merge_requests", number:
                return 200, self._edit(int(number), self.requests[int(number) - 1], sent)
        return _NOT_FOUND

    def _edit(self, number, request, sent):
        """The title is recorded without the prefix that makes a draft, so that both forges read alike."""

        def named(field):
            return [label for label in sent.get(field, "").split(",") if label]

        title = re.sub(r"^Draft: ", "", sent["title"])
        labels = [*(named("labels") if "labels" in sent else request["labels"]), *named("add_labels")]
        if self.may_label:
            self.labels.update(labels)
        labels = [each for each in dict.fromkeys(labels) if each in self.labels - {*named("remove_labels")}]
        request.update(title=title, draft=title != sent["title"], body=sent["description"], labels=labels)
        return _merge_request(number, request)


def _pull(number, request):
    labels = [{"name": label} for label in request["labels"]]
    return {
        "number": number,
        "html_url": request["url"],
        "head": {"ref": request["branch"]},
        "labels": labels,
    }


def _merge_request(number, request):
    return {
        "iid": number,
        "web_url": request["url"],
        "draft": request["draft"],
        "labels": request["labels"],
        "project_id": 1,
        "source_project_id": 2 if request.get("from_fork") else 1,
    }


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        path, _, query = self.path.partition("?")
        sent = self._body()
        if _TOKEN not in (
            self.headers["Private-Token"],
            self.headers.get("Authorization", "").split(" ")[-1],
        ):
            status, answer = 401, {"message": "Bad credentials"}
        elif sent and self.headers.get_content_type() != "application/json":
            status, answer = 415, {"message": "Unsupported Media Type"}
        else:
            sent = json.loads(sent or "{}")
            status, answer = self.server.answer(self.command, path, dict(parse_qsl(query)), sent)
        body = json.dumps(answer).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def _body(self):
        """What a program reads from its standard input, it sends in chunks."""
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += chunk
        return body

    def log_message(self, *_):
        pass
