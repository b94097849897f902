"""Spells the commands of a description. One that is to be shared has no path of its author's machine."""

from dataclasses import dataclass, replace
from pathlib import Path

from faros_migrate.adopt.proposal import Request
from faros_migrate.manifests.checkout import Checkout
from faros_migrate.runs.invocation import Invocation, as_flags
from namespacecheck import DEFAULT_STATE_DIR
from namespacecheck.secrecy.redaction import redact
from namespacecheck.text import some

_KUBECONFIG, _STATE_DIR, _SECRETS, _PLAN = "KUBECONFIG_FILE", "STATE_DIR", "SECRETS_FILE", "PLAN_FILE"


@dataclass(frozen=True)
class Commands:
    given: Invocation
    request: Request
    checkout: Checkout
    folder: str | None

    @property
    def invocation(self) -> Invocation:
        """The flags stay, since without one a command would go to another cluster."""
        given = self.given
        if not self.request.for_sharing:
            return given
        state_dir = given.state_dir if given.state_dir == DEFAULT_STATE_DIR else _STATE_DIR
        return replace(given, kubeconfig=given.kubeconfig and _KUBECONFIG, state_dir=state_dir)

    @property
    def secrets_file(self) -> str:
        out = self.request.secrets_out
        return _from_here(out) if out and not self.request.for_sharing else _SECRETS

    @property
    def plan_file(self) -> str:
        out = self.request.out
        return _from_here(out) if out and not self.request.for_sharing else _PLAN

    def in_checkout(self, path: str = "") -> str:
        found = (path or ".") if self.request.for_sharing else _from_here(self.checkout.root / path)
        return _as_a_path(found)

    def legend(self) -> list[str]:
        if not self.request.for_sharing:
            return []
        request, invocation = self.request, self.invocation
        used = (
            invocation.kubeconfig,
            invocation.state_dir,
            request.secrets_out and _SECRETS,
            request.out and _PLAN,
        )
        names = [name for name in (_KUBECONFIG, _STATE_DIR, _SECRETS, _PLAN) if name in used]
        own = f" Put your own path in the place of {some(names)}." * bool(names)
        return [f"Run each command in the root of the checkout.{own}"]

    def again(self) -> str:
        """This adoption, without the login of a chart repository."""
        request, folder = self.request, self.folder
        options = {
            "everything": request.everything,
            "chart_repo": list(map(redact, request.chart_repos)),
            "namespace": list(request.namespaces),
            "to": request.to,
            "checkout": self.in_checkout(),
            "path": None if folder is None else folder or ".",
            "vendor_chart": request.vendor_chart,
            "with_companions": request.with_companions,
            "sops": request.sops,
            "secret_store": "/".join(request.secret_store or ()),
            "secrets_out": request.secrets_out and self.secrets_file,
            "secret": list(request.secret),
            "not_secret": list(request.not_secret),
            "project": request.project,
            "service_account": request.service_account,
            "out": request.out and self.plan_file,
            "branch": request.branch,
            "accept": sorted(self.given.accepted),
        }
        return self.invocation.suggest("adopt", *request.subjects, *as_flags(options))


def _from_here(path: Path) -> str:
    return _as_a_path(str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path))


def _as_a_path(text: str) -> str:
    return f"./{text}" if text.startswith("-") else text
