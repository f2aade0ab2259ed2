"""Hidden fields and rows cannot be guessed at, whichever part of a request names them."""

import pytest
from data_harness import NUMBER, Table, acl, relate, related_to, sign_up
from harness import ABSENT, ANY, UPDATED, array_op, has, increment


@pytest.fixture
def staff(t):
    """One row, whose `pay`, `bank` and `notes` are hidden from every client."""
    fields = {"pay": NUMBER, "bank": {"type": "Object"}, "notes": {"type": "Array"}}
    table = Table(t, fields, protectedFields={"*": list(fields)})
    table.row = table.add("a", {"pay": 40, "bank": {"pin": 1234}, "notes": ["late"]})
    return table


@pytest.mark.parametrize(
    "parameters",
    [
        {"where": {"pay": {"$exists": True}}},
        {"where": {"bank.pin": 1234}},
        {"where": {"notes.0": "late"}},
        {"where": {"$or": [{"label": "b"}, {"pay": 40}]}},
        {"where": {"$nor": [{"$and": [{"label": "a"}, {"bank.pin": {"$lt": 5000}}]}]}},
        {"where": {"pay": 40}, "count": 1, "limit": 0},
        {"order": "-pay"},
        {"order": "label,bank.pin"},
    ],
    ids=str,
)
def test_a_client_may_not_name_a_hidden_field(t, staff, parameters):
    t.client.get(staff.path, **parameters).error(119)
    t.batch(t.client, ("GET", staff.path, parameters)).ok([{"error": has({"code": 119})}])
    t.master.get(staff.path, **parameters).ok(has({"results": ANY}))


def test_a_subquery_may_not_name_a_hidden_field(t, staff):
    guesses = Table(t)
    guesses.add("x", {"amount": 40, "who": staff.row.pointer})
    for where in (
        {"who": {"$inQuery": staff.query({"pay": 40})}},
        {"who": {"$notInQuery": staff.query({"$or": [{"bank.pin": 1}]})}},
        {"amount": {"$select": staff.select("pay")}},
        {"amount": {"$dontSelect": staff.select("bank.pin")}},
    ):
        t.client.get(guesses.path, where=where).error(119)
        guesses.finds(where, "x", by=t.master)


def test_hidden_fields_stay_hidden_however_the_keys_are_chosen(t, staff):
    links = Table(t)
    link = links.add("x", {"who": staff.row.pointer, "all": [{"who": staff.row.pointer}]})
    shown = staff.row.included({"pay": ABSENT, "bank": ABSENT})
    for parameters in ({"keys": "who.pay,who.bank.pin"}, {"include": "*"}, {"includeAll": True}):
        t.client.get(link.path, **parameters).ok(has({"who": shown}))
    t.client.get(link.path, include="all.who").ok(has({"all": [{"who": shown}]}))


def test_an_operators_reply_holds_only_what_the_caller_may_read(t, staff):
    body = {"pay": increment(0), "bank.pin": increment(0), "notes": array_op("AddUnique"), "visits": increment(1)}
    t.client.put(staff.row.path, body).ok({**UPDATED, "visits": 1})
    t.batch(t.client, ("PUT", staff.row.path, body)).ok([{"success": {**UPDATED, "visits": 2}}])

    write_only = staff.add("b", {"visits": 7, **acl(write=["*"])})
    t.client.put(write_only.path, {"visits": increment(1)}).ok(UPDATED)
    t.stored(write_only.path, {"visits": 8})


def test_a_hidden_owner_has_no_members(t):
    books, shelves, ana = Table(t), Table(t), sign_up(t)
    shelf = shelves.add("x", {"books": relate(books.add("a")), **acl([ana.id])})
    members = related_to(shelf, "books")
    books.finds(members, "a", by=ana.client)
    books.finds(members, "")
    books.finds({"$or": [members, {"label": "z"}]}, "")
    books.counts(members, 0)
    shelves.finds(members, "", redirectClassNameForKey="books")


def test_a_hidden_relation_cannot_be_followed_either_way(t):
    books, shelves = Table(t), Table(t)
    book = books.add("a")
    shelf = shelves.add("x", {"books": relate(book)})
    shelves.permit(protectedFields={"*": ["books"]})
    t.client.get(shelf.path).ok(has({"books": ABSENT}))
    t.client.get(books.path, where=related_to(shelf, "books")).error(119)
    t.client.get(shelves.path, where={"books": book.pointer}).error(119)


def test_authData_counts_as_hidden(t):
    for parameters in ({"where": {"authData.anonymous.id": {"$regex": "^a"}}}, {"order": "authData.anonymous.id"}):
        sign_up(t).client.get("/users", **parameters).error(119)


@pytest.mark.parametrize("name", ["_hashed_password", "_rperm", "_session_token", "_perishable_token.x"])
def test_nobody_may_name_an_internal_field(t, name):
    for client in (t.client, t.master):
        client.get("/users", where={name: {"$exists": True}}).error(105)
        client.get("/users", where={"$or": [{name: "x"}]}).error(105)
        client.get("/users", order=name).error(105)


def test_no_route_leads_to_the_rows_of_a_relation(t):
    for client in (t.client, t.master):
        client.post("/classes/_Join:users:_Role", {"owningId": "a", "relatedId": "b"}).error(107)
        client.get("/classes/_Join:users:_Role").error(103)
        client.delete("/classes/_Join:users:_Role/abcdefghij").error(103)


@pytest.mark.parametrize("name", ["_PushStatus", "_Audience", "_Hooks", "_GlobalConfig", "_Idempotency", "_SCHEMA"])
def test_clients_cannot_reach_internal_classes(t, name):
    links = Table(t)
    links.add("x")
    subquery = {"label": {"$dontSelect": {"query": {"className": name, "where": {}}, "key": "name"}}}
    for reply in (
        t.client.get(f"/classes/{name}"),
        t.client.post(f"/classes/{name}", {"name": "x"}),
        t.client.get(links.path, where=subquery),
    ):
        assert reply.status in (400, 403), reply


def test_app_data_is_no_way_to_installations(t):
    installation = t.master.get(t.install({"deviceToken": "ab" * 32})).ok(ANY)
    guesses = Table(t)
    guesses.add("x", {"token": installation["deviceToken"]})
    select = {"query": {"className": "_Installation", "where": {}}, "key": "deviceToken"}
    t.client.get(guesses.path, where={"token": {"$select": select}}).error(119)


def test_a_redirect_finds_only_the_callers_own_sessions(t):
    ana, bo, traps = sign_up(t), sign_up(t), Table(t)
    sessions = [account.client.get("/sessions/me").ok(ANY)["objectId"] for account in (ana, bo)]
    pointers = [{"__type": "Pointer", "className": "_Session", "objectId": session} for session in sessions]
    traps.add("x", {"sessions": array_op("AddRelation", *pointers)})
    ana.client.get(traps.path, redirectClassNameForKey="sessions").ok({"results": [has({"objectId": sessions[0]})]})


def test_protected_fields_hold_on_the_callers_own_session(deployment):
    t = deployment.start().t
    ana = sign_up(t)
    session = ana.client.get("/sessions/me").ok(ANY)
    t.master.put(f"/sessions/{session['objectId']}", {"risk": 9}).ok(UPDATED)
    permissions = {"get": {"*": True}, "find": {"*": True}, "protectedFields": {"*": ["risk"]}}
    t.master.put("/schemas/_Session", {"classLevelPermissions": permissions}).ok(ANY)
    ana.client.get("/sessions/me").ok(has({"objectId": session["objectId"], "risk": ABSENT}))
