"""Verification and reset mail, against a stand-in for the mail server, and the pages that its links lead to."""

import html
from functools import partial
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from accounts import address, at_once, is_stored_or_logged, try_password
from data_harness import sign_up, sign_up_anonymously
from deployment import Deployment
from harness import ABSENT, ANY, CREATED, UPDATED, has, unique
from polling import wait_for
from smtp_stand_in import SMTPStandIn

PUBLIC_URL = "https://api.example.com/parse"
APP_NAME = "Möwe & <Söhne>, die App für Fähren, Häfen und Gezeiten 🌊"


@pytest.fixture(scope="module")
def smtp():
    with SMTPStandIn() as stand_in:
        yield stand_in


@pytest.fixture(scope="module")
def settings(smtp):
    return {
        "mail": {"url": smtp.url, "from": "Möwe, Inc. <no-reply@example.com>"},
        "publicServerURL": PUBLIC_URL,
        "verifyUserEmails": True,
        "appName": APP_NAME,
        "passwordPolicy": {"validatorPattern": ".{6}"},
    }


@pytest.fixture(scope="module")
def server(tmp_path_factory, settings):
    deployment = Deployment(tmp_path_factory.mktemp("server"))
    yield deployment.start(**settings)
    deployment.close()


def open_link(t, link):
    return t.bare.send("GET", link.removeprefix(PUBLIC_URL))


def token_of(link):
    return dict(parse_qsl(urlsplit(link).query))["token"]


def submit(t, link, password, **headers):
    form = dict(parse_qsl(urlsplit(link).query)) | {"new_password": password}
    client = t.bare.with_headers({"Content-Type": "application/x-www-form-urlencoded", **headers})
    return client.send("POST", "/apps/app/request_password_reset", urlencode(form))


def outcome(reply):
    reply.expect(302)
    return reply.headers["location"]


def reset_link(t, smtp, email):
    count = len(smtp.sent_to(email))
    t.client.post("/requestPasswordReset", {"email": email}).ok({})
    return smtp.wait_for_mail(email, count + 1).link


def wait_until_all_is_sent(deployment):
    wait_for("the mail to go", lambda: deployment.sql("SELECT count(*) FROM pending_mail") == "0", interval=0.01)


def test_a_link_verifies_the_address_once(t, smtp):
    email = address()
    ana = sign_up(t, {"email": email}, by=t.client.with_headers({"Host": "elsewhere.invalid"}))
    link = smtp.wait_for_mail(email).link
    assert link.startswith(f"{PUBLIC_URL}/apps/app/verify_email?token=")
    t.bare.send("HEAD", link.removeprefix(PUBLIC_URL))
    assert outcome(submit(t, link, "not with this link")) == "invalid_link.html"
    t.stored(ana.path, {"emailVerified": False})
    assert outcome(open_link(t, link)) == "verify_email_success.html"
    t.stored(ana.path, {"emailVerified": True})
    assert outcome(open_link(t, link)) == "invalid_link.html"


@pytest.mark.parametrize("page", ["verify_email_success.html", "password_reset_success.html", "invalid_link.html"])
def test_a_page_needs_no_key_and_passes_nothing_on(t, page):
    reply = t.bare.get(f"/apps/app/{page}")
    assert APP_NAME in html.unescape(reply.expect(200))
    assert "<Söhne>" not in reply.body
    reply.header("Referrer-Policy", "no-referrer")
    assert reply.headers["content-security-policy"].startswith("default-src 'none'")


def test_a_mail_is_well_formed_whatever_the_names(t, smtp):
    email = address()
    sign_up(t, {"email": email, "username": unique("Visit evil.invalid\r\nBcc: b@example.com\r\n.\r\n")})
    mail = smtp.wait_for_mail(email)
    message = mail.message
    assert (mail.sender, mail.recipients) == ("no-reply@example.com", [email])
    assert message["Subject"] == f"Verify your e-mail address for {APP_NAME}"
    assert message["From"].addresses[0].display_name == "Möwe, Inc."
    assert (message["To"], message["Bcc"], message.defects) == (email, None, [])
    assert message["Date"].datetime.year > 2020
    assert APP_NAME in message.get_content()
    assert "Visit evil" not in message.get_content()
    assert mail.raw.isascii()
    assert max(map(len, mail.raw.splitlines())) <= 78


def test_nothing_goes_to_an_address_that_could_name_another(deployment, settings, smtp):
    t = deployment.start(**settings).t
    count = len(smtp.mails)
    for username in ("a@example.com>\r\nRCPT TO:<b@example.com", "a@example.com,b@example.com", "no address"):
        sign_up(t, {"username": username})
        t.client.post("/requestPasswordReset", {"email": username}).ok({})
    wait_until_all_is_sent(deployment)
    assert len(smtp.mails) == count


def test_a_reset_changes_the_password_ends_all_sessions_and_spends_every_link(t, smtp):
    ana = sign_up(t, {"username": address()})
    first, second = (reset_link(t, smtp, ana.username) for _ in range(2))
    assert 'name="new_password"' in open_link(t, first).expect(200)
    assert "Password Policy" in submit(t, first, "short").expect(400)
    assert outcome(submit(t, first, "brand new ü&")) == "password_reset_success.html"
    ana.client.get("/users/me").error(209)
    try_password(t.client, ana.username, ana.password).error(101)
    try_password(t.client, ana.username, "brand new ü&").ok(ANY)
    for link in (first, second):
        assert outcome(open_link(t, link)) == outcome(submit(t, link, "once more")) == "invalid_link.html"


def test_the_form_escapes_the_username_and_answers_a_script_in_json(t, smtp):
    email = address()
    sign_up(t, {"email": email, "username": unique('"><script>')})
    smtp.wait_for_mail(email)
    link = reset_link(t, smtp, email)
    assert "<script>" not in open_link(t, link).expect(200)
    from_script = partial(submit, t, link, **{"X-Requested-With": "XMLHttpRequest"})
    from_script("short").error(142)
    from_script("brand new").ok("Password successfully reset")
    from_script("brand new").error(101)


def test_of_racing_resets_one_succeeds(t, smtp):
    link = reset_link(t, smtp, sign_up(t, {"username": address()}).username)
    replies = at_once(*(partial(submit, t, link, f"password {number}") for number in range(4)))
    assert sorted(map(outcome, replies)) == ["invalid_link.html"] * 3 + ["password_reset_success.html"]


def test_a_new_address_voids_the_links_to_the_old_one(t, smtp):
    old, new = address(), address()
    ana = sign_up(t, {"email": old})
    links = [smtp.wait_for_mail(old).link, reset_link(t, smtp, old)]
    ana.client.put(ana.path, {"email": new}).ok(UPDATED)
    assert [outcome(open_link(t, link)) for link in links] == ["invalid_link.html"] * 2
    assert outcome(open_link(t, smtp.wait_for_mail(new).link)) == "verify_email_success.html"


def test_a_new_password_voids_a_reset_link(t, smtp):
    ana = sign_up(t, {"username": address()})
    link = reset_link(t, smtp, ana.username)
    ana.client.put(ana.path, {"password": "remembered"}).ok(ANY)
    assert outcome(open_link(t, link)) == "invalid_link.html"


def test_a_reset_link_lasts_an_hour_and_is_neither_stored_nor_logged(deployment, settings, smtp):
    t = deployment.start(**settings, logLevel="debug").t
    link = reset_link(t, smtp, sign_up(t, {"username": address()}).username)
    deployment.sql("UPDATE mail_token SET expires_at = expires_at - 55 * 60000")
    open_link(t, link).expect(200)
    assert not is_stored_or_logged(deployment, token_of(link))
    deployment.sql("UPDATE mail_token SET expires_at = expires_at - 5 * 60000")
    assert outcome(submit(t, link, "too late")) == "invalid_link.html"


def test_requests_for_mail_tell_nothing_and_are_throttled(deployment, settings, smtp):
    t = deployment.start(**settings).t
    unknown, verified, unverified, username = address(), address(), address(), address()
    sign_up(t, {"email": verified, "emailVerified": True, "username": username}, by=t.master)
    guest = sign_up_anonymously(t)
    guest.client.put(guest.path, {"email": unverified}).ok(UPDATED)
    t.client.post("/requestPasswordReset", {"email": username}).ok({})
    for email in [unknown, verified] + [unverified] * 6:
        wait_until_all_is_sent(deployment)
        t.client.post("/verificationEmailRequest", {"email": email}).ok({})
    wait_until_all_is_sent(deployment)
    assert [len(smtp.sent_to(email)) for email in (unknown, verified, username, unverified)] == [0, 0, 0, 5]


def test_the_reply_does_not_wait_for_the_mail_server_and_a_failure_is_tried_again(deployment, settings):
    with SMTPStandIn() as smtp:
        server = deployment.start(**settings | {"mail": smtp.setting})
        smtp.is_answering.clear()
        smtp.refusals = ["451 Try later"]
        email = address()
        sign_up(server.t, {"email": email})
        smtp.is_answering.set()
        assert outcome(open_link(server.t, smtp.wait_for_mail(email).link)) == "verify_email_success.html"
        smtp.refusals = ["550 No such user"]
        sign_up(server.t, {"email": address()})
        wait_until_all_is_sent(deployment)
        assert len(smtp.mails) == 1
        assert "has been given up" in server.log.read_text()


def test_two_replicas_send_each_mail_once(deployment, settings, smtp):
    deployment.start(**settings)
    t = deployment.start(**settings).t
    emails = [address() for _ in range(12)]
    t.batch(t.client, *(("POST", "/users", {"email": x, "authData": {"anonymous": {"id": x}}}) for x in emails)).ok(ANY)
    wait_until_all_is_sent(deployment)
    assert [len(smtp.sent_to(email)) for email in emails] == [1] * 12


def test_an_unverified_user_can_be_kept_from_logging_in(deployment, settings, smtp):
    t = deployment.start(**settings, preventLoginWithUnverifiedEmail=True).t
    email = address()
    t.client.post("/users", {"username": "ana", "password": "secret", "email": email}).expect(201, CREATED)
    try_password(t.client, "ana", "guess").error(101)
    try_password(t.client, "ana", "secret").error(205)
    t.master.post("/verifyPassword", {"username": "ana", "password": "secret", "ignoreEmailVerification": True}).ok(ANY)
    open_link(t, smtp.wait_for_mail(email).link)
    try_password(t.client, "ana", "secret").ok(ANY)
    guest = sign_up_anonymously(t)
    guest.client.put(guest.path, {"username": "bo", "password": "secret"}).ok(has({"sessionToken": ABSENT}))


def test_links_work_through_a_front_server(deployment, settings, smtp):
    t = deployment.start(dataUrl=deployment.start(**settings).origin).t
    link = reset_link(t, smtp, sign_up(t, {"username": address()}).username)
    open_link(t, link).expect(200)
    assert outcome(submit(t, link, "brand new")) == "password_reset_success.html"


def test_the_rate_limit_covers_the_links(deployment):
    t = deployment.start(rateLimit=0.01).t
    assert [t.bare.get("/apps/app/verify_email", token="guess").status for _ in range(2)] == [302, 503]


def test_without_mail_a_request_for_it_says_so(deployment):
    deployment.start().t.client.post("/requestPasswordReset", {"email": address()}).error(119)


@pytest.mark.parametrize(
    ("host", "password", "finding", "logins"),
    [
        ("127.0.0.1", "p%40ss", "takes the connection", [("ana", "p@ss")]),
        ("127.0.0.1", "wrong", "SMTP 535", [("ana", "wrong")]),
        # curl reads this as 127.0.0.1. Belfry does not, and so treats the stand-in as a server on another machine.
        ("127.1", "p%40ss", "SSL", []),
    ],
)
def test_the_doctor_logs_in_to_the_mail_server_but_never_in_clear_over_a_network(
    deployment, settings, host, password, finding, logins
):
    with SMTPStandIn() as smtp:
        mail = smtp.setting | {"url": f"smtp://ana:{password}@{host}:{smtp.port}"}
        report = deployment.run("doctor", "--connect", **settings | {"mail": mail}).stdout
        assert finding in report
        assert password not in report
        assert (smtp.logins, smtp.mails) == (logins, [])


def test_under_belfry_dev_mail_lands_in_the_inbox(deployment):
    server = deployment.start_dev()
    t = server.t
    email = address()
    ana = sign_up(t, {"email": email})
    [mail] = wait_for("the mail", lambda: t.master.get("/simulator/inbox").ok(ANY)["mail"])
    assert (mail["to"], mail["subject"]) == (email, "Verify your e-mail address for app")
    wait_for("the link to be printed", lambda: mail["link"] in server.log.read_text())
    assert outcome(t.bare.send("GET", mail["link"].removeprefix(server.url))) == "verify_email_success.html"
    t.stored(ana.path, {"emailVerified": True})
