"""What the tests of users, sessions and mail share."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from deployment import CLUSTER
from harness import ANY, DELETE, unique


def address():
    return f"{unique()}@example.com"


def try_password(client, username, password):
    return client.post("/login", {"username": username, "password": password})


def at_once(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: call(), calls))


def set_trigger(t, class_name, name, answer):
    receiver = t.receiver(answer)
    t.master.post("/hooks/triggers", {"className": class_name, "triggerName": name, "url": receiver.url}).expect(200)
    t.defer(lambda: t.master.put(f"/hooks/triggers/{class_name}/{name}", DELETE))
    return receiver


def set_permissions(t, class_name, **changes):
    """Changes a system class's permissions until the end of the test."""
    path = f"/schemas/{class_name}"
    original = t.master.get(path).ok(ANY)["classLevelPermissions"]
    t.defer(lambda: t.master.put(path, {"classLevelPermissions": original}))
    t.master.put(path, {"classLevelPermissions": original | changes}).ok(ANY)


def is_stored_or_logged(deployment, secret):
    """Whether the text is anywhere in the database or in a server's log."""
    if any(secret in server.log.read_text() for server in deployment.servers):
        return True
    if not CLUSTER:
        return any(secret.encode() in file.read_bytes() for file in Path(deployment.database).glob("*.sqlite*"))
    query = "SELECT query_to_xml(format('SELECT t::text FROM belfry_data.%I t', tablename), true, true, '')"
    query += " FROM pg_tables WHERE schemaname = 'belfry_data'"
    command = ["psql", "--no-psqlrc", "--no-align", "--command", query, deployment.database]
    return secret.encode().hex() in subprocess.run(command, check=True, capture_output=True, text=True).stdout


def start_failure(deployment, **settings):
    """What `belfry serve` says when it refuses these settings."""
    result = deployment.run("serve", **settings)
    assert result.returncode != 0
    return result.stderr
