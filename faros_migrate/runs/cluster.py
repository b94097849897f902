"""Tells one cluster from another, so that a plan or a run is never applied to the wrong one."""

from faros_migrate.runs.plan import Cluster, Plan
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import Forbidden
from namespacecheck.kube.resource import NAMESPACE
from namespacecheck.secrecy.redaction import redact


class OtherCluster(CannotTell):
    pass


def identify(client: Client) -> Cluster:
    version = client.version
    try:
        system = client.get(NAMESPACE, "", "kube-system")
    except Forbidden as error:
        error.add_note("You need `get` on that Namespace, because its UID identifies the cluster.")
        raise
    if system is None:
        raise CannotTell(f"{client.server} has no Namespace kube-system, by which a cluster is known.")
    uid = system["metadata"]["uid"]
    return Cluster(uid=uid, server=redact(client.server), context=client.context, version=version)


def refuse_other_cluster(plan: Plan, here: Cluster, source: str) -> None:
    if plan.cluster and plan.cluster.uid != here.uid:
        raise OtherCluster(
            f"{source} is for another cluster: context {plan.cluster.context} at {plan.cluster.server}, "
            f"whose kube-system has UID {plan.cluster.uid}. Context {here.context} at {here.server} has "
            f"{here.uid}.",
            "Choose that cluster with --context or --kubeconfig. This one needs plans of its own, and a "
            "state directory of its own: name a new one with --state-dir.",
        )
