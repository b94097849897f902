"""Dumps and manifests are read, and YAML is written, with the values that the real kubectl gives them."""

import json
import os
import subprocess

import pytest

from faros_migrate.manifests import dialects
from namespacecheck.formats import yaml_data
from namespacecheck.formats.output import to_yaml
from tests.running import commands
from tests.sandbox import binaries

SCALARS = """
0644 0o644 0O7 -0644 +0644 00 08 089.5 0x1F -0x1f 0X_f 0b101 -0b11 0b2 0xg 1_000 _1 1_ 1__0.5 +12 -0 1.0
1. .5 -.5 ._5 1e3 1E-3 1234e56 1e999 12e 1.2.3 1:30 190:20:30 9223372036854775807 -9223372036854775808
99999999999999999999 0xffffffffffffffffff y Y n N yes Yes YES yEs no No on ON off Off true True TRUE tRUE
false ~ null Null NULL nULL = << + . .iNF .Nan 2024-01-02 2024-01-02T03:04:05Z 2024-1-2 100m 1Gi 50% ٣
""".split()  # noqa: SIM905
OTHERS = ["", "'0644'", '"yes"', "!!str 0644", "!!int '7'", "!!float 1", "!!binary aGk=", "!own 12"]
HEAD = "apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: thing}\n"
MANIFEST = f"""{HEAD}spec:
  keys: {{on: a, n: b, 0644: c, 1.10: d, 1e3: e, "yes": f, 2024-01-02: g, "<<": h}}
  first: &first {{a: 1, b: 1}}
  second: &second {{b: 2, c: 2}}
  merged: {{a: 0, <<: [*first, *second], c: 3}}
  values:
""" + "".join(f"  - {text}\n" for text in SCALARS + OTHERS)


def as_kubectl_reads(text):
    kubectl = binaries.kubernetes("1.34.3") / "kubectl"
    command = [kubectl, "--kubeconfig", os.devnull, "label", "--local", "-f", "-", "a=b", "-o", "json"]
    return json.loads(subprocess.run(command, input=text.encode(), stdout=subprocess.PIPE, check=True).stdout)


def test_a_dump_and_a_manifest_have_the_values_that_kubectl_reads():
    expected = as_kubectl_reads(MANIFEST)["spec"]
    assert expected["values"][0] == 420
    for (document,) in (yaml_data.documents(MANIFEST), dialects.documents(MANIFEST)):
        assert document["spec"] == expected
        booleans = [
            [type(value) is bool for value in spec["values"]] for spec in (document["spec"], expected)
        ]
        assert booleans[0] == booleans[1]


def test_kubectl_reads_written_text_as_the_same_text():
    spec = {text: text for text in [*SCALARS, "", ".inf", "1_0e_3"]} | {"numbers": [1, 0.5, True, None]}
    assert as_kubectl_reads(HEAD + to_yaml({"spec": spec}))["spec"] == spec


def test_kustomize_keeps_yes_as_text_and_a_key_above_a_merge():
    text = "base: &base {a: 1}\nown: {a: 0, <<: *base, on: yes, mode: 0644}\n"
    assert dialects.documents(text, dialects.KUSTOMIZE)[0]["own"] == {"a": 0, "on": "yes", "mode": 420}


@pytest.mark.parametrize("value", [".inf", ".nan", "{~: a}", "{[a]: b}", "!!binary a", "{<<: 1}"])
def test_what_json_cannot_hold_is_refused_with_its_line(value):
    with pytest.raises(dialects.Unreadable, match="at line 4"):
        dialects.documents(f"{HEAD}spec: {value}\n")


def test_without_libyaml_a_command_says_what_to_install(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['yaml._yaml'] = None\n")
    env = {"PYTHONPATH": f"{tmp_path}{os.pathsep}{commands.ROOT}"}
    for command in (["namespacecheck", "-"], ["faros-migrate", "owners", "--from", "-"]):
        assert "built without libyaml" in commands.run(*command, stdin=HEAD.encode(), env=env).expect(2).text
