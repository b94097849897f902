"""A rollback that is given up leaves an unfinished migration open, and `status` says so."""

import shutil

from faros_migrate.engine.journal import Journal
from faros_migrate.engine.runner import abandon
from faros_migrate.engine.shelf import Folder
from tests.running.commands import faros_migrate
from tests.situations.released import FORMAT_1


def cut_before(run, text):
    path = run / "journal.jsonl"
    journal = path.read_text().replace('"at":"2026-', '"at":"2020-')  # Before whatever the clock says now.
    path.write_text(journal[: journal.rindex("\n", 0, journal.index(text)) + 1])
    return Journal(Folder(run))


def test_status_is_that_of_the_migration_until_it_is_finished(tmp_path):
    state = shutil.copytree(FORMAT_1 / "migration-rolled-back/state", tmp_path / "faros-migration")
    migration = cut_before(state / "runs/0001", '"event":"done","step":"await-adoption"')
    rollback = cut_before(state / "runs/0002", '"event":"done","step":"strip"')
    abandon(rollback, "A webhook refused.")

    def status(code):
        return faros_migrate("status", "-o", "json", cwd=tmp_path).expect(code).json

    found = status(1)
    assert (found["run"], found["state"], found["next"]) == (1, "interrupted", "faros-migrate apply")
    assert "Its rollback, run 2, was given up: A webhook refused." in found["message"]
    assert found["farosDown"], "the rollback was the last to scale it"

    migration.append("finished")
    found = status(0)
    assert (found["run"], found["state"], found["next"]) == (1, "done", "faros-migrate verify")
