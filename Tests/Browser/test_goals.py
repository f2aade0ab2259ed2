"""Goals and holdouts: giving them to a push or an automation, and reading what it earned."""

import re

from composing import compose, confirm
from harness import MARKUP
from playwright.sync_api import expect

GOAL = {"event": "Paid", "withinSeconds": 7200, "sum": "amount"}


def pay(server, devices, amount):
    server.track_all([device["installationId"] for device in devices], "Paid", amount=amount)


def group(page, name):
    return page.get_by_role("group", name=name, exact=True)


def test_a_push_says_what_it_earned_against_its_holdout(tab, server):
    server.register(200, channels=["shop"])
    page = compose(tab, "Half price", channel="shop")
    page.get_by_role("combobox", name="Goal event").fill("Paid")
    page.get_by_label("Within", exact=True).fill("2")
    page.get_by_label("Within: unit").select_option("hours")
    page.get_by_label("Add up").fill("amount")
    page.get_by_label("Holdout, in percent").fill("100")
    expect(page.get_by_role("button", name="Review and send")).to_be_disabled()
    page.get_by_label("Holdout, in percent").fill("50")
    push = confirm(page, "Send to 100 devices")
    request = server.call("GET", f"/push/{push}/request")
    assert (request["goal"], request["holdout_percent"]) == (GOAL, 50)
    server.finished(push)
    goal = page.get_by_role("region", name="Goal")
    expect(goal).to_contain_text("Too early to tell")

    devices = server.outcomes(push, {"channels": "shop"})
    targeted = [device for device in devices if device["outcome"] == "sent"]
    holdout = [device for device in devices if device.get("reason") == "Holdout"]
    pay(server, targeted[:15] + holdout[:10], "10.50")
    expect(group(page, "Targeted devices")).to_contain_text("15 of 100")
    expect(goal).to_contain_text("No clear effect yet")
    expect(goal).not_to_contain_text("has earned")

    pay(server, targeted[15:60], "10.50")
    expect(goal).to_contain_text("has earned about 50 extra conversions against its holdout, most likely between")
    expect(goal).to_contain_text("it brought in 530 more in amount")
    expect(group(page, "Holdout devices")).to_contain_text(re.compile("10 of 100.*1.05.*105 in all"))
    lift = server.call("GET", f"/push/{push}")["goal"]["lift"]
    least, most = map(int, re.search(r"between (\d+) and (\d+)", goal.inner_text()).groups())
    assert 0 < least <= lift["low"] and most >= min(lift["high"], 60)

    page.get_by_role("button", name="Duplicate").click()
    copy = confirm(page, "Send to 100 devices")
    assert server.call("GET", f"/push/{copy}/request")["goal"] == GOAL

    tab.go(f"/devices/{holdout[0]['objectId']}", push=push)
    expect(page.get_by_role("status", name="Outcome")).to_contain_text("drawn at random for the holdout")
    expect(page.get_by_role("region", name="Events")).to_contain_text(re.compile("Paid.*amount = 10.50"))
    expect(page.get_by_text("Last seen")).to_be_visible()


def test_an_ab_test_goes_by_its_goal_and_an_automation_keeps_its_own(tab, server):
    server.register(100, channels=["shop"])
    arms = {"a": {"data": {"alert": "One"}}, "b": {"data": {"alert": "Two"}}}
    test = server.push({"channels": ["shop"], "goal": GOAL, "experiment": {"percent": 100, **arms}})
    server.finished(test)
    pay(server, [device for device in server.outcomes(test, {"channels": "shop"}) if device["arm"] == "b"], "2")
    page = tab.visit(f"/pushes/{test}")
    expect(page.get_by_text("Variant B converts more often")).to_be_visible()
    expect(group(page, "Variant B")).to_contain_text("100 in all")
    expect(page.get_by_role("region", name="Goal")).to_contain_text("50 devices converted, worth 100 in amount")

    goal = {"event": MARKUP, "where": {"plan": MARKUP}, "source": "server", "withinSeconds": 90}
    push = {"data": {"alert": "Before"}, "goal": goal, "holdout_percent": 12.5}
    body = {"name": "Cart", "trigger": {"event": "CartAdded"}, "push": push}
    automation = server.call("POST", "/automations", body)["objectId"]
    tab.go(f"/automations/edit/{automation}")
    page.get_by_label("Text").fill("After")
    page.get_by_role("button", name="Review and save").click()
    expect(page.get_by_role("dialog")).not_to_contain_text("results so far are dropped")
    page.get_by_role("button", name="Save the automation").click()
    expect(page.get_by_role("region", name="Goal")).to_contain_text(f"{MARKUP} with plan = ")
    assert server.call("GET", f"/automations/{automation}")["push"] == {**push, "data": {"alert": "After"}}
    assert page.locator("#injected").count() == 0
