"""The one rule, and what a report shows of a changed field."""

import pytest

from faros_migrate.manifests.differences import changes
from faros_migrate.manifests.disclosure import Disclosure
from namespacecheck.secrecy.known import Known
from namespacecheck.secrecy.quotations import without_quotations
from namespacecheck.secrecy.rule import credentials_in
from tests.sandbox.manifests import secret
from tests.situations.leaks import CONFIGURATIONS


@pytest.mark.parametrize("line_end", ["\n", "\r\n"], ids=["LF", "CRLF"])
@pytest.mark.parametrize("case", CONFIGURATIONS, ids=lambda case: case["file"])
def test_a_password_is_found_in_any_syntax_and_the_reason_does_not_quote_it(case, line_end):
    found = credentials_in(case["text"].replace("\n", line_end), "data", case["file"])
    assert found and not any(case["password"] in each.why for each in found)


@pytest.mark.parametrize(
    "name",
    [
        *("DB_PASS", "DB_PWD", "licenseKey", "sshKey", "encryptionKey", "SENTRY_DSN", "Authorization"),
        *("PGPASSWORD", "pAsSwOrD", "pass-word", "rootpw", "routing_key", "X-Api-Key", "dbPass2", "Kennwort"),
        *("TOKEN_GITHUB", "smtp.pass.b64", "apikey"),
    ],
)
def test_a_name_gives_a_credential_away_in_any_case_and_spelling(name):
    assert credentials_in("marmalade", name)


@pytest.mark.parametrize(
    "value",
    [
        "Jq7vX2mK9pLw4RtZ",
        "9f86d081884c7d659a2feaa0c55ad015",
        "Winter2024!",
        "https://0a1b2c@errors.example.com/7",
        "eyJhbGciOiJub25lIn0.eyJzdWIiOiJib2IifQ.c2lnbmF0dXJl",
    ],
)
def test_a_shape_gives_a_credential_away_under_any_name(value):
    assert credentials_in(value, "setting")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATA_SOURCE_NAME", "exporter:sunflower@(mysql:3306)/"),
        ("REDISCLI_AUTH", "sunflower"),
        ("SFTP_USERS", "foo:sunflower:1001"),
        ("realm.json", '{"credentials": [{"type": "password", "value": "sunflower"}]}\n\n'),
        ("jaas.conf", 'PlainLoginModule required\n  user_alice="sunflower";'),
        ("sentinel.conf", "port 26379\nsentinel auth-pass main sunflower"),
        ("seed.sql", "INSERT INTO users (name, password) VALUES\n('bob', 'sunflower');"),
    ],
)
def test_a_password_is_found_by_its_place(name, value):
    assert credentials_in(value, name)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("existingSecret", "web-2024-login"),
        ("PASSWORD_FILE", "/run/secrets/db"),
        ("tokenTTL", "1h"),
        ("topologyKey", "kubernetes.io/hostname"),
        ("adminPasswordKey", "admin-password"),
        ("bypass", "cache"),
        ("GIT_SHA", "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b"),
        ("tlsKey", "tls.key"),
        ("jaas.conf", 'PlainLoginModule required user_bob="password-placeholder-0";'),
        ("ready.sh", 'export REDISCLI_AUTH="\\$REDIS_PASSWORD"\nredis-cli ping\n'),
        ("pod.yaml", "matchExpressions:\n  - key: kubernetes.io/metadata.name\n    operator: In\n"),
        ("checksum/secret", "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"),
        ("image", "registry.example.com/web@sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822c"),
        ("cipher", "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"),
        ("class", "org.example.OAuth2AuthorizationRequestResolver"),
        ("nginx.conf", "server_tokens off;\nproxy_pass http://app1:8080;\nfastcgi_pass php:9000;\n"),
        ("start.sh", 'read -r PASSWORD < /run/p\necho "The password is missing"\nrun --token "$TOKEN"\n'),
        ("app.yaml", "password:\nuser: app\ntoken: ${TOKEN}\nsecret: {{ .Values.secret | quote }}\n"),
        ("app.py", 'password = os.environ["PASSWORD"]\ntoken = read_token()\n'),
    ],
)
def test_what_only_speaks_of_a_credential_is_none(name, value):
    assert credentials_in(value, name) == []


@pytest.mark.parametrize(
    ("data", "copy"),
    [
        ({"password": "p@ss/w0rd#1"}, "https://h/cb?u=app&p=p%40ss%2Fw0rd%231"),
        ({"password": "Kx7&mq2<Zp"}, r'{"p":"Kx7\u0026mq2\u003cZp"}'),
        ({"url": "postgres://app:Url-Pa55-w0rd@db/x"}, "Url-Pa55-w0rd"),
    ],
)
def test_a_copy_of_a_credential_is_certain_however_it_is_escaped(data, copy):
    assert Known([secret("shop", "db", **data)]).repeated_in(copy).certain


def test_an_error_loses_the_values_in_a_helm_command_and_keeps_its_reason():
    command = "helm template . --namespace shop --set env[0].value=two words --set-string a.b=x`y"
    assert without_quotations(f"`{command}` failed exit status 1: no such chart") == (
        "`helm template . --namespace shop ***` failed exit status 1: no such chart"
    )


def shown(kind, spec, disclosure=None):
    """The values that a report has, where all of these fields are new."""
    before = {"kind": kind, "metadata": {"namespace": "shop"}}
    return {each.field: each.after for each in changes(before, before | spec, disclosure)}


def test_a_report_shows_only_what_is_plainly_harmless():
    container = {"name": "web", "image": "registry.example.com/web:1.2", "imagePullPolicy": "Always"}
    container |= {"resources": {"limits": {"memory": "1073741824", "cpu": "500m"}}, "args": ["serve", "-v"]}
    container["env"] = [
        {"name": name, "value": value}
        for name, value in {
            "PORT": "8080",
            "DEBUG": "true",
            "PIN": "1234",
            "name": "a",
            "ID": "48151623",
        }.items()
    ]
    container["readinessProbe"] = {
        "httpGet": {"path": "/ready", "httpHeaders": [{"name": "A", "value": "b"}]}
    }
    fields = shown("Pod", {"spec": {"replicas": 3, "serviceAccountName": "web", "containers": [container]}})
    assert {field.partition("].")[2] for field, value in fields.items() if value == "***"} == {
        *("args", "env[name=PIN].value", "env[name=name].value", "env[name=ID].value"),
        "readinessProbe.httpGet.httpHeaders[name=A].value",
    }
    spec = {"values": {"seal": {"key": "plain"}}, "tolerations": [{"key": "gpu"}], "ranges": ["0.0.0.0/0"]}
    assert list(shown("HelmRelease", spec).values()) == ["***", "gpu", ["0.0.0.0/0"]]
    data = {"name": "plain", "size": "10Gi", "timeout": "1m30s"}
    assert list(shown("ConfigMap", {"data": data}).values()) == ["***", "10Gi", "1m30s"]


def test_showing_values_shows_neither_a_credential_nor_the_data_of_a_secret():
    live = secret("shop", "a", short="pw", file="host db\nlogin Qu1etHarb0ur\n")
    disclosure = Disclosure([secret("shop", "b", word="lamplighter"), live], show_values=True)
    data = {
        "a": "pw",
        "b": "see Qu1etHarb0ur",
        "c": "say lamplighter",
        "DB_PASS": "x",
        "motd": "Hello,\nworld",
    }
    assert list(shown("ConfigMap", {"data": data}, disclosure).values()) == [*["***"] * 4, "Hello,\nworld"]
    held = shown("HelmRelease", {"extra": [secret("shop", "c", host="new")]}, disclosure)
    assert held["extra[0].data.host"] == "***"
    assert shown("Secret", {"data": {"port": "ODA="}}, disclosure) == {"data.port": "***"}


def test_a_short_number_is_hidden_where_a_secret_has_it():
    disclosure = Disclosure([secret("shop", "db", pin="73914")])
    data = {"door": "73914", "floor": "7391"}
    assert list(shown("ConfigMap", {"data": data}, disclosure).values()) == ["***", "7391"]
