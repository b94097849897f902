"""`repair` for a user who has its role, or less, under OwnerReferencesPermissionEnforcement."""

import pytest

from tests.e2e.test_roles import LIMITED, refusals, role
from tests.running.operating import real_writes
from tests.sandbox import manifests
from tests.sandbox.api import wait_for
from tests.sandbox.proxy import Reply
from tests.situations.repairing import Repairer, controlled_by, patched
from tests.unit.check_objects import ref


@pytest.fixture
def user(plane_of, tmp_path):
    plane = plane_of("1.17.5", collector=False)
    user = Repairer(plane, tmp_path, plane.kubeconfig_for("limited"))
    user.namespaces("a", "b")
    return user


def grant(user, rules, verb, resource):
    """Returns once the user may do that."""
    name = f"{verb}-{len(rules)}"
    user.api.create(manifests.cluster_role(name, rules))
    user.api.create(manifests.cluster_role_binding(name, subject=LIMITED))
    resource, _, subresource = resource.partition("/")
    asked = {"verb": verb, "resource": resource, "subresource": subresource}
    review = {"spec": {"user": "limited", "resourceAttributes": asked}}
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    wait_for(lambda: user.api.request("POST", path, review)["status"]["allowed"], f"the right to {verb}")


def test_a_missing_permission_is_found_before_the_first_write_and_the_role_has_them_all(user, tmp_path):
    owner = user.add("a/owner")
    user.add("b/stray", owner)
    user.add("a/child")
    backup = tmp_path / "backup.yaml"
    user.api.patch("ConfigMap", "child", "a", {"metadata": {"ownerReferences": [controlled_by(owner)]}})
    backup.write_text(user.plane.kubectl("get", "configmaps", "-n", "a", "-o", "yaml"))
    user.api.patch("ConfigMap", "child", "a", {"metadata": {"ownerReferences": None}})
    rules = role("faros-migrate-repair")["rules"]
    for_the_plugin = [rule for rule in rules if rule["verbs"] in (["delete"], ["update"])]
    grant(user, [rule for rule in rules if rule not in for_the_plugin], "patch", "configmaps")

    (blocker,) = user.repair("--relink", backup, "--yes", code=1)["blockers"]
    lacking = "delete configmaps in a, delete configmaps in b, update configmaps/finalizers in a"
    assert (blocker["id"], blocker["message"]) == ("missing-permission", f"You may not: {lacking}.")
    assert not real_writes(user, "limited")

    grant(user, for_the_plugin, "update", "configmaps/finalizers")
    assert user.repair("--relink", backup, "--yes")["verification"]["ok"]
    assert user.references("a/child") == [controlled_by(owner)]
    user.run("rollback", "--yes").expect(0)
    assert not user.references("a/child")
    assert not refusals(user)


def test_what_cannot_be_seen_is_left_alone_and_a_refused_patch_can_be_passed(user):
    operator = Repairer(user.plane, user.folder)
    secret = user.api.create(manifests.secret("a", "hidden"))
    for name in ("stray", "guarded"):
        user.add(f"b/{name}", user.add(f"a/owner-of-{name}"))
    user.add("a/unverified", ref(secret, uid="earlier"))
    user.add("a/unserved", ref(secret, apiVersion="v9"))

    def refuse(request):
        denied = "/secrets" in request.path or (request.is_write and request.path.endswith("/guarded"))
        return Reply(403) if denied else None

    result, requests = operator.intercepted("repair", "--yes", before=refuse)
    assert "refused the patch of 1 object" in result.expect(1).text
    assert sorted(patched(requests)) == ["guarded", "stray"]
    result, _ = operator.intercepted("repair", "--yes", "--accept", "unrepaired", "-o", "json", before=refuse)
    status = result.expect(2).json
    assert (status["state"], status["verification"]["complete"]) == ("done", False)
    result, _ = operator.intercepted("repair", "--yes", "-n", "default", before=refuse)
    assert result.expect(2).out.startswith("Incomplete")
    assert user.references("a/unverified") and user.references("a/unserved")
