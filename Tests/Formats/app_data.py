"""The app data of a format's sample: users, roles, rows of every type, relations, indexes and a file."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote

from rig import Belfry, Rig, request

PASSWORD = "maré baixa 🌊"
RESET_TOKEN = "a-token-that-was-mailed"
GUEST = {"anonymous": {"id": "a-guest"}}
FILE_TEXT = "High water 06:12"
PUBLIC_URL = "https://app.example/parse"
SETTINGS: dict[str, object] = {
    "appData": True,
    "publicServerURL": PUBLIC_URL,
    "sessionLength": 100 * 365 * 86_400,
    "liveQuery": {"classNames": ["Post"]},
    # No server can have this port, so the mail stays in the queue.
    "mail": {"url": "smtp://127.0.0.1:0", "from": "no-reply@example.com"},
}
IMPORTED_USERS = [
    {"_id": "imported01", "username": "gone", "_created_at": {"$date": "2015-01-01T00:00:00Z"}},
    {
        "_id": "imported02",
        "username": "forgetful",
        "email": "forgetful@example.com",
        "_created_at": {"$date": "2015-01-01T00:00:00Z"},
        "_perishable_token": RESET_TOKEN,
        "_perishable_token_expires_at": {"$date": "2200-01-01T00:00:00Z"},
    },
]
# It waits for a schema that says of which class the relation's members are.
WAITING_MEMBER = {"className": "_Join:readers:Draft", "owningId": "draft00001", "relatedId": "imported02"}


def pointer(class_name: str, object_id: str) -> dict[str, str]:
    return {"__type": "Pointer", "className": class_name, "objectId": object_id}


def relate(*members: object) -> dict[str, object]:
    return {"__op": "AddRelation", "objects": members}


def place(latitude: float) -> dict[str, object]:
    return {"__type": "GeoPoint", "latitude": latitude, "longitude": -9.1}


def call_as(belfry: Belfry, token: str, method: str, path: str, body: object = None) -> Any:
    headers = {"X-Parse-Application-Id": "app", "X-Parse-Session-Token": token, "X-Parse-Request-Id": path}
    return json.loads(request(belfry.port, method, f"/parse{path}", body, headers)[0])


def fill(belfry: Belfry, values: dict[str, Any]) -> dict[str, Any]:
    belfry.send("DELETE", "/users/imported01", key="delete-imported-user")
    public = {action: {"*": True} for action in ("get", "find", "create", "update", "addField")}
    belfry.call("PUT", "/schemas/_User", {"classLevelPermissions": public})
    credentials = {"username": "Ana", "password": PASSWORD, "email": "ana@example.com"}
    ana = json.loads(belfry.send("POST", "/users", credentials, device="device-1")[0])
    guest = json.loads(belfry.send("POST", "/users", {"authData": GUEST}, device="device-2")[0])
    belfry.call("GET", "/login?username=Ana&password=" + quote(PASSWORD))
    belfry.call("POST", "/requestPasswordReset", {"email": credentials["email"]})
    author = pointer("_User", ana["objectId"])
    admin = belfry.call("POST", "/roles", {"name": "Admin", "ACL": {}, "users": relate(author)})
    belfry.call("POST", "/roles", {"name": "Editor", "ACL": {}, "roles": relate(pointer("_Role", admin["objectId"]))})

    fields = {"rank": {"type": "Number"}, "note": {"type": "String", "defaultValue": "none"}}
    permissions = {**public, "protectedFields": {"*": ["note"], "role:Editor": []}}
    schema = {"fields": fields, "indexes": {"by_rank": {"rank": -1, "note": 1}}, "classLevelPermissions": permissions}
    belfry.call("POST", "/schemas/Post", schema)
    file = call_as(belfry, ana["sessionToken"], "POST", "/files/tides.txt", FILE_TEXT)
    posts: list[dict[str, object]] = [
        values | {"avatar": {"__type": "File", **file}},
        {"ACL": {"role:Editor": {"read": True}}, "likes": relate(author, pointer("_User", guest["objectId"]))},
        {"ACL": {}},
    ]
    for rank, post in enumerate(posts):
        belfry.call("POST", "/classes/Post", post | {"rank": rank, "author": author, "place": place(38 + rank)})
    call_as(belfry, ana["sessionToken"], "POST", "/classes/Post", {"rank": -0.5})
    belfry.call(
        "POST", "/hooks/triggers", {"className": "Draft", "triggerName": "afterSave", "url": "http://127.0.0.1:0"}
    )
    return {"tokens": [ana["sessionToken"], guest["sessionToken"]], "author": author, "fileName": file["name"]}


def record_replies(belfry: Belfry, tokens: list[str], author: object) -> list[Any]:
    """A reply without a token is the master's."""
    indexed = [{"rank": {"$gt": 0}}, {"author": author}, {"place": {"$nearSphere": place(41)}}, {"likes": author}]
    finds = [f"/classes/Post?include=author&where={quote(json.dumps(where))}" for where in indexed]
    listings = [f"/classes/{name}?order=createdAt,objectId" for name in ("_User", "_Session", "_Role", "Post")]
    paths = [*listings, *finds, "/schemas/Post", "/hooks/triggers/Draft/afterSave"]
    replies = [{"path": path, "reply": belfry.call("GET", path)} for path in paths]
    for token in tokens:
        for path in ("/users/me", "/classes/Post?order=-rank"):
            replies.append({"path": path, "token": token, "reply": call_as(belfry, token, "GET", path)})
    return replies


def make_app_data(rig: Rig, data: Path, values: dict[str, Any]) -> tuple[dict[str, Any], list[Any]]:
    """Returns what the test has to know of it, and the replies. The other services' work stays undone."""
    (rig.folder / "_User.json").write_text("\n".join(map(json.dumps, IMPORTED_USERS)))
    (rig.folder / "join.json").write_text(json.dumps(WAITING_MEMBER))
    rig.run("import", "--database", data, "--app-data", "_User.json", "join.json")
    with rig.belfry(data, "belfry-data", **SETTINGS) as belfry:
        made = fill(belfry, values)
        replies = record_replies(belfry, made["tokens"], made["author"])
    record = {
        "publicServerURL": PUBLIC_URL,
        "password": PASSWORD,
        "guest": GUEST,
        "resetToken": RESET_TOKEN,
        "file": {"name": made["fileName"], "text": json.dumps(FILE_TEXT)},
        "deletedImport": IMPORTED_USERS[0],
    }
    return record, replies
