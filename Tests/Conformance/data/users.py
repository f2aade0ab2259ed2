"""Sign-up, log-in and the rules of _User."""

from data_harness import SESSION_TOKEN, Table, acl, adopt_user, log_in, sign_up, sign_up_anonymously, with_session
from harness import ABSENT, CREATED, STORED, UPDATED, Context, has, unique


def address() -> str:
    return f"{unique()}@example.com"


def case_sign_up(t: Context) -> None:
    name = unique("user")
    reply = t.client.post("/users", {"username": name, "password": "open sesame", "nickname": "Gull"})
    ana = adopt_user(t, reply.expect(201, {**CREATED, "sessionToken": SESSION_TOKEN}))
    reply.header("Location", f"{t.target.url}/users/{ana.id}")
    stored = {**STORED, "username": name, "nickname": "Gull", **acl([ana.id], [ana.id])}
    t.master.get(f"/users/{ana.id}").ok(stored)
    ana.client.get(ana.path).ok({**stored, "sessionToken": ana.token})


def case_sign_up_needs_a_name_a_password_and_a_sane_address(t: Context) -> None:
    name = unique("user")
    t.client.post("/users", {"password": "x"}).error(200)
    t.client.post("/users", {"username": "", "password": "x"}).error(200)
    t.client.post("/users", {"username": name}).error(201)
    t.client.post("/classes/_User", {"username": name, "password": "x", "email": "nowhere"}).error(125)
    t.master.get("/users", where={"username": name}).ok({"results": []})


def case_names_and_addresses_are_unique_in_any_letter_case(t: Context) -> None:
    email = address()
    ana, bo = sign_up(t, {"email": email}), sign_up(t)
    t.client.post("/users", {"username": ana.username.upper(), "password": "x"}).error(202)
    t.client.post("/users", {"username": unique(), "password": "x", "email": email.upper()}).error(203)
    bo.client.put(bo.path, {"username": ana.username}).error(202)
    bo.client.put(bo.path, {"email": email}).error(203)
    ana.client.put(ana.path, {"username": ana.username}).ok(UPDATED)


def case_log_in_in_every_form(t: Context) -> None:
    email = address()
    ana = sign_up(t, {"email": email})
    me = has({**STORED, "objectId": ana.id, "email": email, "password": ABSENT, "sessionToken": SESSION_TOKEN})
    secret = {"password": ana.password}
    replies = [
        t.client.get("/login", username=ana.username, **secret),
        t.client.post("/login", {"username": ana.username, **secret, "_method": "GET"}),
        t.client.post("/login", {"username": email, **secret}),
        t.client.post("/login", {"email": email, **secret}),
    ]
    tokens = {ana.token, *(reply.ok(me)["sessionToken"] for reply in replies)}
    replies[0].check("distinct tokens", 5, len(tokens))


def case_failed_log_ins_look_alike(t: Context) -> None:
    ana = sign_up(t)
    wrong = t.client.post("/login", {"username": ana.username, "password": "guess"})
    wrong.error(101)
    t.client.post("/login", {"username": unique(), "password": "guess"}).expect(404, wrong.body)
    t.client.post("/login", {"username": ana.username.upper(), "password": ana.password}).expect(404, wrong.body)
    t.client.post("/login", {"username": {"$ne": ""}, "password": ana.password}).error(101)
    t.client.post("/login", {"password": "x"}).error(200)
    t.client.post("/login", {"username": ana.username}).error(201)


def case_become(t: Context) -> None:
    ana = sign_up(t, {"nickname": "Gull"})
    me = has({"objectId": ana.id, "username": ana.username, "nickname": "Gull", "sessionToken": ana.token})
    ana.client.get("/users/me").ok(me)
    t.bare.post("/users/me", {"_method": "GET", "_ApplicationId": t.target.app_id, "_SessionToken": ana.token}).ok(me)
    t.client.get("/users/me").error(209)
    with_session(t, "r:" + "0" * 32).get("/users/me").error(209)


def case_users_are_private_unless_their_acl_says_otherwise(t: Context) -> None:
    ana, bo = sign_up(t), sign_up(t, acl(["*"]))
    both = {"objectId": {"$in": [ana.id, bo.id]}}
    bo.client.get(ana.path).error(101)
    t.client.get("/users", where=both).ok({"results": [has({"objectId": bo.id, **acl(["*", bo.id], [bo.id])})]})


def case_others_never_see_address_token_or_auth_data(t: Context) -> None:
    email, ana, guest = address(), sign_up(t), sign_up_anonymously(t)
    guest.client.put(guest.path, {"email": email, **acl(["*"])}).ok(has(UPDATED))
    hidden = dict.fromkeys(("email", "password", "sessionToken", "authData"), ABSENT)
    ana.client.get(guest.path).ok(has({"username": guest.username, **hidden}))
    ana.client.get(Table(t).add("a", {"by": guest.pointer}).path, include="by").ok(has({"by": guest.included(hidden)}))
    ana.client.get("/users", where={"email": email}).error(119)
    guest.client.get(guest.path).ok(has({"email": email, "authData": has({})}))
    t.master.get("/users", where={"email": email}).ok({"results": [has({"objectId": guest.id, "password": ABSENT})]})


def case_only_the_user_or_master_may_write(t: Context) -> None:
    ana, bo = sign_up(t, acl(["*"])), sign_up(t)
    for client in (t.client, bo.client):
        client.put(f"/users/{ana.id}", {"nickname": "Crow"}).error(206)
        client.delete(f"/users/{ana.id}").error(206)
    ana.client.put(ana.path, {"emailVerified": True}).error(119)
    ana.client.put(ana.path, {"nickname": "Gull"}).ok(UPDATED)
    t.master.put(ana.path, {"emailVerified": True}).ok(UPDATED)
    t.stored(ana.path, {"nickname": "Gull", "emailVerified": True})


def case_a_new_password_ends_every_session_and_starts_one(t: Context) -> None:
    ana = sign_up(t)
    tablet = log_in(t, ana)
    reply = ana.client.put(ana.path, {"password": "brand new"}).ok({**UPDATED, "sessionToken": SESSION_TOKEN})
    ana.client.get("/users/me").error(209)
    tablet.client.get("/users/me").error(209)
    with_session(t, reply["sessionToken"]).get("/users/me").ok(has({"objectId": ana.id}))
    t.client.post("/login", {"username": ana.username, "password": ana.password}).error(101)
    t.client.post("/login", {"username": ana.username, "password": "brand new"}).ok(has({"objectId": ana.id}))


def case_deleting_an_account_frees_its_name(t: Context) -> None:
    ana = sign_up(t)
    ana.client.delete(f"/users/{ana.id}").ok({})
    ana.client.get("/users/me").error(209)
    t.client.post("/login", {"username": ana.username, "password": ana.password}).error(101)
    sign_up(t, {"username": ana.username})


def case_anonymous_id_signs_up_then_logs_in(t: Context) -> None:
    auth = {"authData": {"anonymous": {"id": unique()}}}
    guest = sign_up_anonymously(t, auth["authData"]["anonymous"]["id"])
    known = {"objectId": guest.id, "username": guest.username, **auth}
    again = t.client.post("/users", auth).ok(has({**known, "sessionToken": SESSION_TOKEN}))
    with_session(t, again["sessionToken"]).get("/users/me").ok(has(known))
    t.client.post("/users", {"authData": {"anonymous": {}}}).error(252)


def case_an_anonymous_user_signs_up_and_keeps_its_rows(t: Context) -> None:
    anonymous_id, name = unique(), unique("user")
    guest = sign_up_anonymously(t, anonymous_id)
    row = Table(t).add("a", acl([guest.id]), by=guest.client)
    body = {"username": name, "password": "for keeps", "authData": {"anonymous": None}}
    token = guest.client.put(guest.path, body).ok(has({**UPDATED, "sessionToken": SESSION_TOKEN}))["sessionToken"]
    with_session(t, token).get(row.path).ok(has({"label": "a"}))
    t.client.post("/login", {"username": name, "password": "for keeps"}).ok(
        has({"objectId": guest.id, "authData": ABSENT})
    )
    sign_up_anonymously(t, anonymous_id)  # the id is free again


def case_link_and_unlink(t: Context) -> None:
    ana, bo, auth = sign_up(t), sign_up(t), {"authData": {"anonymous": {"id": unique()}}}
    ana.client.put(ana.path, auth).ok(has({**UPDATED, "sessionToken": ABSENT}))
    t.client.post("/users", auth).ok(has({"objectId": ana.id, **auth}))
    bo.client.put(bo.path, auth).error(208)
    ana.client.put(ana.path, {"authData": {"anonymous": None}}).ok(has(UPDATED))
    ana.client.get("/users/me").ok(has({"authData": ABSENT}))
    bo.client.put(bo.path, auth).ok(has(UPDATED))


def case_verify_password_and_log_in_as(t: Context) -> None:
    ana = sign_up(t)
    body = {"username": ana.username, "password": ana.password}
    t.client.post("/verifyPassword", body).ok(has({"objectId": ana.id, "sessionToken": ABSENT}))
    t.client.get("/verifyPassword", username=ana.username, password="guess").error(101)
    ana.client.post("/loginAs", {"userId": ana.id}).error(119)
    token = t.master.post("/loginAs", {"userId": ana.id}).ok(has({"sessionToken": SESSION_TOKEN}))["sessionToken"]
    with_session(t, token).get("/users/me").ok(has({"objectId": ana.id}))


# These need the server options that the README names.


def case_option_lockout_after_three_failures(t: Context) -> None:
    ana, bo = sign_up(t), sign_up(t)
    for _ in range(3):
        t.client.post("/login", {"username": ana.username, "password": "guess"}).error(101)
    t.client.post("/login", {"username": ana.username, "password": ana.password}).error(101)
    ana.client.get("/users/me").ok(has({"objectId": ana.id}))
    log_in(t, bo)


def case_option_mail_a_new_address_is_unverified(t: Context) -> None:
    email = address()
    ana = sign_up(t, {"email": email})
    ana.client.get("/users/me").ok(has({"emailVerified": False}))
    t.client.post("/verificationEmailRequest", {"email": email}).ok({})
    t.master.put(ana.path, {"emailVerified": True}).ok(UPDATED)
    ana.client.put(ana.path, {"email": address()}).ok(has(UPDATED))
    ana.client.get("/users/me").ok(has({"emailVerified": False}))


def case_option_mail_a_reset_request_reveals_and_changes_nothing(t: Context) -> None:
    email = address()
    ana = sign_up(t, {"email": email})
    t.client.post("/requestPasswordReset", {"email": email}).ok({})
    t.client.post("/requestPasswordReset", {"email": address()}).ok({})
    t.client.post("/requestPasswordReset", {}).error(204)
    t.client.post("/requestPasswordReset", {"email": {"$ne": ""}}).error(125)
    log_in(t, ana)
    me = ana.client.get("/users/me")
    me.check("private fields", [], [key for key in me.ok(has({})) if key.startswith("_") and key != "__type"])
