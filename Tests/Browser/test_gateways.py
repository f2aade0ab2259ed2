"""Browsers and Expo apps in the console."""

import json
import re

import pytest
from composing import compose, confirm, recipients
from harness import MARKUP, PHONE
from playwright.sync_api import expect
from polling import wait_for

EXPO_TOKEN = "ExponentPushToken[xk2PqL9dTz4VbN7cRw1YhA]"


def register(server, name, device_type, token):
    token = token if isinstance(token, str) else json.dumps(token)
    fields = {"installationId": name, "deviceType": device_type, "deviceToken": token, "channels": ["fans"]}
    return server.call("POST", "/installations", fields)["objectId"]


def test_a_push_to_a_browser_and_an_expo_app_arrives_in_the_inbox_and_is_opened(tab, server):
    register(server, "laptop", "web", server.web_subscription("laptop-endpoint"))
    register(server, "tablet", "expo", EXPO_TOKEN)
    page = compose(tab, "Harbour lead 2-1", channel="fans")
    page.get_by_label("Title").fill("Goal")
    page.get_by_label("Link").fill("https://harbour.example/match")
    expect(recipients(page)).to_contain_text("1 Web")
    expect(recipients(page)).to_contain_text("1 Expo")
    push_id = confirm(page, "Send to 2 devices")
    server.finished(push_id)

    tab.go("/inbox")
    for name, route in {"laptop": "Web · Web Push", "tablet": "Expo"}.items():
        entry = page.get_by_role("listitem", name=f"Push to {name}")
        expect(entry.locator(".notification")).to_contain_text(re.compile("Goal.*Harbour lead 2-1.*example/match"))
        expect(entry.get_by_text(route, exact=True)).to_be_visible()
        entry.get_by_role("button", name="Open").click()
    wait_for("both opens", lambda: server.call("GET", f"/push/{push_id}")["opened"] == 2)
    platforms = tab.go(f"/pushes/{push_id}").get_by_role("region", name="By platform")
    for name in ("Web", "Expo"):
        expect(platforms.get_by_role("row", name=name).get_by_role("cell")).to_have_text([name, "1", "1", "0", "100%"])


def test_the_preview_has_each_platforms_payload_and_limit(open_tab, server):
    page = compose(open_tab(server, viewport=PHONE), "Kick-off", channel="news")
    preview = page.get_by_role("region", name="Preview")
    page.get_by_label("Link").fill("harbour://fixtures")
    preview.get_by_role("radio", name="Expo").check()
    expect(preview.locator("pre")).to_contain_text('"body": "Kick-off"')
    preview.get_by_role("radio", name="Web").check()
    expect(preview.locator("pre")).to_contain_text('"alert": "Kick-off"')
    expect(preview).to_contain_text("A browser opens only http and https links")
    size = int(re.match(r"(\d+) of 3,993 bytes", preview.locator(".bytes").inner_text())[1])
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.get_by_label("Text").fill("Kick-off" + "!" * (3994 - size))
    expect(preview).to_contain_text("3,994 of 3,993 bytes")
    preview.get_by_role("radio", name="iOS").check()
    expect(preview).to_contain_text("Browsers would not get it: it is 1 byte too long.")
    page.get_by_label("Text").fill("Kick-off" + "!" * (3993 - size))
    expect(preview).not_to_contain_text("Browsers would not get it")


def test_a_report_explains_why_browsers_and_expo_apps_got_nothing(tab, server):
    register(server, "gone", "web", server.web_subscription("dead0410"))
    register(server, "garbled", "web", "not-a-subscription")
    register(server, "misfiled", "expo", "not-an-expo-token")
    push_id = server.push({"channels": ["fans"], "data": {"alert": "Kick-off"}})
    server.finished(push_id)
    reasons = tab.visit(f"/pushes/{push_id}").locator(".reasons")
    expect(reasons).to_contain_text("In a browser, the subscription has ended.")
    expect(reasons).to_contain_text("Its token is not a Web Push subscription")
    expect(reasons).to_contain_text("Its token is not one of Expo's.")


@pytest.mark.parametrize(
    ("device_type", "token", "shown"),
    [
        ("web", {"endpoint": "https://web.push.apple.com/QGuQyavXutnMH-abc123"}, "Safariweb.push.apple.com/…abc123"),
        ("web", {"endpoint": MARKUP}, '{"endpoi…</b>"}'),
        ("expo", EXPO_TOKEN, EXPO_TOKEN),
    ],
)
def test_a_devices_token_is_readable(tab, server, device_type, token, shown):
    page = tab.visit(f"/devices/{register(server, 'mine', device_type, token)}")
    expect(page.get_by_role("heading", name=f"{device_type.title()} device")).to_be_visible()
    row = page.locator(".entries > div").filter(has=page.get_by_text("deviceToken", exact=True))
    expect(row.locator(".entry-value")).to_have_text(shown)
