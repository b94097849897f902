"""A long list is searched and printed in pieces, which must not show."""

import json

import pytest

from faros_migrate.reports.masking import masked_document
from namespacecheck.formats.output import print_data


@pytest.mark.parametrize("length", [0, 1, 2000, 2001, 4000, 4001])
def test_json_is_the_same_whatever_the_length_of_its_lists(capsys, length):
    items = [{"name": f"n{number}", "within": [[], {"é": "\n  ]\n}"}]} for number in range(length)]
    document = {"first": items, 'a "key"\n': {}, "last": list(range(length))}
    print_data(document, "json")
    assert capsys.readouterr().out.splitlines() == json.dumps(document, indent=2).splitlines()


def test_a_secret_at_the_end_of_a_long_list_is_masked():
    objects = [*[{"name": "plain"}] * 4000, {"env": [{"name": "A", "value": "hunter2"}]}]
    assert "hunter2" not in json.dumps(masked_document({"objects": objects}))
