"""Spells the commands of a description. One that is to be shared has no path of its author's machine."""

from dataclasses import dataclass, replace
from pathlib import Path

from faros_migrate.adopt.proposal import Request
from faros_migrate.manifests.checkout import Checkout
from faros_migrate.runs.invocation import Invocation, as_flags
from namespacecheck import DEFAULT_STATE_DIR
from namespacecheck.secrecy.redaction import redact
from namespacecheck.text import some

_KUBECONFIG, _STATE_DIR, _SECRETS = "KUBECONFIG_FILE", "STATE_DIR", "SECRETS_FILE"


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

    def in_checkout(self, path: str = "") -> str:
        found = (path or ".") if self.request.for_sharing else _from_here(self.checkout.root / path)
        return f"./{found}" if found.startswith("-") else found

    def legend(self) -> list[str]:
        if not self.request.for_sharing:
            return []
        used = self.invocation.kubeconfig, self.invocation.state_dir, self.request.secrets_out and _SECRETS
        names = [name for name in (_KUBECONFIG, _STATE_DIR, _SECRETS) if name in used]
        own = f" Put your own path in the place of {some(names)}." * bool(names)
        return [f"Run each command in the root of the checkout.{own}"]

    def again(self) -> str:
        """This adoption, without the login of a chart repository."""
        request, folder = self.request, self.folder
        options = {
            "chart_repo": list(map(redact, request.chart_repos)),
            "namespace": request.namespace,
            "to": request.to,
            "checkout": self.in_checkout(),
            "path": None if folder is None else folder or ".",
            "vendor_chart": request.vendor_chart,
            "with_companions": request.with_companions,
            "secret_store": "/".join(request.secret_store or ()),
            "secrets_out": request.secrets_out and self.secrets_file,
            "secret": list(request.secret),
            "not_secret": list(request.not_secret),
            "project": request.project,
            "service_account": request.service_account,
            "accept": sorted(self.given.accepted),
        }
        return self.invocation.suggest("adopt", *request.subjects, *as_flags(options))


def _from_here(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
