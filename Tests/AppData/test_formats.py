"""The app data that Tests/Formats/make.py has left. Every later release must open it."""

import json
import shutil
import subprocess
import urllib.request

import pytest
from data_harness import download, with_session
from deployment import CLUSTER, ROOT
from harness import has

SAMPLES = sorted(path.parent for path in (ROOT / "Tests/Formats").glob("*/expected-app-data.json"))


def holds(actual, expected):
    """Whether the two are equal, but for members that an object has gained."""
    if isinstance(expected, dict):
        return isinstance(actual, dict) and all(holds(actual.get(key, ...), value) for key, value in expected.items())
    if isinstance(expected, list):
        return isinstance(actual, list) and len(actual) == len(expected) and all(map(holds, actual, expected))
    return actual == expected


@pytest.fixture(params=SAMPLES, ids=lambda folder: f"format {folder.name}")
def sample(request, deployment):
    """What was recorded of a sample, and a context on a server that has opened a copy of it."""
    if CLUSTER:
        restore = [
            "psql",
            "--no-psqlrc",
            "--quiet",
            "--set",
            "ON_ERROR_STOP=1",
            "--file",
            request.param / "postgres.sql",
        ]
        subprocess.run([*restore, deployment.database], check=True, stdout=subprocess.DEVNULL)
    else:
        shutil.copytree(request.param / "sqlite", deployment.database)
    record = json.loads((request.param / "expected-app-data.json").read_text())
    return record, deployment.start(("belfry-data",), publicServerURL=record["publicServerURL"]).t


def test_there_is_a_sample():
    assert SAMPLES


def test_every_reply_is_as_it_was(sample):
    record, t = sample
    for recorded in record["replies"]:
        client = with_session(t, recorded["token"]) if "token" in recorded else t.master
        reply = client.get(recorded["path"]).expect(200)
        assert holds(reply, recorded["reply"]), recorded["path"]
        if "token" in recorded:
            assert ("note" in str(reply)) == ("note" in str(recorded["reply"]))
    download(t, {"url": f"{t.target.url}/files/app/{record['file']['name']}"}).ok(record["file"]["text"].encode())


def test_its_credentials_work_and_it_takes_new_writes(sample, deployment):
    record, t = sample
    t.client.post("/login", {"username": "Ana", "password": record["password"]}).ok(has({"username": "Ana"}))
    t.client.post("/users", {"authData": record["guest"]}).expect(200)
    t.client.post("/users", {"username": "ana", "password": "another"}).error(202)
    t.master.post("/roles", {"name": "Admin", "ACL": {}}).error(137)
    form = f"token={record['resetToken']}&new_password=remembered".encode()
    urllib.request.urlopen(
        urllib.request.Request(
            f"{t.target.url}/apps/app/request_password_reset", form, {"X-Requested-With": "XMLHttpRequest"}
        )
    ).close()
    t.client.post("/login", {"username": "forgetful", "password": "remembered"}).expect(200)

    t.client.post("/classes/Post", {"rank": 7}).expect(201)
    t.master.get("/classes/Post", where={"rank": {"$gte": 2}}, order="-rank").ok(
        {"results": [has({"rank": 7}), has({"rank": 2})]}
    )
    (deployment.folder / "_User.json").write_text(json.dumps(record["deletedImport"]))
    assert deployment.run("import", "_User.json").returncode == 0
    t.master.get(f"/users/{record['deletedImport']['_id']}").error(101)
