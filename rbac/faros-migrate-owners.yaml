# For `faros-migrate owners`, `faros-migrate rehearse` and `namespacecheck --all-resources`. It allows no write.
#
#   kubectl apply -f rbac/faros-migrate-owners.yaml
#   kubectl create clusterrolebinding faros-migrate-owners --clusterrole faros-migrate-owners --user NAME
#
# You can narrow it. What the user cannot list is reported, and the commands then never exit 0.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: faros-migrate-owners
rules:
  # An object of any kind can have an owner, or be one. This reads every Secret, where Helm has its records.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list]
