"""What the cases in `data` use beyond `harness`: classes, users, roles and files."""

from __future__ import annotations

import http.client
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from harness import (
    ANY,
    CREATED,
    TEXT,
    TIMESTAMP,
    Client,
    Context,
    Failure,
    Json,
    Matcher,
    Message,
    Object,
    any_order,
    array_op,
    decode,
    has,
    id_of,
    pattern,
    unique,
    user,
)

SESSION_TOKEN = pattern(r"r:[0-9a-f]{32}")
OPERATIONS = ("find", "count", "get", "create", "update", "delete", "addField")
EVERYONE = {"*": True}
SIGNED_IN = {"requiresAuthentication": True}
STRING = {"type": "String"}
NUMBER = {"type": "Number"}
ARRAY = {"type": "Array"}
USER_POINTER = {"type": "Pointer", "targetClass": "_User"}


@dataclass(frozen=True)
class Row:
    class_name: str
    id: str

    @property
    def path(self) -> str:
        return f"/classes/{self.class_name}/{self.id}"

    @property
    def pointer(self) -> Object:
        return {"__type": "Pointer", "className": self.class_name, "objectId": self.id}

    def included(self, fields: Object | None = None) -> Matcher:
        """This row where `include` has put it in place of a pointer."""
        return has({**self.pointer, "__type": "Object", "createdAt": TIMESTAMP, **(fields or {})})


@dataclass(frozen=True)
class Account(Row):
    username: str
    password: str
    token: str
    client: Client


@dataclass(frozen=True)
class Role(Row):
    name: str

    @property
    def key(self) -> str:
        return f"role:{self.name}"


def acl(read: list[str] | None = None, write: list[str] | None = None) -> Object:
    """The field `ACL`, from the keys that may read and those that may write."""
    entries: dict[str, Object] = {}
    for right, keys in (("read", read), ("write", write)):
        for key in keys or []:
            entries.setdefault(key, {})[right] = True
    return {"ACL": entries}


def relate(*rows: Row) -> Object:
    return array_op("AddRelation", *(row.pointer for row in rows))


def unrelate(*rows: Row) -> Object:
    return array_op("RemoveRelation", *(row.pointer for row in rows))


def related_to(owner: Row, key: str) -> Object:
    return {"$relatedTo": {"object": owner.pointer, "key": key}}


def search(term: Json, **options: Json) -> Object:
    return {"$text": {"$search": {"$term": term, **{f"${name}": value for name, value in options.items()}}}}


def with_session(t: Context, token: str) -> Client:
    return t.client.with_headers({"X-Parse-Session-Token": token})


class Table:
    """A class with a fresh name, dropped after the case. Its rows carry a one-letter `label`.

    Given `fields` or permissions, it is declared through /schemas, open for the operations not named.
    """

    def __init__(self, t: Context, fields: Object | None = None, **permissions: Json) -> None:
        self.t, self.name = t, unique("Class")
        self.path, self.schema = f"/classes/{self.name}", f"/schemas/{self.name}"
        t.defer(lambda: t.master.delete(self.schema))
        t.defer(lambda: t.master.delete(f"/purge/{self.name}"))
        if fields is not None or permissions:
            t.master.post(self.schema, {"fields": {"label": STRING, **(fields or {})}}).ok(ANY)
            self.permit(**permissions)

    def permit(self, **permissions: Json) -> None:
        body = {"classLevelPermissions": {**dict.fromkeys(OPERATIONS, EVERYONE), **permissions}}
        self.t.master.put(self.schema, body).ok(ANY)

    def add(self, label: str, fields: Object | None = None, by: Client | None = None) -> Row:
        reply = (by or self.t.master).post(self.path, {"label": label, **(fields or {})})
        return Row(self.name, reply.expect(201, has(CREATED))["objectId"])

    def query(self, where: Object | None = None) -> Object:
        return {"className": self.name, "where": where or {}}

    def select(self, key: str, where: Object | None = None) -> Object:
        return {"query": self.query(where), "key": key}

    def finds(self, where: Object, labels: str, by: Client | None = None, **params: Json) -> None:
        """The query, by a plain client unless told, matches exactly these labels."""
        reply = (by or self.t.client).get(self.path, where=where, **params)
        reply.ok({"results": any_order([has({"label": x}) for x in labels])})

    def lists(self, where: Object, labels: str, by: Client | None = None, **params: Json) -> None:
        """As `finds`, in this order."""
        reply = (by or self.t.client).get(self.path, where=where, **params)
        reply.ok({"results": [has({"label": x}) for x in labels]})

    def counts(self, where: Object, count: int, by: Client | None = None) -> None:
        (by or self.t.client).get(self.path, where=where, count=1, limit=0).ok({"results": [], "count": count})


def adopt_user(t: Context, reply: Json, username: str = "", password: str = "") -> Account:
    """The account in a sign-up reply; it and its sessions are removed after the case."""
    object_id, token = reply["objectId"], reply["sessionToken"]

    def remove() -> None:
        sessions = t.master.get("/sessions", where={"user": user(object_id)}).ok(has({"results": ANY}))
        for session in sessions["results"]:
            t.master.delete(f"/sessions/{session['objectId']}")
        t.master.delete(f"/users/{object_id}")

    t.defer(remove)
    return Account("_User", object_id, reply.get("username", username), password, token, with_session(t, token))


def sign_up(t: Context, fields: Object | None = None, by: Client | None = None) -> Account:
    body = {"username": unique("user"), "password": unique("secret"), **(fields or {})}
    reply = (by or t.client).post("/users", body).expect(201, has({**CREATED, "sessionToken": SESSION_TOKEN}))
    return adopt_user(t, reply, body["username"], body["password"])


def sign_up_anonymously(t: Context, anonymous_id: str | None = None) -> Account:
    reply = t.client.post("/users", {"authData": {"anonymous": {"id": anonymous_id or unique()}}})
    return adopt_user(t, reply.expect(201, has({**CREATED, "username": TEXT, "sessionToken": SESSION_TOKEN})))


def log_in(t: Context, account: Account, by: Client | None = None) -> Account:
    """The same account with a second session."""
    reply = (by or t.client).post("/login", {"username": account.username, "password": account.password})
    token = reply.ok(has({"objectId": account.id, "sessionToken": SESSION_TOKEN}))["sessionToken"]
    return replace(account, token=token, client=with_session(t, token))


def make_role(t: Context, *members: Row, fields: Object | None = None, by: Client | None = None) -> Role:
    """A role that anyone may read, holding these users and roles."""
    body = {"name": unique("Role"), **acl(["*"]), **(fields or {})}
    for key, class_name in (("users", "_User"), ("roles", "_Role")):
        if rows := [row for row in members if row.class_name == class_name]:
            body[key] = relate(*rows)
    role = Role("_Role", (by or t.master).post("/roles", body).expect(201, CREATED)["objectId"], body["name"])
    t.defer(lambda: t.master.delete(role.path))
    return role


def transfer(client: Client, method: str, path: str, data: bytes | None = None) -> Message:
    """A request with raw bytes and no Content-Type of its own. The body of a successful GET stays bytes."""
    url, origin = urlsplit(client.url), f"{method} {path} as {client.role}"
    kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
    connection = kind(url.netloc, timeout=30)
    try:
        connection.request(method, url.path + path, data, dict(client.headers))
        reply = connection.getresponse()
        content = reply.read()
    except (OSError, http.client.HTTPException) as error:
        raise Failure(origin, "a reply", repr(error)) from error
    finally:
        connection.close()
    body = content if method == "GET" and reply.status < 300 else decode(content.decode(errors="replace"))
    return Message(origin, reply.status, {name.lower(): value for name, value in reply.getheaders()}, body)


def upload(client: Client, name: str, data: bytes, content_type: str = "text/plain") -> Message:
    """`name` goes into the path as it is."""
    return transfer(client.with_headers({"Content-Type": content_type}), "POST", f"/files/{name}", data)


def keep_file(t: Context, reply: Message) -> Object:
    """The File value for a successful upload; the file is removed after the case."""
    saved = reply.expect(201, {"name": TEXT, "url": pattern(re.escape(t.target.url) + "/files/.+")})
    t.defer(lambda: t.master.delete(f"/files/{id_of(saved['url'])}"))
    return {"__type": "File", **saved}


def download(t: Context, file: Object, headers: Mapping[str, str] | None = None) -> Message:
    return transfer(t.bare.with_headers(headers or {}), "GET", file["url"].removeprefix(t.target.url))
