"""Argo CD on a sandbox cluster: stand-ins for its controllers, or with ARGOCD_BINARIES the real ones."""

from .installation import URL, ArgoCD
from .objects import API_VERSION, FINALIZER, REFRESH, SYNC_OPTIONS
from .tracking import INSTANCE, TRACKING_ID

__all__ = ["API_VERSION", "FINALIZER", "INSTANCE", "REFRESH", "SYNC_OPTIONS", "TRACKING_ID", "URL", "ArgoCD"]
