"""`explain` has an entry for each id that a report can print, and for no other."""

import ast
import re
from collections import Counter

import pytest

from faros_migrate.explaining.command import explanations
from faros_migrate.explaining.entries import all_entries
from faros_migrate.explaining.roles import all_roles
from tests.running.commands import ROOT, faros_migrate

ENTRIES = all_entries()


def names_given_to(*functions, keyword):
    """The strings that the product passes as the first argument of those, or under that keyword."""
    for path in ROOT.glob("faros_migrate/**/*.py"):
        for call in ast.walk(ast.parse(path.read_text())):
            if isinstance(call, ast.Call) and ast.unparse(call.func).rpartition(".")[2] in functions:
                given = [*call.args[:1], *(each.value for each in call.keywords if each.arg == keyword)]
                yield from (each.value for each in given if isinstance(each, ast.Constant))


def explained(*ids):
    return " ".join(" ".join(explanations(ids, 80)).split())


def test_each_id_has_an_entry():
    assert set(all_roles()) - {role for entry in ENTRIES for role in entry.roles} == set()
    # A Notice that is made directly passes by the Literal types.
    assert set(names_given_to("Notice", keyword="id")) <= {entry.id for entry in ENTRIES}


def test_the_checks_of_the_verifications_are_those_that_have_entries():
    # `replace` renames a check.
    made = set(names_given_to("judge", "Check", "replace", keyword="name"))
    described = {entry.id for entry in ENTRIES if entry.is_check}
    assert described - made == set()
    assert set(names_given_to("judge", "Check", keyword="name")) - described == set()


def test_each_entry_has_an_id_and_is_its_only_one():
    assert [entry.id for entry in ENTRIES if not entry.roles and not entry.is_check] == []
    assert [key for key, times in Counter((e.id, e.only_of) for e in ENTRIES).items() if times > 1] == []


def test_each_entry_begins_with_a_short_sentence_and_says_what_to_do():
    assert [entry.id for entry in ENTRIES if len(entry.summary.split()) > 12 or not entry.remedy] == []


def test_entries_name_only_ids_that_accept_takes():
    taken = {role.id for role in all_roles() if "--accept {id}" in role.sentence}
    text = " ".join(f"{entry.found} {entry.why} {entry.remedy}" for entry in ENTRIES)
    assert set(re.findall(r"--accept ([\w-]+)", text)) - taken == set()


@pytest.mark.parametrize(
    ("id", "said"),
    [
        ("difference", "A blocker of `handoff` and `transfer`. `--accept difference` passes it."),
        ("secret-in-file", "A blocker of `handoff`. `--accept secret-in-file` passes it."),
        ("secret-in-file", "A blocker of `adopt`. `--accept` does not pass it."),
        ("moved-on", "It can stop a run that has begun. `--accept moved-on` passes it."),
        ("pods", "A check of a verification. `--accept changed-uids` makes it a warning."),
        ("dormant-track", "A warning of a migration. It blocks nothing."),
    ],
)
def test_it_says_for_each_command_whether_accept_passes_the_id(id, said):
    assert said in explained(id)


def test_an_id_with_two_meanings_has_both():
    rule, blocker = explained("missing-owner").split("missing-owner Tracked objects name a track")
    assert "An error of `namespacecheck`." in rule
    assert "--accept" not in rule
    assert "A blocker of a migration." in blocker


def test_it_explains_several_ids_without_a_cluster_and_suggests_one_for_a_typo(tmp_path):
    nowhere = {"KUBECONFIG": str(tmp_path / "none")}
    result = faros_migrate("explain", "hook", "contaner-stays", "uids", env=nowhere).expect(2)
    assert re.findall(r"^\S+", result.out, re.M) == ["hook", "uids"]
    assert max(map(len, result.out.splitlines())) <= 80
    assert result.err.startswith("Error: 'contaner-stays' is not an id. Near it: container-stays")


def test_with_no_id_it_lists_them_all():
    lines = faros_migrate("explain").expect(0).out.splitlines()
    assert [line.split()[0] for line in lines] == [entry.id for entry in ENTRIES]
