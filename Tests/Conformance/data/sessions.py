"""_Session and the life of a token."""

from data_harness import SESSION_TOKEN, Account, Table, log_in, sign_up, sign_up_anonymously, with_session
from harness import STORED, TIMESTAMP, UPDATED, Context, any_order, date, has, unique
from polling import eventually


def session_id(account: Account) -> str:
    return str(account.client.get("/sessions/me").ok(has(STORED))["objectId"])


def case_the_current_session(t: Context) -> None:
    device = unique("device")
    ana = sign_up(t, by=t.as_device(device))
    reply = ana.client.get("/sessions/me")
    session = reply.ok(
        {
            **STORED,
            "sessionToken": ana.token,
            "user": ana.pointer,
            "installationId": device,
            "createdWith": {"action": "signup", "authProvider": "password"},
            "expiresAt": date(TIMESTAMP),
        }
    )
    reply.check("years of life", 1, int(session["expiresAt"]["iso"][:4]) - int(session["createdAt"][:4]))
    t.client.get("/sessions/me").error(209)


def case_created_with_tells_how(t: Context) -> None:
    for account, provider in ((log_in(t, sign_up(t)), "password"), (sign_up_anonymously(t), "anonymous")):
        account.client.get("/sessions/me").ok(has({"createdWith": {"action": "login", "authProvider": provider}}))


def case_log_out_ends_one_session(t: Context) -> None:
    notes, ana = Table(t), sign_up(t)
    tablet = log_in(t, ana)
    ana.client.send("POST", "/logout").ok({})
    ana.client.get(notes.path).error(209)
    ana.client.get("/config").error(209)
    tablet.client.get(notes.path).ok({"results": []})
    t.client.post("/logout", {}).ok({})


def case_a_dead_token_does_not_stop_a_log_in_or_the_master(t: Context) -> None:
    ana = sign_up(t)
    ana.client.post("/logout", {}).ok({})
    log_in(t, ana, by=ana.client)
    t.master.with_headers({"X-Parse-Session-Token": ana.token}).get(ana.path).ok(has({"objectId": ana.id}))


def case_one_session_for_each_user_and_device(t: Context) -> None:
    phone = t.as_device(unique("device"))
    ana, bo = sign_up(t, by=phone), sign_up(t, by=phone)
    tablet, again = log_in(t, ana, by=t.as_device(unique("device"))), log_in(t, ana, by=phone)
    eventually(lambda: ana.client.get("/users/me").error(209), timeout=10)
    for account in (bo, tablet, again):
        account.client.get("/users/me").ok(has({"objectId": account.id}))


def case_a_user_lists_and_ends_only_their_own(t: Context) -> None:
    ana, bo = sign_up(t), sign_up(t)
    tablet = log_in(t, ana)
    ids = [session_id(ana), session_id(tablet)]
    ana.client.get("/classes/_Session").ok({"results": any_order([has({"objectId": x}) for x in ids])})
    bo.client.get("/sessions", where={"user": ana.pointer}).ok({"results": []})
    t.client.get("/sessions").error(209)
    bo.client.get(f"/sessions/{ids[1]}").error(101)
    bo.client.delete(f"/sessions/{ids[1]}").error(101)
    ana.client.delete(f"/sessions/{ids[1]}").ok({})
    tablet.client.get("/users/me").error(209)


def case_only_custom_fields_can_change(t: Context) -> None:
    ana, bo = sign_up(t, by=t.as_device(unique("device"))), sign_up(t)
    path = f"/sessions/{session_id(ana)}"
    ana.client.put(path, {"label": "kitchen"}).ok(UPDATED)
    bo.client.put(path, {"label": "mine"}).error(101)
    for body in ({"user": bo.pointer}, {"sessionToken": "r:mine"}, {"installationId": "other"}, {"ACL": {"*": {}}}):
        ana.client.put(path, body).expect(400, has({"code": 105}))
    ana.client.get("/sessions/me").ok(has({"label": "kitchen", "user": ana.pointer}))


def case_a_user_makes_a_session_for_another_device(t: Context) -> None:
    ana = sign_up(t)
    expected = {"user": ana.pointer, "createdWith": {"action": "create"}, "label": "doorbell"}
    made = ana.client.post("/sessions", {"label": "doorbell"}).expect(
        201, has({**expected, "sessionToken": SESSION_TOKEN})
    )
    with_session(t, made["sessionToken"]).get("/sessions/me").ok(has({**expected, "objectId": made["objectId"]}))
    t.client.post("/sessions", {}).error(209)


def case_an_expired_session_is_refused(t: Context) -> None:
    ana = sign_up(t)
    found = t.master.get("/sessions", where={"sessionToken": ana.token}).ok({"results": [has({"user": ana.pointer})]})
    t.master.put(f"/sessions/{found['results'][0]['objectId']}", {"expiresAt": date("2001-01-01T00:00:00.000Z")}).ok(
        UPDATED
    )
    ana.client.get("/users/me").error(209)
