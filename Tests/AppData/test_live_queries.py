"""Live queries: the socket, the protocol, who sees what, and several processes on one database."""

import json
import re
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from data_harness import ARRAY, NUMBER, SIGNED_IN, STRING, USER_POINTER, Table, acl, make_role, sign_up
from deployment import APP_ID, CLUSTER, MASTER_KEY, READ_ONLY_KEY, Deployment
from harness import ANY, array_op, increment
from live_client import BINARY, CLOSE, CONTINUATION, PING, PONG, TEXT, Closed, LiveClient, Refused
from polling import wait_for

LISTED = {"classNames": ["Class.*", "Note", "_User", "_Installation"]}
SETTINGS = {
    "liveQuery": LISTED,
    "apiKeys": [
        {"name": "data", "key": "the-key-for-data", "scopes": ["data"]},
        {"name": "push", "key": "the-key-for-push", "scopes": ["push"]},
    ],
}
NOTES = {"className": "Note", "where": {}}
# No test connects to it. It stands for any host but this one.
OTHER_HOST = "192.0.2.1"


@pytest.fixture
def open_socket():
    with ExitStack() as sockets:
        yield lambda url, **options: sockets.enter_context(LiveClient(url, **options))


@pytest.fixture
def live(server, open_socket):
    """Opens a socket to the shared server, and connects with the given fields."""
    return lambda **fields: open_socket(server.url).connect(**fields)


def summary(messages):
    """Each event as its op and its row's label, and each error as its code."""
    return [(x["op"], x["code"] if x["op"] == "error" else x["object"].get("label")) for x in messages]


def refusal(client, query, **fields):
    reply = client.ask(op="subscribe", requestId=9, query=query, **fields)
    assert (reply["op"], reply["requestId"]) == ("error", 9), reply
    return reply["code"]


def cut(row):
    return {"__type": "Object", "className": row.class_name, "objectId": row.id}


def add_note(server, label, **fields):
    return server.t.client.post("/classes/Note", {"label": label, **fields}).expect(201)["objectId"]


def metric(server, name):
    request = urllib.request.Request(f"{server.origin}/metrics", headers={"Authorization": f"Bearer {MASTER_KEY}"})
    with urllib.request.urlopen(request) as reply:
        return int(re.search(rf"^belfry_live_{re.escape(name)} (\d+)$", reply.read().decode(), re.MULTILINE)[1])


def dropped(server, reason):
    return metric(server, f'dropped_total{{reason="{reason}"}}')


# The socket


def test_sockets_are_taken_at_the_mount_point_and_at_the_root(server, open_socket):
    for url in (server.url, f"{server.url}/", server.origin):
        open_socket(url).connect()
    with pytest.raises(Refused):
        open_socket(f"{server.url}/classes/Note")


@pytest.mark.parametrize("headers", [{"Sec-WebSocket-Version": "8"}, {"Sec-WebSocket-Key": "short"}])
def test_a_bad_handshake_is_refused(server, open_socket, headers):
    with pytest.raises(Refused, match="Sec-WebSocket-Version 13") as refused:
        open_socket(server.url, headers=headers)
    assert refused.value.status == 400


def test_a_message_may_come_in_fragments_with_a_ping_between_them(server, open_socket):
    client = open_socket(server.url)
    text = json.dumps({"op": "connect", "applicationId": APP_ID}).encode()
    client.write_frame(BINARY, text[:9], final=False)
    client.write_frame(PING, b"there?")
    assert client.read_frame() == (PONG, b"there?")
    client.write_frame(CONTINUATION, text[9:])
    assert client.receive()["op"] == "connected"


def test_a_closing_frame_is_answered_and_ends_the_connection(live):
    client = live()
    client.write_frame(CLOSE, (1000).to_bytes(2))
    assert client.wait_until_closed() == 1000
    with pytest.raises(Closed):
        client.read_frame()


@pytest.mark.parametrize(
    ("frames", "code"),
    [
        ([(TEXT, b"\xff", True)], 1007),
        ([(CONTINUATION, b"{}", True)], 1002),
        ([(TEXT, b" " * 65_537, True)], 1009),
        ([(TEXT, b" " * 40_000, False), (CONTINUATION, b" " * 40_000, False)], 1009),
    ],
    ids=["not UTF-8", "no first fragment", "too large", "too large in fragments"],
)
def test_a_broken_or_oversized_message_closes_the_socket(live, frames, code):
    client = live()
    for frame in frames:
        client.write_frame(*frame)
    assert client.wait_until_closed() == code


def test_a_message_may_be_as_large_as_the_limit(server, open_socket):
    client = open_socket(server.url)
    client.write_frame(TEXT, json.dumps({"op": "connect", "applicationId": APP_ID}).encode().ljust(65_536))
    assert client.receive()["op"] == "connected"


def test_a_client_that_does_not_connect_in_time_is_closed(deployment, open_socket):
    server = deployment.start(liveQuery=LISTED | {"connectSeconds": 0.1})
    client = open_socket(server.url)
    assert "connectSeconds" in client.receive()["error"]
    assert client.wait_until_closed() == 1008


def test_a_client_stays_while_it_answers_pings_and_is_dropped_once_it_is_silent(deployment, open_socket):
    server = deployment.start(liveQuery=LISTED | {"pingSeconds": 0.5})
    client = open_socket(server.url).connect()
    for _ in range(2):
        assert client.read_frame()[0] == PING
        client.write_frame(PONG)
    assert client.read_frame()[0] == PING
    with pytest.raises(Closed):
        client.read_frame()
    wait_for("the drop to be counted", lambda: dropped(server, "silence") == 1)


def test_connections_and_subscriptions_are_limited_and_counted(deployment, open_socket):
    server = deployment.start(liveQuery=LISTED | {"maxConnections": 2, "maxSubscriptions": 2})
    first, second = (open_socket(server.url).connect().subscribe(NOTES) for _ in range(2))
    with pytest.raises(Refused, match="maxConnections") as refused:
        open_socket(server.url)
    assert refused.value.status == 503
    assert refusal(first.subscribe(NOTES, 2), NOTES) == 116
    first.subscribe(NOTES, 2)
    add_note(server, "a")
    assert summary([first.receive(), first.receive(), second.receive()]) == [("create", "a")] * 3
    wait_for("the events to be counted", lambda: metric(server, "events_total") == 3)
    assert (metric(server, "connections"), metric(server, "subscriptions")) == (2, 3)

    first.close()
    wait_for("the socket to be let go", lambda: metric(server, "connections") == 1)
    assert metric(server, "subscriptions") == 1
    open_socket(server.url).connect()


def test_a_slow_reader_is_dropped_and_the_others_go_on(deployment, open_socket):
    server = deployment.start(liveQuery=LISTED | {"maxQueueBytes": 100_000, "pingSeconds": 3600})
    slow = open_socket(server.url).connect()
    for number in range(20):
        slow.subscribe(NOTES, number)
    quick = open_socket(server.url).connect().subscribe(NOTES | {"keys": ["label"]})

    def write_one_more():
        add_note(server, "a", text="x" * 50_000)
        assert summary([quick.receive()]) == [("create", "a")]
        return dropped(server, "slow_reader") == 1

    wait_for("the slow reader to be dropped", write_one_more, interval=0)
    assert slow.wait_until_closed() is None
    assert write_one_more()


def test_a_stop_closes_the_sockets(deployment, open_socket):
    server = deployment.start(liveQuery=LISTED)
    clients = [open_socket(server.url), open_socket(server.url).connect().subscribe(NOTES)]
    server.stop()
    assert [client.wait_until_closed() for client in clients] == [1001, 1001]
    assert server.process.returncode == 0


@pytest.mark.parametrize(
    ("setting", "mention"),
    [
        ({}, "classNames"),
        ({"classNames": "Note"}, "liveQuery.classNames must be a list"),
        ({"classNames": ["Note("]}, r"liveQuery.classNames\[0\]"),
        (LISTED | {"redisURL": "redis://"}, "redisURL"),
        (LISTED | {"maxConnections": 0}, "liveQuery.maxConnections"),
    ],
)
def test_a_wrong_setting_stops_the_start(deployment, setting, mention):
    with pytest.raises(RuntimeError, match=mention):
        deployment.start(liveQuery=setting)


def test_without_app_data_no_socket_is_taken(deployment, open_socket):
    server = deployment.start(appData=None)
    with pytest.raises(Refused) as refused:
        open_socket(server.origin)
    assert refused.value.status == 404


# The protocol


def test_messages_have_what_the_sdks_read(t, live):
    """Parse-Swift compares clientId and installationId in each, and the iOS client needs __type."""
    table = Table(t, {"photo": {"type": "File"}})
    client = live(installationId="phone", sessionToken="", masterKey=None)
    subscribed = client.ask(op="subscribe", requestId=1, query=table.query(), sessionToken=None)
    envelope = {"clientId": subscribed["clientId"], "installationId": "phone", "requestId": 1}
    assert subscribed == {"op": "subscribed", **envelope}
    row = table.add("a", {"photo": {"__type": "File", "name": "a.png"}, "nothing": None})
    stored = t.client.get(row.path).ok(ANY)
    assert stored["photo"]["url"].endswith("/a.png")
    assert client.receive() == {"op": "create", **envelope, "object": stored | cut(row)}
    assert client.ask(op="unsubscribe", requestId=1) == {"op": "unsubscribed", **envelope}


@pytest.mark.parametrize("name", ["keys", "fields"])
def test_keys_and_its_older_name_trim_both_versions(t, live, name):
    table = Table(t)
    row = table.add("a", {"knots": 1, "rig": {"masts": 2}})
    client = live().subscribe({"className": table.name, name: ["knots", "rig.masts"]})
    t.client.put(row.path, {"knots": 2}).ok(ANY)
    event = client.receive()
    assert set(event["object"]) == set(event["original"]) == {*cut(row), "createdAt", "updatedAt", "knots", "rig"}


def test_watch_holds_back_only_create_and_update(t, live):
    table = Table(t, {"knots": NUMBER, "open": NUMBER})
    client = live().subscribe(table.query({"open": 1}) | {"watch": ["knots"]})
    row = table.add("a", {"open": 1})
    table.add("b", {"open": 1, "knots": 1})
    for change in ({"label": "c"}, {"knots": 1}, {"knots": 1}, {"open": 0}, {"open": 1}):
        t.client.put(row.path, change).ok(ANY)
    t.client.delete(row.path).ok({})
    expected = [("create", "b"), ("update", "c"), ("leave", "c"), ("enter", "c"), ("delete", "c")]
    assert summary(client.drain()) == expected


def test_a_where_means_what_it_means_in_a_find(t, live):
    table = Table(t, {"knots": NUMBER})
    where = {"$or": [{"knots": {"$gt": 5}}, {"label": {"$regex": "^B", "$options": "i"}}], "$nor": [{"knots": 9}]}
    client = live().subscribe(table.query(where))
    for label, knots in (("a", 6), ("b", 1), ("c", 1), ("d", 9)):
        table.add(label, {"knots": knots})
    table.finds(where, "ab")
    assert summary(client.drain()) == [("create", "a"), ("create", "b")]


def test_a_text_search_matches_stems(t, live):
    table = Table(t, {})
    client = live().subscribe(table.query({"label": {"$text": {"$search": {"$term": "sail"}}}}))
    table.add("Sailing home")
    table.add("Rowing home")
    assert summary(client.drain()) == [("create", "Sailing home")]


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("{", 1),
        ([], 1),
        ({"op": "dance"}, 1),
        ({"op": "connect", "applicationId": APP_ID, "sessionToken": {"$ne": ""}}, 1),
        ({"op": "connect", "applicationId": APP_ID, "sessionTocken": "r:1"}, 1),
        ({"op": "subscribe", "requestId": "1", "query": NOTES}, 1),
        ({"op": "subscribe", "requestId": 1, "query": NOTES | {"include": "author"}}, 1),
        ({"op": "subscribe", "requestId": 1, "query": NOTES | {"watch": "label"}}, 1),
        ({"op": "subscribe", "requestId": 1, "query": NOTES | {"where": {"a": {"$regex": "("}}}}, 102),
        ({"op": "subscribe", "requestId": 1, "query": NOTES | {"where": {"_rperm": "*"}}}, 105),
        ({"op": "subscribe", "requestId": 1, "query": NOTES | {"where": {"$or": [{"a": 1}] * 1001}}}, 116),
        (
            {
                "op": "subscribe",
                "requestId": 1,
                "query": NOTES | {"where": {"$or": [{"a": {"$regex": "(a){9}"}}] * 40}},
            },
            116,
        ),
        ({"op": "update", "requestId": 1, "query": NOTES}, 2),
    ],
)
def test_a_bad_message_gets_an_error_and_the_socket_stays_open(live, message, code):
    client = live()
    client.write_frame(TEXT, (message if isinstance(message, str) else json.dumps(message)).encode())
    error = client.receive()
    assert (error["op"], error["code"], error["reconnect"]) == ("error", code, code == 2)
    client.subscribe(NOTES)


@pytest.mark.parametrize("name", ["Other", "Notes", "MyNote", "_Installation"])
def test_a_class_that_is_not_listed_by_its_whole_name_is_refused_even_to_a_master(live, name):
    assert refusal(live(masterKey=MASTER_KEY), {"className": name}) == 119


def test_subqueries_and_conditions_on_relations_are_refused(t, live):
    other = Table(t, {})
    table = Table(t, {"likes": {"type": "Relation", "targetClass": other.name}})
    pointer = other.add("a").pointer
    for where in (
        {"owner": {"$inQuery": other.query()}},
        {"label": {"$select": other.select("label")}},
        {"$relatedTo": {"object": pointer, "key": "likes"}},
        {"likes": pointer},
    ):
        assert refusal(live(), table.query(where)) == 102


def test_a_pattern_past_the_limit_of_a_find_ends_only_its_subscription(t, live):
    table = Table(t, {})
    client = live().subscribe(table.query({"label": {"$regex": "^(a+)+$"}}), 1).subscribe(table.query(), 2)
    table.add("a" * 50 + "!", acl([]))
    assert client.drain() == [], "It is not run on a hidden row."
    table.add("a" * 50 + "!")
    table.add("a")
    messages = client.drain()
    assert [(x["code"], "regexSteps" in x["error"]) for x in messages if x["requestId"] == 1] == [(116, True)]
    assert [x["op"] for x in messages if x["requestId"] == 2] == ["create", "create"]


def test_a_client_whose_query_takes_too_long_is_closed_and_the_others_go_on(t, server, live):
    """Each clause is quick, so on a busy machine too it is the socket's limit that is reached, and not the row's."""
    table = Table(t, {"words": ARRAY})
    slow = live().subscribe(table.query({"$or": [{"words": {"$regex": "^(a+)+$"}}] * 900}))
    quick = live().subscribe(table.query())
    table.add("a", {"words": ["a" * 13 + "!"] * 20})
    assert summary([quick.receive(), slow.receive()]) == [("create", "a"), ("error", 116)]
    assert slow.wait_until_closed() == 1008
    assert dropped(server, "slow_query") == 1


# Who sees what


def test_keys_are_checked_as_for_a_request(deployment, open_socket):
    server = deployment.start(liveQuery=LISTED, clientKey="c", javascriptKey="j", restAPIKey="r", dotNetKey="w")
    for keys in ({"clientKey": "c"}, {"javascriptKey": "j"}, {"restAPIKey": "r"}, {"windowsKey": "w"}):
        open_socket(server.url).connect(**keys)
    open_socket(server.url).connect(masterKey=MASTER_KEY)
    open_socket(server.url, headers={"X-Parse-Client-Key": "c"}).connect()

    client = open_socket(server.url, headers={"X-Parse-Master-Key": MASTER_KEY})
    for keys in ({}, {"clientKey": "j"}, {"masterKey": "wrong"}, {"clientKey": "c", "applicationId": "other"}):
        assert client.ask(op="connect", **{"applicationId": APP_ID} | keys)["code"] == 4
    assert refusal(client, NOTES) == 2


@pytest.mark.parametrize(
    ("key", "is_master"),
    [(MASTER_KEY, True), (READ_ONLY_KEY, True), ("the-key-for-data", True), ("the-key-for-push", False), ("x", False)],
)
def test_masters_see_every_row_and_field(t, live, key, is_master):
    table = Table(t, {"pay": NUMBER}, protectedFields={"*": ["pay"]})
    client = live(masterKey=key).subscribe(table.query())
    table.add("a", {"pay": 1, **acl([])})
    assert [x["object"]["pay"] for x in client.drain()] == ([1] if is_master else [])


def test_a_second_connect_ends_the_subscriptions_of_the_first(t, live):
    table = Table(t, {})
    client = live(masterKey=MASTER_KEY).subscribe(table.query()).connect()
    table.add("a")
    assert client.drain() == []


def test_a_master_key_is_refused_from_an_address_that_may_not_use_it(deployment, open_socket):
    server = deployment.start(liveQuery=LISTED, masterKeyIps=[OTHER_HOST])
    client = open_socket(server.url)
    for key in (MASTER_KEY, READ_ONLY_KEY):
        assert client.ask(op="connect", applicationId=APP_ID, masterKey=key)["code"] == 4
    client.connect()


def test_class_permissions_hold_on_subscribing(t, live):
    assert refusal(live(), Table(t, {}, find=SIGNED_IN).query()) == 101
    table = Table(t, {}, find={})
    assert refusal(live(), table.query()) == 119
    row = table.add("a")
    client = live().subscribe(table.query({"objectId": row.id}))
    t.master.delete(row.path).ok({})
    assert summary([client.receive()]) == [("delete", "a")], "One objectId needs only `get`."


@pytest.mark.parametrize("permissions", [{"find": {}}, {"protectedFields": {"*": ["pay"]}}])
def test_class_permissions_hold_for_each_event(t, live, permissions):
    table = Table(t, {"pay": NUMBER})
    client = live().subscribe(table.query({"pay": 1}))
    table.permit(**permissions)
    table.add("a", {"pay": 1})
    assert summary([client.receive()]) == [("error", 119)]
    table.permit()
    table.add("b", {"pay": 1})
    assert client.drain() == []


def test_pointer_permissions_hold(t, live):
    ana, bo = sign_up(t), sign_up(t)
    table = Table(t, {"owner": USER_POINTER}, find={"pointerFields": ["owner"]})
    client = live(sessionToken=ana.token).subscribe(table.query())
    table.add("a", {"owner": ana.pointer})
    table.add("b", {"owner": bo.pointer})
    assert summary(client.drain()) == [("create", "a")]


def test_a_hidden_field_cannot_be_named_in_where_or_watch(t, live):
    table = Table(t, {"pay": {"type": "Object"}}, protectedFields={"*": ["pay"]})
    client = live()
    assert refusal(client, table.query({"$or": [{"label": "a"}, {"pay.net": 1}]})) == 119
    assert refusal(client, table.query() | {"watch": ["pay.net"]}) == 119
    assert refusal(client, {"className": "_User", "watch": ["authData"]}) == 119


def test_a_version_that_may_not_be_read_is_cut_to_its_id(t, live):
    table = Table(t, {})
    row = table.add("open")
    client = live().subscribe(table.query())
    t.master.put(row.path, {"label": "secret", **acl([])}).ok(ANY)
    t.master.put(row.path, {"label": "still secret"}).ok(ANY)
    t.master.put(row.path, {"label": "open again", **acl(["*"])}).ok(ANY)
    leave, enter = client.drain()
    assert (leave["op"], leave["object"], leave["original"]["label"]) == ("leave", cut(row), "open")
    assert (enter["op"], enter["object"]["label"], enter["original"]) == ("enter", "open again", cut(row))


def test_a_users_events_hold_no_secrets(t, live):
    public = live().subscribe({"className": "_User"})
    master = live(masterKey=MASTER_KEY).subscribe({"className": "_User"})
    ana = sign_up(t, {"email": "ana@example.com", **acl(["*"])})
    shown, whole = public.receive()["object"], master.receive()["object"]
    assert (shown["username"], whole["email"]) == (ana.username, "ana@example.com")
    assert "email" not in shown
    assert not re.search(r"password|sessionToken|\$2[aby]\$", json.dumps(whole))


def test_a_role_counts_as_it_is_at_each_event(t, live):
    table, ana = Table(t, {}), sign_up(t)
    role = make_role(t)
    client = live(sessionToken=ana.token).subscribe(table.query())
    for operation, expected in (("AddRelation", [("create", "a")]), ("RemoveRelation", [])):
        t.master.put(role.path, {"users": array_op(operation, ana.pointer)}).ok(ANY)
        table.add("a", acl([role.key]))
        assert summary(client.drain()) == expected


@pytest.mark.parametrize("cause", ["logout", "expiry"])
def test_a_dead_token_is_an_error_that_ends_its_subscriptions(t, live, cause):
    table, ana, bo = Table(t, {}), sign_up(t), sign_up(t)
    client = live(sessionToken=bo.token).subscribe(table.query(), 1, sessionToken=ana.token).subscribe(table.query(), 2)
    if cause == "logout":
        ana.client.post("/logout", {}).ok({})
    else:
        session = ana.client.get("/sessions/me").ok(ANY)["objectId"]
        past = {"__type": "Date", "iso": "2020-01-01T00:00:00.000Z"}
        t.master.put(f"/sessions/{session}", {"expiresAt": past}).ok(ANY)
    table.add("a")
    table.add("b")
    messages = client.drain()
    assert summary([x for x in messages if x["requestId"] == 1]) == [("error", 209)]
    assert summary([x for x in messages if x["requestId"] == 2]) == [("create", "a"), ("create", "b")]
    assert refusal(live(sessionToken=ana.token), table.query()) == 209


def test_deleting_a_protected_field_shows_none_of_its_values(t, live):
    table = Table(t, {"pay": STRING}, protectedFields={"*": ["pay"]})
    table.add("a", {"pay": "secret"})
    client = live().subscribe(table.query())
    permissions = {"find": {"*": True}}
    t.master.put(table.schema, {"fields": {"pay": {"__op": "Delete"}}, "classLevelPermissions": permissions}).ok(ANY)
    assert client.drain() == []


# Which writes are events


def test_batches_and_purges_are_events_and_writes_that_roll_back_are_not(t, live):
    table = Table(t, {"knots": NUMBER})
    client = live().subscribe(table.query())
    good, bad = ({"method": "POST", "path": t.mount + table.path, "body": {"label": "a", "knots": x}} for x in (1, ""))
    assert t.client.post("/batch", {"requests": [good, bad], "transaction": True}).status != 200
    assert client.drain() == []
    t.client.post("/batch", {"requests": [good] * 300}).ok(ANY)
    t.master.delete(f"/purge/{table.name}").ok({})
    assert summary(client.drain()) == [("create", "a")] * 300 + [("delete", "a")] * 300


def test_an_import_beside_the_server_makes_events(deployment, open_socket, tmp_path):
    server = deployment.start(liveQuery=LISTED)
    add_note(server, "a")
    client = open_socket(server.url).connect().subscribe(NOTES)
    rows = tmp_path / "Note.jsonl"
    rows.write_text('{"label":"b"}\n{"label":"c"}\n')
    assert deployment.run("import", rows, liveQuery=LISTED).returncode == 0
    assert summary(client.drain()) == [("create", "b"), ("create", "c")]


def test_classes_that_are_not_listed_are_not_recorded_and_old_changes_are_removed(deployment, open_socket):
    server = deployment.start(liveQuery=LISTED)
    server.t.client.post("/classes/Other", {"label": "a"}).expect(201)
    assert deployment.sql("SELECT count(*) FROM row_change") == "0"
    add_note(server, "old")
    open_socket(server.url).connect().subscribe(NOTES)
    deployment.sql("UPDATE row_change SET changed_at = changed_at - 60000")
    add_note(server, "new")
    assert deployment.sql("SELECT count(*) FROM row_change") == "2"
    server.restart()
    wait_for("the old change to go", lambda: deployment.sql("SELECT count(*) FROM row_change") == "1")


# Several processes


def test_replicas_send_each_others_writes_once_each_and_in_commit_order(deployment, open_socket):
    replicas = [deployment.start(liveQuery=LISTED) for _ in range(2)]
    rows = [add_note(replicas[0], "a", count=0) for _ in range(3)]
    clients = [open_socket(replica.url).connect().subscribe(NOTES) for replica in replicas]

    def count_up(number):
        replicas[number % 2].t.client.put(f"/classes/Note/{rows[number % 3]}", {"count": increment(1)}).ok(ANY)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(count_up, range(150)))
    for client in clients:
        events = [client.receive() for _ in range(150)]
        for row in rows:
            steps = [(x["original"]["count"], x["object"]["count"]) for x in events if x["object"]["objectId"] == row]
            assert steps == [(count, count + 1) for count in range(50)]
        assert client.drain() == []


def test_a_subscription_gets_no_earlier_write_and_an_update_loses_none(deployment, open_socket):
    writer, reader = (deployment.start(liveQuery=LISTED) for _ in range(2))
    client = open_socket(reader.url).connect().subscribe(NOTES, 1)
    for number in range(10):
        add_note(writer, str(number))
        client.send(op="update", requestId=1, query=NOTES)
        assert summary([client.receive()]) == [("create", str(number))]
        assert client.receive()["op"] == "subscribed"
    add_note(writer, "before")
    late = open_socket(reader.url).connect().subscribe(NOTES)
    add_note(writer, "after")
    assert summary(late.drain()) == [("create", "after")]


@pytest.mark.skipif(not CLUSTER, reason="SQLite has one writer at a time.")
def test_a_change_that_commits_after_one_with_a_higher_id_is_not_missed(deployment, open_socket):
    server = deployment.start(liveQuery=LISTED)
    client = open_socket(server.url).connect().subscribe(NOTES)
    slow_write = """
        BEGIN;
        INSERT INTO belfry_data.row_change (changed_at, class, size, object_id, created_at, new_updated_at, new_body)
        VALUES (0, 'Note', 16, 'slow', 0, 0, '{"label":"slow"}') RETURNING 'stored';
    """
    command = ["psql", "--no-psqlrc", "--quiet", "--tuples-only", "--no-align", deployment.database]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as psql:
        print(slow_write, file=psql.stdin, flush=True)
        assert psql.stdout.readline() == "stored\n"
        add_note(server, "quick")
        assert summary(client.drain()) == [("create", "quick")]
        psql.communicate("COMMIT;")
    assert summary(client.drain()) == [("create", "slow")]


@pytest.mark.parametrize("step", ["+ 1", "- 1"], ids=["a change was removed", "the database went back"])
def test_a_process_that_has_missed_changes_closes_its_sockets(deployment, open_socket, step):
    server = deployment.start(liveQuery=LISTED)
    add_note(server, "a")
    client = open_socket(server.url).connect().subscribe(NOTES)
    if CLUSTER:
        deployment.sql(f"UPDATE row_change_counter SET last_number = last_number {step}")
    else:
        deployment.sql(f"UPDATE sqlite_sequence SET seq = seq {step} WHERE name = 'row_change'")
    assert client.wait_until_closed() == 1011
    assert dropped(server, "missed_changes") == 1

    deployment.sql("DELETE FROM row_change")
    client = open_socket(server.url).connect().subscribe(NOTES)
    add_note(server, "b")
    assert summary(client.drain()) == [("create", "b")]


def test_the_data_service_takes_sockets_alone_and_through_the_front(deployment, open_socket):
    data = deployment.start(("belfry-data",), liveQuery=LISTED)
    front = deployment.start(liveQuery=LISTED, dataUrl=data.origin)
    urls = (data.url, data.origin, front.url, front.origin)
    clients = [open_socket(url).connect(masterKey=MASTER_KEY).subscribe(NOTES) for url in urls]
    add_note(front, "a", **acl([]))
    assert summary([client.receive() for client in clients]) == [("create", "a")] * 4
    data.stop()
    assert [client.wait_until_closed() for client in clients] == [1001] * 4


def test_the_fronts_master_key_addresses_hold_inside_a_tunnelled_socket(deployment, open_socket):
    data = deployment.start(("belfry-data",), liveQuery=LISTED)
    front = deployment.start(liveQuery=LISTED, dataUrl=data.origin, masterKeyIps=[OTHER_HOST])
    open_socket(data.url).connect(masterKey=MASTER_KEY)
    for headers in ({}, {"Connection": "Upgrade, X-Forwarded-No-Master-Key"}):
        client = open_socket(front.url, headers=headers)
        assert client.ask(op="connect", applicationId=APP_ID, masterKey=MASTER_KEY)["code"] == 4
        client.connect().subscribe(NOTES)


def test_a_backup_and_a_copy_of_it_replay_nothing_and_go_on(deployment, open_socket, tmp_path, request):
    server = deployment.start(liveQuery=LISTED)
    add_note(server, "seen")
    open_socket(server.url).connect().subscribe(NOTES).close()
    add_note(server, "unseen")
    backup = str(tmp_path / "backup")
    assert deployment.run("backup", backup).returncode == 0
    (tmp_path / "copy").mkdir()
    copy = Deployment(tmp_path / "copy")
    request.addfinalizer(copy.close)
    assert deployment.run("copy", "--to", copy.database, database=backup).returncode == 0

    for restored in (deployment.start(liveQuery=LISTED, database=backup), copy.start(liveQuery=LISTED)):
        client = open_socket(restored.url).connect().subscribe(NOTES)
        add_note(restored, "new")
        assert summary(client.drain()) == [("create", "new")]
