"""Sessions and roles: who a token stands for, on every route and in every process."""

import pytest
from accounts import set_permissions, set_trigger
from data_harness import (
    SESSION_TOKEN,
    Table,
    acl,
    log_in,
    make_role,
    relate,
    sign_up,
    sign_up_anonymously,
    unrelate,
    with_session,
)
from deployment import CLUSTER
from harness import ABSENT, ANY, DELETE, UPDATED, any_order, date, has, unique
from polling import wait_for


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", "/config"),
        ("POST", "/batch"),
        ("POST", "/installations"),
        ("POST", "/events/AppOpened"),
        ("POST", "/push"),
        ("POST", "/users"),
        ("POST", "/logout"),
        ("POST", "/verifyPassword"),
        ("GET", "/roles"),
    ],
)
def test_an_unknown_token_is_refused_on_every_route(t, method, path):
    with_session(t, "r:" + "0" * 32).send(method, path).error(209)


def test_without_app_data_a_token_is_ignored(deployment):
    t = deployment.start(appData=None, allowClientClassCreation=None).t
    with_session(t, "r:" + "0" * 32).get("/config").ok(ANY)


def test_a_session_and_a_role_end_at_once_in_every_process(deployment):
    first, second = deployment.start().t, deployment.start().t
    guest = sign_up_anonymously(first)
    role = make_role(first, guest)
    row = Table(first).add("a", acl([role.key]))
    elsewhere = with_session(second, guest.token)
    elsewhere.get(row.path).ok(ANY)
    first.master.put(role.path, {"users": unrelate(guest)}).ok(UPDATED)
    elsewhere.get(row.path).error(101)
    guest.client.post("/logout", {}).ok({})
    elsewhere.get("/config").error(209)


def test_a_master_with_a_token_logs_that_session_out(t):
    guest = sign_up_anonymously(t)
    t.master.with_headers({"X-Parse-Session-Token": guest.token}).post("/logout", {}).ok({})
    guest.client.get("/users/me").error(209)


def test_a_list_shows_only_the_token_in_use(t):
    ana = sign_up(t)
    log_in(t, ana)
    rows = any_order([has({"sessionToken": ana.token}), has({"sessionToken": ABSENT})])
    ana.client.get("/sessions").ok({"results": rows})
    t.master.get("/sessions", where={"user": ana.pointer}).ok({"results": [has({"sessionToken": ABSENT})] * 2})


def test_a_token_can_be_searched_for_only_whole(t):
    ana, bo = sign_up_anonymously(t), sign_up_anonymously(t)
    t.master.get("/sessions", where={"sessionToken": ana.token, "user": ana.pointer}).ok({"results": [ANY]})
    t.master.get("/sessions", where={"sessionToken": ana.token, "user": bo.pointer}).ok({"results": []})
    t.master.get("/sessions", where={"sessionToken": "r:unknown"}).ok({"results": []})
    t.master.get("/sessions", where={"sessionToken": {"$regex": "^r:"}}).error(102)
    bo.client.get("/sessions", where={"sessionToken": ana.token}).ok({"results": []})


@pytest.mark.parametrize(
    "body",
    [
        {"expiresAt": date("2999-01-01T00:00:00.000Z")},
        {"expiresAt": DELETE},
        {"createdWith": {"action": "login"}},
        {"createdWith.action": "login"},
        {"user.objectId": "other"},
    ],
)
def test_a_client_cannot_choose_the_expiry_or_the_origin(t, body):
    guest = sign_up_anonymously(t)
    session = guest.client.get("/sessions/me").ok(ANY)
    guest.client.put(f"/sessions/{session['objectId']}", body).error(105)
    guest.client.post("/sessions", body).error(105)


def test_a_master_cannot_hand_a_session_to_another_user_or_choose_its_token(t):
    ana, bo = sign_up_anonymously(t), sign_up_anonymously(t)
    path = f"/classes/_Session/{ana.client.get('/sessions/me').ok(ANY)['objectId']}"
    t.master.put(path, {"user": bo.pointer}).error(105)
    t.master.put(path, {"sessionToken": "r:mine"}).error(105)
    t.master.post("/sessions", {"user": bo.pointer}).error(119)


def test_class_permissions_bind_a_new_session_but_not_logging_in_or_out(t):
    ana = sign_up(t)
    set_permissions(t, "_Session", create={}, delete={}, find={}, protectedFields={"*": ["createdWith"]})
    ana.client.post("/sessions", {}).error(119)
    ana.client.get("/sessions/me").ok(has({"sessionToken": ana.token, "createdWith": ABSENT}))
    log_in(t, ana).client.post("/logout", {}).ok({})


def test_a_relation_or_a_pointer_does_not_lead_to_the_sessions_of_others(t):
    ana, bo = sign_up_anonymously(t), sign_up_anonymously(t)
    session_id = ana.client.get("/sessions/me").ok(ANY)["objectId"]
    pointer = {"__type": "Pointer", "className": "_Session", "objectId": session_id}
    table = Table(t)
    row = table.add("a", {"one": pointer, "many": {"__op": "AddRelation", "objects": [pointer]}}, by=bo.client)
    bo.client.get(row.path, include="one").ok(has({"one": ABSENT}))
    bo.client.get(table.path, redirectClassNameForKey="many").ok({"results": [has({"user": bo.pointer})]})
    t.client.get(table.path, redirectClassNameForKey="many").error(209)


def test_an_upgrade_gives_a_new_session(t):
    guest = sign_up_anonymously(t)
    expected = has({"sessionToken": SESSION_TOKEN, "user": guest.pointer, "createdWith": {"action": "upgrade"}})
    token = guest.client.post("/upgradeToRevocableSession", {}).ok(expected)["sessionToken"]
    with_session(t, token).get("/users/me").ok(has({"objectId": guest.id}))
    t.client.post("/upgradeToRevocableSession", {}).error(209)


def test_past_a_thousand_sessions_the_oldest_ends(t):
    identity = unique()
    guest = sign_up_anonymously(t, identity)
    logins = [("POST", "/users", {"authData": {"anonymous": {"id": identity}}})] * 333
    for _ in range(3):
        t.batch(t.client, *logins).ok([{"success": ANY}] * 333)
    guest.client.get("/users/me").ok(ANY)
    t.master.post("/loginAs", {"userId": guest.id}).ok(ANY)
    guest.client.get("/users/me").error(209)
    t.master.delete(guest.path).ok({})


def test_expired_sessions_are_removed(deployment):
    server = deployment.start(sessionLength=3600)
    t = server.t
    kept, expired = sign_up_anonymously(t), sign_up_anonymously(t)
    session = expired.client.get("/sessions/me").ok(ANY)
    assert session["expiresAt"]["iso"][13:] == session["createdAt"][13:]
    t.master.put(f"/sessions/{session['objectId']}", {"expiresAt": date("2001-01-01T00:00:00.000Z")}).ok(UPDATED)
    server.restart()
    wait_for("the cleanup", lambda: deployment.sql("SELECT count(*) FROM session_token") == "1")
    t.master.get("/sessions").ok({"results": [has({"user": kept.pointer})]})


def test_a_webhook_is_told_the_user_with_the_token(t):
    guest, table = sign_up_anonymously(t), Table(t, {})
    hook = set_trigger(t, table.name, "beforeSave", {})
    table.add("a", by=guest.client)
    hook.expect(has({"user": has({"objectId": guest.id, "username": guest.username, "sessionToken": guest.token})}))


def test_an_installations_acl_knows_users_and_roles(t):
    member = sign_up_anonymously(t)
    path = t.install(acl([member.id], [make_role(t, member).key]))
    sign_up_anonymously(t).client.put(path, {"badge": 1}).error(101)
    member.client.put(path, {"badge": 1}).ok(UPDATED)
    member.client.get(path).ok(has({"badge": 1}))


def test_rights_flow_through_a_long_cycle_of_roles_that_no_member_can_read(t):
    guest = sign_up_anonymously(t)
    roles = [make_role(t, guest, fields={"ACL": {}})]
    for _ in range(30):
        roles.append(make_role(t, roles[-1], fields={"ACL": {}}))
    t.master.put(roles[0].path, {"roles": relate(roles[-1])}).ok(UPDATED)
    row = Table(t).add("a", acl([roles[-1].key]))
    guest.client.get(row.path).ok(ANY)
    t.master.delete(roles[15].path).ok({})
    guest.client.get(row.path).error(101)


def test_no_right_flows_through_a_role_whose_row_is_missing(deployment):
    t = deployment.start().t
    guest = sign_up_anonymously(t)
    inner = make_role(t, guest)
    row = Table(t).add("a", acl([make_role(t, inner).key]))
    guest.client.get(row.path).ok(ANY)
    role_id = f"'{inner.id}'" if CLUSTER else f"CAST('{inner.id}' AS BLOB)"
    deployment.sql(f"DELETE FROM role_name WHERE role_id = {role_id}")
    guest.client.get(row.path).error(101)


@pytest.mark.parametrize("name", ["", "a:b", "role*", "é", "a\n", "x" * 1025])
def test_a_roles_name_is_plain(t, name):
    t.master.post("/roles", {"name": name, **acl(["*"])}).error(139)


def test_a_roles_name_is_fixed_until_the_role_is_deleted(t):
    role = make_role(t, fields={"name": unique("Night shift_-")})
    for name in (unique(), DELETE, None):
        t.master.put(role.path, {"name": name}).error(136)
    t.master.put(role.path, {"name": role.name}).ok(UPDATED)
    t.master.put(role.path, {"ACL": DELETE}).error(123)
    t.master.delete(role.path).ok({})
    make_role(t, fields={"name": role.name})


def test_clients_cannot_create_roles_by_default(deployment):
    t = deployment.start(allowClientClassCreation=None).t
    guest = sign_up_anonymously(t)
    guest.client.post("/roles", {"name": "Admin", **acl(["*"])}).error(119)
    make_role(t, guest)
    guest.client.post("/roles", {"name": "Admin", **acl(["*"])}).error(119)


def test_no_route_leads_to_the_members_of_a_role(t):
    guest, role = sign_up_anonymously(t), make_role(t)
    for client in (guest.client, t.master):
        client.post("/classes/_Join:users:_Role", {"owningId": role.id, "relatedId": guest.id}).error(107)
