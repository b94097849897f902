"""A repair that is killed at any write loses nothing, whether it is then resumed or rolled back."""

import pytest

from tests.chaos import killing
from tests.e2e.check_cluster import report
from tests.running.operating import lock_of
from tests.situations.repairing import Repairer, controlled_by
from tests.unit.check_objects import ref, save

WRITES, ROLLBACK_WRITES = 5, 4


def pytest_generate_tests(metafunc):
    if "case" in metafunc.fixturenames:
        writes = ROLLBACK_WRITES if "killed_rollback" in metafunc.definition.name else WRITES
        killing.parametrize(metafunc, {"repair": writes}, sample=1)


class Case(Repairer):
    """Until its owner's stray child is stripped, a reference to that owner would put `restored` at risk."""

    def __init__(self, plane, folder):
        super().__init__(plane, folder)
        self.namespaces("a", "b")
        self.owner = self.add("a/owner")
        self.add("b/stray", controlled_by(self.owner))
        self.add("a/moved", ref(self.add("a/other"), apiVersion="v9"))
        saved = self.add("a/restored")
        saved["metadata"]["ownerReferences"] = [controlled_by(self.owner)]
        self.words = ("repair", "--relink", save(folder / "backup.json", self.owner, saved), "--yes")
        self.before = self.uids()

    def assert_nothing_is_lost(self):
        assert self.uids() == self.before
        assert lock_of(self) is None

    def assert_only_the_stray_may_be_endangered(self):
        code = 1 if self.references("b/stray") or self.references("a/moved")[0]["apiVersion"] == "v9" else 0
        collector = report(self.plane, "--all-resources", code=code)["collector"]
        assert {each["name"] for each in collector["deleted"] + collector["atRisk"]} <= {"stray"}

    def assert_rolls_back(self):
        self.run("rollback", "--yes").expect(0)
        assert (self.references("a/restored"), self.references("a/moved")[0]["apiVersion"]) == ([], "v9")
        self.assert_nothing_is_lost()


@pytest.fixture
def user(plane_of, tmp_path):
    return Case(plane_of("1.17.5", collector=False), tmp_path)


def test_every_write_has_its_kill_points(user):
    runs = [user.intercepted(*words) for words in (user.words, ("rollback", "--yes"))]
    assert [result.code for result, _ in runs] == [0, 0]
    counted = [len(killing.distinct(each for each in requests if each.is_write)) for _, requests in runs]
    assert counted == [WRITES, ROLLBACK_WRITES]


def test_a_killed_repair_resumes(user, case, number, moment):
    killing.kill_at(user, user.words, number, moment)
    user.assert_only_the_stray_may_be_endangered()
    user.run(*user.words).expect(0)
    assert user.references("a/restored") == [controlled_by(user.owner)]
    assert user.references("a/moved")[0]["apiVersion"] == "v1"
    user.plane.start_controllers()
    user.assert_nothing_is_lost()


def test_a_killed_repair_rolls_back(user, case, number, moment):
    killing.kill_at(user, user.words, number, moment)
    stray = user.references("b/stray")
    user.assert_rolls_back()
    assert user.references("b/stray") == stray


def test_a_killed_rollback_resumes(user, case, number, moment):
    user.run(*user.words).expect(0)
    killing.kill_at(user, ("rollback", "--yes"), number, moment)
    user.assert_rolls_back()
    assert user.references("b/stray") == []
