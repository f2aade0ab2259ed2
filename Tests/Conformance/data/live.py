"""LiveQuery: subscriptions over a WebSocket at the mount point."""

import base64
import json
import secrets
import socket
import ssl
from urllib.parse import urlsplit

from data_harness import NUMBER, Table, acl, make_role, sign_up
from harness import (
    ABSENT,
    STORED,
    TEXT,
    UPDATED,
    Context,
    Failure,
    Json,
    Object,
    any_order,
    decode,
    has,
    increment,
    matches,
)

TEXT_FRAME, CLOSE, PING, PONG = 1, 8, 9, 10


class Live:
    """As much of a WebSocket client as the protocol needs."""

    def __init__(self, t: Context) -> None:
        url = urlsplit(t.target.url)
        secure = url.scheme == "https"
        self.t, self.last = t, "the WebSocket handshake"
        self.socket = socket.create_connection((url.hostname, url.port or (443 if secure else 80)), timeout=5)
        if secure:
            self.socket = ssl.create_default_context().wrap_socket(self.socket, server_hostname=url.hostname)
        t.cleanups.enter_context(self.socket)
        self.input = t.cleanups.enter_context(self.socket.makefile("rb"))
        self.socket.sendall(
            (
                f"GET {url.path} HTTP/1.1\r\nHost: {url.netloc}\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                "Sec-WebSocket-Version: 13\r\n"
                f"Sec-WebSocket-Key: {base64.b64encode(secrets.token_bytes(16)).decode()}\r\n\r\n"
            ).encode()
        )
        if b" 101" not in (status := self.input.readline()):
            raise Failure(self.last, 101, status)
        while self.input.readline().strip():
            pass

    def write(self, opcode: int, data: bytes) -> None:
        mask, size = secrets.token_bytes(4), len(data)
        length = bytes([128 | size]) if size < 126 else bytes([128 | 126]) + size.to_bytes(2, "big")
        self.socket.sendall(bytes([128 | opcode]) + length + mask + bytes(x ^ mask[n % 4] for n, x in enumerate(data)))

    def read(self) -> Json:
        message = b""
        while len(head := self.input.read(2)) == 2 and head[0] & 15 != CLOSE:
            size = head[1] if head[1] < 126 else int.from_bytes(self.input.read(2 if head[1] == 126 else 8), "big")
            data = self.input.read(size)
            if head[0] & 15 == PING:
                self.write(PONG, data)
            elif head[0] & 15 != PONG:
                message += data
                if head[0] & 128:
                    return decode(message.decode())
        return "a closed socket"

    def send(self, **message: Json) -> None:
        self.last = json.dumps(message)
        self.write(TEXT_FRAME, self.last.encode())

    def expect(self, *messages: Object) -> None:
        """The next messages have at least these fields, in any order."""
        try:
            actual = [self.read() for _ in messages]
        except TimeoutError as error:
            raise Failure(f"LiveQuery, after {self.last}", messages, "silence") from error
        if not matches(any_order([has(x) for x in messages]), actual):
            raise Failure(f"LiveQuery, after {self.last}", messages, actual)

    def connect(self, **fields: Json) -> "Live":
        self.send(op="connect", applicationId=self.t.target.app_id, **fields)
        self.expect({"op": "connected", "clientId": TEXT})
        return self

    def subscribe(self, query: Object, number: int = 1, **fields: Json) -> "Live":
        self.send(op="subscribe", requestId=number, query=query, **fields)
        self.expect({"op": "subscribed", "requestId": number})
        return self


def event(op: str, label: str, number: int = 1) -> Object:
    return {"op": op, "requestId": number, "object": has({"label": label})}


def case_a_row_is_created_changes_leaves_enters_and_is_deleted(t: Context) -> None:
    boats = Table(t, {"knots": NUMBER})
    live = Live(t).connect().subscribe(boats.query({"knots": {"$gt": 5}}))
    row = boats.add("a", {"knots": 6})
    created = has({**STORED, "objectId": row.id, "className": boats.name, "label": "a", "knots": 6})
    live.expect({"op": "create", "requestId": 1, "object": created, "original": ABSENT})
    for op, before, after in (("update", 6, 8), ("leave", 8, 2), ("enter", 2, 9)):
        t.client.put(row.path, {"knots": increment(after - before)}).ok(has(UPDATED))
        live.expect({"op": op, "object": has({"label": "a", "knots": after}), "original": has({"knots": before})})
    t.client.delete(row.path).ok({})
    live.expect(event("delete", "a"))


def case_subscriptions_share_a_socket_and_end_one_by_one(t: Context) -> None:
    boats = Table(t, {})
    live = Live(t).connect().subscribe(boats.query(), 1).subscribe(boats.query({"label": {"$in": ["b", "c"]}}), 2)
    boats.add("a")
    live.expect(event("create", "a", 1))
    boats.add("b")
    live.expect(event("create", "b", 1), event("create", "b", 2))
    live.send(op="unsubscribe", requestId=1)
    live.expect({"op": "unsubscribed", "requestId": 1})
    boats.add("d")
    boats.add("c")
    live.expect(event("create", "c", 2))


def case_update_replaces_the_query(t: Context) -> None:
    boats = Table(t, {})
    live = Live(t).connect().subscribe(boats.query({"label": "a"}))
    live.send(op="update", requestId=1, query=boats.query({"label": "b"}))
    live.expect({"op": "subscribed", "requestId": 1})
    boats.add("a")
    boats.add("b")
    live.expect(event("create", "b"))


def case_keys_trim_and_watch_filters(t: Context) -> None:
    boats = Table(t)
    row = boats.add("a", {"knots": 1, "note": "new"})
    live = Live(t).connect().subscribe({**boats.query(), "keys": ["knots"], "watch": ["knots"]})
    t.client.put(row.path, {"note": "leaks"}).ok(UPDATED)
    t.client.put(row.path, {"knots": 2}).ok(UPDATED)
    live.expect({"op": "update", "object": has({**STORED, "knots": 2, "note": ABSENT, "label": ABSENT})})


def case_events_obey_acls(t: Context) -> None:
    notes, ana, bo = Table(t, {}), sign_up(t), sign_up(t)
    role = make_role(t, bo)
    by_connection = Live(t).connect(sessionToken=ana.token).subscribe(notes.query())
    by_subscription = Live(t).connect().subscribe(notes.query(), sessionToken=bo.token)
    nobody = Live(t).connect().subscribe(notes.query())
    notes.add("a", acl([ana.id]))
    by_connection.expect(event("create", "a"))
    notes.add("b", acl([role.key]))
    by_subscription.expect(event("create", "b"))
    notes.add("p", acl(["*"]))
    for live in (by_connection, by_subscription, nobody):
        live.expect(event("create", "p"))


def case_events_leave_out_protected_fields(t: Context) -> None:
    staff = Table(t, {"pay": NUMBER}, protectedFields={"*": ["pay"]})
    live = Live(t).connect().subscribe(staff.query())
    staff.add("a", {"pay": 40})
    live.expect({"op": "create", "object": has({"label": "a", "pay": ABSENT})})


def case_errors_leave_the_socket_open(t: Context) -> None:
    boats, live = Table(t, {}), Live(t)
    live.send(op="subscribe", requestId=1, query=boats.query())
    live.expect({"op": "error", "code": 2, "error": TEXT})
    live.connect().send(op="subscribe", requestId=1)
    live.expect({"op": "error", "code": 1})
    live.send(op="unsubscribe", requestId=7)
    live.expect({"op": "error", "code": 2})
    live.subscribe(boats.query())
