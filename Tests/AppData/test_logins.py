"""Logging in with a password: hashes, throttling, lockout and the log-in webhooks."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count

import pytest
from accounts import at_once, set_trigger, try_password
from data_harness import SESSION_TOKEN, log_in, sign_up, sign_up_anonymously
from deployment import CLUSTER
from harness import ABSENT, ANY, has, unique
from polling import wait_for

SETTINGS = {"trustProxy": ["127.0.0.1"]}
REFUSAL = {"code": 101, "error": "Invalid username/password."}
NUMBERS = count(1)


def from_new_address(t):
    return t.client.with_headers({"X-Forwarded-For": f"192.0.2.{next(NUMBERS)}"})


def guess(client, username, times):
    return [try_password(client, username, "guess").status for _ in range(times)]


def test_only_the_first_72_bytes_count_and_a_nul_does_not_end_a_password(t):
    ana = sign_up(t, {"password": "é" * 36 + "ignored" * 100})
    try_password(t.client, ana.username, "é" * 36).ok(ANY)
    try_password(t.client, ana.username, "é" * 35).error(101)
    bo = sign_up(t)
    try_password(t.client, bo.username, bo.password + "\0more").error(101)


def test_each_spelling_of_bcrypt_is_read_and_no_other_hash(deployment):
    t = deployment.start().t
    ana = sign_up(t)
    stored = deployment.sql(
        "SELECT convert_from(password_hash, 'UTF8') FROM user_secret"
        if CLUSTER
        else "SELECT CAST(password_hash AS TEXT) FROM user_secret"
    )
    assert stored.startswith("$2b$10$")
    for replaced, status in [("$2a" + stored[3:], 200), ("$2y" + stored[3:], 200), (ana.password, 404), ("", 404)]:
        deployment.sql(f"UPDATE user_secret SET password_hash = '{replaced}'")
        assert try_password(t.client, ana.username, ana.password).status == status


def test_a_name_and_a_password_in_a_url_stay_text(t):
    ana = sign_up(t, {"username": "12345", "password": "true"})
    reply = t.client.get("/login", username="12345", password="true")
    reply.ok(has({"objectId": ana.id}))
    reply.header("Cache-Control", "no-store")


def test_a_user_without_a_password_is_refused_like_a_stranger(t):
    try_password(t.client, sign_up_anonymously(t).username, "guess").expect(404, REFUSAL)


def test_guesses_are_throttled_alike_for_known_and_unknown_names_and_spare_the_owner(t):
    ana = sign_up(t)
    stranger = from_new_address(t)
    for username in (ana.username, unique()):
        assert guess(stranger, username, 11) == [404] * 10 + [429]
    try_password(stranger, ana.username, ana.password).expect(429, has({"code": 100}))
    stranger.post("/verifyPassword", {"username": ana.username, "password": ana.password}).expect(429)
    log_in(t, ana, by=from_new_address(t))


def test_guesses_that_are_sent_at_once_to_two_replicas_get_no_more_answers(deployment):
    clients = [deployment.start().t.client for _ in range(2)]
    replies = at_once(*(partial(try_password, client, "ana", "guess") for client in clients * 8))
    assert sorted(reply.status for reply in replies) == [404] * 10 + [429] * 6


def test_guesses_from_many_addresses_stop_but_not_the_owner_at_a_known_address(deployment):
    t = deployment.start(**SETTINGS).t
    ana = sign_up(t)
    home = from_new_address(t)
    log_in(t, ana, by=home)
    guess(from_new_address(t), ana.username, 1)
    deployment.sql("UPDATE throttle SET total = 19")
    assert [guess(from_new_address(t), ana.username, 1) for _ in range(2)] == [[404], [429]]
    log_in(t, ana, by=home)
    deployment.sql("UPDATE throttle SET expires_at = 0")
    log_in(t, ana, by=from_new_address(t))


def test_one_address_cannot_try_name_after_name(deployment):
    t = deployment.start(**SETTINGS).t
    stranger = from_new_address(t)
    guess(stranger, unique(), 1)
    deployment.sql("UPDATE throttle SET total = 99")
    assert [guess(stranger, unique(), 1) for _ in range(2)] == [[404], [429]]
    assert guess(from_new_address(t), unique(), 1) == [404]


def test_right_passwords_are_never_throttled(t):
    ana = sign_up(t)
    replies = at_once(*[partial(try_password, t.client, ana.username, ana.password)] * 12)
    assert {reply.status for reply in replies} == {200}


def test_a_flood_of_hashes_from_one_address_holds_up_no_other_request_or_address(t):
    ana = sign_up(t)
    flooder = from_new_address(t)
    with ThreadPoolExecutor(40) as pool:
        flood = [pool.submit(guess, flooder, unique(), 1) for _ in range(40)]
        wait_for("the first guess", lambda: any(call.done() for call in flood), interval=0.005)
        ana.client.get("/users/me").ok(ANY)
        log_in(t, ana)
        assert not all(call.done() for call in flood)


def test_a_locked_account_looks_like_an_unknown_one_and_verify_password_counts(deployment):
    t = deployment.start(accountLockout={"threshold": 2, "duration": 5}).t
    ana = sign_up(t)
    for _ in range(2):
        guess(t.client, ana.username, 1)
        log_in(t, ana)
    for _ in range(2):
        t.client.post("/verifyPassword", {"username": ana.username, "password": "guess"}).expect(404, REFUSAL)
    try_password(t.client, ana.username, ana.password).expect(404, REFUSAL)
    try_password(t.client, unique(), "guess").expect(404, REFUSAL)
    deployment.sql("UPDATE user_secret SET locked_until = locked_until - 5 * 60000")
    log_in(t, ana)


def test_the_read_only_key_starts_no_session(t):
    ana = sign_up(t)
    t.read_only.post("/loginAs", {"userId": ana.id}).error(119)
    t.read_only.get("/login", username=ana.username, password=ana.password).error(119)


@pytest.fixture(params=["password", "identity"])
def account(request, t):
    """A user, and a call that logs it in."""
    auth_data = {"authData": {"anonymous": {"id": unique()}}}
    ana = sign_up(t, auth_data)
    if request.param == "identity":
        return ana, partial(t.client.post, "/users", auth_data)
    return ana, partial(try_password, t.client, ana.username, ana.password)


def test_the_webhooks_are_told_of_a_log_in_but_not_of_a_sign_up_or_a_wrong_password(t, account):
    ana, attempt = account
    before = set_trigger(t, "_User", "beforeLogin", {})
    after = set_trigger(t, "_User", "afterLogin", {"error": "It is too late to refuse."})
    sign_up_anonymously(t)
    guess(t.client, ana.username, 1)
    token = attempt().ok(has({"sessionToken": SESSION_TOKEN}))["sessionToken"]
    row = has({"className": "_User", "objectId": ana.id, "password": ABSENT})
    before.expect(has({"triggerName": "beforeLogin", "object": row}))
    after.expect(has({"triggerName": "afterLogin", "object": row, "user": has({"sessionToken": token})}))


def test_before_login_can_refuse(t, account):
    ana, attempt = account
    set_trigger(t, "_User", "beforeLogin", {"error": "Banned."})
    attempt().error(141, "Banned.")
    t.master.get("/sessions", where={"user": ana.pointer}).ok({"results": [ANY]})


def test_a_password_that_changes_during_a_log_in_starts_no_session(t):
    ana = sign_up(t)
    set_trigger(t, "_User", "beforeLogin", lambda _: t.master.put(ana.path, {"password": "new"}).ok(ANY))
    try_password(t.client, ana.username, ana.password).error(101)


def test_after_logout_is_shown_the_session(t):
    guest = sign_up_anonymously(t)
    hook = set_trigger(t, "_Session", "afterLogout", {})
    guest.client.post("/logout", {}).ok({})
    hook.expect(has({"object": has({"className": "_Session", "user": guest.pointer})}))
