"""Lists with nothing to mask are not walked. No secret may slip through that shortcut."""

import json

import pytest

from faros_migrate.reports.masking import masked_document

SECRET = "hunter2"


@pytest.mark.parametrize(
    "holder",
    [
        f"https://ci:{SECRET}@git.example.com/repo",
        f"repo?token={SECRET}",
        f"run it with --password {SECRET}",
        f"--password {SECRET}",
        {"annotations": {"example.com/token": SECRET}},
        {"faros.pusher.com/last-applied-configuration": SECRET},
        {"env": [{"name": "A", "value": SECRET}]},
        {"httpHeaders": [{"name": "A", "value": SECRET}]},
        {"args": ["--token", SECRET]},
        {"args": [f"--db-pwd={SECRET} two"]},
        {"volumes": [{"flexVolume": {"options": {"password": SECRET}}}]},
        {"command": ["--token", SECRET]},
        {"command": ["curl", "-H", f"X-Vault-Token: {SECRET}"]},
        {"command": ["curl", "-u", f"bob:{SECRET}"]},
        {"exec": {"command": ["mysql", f"-p{SECRET}"]}},
        f"Authorization: Basic {SECRET}",
        f"AUTHORIZATION: Basic {SECRET}",
        f"Bearer {SECRET}",
        f"BEARER {SECRET}",
        f'{{"password":"{SECRET}"}}',
        f"""Object 'Kind' is missing in '{{"data":{{"a":"{SECRET}"}}}}'""",
    ],
)
def test_a_secret_is_masked_in_a_list_as_it_is_outside_one(holder):
    document = masked_document({"alone": holder, "listed": ["harmless", [holder]]})
    assert SECRET not in json.dumps(document)
    assert document["listed"] == ["harmless", [document["alone"]]]
