"""What the commands do when their output has nowhere to go."""

import os
import subprocess

import pytest

from tests.running import commands

BEFORE, AFTER = (commands.CAPTURES / "single-namespace" / name for name in ("before", "after"))
PLAN = ["faros-migrate", "plan", "--from", BEFORE]


def redirected(redirection, program, *args, stdout=subprocess.PIPE):
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", commands.BIN / program, *args]
    done = subprocess.run(
        command, env=commands.environment(), stdout=stdout, stderr=subprocess.PIPE, timeout=60
    )
    return commands.Result(done.returncode, (done.stdout or b"").decode(), done.stderr.decode())


@pytest.mark.parametrize(
    ("redirection", "reason", "words", "code"),
    [
        (">/dev/full", "No space left on device", ["namespacecheck", AFTER], 0),
        (">/dev/full", "No space left on device", [*PLAN, "-o", "json"], 0),
        (">&-", "it is closed", ["namespacecheck", BEFORE], 1),
        (">&- <&-", "it is closed", PLAN, 0),
        (">&-", "it is closed", ["faros-migrate", "--help"], 0),
    ],
)
def test_output_that_is_lost_gives_exit_2_and_the_reason(redirection, reason, words, code):
    assert redirected(redirection, *words).expect(2).text == (
        f"Error: Cannot write to standard output: {reason}. "
        f"Only the output was lost. The command itself ended with exit code {code}."
    )


@pytest.mark.parametrize("redirection", ["2>/dev/full", "2>&-"])
def test_a_lost_error_message_keeps_its_exit_code(redirection):
    assert redirected(redirection, "namespacecheck", BEFORE / "absent").expect(2).out == ""


def test_a_pipe_that_does_not_block_gets_the_whole_output():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with subprocess.Popen(["wc", "-c"], stdin=reader, stdout=subprocess.PIPE) as counter:
        os.close(reader)
        result = redirected("", "namespacecheck", AFTER, "--jq", '"x" * 3000000', stdout=writer)
        os.close(writer)
        assert (int(counter.stdout.read()), result.code) == (3_000_001, 0)


def test_text_that_the_locale_lacks_is_spelled_out():
    result = commands.namespacecheck(AFTER, "--jq", '"Ł"', env={"PYTHONIOENCODING": "latin-1"})
    assert result.expect(0).out == "\\u0141\n"
