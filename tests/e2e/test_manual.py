"""Every example in the manual runs as it is written, and prints what its page shows."""

import pytest

from tests.running.documents import examples
from tests.situations.manual import SITUATIONS

EXAMPLES = examples(SITUATIONS)
TYPE_CHECKED = "docs/architecture.md"
"""Its one example is a class, which test_architecture.py gives to mypy."""


@pytest.mark.parametrize("place", SITUATIONS)
def test_the_examples_work(request, place):
    with SITUATIONS[place](request.getfixturevalue) as reader:
        for example in EXAMPLES[place]:
            reader.follow(example)


def test_each_example_has_a_situation():
    assert EXAMPLES.keys() - SITUATIONS.keys() == {TYPE_CHECKED}
    assert [example.language for example in EXAMPLES[TYPE_CHECKED]] == ["python"]
