"""What `preview` prints, and the kubectl command in the pause of a transfer."""

import shlex

import msgspec
import pytest

from faros_migrate.changes.preview import page
from faros_migrate.changes.preview.verdicts import Controlled, Preview, Previewed
from faros_migrate.manifests.differences import Change
from faros_migrate.reports.output import Output, Report
from faros_migrate.tools.holds import OwnerId
from faros_migrate.tools.records import Records
from namespacecheck.objects import ObjectId
from namespacecheck.text import shell
from tests.sandbox.manifests import cluster_role, config_map


def preview_of(*objects):
    return Preview(source="here", owner="helm:pay/api", complete=True, gaps=[], notes=[], objects=[*objects])


def entry(manifest, verdict="adopts", **more):
    return Previewed(object=ObjectId.of(manifest), verdict=verdict, changes_owner=True, **more)


def printed(capsys, preview, **options):
    Output(**options).show(Report(preview, page.page, beside={"transfer": []}))
    return capsys.readouterr().out


def test_one_command_moves_the_objects_of_every_namespace():
    manifests = config_map("far", "a"), config_map("pay", "a"), config_map("pay", "b"), cluster_role("c")
    preview = preview_of(*map(entry, manifests), entry(config_map("pay", "new"), "creates"))

    def objects(namespace):
        (command,) = page.transfer_commands(preview, ["--manifests", "all.yaml"], namespace, shell)
        return " ".join(shlex.split(command)[1:-4]).replace(".rbac.authorization.k8s.io", "")

    assert objects("") == "configmap/far/a configmap/a configmap/b clusterrole/c -n pay"
    assert objects("far") == "configmap/a configmap/pay/a configmap/pay/b clusterrole/c -n far"
    assert page.transfer_commands(preview_of(), ["--manifests", "all.yaml"], "", shell) == []


def test_a_page_of_300_objects_is_short_but_names_every_deletion(capsys):
    changed = {"changes": [Change("data.level", "debug", "info")]}
    changed |= {"controlled": [Controlled("data.level", "field manager tuner")]}
    adopted = [entry(config_map("pay", f"kept-{at}"), **changed) for at in range(270)]
    dropped = [entry(config_map("pay", f"gone-{at}"), "deletes") for at in range(30)]
    dropped = [msgspec.structs.replace(each, changes_owner=False) for each in dropped]
    page = printed(capsys, preview_of(*adopted, *dropped))
    assert len(page.splitlines()) < 160
    assert page.count("deletes ConfigMap pay/gone-") == 30 and "245 more objects (add --all)" in page
    whole = printed(capsys, preview_of(*adopted, *dropped), unfolded=True)
    assert whole.count("adopts ConfigMap pay/kept-") == 270 and "--all" not in whole


def test_a_change_within_a_hidden_value_does_not_look_like_none(capsys):
    changes = [Change("data.url", "pg://u:***@db", "pg://u:***@db"), Change("data.level", "a", "b")]
    page = printed(capsys, preview_of(entry(config_map("pay", "a"), changes=changes)))
    assert " ".join(page.split()).count("(the hidden part differs)") == 1


def test_kubectl_is_told_to_read_a_folder_as_the_preview_did(tmp_path):
    def words():
        kubectl = Records().applier(OwnerId("kubectl"))
        return shlex.split(kubectl.how_to_add([str(tmp_path)], "", [])[-1])[2:]

    assert words() == ["-f", str(tmp_path), "--recursive"]
    (tmp_path / "kustomization.yaml").touch()
    assert words() == ["-k", str(tmp_path)]


@pytest.mark.parametrize(("objects", "fields", "length"), [(5000, 1, 10), (30, 3000, 10), (3, 3, 200_000)])
def test_a_comment_starts_with_its_verdict_and_fits_at_any_size(capsys, objects, fields, length):
    changes = [Change(f"data.{'_' * length}{at}", 1, 2) for at in range(fields)]
    entries = [
        entry(
            config_map("pay", f"é{at}"), "deletes", cause="*" * length, changes=changes, fails_on=["takeover"]
        )
        for at in range(objects)
    ]
    for unfolded in (False, True):
        comment = printed(capsys, preview_of(*entries), format="markdown", unfolded=unfolded)
        assert comment.startswith("# ❌ Applying would delete") and "pay/é0" in comment
        assert 1000 < len(comment.encode()) < 65_000 and "This is shortened" in comment
