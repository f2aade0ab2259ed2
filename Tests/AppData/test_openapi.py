"""With app data on, each operation that it adds or changes admits the callers that the OpenAPI document names.

The unit tests hold the document's operations against the routes, so a route without a description fails there.
"""

import json
import re

import pytest
from data_harness import sign_up, upload, with_session
from deployment import APP_ID, ROOT, Deployment, free_port
from harness import ANY
from live_client import LiveClient
from smtp_stand_in import SMTPStandIn

EMBEDDED = ROOT / "Services/FrontDoor/Embedded"
SCOPE_SETS = [["data"], ["installations"], ["push"], ["config"], ["analytics", "installations"]]
# Only `belfry dev` has the inbox.
CALLS = [
    (method.upper(), path)
    for path, item in json.loads((EMBEDDED / "openapi-app-data.json").read_text())["paths"].items()
    for method in item
    if method != "parameters" and path != "/simulator/inbox"
]

# These lists are written by hand, so that opening a route takes two edits.
KEYLESS_PATHS = {
    "/",
    "/files/{appId}/{name}",
    "/files/{appId}/metadata/{name}",
    "/apps/{appId}/verify_email",
    "/apps/{appId}/request_password_reset",
    "/apps/{appId}/{page}",
}
COLLECTIONS = ["/users", "/sessions", "/roles", "/classes/_User", "/classes/_Session", "/classes/_Role"]
CLIENT_CALLS = {
    *(f"{method} {path}" for path in [*COLLECTIONS, "/classes/{class}"] for method in ("GET", "POST")),
    *(f"{method} {path}/{{id}}" for path in [*COLLECTIONS, "/classes/{class}"] for method in ("GET", "PUT", "DELETE")),
    *(f"{method} {path}" for path in ("/login", "/verifyPassword") for method in ("GET", "POST")),
    "GET /users/me",
    "GET /sessions/me",
    "POST /logout",
    "POST /upgradeToRevocableSession",
    "POST /requestPasswordReset",
    "POST /verificationEmailRequest",
    "POST /files/{name}",
    "POST /classes/_Product",
    "PUT /classes/_Product/{id}",
    "POST /validate_purchase",
}
WRITES_BY_GET = {"/login", "/verifyPassword"}
CLOSED_TO_MASTERS = {("POST", "/sessions"), ("POST", "/classes/_Session")}
READS_BY_POST = {"/validate_purchase", "/privacy/export"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its classes are open, so that a refusal comes from the route."""
    deployment = Deployment(tmp_path_factory.mktemp("server"))
    keys = [{"name": "-".join(scopes), "key": "-".join(scopes), "scopes": scopes} for scopes in SCOPE_SETS]
    port = free_port()
    try:
        with SMTPStandIn() as smtp:
            server = deployment.start(
                apiKeys=keys,
                port=port,
                mail=smtp.setting,
                publicServerURL=f"http://127.0.0.1:{port}/parse",
                liveQuery={"classNames": ["Sample"]},
            )
            everyone = {action: {"*": True} for action in ("get", "find", "create", "update", "delete")}
            server.t.master.put("/schemas/_Product", {"classLevelPermissions": everyone}).ok(ANY)
            yield server
    finally:
        deployment.close()


@pytest.fixture(scope="module")
def document(server):
    return server.t.bare.get("/openapi.json").ok(ANY)


@pytest.fixture(scope="module")
def user_id(server):
    return sign_up(server.t).id


def security(document, method, path):
    """Any one of these lets a caller in."""
    return document["paths"][path][method.lower()].get("security", document["security"])


def is_open_to_clients(ways):
    return any("masterKey" not in way for way in ways)


def is_admitted(client, method, path, class_name="Sample"):
    """Whether the route ran, whatever it made of the empty request."""
    reply = client.send(method, re.sub(r"\{\w+\}", "None", path.replace("{class}", class_name)))
    error = reply.body if isinstance(reply.body, dict) else {}
    assert reply.status < 500 and "no route" not in error.get("error", ""), reply
    return reply.status != 403 and error.get("code") != 119


def test_without_app_data_the_document_has_none_of_it(deployment):
    server = deployment.start(appData=None, allowClientClassCreation=None)
    assert server.t.bare.get("/openapi.json").body == json.loads((EMBEDDED / "openapi.json").read_text())


def test_the_document_keeps_what_app_data_leaves_alone(document):
    base = json.loads((EMBEDDED / "openapi.json").read_text())
    assert document["paths"]["/push"] == base["paths"]["/push"]
    assert document["components"]["schemas"]["Selection"]["properties"].keys() >= {"where", "userId"}
    assert "enum" not in document["components"]["schemas"]["ClassName"]


def test_only_the_listed_operations_need_no_master_key(document):
    described = {(method, path): security(document, method, path) for method, path in CALLS}
    assert {path for (_, path), ways in described.items() if not ways} == KEYLESS_PATHS
    assert {" ".join(call) for call, ways in described.items() if is_open_to_clients(ways)} == CLIENT_CALLS


@pytest.mark.parametrize(("method", "path"), [call for call in CALLS if call[1] not in KEYLESS_PATHS])
def test_an_operation_admits_the_callers_that_it_names(server, document, user_id, method, path):
    t = server.t
    ways = security(document, method, path)
    is_open = is_open_to_clients(ways)
    writes = path in WRITES_BY_GET or (method != "GET" and path not in READS_BY_POST)
    # Some of the operations end the caller's session.
    user = with_session(t, t.master.post("/loginAs", {"userId": user_id}).ok(ANY)["sessionToken"])

    assert not is_admitted(server.t.bare, method, path)
    assert is_admitted(t.client, method, path) == is_open
    assert is_admitted(user, method, path) == is_open
    assert is_admitted(t.read_only, method, path) == (not writes)
    if (method, path) in CLOSED_TO_MASTERS:
        assert not is_admitted(t.master, method, path)
        return
    assert is_admitted(t.master, method, path)
    class_names = ["Sample", "_Installation", "_Audience"] if path == "/schemas/{class}" else ["Sample"]
    for scopes in SCOPE_SETS:
        key = t.client.with_headers({"X-Parse-Master-Key": "-".join(scopes)})
        is_in_scope = any(way.get("masterKey") and set(way["masterKey"]) <= set(scopes) for way in ways)
        assert any(is_admitted(key, method, path, name) for name in class_names) == (is_open or is_in_scope), scopes


def test_the_keyless_operations_need_no_key(server, document):
    stranger = server.t.bare
    name = upload(server.t.master, "note.txt", b"text").expect(201)["name"]
    stranger.get(f"/files/{APP_ID}/{name}").expect(200)
    stranger.get(f"/files/{APP_ID}/metadata/{name}").ok({"metadata": {}})
    for page in document["paths"]["/apps/{appId}/{page}"]["parameters"][1]["schema"]["enum"]:
        stranger.get(f"/apps/{APP_ID}/{page}").expect(200)
    reset = "request_password_reset"
    for method, link in (("GET", "verify_email"), ("GET", reset), ("POST", reset)):
        assert stranger.send(method, f"/apps/{APP_ID}/{link}").status in range(300, 400)
    with LiveClient(server.url) as socket:
        socket.connect()
