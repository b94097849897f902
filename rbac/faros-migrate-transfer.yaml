# For `faros-migrate transfer`, `apply` of its plan and `resume`, and their `status`, `verify` and `rollback`.
#
#   kubectl apply -f rbac/faros-migrate-transfer.yaml
#   kubectl create clusterrolebinding faros-migrate-transfer --clusterrole faros-migrate-transfer --user NAME
#
# This role can read every Secret and change every object, so bind it for the transfer only.
# If you narrow it, the plan names the permissions that it lacks, before the first write.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: faros-migrate-transfer
rules:
  # Finds who holds the objects. Helm's records are Secrets, and a release in any namespace may list an object.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [get, list]

  # The previews are dry runs of a patch or a create. The run patches labels, annotations and managedFields.
  # To narrow this, name the kinds that you move, and keep the rules below.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [create, patch]

  # Keeps a backup of each of the old owner's records as a Secret, in the namespace of that record: a release's,
  # Tiller's, a Kustomization's or an Application's. A rollback reads it.
  # The transfer's own record is a Secret too, in kube-system or in --lock-namespace.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, get]

  # Cuts the objects from the records of Helm and Tiller, and keeps the transfer's journal and lock in its record.
  # delete retires the records of an emptied release, drops that of a transfer which changed nothing, and
  # releases the cluster's lock.
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [patch, delete]

  # Suspends and resumes the old owner, and removes the objects from a Kustomization's inventory.
  - apiGroups: [kustomize.toolkit.fluxcd.io]
    resources: [kustomizations, kustomizations/status]
    verbs: [patch]
  - apiGroups: [helm.toolkit.fluxcd.io]
    resources: [helmreleases]
    verbs: [patch]
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [patch]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [tiller-deploy]
    verbs: [patch]

  # A rollback has Flux fetch, to see a commit that it has not polled yet.
  - apiGroups: [source.toolkit.fluxcd.io]
    resources: [gitrepositories, ocirepositories, buckets]
    verbs: [patch]

  # The cluster's lock keeps two runs apart.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
