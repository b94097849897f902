"""Seeded lives of objects among several owners, with every forecast held against what then happened.

A life has a namespace of its own on Kubernetes 1.34.3. Its moves depend on what has happened so far, so two
checkouts play the same life until they answer a transfer differently. `--tool` gives a seed another life.

- It has two or three owners: Helm 3, Helm 4, kubectl with or without an ApplySet, a Kustomization or an
  Application. Flux and Argo CD are the sandbox's.
- Its objects are ConfigMaps, Services, ServiceAccounts with token Secrets, claims with volumes under `Delete`
  or `Retain`, and StatefulSets with either retention policy: no HelmReleases, hooks, CRDs or Namespaces.
- It has three to five moves: an upgrade that adds or drops objects or keep annotations, a rollback to a
  retained revision, an owner reference, or a transfer. A third of the transfers are set to be killed at a
  write, and are then run again or rolled back.
- At the end its owners are removed, first those that gave something away.

What must hold:

- An apply deletes or recreates only what `preview` said, and all of that unless the tool fails. The same goes
  for a removal and `owners --if-removed`. An ApplySet is not previewed, since `--as kubectl` does not prune.
- From a transfer's pause on, the object keeps its UID through all that its old owner does, and through a
  rollback of its new Helm release.
- `transfer` and `rollback` delete no object and leave no lock, a blocked transfer changes nothing, and no
  command crashes.

A loss is the operator's own doing, and no finding, if it follows from a later change: a new owner reference,
or a transfer or changed keep annotation of something that the object depends on. Likewise a rollback of the
new release may delete an object that has since left its chart or had its keep annotation changed there.

A blocked transfer and a forecast of unknown are no findings either. The summary counts them, so that a run
which checked nothing shows, and names the seeds of the transfers that stayed unfinished.
"""
