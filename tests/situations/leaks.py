"""Runs commands on a cluster full of marked secrets, and looks for the marks in all that comes out."""

import re
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from faros_migrate import cli
from namespacecheck import cli as check_cli

MARK = "zq7mark"
"""Each secret is this and the name of its place, so a failure says which one leaked."""

CONFIGURATIONS = [
    case
    for file in sorted((Path(__file__).parents[1] / "cases" / "passwords").glob("*.yaml"))
    for case in yaml.safe_load(file.read_text())
]
"""Each has a `file`'s name, its `text`, and the `password` in that."""

COMMANDS = {"namespacecheck": check_cli.command, **cli.command.commands}
del COMMANDS["explain"]  # It reads no cluster and no file of the user's.


def marker(place):
    return f"{MARK}-{place}"


def formats_of(command):
    return next(option.type.choices for option in COMMANDS[command].params if option.name == "output_format")


def encodings(secret):
    """As it is, and in base64 at each of the three offsets that it may have in a longer text."""
    shifted = (b64encode(b"." * offset + secret.encode()).decode() for offset in range(3))
    return [secret, *(text[start:-4] for text, start in zip(shifted, (0, 2, 3), strict=True))]


def _unwrapped(text):
    """A terminal wraps long words, and Markdown escapes dashes."""
    return re.sub(r"[\s\\│]", "", text)


class Witness:
    """Fails at the first output with a secret in it. `others` are secrets that do not hold the mark."""

    def __init__(self, operator, *others):
        self.operator, self.ran = operator, set()
        signs = [*encodings(f"{MARK}-"), MARK, *(text for other in others for text in encodings(other))]
        signs = list(map(_unwrapped, signs))
        self._secret = re.compile(rf"(?:{'|'.join(map(re.escape, signs))})[a-z-]*")

    def secrets_in(self, text):
        return set(self._secret.findall(_unwrapped(text)))

    def run(self, command, *args, code, proxy=None):
        operator = self.operator.through(proxy) if proxy else self.operator
        words = (*args, "-v")
        self.ran.add(command)
        result = operator.check(*words) if command == "namespacecheck" else operator.run(command, *words)
        assert self.secrets_in(result.out + result.err) == set(), (command, *args)
        return result.expect(code)

    def in_each_format(self, command, *args, **options):
        """{format: result}. A command that locks the state directory cannot run beside itself."""
        formats = formats_of(command)
        locks = ("--dry-run" in args or "--yes" in args) and self.operator.state.exists()
        with ThreadPoolExecutor(1 if locks else len(formats)) as pool:
            results = pool.map(lambda name: self.run(command, *args, "-o", name, **options), formats)
            return dict(zip(formats, results, strict=True))

    def files_with_secrets(self):
        """{name: the secrets in it}, of every file that the commands wrote."""
        files = [path for path in self.operator.folder.rglob("*") if path.is_file()]
        found = {}
        for path in files:
            if secrets := self.secrets_in(path.read_text()):
                found.setdefault(path.name, set()).update(secrets)
        return found
