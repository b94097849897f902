# For `faros-migrate preview`, as in CI.
#
#   kubectl apply -f rbac/faros-migrate-preview.yaml
#   kubectl create clusterrolebinding faros-migrate-preview --clusterrole faros-migrate-preview --user NAME
#   kubectl create rolebinding faros-migrate-preview --clusterrole faros-migrate-preview-objects \
#     --user NAME --namespace NAMESPACE
#
# The first role only reads, and is all that `preview --verdicts-only` needs.
# To see changed fields too, bind the second in each namespace that the manifests reach, or for the whole
# cluster if they hold cluster-scoped objects. What the user cannot see is reported, and never gives exit 0.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: faros-migrate-preview
rules:
  # Each tool's records, and what would go with a deleted object. Both may be in any namespace.
  # Helm's records are Secrets, and RBAC cannot narrow a list by label, so this reads every Secret.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: faros-migrate-preview-objects
rules:
  # preview sends only dry runs, but RBAC cannot tell one from a write: this user can write the objects.
  # Narrow it to the kinds in your manifests.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [create, patch]
