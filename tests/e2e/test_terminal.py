"""How the commands behave on a terminal, without one, and under a shell or kubectl."""

import os
import re
import shlex
import subprocess

import pytest

from faros_migrate.cli import command
from namespacecheck.version import __version__
from tests.running import commands, pseudo_terminal
from tests.running.commands import CAPTURES
from tests.running.operating import real_writes
from tests.sandbox import binaries, scenarios
from tests.sandbox.control_plane import DEFAULT_VERSION

DUMPS = CAPTURES / "single-namespace" / "before"
REPORTS = [("faros-migrate", "plan", "--from", DUMPS), ("namespacecheck", DUMPS)]
HELPS = [("namespacecheck",), ("faros-migrate",), *(("faros-migrate", name) for name in command.commands)]
COLOUR = re.compile(r"\x1b\[(?:\d+;)*(?:[34]\d|9\d)[;m]")


def on_path(*words):
    environment = commands.environment(PATH=f"{commands.BIN}:{os.environ['PATH']}")
    return subprocess.run(words, env=environment, capture_output=True, text=True, check=True).stdout


def test_apply_asks_on_a_terminal_and_refuses_without_one(operator):
    cluster = scenarios.build(operator.cluster, "single-namespace")
    where = f"context sandbox at {cluster.plane.url}"

    def answering(answer):
        words = ("faros-migrate", "apply", "--kubeconfig", cluster.kubeconfig)
        return pseudo_terminal.run(*words, answer=answer, cwd=operator.folder)

    # A pipe that stays open is what would make a question hang.
    silent, held_open = os.pipe()
    refusal = operator.run("apply", stdin=silent).expect(2)
    os.close(silent)
    os.close(held_open)
    assert where in refusal.err
    assert "--yes" in refusal.err
    declined = pseudo_terminal.screen(answering("").expect(1).out)
    (question,) = (at for at, line in enumerate(declined) if f"{where}? [y/N]" in line)
    above = " ".join(" ".join(declined[question - 20 : question]).split())
    assert re.search(
        r"Ready to apply: single-namespace migration At risk today \d+ objects.*down for About", above
    )
    assert not real_writes(cluster)

    received = answering("y").expect(0).out
    lines = pseudo_terminal.screen(received.rstrip())
    assert lines[0] == "Ready to apply: single-namespace migration"
    assert "Verified: 7 checks passed" in lines
    assert len(lines) <= 45
    assert [line for line in lines if len(line) > 80 and "[y/N]" not in line] == []
    assert "━" in received
    assert not any("━" in line for line in lines)


def test_with_no_terminal_progress_is_timestamped_lines_on_stderr(operator):
    scenarios.build(operator.cluster, "cluster-scoped-only")
    result = operator.migrate("-o", "json")
    assert result.json["state"] == "done"
    assert all(re.match(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ [ -~]+$", line) for line in result.err.splitlines())
    assert re.search(r"strip: \d of 3 stripped", result.err)


def test_a_reader_that_leaves_does_not_stop_a_migration(operator):
    scenarios.build(operator.cluster, "not-impacted")
    with operator.start("apply", "--yes", "--all") as process:
        assert process.stdout.readline().startswith(b"Ready to apply")
        assert b"preflight" in process.stderr.readline()
        process.stdout.close()
        process.stderr.close()
    assert operator.run("status", "--jq", ".state").expect(0).out == "done\n"


@pytest.mark.parametrize(
    "words", [*REPORTS, (*REPORTS[0], "-o", "html"), (*REPORTS[0], "-o", "json")], ids=lambda words: words[0]
)
def test_a_closed_pipe_is_met_with_silence_and_keeps_the_exit_code(words):
    with commands.start(*words) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == (1 if words[0] == "namespacecheck" else 0)


@pytest.mark.parametrize("words", REPORTS, ids=lambda words: words[0])
def test_colour_needs_a_terminal_and_yields_to_no_color(words):
    assert COLOUR.search(pseudo_terminal.run(*words).out)
    uncoloured = pseudo_terminal.run(*words, NO_COLOR="1").out
    assert "GitTrack" in uncoloured
    assert not COLOUR.search(uncoloured)


@pytest.mark.parametrize("words", HELPS, ids=" ".join)
def test_each_help_fits_80_columns_and_has_an_example_of_its_own_flags(words):
    manual, _, examples = commands.run(*words, "--help").expect(0).out.partition("  Example")
    assert max(map(len, (manual + examples).splitlines())) <= 80
    own = [line for line in examples.splitlines() if line.strip().startswith(" ".join(words))]
    assert own
    if words != ("faros-migrate",):
        typed = (word for line in own for word in shlex.split(line.partition(" -- ")[0]))
        flags = {word for word in typed if word.startswith("-") and word != "-"}
        assert flags <= set(re.findall(r"-[\w-]+", manual))


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("faros-migrate ro", "rollback"),
        ("faros-migrate apply --dry", "--dry-run"),
        ("faros-migrate plan -o ht", "html"),
        ("namespacecheck --all-", "--all-resources"),
    ],
)
def test_bash_completes_commands_flags_and_values(typed, offered):
    program, *rest = typed.split()
    name = program.replace("-", "_")
    script = f"""
        eval "$(_{name.upper()}_COMPLETE=bash_source {program})"
        COMP_WORDS=({typed}) COMP_CWORD={len(rest)}
        _{name}_completion {program}
        echo "${{COMPREPLY[@]}}"
    """
    assert on_path("bash", "-c", script) == f"{offered}\n"


@pytest.mark.parametrize("name", ["faros-migrate", "namespacecheck"])
def test_kubectl_finds_each_command_as_a_plugin(name):
    kubectl = binaries.kubernetes(DEFAULT_VERSION) / "kubectl"
    assert on_path(kubectl, name, "--version") == f"{name}, version {__version__}\n"
