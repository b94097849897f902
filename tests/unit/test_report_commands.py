"""A command in a report can be pasted, and plans say what a night shift needs to know."""

import html
import re

import pytest
from markdown_it import MarkdownIt

from faros_migrate.runs.verification import Check
from tests.running import commands
from tests.running.commands import CAPTURES

from . import report_records as records
from .report_records import shown

SHORT = "faros-migrate rollback --run 12"
LONG = "kubectl --context prod-eu-1 delete gittrackobject -n faros-system statefulset-faros --cascade=false"


def results(sentence):
    notice = records.notice("team")
    notice.message = notice.remedy = sentence
    return [
        records.migration(blockers=[notice]),
        records.migration(reason=sentence),
        records.verification(ok=False, checks=[Check(name="owned", ok=False, message=sentence)]),
    ]


@pytest.mark.parametrize("command", [SHORT, LONG])
def test_wherever_a_command_falls_in_a_sentence_a_terminal_keeps_it_on_one_line(command):
    for words_before in range(0, 24, 3):
        sentence = f"First {'wait ' * words_before}and run `{command}`. Then `plan -v` again."
        for result in results(sentence):
            lines = shown(result, "table").splitlines()
            assert sum(command in line for line in lines) == " ".join(lines).count("First") > 0
            assert all(line.strip() == LONG for line in lines if len(line) > 80)
            assert "Then `plan -v` again." in " ".join(" ".join(lines).split())
            assert not any("xx" in line for line in lines)


@pytest.mark.parametrize("output_format", ["html", "markdown"])
def test_markup_shows_a_command_as_code(output_format):
    command = 'kubectl patch gittrack a -p \'{"x":"<b>*"}\''
    for result in results(f"Run `{command}` and then `plan`."):
        out = shown(result, output_format)
        page = out if output_format == "html" else MarkdownIt("commonmark").enable("table").render(out)
        assert command in map(
            html.unescape, re.findall("Run <code>(.*?)</code> and then <code>plan</code>", page)
        )
        assert "`" not in page


def test_plan_says_why_namespacecheck_counts_more_objects_at_risk():
    dumps = CAPTURES / "multi-namespace" / "before"
    assert "Up to 18 objects could be deleted" in commands.namespacecheck(dumps).text
    plan = commands.faros_migrate("plan", "--from", dumps).text
    assert (
        "At risk today 9 objects. Kubernetes can delete them, and their workloads: about 18 in all." in plan
    )
    plan = commands.faros_migrate("plan", "--from", dumps, "--all").text
    assert "`namespacecheck` counts those too where it reads them: about 18 in all." in plan
