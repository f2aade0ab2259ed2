"""Config experiments, and scheduled changes."""

import re

from harness import MARKUP, PHONE
from playwright.sync_api import expect


def click(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def test_an_experiment_is_started_and_its_guard_rolls_it_back(tab, server):
    server.call("PUT", "/config", {"params": {"checkout": "classic"}})
    server.register(120)
    page = tab.visit("/config/experiments")
    click(page, "New experiment")
    page.get_by_role("combobox", name="Parameter").select_option("checkout")
    page.get_by_role("textbox", name="New value").fill(MARKUP)
    page.get_by_label("Percent").fill("50")
    expect(page.get_by_role("button", name="Start the experiment")).to_be_disabled()
    page.get_by_role("combobox", name="Goal event").fill("Paid")
    page.get_by_role("combobox", name="Guard event").fill("Crash")
    click(page, "Start the experiment")
    guard = page.get_by_role("region", name="Guard")
    expect(guard).to_contain_text("Waiting for devices")

    devices = [f"device-{number}" for number in range(120)]
    treated = [device for device in devices if server.read_config(device)["checkout"] == MARKUP]
    expect(page.get_by_role("group", name="New value", exact=True)).to_contain_text(f"{len(treated)} devices")
    expect(guard).to_contain_text("No clear rise in Crash so far")
    server.track_all(treated, "Crash")
    expect(page.get_by_role("alert")).to_contain_text("Belfry rolled this back")
    expect(guard).to_contain_text("More devices sent Crash with the new value")
    expect(page.get_by_role("button", name=re.compile("^(Ship|Stop)$"))).to_have_count(0)
    assert server.read_config(treated[0])["checkout"] == "classic"
    for measure, reading in [("guard", r"Difference\+100Between \+\d"), ("goal", "Difference0Between")]:
        chart = page.get_by_role("group", name=f"The {measure}'s difference over time")
        chart.press("End")
        expect(chart).to_contain_text(re.compile(reading))

    page.get_by_role("link", name="version 3").click()
    expect(page.get_by_role("group", name="checkout")).to_contain_text(re.compile("An experiment ends. 50% of"))
    assert page.locator("#injected").count() == 0


def test_experiments_are_marked_shipped_and_stopped(tab, server):
    rules = {"checkout": [{"percent": 5, "value": "wallet"}]}
    server.call("PUT", "/config", {"params": {"checkout": "classic", "limit": 1}, "rules": rules})
    for parameter, value in [("checkout", "one-tap"), ("limit", 2)]:
        body = {"parameter": parameter, "value": value, "percent": 10, "goal": {"event": "Paid"}}
        server.call("POST", "/config/experiments", body)
    page = tab.visit("/config/history/2")
    click(page, "Roll back to this version")
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("group")).to_have_text([re.compile("limit.*An experiment ends")])

    tab.go("/config")
    page.get_by_role("link", name="Experiment on checkout").click()
    click(page, "Ship")
    expect(dialog).to_contain_text("It has not been shown to be better")
    dialog.get_by_label("Remove the parameter's rules").check()
    click(page, "Ship it")
    expect(page.get_by_text("The new value was shipped")).to_be_visible()
    page.get_by_role("link", name="Experiments").click()
    page.get_by_role("link", name="limit").click()
    click(page, "Stop")
    click(page, "Stop it")
    expect(page.get_by_text("It was stopped")).to_be_visible()
    newest = server.call("GET", "/config/versions/5")
    assert (newest["params"], newest["rules"].get("checkout", [])) == ({"checkout": "one-tap", "limit": 1}, [])


def test_a_change_is_scheduled_shown_in_the_calendar_and_withdrawn(open_tab, server):
    server.call("PUT", "/config", {"params": {"banner": "Hello", "key": "old"}, "masterKeyOnly": {"key": True}})
    server.schedule_a_failure({"params": {"key": "s3cret"}, "message": "Rotate"})
    page = open_tab(server, viewport=PHONE, zone="America/New_York").visit("/config")
    click(page, "banner")
    page.get_by_role("textbox", name="Value").fill("Sale")
    click(page, "Save to draft")
    click(page, "Review changes")
    page.get_by_role("radio", name="At a time").check()
    page.get_by_label("Time", exact=True).fill("2020-02-29T22:00")
    expect(page.get_by_role("button", name="Schedule")).to_be_disabled()
    page.get_by_label("Time", exact=True).fill("2048-02-29T22:00")
    page.get_by_label("Message").fill(MARKUP)
    click(page, "Schedule")

    failed = page.get_by_role("listitem", name="Rotate")
    expect(failed).to_contain_text("Failed")
    click(failed, "Show")
    expect(page.get_by_role("dialog")).not_to_contain_text("s3cret")
    click(page, "Reveal key")
    expect(page.get_by_role("dialog")).to_contain_text("s3cret")
    click(page, "Close")
    waiting = server.call("GET", "/config/scheduled")["results"][1]
    assert (waiting["at"], waiting["params"]) == ("2048-03-01T03:00:00.000Z", {"banner": "Sale"})
    assert not waiting.get("masterKeyOnly") and "ifVersion" not in waiting

    click(page, "Saturday, February 29, 2048: 1 change")
    expect(page.get_by_role("listitem")).to_contain_text(MARKUP)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    click(page, "Withdraw")
    click(page, "Withdraw the change")
    expect(page.get_by_text("Nothing is scheduled")).to_be_visible()
    assert [change["state"] for change in server.call("GET", "/config/scheduled")["results"]] == ["failed"]
