# For `faros-migrate adopt`.
#
#   kubectl apply -f rbac/faros-migrate-adopt.yaml
#   kubectl create clusterrolebinding faros-migrate-adopt --clusterrole faros-migrate-adopt --user NAME
#
# The command changes nothing in the cluster, but RBAC cannot tell a dry run from a write. So whoever has
# this role can read every Secret and patch every object: grant it as you would cluster-admin, and not for
# long. To list the candidates, the first rule is enough.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: faros-migrate-adopt
rules:
  # Another owner or installation may be anywhere, and Helm keeps its records in Secrets.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [get, list]

  # The first sync is previewed by a dry run on each object. Narrow this to the kinds that you adopt.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [patch]

  # The new declarations are validated by a dry run too.
  - apiGroups:
      [helm.toolkit.fluxcd.io, kustomize.toolkit.fluxcd.io, source.toolkit.fluxcd.io, argoproj.io, external-secrets.io]
    resources: [helmreleases, kustomizations, helmrepositories, applications, externalsecrets]
    verbs: [create]

  # Where Flux acts as a service account, the API server is asked what that account may do.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
