"""Generates objects that have a secret in each place where users put one."""

import random

from tests.sandbox.manifests import config_map, deployment, secret
from tests.situations.leaks import marker

PLAIN = "quillwort"
"""A password that nothing but its place gives away."""

_PREFIXES = ("db", "smtp", "ldap bind", "stripe", "admin")
_WORDS = ("password", "pass", "pwd", "passwd", "token", "secret", "api key", "license key", "ssh key", "dsn")
_SPELLINGS = (
    lambda words: "_".join(words).upper(),
    lambda words: words[0] + "".join(map(str.title, words[1:])),
    "_".join,
    "-".join,
    ".".join,
)
_SYNTAXES = (
    *("{name}={value}", "{name} = '{value}'", "{name}: {value}", "{name}: >-\n  {value}", "{name} {value}"),
    *('{name} => "{value}"', "<{name}>{value}</{name}>", '<add key="{name}" value="{value}"/>'),
    *("define('{name}', '{value}');", '{{"{name}": "{value}"}}', "run --{name}={value} --quiet"),
)


class Planter:
    """The same seed gives the same objects. Another `version` changes only their secrets."""

    def __init__(self, seed, namespace, version):
        self._draw, self._namespace, self._version = random.Random(seed), namespace, version
        self._planted = 0

    def objects(self, number):
        """Each has one secret. The first is a Secret, whose data some of the others repeat."""
        places = [getattr(self, name) for name in dir(self) if name.startswith("in_")]
        drawn = [*places, *self._draw.choices(places, k=number - len(places))]
        login = secret(self._namespace, "login", account=self._of_the_secret)
        return [login, *(place(f"planted-{at}") for at, place in enumerate(drawn))]

    def values(self):
        """For a chart, nested at random."""
        values = {}
        for at in range(8):
            inner = {self._name(): self._value()}
            values[f"part{at}"] = self._draw.choice([inner, [inner], {"config": self._text()}, {"a": inner}])
        return values

    @property
    def _of_the_secret(self):
        return f"{PLAIN}-account-{self._version}"

    def _value(self):
        self._planted += 1
        own = self._version + "".join("abcdefghij"[int(digit)] for digit in str(self._planted))
        return self._draw.choice([marker(own), PLAIN + own])

    def _name(self):
        words = f"{self._draw.choice(_PREFIXES)} {self._draw.choice(_WORDS)}".split()
        return self._draw.choice(_SPELLINGS)(words)

    def _text(self):
        return f"# Settings\n{self._draw.choice(_SYNTAXES).format(name=self._name(), value=self._value())}\n"

    def _workload(self, name, volume=None, **container):
        made = deployment(self._namespace, name, 0)
        pod = made["spec"]["template"]["spec"]
        pod["containers"][0] |= container
        pod |= {"volumes": [{"name": "data"} | volume]} if volume else {}
        return made

    def in_a_key(self, name):
        return config_map(self._namespace, name, **{self._name(): self._value()})

    def in_a_file(self, name):
        return config_map(self._namespace, name, **{"app.conf": self._text()})

    def in_a_url(self, name):
        return config_map(self._namespace, name, upstream=f"amqp://app:{self._value()}@broker/shop")

    def in_an_annotation(self, name):
        made = config_map(self._namespace, name)
        made["metadata"]["annotations"] = {f"example.com/{self._name()}": self._value()}
        return made

    def in_a_variable(self, name):
        variable = self._name().replace("-", "_").replace(".", "_")
        return self._workload(name, env=[{"name": variable, "value": self._value()}])

    def in_a_copy_of_the_secret(self, name):
        return self._workload(name, env=[{"name": "ACCOUNT", "value": self._of_the_secret}])

    def in_an_argument(self, name):
        return self._workload(name, args=["serve", f"--{self._name()}", self._value()])

    def in_a_header(self, name):
        header = {"name": "Authorization", "value": f"Bearer {self._value()}"}
        return self._workload(name, readinessProbe={"httpGet": {"port": 80, "httpHeaders": [header]}})

    def in_a_probe(self, name):
        value = self._value()
        command = self._draw.choice(
            [["redis-cli", "-a", value, "ping"], ["mysqladmin", "ping", f"-p{value}"]]
        )
        return self._workload(name, livenessProbe={"exec": {"command": command}})

    def in_a_flex_volume(self, name):
        options = {self._name(): self._value()}
        return self._workload(name, {"flexVolume": {"driver": "example.com/cifs", "options": options}})

    def in_a_csi_volume(self, name):
        attributes = {"mountOptions": f"vers=3.0,username=app,password={self._value()},uid=1000"}
        return self._workload(name, {"csi": {"driver": "smb.example.com", "volumeAttributes": attributes}})
