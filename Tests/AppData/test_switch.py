"""The setting `appData`: without it nothing of app data exists, and with it a start needs its database."""

from pathlib import Path

import pytest
from data_harness import sign_up, with_session
from deployment import APP_ID, CLUSTER, free_port, psql
from harness import ANY, CREATED, has, unique

UNKNOWN_TOKEN = "r:" + "0" * 32


def has_data_database(deployment):
    if CLUSTER:
        return psql(deployment.database, "SELECT 1 FROM pg_namespace WHERE nspname = 'belfry_data'").strip() == "1"
    return any(Path(deployment.database).glob("data.sqlite*"))


def start_without_app_data(deployment):
    return deployment.start(appData=None, allowClientClassCreation=None)


def test_without_app_data_its_routes_do_not_exist(deployment):
    t = start_without_app_data(deployment).t
    credentials = {"username": "ana", "password": "secret"}
    for client in (t.client, t.master):
        for path in ("/users", "/login", "/logout", "/roles", "/sessions", "/validate_purchase"):
            client.post(path, credentials).expect(404)
        client.get("/users/me").expect(404)
        client.get(f"/files/{APP_ID}/a.txt").expect(404)
        client.post("/files/a.txt", {"base64": "dGV4dA=="}).expect(404)
        for path in ("/classes/Boat", "/classes/_User"):
            assert client.post(path, credentials).status in (400, 404)
    t.master.get("/schemas").ok({"results": [has({"className": "_Installation"})]})
    assert not has_data_database(deployment)


def test_without_app_data_a_session_token_is_ignored(deployment):
    t = start_without_app_data(deployment).t
    client = with_session(t, UNKNOWN_TOKEN)
    client.get("/config").ok(has({"params": {}}))
    client.post("/installations", t.device()).expect(201, CREATED)
    client.post("/events/AppOpened", {}).ok({})


def test_app_data_can_be_turned_on_and_off_and_on_again(deployment):
    server = start_without_app_data(deployment)
    installation = server.t.install()
    server.stop()

    server = deployment.start()
    assert has_data_database(deployment)
    with_session(server.t, UNKNOWN_TOKEN).get("/config").error(209)
    ana = sign_up(server.t)
    server.stop()

    server = start_without_app_data(deployment)
    with_session(server.t, ana.token).get("/users/me").expect(404)
    server.stop()

    t = deployment.start().t
    with_session(t, ana.token).get("/users/me").ok(has({"objectId": ana.id}))
    t.master.get(installation).ok(ANY)


@pytest.mark.parametrize("command", [("belfry", "serve"), ("belfry-data",), ("belfry-push",)])
def test_app_data_together_with_an_upstream_is_refused(deployment, command):
    with pytest.raises(RuntimeError, match=r"(?s)appData.*upstream|upstream.*appData"):
        deployment.start(command, upstream=f"http://127.0.0.1:{free_port()}/parse")
    assert not has_data_database(deployment)


def test_the_data_service_does_not_start_with_app_data_off(deployment):
    with pytest.raises(RuntimeError, match="appData"):
        deployment.start(("belfry-data",), appData=False)
    with pytest.raises(RuntimeError, match="appData"):
        deployment.start(appData=None, dataUrl=f"http://127.0.0.1:{free_port()}")


@pytest.mark.skipif(bool(CLUSTER), reason="Only SQLite keeps its databases in files.")
def test_a_lost_data_file_stops_the_start(deployment):
    server = deployment.start()
    path = f"/classes/{unique('Class')}"
    server.t.client.post(path, {}).expect(201, CREATED)
    server.stop()
    file = Path(deployment.database, "data.sqlite")
    moved = file.rename(deployment.folder / "moved.sqlite")

    with pytest.raises(RuntimeError, match=r"data\.sqlite is missing"):
        deployment.start()
    assert not file.exists()

    moved.rename(file)
    deployment.start().t.client.get(path).ok({"results": [ANY]})
