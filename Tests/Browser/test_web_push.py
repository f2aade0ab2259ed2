"""A site subscribes with Belfry's script, and its service worker shows pushes and reports their opens."""

import base64
import json

import pytest
from desktop import Desktop
from harness import Server
from polling import wait_for
from web_site import Site, Visitor, launch_on_desktop


@pytest.fixture(scope="module")
def desktop(tmp_path_factory):
    desktop = Desktop(tmp_path_factory.mktemp("desktop"))
    yield desktop
    desktop.close()


@pytest.fixture(scope="module")
def chromium(playwright, desktop, tmp_path_factory):
    context = launch_on_desktop(playwright, tmp_path_factory.mktemp("profile"), desktop)
    yield context
    context.close()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("server"))
    yield server
    server.stop()


@pytest.fixture
def site(server):
    server.call("DELETE", "/purge/_Installation")
    site = Site(server)
    yield site
    site.close()


@pytest.fixture
def visitor(chromium, desktop, site):
    visitor = Visitor(chromium, desktop, site)
    yield visitor
    visitor.leave()


def installations(server):
    return server.call("GET", "/installations")["results"]


def installation(server):
    [only] = installations(server)
    return only


def endpoint(server):
    return json.loads(installation(server)["deviceToken"])["endpoint"]


def send(visitor, **request):
    """Sends a push through Belfry, and hands the worker what the simulated push service has decrypted."""
    server = visitor.site.belfry
    push_id = server.push({"where": {}, **request})
    assert server.finished(push_id)["sent"] == 1
    [delivery] = [one for one in server.call("GET", "/simulator/inbox")["results"] if one["pushHash"] == push_id]
    visitor.deliver(json.dumps(delivery["payload"]))
    return push_id


def wait_for_open(server, push_id):
    wait_for("the open to be credited", lambda: server.call("GET", f"/push/{push_id}")["opened"] == 1)


def opens(server):
    events = server.call("GET", f"/installations/{installation(server)['objectId']}/events")["results"]
    return [event for event in events if event["name"] == "AppOpened"]


def change_subscription(visitor):
    """The DevTools protocol has no command for this event, so it is made in the worker."""
    visitor.site.subscription = None
    visitor.worker().evaluate("""async () => {
        const work = [];
        const event = new ExtendableEvent("pushsubscriptionchange");
        event.waitUntil = (promise) => work.push(promise);
        dispatchEvent(event);
        await Promise.all(work);
    }""")


def test_a_click_subscribes_a_push_shows_and_a_click_on_it_opens_its_link_and_is_credited(visitor, server, site):
    assert visitor.call("status") == "unsubscribed"
    visitor.page.get_by_role("button", name="Notify me").click()
    [saved] = visitor.wait_for("the installation", lambda: installations(server))
    assert (saved["deviceType"], saved["channels"]) == ("web", ["web-news"])
    assert saved["timeZone"] == visitor.page.evaluate("Intl.DateTimeFormat().resolvedOptions().timeZone")
    assert saved["localeIdentifier"] == visitor.page.evaluate("navigator.language")
    public_key = server.call("GET", "/push/web-key")["publicKey"]
    assert bytes(site.subscription["key"]) == base64.urlsafe_b64decode(f"{public_key}=")
    assert visitor.call("status") == "subscribed"

    data = {"title": "Goal!", "alert": "Harbour lead 2-1 🎉", "icon": "/crest.png"}
    push_id = send(visitor, data=data, image=f"{site.origin}/goal.png", link=f"{site.origin}/match?id=7")
    banner = visitor.banner("Harbour lead 2-1 🎉")
    assert banner.title == "Goal!"
    [shown] = visitor.notifications()
    assert (shown["image"], shown["icon"]) == (f"{site.origin}/goal.png", f"{site.origin}/crest.png")
    assert server.call("GET", f"/push/{push_id}")["opened"] == 0

    # A click usually comes long after the browser has stopped the idle worker.
    visitor.devtools.send("ServiceWorker.stopAllWorkers")
    visitor.desktop.click(banner)
    visitor.wait_for("the link to open", lambda: visitor.tabs() == ["/", "/match?id=7"])
    wait_for_open(server, push_id)
    assert server.call("GET", f"/push/{push_id}")["byDeviceType"]["web"]["opened"] == 1
    assert len(opens(server)) == 1
    visitor.wait_for("the notification to close", lambda: not visitor.banners())


def test_a_slow_network_holds_up_no_window(visitor, server, site):
    visitor.call("subscribe")
    push_id = send(visitor, data={"alert": "Kick-off"}, link=f"{site.origin}/match")
    worker = visitor.worker()
    worker.evaluate("""() => {
        const quick = fetch;
        const released = new Promise((resolve) => self.release = resolve);
        self.fetch = (...request) => released.then(() => quick(...request));
    }""")
    visitor.desktop.click(visitor.banner("Kick-off"))
    visitor.wait_for("the link to open", lambda: "/match" in visitor.tabs())
    assert opens(server) == []
    worker.evaluate("release()")
    wait_for_open(server, push_id)


@pytest.mark.parametrize("is_reply_lost", [False, True])
def test_an_open_whose_report_fails_counts_once_after_the_next_visit(visitor, server, is_reply_lost):
    visitor.call("subscribe")
    push_id = send(visitor, data={"alert": "Kick-off"})
    banner = visitor.banner("Kick-off")
    worker = visitor.worker()
    worker.evaluate(
        """(isReplyLost) => {
        const online = fetch;
        self.fetch = async (...request) => {
            if (isReplyLost) await online(...request);
            self.fetch = async (...repeat) => {
                const reply = await online(...repeat);
                self.wasRepeated ||= repeat[0] === request[0];
                return reply;
            };
            self.wasOffline = true;
            throw new TypeError("Failed to fetch");
        };
    }""",
        is_reply_lost,
    )
    visitor.desktop.click(banner)
    visitor.wait_for("the report to fail", lambda: worker.evaluate("self.wasOffline"))
    assert len(opens(server)) == is_reply_lost
    visitor.call("refresh")
    visitor.wait_for("the second report", lambda: worker.evaluate("self.wasRepeated"))
    wait_for_open(server, push_id)
    assert len(opens(server)) == 1


@pytest.mark.parametrize("uri", ["/", None, "harbour://fixtures", "javascript:alert(1)"])
def test_a_click_focuses_the_open_tab_if_that_shows_the_link_or_there_is_no_web_link(visitor, server, uri):
    visitor.call("subscribe")
    worker = visitor.worker()
    worker.evaluate("""() => {
        const focus = WindowClient.prototype.focus;
        WindowClient.prototype.focus = async function () { self.focused = (await focus.call(this)).url; };
    }""")
    push_id = send(visitor, data={"alert": "Kick-off", "uri": uri})
    visitor.desktop.click(visitor.banner("Kick-off"))
    visitor.wait_for("the focus", lambda: worker.evaluate("self.focused") == visitor.page.url)
    wait_for_open(server, push_id)
    assert visitor.tabs() == ["/"]


def test_without_a_tab_or_a_link_a_click_opens_the_default_link(visitor):
    visitor.configure(defaults={"link": "/inbox"})
    visitor.call("subscribe")
    send(visitor, data={"alert": "Kick-off"})
    banner = visitor.banner("Kick-off")
    visitor.page.goto("about:blank")
    visitor.desktop.click(banner)
    visitor.wait_for("the site to open", lambda: visitor.tabs() == ["/inbox"])


def test_every_push_shows_something(visitor, site):
    visitor.configure(defaults={"title": "Harbour", "icon": "/crest.png"})
    visitor.call("subscribe")
    expected = {
        '{"alert":{"title":"Final","body":"3-1"}}': ("Final", "3-1"),
        '{"aps":{"alert":"In aps"}}': ("Harbour", "In aps"),
        '{"alert":"Hi","icon":"myicon"}': ("Harbour", "Hi"),
        '{"alert":7,"title":{},"image":"file:///etc/hosts","icon":"http://[","badge":3}': ("Harbour", "7"),
        '{"content-available":1}': ("Harbour", ""),
        "Not JSON": ("Harbour", "Not JSON"),
        "null": ("Harbour", "null"),
    }
    for text in expected:
        visitor.deliver(text)
    visitor.wait_for("all notifications", lambda: len(visitor.banners()) == len(expected))
    shown = visitor.notifications()
    assert {(one["title"], one["body"]) for one in shown} == set(expected.values())
    assert {(one["image"], one["icon"]) for one in shown} == {("", f"{site.origin}/crest.png")}


def test_a_repeat_shows_once_and_a_tag_replaces_older_news(visitor):
    visitor.call("subscribe")
    pushes = [("a", "Kick-off", None), ("a", "Kick-off", None), ("b", "1-0", "score"), ("c", "2-0", "score")]
    for push_hash, alert, tag in pushes:
        count = visitor.desktop.last_id
        visitor.deliver(json.dumps({"alert": alert, "push_hash": push_hash, "tag": tag}))
        visitor.wait_for("the notification", lambda count=count: visitor.desktop.last_id > count)
    assert sorted((one["body"], one["renotify"]) for one in visitor.notifications()) == [
        ("2-0", True),
        ("Kick-off", False),
    ]


def test_a_browser_stays_one_installation_and_keeps_what_a_call_leaves_out(visitor, server):
    assert visitor.call("refresh") is None
    assert installations(server) == []
    first, second = visitor.page.evaluate("Promise.all([push.subscribe(), push.subscribe({channels: ['a']})])")
    assert first == second == {key: installation(server)[key] for key in ("objectId", "installationId")}
    server.call("PUT", f"/installations/{first['objectId']}", {"channels": ["a", "set-by-staff"]})
    visitor.page.evaluate("localStorage.clear()")
    visitor.page.reload()
    assert visitor.call("refresh", fields={"team": "Harbour", "localeIdentifier": "pt-PT"}) == first
    saved = installation(server)
    assert (saved["channels"], saved["team"], saved["localeIdentifier"]) == (["a", "set-by-staff"], "Harbour", "pt-PT")


@pytest.mark.parametrize("key", ["currentInstallationId", "installationId"])
def test_the_installation_id_is_the_parse_sdks_unless_one_is_given(visitor, server, key):
    visitor.page.evaluate("key => localStorage.setItem(`Parse/dev/${key}`, 'of-the-sdk')", key)
    visitor.call("subscribe", channels=["a"])
    assert installation(server)["installationId"] == "of-the-sdk"
    visitor.configure(installationId="given")
    visitor.call("refresh")
    assert (installation(server)["installationId"], installation(server)["channels"]) == ("given", ["a"])


def test_a_session_token_reaches_an_installation_that_only_its_user_may_write(visitor, server):
    user = server.call("POST", "/users", {"username": "ada", "password": "correct horse"}, {"X-Parse-Master-Key": None})
    fields = {"ACL": {user["objectId"]: {"read": True, "write": True}}}
    visitor.call("subscribe", fields=fields, sessionToken=user["sessionToken"])
    assert visitor.error_of("refresh")["code"] == 101
    assert visitor.error_of("refresh", sessionToken="r:ended")["code"] == 209
    change_subscription(visitor)
    assert endpoint(server) == visitor.site.subscription["endpoint"]
    visitor.call("unsubscribe", sessionToken=user["sessionToken"])
    assert "deviceToken" not in installation(server)


def test_unsubscribing_removes_the_token_and_nothing_brings_it_back_unasked(visitor, server, site):
    visitor.call("subscribe", channels=["a"])
    visitor.call("unsubscribe")
    assert visitor.call("refresh") is None
    change_subscription(visitor)
    assert (visitor.call("status"), site.subscription) == ("unsubscribed", None)
    assert "deviceToken" not in installation(server)
    visitor.call("subscribe")
    assert (endpoint(server), installation(server)["channels"]) == (site.subscription["endpoint"], ["a"])
    server.call("DELETE", "/purge/_Installation")
    visitor.call("unsubscribe")
    assert installations(server) == []


def test_a_log_out_while_unsubscribed_is_saved_so_the_next_subscriber_is_not_that_user(visitor, server):
    visitor.call("subscribe", fields={"user": {"__type": "Pointer", "className": "_User", "objectId": "ada"}})
    visitor.call("unsubscribe")
    assert visitor.call("refresh", fields={"user": {"__op": "Delete"}}) is None
    assert installation(server).keys().isdisjoint({"user", "deviceToken"})


def test_a_subscription_that_has_changed_is_lost_or_has_another_key_is_mended(visitor, server, site):
    visitor.call("subscribe")
    key = site.subscription["key"]
    endpoints = [endpoint(server)]
    change_subscription(visitor)
    endpoints.append(endpoint(server))
    for broken in (None, {**site.subscription, "key": [4] * 65}):
        site.subscription = broken
        visitor.call("refresh")
        endpoints.append(endpoint(server))
    assert len(set(endpoints)) == 4
    assert (site.subscription["endpoint"], site.subscription["key"]) == (endpoints[-1], key)


def test_a_deleted_installation_comes_back_with_its_channels(visitor, server):
    before = visitor.call("subscribe", channels=["a"])
    visitor.call("refresh", fields={"channels": {"__op": "AddUnique", "objects": ["b"]}})
    server.call("DELETE", f"/installations/{before['objectId']}")
    after = visitor.call("refresh")
    assert after["installationId"] == before["installationId"] and after["objectId"] != before["objectId"]
    assert installation(server)["channels"] == ["a", "b"]


def test_withdrawn_permission_removes_the_token_and_is_named(visitor, server):
    visitor.call("subscribe")
    visitor.set_permission("denied")
    visitor.wait_for("the permission to change", lambda: visitor.call("status") == "denied")
    assert visitor.call("refresh") is None
    assert "deviceToken" not in installation(server)
    assert visitor.error_of("subscribe")["reason"] == "denied"


def test_it_works_inside_the_sites_own_worker_and_leaves_its_notifications_alone(visitor, server):
    visitor.page.evaluate(
        """serverURL => {
            const registration = navigator.serviceWorker.register("/own-worker.js");
            window.push = new BelfryPush({appId: "dev", serverURL, registration});
        }""",
        server.url,
    )
    visitor.call("subscribe")
    worker = visitor.worker()
    worker.evaluate("show()")
    visitor.desktop.click(visitor.banner("The site's own"))
    visitor.wait_for("the site's handler", lambda: worker.evaluate("self.clicked"))
    push_id = send(visitor, data={"alert": "Kick-off"})
    visitor.desktop.click(visitor.banner("Kick-off"))
    wait_for_open(server, push_id)
    assert [one["title"] for one in visitor.notifications()] == ["The site's own"]


def test_the_one_line_worker_does_not_replace_the_sites_own(visitor, site):
    visitor.page.evaluate("navigator.serviceWorker.register('/empty-worker.js').then(() => {})")
    assert visitor.call("refresh") is None
    visitor.call("subscribe")
    script = "navigator.serviceWorker.ready.then(({active}) => active.scriptURL)"
    assert visitor.page.evaluate(script) == f"{site.origin}/empty-worker.js"


def test_each_failure_says_its_cause_and_leaves_no_subscription(visitor, server, site):
    def assert_fails(reason, text, **changes):
        error = visitor.error_of("subscribe", **changes)
        assert (error["name"], error["reason"]) == ("BelfryPushError", reason) and text in error["message"], error
        assert site.subscription is None and installations(server) == []

    assert 'does not know "channel"' in visitor.error_of("subscribe", channel="a")["message"]
    assert_fails("server", "channels", channels="not a list")
    visitor.configure(appId="another")
    assert_fails("server", "Check appId and javascriptKey")
    visitor.configure(serverURL=f"{site.origin}/parse")
    assert_fails("network", "is not Belfry's")
    visitor.configure(worker="/nowhere/worker.js")
    assert_fails("worker", "/nowhere/worker.js could not be loaded")
    visitor.configure()
    visitor.page.evaluate("() => { PushManager.prototype.subscribe = () => Promise.reject(new Error('No service')) }")
    assert_fails("pushService", "No service")
    visitor.page.evaluate("delete window.PushManager")
    assert_fails("unsupported", "Home Screen")
    assert (visitor.call("status"), visitor.call("refresh")) == ("unsupported", None)


def test_a_worker_without_the_import_is_named(visitor):
    visitor.configure(worker="/empty-worker.js")
    visitor.page.evaluate("() => { const wait = setTimeout; window.setTimeout = (expire) => wait(expire, 100); }")
    assert "Does it import Belfry's web-worker.js?" in visitor.error_of("subscribe")["message"]
