"""A write with an `Idempotency-Key` is made once, and every repeat gets the first reply."""

import json
import sqlite3
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest
from accounts import at_once, is_stored_or_logged, set_trigger
from data_harness import NUMBER, Table, download, log_in, sign_up, upload, with_session
from deployment import CLUSTER, psql
from harness import ANY, CREATED, UPDATED, Failure, array_op, has, increment, pattern, unique
from polling import wait_for

SETTINGS = {
    "apiKeys": [{"name": "importer", "key": "the-importer-key", "scopes": ["analytics"]}],
    "limits": {"transactionMilliseconds": 30_000},
}
DATABASES = ("data", "push", "analytics")
SERVICES = {"dataUrl": "belfry-data", "pushUrl": "belfry-push", "analyticsUrl": "belfry-analytics"}


def keyed(client, key=None):
    return client.with_headers({"Idempotency-Key": str(uuid.uuid4()) if key is None else key})


def device(t):
    return t.as_device(unique("phone"))


def same(*replies):
    """Checks that the replies are one success, and returns its body."""
    first = replies[0]
    assert first.status in (200, 201), first
    for reply in replies:
        reply.expect(first.status, first.body)
        assert reply.headers.get("location") == first.headers.get("location")
    return first.body


def twice(call, *arguments):
    return same(call(*arguments), call(*arguments))


def item(method, path, body=None):
    return {"method": method, "path": f"/parse{path}", "body": body}


def installation(name):
    return {"installationId": name, "deviceType": "ios", "badge": increment(1)}


def labels(table):
    return "".join(row["label"] for row in table.t.master.get(table.path, order="label").ok(ANY)["results"])


def exported(t, installation_id):
    return t.master.post("/privacy/export", {"installationIds": [installation_id]}).ok(ANY)["results"][0]


def sql(deployment, database, statement):
    if CLUSTER:
        return psql(deployment.database, f"SET search_path = belfry_{database}; {statement}").strip()
    with closing(sqlite3.connect(f"{deployment.database}/{database}.sqlite", isolation_level=None)) as connection:
        row = connection.execute(statement).fetchone()
    return str(row[0]) if row else ""


def stored_counts(deployment):
    return [int(sql(deployment, database, "SELECT count(*) FROM stored_reply")) for database in DATABASES]


def test_a_repeat_gets_the_first_reply_after_the_row_and_the_permissions_are_gone(t):
    notes = Table(t, {"n": NUMBER})
    ana = sign_up(t)
    create, update, delete = (keyed(ana.client) for _ in range(3))
    created = create.post(notes.path, {"label": "a", "n": 1})
    path = f"{notes.path}/{created.expect(201, CREATED)['objectId']}"
    updated = twice(update.put, path, {"n": increment(1)})
    t.stored(path, {"label": "a", "n": 2})
    twice(delete.delete, path)
    notes.permit(create={}, update={})

    same(created, create.post(notes.path, {"n": 1, "label": "a"}))
    update.put(path, {"n": increment(1)}).ok(updated)
    notes.finds({}, "")


def test_a_repeat_calls_no_webhook_and_keeps_what_one_has_added(t):
    notes = Table(t, {})
    before = set_trigger(t, notes.name, "beforeSave", lambda call: {"success": {"label": unique()}})
    after = set_trigger(t, notes.name, "afterSave", {})
    assert "label" in twice(keyed(device(t)).post, notes.path, {})
    twice(keyed(device(t)).post, "/batch", {"requests": [item("POST", notes.path)]})
    twice(keyed(device(t)).post, "/batch", {"requests": [item("POST", notes.path)], "transaction": True})
    assert (len(before.calls), len(after.calls)) == (3, 3)


def test_another_method_path_or_body_is_159_in_any_service(t):
    notes = Table(t, {})
    row = notes.add("a")
    client = keyed(device(t))
    client.put(row.path, {"label": "b"}).ok(UPDATED)
    client.put(row.path, {"label": "c"}).error(159)
    client.delete(row.path).error(159)
    for path in (notes.path, "/installations", "/events/opened"):
        client.post(path, {"label": "b"}).error(159)
    client.post("/batch", {"requests": [item("PUT", row.path, {"label": "b"})]}).error(159)
    upload(client, "a.txt", b"a").error(159)
    notes.finds({}, "b")


def test_a_refusal_leaves_the_key_free_and_a_request_id_does_not_count(t):
    notes = Table(t, {}, create={})
    client = keyed(device(t)).with_headers({"X-Parse-Request-Id": unique()})
    client.post(notes.path, {"label": "a"}).error(119)
    notes.permit()
    twice(client.post, notes.path, {"label": "b"})
    twice(keyed(client).post, "/batch", {"requests": [item("POST", notes.path, {"label": "c"})]})
    notes.finds({}, "bc")


def test_a_key_is_its_owners_alone(t):
    notes = Table(t, {})
    name = unique("phone")
    phone = {"X-Parse-Installation-Id": name}
    ana = sign_up(t)
    importer = t.client.with_headers({"X-Parse-Master-Key": "the-importer-key"})
    callers = [client.with_headers(phone) for client in (ana.client, sign_up(t).client, t.client, t.master, importer)]
    callers.append(t.as_device(ana.id))
    created = [twice(keyed(caller, "shared").post, notes.path, {}) for caller in callers]
    assert len({row["objectId"] for row in created}) == len(callers)
    keyed(log_in(t, ana).client, "shared").post(notes.path, {}).expect(201, created[0])
    keyed(t.as_device(name.upper()), "shared").post(notes.path, {}).expect(201, created[2])


def test_a_key_that_cannot_be_honoured_is_refused(t):
    notes = Table(t, {})
    ana = sign_up(t)
    mentions_key = pattern(".*Idempotency-Key.*")
    for key in ("", "two words", "x" * 256, "é"):
        keyed(ana.client, key).post(notes.path, {}).error(107, mentions_key)
    for path in (notes.path, "/events/opened"):
        keyed(t.client).post(path, {}).error(107, pattern(".*X-Parse-Installation-Id.*"))
    credentials = {"username": ana.username, "password": ana.password}
    for path in ("/users", "/classes/_User", "/login", "/sessions"):
        keyed(ana.client).post(path, credentials).error(107, mentions_key)
    keyed(t.master).delete(notes.schema).error(107, mentions_key)
    keyed(t.client).get(notes.path).ok({"results": []})

    items = [item("POST", "/users", {"username": unique(), "password": "secret"}), item("POST", notes.path)]
    keyed(ana.client).post("/batch", {"requests": items, "transaction": True}).error(107, mentions_key)
    keyed(ana.client).post("/batch", {"requests": items}).ok([{"error": has({"code": 107})}, {"success": CREATED}])


def test_a_function_is_given_the_key_to_act_on(t):
    name = unique("pay")
    receiver = t.receiver(lambda call: {"success": call["headers"]["idempotency-key"]})
    t.master.post("/hooks/functions", {"functionName": name, "url": receiver.url}).expect(200)
    keyed(t.client, "order-7").post(f"/functions/{name}", {}).ok({"result": "order-7"})


@pytest.mark.parametrize("form", ["alone", "batch", "transaction"])
def test_no_session_token_is_stored(t, server, form):
    ana = sign_up(t)
    key = unique()
    change = item("PUT", f"/users/{ana.id}", {"password": unique("secret")})

    def send(client):
        if form == "alone":
            return keyed(client, key).put(f"/users/{ana.id}", change["body"]).ok(ANY)
        batch = {"requests": [change], "transaction": form == "transaction"}
        return keyed(client, key).post("/batch", batch).ok(ANY)[0]["success"]

    first = send(ana.client)
    token = first.pop("sessionToken")
    assert send(with_session(t, token)) == first
    with_session(t, token).get("/users/me").ok(ANY)
    assert not is_stored_or_logged(server.deployment, token)


def test_a_large_reply_keeps_only_the_fields_that_fit(t):
    row = Table(t, {"list": {"type": "Array"}, "n": NUMBER}).add("a")
    client = keyed(device(t))
    body = {"list": array_op("Add", "x" * 5000), "n": increment(1)}
    first = client.put(row.path, body).ok({**UPDATED, "list": ["x" * 5000], "n": 1})
    client.put(row.path, body).ok({"updatedAt": first["updatedAt"], "n": 1})


def test_a_webhooks_outage_is_told_from_its_refusal(t):
    notes = Table(t, {})
    answers = ["no object", "no object", {"error": "Not this one."}]
    set_trigger(t, notes.name, "beforeSave", lambda call: answers.pop(0))
    phone = device(t)
    phone.post(notes.path, {}).expect(400, has({"code": 141}))
    keyed(phone).post(notes.path, {}).expect(503, has({"code": 141}))
    keyed(phone).post(notes.path, {}).expect(400, {"code": 141, "error": "Not this one."})


def test_a_repeat_is_not_refused_while_its_first_try_may_succeed(t):
    notes = Table(t, {})
    is_repeated = threading.Event()
    answers = [lambda: is_repeated.wait(60) and {}, lambda: {"error": "That coupon is spent."}]
    set_trigger(t, notes.name, "beforeSave", lambda call: answers.pop(0)())
    client = keyed(device(t))
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(client.post, notes.path, {"label": "a"})
        wait_for("the webhook's call", lambda: len(answers) == 1)
        repeat = client.post(notes.path, {"label": "a"})
        is_repeated.set()
        repeat.expect(503, has({"code": 100}))
        same(first.result(), client.post(notes.path, {"label": "a"}))
    notes.finds({}, "a")


def test_a_devices_export_has_no_replies_of_its_users_or_beyond_the_keys_scopes(deployment):
    key = {"name": "support", "key": "the-support-teams-key", "scopes": ["installations", "analytics"]}
    t = deployment.start(apiKeys=[key]).t
    notes = Table(t, {})
    ana = sign_up(t)
    keyed(ana.client.with_headers({"X-Parse-Installation-Id": "tablet"})).post(notes.path, {}).expect(201)
    own = keyed(t.as_device("tablet")).post(notes.path, {}).expect(201)
    keyed(t.as_device("tablet")).post("/events/opened", {}).ok({})
    assert [reply["body"] for reply in exported(t, "tablet")["storedReplies"]] == [own, {}]
    support = t.master.with_headers({"X-Parse-Master-Key": key["key"]})
    held = support.post("/privacy/export", {"installationIds": ["tablet"]}).ok(ANY)["results"][0]
    assert [reply["body"] for reply in held["storedReplies"]] == [{}]

    t.master.delete(f"/users/{ana.id}").ok({})
    assert stored_counts(deployment)[0] == 1


def test_installations_and_events_count_once(t):
    name = unique("phone")
    phone = t.as_device(name)
    twice(keyed(phone).post, "/installations", installation(name))
    twice(keyed(phone).post, "/events/AppOpened", {})
    paid = {"name": "Paid", "installationId": name}
    bulk = {"events": [paid, *[{**paid, "id": unique()}] * 2]}
    assert twice(keyed(t.master).post, "/events", bulk) == {"accepted": 2, "duplicates": 1}
    held = exported(t, name)
    assert (held["installation"]["badge"], len(held["events"])) == (1, 3)


def test_a_push_in_a_batch_is_sent_once(deployment):
    t = deployment.start_dev().t
    pushes = [item("POST", "/push", {"where": t.scope, "data": {"alert": t.tag}})] * 2
    assert twice(keyed(t.master).post, "/batch", {"requests": pushes}) == [{"success": {"result": True}}] * 2
    statuses = t.master.get("/classes/_PushStatus", limit=1000).ok(ANY)["results"]
    assert sum(t.tag in status["payload"] for status in statuses) == 2


@pytest.mark.parametrize("size", [10, 1_200_000])
def test_an_upload_makes_one_file(t, size):
    ana = sign_up(t)
    client = keyed(ana.client)
    data = b"a" * size
    file = same(*at_once(*[partial(upload, client, "a.txt", data)] * 2), upload(client, "a.txt", data))
    for other in (b"b" + data[1:], data[:-1] + b"b"):
        upload(client, "a.txt", other).error(159)
    download(t, file).ok(data)
    t.master.post("/privacy/export", {"userId": ana.id}).ok(has({"files": [{**file, "size": size}]}))


def test_replies_are_exported_and_erased(deployment):
    t = deployment.start().t
    notes = Table(t, {})
    ana = sign_up(t)
    for client in (t.as_device("phone"), ana.client, t.as_device("other")):
        created = keyed(client).post(notes.path, {}).expect(201)
        keyed(client).post("/installations", installation(unique())).expect(201)
        keyed(client).post("/events/opened", {}).ok({})
    assert exported(t, "other")["storedReplies"][0]["body"] == created
    t.master.post("/privacy/export", {"userId": ana.id}).ok(has({"storedReplies": [has({"at": ANY})] * 3}))
    t.master.post("/privacy/erase", {"installationIds": ["Phone"]}).ok(ANY)
    assert stored_counts(deployment) == [2, 2, 2]
    t.master.post("/privacy/erase", {"userId": ana.id}).ok(ANY)
    assert stored_counts(deployment) == [1, 1, 1]


def test_racing_repeats_on_two_servers_make_one_write(deployment):
    contexts = [deployment.start(**SETTINGS).t for _ in range(2)]
    t = contexts[0]
    notes = Table(t, {"n": NUMBER})
    counter = notes.add("c", {"n": 0})
    rounds = 5

    def race(method, *arguments):
        key = unique()
        calls = [partial(getattr(keyed(each.as_device("phone"), key), method), *arguments) for each in contexts]
        return same(*at_once(*calls * 3))

    for _ in range(rounds):
        race("delete", f"{notes.path}/{race('post', notes.path, {'label': 'a'})['objectId']}")
        race("put", counter.path, {"n": increment(1)})
        race("post", "/roles", {"name": unique("Role"), "ACL": {}})
        race("post", "/installations", installation("phone"))
        race("post", "/events/opened", {})
        raising = item("PUT", counter.path, {"n": increment(1)})
        race("post", "/batch", {"requests": [raising] * 2, "transaction": True})
        items = [raising, item("DELETE", notes.add("d").path), item("POST", "/events/opened")]
        assert all("success" in result for result in race("post", "/batch", {"requests": items}))
    notes.finds({}, "c")
    t.stored(counter.path, {"label": "c", "n": 4 * rounds})
    held = exported(t, "phone")
    assert (held["installation"]["badge"], len(held["events"])) == (rounds, 2 * rounds)


@pytest.mark.parametrize("is_split", [False, True])
def test_a_batch_that_was_killed_half_way_does_only_the_rest(deployment, is_split):
    urls = {setting: deployment.start((command,)).url for setting, command in SERVICES.items() if is_split}
    t = deployment.start(**urls).t
    notes, slow = Table(t, {}), Table(t, {})
    is_killed = threading.Event()
    hook = set_trigger(t, slow.name, "beforeSave", lambda call: is_killed.wait(60) and {})
    others = [
        item("POST", notes.path, {"label": "a"}),
        item("POST", "/installations", installation("phone")),
        item("POST", "/events/opened"),
    ]
    batch = {"requests": [*others, item("POST", slow.path, {"label": "s"}), *others]}
    client = keyed(t.as_device("phone"))
    with t.cleanups, ThreadPoolExecutor(1) as pool:
        first = pool.submit(client.post, "/batch", batch)
        wait_for("the webhook's call", lambda: hook.calls)
        for server in reversed(deployment.servers):
            server.kill()
        is_killed.set()
        assert isinstance(first.exception(), Failure)
        for server in deployment.servers:
            server.restart()
        notes.finds({}, "a")

        assert all("success" in result for result in twice(client.post, "/batch", batch))
        client.post("/batch", {"requests": others}).error(159)
        twice(
            keyed(client).post, "/batch", {"requests": [item("POST", notes.path, {"label": "t"})], "transaction": True}
        )
        twice(keyed(client).post, notes.path, {"label": "u"})
        twice(upload, keyed(t.master), "a.txt", b"a")
        assert labels(notes) == "aatu"
        slow.finds({}, "s")
        held = exported(t, "phone")
        assert (held["installation"]["badge"], len(held["events"])) == (2, 2)


def test_a_key_lasts_30_days(deployment):
    server = deployment.start()
    notes = Table(server.t, {})
    writes = [(notes.path, {"label": "a"}), ("/installations", installation("phone")), ("/events/opened", {})]

    def write_all(key):
        for number, write in enumerate(writes):
            assert keyed(server.t.as_device("phone"), f"{key}{number}").post(*write).status < 300

    for key, days in (("old", 2), ("recent", 29)):
        write_all(key)
        server.stop()
        for database in DATABASES:
            sql(deployment, database, f"UPDATE stored_reply SET stored_at = stored_at - {days * 86_400_000}")
        server.restart()
    wait_for("the old replies to go", lambda: stored_counts(deployment) == [1, 1, 1])
    write_all("recent")
    assert labels(notes) == "aa"
    write_all("old")
    assert labels(notes) == "aaa"


def test_a_backup_has_the_replies(deployment):
    server = deployment.start()
    notes = Table(server.t, {})
    first = keyed(server.t.master, "once").post(notes.path, {})
    copy = str(deployment.folder / "copy")
    result = deployment.run("backup", copy)
    assert result.returncode == 0, result.stderr
    same(first, keyed(deployment.start(database=copy).t.master, "once").post(notes.path, {}))


def test_an_owners_oldest_keys_go_past_the_limit(deployment):
    t = deployment.start().t
    notes = Table(t, {})
    busy = t.as_device("busy")
    keyed(t.as_device("quiet"), "first").post(notes.path, {"label": "q"}).expect(201)
    keyed(busy, "first").post(notes.path, {"label": "a"}).expect(201)
    kept = keyed(busy, "second").post(notes.path, {"label": "b"})
    counter = Table(t, {}).add("c")
    for size in [1000] * 9 + [999]:
        keyed(busy).post("/batch", {"requests": [item("PUT", counter.path)] * size}).ok([{"success": ANY}] * size)
    assert stored_counts(deployment)[0] == 10_000 + 1
    same(kept, keyed(busy, "second").post(notes.path, {"label": "b"}))
    keyed(t.as_device("quiet"), "first").post(notes.path, {"label": "q"}).expect(201)
    keyed(busy, "first").post(notes.path, {"label": "a"}).expect(201)
    assert labels(notes) == "aabq"


@pytest.mark.parametrize("has_upstream", [False, True])
def test_a_device_needs_neither_app_data_nor_an_upstream(deployment, t, has_upstream):
    upstream = t.receiver(lambda body: [{"success": {}}] if "requests" in body else {})
    own = deployment.start(
        appData=None, allowClientClassCreation=None, upstream=upstream.url if has_upstream else None
    ).t
    phone = own.as_device("phone").with_headers({"X-Parse-Session-Token": "r:unknown"})
    twice(keyed(phone).post, "/installations", installation("phone"))
    twice(keyed(phone).post, "/events/opened", {})
    assert upstream.calls == []
    if has_upstream:
        keyed(own.client, "plain").post("/classes/Note", {}).ok({})
        batch = {"requests": [item("POST", "/classes/Note"), item("POST", "/events/opened")]}
        twice(keyed(phone, "mixed").post, "/batch", batch)
        assert [call.headers["idempotency-key"] for call in upstream.calls] == ["plain", "mixed", "mixed"]
        assert "x-belfry" not in json.dumps([call.headers for call in upstream.calls])
    held = exported(own, "phone")
    assert (held["installation"]["badge"], len(held["events"])) == (1, 1 + has_upstream)
