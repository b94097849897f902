"""`repair`, held against the real garbage collector."""

import json
import re
import shlex

import pytest

from tests.e2e.check_cluster import absent, create, report, run, tracked
from tests.e2e.test_check_collector import FORECASTS, RULES, build_every_row, living
from tests.running.operating import real_writes
from tests.sandbox import manifests
from tests.sandbox.api import wait_for
from tests.situations.repairing import Repairer, actions, controlled_by, patched
from tests.unit.check_archives import folder
from tests.unit.check_objects import ref

CORRECTED = {
    "wrong-name": "owner-renamed",
    "wrong-kind": "owner-mistaken",
    "version-not-served": "owner-versioned",
    "stray-sibling-not-served": "owner-shared",
}


def without_references(obj):
    changing = ("ownerReferences", "resourceVersion", "managedFields")
    return obj | {"metadata": {key: value for key, value in obj["metadata"].items() if key not in changing}}


@pytest.mark.parametrize("version", ["1.17.5", "1.34.3"])
def test_every_row_of_the_collector_table_is_repaired(plane_of, tmp_path, version):
    plane = plane_of(version, collector=False)
    build_every_row(plane)
    user, before = Repairer(plane, tmp_path), living(plane)

    plan = user.repair("--repoint", "--dry-run")
    wanted = {name: ["strip"] * len(rules) for name, rules in RULES.items()}
    assert actions(plan) == wanted | {name: ["correct"] for name in CORRECTED} | {"other-uid": ["repoint"]}
    assert all(repair["rule"] in RULES[repair["object"]["name"]] for repair in plan["repairs"])
    assert {each["object"]["name"] for each in plan["saved"]} == set.union(*FORECASTS[version])
    assert {write["verdict"] for write in plan["writes"] if write["verb"] == "patch"} == {"valid"}
    assert not user.state.exists() and not real_writes(user)
    assert living(plane) == before

    result, requests = user.intercepted("repair", "--repoint", "--yes")
    assert "will no longer delete the object" in result.expect(0).text
    assert re.search(r"^Verified: \d checks passed$", result.out, re.M)
    assert sorted(patched(requests)) == sorted(RULES)
    assert json.loads((user.state / "state.json").read_text())["formatVersion"] == 3
    assert report(plane, "--all-resources", code=0)["findings"] == []
    assert user.repair("--yes")["repairs"] == []

    for _ in range(3):
        plane.restart_controllers()
    after = living(plane)
    assert {name: without_references(after[name]) for name in before} == {
        name: without_references(obj) for name, obj in before.items()
    }

    for owner in (*CORRECTED.values(), "owner-recreated"):
        plane.api.delete("ConfigMap", owner, "home")
    wait_for(lambda: not {*CORRECTED, "other-uid"} & living(plane).keys(), "the children to follow")
    assert {"stray", "below-stray"} <= living(plane).keys()


def test_a_running_collector_is_not_set_off_by_the_repair_or_its_rollback(plane, tmp_path):
    """It examines an owner as soon as a reference that blocks its deletion is removed."""
    user = Repairer(plane, tmp_path)
    user.namespaces("a", "b", "gitops")
    chain = [user.add("a/link-4")]
    for name in ("b/link-3", "a/link-2", "b/link-1"):
        plane.await_collector()  # It must know an owner before its child, or it looks it up at once.
        chain.append(user.add(name, controlled_by(chain[-1])))
    track = plane.api.create(manifests.track("gitops", "shop", "shop"))
    plane.await_collector()
    of_faros = tracked(plane, "a/of-faros", controlled_by(track))
    plane.await_collector()
    user.add("b/below-faros", controlled_by(of_faros))
    user.add("a/moved", ref(chain[0], apiVersion="v9"))
    plane.await_collector()
    before = user.uids()

    advice = run(plane, "--all-resources", "-n", "b").expect(1).out.splitlines()[-1]
    assert shlex.split(advice)[:5] == ["Next:", "faros-migrate", "repair", "-n", "b"]
    assert "no namespace typo" in user.run("repair", "-n", "typo").expect(2).text

    def let_it_react(request, reply):
        if request.is_write and request.method == "PATCH":
            plane.await_collector()

    result, requests = user.intercepted("repair", "--yes", after=let_it_react)
    assert [name for name in patched(requests) if "link" in name] == ["link-3", "link-2", "link-1"]
    assert set(patched(requests)) == {"link-1", "link-2", "link-3", "moved"}
    assert result.expect(0).out.splitlines()[-1].startswith("Next: faros-migrate plan")
    assert user.uids() == before
    assert "Nothing can be repaired" in user.run("repair", "--yes").expect(1).out

    status = user.run("rollback", "--yes", "-o", "json").expect(0).json
    assert [line.split(",")[0] for line in status["left"]] == [
        f"ConfigMap {path}" for path in ("a/link-2", "b/link-1", "b/link-3")
    ]
    assert user.references("a/moved") == [ref(chain[0], apiVersion="v9")]
    plane.await_collector()
    assert user.uids() == before


def test_a_restored_cluster_is_relinked_from_its_backup(plane_of, tmp_path):
    plane = plane_of("1.34.3")
    user = Repairer(plane, tmp_path)
    user.namespaces("shop")
    saved = {name: user.add(f"shop/{name}") for name in ("web", "doomed", "leaving", "lost")}
    for name, owner in {"set": "web", "pod": "set", "adopted": "web", "busy": "web"}.items():
        saved[name] = user.add(f"shop/{name}", controlled_by(saved[owner]))
    for owner in ("doomed", "leaving", "lost"):
        saved[f"of-{owner}"] = user.add(f"shop/of-{owner}", controlled_by(saved[owner]))
    files = {f"resources/configmaps/namespaces/shop/{name}.json": obj for name, obj in saved.items()}
    backup = folder(tmp_path / "backup", files)
    for name in reversed(saved):
        plane.api.delete("ConfigMap", name, "shop")
    # As Velero restores: with new UIDs, and without references.
    live = {name: user.add(f"shop/{name}") for name in saved if name not in ("lost", "adopted")}
    user.add("shop/adopted", controlled_by(user.add("shop/newcomer")))
    plane.api.patch("ConfigMap", "leaving", "shop", {"metadata": {"finalizers": ["example.com/hold"]}})
    plane.api.delete("ConfigMap", "leaving", "shop")

    plan = user.repair("--relink", backup, "--dry-run")
    assert actions(plan) == {name: ["relink"] for name in ("set", "pod", "busy", "of-doomed")}
    assert {each["object"]["name"]: each["reason"] for each in plan["skipped"]} == {
        "adopted": "The object has another controller, and may have only one.",
        "of-leaving": "ConfigMap shop/leaving is being deleted.",
        "of-lost": "Its owner has not been restored.",
    }

    def between_plan_and_write(request):
        if request.is_write and request.method == "POST":
            plane.api.delete("ConfigMap", "doomed", "shop")
            plane.api.patch("ConfigMap", "busy", "shop", {"data": {"key": "changed"}})

    words = ("repair", "--relink", backup, "--yes", "-o", "json")
    result, requests = user.intercepted(*words, before=between_plan_and_write)
    (warned,) = (check for check in result.expect(0).json["verification"]["checks"] if check["warning"])
    assert (warned["name"], [obj["name"] for obj in warned["objects"]]) == ("linked", ["of-doomed"])
    assert "of-doomed" not in patched(requests)
    plane.await_collector()
    assert [user.references(f"shop/{name}") for name in ("set", "pod", "busy", "of-doomed")] == [
        *([controlled_by(live[owner])] for owner in ("web", "set", "web")),
        [],
    ]
    plane.api.delete("ConfigMap", "web", "shop")
    wait_for(lambda: not plane.api.get("ConfigMap", "pod", "shop"), "the cascade")


def test_no_reference_is_written_to_an_owner_whose_bad_reference_has_come_back(plane_of, tmp_path):
    user = Repairer(plane_of("1.34.3", collector=False), tmp_path)
    user.namespaces("a", "b")
    bad = [ref(user.add("a/far"))]
    user.add("b/child", ref(user.add("b/owner", *bad), apiVersion="v9"))

    def write_back(request, reply):
        if request.is_write and request.path.endswith("/owner"):
            user.api.patch("ConfigMap", "owner", "b", {"metadata": {"ownerReferences": bad}})

    result, requests = user.intercepted("repair", "--yes", after=write_back)
    assert "keep changing: ConfigMap b/child" in result.text
    assert "Verification failed: repaired" in result.expect(1).text
    assert set(patched(requests)) == {"owner"}


def test_verification_names_the_operator_that_writes_a_reference_back(plane_of, tmp_path):
    plane = plane_of("1.34.3", collector=False)
    user = Repairer(plane, tmp_path)
    user.namespaces("a", "b")
    bad = [ref(user.add("a/owner"))]
    for name in ("quick", "slow", "left-alone"):
        user.add(f"b/{name}", *bad)

    def write_back(name):
        path = f"/api/v1/namespaces/b/configmaps/{name}?fieldManager={name}-operator"
        plane.api.request("PATCH", path, {"metadata": {"ownerReferences": bad}})

    def at_once(request, reply):
        if request.is_write and request.path.endswith("/quick"):
            write_back("quick")

    def for_an_instant(request):
        if request.is_watch:
            write_back("slow")
            plane.api.patch("ConfigMap", "slow", "b", {"metadata": {"ownerReferences": None}})

    result, _ = user.intercepted("repair", "--yes", "-o", "json", before=for_an_instant, after=at_once)
    (failed,) = (check for check in result.expect(1).json["verification"]["checks"] if not check["ok"])
    assert [obj["name"] for obj in failed["objects"]] == ["quick", "slow"]
    assert "The field manager is quick-operator, slow-operator." in failed["message"]
    assert "is not finished" in user.run("repair", "--repoint", "--yes").expect(1).text

    assert user.repair("--yes")["run"] == 1
    user.add("b/later", *bad)
    assert "faros-migrate repair" in user.run("verify").expect(1).out.splitlines()[-1]


def test_the_plan_leads_with_volumes_and_workloads_and_folds(plane_of, tmp_path):
    plane = plane_of("1.17.5", collector=False)
    user = Repairer(plane, tmp_path)
    user.namespaces("a", "b")
    owner = user.add("a/owner")
    for number in range(120):
        user.add(f"a/child-{number}", ref(owner, name="other"))
    create(plane, manifests.deployment("b", "web", replicas=0), owner)
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    create(plane, manifests.manifest("v1", "PersistentVolumeClaim", "b", "data", spec=claim), owner)
    user.add("b/unselected", absent("x", "Widget", "example.com/v1"))
    selected = ("--rule", "cross-namespace", "--rule", "name-mismatch")

    page = user.run("repair", *selected, "--dry-run").expect(0).out
    said = " ".join(page.split())
    order = [said.index(words) for words in ("1 PersistentVolumeClaim", "1 Deployment", "120 ConfigMap")]
    assert order == sorted(order) and order[-1] < said.index("Changes")
    assert len(page.splitlines()) < 70 and max(map(len, page.partition("Rehearse:")[0].splitlines())) <= 80
    assert "Add --all, or see .repairs" in page and "Add --all, or see .writes" in page
    whole = user.run("repair", *selected, "--dry-run", "--all").expect(0).out
    assert whole.count("patch ConfigMap a/child-") == 120 and "not shown" not in whole

    result, requests = user.intercepted("repair", *selected, "--yes")
    result.expect(0)
    assert len(patched(requests)) == 122 and user.references("b/unselected")
    by_name = [each.path for each in requests if each.method == "GET" and "/namespaces/a/" in each.path]
    assert 1 <= len(by_name) < 12 and {path.rpartition("/")[2] for path in by_name} == {"owner"}


def test_a_repaired_object_that_is_terminating_is_not_called_kept(plane_of, tmp_path):
    plane = plane_of("1.34.3", collector=False)
    user = Repairer(plane, tmp_path)
    user.namespaces("a", "b")
    owner = user.add("a/owner")
    for name in ("early", "late"):
        user.add(f"b/{name}", owner)
        plane.api.patch("ConfigMap", name, "b", {"metadata": {"finalizers": ["example.com/backup"]}})
    plane.api.delete("ConfigMap", "early", "b")
    answer = user.run("owners", "cm/b/early").text
    assert "ConfigMap b/early is being deleted." in answer and "keeps it" not in answer

    done = user.run("repair", "--yes").expect(0).text
    assert "Verified, with 1 warning" in done and "1 of 2 UIDs kept" in done
    assert "being deleted, as the plan said. A finalizer only delays that. ConfigMap b/early" in done
    plane.api.delete("ConfigMap", "late", "b")
    assert "0 of 2 UIDs kept" in user.run("verify").expect(1).text


def test_a_plan_is_short_and_says_which_objects_and_owners_are_terminating(plane_of, tmp_path):
    plane = plane_of("1.17.5", collector=False)
    user = Repairer(plane, tmp_path)
    user.namespaces("a", "b")
    owner = user.add("a/owner")
    user.add("b/stray", owner)
    page = user.run("repair", "--out", "plan.json").expect(0).out
    assert len(page.splitlines()) <= 20 and "terminating" not in page, page

    user.add("a/child", owner)
    user.add("a/orphan", absent("gone"))
    for name in ("owner", "orphan"):
        plane.api.patch("ConfigMap", name, "a", {"metadata": {"finalizers": ["example.com/backup"]}})
        plane.api.delete("ConfigMap", name, "a")
    warnings = [each for each in user.repair("--dry-run")["warnings"] if each["id"] == "terminating"]
    said = {obj["name"]: each["message"] for each in warnings for obj in each["objects"]}
    assert said["orphan"].startswith("ConfigMap a/orphan is terminating, held up by example.com/backup. No")
    assert said["stray"].startswith("ConfigMap a/owner is terminating") and "outlive" in said["stray"]
    assert said["child"].startswith("ConfigMap a/owner is terminating") and "may follow" in said["child"]
    user.run("repair", "--yes").expect(0)
    assert "ConfigMap a/orphan is terminating" in user.run("repair").expect(0).text
