"""A run goes on when nobody reads what it prints."""

from tests.running.operating import UNATTENDED, lock_of
from tests.sandbox import scenarios


def test_a_migration_piped_to_a_reader_that_leaves_runs_to_its_end(operator):
    uids = scenarios.build(operator.cluster, "cluster-scoped-only").uids()
    with operator.start("apply", *UNATTENDED, "--all") as process:
        assert any(b"strip" in line for line in process.stderr)
        process.stdout.close()
        process.stderr.close()
    assert process.returncode == 0
    assert operator.run("status", "--jq", ".state").expect(0).out == "done\n"
    assert (operator.cluster.uids(), lock_of(operator.cluster)) == (uids, None)
