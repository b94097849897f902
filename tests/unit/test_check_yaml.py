import random
import tracemalloc

import pytest
import yaml

from namespacecheck.formats import yaml_data
from namespacecheck.formats.yaml_report import write_yaml

WORDS = [
    *["", " ", "a", "y", "No", "NULL", "on", "~", "<<", "=", "1.20", "1234e56", "0644", "1:30", "2024-01-01"],
    *["- ", ": ", ":", " #", "'", '"', "\\", "\n", "\t", "\r", "*", "&", "!", "[", "{", ",", "---", "?", "%"],
    *["\x00", "\x1b", "\x7f", "\x85", "\xa0", "\u2028", "\u202e", "\ufeff", "é", "😀", "k" * 1100],
    "12345678-1234-1234-1234-123456789012",
]


def data(chance, depth=0):
    def text():
        return "".join(chance.choices(WORDS, k=chance.choice([1, 1, 2, 3])))

    shape, size = chance.randrange(4 if depth < 4 else 2), range(chance.randrange(5))
    if shape == 2:
        return {text(): data(chance, depth + 1) for _ in size}
    if shape == 3:
        return [data(chance, depth + 1) for _ in size]
    return text() if shape else chance.choice([None, True, False, 0, -7, 0.0, 1.5, 1e-9, 1e30])


@pytest.mark.parametrize("seed", range(5))
def test_any_data_reads_back_the_same_in_python_and_as_kubernetes_reads_it(seed):
    chance = random.Random(seed)
    for _ in range(200):
        value, parts = data(chance), []
        write_yaml(value, parts.append)
        text = "".join(parts)
        assert text.replace("\n", "").isprintable()
        assert [yaml.load(text, yaml.CSafeLoader)] == list(yaml_data.documents(text)) == [value]


def test_a_long_report_is_never_held_whole():
    report, sizes = {"findings": [{"message": "word " * 20, "rule": "a"}] * 30_000}, []
    tracemalloc.start()
    write_yaml(report, lambda text: sizes.append(len(text)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < sum(sizes)
