"""What an adoption keeps out of git, and what it lets in."""

import base64
import gzip
import random

import pytest

from faros_migrate.adopt.withholding import Withheld
from faros_migrate.manifests.patches import merged
from faros_migrate.releases import charts
from faros_migrate.releases.records import BadRecord
from tests.sandbox.manifests import config_map, secret


@pytest.mark.parametrize(
    "values",
    [
        {"auth": {"rootPassword": 12345}},
        {"smtp": {"pass": "x"}},
        {"secrets": {"STRIPE": "abc"}},
        {"licenseKey": "abc"},
        {"database": "postgres://app:abc@db/app"},
        {"hook": "https://example.com/in?token=abc"},
        {"env": [{"name": "MODE", "value": "live"}, {"name": "API_TOKEN", "value": "abc"}]},
        {"args": ["--password", "abc"]},
        {"config": "user = app\npassword = abc\n"},
        {"pem": "-----BEGIN PRIVATE KEY-----\n" + "A" * 64},
        {"script": "mysql --password=abc --host $HOST"},
        {"script": 'curl -H "Authorization: Bearer abc" "${URL}"'},
        {"args": ["redis-server", "--requirepass", "abc"]},
        {"config": "port 6379\nrequirepass abc\n"},
        {"config": "<server><password>abc</password></server>"},
        {"apiKeys": ["abc"]},
        {"receiver": {"url": "https://hooks.slack.com/services/T0/B0/" + "x" * 24}},
        {"github": "ghp_" + "x" * 36},
        {"innocent": "in-a-secret"},
        {"receivers": [{"pagerduty_configs": [{"routing_key": "abc"}]}]},
        {"probe": ["redis-cli", "-a", "abc", "ping"]},
        {"encryption": {"key": "abc"}},
        {"erlangCookie": "abc"},
        {"db": {"password": "$abc_123"}},
        {"mountOptions": ["vers=3.0", "password=abc"]},
    ],
    ids=str,
)
def test_a_credential_is_withheld_and_the_two_halves_make_the_whole(values):
    withheld, rest = Withheld(), {"replicas": 2, "auth": {"enabled": True}, "gone": None}
    withheld.learn_secrets([secret("a", "b", settings="account in-a-secret")])
    public, hidden = withheld.split(merged(rest, values))
    assert (public, hidden) == (rest, values)
    assert withheld.held and "abc" not in str(withheld.held)


def test_what_only_names_a_secret_is_not_withheld():
    values = {
        "auth": {"existingSecret": "web", "secretName": "web", "passwordFile": "/run/p", "password": ""},
        "imagePullSecrets": [{"name": "registry"}],
        "annotations": {"nginx.ingress.kubernetes.io/auth-secret": "basic-auth"},
        "tolerations": [{"key": "dedicated"}],
        "env": [{"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "web", "key": "password"}}}],
        "database": "postgres://app:$(PASSWORD)@db/app",
        "script": 'mysql --password="$PASSWORD" -h db; curl -H "Authorization: Bearer ${TOKEN}" -u me:$PW x',
        "start": "run --token=$(cat /run/token) --requirepass $PASSWORD",
    }
    assert Withheld().split(values) == (values, {})
    volumes = [
        {"secret": {"secretName": "a", "defaultMode": 256, "items": [{"key": "tls.key", "path": "a"}]}}
    ]
    assert Withheld().suspects({"volumes": volumes}) == []


@pytest.mark.parametrize("field", ["shop.motto", "shop", "motto", "shop.motto[0]"])
def test_a_value_that_is_named_as_secret_is_withheld_with_its_copies(field):
    withheld = Withheld(secret=[field, "shop.mot"])
    values = {"shop": {"motto": "open sesame"}, "banner": "say open sesame", "replicas": 2}
    assert withheld.split(values)[0] == {"replicas": 2}
    assert withheld.held["banner"] == "It has a copy of the withheld value shop.motto."
    assert withheld.unmatched == {"shop.mot"}


def test_a_value_that_only_looks_secret_can_be_let_through_and_a_known_one_cannot():
    withheld = Withheld(not_secret=["tokenAudience", "database"])
    values = {"tokenAudience": "shop-front", "database": "postgres://a:abc@db/a"}
    withheld.learn_rendered(config_map("shop", "app", TOKEN_AUDIENCE="shop-front"))
    assert withheld.split(values)[1].keys() == {"database"}
    assert list(withheld.passed) == ["tokenAudience"]


def test_a_value_is_withheld_for_the_place_that_the_chart_gives_it():
    withheld = Withheld(secret=["data.door"])
    withheld.learn_rendered(config_map("shop", "app", DB_PASSWORD="marmalade", door="042", size="large"))
    assert withheld.split({"a": "marmalade", "b": "042", "c": "large"})[0] == {"c": "large"}
    assert withheld.held["a"] == "It has a part of data.DB_PASSWORD of ConfigMap shop/app."


def test_the_name_of_a_secret_is_no_credential_unless_it_is_given_as_a_password():
    withheld = Withheld()
    withheld.allow_secret_names(["postgres"])
    withheld.allow(["shop/postgres"])
    assert withheld.split({"secret": "postgres", "password": "postgres"})[0] == {"secret": "postgres"}


def test_a_default_such_as_password_does_not_make_that_word_secret():
    withheld = Withheld()
    assert withheld.split({"password": "password", "hint": "a password"})[0] == {"hint": "a password"}


@pytest.mark.parametrize(
    "encode",
    [base64.b64encode, base64.encodebytes, lambda data: base64.b64encode(gzip.compress(data))],
    ids=["base64", "in lines", "gzip"],
)
def test_base64_hides_nothing(encode):
    withheld = Withheld()
    withheld.learn_secrets([secret("a", "b", password="open-sesame7", account="ali-baba-40")])
    for padding in (b"\xff" * length for length in (50, 51, 52)):
        assert withheld.repeated_in(encode(padding + b"open-sesame7").decode()).certain
        assert withheld.repeated_in(encode(padding + b"ali-baba-40").decode()).text == "ali-baba-40"
    assert withheld.scrub(f"not {encode(b'say open-sesame7').decode().strip()}.") == "not ***."
    data = {
        "a": encode(b"\xff\npassword = abc\n").decode(),
        "b": encode(b"size = 1").decode(),
        "c.p12": "MIIK",
    }
    found = Withheld().suspects({"binaryData": data})
    assert [each.field for each in found] == ["binaryData.a", "binaryData.c.p12"]


def test_random_bytes_are_no_credential():
    picture = base64.b64encode(random.Random(1).randbytes(500_000)).decode()
    assert Withheld().suspects({"binaryData": {"logo.png": picture}}) == []


@pytest.mark.parametrize(
    ("template", "read"),
    [
        ("kind: ConfigMap", []),
        ('{{ .Files.Get "files/app.conf" }}', ["files/app.conf"]),
        ('{{ (.Files.Glob "files/*.{conf,ini}").AsConfig }}', ["files/app.conf"]),
        ('{{ .Files.Get (printf "files/%s" .Values.name) }}', ["files/app.conf"]),
        ('{{ $files := .Files }}{{ $files.Get "motd" }}', ["motd"]),
        ("{{ .Files.Get .Values.file }}", ["motd"]),
        ("{{ range $path, $_ := .Files }}", ["files/app.conf", "motd", "values-prod.yaml"]),
    ],
)
def test_a_vendored_chart_keeps_only_the_files_that_its_templates_read(template, read):
    own = {"Chart.yaml": b"name: a", "templates/a.yaml": template.encode()}
    others = dict.fromkeys(["files/app.conf", "motd", "values-prod.yaml"], b"")
    values = {"file": "motd"} if ".Values.file" in template else {}
    assert others.keys() - charts.unread_files(own | others, values) == set(read)


@pytest.mark.parametrize("path", ["../x", "/etc/x", "templates/../../x", ".git/config"])
def test_a_record_cannot_have_a_file_written_outside_its_chart(path):
    with pytest.raises(BadRecord):
        charts.inside(path)


def test_a_certificate_is_no_copy_of_the_key_whose_modulus_it_has():
    modulus, exponent = "mne7y6I1tTA1RfVjST4Dh815JHnNhUykJ7ZLcqs", "rgucOzZMIoFrjlRKkYFFWV2KKCcfEc"
    withheld = Withheld()
    for part in (modulus, exponent):
        withheld.learn(part, "the key")
    certificate = f"-----BEGIN CERTIFICATE-----\nMIID/{modulus}/AQAB\n-----END CERTIFICATE-----\n"
    assert withheld.suspects({"data": {"ca.crt": certificate}}) == []
    assert withheld.repeated_in(f"{certificate}{exponent}").certain
