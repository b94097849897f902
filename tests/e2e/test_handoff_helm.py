"""Hand-overs to the real Helm 3 and Helm 4."""

import base64
import json
import random

import pytest

from faros_migrate.tools.helm.declare import chart
from tests.running.commands import faros_migrate
from tests.running.owner_tools import helm, marked, run_printed
from tests.sandbox import crds
from tests.sandbox.api import wait_for
from tests.sandbox.manifests import cluster_role, config_map, deployment, manifest, namespace, secret, service
from tests.situations.handovers import (
    Handover,
    cluster_track,
    essence,
    failed_checks,
    live,
    notices,
    printed_command,
    teams,
    tracked_manifests,
)

PASSWORD = "correct-horse-battery"
AWKWARD = {
    "template": "{{ .Values.x }} {{- end }}",
    "erased": "<no value>",
    "emoji": "\U0001f680 é \u2028 \x7f",
    "n": "y",
    "separator": "one\n---\ntwo\n",
}
_PIECES = [
    *"{}<>\\\"'#:-|&*%! \t\r\n\x1b\x85\xa0\u2029\ufeff\ufffd\U0001f4a5",
    "{{",
    "---",
    "<no value>",
    "\\u003c",
]
AWKWARD |= {f"random-{at}": "".join(random.Random(at).choices(_PIECES, k=12)) for at in range(300)}


def large(number):
    """Pictures of 100 KB that do not compress. Four fit in a release record, and six do not."""
    texts = (base64.b64encode(random.Random(at).randbytes(75_000)).decode() for at in range(number))
    return [config_map("shop", f"large-{at}", **{"photo.jpg": text}) for at, text in enumerate(texts)]


@pytest.mark.parametrize(("version", "major"), [("1.17.5", 3), ("1.34.3", 4)])
def test_the_printed_command_adopts_every_object_as_it_is(cluster_of, tmp_path, version, major):
    cluster = cluster_of(version)
    plane, api = cluster.plane, cluster.api
    address = service("shop", "web")
    address["spec"]["type"] = "NodePort"
    storage = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    kept = [
        namespace("shop"),
        namespace("billing"),
        crds.crd("Database", version, "db.example.com/v1"),
        manifest("db.example.com/v1", "Database", "billing", "orders", spec={"size": 3}),
        manifest("v1", "PersistentVolumeClaim", "shop", "uploads", spec=storage),
        secret("shop", "login", password=PASSWORD),
    ]
    others = [deployment("shop", "web"), address, cluster_role("shop:reader")]
    others += [config_map("shop", "text", **AWKWARD), *large(4)]
    cluster_track(cluster, {"all.yaml": kept + others})
    wait_for(lambda: cluster.poke() or len(tracked_manifests(cluster)) == len(kept + others), "the Database")
    cluster.settle()
    before = essence(cluster, kept + others)
    assert all(before.values())
    handover = Handover(cluster, tmp_path, "app", "helm")

    paused = handover.run().expect(3)
    assert "--atomic" in paused.text and "Secret shop/login" in paused.text
    written = "".join(path.read_text() for path in tmp_path.rglob("*") if path.is_file()) + paused.text
    assert PASSWORD not in written and kept[-1]["data"]["password"] not in written
    assert not any("faros" in json.dumps(live(cluster, obj)["metadata"].get("annotations")) for obj in others)
    handover.run().expect(3)  # Our own stamps prove nothing.

    command = printed_command(paused, f"Helm {major}")
    outsider = api.create(config_map("shop", "outsider"))
    (handover.out / "manifests/outsider.json").write_text(json.dumps(config_map("shop", "outsider")))
    assert "invalid ownership metadata" in run_printed(plane, command, major).expect(1).err
    (handover.out / "manifests/outsider.json").unlink()
    run_printed(plane, command, major).expect(0)
    assert essence(cluster, kept + others) == before
    assert live(cluster, outsider) == outsider

    assert "taken over" in handover.rollback().expect(1).text
    handover.run().expect(0)
    record = json.loads((handover.state / "runs/0001/handoff-record.json").read_text())
    assert {obj["uid"] for obj in record["objects"]} == {obj["metadata"][0] for obj in before.values()}
    assert record["verification"]["ok"] and record["verification"]["uids"] == {"before": 14, "kept": 14}

    # Helm 4 remembers --server-side=false, so Faros's field manager is no obstacle to a later upgrade.
    (handover.out / "manifests/deployment_shop_web.json").write_text(json.dumps(deployment("shop", "web", 2)))
    helm(plane, "upgrade", "app", handover.out, "-n", "shop", major=major).expect(0)
    assert live(cluster, others[0])["spec"]["replicas"] == 2
    helm(plane, "uninstall", "app", "-n", "shop", major=major).expect(0)
    assert essence(cluster, kept).items() <= before.items()
    assert not any(live(cluster, obj) for obj in others)


def test_a_hook_and_a_record_too_large_block_whatever_is_accepted(cluster, tmp_path):
    hook = marked(config_map("shop", "hook"), None, {"helm.sh/hook": "pre-install"})
    cluster_track(cluster, {"all.yaml": [hook, *large(6)]}, "shop")
    handover = Handover(cluster, tmp_path, "app", "helm")
    plan = handover.preview("-o", "json").expect(1).json
    assert notices(plan) == {"helm-hook": {"hook"}, "release-too-large": set()}
    assert not any(blocker["acceptable"] for blocker in plan["blockers"])
    handover.run().expect(1)
    assert cluster.api.list("ClusterGitTrack") and not handover.out.exists()

    # Helm does refuse a chart of that size.
    for path, text in chart("app", [marked(obj, namespace="default") for obj in large(6)]).items():
        (handover.out / path).parent.mkdir(parents=True, exist_ok=True)
        (handover.out / path).write_text(text)
    assert "Too long" in helm(cluster.plane, "install", "app", handover.out).expect(1).err


def test_a_failed_install_is_continued_by_an_upgrade_and_a_changed_spec_is_caught(cluster, tmp_path):
    teams(cluster)
    manifests = tracked_manifests(cluster)
    before = essence(cluster, manifests)
    handover = Handover(cluster, tmp_path, "shop/storefront", "helm")
    (tmp_path / "file").touch()
    assert "Cannot write" in handover.run("--out", tmp_path / "file/chart").expect(2).err
    assert cluster.faros_controllers()[0]["spec"]["replicas"] == 1
    command = printed_command(handover.run().expect(3), "Helm 3")
    owners = faros_migrate("owners", "-n", "shop", "-o", "json", "--kubeconfig", cluster.kubeconfig)
    assert "shop/storefront, which is not installed" in owners.expect(0).out
    broken = handover.out / "manifests/broken.json"
    broken.write_text(json.dumps(config_map("shop", "Not A Name")))
    run_printed(cluster.plane, command).expect(1)
    as_if_killed = {"metadata": {"labels": {"status": "pending-install"}}}
    cluster.api.patch("Secret", "sh.helm.release.v1.storefront.v1", "shop", as_if_killed)
    (delete,) = (line for line in handover.run().expect(3).err.splitlines() if "kubectl delete" in line)
    run_printed(cluster.plane, delete).expect(0)
    assert "Not A Name" in run_printed(cluster.plane, command).expect(1).err
    broken.unlink()

    paused = handover.run().expect(3)
    assert "helm:shop/storefront has failed" in paused.text
    run_printed(cluster.plane, printed_command(paused, "Helm 3")).expect(0)
    assert essence(cluster, manifests) == before

    cluster.api.patch("Deployment", "web", "shop", {"spec": {"replicas": 2}})
    external = {"type": "ExternalName", "externalName": "example.com", "clusterIP": None}
    cluster.api.patch("Service", "web", "shop", {"spec": external})
    assert failed_checks(handover) == {"specs": ["Deployment", "Service"], "addresses": ["Service"]}
    cluster.api.delete("Service", "web", "shop")
    assert failed_checks(handover) == {"specs": ["Deployment"], "uids": ["Service"]}
    assert "spec.replicas of Deployment shop/web" in handover.run().expect(1).text
    handover.run("--accept", "changed-specs", "--accept", "changed-uids").expect(0)
