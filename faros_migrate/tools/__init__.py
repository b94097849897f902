"""What is known of Helm, Flux, Argo CD and the rest: the interfaces, one folder a tool, and the registry."""

from typing import Literal

To = Literal["flux", "argocd", "helm"]
"""What `handoff --to` takes. It is here so that the help loads no tool."""
