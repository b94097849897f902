"""What a repair tells its operator, where no cluster is needed to show it."""

import pytest

from faros_migrate.operations.repair.operation import OPERATION
from faros_migrate.operations.repair.plan import Request
from faros_migrate.operations.repair.survey import plan_from_cluster
from faros_migrate.runs.session import plan_report
from namespacecheck.errors import CannotTell
from tests.running.commands import faros_migrate
from tests.unit.check_objects import make, ref
from tests.unit.test_repair_planning import DELETING, GONE, OWNER, child, planned


def page_of(plan):
    return plan_report(OPERATION, plan, ()).as_page()


def test_repoint_is_advised_only_where_it_would_keep_the_reference():
    dying, dead = make("ConfigMap", "a/dying", metadata=DELETING), ref(OWNER, uid="earlier")
    refused = [
        child(ref(dying, uid="other"), path="a/of-dying"),
        child(OWNER, dead, path="a/has-it-already"),
        child(GONE | {"name": "itself"}, path="a/itself"),
    ]
    assert planned(OWNER, dying, *refused).warnings == []
    (advice,) = planned(OWNER, dying, *refused, child(dead)).warnings
    assert (advice.id, [each.name for each in advice.objects]) == ("can-repoint", ["child"])


@pytest.mark.parametrize(
    ("backup", "namespaces", "message"),
    [
        ([OWNER, child()], [], "No object has an owner in the backup."),
        ([OWNER, child(OWNER)], ["b"], "No object in b has an owner in the backup."),
        ([OWNER, child(OWNER), child(GONE, path="b/absent")], ["b"], "No object in b that has an owner"),
    ],
    ids=["made-after-the-restore", "of-another-namespace", "not-restored"],
)
def test_a_backup_that_does_not_fit_the_selection_is_not_taken_for_nothing_to_do(backup, namespaces, message):
    plan = planned(OWNER, child(), backup=backup, namespaces=namespaces)
    (blocker,) = plan.blockers
    assert blocker.id == "backup-unmatched" and blocker.message.startswith(message)
    assert "needs repair" not in plan.reason


def test_the_wrong_backup_does_not_get_stripped_what_the_right_one_would_relink():
    plan = planned(OWNER, child(ref(OWNER, uid="earlier")), backup=[child(GONE, path="b/other")])
    assert page_of(plan).verdict.startswith("Blocked")


def test_a_file_that_is_no_backup_does_not_get_the_advice_to_dump_the_cluster_now(tmp_path):
    (tmp_path / "table.txt").write_text("NAME DATA AGE\nweb 1 3d\n")
    with pytest.raises(CannotTell) as raised:
        plan_from_cluster(None, Request(relink=str(tmp_path / "table.txt")), "kube-system")
    advice = " ".join(raised.value.__notes__)
    assert "before the references were lost" in advice and "Dump the kinds" not in advice


@pytest.mark.parametrize(("path", "cause"), [("", "it is empty"), ("-", "save it to a file")])
def test_relink_takes_neither_an_empty_path_nor_stdin(tmp_path, path, cause):
    assert cause in faros_migrate("repair", "--relink", path, cwd=tmp_path).expect(2).text


def test_the_plan_of_a_relink_says_that_the_object_will_go_with_its_owner():
    page = page_of(planned(OWNER, child(), backup=[OWNER, child(OWNER)]))
    assert [figure.label for figure in page.figures] == ["Changes", "Gets an owner"]
    assert "deletes the object too" in page.figures[-1].detail


def test_many_strips_hide_neither_a_workload_nor_an_object_that_gets_an_owner():
    orphans = [child(GONE, path=f"a/orphan-{number}") for number in range(400)]
    repointed = child(ref(OWNER, uid="earlier"), path="a/zebra")
    document = plan_report(OPERATION, planned(OWNER, *orphans, repointed, repoint=True), ()).document()
    last = document["repairs"][0]
    document["repairs"].append(last | {"object": last["object"] | {"kind": "Pod"}})
    (section,) = (each for each in OPERATION.outline(document).overview if each.title == "Repairs")
    assert [line.split(":")[0] for line in section.blocks[0].items[:2]] == [
        "Pod a/orphan-0",
        "ConfigMap a/zebra",
    ]


def test_a_result_names_the_selection_for_which_it_holds():
    plan = planned(OWNER, child(GONE), namespaces=["b"], rules=["missing-owner"])
    assert plan.reason.endswith("among those selected by `--namespace b --rule missing-owner`.")


def test_status_with_no_run_does_not_assume_a_migration(tmp_path):
    text = faros_migrate("status", cwd=tmp_path).expect(0).text
    assert text.startswith("No run has begun") and "--state-dir" in text
