"""Usage: screenshots.py FOLDER [NAME...]

Fills a `belfry dev` with made-up data, and saves a picture of each view in both themes and at both widths.
"""

import hashlib
import random
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

from harness import DESKTOP, PHONE, Server, Tab, launch_chromium, png
from playwright.sync_api import sync_playwright
from polling import wait_for

GOAL = {"event": "Paid", "sum": "amount"}
FUNNEL = '["ProductViewed","CartAdded","Paid"]'
ARMS = {"a": "The winter sale starts today", "b": "Half price on season tickets, until Sunday"}


def fill(server):
    """Returns the views by name, each with its route."""
    kinds = [("ios", "en-US", ["news", "offers"], 1900), ("ios", "de-DE", ["offers"], 700)]
    kinds += [("android", "pt-PT", ["news", "scores", "offers"], 1400), ("android", "en-GB", ["weather"], 450)]
    for platform, locale, channels, count in kinds:
        fields = {"deviceType": platform, "localeIdentifier": locale, "channels": channels, "appVersion": "2.4"}
        server.register(count, f"{platform}-{locale.lower()}", timeZone="Europe/Lisbon", **fields)
    server.call("POST", "/push_audiences", {"name": "iPhones", "query": '{"deviceType":"ios"}'})
    greeting = {"template": True, "data": {"alert": "Happy new year in {{ timeZone }}", "alert-de": "Frohes Neues"}}
    media = {"image": "https://images.example/fireworks.jpg", "link": "harbour://fixtures"}
    lapsed = {"channels": "news", "$didNot": {"event": "Paid", "days": 30, "where": {"plan": "yearly"}}}
    later = server.push({"where": lapsed, "push_time": "2040-01-01T09:00:00", **greeting, **media})
    plain = server.push({"channels": ["scores"], "data": {"title": "Goal!", "alert": "Harbour lead 2-1 at 87 minutes"}})
    arms = {arm: {"data": {"alert": text}} for arm, text in ARMS.items()}
    test = server.push({"name": "Winter sale", "channels": ["offers"], "experiment": {"percent": 60, **arms}})
    for push_id in (plain, test):
        server.finished(push_id)
    open_some(server, test, {"a": 0.06, "b": 0.11})
    server.finished(server.push({"where": {"appName": "Belfry sample"}, "data": {"alert": "Kick-off in ten minutes"}}))
    configure(server)
    earning = earn(server)
    running, rolled_back = run_experiments(server)
    month = schedule(server)
    automation = automate(server)
    post, user = publish(server)
    return {
        "overview": "/",
        "classes": "/data",
        "data": "/data/Post?columns=title,author,image,likes,views,ACL&order=-views",
        "row": f"/data/Post/rows/{post}",
        "user": f"/data/_User/rows/{user}",
        "columns": "/data/Post/columns",
        "permissions": "/data/Post/permissions",
        "indexes": "/data/Post/indexes",
        "compose": "/compose",
        "pushes": "/pushes",
        "push": f"/pushes/{plain}",
        "experiment": f"/pushes/{test}",
        "goal": f"/pushes/{earning}",
        "scheduled": f"/pushes/{later}",
        "edit-push": f"/compose/{later}",
        "policy": "/policy",
        "automations": "/automations",
        "automation": f"/automations/{automation}?device={server.device('sample-iphone')['objectId']}",
        "edit-automation": f"/automations/edit/{automation}",
        "new-schedule": "/automations/new?recipe=digest",
        "devices": "/devices",
        "device": f"/devices/{server.device('sample-uninstalled')['objectId']}",
        "device-events": f"/devices/{server.device('sample-iphone')['objectId']}",
        "audiences": "/audiences",
        "config": "/config",
        "history": "/config/history",
        "version": "/config/history/2",
        "config-experiments": "/config/experiments",
        "new-experiment": "/config/experiments",
        "config-experiment": f"/config/experiments/{running}",
        "ship": f"/config/experiments/{running}",
        "rolled-back": f"/config/experiments/{rolled_back}",
        "experiment-version": "/config/history/3",
        "schedule-change": "/config",
        "calendar": f"/config/scheduled?month={month}",
        "analytics": "/analytics?event=ScreenViewed&by=screen",
        "sums": "/analytics?event=Paid&measure=sum&of=amount&step=week&last=6",
        "funnel": f"/analytics/funnel?steps={FUNNEL}",
        "funnel-by": f"/analytics/funnel?steps={FUNNEL}&by=$deviceType",
        "actives": "/analytics/actives",
        "retention": "/analytics/retention",
        "inbox": "/inbox",
    }


def open_some(server, push_id, rates):
    def visit(device):
        arm = server.call("GET", f"/push/{push_id}/installations/{device['objectId']}").get("arm")
        if arm and random.random() < rates[arm]:
            mark = push_id if device["deviceType"] == "android" else hashlib.md5(ARMS[arm].encode()).hexdigest()
            headers = {"X-Parse-Installation-Id": device["installationId"]}
            server.call("POST", "/events/AppOpened", {"push_hash": mark}, headers)

    devices = server.call("GET", "/installations", where={"channels": "offers"}, limit=10_000)["results"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(visit, devices))
    wait_for("the opens", lambda: server.call("GET", f"/push/{push_id}")["opened"])


def configure(server):
    params = {"checkout": "classic", "maxItems": 20, "showBanner": True, "theme": {"accent": "teal"}, "apiSecret": "s3"}
    first = {"params": params, "masterKeyOnly": {"apiSecret": True}, "author": "ops", "message": "First values"}
    server.call("PUT", "/config", first)
    rules = {"checkout": [{"where": {"channels": "scores"}, "percent": 25, "value": "one-tap"}]}
    second = {"params": {"maxItems": 50}, "rules": rules, "author": "growth", "message": "Try one-tap checkout"}
    server.call("PUT", "/config", second)


def earn(server):
    """Returns the id of an A/B test that has done better than its holdout."""
    arms = {"a": {"data": {"alert": "New shirts are in"}}, "b": {"data": {"alert": "Free delivery on the new shirts"}}}
    body = {"channels": ["offers"], "goal": GOAL, "holdout_percent": 25, "experiment": {"percent": 100, **arms}}
    push_id = server.push({"name": "New shirts", **body})
    server.finished(push_id)
    devices = server.outcomes(push_id, {"channels": "offers"})
    for arm, rate in {None: 0.05, "a": 0.08, "b": 0.14}.items():
        group = [device["installationId"] for device in devices if device.get("arm") == arm]
        server.track_all([one for one in group if random.random() < rate], "Paid", amount="34.90")
    return push_id


def run_experiments(server):
    """Returns the ids of an experiment that is winning, and of one that its guard has rolled back."""
    trials = [("checkout", "express", "Ordered", "Declined"), ("maxItems", 500, "Shared", "Crash")]
    ids = []
    for parameter, value, goal, guard in trials:
        events = {"goal": {"event": goal}, "guard": {"event": guard}}
        body = {"parameter": parameter, "value": value, "percent": 50, "author": "growth", **events}
        ids.append(server.call("POST", "/config/experiments", body)["objectId"])
    devices = [row["installationId"] for row in server.call("GET", "/installations", limit=10_000)["results"]]
    rates = {"Ordered": (0.1, 0.17), "Declined": (0.02, 0.02), "Shared": (0.3, 0.3), "Crash": (0.02, 0.07)}
    for start in range(0, len(devices), 250):
        served = {device: server.read_config(device) for device in devices[start : start + 250]}
        for parameter, value, *events in trials:
            for event in events:
                chances = {device: rates[event][params[parameter] == value] for device, params in served.items()}
                server.track_all([device for device, chance in chances.items() if random.random() < chance], event)
        # An experiment's history gains a point only every so often.
        time.sleep(1)
    return ids


def schedule(server):
    """Schedules some changes, of which one fails, and returns the month that most are in."""
    server.schedule_a_failure({"params": {"theme": {"accent": "red"}}, "message": "Christmas colours"})
    month = (datetime.now(UTC).replace(day=1) + timedelta(days=31)).replace(day=1, hour=9, minute=0, second=0)
    for day, message, shows in [(9, "The sale starts", True), (12, "The sale ends", False), (23, "Cup final", True)]:
        change = {"params": {"showBanner": shows}, "author": "growth", "message": message}
        server.call("POST", "/config/scheduled", {"at": month.replace(day=day).isoformat(), **change})
    return f"{month:%Y-%m}"


def automate(server):
    """Sets a policy, and returns the id of an automation that has devices in several states."""
    policy = {"caps": [{"max": 5, "per": "day"}], "quietHours": {"from": "22:00", "to": "08:00"}}
    server.call("PUT", "/push/policy", policy)
    digest = {"channels": ["news"], "data": {"alert": "Your morning digest is ready"}}
    server.call("POST", "/automations", {"name": "Digest", "trigger": {"cron": "0 8 * * 1-5"}, "push": digest})
    trigger = {"event": "CartAdded", "delaySeconds": 3600, "cancelOn": ["Paid"], "key": "cart"}
    push = {"template": True, "data": {"alert": "Still thinking about {{ event.item }}?"}, "goal": GOAL}
    cart = server.call("POST", "/automations", {"name": "Abandoned cart", "trigger": trigger, "push": push})["objectId"]
    for device in ("sample-iphone", "sample-android", "sample-ipad", "unregistered"):
        server.track(device, "CartAdded", cart="c17", item="the away shirt")
    server.track("sample-ipad", "Paid")
    wait_for("the cancellation", lambda: server.call("GET", f"/automations/{cart}")["cancelled"])
    return cart


def publish(server):
    """Fills the classes of a photo app, and returns the ids of a post and of its author."""
    people = [
        {"username": name, "password": "secret", "email": f"{name}@example.com"} for name in ("ines", "kofi", "mei")
    ]
    users = server.save_rows("_User", people)
    everyone = {"__op": "AddRelation", "objects": users}
    server.save_rows("_Role", [{"name": "Moderator", "ACL": {}, "users": {**everyone, "objects": users[:1]}}])
    server.register(1, "ines-phone", user=users[0])
    titles = ["Harbour at dawn", "The winning goal", "Away end", "New shirts", "Rain delay", "Cup parade"]
    rows = []
    for number, title in enumerate(titles):
        author = users[number % 3]
        picture = png(*[[random.randrange(40, 250) for _ in range(3)] for _ in range(2)])
        acl = {author["objectId"]: {"read": True, "write": True}, **({} if number == 3 else {"*": {"read": True}})}
        row = {"title": title, "author": author, "image": server.upload(f"photo-{number + 1}.png", picture), "ACL": acl}
        place = {"__type": "GeoPoint", "latitude": 38.71, "longitude": -9.14}
        rows.append({**row, "views": 4200 // (number + 1), "likes": everyone, "place": place, "tags": ["match"]})
    posts = server.save_rows("Post", rows)
    server.save_rows("Comment", [{"text": "What a view", "post": posts[0], "author": users[1]}])
    reads = {action: {"*": True} for action in ("get", "find", "count")}
    writes = {
        "create": {"requiresAuthentication": True},
        "delete": {"role:Moderator": True},
        "writeUserFields": ["author"],
    }
    permissions = {**reads, **writes, "protectedFields": {"*": ["place"], "userField:author": []}}
    server.call("PUT", "/schemas/Post", {"classLevelPermissions": permissions, "indexes": {"popular": {"views": -1}}})
    server.call("POST", "/requestPasswordReset", {"email": "ines@example.com"})
    return posts[0]["objectId"], users[0]["objectId"]


def write_a_push(page):
    page.get_by_role("button", name="Add news").click()
    page.get_by_label("Title").fill("Full time")
    page.get_by_label("Text").fill("Harbour win 2-1, and go top of the table.")
    page.get_by_role("combobox", name="Goal event").fill("Paid")
    page.get_by_label("Holdout, in percent").fill("10")


def start_an_experiment(page):
    page.get_by_role("button", name="New experiment").click()
    page.get_by_role("combobox", name="Parameter").select_option("showBanner")
    page.get_by_role("combobox", name="Guard event").fill("Crash")


def schedule_a_change(page):
    page.get_by_role("button", name="Delete checkout").click()
    page.get_by_role("button", name="Review changes").click()
    page.get_by_role("radio", name="At a time").check()


STEPS = {
    "compose": write_a_push,
    "new-experiment": start_an_experiment,
    "ship": lambda page: page.get_by_role("button", name="Ship").click(),
    "schedule-change": schedule_a_change,
}


def main(folder, names):
    with tempfile.TemporaryDirectory() as data, sync_playwright() as playwright:
        server = Server(data)
        try:
            views = fill(server)
            browser = launch_chromium(playwright)
            for theme in ("light", "dark"):
                for width, viewport in {"desktop": DESKTOP, "phone": PHONE}.items():
                    tab = Tab(browser, server, viewport, theme)
                    for name in names or views:
                        page = tab.visit(views[name])
                        if name in STEPS:
                            STEPS[name](page)
                        tab.settle()
                        # Taller than the page, so that what is fixed to the window's edge is at the picture's.
                        page.set_viewport_size({**viewport, "height": page.evaluate("document.body.scrollHeight")})
                        page.screenshot(path=folder / f"{name}-{width}-{theme}.png", animations="disabled")
                        page.set_viewport_size(viewport)
                    assert tab.errors == []
        finally:
            server.stop()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
