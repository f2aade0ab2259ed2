"""Rows of the app's own classes: values, who may create a class, API keys, and several replicas."""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from data_harness import NUMBER, STRING, Table, acl, relate, related_to, sign_up
from deployment import APP_ID, CLUSTER
from harness import ABSENT, ANY, CREATED, DELETE, UPDATED, array_op, has, increment, pattern, unique

PUBLIC_URL = "https://api.example.com/v1"
SETTINGS = {
    "publicServerURL": PUBLIC_URL,
    "apiKeys": [
        {"name": "backend", "key": "key-with-the-data-scope", "scopes": ["data"]},
        {"name": "sender", "key": "key-with-other-scopes", "scopes": ["push", "installations"]},
    ],
}
BYTES = {"__type": "Bytes", "base64": "AP+Afw=="}


def with_key(t, key):
    return t.client.with_headers({"X-Parse-Master-Key": key})


@pytest.mark.parametrize(
    "malformed",
    [DELETE, "*", 5, ["*"], {"*": True}, {"*": {"read": "yes"}}, {"*": {"admin": True}}, increment(1)],
    ids=str,
)
def test_a_malformed_acl_is_refused_and_nothing_is_written(t, malformed):
    notes = Table(t)
    row = notes.add("a", acl(["*"], ["*"]))
    for client in (t.client, t.master):
        client.put(row.path, {"label": "b", "ACL": malformed}).error(123)
        client.post(notes.path, {"label": "c", "ACL": malformed}).error(123)
    t.client.get(notes.path).ok({"results": [has({"label": "a", **acl(["*"], ["*"])})]})


def test_a_dotted_key_cannot_make_an_acl_malformed(t):
    ana = "abcdefghij"
    row = Table(t).add("a", acl(["*"], ["*", ana]))
    assert t.client.put(row.path, {f"ACL.{ana}": 5}).status == 400
    t.client.get(row.path).ok(has(acl(["*"], ["*", ana])))


def test_the_read_only_key_reads_everything_and_changes_nothing(t):
    notes = Table(t)
    row = notes.add("a", {"ACL": {}})
    notes.finds({}, "a", by=t.read_only)
    t.read_only.post(notes.path, {"label": "b"}).error(119)
    t.read_only.put(row.path, {"label": "b"}).error(119)
    for path in (row.path, f"/purge/{notes.name}", notes.schema):
        t.read_only.delete(path).error(119)
    notes.finds({}, "a", by=t.master)


def test_bytes_come_back_as_sent_inside_arrays_and_objects(t):
    blobs = Table(t)
    fields = {"plain": BYTES, "list": [BYTES, [BYTES]], "nested": {"a": BYTES, "b": [{"c": BYTES}]}}
    row = blobs.add("a", fields, by=t.client)
    t.client.get(row.path).ok(has(fields))
    blobs.finds({"plain": BYTES, "list": BYTES, "nested.a": BYTES}, "a")
    t.client.put(row.path, {"list": array_op("AddUnique", BYTES)}).ok({**UPDATED, "list": fields["list"]})


def test_a_schema_still_lists_indexes_once_the_last_is_deleted(t):
    """Code that uses the PHP SDK reads the key without asking whether it is there."""
    boats = Table(t, {})
    t.master.put(boats.schema, {"indexes": {"by_label": {"label": 1}}}).ok(ANY)
    t.master.put(boats.schema, {"indexes": {"by_label": DELETE}}).ok(ANY)
    t.master.get(boats.schema).ok(has({"indexes": has({"by_label": ABSENT})}))


def test_the_url_of_a_file_follows_the_public_url(t):
    sent = {"__type": "File", "name": "a b.png", "url": "https://old.example.com/a.png"}
    shown = {**sent, "url": f"{PUBLIC_URL}/files/{APP_ID}/a%20b.png"}
    photos, links = Table(t), Table(t)
    photo = photos.add("a", {"image": sent})
    t.client.get(photo.path).ok(has({"image": shown}))
    t.client.get(photos.path, where={"image": shown}).ok({"results": [has({"image": shown})]})
    link = links.add("x", {"photo": photo.pointer})
    t.client.get(link.path, include="photo").ok(has({"photo": photo.included({"image": shown})}))
    t.client.post(photos.path, {}).header("Location", pattern(f"{PUBLIC_URL}{photos.path}/.+"))


def test_stored_files_get_new_urls_when_the_public_url_changes(deployment):
    first = deployment.start(publicServerURL="https://old.example.com/parse")
    row = Table(first.t).add("a", {"image": {"__type": "File", "name": "a.png"}})
    first.stop()
    t = deployment.start(publicServerURL=PUBLIC_URL).t
    t.client.get(row.path).ok(has({"image": has({"url": f"{PUBLIC_URL}/files/{APP_ID}/a.png"})}))


def test_a_key_with_the_data_scope_is_a_master_of_app_data_alone(t):
    backend = with_key(t, "key-with-the-data-scope")
    notes = Table(t, {"pay": NUMBER}, find={}, update={}, protectedFields={"*": ["pay"]})
    row = notes.add("a", {"pay": 40, "ACL": {}})
    notes.finds({"pay": 40}, "a", by=backend)
    backend.put(row.path, {"pay": increment(1)}).ok({**UPDATED, "pay": 41})
    backend.get(notes.schema).ok(has({"className": notes.name}))

    t.install({"appName": "a"})
    backend.get("/installations").expect(403, has({"code": 119}))
    backend.get("/schemas/_Installation").expect(403, has({"code": 119}))
    backend.post("/push", {"where": {}, "data": {"alert": "x"}}).expect(403, has({"code": 119}))
    assert "_Installation" not in [schema["className"] for schema in backend.get("/schemas").ok(ANY)["results"]]
    select = {"query": {"className": "_Installation", "where": t.scope}, "key": "appName"}
    assert backend.get(notes.path, where={"label": {"$select": select}}).status in (400, 403)


def test_a_key_without_the_data_scope_is_a_client_of_app_data(t):
    sender = with_key(t, "key-with-other-scopes")
    notes = Table(t, {"pay": NUMBER}, protectedFields={"*": ["pay"]})
    notes.add("a", {"pay": 40})
    private = notes.add("b", {"ACL": {}})
    sender.get(notes.path).ok({"results": [has({"label": "a", "pay": ABSENT})]})
    sender.put(private.path, {"label": "c"}).error(101)
    t.batch(sender, ("GET", private.path, {})).ok([{"error": has({"code": 101})}])
    sender.get(notes.schema).expect(403, has({"code": 119}))
    sender.get(f"/aggregate/{notes.name}", distinct="pay").expect(403, has({"code": 119}))
    sender.delete(f"/purge/{notes.name}").expect(403, has({"code": 119}))


def test_by_default_only_a_master_creates_classes(deployment):
    t = deployment.start(allowClientClassCreation=None).t
    t.client.post("/classes/Boat", {"label": "a"}).error(119)
    t.client.get("/classes/Boat").error(119)
    t.batch(t.client, ("POST", "/classes/Boat", {})).ok([{"error": has({"code": 119})}])
    t.client.post("/roles", {"name": "Admin", **acl(["*"])}).error(119)
    t.master.get("/classes/Boat").ok({"results": []})
    t.master.get("/schemas/Boat").error(103)

    t.master.post("/classes/Boat", {"label": "a"}).expect(201, CREATED)
    t.client.post("/classes/Boat", {"label": "b"}).expect(201, CREATED)
    t.client.get("/classes/Boat", count=1, limit=0).ok({"results": [], "count": 2})


def test_a_pointer_or_a_relation_does_not_let_a_client_create_its_class(deployment):
    t = deployment.start(allowClientClassCreation=None).t
    boat = {"__type": "Pointer", "className": "Boat", "objectId": "abcdefghij"}
    Table(t, {}).add("a", {"boat": boat, "boats": array_op("AddRelation", boat)}, by=t.client)
    t.master.get("/schemas/Boat").error(103)
    t.client.post("/classes/Boat", {}).error(119)


def at_once(calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: call(), calls))


@pytest.fixture
def replicas(deployment):
    return [deployment.start().t, deployment.start().t]


def test_racing_first_writes_on_two_replicas_all_succeed(replicas):
    for _ in range(5):
        name = unique("Class")
        bodies = [{"label": "a", f"field{number}": number} for number in range(8)]
        replies = at_once(
            [partial(t.client.post, f"/classes/{name}", body) for t, body in zip(replicas * 4, bodies, strict=True)]
        )
        for reply in replies:
            reply.expect(201, CREATED)
        for t in replicas:
            columns = {"label": STRING, **{f"field{number}": NUMBER for number in range(8)}}
            t.master.get(f"/schemas/{name}").ok(has({"fields": has(columns)}))
            t.client.get(f"/classes/{name}", count=1, limit=0).ok({"results": [], "count": 8})


def test_racing_first_writes_agree_on_one_type(replicas):
    for _ in range(5):
        path = f"/classes/{unique('Class')}"
        writes = zip(replicas * 4, [1, "one"] * 4, strict=True)
        replies = at_once([partial(t.client.post, path, {"size": size}) for t, size in writes])
        assert sorted(reply.body.get("code", 0) for reply in replies) == [0] * 4 + [111] * 4
        sizes = [row["size"] for row in replicas[0].client.get(path).ok(ANY)["results"]]
        assert sizes in ([1] * 4, ["one"] * 4)


def test_racing_updates_on_two_replicas_lose_nothing(replicas):
    books, shelves = Table(replicas[0]), Table(replicas[0])
    shelf = shelves.add("x")
    bodies = [{"size": increment(1), "books": relate(books.add(label))} for label in "abcdefgh"]
    replies = at_once([partial(t.client.put, shelf.path, body) for t, body in zip(replicas * 4, bodies, strict=True)])
    assert sorted(reply.ok(ANY)["size"] for reply in replies) == list(range(1, 9))
    books.finds(related_to(shelf, "books"), "abcdefgh", by=replicas[1].client)


def test_new_permissions_hold_on_another_replica_at_once(replicas):
    first, second = replicas
    notes = Table(first, {"pay": NUMBER})
    row = notes.add("a", {"pay": 40})
    second.client.get(row.path).ok(has({"pay": 40}))
    notes.permit(find={}, protectedFields={"*": ["pay"]})
    second.client.get(row.path).ok(has({"pay": ABSENT}))
    second.client.get(notes.path).error(119)


def test_a_deleted_field_is_hidden_while_it_is_being_erased(deployment):
    t = deployment.start().t
    staff = Table(t, {"pay": NUMBER}, protectedFields={"*": ["pay"]})
    row = staff.add("a", {"pay": 40})
    # This is the state between the schema's change and the end of the work on the rows.
    schema = t.master.get(staff.schema).expect(200)
    del schema["fields"]["pay"]
    schema["classLevelPermissions"]["protectedFields"] = {}
    body = json.dumps({**schema, "sweeps": {"pay": "erase"}}).encode().hex()
    value = f"decode('{body}', 'hex')" if CLUSTER else f"x'{body}'"
    deployment.sql(f"UPDATE class_schema SET generation = 1, body = {value}")
    t.master.get(row.path).ok(has({"pay": 40}))
    t.client.get(row.path).ok(has({"label": "a", "pay": ABSENT}))
    t.client.get(staff.path, where={"pay": 40}).error(119)


def test_a_default_is_told_only_to_a_creator_who_may_get_the_row(t):
    vouchers = Table(t, {"code": {"type": "String", "defaultValue": "secret"}}, get={})
    t.client.post(vouchers.path, {}).expect(201, CREATED)
    vouchers.permit()
    t.client.post(vouchers.path, {"ACL": {}}).expect(201, CREATED)
    t.client.post(vouchers.path, {}).expect(201, {**CREATED, "code": "secret"})


def test_requiring_a_username_and_a_password_stops_no_sign_up(deployment):
    t = deployment.start().t
    required = {"type": "String", "required": True}
    t.master.put("/schemas/_User", {"fields": {"username": required, "password": required}}).expect(200)
    t.client.post("/users", {"username": "ana", "password": "open sesame"}).expect(201)
    t.client.post("/users", {"authData": {"anonymous": {"id": "guest"}}}).expect(201)
    t.client.post("/users", {"username": "bo"}).error(201)


def test_a_token_deeper_in_a_where_is_refused_and_does_not_just_match_nothing(t):
    token = {"sessionToken": sign_up(t).token}
    t.master.get("/sessions", where=token).ok({"results": [has(token)]})
    t.master.get("/sessions", where={"$or": [token]}).error(102)
