"""Signing in, and what holds for every view."""

import json
import re
import urllib.parse
from datetime import UTC, datetime, timedelta

import pytest
from harness import MASTER_KEY, PHONE, READ_ONLY_KEY
from playwright.sync_api import expect

LISTS = ["/pushes", "/devices", "/audiences", "/config", "/config/history", "/analytics", "/analytics/retention"]
REPORTS = ["/analytics/actives", "/analytics/funnel", "/config/experiments", "/config/scheduled"]
VIEWS = ["/", *LISTS, *REPORTS, "/automations", "/policy", "/data", "/data/_User"]


def fill(server):
    """Returns every view that the read-only key has."""
    long = "unbroken" * 40
    server.register(1, long[:200], channels=[long], note=long)
    server.call("POST", "/push_audiences", {"name": long, "query": '{"deviceType":"ios"}'})
    server.call("PUT", "/config", {"params": {long[:100]: long}, "message": long, "author": long})
    server.call("PUT", "/config", {"params": {"second": 2}})
    arms = {"a": {"data": {"alert": long}}, "b": {"data": {"alert": "Short"}}}
    measured = {"goal": {"event": long[:100], "sum": long[:99]}, "holdout_percent": 10}
    experiment = {"experiment": {"percent": 50, **arms}, **measured}
    push = server.push({"channels": ["news", long], "name": long, "rate": 0.01, **experiment})
    server.track(f"{long[:200]}-0", long[:100], **{long[:99]: long})
    trial = {"parameter": long[:100], "value": long[:300], "percent": 50, "guard": {"event": long[:100]}}
    trial_id = server.call("POST", "/config/experiments", trial)["objectId"]
    server.call("POST", "/config/scheduled", {"at": "2040-01-01T00:00:00Z", "params": {long[:100]: 1}, "message": long})
    funnel = urllib.parse.urlencode({"steps": json.dumps([long[:100]] * 2), "by": long[:99]})
    device = server.device(f"{long[:200]}-0")["objectId"]
    trigger = {"event": long[:100], "delaySeconds": 60, "cancelOn": [long[:99]]}
    body = {"name": long[:200], "trigger": trigger, "push": {"data": {"alert": long}, "link": f"app://{long}"}}
    automation = server.call("POST", "/automations", body)["objectId"]
    details = [f"/pushes/{push}", f"/devices/{device}", f"/automations/{automation}", f"/automations/edit/{automation}"]
    details += [f"/config/experiments/{trial_id}", f"/analytics/funnel?{funnel}"]
    return [*VIEWS, *details, "/config/history/1", "/inbox"]


def test_serve_needs_the_key_and_keeps_it_out_of_urls_and_logs(empty_server, open_tab):
    tab = open_tab(empty_server)
    tab.expect_failure(403)
    page = tab.visit("/pushes")
    for wrong in ("not-the-key", "clé"):
        page.get_by_label("Master key").fill(wrong)
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_role("alert")).to_contain_text("refused this key")
    page.get_by_label("Master key").fill(MASTER_KEY)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Pushes")).to_be_visible()
    page.reload()
    expect(page.get_by_text("No pushes yet")).to_be_visible()
    expect(page.get_by_role("link", name="Inbox")).to_have_count(0)
    assert MASTER_KEY not in page.url + page.evaluate("JSON.stringify(localStorage) + document.cookie")
    assert "/api/1/push" in empty_server.log.read_text()
    assert MASTER_KEY not in empty_server.log.read_text()

    page.get_by_role("button", name="Sign out").click()
    page.reload()
    expect(page.get_by_label("Master key")).to_have_value("")


def test_an_empty_install_says_what_to_do_next(empty_server, open_tab):
    tab = open_tab(empty_server)
    page = tab.sign_in()
    step = page.locator("[aria-current=step]")
    expect(step).to_contain_text(re.compile(f"Register a device.*{empty_server.url}", re.DOTALL))
    empty_server.register(1)
    expect(step).to_contain_text("Add your push credentials")
    for route in ["/compose", "/pushes", "/audiences", "/config", "/config/history", "/analytics/retention", *REPORTS]:
        expect(tab.go(route).locator(".empty")).to_be_visible()


def test_the_overview_is_live_and_does_not_count_itself(tab, server):
    page = tab.visit("/", range="hour", chart="opens")
    opens = page.get_by_role("button", name="App opens").locator(".value")
    requests = page.get_by_role("button", name="API requests").locator(".value")
    expect(page.get_by_role("button", name="App opens")).to_have_attribute("aria-pressed", "true")
    server.call("POST", "/events", {"events": [{"name": "AppOpened"}] * 1000})
    expect(opens).to_have_text(re.compile(r"1,0\d\d"))
    expect(requests).to_have_text(re.compile(r"\d"))
    assert server.call("GET", "/analytics/series", event="$request", where={"class": "push"})["series"][0]["total"] == 0


def test_the_overview_compares_with_the_period_before_and_ranks_events(empty_server, open_tab):
    now = datetime.now(UTC)
    counts = [("AppOpened", 2, 6), ("AppOpened", 9, 4), ("Paid", 2, 1), ("Paid", 9, 4), ("Old", 9, 1)]
    events = [[{"name": name, "at": (now - timedelta(days)).isoformat()}] * count for name, days, count in counts]
    empty_server.call("POST", "/events", {"events": [event for alike in events for event in alike]})
    page = open_tab(empty_server).sign_in()
    page.get_by_role("radio", name="7 days").check()
    expect(page.get_by_role("button", name="App opens")).to_contain_text("6up 50%")
    top = page.get_by_role("region", name="Top events").locator(".bars a")
    expect(top).to_have_text(["App opens6up 50%", "Paid1down 75%"])
    top.last.click()
    expect(page.get_by_role("group", name="Events", exact=True)).to_have_text("Events1")


def test_the_read_only_key_sees_every_view_and_is_offered_no_change(tab, server):
    routes = fill(server)
    page = tab.sign_in(READ_ONLY_KEY)
    expect(page.get_by_text("Read-only")).to_be_visible()
    verbs = "New|Add par|Edit$|Delete|Duplicate|Erase|Import|Save|Send|Pause|Cancel|Launch|Roll|Open$|Compose"
    changes = re.compile(f"^({verbs}|Ship|Stop|Withdraw)")
    tab.go("/nowhere")
    for route in routes:
        tab.go(route)
        tab.settle()
        expect(page.get_by_role("alert")).to_have_count(0)
        expect(page.get_by_role("button", name=changes).or_(page.get_by_role("link", name=changes))).to_have_count(0)
    expect(tab.go("/compose").get_by_text("needs the full master key")).to_be_visible()


def test_no_view_scrolls_sideways_on_a_phone_and_every_control_has_a_name(server, open_tab):
    tab = open_tab(server, viewport=PHONE, theme="dark")
    page = tab.visit("/nowhere")
    for route in [*fill(server), "/compose"]:
        tab.go(route)
        tab.settle()
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], route
        controls = "link|button|textbox|searchbox|combobox|checkbox|radio|slider|spinbutton"
        assert not re.search(rf"- ({controls})( \[.*\])?(:.*)?$", page.locator("body").aria_snapshot(), re.M), route


def test_every_view_shows_that_it_loads_and_why_it_cannot(tab, subtests):
    tab.expect_failure(503)
    tab.visit("/nowhere")
    for route in VIEWS:
        with subtests.test(route):
            check_loading_and_failing(tab, route)


def check_loading_and_failing(tab, route):
    page = tab.page
    held = []
    api = re.compile(r"/parse/(?!serverInfo)")
    page.route(api, lambda call: held.append(call))
    tab.go(route)
    expect(page.get_by_role("status", name="Loading").first).to_be_visible()

    tab.go("/nowhere")
    page.unroute(api)
    page.route(api, lambda call: call.fulfill(status=503, json={"code": 100, "error": "The database is busy."}))
    tab.go(route)
    expect(page.get_by_role("alert").first).to_contain_text("The database is busy.")
    page.unroute(api)
    # A retry abandons the one before it, so each gets twice the time.
    for attempt in range(9):
        page.get_by_role("button", name="Try again").evaluate_all("buttons => buttons.forEach(one => one.click())")
        page.wait_for_timeout(100 * 2**attempt)
        if not page.get_by_role("alert").count():
            break
    expect(page.get_by_role("alert")).to_have_count(0)
    tab.settle()


def test_a_link_to_nothing_says_so(tab):
    tab.expect_failure(404)
    tab.visit("/config/experiments/missing").get_by_text("no such experiment").wait_for()
    for route in ("/nowhere", "/constructor", "/pushes/missing", "/pushes/%E0%A4", "/devices/missing", "/devices/%2E"):
        expect(tab.go(route).locator(".empty")).to_contain_text(re.compile("no such|not exist|not found", re.I))


def test_a_view_that_fails_says_so_and_the_menu_still_works(tab):
    tab.page.route("**/parse/push/odd", lambda route: route.fulfill(json={"state": "unheard of"}))
    page = tab.visit("/pushes/odd")
    expect(page.get_by_text("This page cannot be shown")).to_be_visible()
    page.get_by_role("link", name="Devices").click()
    expect(page.get_by_role("heading", name="5 devices")).to_be_visible()
    assert tab.errors and all("TypeError" in fault for fault in tab.errors)
    tab.errors.clear()


def test_a_push_is_sent_by_keyboard_alone(tab, server):
    page = tab.visit()

    def tab_to(target, key="Tab"):
        expect(target).to_be_enabled()
        for _ in range(60):
            if target.evaluate("element => element === document.activeElement"):
                return
            page.keyboard.press(key)
        pytest.fail(f"The keyboard does not reach {target}.")

    tab_to(page.get_by_role("link", name="Compose", exact=True), "Shift+Tab")
    page.keyboard.press("Enter")
    tab_to(page.get_by_role("textbox", name="Channel"))
    page.keyboard.type("news\n")
    tab_to(page.get_by_label("Text"))
    page.keyboard.type("By keyboard")
    review = page.get_by_role("button", name="Review and send")
    tab_to(review)
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    expect(review).to_be_focused()
    expect(page.locator("dialog")).to_have_count(0)
    page.keyboard.press("Enter")
    tab_to(page.get_by_role("button", name="Send to 3 devices"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text("By keyboard")
    assert len(server.call("GET", "/push")["results"]) == 1


def test_the_theme_follows_the_system_until_it_is_switched(server, open_tab):
    page = open_tab(server, theme="dark").visit()
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 16, 20)")
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(247, 247, 249)")


def test_the_policy_refuses_markup_made_from_text(tab):
    page = tab.visit()
    tab.settle()
    refusal = page.evaluate("() => { try { document.body.innerHTML = '<b>' } catch (error) { return error.message } }")
    assert "TrustedHTML" in refusal
    tab.errors[:] = [fault for fault in tab.errors if "TrustedHTML" not in fault]
