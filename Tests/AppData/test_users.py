"""Signing up and changing users: what stays unique, what stays hidden, and what ends with a user."""

import json
import os
import subprocess
from functools import partial

import pytest
from accounts import address, at_once, is_stored_or_logged, set_permissions, set_trigger, start_failure, try_password
from data_harness import SESSION_TOKEN, acl, adopt_user, log_in, sign_up, sign_up_anonymously, with_session
from deployment import EXECUTABLES
from harness import ABSENT, ANY, CREATED, DELETE, UPDATED, has, increment, unique

ACCOUNT_TABLES = ["user_key", "user_secret", "session_token"]


@pytest.mark.parametrize(("field", "code"), [("username", 202), ("email", 203)])
def test_of_racing_sign_ups_with_one_name_or_address_one_succeeds(t, field, code):
    value = address()
    bodies = [{"username": unique(), "password": "x", field: spelling} for spelling in [value, value.upper()] * 3]
    replies = at_once(*(partial(t.client.post, "/users", body) for body in bodies))
    assert sorted(reply.body.get("code", 0) for reply in replies) == [0] + [code] * 5


def test_racing_sign_ups_with_one_identity_make_one_user(t):
    body = {"authData": {"anonymous": {"id": unique()}}}
    replies = at_once(*[partial(t.client.post, "/users", body)] * 8)
    assert sorted(reply.status for reply in replies) == [200] * 7 + [201]
    assert len({reply.body["objectId"] for reply in replies}) == 1


def test_case_is_ignored_beyond_ascii_and_a_user_may_respell_the_own_name(t):
    ana = sign_up(t, {"username": unique("émile")})
    t.client.post("/users", {"username": ana.username.upper(), "password": "x"}).error(202)
    ana.client.put(ana.path, {"username": ana.username.upper()}).ok(UPDATED)
    try_password(t.client, ana.username.upper(), ana.password).ok(ANY)
    try_password(t.client, ana.username, ana.password).error(101)


def test_a_removed_address_is_free_again(t):
    email = address()
    ana = sign_up(t, {"email": email})
    ana.client.put(ana.path, {"email": DELETE}).ok(UPDATED)
    try_password(t.client, email, ana.password).error(101)
    sign_up(t, {"email": email})


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"username": ""}, 200),
        ({"username": None}, 200),
        ({"username": DELETE}, 200),
        ({"username": "x" * 1025}, 116),
        ({"password": ""}, 201),
        ({"password": DELETE}, 201),
        ({"password": {"$ne": ""}}, 201),
        ({"password": "a\0b"}, 142),
        ({"password": "x" * 1025}, 142),
        ({"email": "a@example.com\r\nBcc: b@example.com"}, 125),
        ({"email": 5}, 111),
        ({"password.x": "secret"}, 105),
        ({"sessionToken.x": "secret"}, 105),
        ({"authData.anonymous": {"id": "x"}}, 105),
        ({"authData.anonymous.id": "x"}, 105),
        ({"authData": DELETE}, 252),
        ({"_hashed_password": "x"}, 105),
        ({"ACL": DELETE}, 123),
        ({"ACL": {"*": True}}, 123),
    ],
)
def test_not_even_a_master_can_store_a_malformed_user(t, body, code):
    guest = sign_up_anonymously(t)
    before = t.master.get(guest.path).ok(ANY)
    t.master.put(guest.path, body | {"nickname": "Gull"}).expect(400, has({"code": code}))
    t.master.get(guest.path).ok(before)


@pytest.mark.parametrize("auth_data", [{}, [], None, {"anonymous": None}])
def test_empty_auth_data_is_no_credential(t, auth_data):
    t.client.post("/users", {"authData": auth_data}).error(200)
    t.client.post("/users", {"authData": auth_data, "username": unique()}).error(201)


@pytest.mark.parametrize("given", ["", 5, {"$ne": ""}, {"$regex": "^"}, ["x"]])
def test_an_identity_is_a_string_that_is_not_empty(t, given):
    t.client.post("/users", {"authData": {"anonymous": {"id": given}}}).error(252)


def test_public_write_on_a_user_is_ignored(t):
    ana = sign_up(t, acl(["*"], ["*"]))
    for client in (t.client, sign_up_anonymously(t).client):
        client.put(ana.path, {"password": "mine now"}).error(206)
        client.delete(ana.path).error(206)
    log_in(t, ana)


def test_a_client_cannot_lock_itself_out_of_its_row(t):
    guest = sign_up_anonymously(t)
    guest.client.put(guest.path, {"ACL": {}}).ok(UPDATED)
    t.stored(guest.path, acl([guest.id], [guest.id]))


def test_another_user_who_may_set_a_password_gets_no_token(t):
    admin = sign_up_anonymously(t)
    ana = sign_up(t, acl([admin.id], [admin.id]))
    admin.client.put(ana.path, {"password": "chosen for her"}).ok(UPDATED)
    ana.client.get("/users/me").error(209)


def test_a_refused_change_of_password_changes_nothing(t):
    ana = sign_up(t)
    ana.client.put(ana.path, {"password": "new", "username": sign_up_anonymously(t).username}).error(202)
    ana.client.get("/users/me").ok(ANY)
    log_in(t, ana)


def test_a_session_that_ends_during_a_save_cannot_change_the_credentials(t):
    ana = sign_up(t)
    set_trigger(t, "_User", "beforeSave", lambda _: ana.client.post("/logout", {}).ok({}))
    ana.client.put(ana.path, {"password": "too late"}).error(209)
    log_in(t, ana)


def test_disabling_a_user_ends_the_sessions_and_refuses_every_log_in(t):
    auth_data = {"authData": {"anonymous": {"id": unique()}}}
    ana = sign_up(t, auth_data)
    t.master.put(ana.path, {"ACL": {}}).ok(UPDATED)
    ana.client.get("/users/me").error(209)
    t.master.get("/sessions", where={"user": ana.pointer}).ok({"results": []})
    try_password(t.client, ana.username, ana.password).error(101)
    t.client.post("/users", auth_data).error(101)
    t.master.post("/loginAs", {"userId": ana.id}).error(101)
    t.master.put(ana.path, acl([ana.id], [ana.id])).ok(UPDATED)
    ana.client.get("/users/me").error(209)
    log_in(t, ana)


@pytest.mark.parametrize("path", ["/users/{id}", "/purge/_User"])
def test_a_deleted_user_leaves_no_secret_key_or_session(deployment, path):
    t = deployment.start().t
    ana = sign_up(t, {"email": address(), "authData": {"anonymous": {"id": unique()}}})
    assert [deployment.sql(f"SELECT count(*) FROM {table}") for table in ACCOUNT_TABLES] == ["3", "1", "1"]
    t.master.delete(path.format(id=ana.id)).ok({})
    assert {deployment.sql(f"SELECT count(*) FROM {table}") for table in [*ACCOUNT_TABLES, "object"]} == {"0"}


def test_passwords_and_tokens_are_neither_stored_nor_logged(deployment):
    t = deployment.start(logLevel="debug").t
    ana = sign_up(t)
    token = t.client.get("/login", username=ana.username, password=ana.password).ok(ANY)["sessionToken"]
    with_session(t, token).put(ana.path, {"sessionToken": token, "nickname": "Gull"}).ok(UPDATED)
    assert is_stored_or_logged(deployment, ana.username)
    for secret in (ana.password, ana.token, token):
        assert not is_stored_or_logged(deployment, secret)


@pytest.mark.parametrize(
    "query",
    [
        {"where": {"$or": [{"email": {"$regex": "^a"}}, {"username": "x"}]}},
        {"where": {"authData.anonymous.id": {"$regex": "^a"}}},
        {"where": {"authData": {"$exists": True}}},
        {"where": {"password": {"$exists": True}}},
        {"where": {"username": {"$select": {"query": {"className": "_User", "where": {}}, "key": "email"}}}},
        {"order": "email"},
        {"order": "-authData.anonymous.id"},
    ],
)
def test_a_query_cannot_name_what_is_hidden_of_users(t, query):
    sign_up_anonymously(t).client.get("/users", **query).error(119)


@pytest.mark.parametrize("field", ["_hashed_password", "_perishable_token", "_email_verify_token", "_session_token"])
def test_parse_servers_private_fields_cannot_be_queried_by_anyone(t, field):
    for client in (t.client, t.master):
        client.get("/users", where={field: {"$exists": True}}).error(105)


def test_users_are_saved_in_batches(t):
    names = [unique(), unique()]
    reply = t.batch(
        t.client,
        ("POST", "/users", {"username": names[0], "password": "first"}),
        ("POST", "/classes/_User", {"username": names[0].upper(), "password": "second"}),
        ("POST", "/users", {"authData": {"anonymous": {"id": unique()}}}),
        ("POST", "/classes/_User", {"username": names[1], "password": "third"}),
    )
    created = {"success": has({**CREATED, "sessionToken": SESSION_TOKEN})}
    reply.ok([created, {"error": has({"code": 202})}, created, created])
    try_password(t.client, names[0], "first").ok(has({"password": ABSENT}))
    try_password(t.client, names[1], "third").ok(ANY)


def test_users_are_saved_in_a_transaction_all_or_none(t):
    def transaction(*names):
        items = [{"method": "POST", "path": "/parse/users", "body": {"username": x, "password": x}} for x in names]
        return t.client.post("/batch", {"requests": items, "transaction": True})

    first, second = unique(), unique()
    transaction(first, first.upper()).error(202)
    transaction(first, second).ok([{"success": has({"sessionToken": SESSION_TOKEN})}] * 2)
    try_password(t.client, second, second).ok(ANY)


def test_before_save_sees_and_can_change_the_password_but_no_reply_or_after_save_has_it(t):
    before = set_trigger(t, "_User", "beforeSave", lambda call: {"success": call["object"] | {"password": "chosen"}})
    after = set_trigger(t, "_User", "afterSave", {})
    name = unique()
    reply = t.client.post("/users", {"username": name, "password": "typed"})
    adopt_user(t, reply.expect(201, {**CREATED, "sessionToken": SESSION_TOKEN}))
    before.expect(has({"object": has({"password": "typed"})}))
    after.expect(has({"object": has({"username": name, "password": ABSENT})}))
    try_password(t.client, name, "typed").error(101)
    try_password(t.client, name, "chosen").ok(ANY)


def test_closing_the_class_stops_sign_ups_but_no_log_in(t):
    auth_data = {"authData": {"anonymous": {"id": unique()}}}
    ana = sign_up(t, auth_data)
    set_permissions(t, "_User", create={}, get={}, find={})
    t.client.post("/users", {"username": unique(), "password": "x"}).error(119)
    t.client.post("/users", {"authData": {"anonymous": {"id": unique()}}}).error(119)
    t.client.post("/users", auth_data).ok(has({"objectId": ana.id}))
    log_in(t, ana).client.get("/users/me").ok(has({"objectId": ana.id}))


def test_operators_work_on_custom_fields(t):
    guest = sign_up_anonymously(t)
    guest.client.put(guest.path, {"visits": increment(2)}).ok({**UPDATED, "visits": 2})


def test_the_password_policy(deployment):
    policy = {"validatorPattern": r"^(?=.*\d).{6,}$", "doNotAllowUsername": True, "maxPasswordHistory": 2}
    t = deployment.start(passwordPolicy=policy | {"validationError": "Use a digit.", "maxPasswordAge": 30}).t
    t.client.post("/users", {"username": "ana", "password": "no digits"}).error(142, "Use a digit.")
    t.client.post("/users", {"username": "ana", "password": "banana 1"}).error(142)
    ana = sign_up(t, {"username": "ana", "password": "first 1"})
    passwords = ["first 1", "banana 1", "second 2", "first 1", "third 3", "first 1"]
    statuses = [t.master.put(ana.path, {"password": password}).status for password in passwords]
    assert statuses == [400, 400, 200, 400, 200, 200]

    try_password(t.client, "ana", "first 1").ok(ANY)
    deployment.sql("UPDATE user_secret SET password_changed_at = password_changed_at - 31 * CAST(86400000 AS BIGINT)")
    try_password(t.client, "ana", "first 1").error(101, "Your password has expired. Please reset your password.")
    try_password(t.client, "ana", "guess").error(101, "Invalid username/password.")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"passwordPolicy": {"maxPasswordHistroy": 3}}, 'passwordPolicy has no key "maxPasswordHistroy"'),
        ({"passwordPolicy": {"validatorPattern": "("}}, "validatorPattern must be a regular expression"),
        ({"accountLockout": {"threshold": 3}}, "accountLockout must be an object with duration"),
        ({"sessionLength": 0}, "sessionLength must be"),
        ({"auth": {"twitter": {}}}, 'auth has no key "twitter"'),
        ({"auth": {"apple": {}}}, "auth.apple must be an object with clientId"),
        ({"auth": {"facebook": {"appIds": []}}}, "appIds must be at least one id"),
        ({"auth": {"google": {"clientId": "x", "url": "http://keys.invalid"}}}, "must be an https URL"),
        ({"verifyUserEmails": True}, "verifyUserEmails needs mail"),
        ({"preventLoginWithUnverifiedEmail": True}, "needs verifyUserEmails"),
        ({"mail": {"url": "smtp://mail.invalid", "from": "a@example.com"}}, "mail needs publicServerURL"),
        ({"mail": {"url": "http://mail.invalid", "from": "a@example.com"}}, "mail.url must be"),
        ({"mail": {"url": "smtp://mail.invalid", "from": "nobody"}}, "mail.from must be"),
    ],
)
def test_a_wrong_setting_stops_the_start(deployment, settings, message):
    assert message in start_failure(deployment, **settings)


def test_init_turns_app_data_on_by_a_flag_or_by_an_answer_at_a_terminal(tmp_path):
    def is_on(*flags, **streams):
        path = tmp_path / f"{unique()}.json"
        command = [EXECUTABLES / "belfry", "init", "--config", path, *flags]
        subprocess.run(command, check=True, timeout=30, **{"stdin": subprocess.DEVNULL} | streams)
        return json.loads(path.read_text()).get("appData", False)

    assert not is_on()
    assert is_on("--app-data")
    keyboard, terminal = os.openpty()
    for answer, expected in ((b"y\n", True), (b"\n", False)):
        os.write(keyboard, answer)
        assert is_on(stdin=terminal, stderr=terminal) == expected
    os.close(keyboard)
    os.close(terminal)
