"""What docs/architecture.md promises to someone who adds a step or an operation."""

import os
import re
import subprocess
from collections import Counter

import pytest

from faros_migrate.operations import NAMES, all_operations, find_operation
from faros_migrate.runs.step import step_classes
from tests.running.commands import BIN, ROOT

EXAMPLE = re.search(r"```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.S)[1]
MISTAKES = """
from faros_migrate.operations.migrate.notices import blocker
from faros_migrate.runs.operation import Operation

class Idle(Step, tag="idle", kw_only=True):
    def run(self, context: Context) -> str:
        return ""

class Unfinished(Operation):
    pass

LabelNamespace(summary="", namespace="shop")
Idle(summary="")
Unfinished()
blocker("autoscalr", "", [], "")
"""


def test_mypy_takes_the_example_and_finds_a_missing_method_and_a_mistyped_id(tmp_path):
    (tmp_path / "example.py").write_text(EXAMPLE + MISTAKES)
    command = [BIN / "mypy", "--no-error-summary", tmp_path / "example.py"]
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | {"MYPYPATH": str(ROOT)}, capture_output=True, text=True
    )
    idle, unfinished, mistyped = (line for line in done.stdout.splitlines() if ": error: " in line)
    assert '"Idle" with abstract attributes "permissions" and "writes"' in idle
    assert 'abstract class "Unfinished"' in unfinished
    assert "Literal['autoscalr']" in mistyped


def test_no_two_steps_are_stored_under_one_name():
    all_operations()
    names = Counter(kind.__struct_config__.tag for kind in step_classes())
    assert names["strip"] == 1 and names.most_common(1)[0][1] == 1


@pytest.mark.parametrize("name", NAMES)
def test_an_operation_is_found_by_the_name_in_its_plans(name):
    assert find_operation(name).plan_type.__struct_config__.tag == name
