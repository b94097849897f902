"""Flux on a sandbox cluster: stand-ins for its controllers, or with FLUX_BINARIES the real ones.

The `flux` fixture installs the real CRDs. The stand-ins build with the real `flux`, release with the real
Helm 4, and are compared with tests/captures/flux. `Flux` says when the controllers act.

    flux.repo.write("edge/gateway.yaml", service("platform", "gateway"))
    flux.add_kustomization("flux-system", "edge", "edge")
    flux.sync("Kustomization", "flux-system", "edge")

The real controllers run with no listener, and log to `flux.directory`. What the stand-ins lack:

- Sources, which always come from a stand-in, have no OCIRepository, Bucket, credentials or `valuesFiles`, and
  no chart's dependencies are fetched. An ArtifactGenerator has one source, and copies whole folders.
- Neither controller knows `serviceAccountName` or `kubeConfig`, or writes Events.
- A Kustomization has no health checks or `status.history`, and decrypts only with age. Unknown fields and
  zero values reach the server, whereas the real controller drops them from Kubernetes' own kinds.
- A HelmRelease has no drift detection, Helm tests or upgrades of `crds/`, and its digests are its own.
"""

from .installation import VERSION, Flux

__all__ = ["VERSION", "Flux"]
