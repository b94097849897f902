"""What --help and an error look like."""

import re
import shlex

import click
import pytest

from faros_migrate import cli
from faros_migrate.cli.help_page import SPELLINGS
from faros_migrate.tools.registry import TOOLS, parse_owner
from tests.running import commands, pseudo_terminal
from tests.running.reference import COMMANDS


def help_of(command):
    return command.get_help(command.context_class(command, info_name="it", terminal_width=78))


def headings(command):
    return re.findall(r"^(\w.*):$", help_of(command), re.M)


def test_the_commands_are_grouped_by_job_with_the_faros_upgrade_first():
    jobs = re.findall(r"^(\w.*):\n((?:  [a-z]+  +[A-Z].*\.\n)+)", help_of(cli.command), re.M)
    listed = [[line.split()[0] for line in rows.splitlines()] for _, rows in jobs]
    assert jobs[0][0].startswith("Upgrade Faros") and listed[0][:2] == ["plan", "apply"]
    assert len(listed) > 2
    assert sorted(name for job in listed for name in job) == sorted(cli.command.commands)


def test_a_commands_own_flags_come_first():
    assert headings(COMMANDS["transfer"]) == [
        *("Spelling", "Options", "A chart", "Running", "Output", "Connection")
    ]


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - {"explain"}))
def test_output_and_connection_come_last_and_no_flag_is_lost_or_broken(name):
    command, text = COMMANDS[name], help_of(COMMANDS[name])
    assert headings(command)[-2:] == ["Output", "Connection"]
    flags = {flag for option in command.params for flag in option.opts if flag.startswith("--")}
    assert flags <= set(re.findall(r"--[\w-]+", text))
    assert text.isascii() and not re.search(r"\w-$", text, re.M)


@pytest.mark.parametrize("name", ["owners", "preview", "transfer", "adopt"])
def test_the_help_spells_objects_and_owners(name):
    assert re.search(r"^Spelling:\n  OBJECT  .*\n(   .*\n)*  OWNER  ", help_of(COMMANDS[name]), re.M)


def test_the_spelling_fits_each_tool_that_can_be_given_objects():
    spelled = re.findall(r"[\w-]+:[A-Z/]+|kubectl", SPELLINGS["OWNER"])
    tools = {parse_owner(owner.lower()).tool for owner in spelled}
    assert tools >= {name for name, tool in TOOLS.items() if tool.applier}


@pytest.mark.parametrize("command", [cli.command, *COMMANDS.values()], ids=lambda command: command.name)
def test_each_example_parses(command):
    examples = re.findall(r"^  (?:faros-migrate )?((?<=migrate ).*|namespacecheck.*)", command.epilog, re.M)
    assert examples
    for example in examples:
        name, *words = shlex.split(re.split(r" [>|] |   ", example)[0])
        COMMANDS[name].make_parser(click.Context(COMMANDS[name])).parse_args(words)


@pytest.mark.parametrize(
    "words",
    [
        ("explain", "there-is-no-such-id-at-all"),
        ("status", "not-the-id-of-a-transfer"),
    ],
    ids=["of ours", "of usage"],
)
def test_an_error_wraps_between_words_on_a_terminal_and_is_one_line_elsewhere(words):
    piped = commands.faros_migrate(*words).expect(2).err
    (error,) = piped[piped.index("Error: ") :].splitlines()
    assert len(error) > 80
    shown = pseudo_terminal.run("faros-migrate", *words).expect(2).out
    lines = shown[shown.index("Error: ") :].splitlines()
    assert " ".join(lines) == error
    assert max(map(len, lines)) <= 80
    assert any(re.search(r"`faros-migrate \w+`", line) for line in lines)
