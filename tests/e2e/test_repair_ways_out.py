"""What is said of a repair that has stopped, been overtaken or been rolled back, and the way on."""

import shlex

from tests.e2e.check_cluster import absent
from tests.running.commands import finish
from tests.sandbox.proxy import Proxy
from tests.situations.repairing import Repairer
from tests.unit.check_objects import ref, save


def test_each_report_of_a_narrowed_repair_claims_only_what_was_done(plane_of, tmp_path):
    plane = plane_of("1.34.3", collector=False)
    user = Repairer(plane, tmp_path)
    user.namespaces("a", "b")
    owner = user.add("a/owner")
    saved = user.add("b/saved")
    backup = save(tmp_path / "backup.json", saved, user.add("b/linked", ref(saved)))
    plane.api.patch("ConfigMap", "linked", "b", {"metadata": {"ownerReferences": None}})
    for name in ("b/first", "b/second", "b/third"):
        user.add(name, ref(owner))
    user.add("a/unselected", absent("nobody"))

    stranger = Repairer(plane, tmp_path, plane.kubeconfig_for("limited"))
    assert "You need `get` on that Namespace" in stranger.run("repair").expect(2).text
    text = user.run("verify").text
    assert "No owner reference is invalid" not in text and "namespacecheck --all-resources" in text

    def kill(request, reply):
        if request.is_write and request.method == "PATCH":
            process.kill()

    with Proxy(plane) as proxy:
        proxy.after = kill
        words = ("repair", "-n", "b", "--relink", backup, "--concurrency", "1", "--yes")
        finish(process := user.through(proxy).start(*words))
    text = user.run("verify").expect(1).text
    assert "has not made all its patches" in text and "field manager" not in text
    assert "Or undo it: faros-migrate rollback" in user.run("repair", "-n", "a", "--yes").expect(1).text

    backup.unlink()
    assert "selected by `--namespace b`" in user.run("repair", "--yes").expect(0).text
    assert user.references("b/linked") == [ref(saved)] and user.references("a/unselected")

    user.add("b/later", ref(owner))
    advice = shlex.split(user.run("verify").expect(1).out.splitlines()[-1])
    assert advice[:5] == ["Next:", "faros-migrate", "repair", "--namespace", "b"]

    plane.api.delete("ConfigMap", "third", "b")
    assert "--accept changed-uids" in user.run("rollback", "--yes").expect(1).text
    page = user.run("rollback", "--yes", "--accept", "changed-uids", "-o", "markdown").expect(0).out
    assert "Verified" not in page and "## Checks" in page
    assert "ConfigMap b/first" in page.partition("## Left as it is")[2]
    assert user.references("b/linked") == []

    # No strip of a dead reference can be taken back.
    user.add("b/last", ref(owner))
    save(backup, user.add("a/unowned"))
    assert "backup-unmatched" in user.run("repair", "--relink", backup, "--yes").expect(1).text
    assert user.references("b/last")
    user.run("repair", "-n", "b", "--yes").expect(0)
    assert user.run("rollback", "--yes").expect(0).text.startswith("Nothing can be taken back")
