"""The redactor, and what is shown of another program's message."""

import base64
import json
import random
import string
import time

import pytest
import yaml

from namespacecheck.formats.output import redact_all
from namespacecheck.secrecy.redaction import without_credentials
from namespacecheck.text import excerpt, redact

SECRET = "ZQZQZQ"
MANIFEST = {"apiVersion": "v1", "knd": "Secret", "stringData": {"a": f"it's }}: \"{SECRET}", "b": SECRET}}
JSON = json.dumps(MANIFEST, separators=(",", ":"))


def test_a_message_that_is_cut_anywhere_shows_nothing_of_a_password():
    message = "failed to clone\n  https://deploy:zzzzzz@git.example.com/app.git"
    assert excerpt(message) == "failed to clone https://deploy:***@git.example.com/app.git"
    assert not any("z" in excerpt(message, limit) for limit in range(len(message)))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://bob@corp.example:hunter2@host/r", "https://***@host/r"),
        ("https://hunter2:x-oauth-basic@host/r", "https://***@host/r"),
        ("https://hunter2:@host/r", "https://***@host/r"),
        ("https://hunter2@host:8443/r", "https://***@host:8443/r"),
        ("https://hun/ter2@git.example/r", "https://***@git.example/r"),
        ("https://bob:hunter 2@host/r", "https://bob:***@host/r"),
        ('https://bob:hunter"2@host/r', "https://bob:***@host/r"),
        ("https://bob:12 34@git.example/r", "https://bob:***@git.example/r"),
        ("https://bob:a://b@host/r", "https://bob:***@host/r"),
        ("ssh://git:hunter2@host:22/r", "ssh://git:***@host:22/r"),
        ("'bob:hunter2@git.example/r' failed", "'***@git.example/r' failed"),
        (
            "https://a:bc@git.example/r: ask bob@corp.example",
            "https://a:***@git.example/r: ask bob@corp.example",
        ),
        ("https://host/r?a=1&sig=hunter2&b=2", "https://host/r?a=1&sig=***&b=2"),
        ("curl -H 'Authorization: Bearer hunter2' host", "curl -H 'Authorization: ***' host"),
        ('curl -H "authorization:Basic hunter2" host', 'curl -H "authorization:***" host'),
        ("curl --header='X-Vault-Token: hunter2' host", "curl --header='X-Vault-Token: ***' host"),
        ("Proxy-Authorization: Basic hunter2", "Proxy-Authorization: ***"),
        ("HEADER='Bearer hunter2", "HEADER='Bearer ***"),
        ("TOKEN='hunter 2", "TOKEN=***"),
        ("curl -u 'bob:hunter 2' host", "curl -u 'bob:***' host"),
        ("curl -ubob:hunter2 host", "curl -ubob:*** host"),
        ("curl -fsSu bob:hunter2 host", "curl -fsSu bob:*** host"),
        ("curl -sH 'X-Api-Key: hunter2' host", "curl -sH 'X-Api-Key: ***' host"),
        ("GIT_PASS=hunter2 SSH_KEY=hunter2 faros", "GIT_PASS=*** SSH_KEY=*** faros"),
        ("proxy --basic-auth bob:hunter2 --pass=hunter2", "proxy --basic-auth *** --pass=***"),
        ("https//bob:hunter2@git.example/r", "https//***@git.example/r"),
        ('{"user": "bob", "password": "hunter 2"}', '{"user": "bob", "password": ***}'),
        ('TOKEN=\\"hunter 2\\" faros', "TOKEN=*** faros"),
        ("mysql -u root -phunter2 -P3306 shop", "mysql -u root -p*** -P3306 shop"),
        ("/bin/mysqldump -e 'a; b' \\\n -p'hunter 2' db", "/bin/mysqldump -e 'a; b' \\\n -p*** db"),
        ("sshpass -p hunter2 ssh -p 22 host", "sshpass -p *** ssh -p 22 host"),
        ("docker login -u bob -p hunter2 host", "docker login -u bob -p *** host"),
        ("redis-cli -a hunter2 ping", "redis-cli -a *** ping"),
        ("token: hunter two", "token: ***"),
        ("DB_PWD=hunter2 --license-key hunter2 --key=hunter2", "DB_PWD=*** --license-key *** --key=***"),
        ("DB_PASS: hunter", "DB_PASS: ***"),
        ("a: b\n  - DB_PASSWORD: hunter\nc: d", "a: b\n  - DB_PASSWORD: ***\nc: d"),
        ("refused apiKey: hunter2 for bob", "refused apiKey: *** for bob"),
        ("refused token: HUNTER", "refused token: ***"),
        ("{clientSecret: 'hunter two', a: b}", "{clientSecret: ***, a: b}"),
        ("https://hun/ter2@gitea/r", "https://***@gitea/r"),
        ("https://bob:12 34@gitea/r", "https://bob:***@gitea/r"),
        ("'bob:hunter2@gitea/r' failed", "'***@gitea/r' failed"),
        ("DB=bob:hunter2@db:5432", "DB=***@db:5432"),
        ("bob:hunter2@tcp(db:3306)/shop", "***@tcp(db:3306)/shop"),
    ],
)
def test_a_credential_is_masked_and_the_rest_is_kept(text, shown):
    assert redact(text) == shown == redact(shown)
    assert redact_all([text]) == [shown]


@pytest.mark.parametrize("place", [0, 49, 50, 119])
def test_a_credential_is_masked_anywhere_in_a_long_list_of_roles(place):
    def roles(header):
        group = "rbac.authorization.k8s.io"
        return [{"group": group, "said": f"{group} {header}" if at == place else at} for at in range(120)]

    assert redact_all(roles("authorization: hunter2")) == roles("authorization: ***")


@pytest.mark.parametrize(
    "text",
    [
        "ssh://git@host.example:2222/a/b.git, by bob@corp.example",
        "git@host.example:a/b.git",
        'no answer from https://127.0.0.1:6443: User "bob@corp.example" is unknown',
        "https://[::1]:6443/api as bob@corp.example",
        "https://git.example/a/b@v1",
        "oci://registry.example/faros:v0.7.0@sha256:abc",
        "faros:v0.7.0@sha256:abc at master@sha1:abc",
        "Namespace/authorization: it is in rbac.authorization.k8s.io",
        "--bypass=true --author bob -n team-auth web",
        "--secrets-out secrets.yaml --token-file /run/token",
        'Cannot list secrets: Secret "api-token": not found',
        "secrets: forbidden",
        "ClusterRole api-token: StatefulSet shop/db owns it",
        "cannot refresh token: oauth2: no answer, and cannot read token: /run/token is empty",
        "automountServiceAccountToken: false\npassword: {{ .Values.a }}\ntoken: ''",
        "mysql -p shop --port 3306\nmkdir -pv /data",
        "kubectl patch statefulset mysql -p '{}'",
        "http://registry/@scope/package",
        "faros-migrate adopt helm:shop/web --secret auth.code --not-secret=oidc.tokenAudience --to flux",
        "smtp.password: (absent) → ***",
        "--topology-key=zone --token-ttl 5m --auth=ldap",
    ],
)
def test_text_without_a_credential_is_left_alone(text):
    assert redact(text) == text


def test_no_part_of_a_random_login_is_shown_and_its_host_always_is():
    draw = random.Random(10)

    def secret(alphabet, shortest):
        """Only a secret has capitals, and they stand between all of its other characters."""
        return "".join(draw.choice(alphabet) + "Z" for _ in range(draw.randint(shortest, 20)))

    for _ in range(5000):
        password = secret(string.punctuation + string.digits + "  @@::// é\t", 1)
        token = secret(string.ascii_lowercase + string.digits + "_-", 10)
        user = draw.choice(["", "bob", "bob@corp.example", "corp\\bob", "oauth2", "bob%40corp"])
        login = draw.choice(
            [f"{user}:{password}"] * 4 + [token, f"{token}:", f"{token}:x-oauth-basic", f"{token}:{password}"]
        )
        place = (
            draw.choice(["git.example.com", "10.0.0.1:8443", "[::1]:8443", "git:3000", "git"]) + "/team/r.git"
        )
        url = f"{draw.choice(['https', 'http', 'git+https', 'socks5'])}://{login}@{place}"
        sentence = draw.choice(
            ["{0}", "cannot get '{0}': denied", '"{0}" or {0}', "--repo={0} for a@b.example"]
        )
        assert without_credentials(url) == f"{url.partition(':')[0]}://{place}"
        text = sentence.format(url)
        for shown in (redact(text), excerpt(text, 1000)):
            assert "Z" not in shown, text
            assert shown.count(f"***@{place}") == text.count(place), text
            assert redact(shown) == shown, text


@pytest.mark.parametrize(
    ("url", "declared"),
    [
        ("ssh://git:hunter2@host:22/r", "ssh://git@host:22/r"),
        ("ssh://bob@corp.example:hunter2@host/r", "ssh://bob@corp.example@host/r"),
        ("git://bob:hunter2@host/r", "git://host/r"),
        ("https://host/r?private_token=hunter2", "https://host/r"),
        ("bob:hunter2@git.example/r", "git.example/r"),
        *(
            (url, url)
            for url in ("git@host.example:2222/r", "ssh://git@host/r", "https://git.example/r@v1?a=1")
        ),
    ],
)
def test_a_url_for_git_keeps_only_the_account_of_ssh(url, declared):
    assert without_credentials(url) == declared


def test_hostile_text_takes_time_in_proportion_to_its_length():
    pieces = [
        "http://a:",
        "http://a:1/",
        "://",
        "://a",
        "@a.",
        "a:=",
        "token",
        "-token ",
        "token=",
        '\\"',
        "'",
    ]
    pieces += [
        "{",
        "[1 ",
        '{"a"}: ',
        "a.",
        "\n ",
        " ",
        "-u ",
        "-H ",
        "value: `",
        "eyJ",
        "\\n",
        "\n-",
        '"a',
        "-",
    ]
    pieces += [
        "mysql ",
        "mysql -",
        "mysql -p'",
        "sshpass -p ",
        "token: ",
        'a token: \\"',
        "a token: aA",
        "a:a@a",
    ]
    texts = [start + piece * (30_000 // len(piece)) + "@" for piece in pieces for start in ("", "token=")]
    for text in [*texts, "http://a:" * 23_000, "http://a:" * 23_000 + "@"]:
        began = time.process_time()
        excerpt(text)
        assert time.process_time() - began < 0.5 + len(text) / 200_000, text[:30]


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (f"a.yaml: Object 'Kind' is missing in '{JSON}'", "a.yaml: Object 'Kind' is missing in ***"),
        (f"yaml: unknown anchor '{SECRET}' referenced", "yaml: unknown anchor *** referenced"),
        (f"cannot unmarshal !!str `{SECRET}` into a map", "cannot unmarshal !!str *** into a map"),
        (
            f'invalid map key: map[interface {{}}]interface {{}}{{"{SECRET}":nil}}',
            "invalid map key: map[interface {}]interface {}***",
        ),
        (f"spec: Invalid value: {JSON}: field is immutable", "spec: Invalid value: ***: field is immutable"),
        (f"patch: Invalid value: {json.dumps(JSON)}: bad", "patch: Invalid value: ***: bad"),
        (f'a: Invalid value: core.Env{{Value:"{SECRET}"}}: bad', "a: Invalid value: core.Env***: bad"),
        (
            f'[a: Invalid value: "{SECRET}": bad, b: Required value]',
            "[a: Invalid value: ***: bad, b: Required value]",
        ),
        ("pin: Invalid value: 1234: must be text", "pin: Invalid value: ***: must be text"),
        (f'a: got "{SECRET}", expected a map', "a: got ***, expected a map"),
        (f"bad base64 in #10 byte of ...|{SECRET}|..., bigger context", "bad base64 in #10 byte of ***"),
        (f"denied: map[data:map[a:]] {SECRET}]]", "denied: ***"),
        (f"denied: {JSON[:-9]}", "denied: ***"),
        (f"{JSON} is not allowed, as it has no owner", "*** is not allowed, as it has no owner"),
        (f"map[a:{SECRET} b:map[]] lacks the label team", "*** lacks the label team"),
        ('user "a" (groups=["b"]) is attempting to grant', 'user "a" (groups=***) is attempting to grant'),
        (f"cannot use ghp_{SECRET * 6} here", "cannot use *** here"),
        (f"denied: {json.dumps(MANIFEST, indent=2)}", "denied: ***"),
        (f"denied: {MANIFEST}", "denied: ***"),
        (f"denied:\n{yaml.dump(MANIFEST)}", "denied: ***"),
        (f"denied: {json.dumps(yaml.dump(MANIFEST))}", 'denied: "***'),
        (f"denied: data:\n  a: two {SECRET}", "denied: ***"),
        (f"bad values\n  login: {SECRET}\n", "bad values ***"),
        (f"denied: password: {SECRET}", "denied: password: ***"),
        (f"denied: {base64.b64encode(JSON.encode()).decode()} is bad", "denied: *** is bad"),
        (f"denied: {list(SECRET.encode())}", "denied: ***"),
        (f"spec is immutable\n@@ -9,8 +9,8 @@\n- {SECRET}", "spec is immutable ***"),
        (f"bad key -----BEGIN PRIVATE KEY-----\n{SECRET}", "bad key ***"),
    ],
)
def test_a_message_keeps_its_reason_and_loses_its_quotation(message, shown):
    assert excerpt(message) == shown == excerpt(shown)


@pytest.mark.parametrize(
    "message",
    [
        'secrets "api" is forbidden: User "bob" cannot get resource "secrets" in API group ""',
        'failed calling webhook "a.example": Post "https://a.svc:443/?timeout=10s": connection refused',
        'webhook "a.example" denied the request: [owners] you must provide labels: {"owner", "team"}',
        "blocked due to the following policies\n\nowners:\n  has-team: 'validation error: set a team'",
        'PersistentVolumeClaim "data" is invalid: spec: Forbidden: spec is immutable after creation',
        'unable to retrieve git credentials from secret: Secret "key" not found',
        "namespace `shop` is not managed by this GitTrack",
        "at <.Values.image>: wrong type for value; expected string; got map[string]interface {}",
        "cannot unmarshal array into Go value of type map[string]interface {}: check values.yaml",
        "at <.Values.db.host>: nil pointer evaluating interface {}.host",
        'parse error at (web/templates/a.yaml:3): unexpected "{" in command, or unexpected {{end}}',
        'not currently held: {APIGroups:[""], Resources:["pods"], Verbs:["get" "list"]}',
        'Secret "db" is invalid: data.password: Too long: must have at most 1048576 bytes',
        "spec.ports[0].port: Invalid value: 80000: must be between 1 and 65535, inclusive",
        "execution error at (web/templates/a.yaml:3:4): auth.password: must not be empty",
        'invalid type for spec.replicas: got "string", expected "integer"',
        "remote: Repository not found.\nfatal: repository 'https://git.example/r/' not found",
    ],
)
def test_a_message_that_quotes_no_manifest_is_shown_whole(message):
    assert excerpt(message) == " ".join(message.split())
