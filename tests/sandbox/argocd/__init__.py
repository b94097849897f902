"""Argo CD on a sandbox cluster: stand-ins for its controllers, or with ARGOCD_BINARIES the real ones.

The `argocd` fixture runs the application controller, the repo server and the ApplicationSet controller. The
stand-ins apply with the real kubectl, render with the real Helm 4, and are compared with what 3.5.1 wrote in
tests/captures/argocd. Pods turn Ready and Jobs complete, as with Flux.

    argocd.repo.write("edge/gateway.yaml", service("platform", "gateway"))
    argocd.add_application("argocd", "edge", "edge", "platform")
    argocd.sync("argocd", "edge", prune=True)

The controllers act by themselves on a change in the cluster, and `settle` waits for that. They never poll
git, so a test chooses with `refresh` when a commit is seen, and sets `repo.unreachable` for an outage. As in
the real repo server, the head of a branch is cached by URL: once one Application has asked, another with that
URL may see the commit too. What the stand-ins lack:

- They take one source: a folder, a kustomization or a chart. Their CRDs accept any field.
- A project only has to exist. There are no sync windows, other clusters or Events, and an ApplicationSet has
  only the list generator and no status.
- A sync has no dry run first, no `SyncFail` hooks, no `Prune=confirm` and no `RespectIgnoreDifferences`. Only
  Deployments, StatefulSets and Jobs have a health.
- They delete custom resources in the background, since the collector takes up to 30 s to learn of a new kind.
- They read each object afresh. The real controller's cache lags, so it may heal what it has only just
  applied, or miss a delete hook that it has just created.
"""

from .installation import URL, ArgoCD
from .objects import API_VERSION, FINALIZER, REFRESH, SYNC_OPTIONS
from .tracking import INSTANCE, TRACKING_ID

__all__ = ["API_VERSION", "FINALIZER", "INSTANCE", "REFRESH", "SYNC_OPTIONS", "TRACKING_ID", "URL", "ArgoCD"]
