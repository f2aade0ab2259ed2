#!/usr/bin/env python3
"""Makes the data of the newest format, in SQLite and as a PostgreSQL dump, and records what Belfry says about it.

    make.py FOLDER_OF_EXECUTABLES

Once a format has been released, its data must stay as it is. This needs Debian's faketime: the data is made on
1 March 2016, so that it is old by any clock that the test may meet.
"""

import hashlib
import json
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import quote

from app_data import make_app_data
from polling import wait_for
from rig import TESTS, Belfry, Rig

OUTPUT = TESTS / "Formats" / "2"
MADE_AT = datetime(2016, 3, 1, 12, tzinfo=UTC)
# No server can have this port. The test puts its own receiver in its place.
STORED_ORIGIN = "http://127.0.0.1:0"
STATUSES = "/classes/_PushStatus?order=createdAt"
READERS = range(1, 25)
# Enough devices for a chunk that is indexed by blocks of neighbours.
CROWD = [
    {"installationId": f"crowd-{n}", "deviceType": "ios", "deviceToken": f"{n:064x}", "channels": ["crowd"]}
    for n in range(65)
]
# The first three have rows only from an upgrade, and the others only in PostgreSQL.
TABLES_WITHOUT_ROWS = (
    *("installation_repair", "sum_backfill", "outside_write"),
    *("storage_origin", "rollup_delta", "visitor_delta", "sum_delta", "row_change_counter"),
)
# These have rows only for a moment.
PASSING_TABLES = ("automation_delta", "first_token", "pending_content")
LONG_TEXT = "longer than an index entry " * 20
DELETED_IMPORT = {
    "objectId": "imported01",
    "installationId": "imported-and-deleted",
    "deviceType": "ios",
    "createdAt": "2015-01-01T00:00:00.000Z",
}
VALUES = {
    "text": 'Grüße, 世界 🔔 "quoted" \\ \0 \n',
    "whole": 9007199254740991,
    "long": 9007199254740993,
    "fraction": -0.1,
    "flag": False,
    "nothing": None,
    "list": [1, "two", None, [3], {"four": 4}],
    "prefs": {"quiet": {"from": 22, "to": 7}, "since": {"__type": "Date", "iso": "1969-07-20T20:17:40.000Z"}},
    "seenAt": {"__type": "Date", "iso": "2016-02-29T23:59:59.999Z"},
    "user": {"__type": "Pointer", "className": "_User", "objectId": "user000001"},
    "place": {"__type": "GeoPoint", "latitude": 38.7, "longitude": -9.1},
    "area": {"__type": "Polygon", "coordinates": [[0, 0], [0, 1], [1, 1], [0, 0]]},
    "secret": {"__type": "Bytes", "base64": "AAEC/w=="},
    "avatar": {"__type": "File", "name": "a.png", "url": "https://files.example/a.png"},
    "ACL": {"*": {"read": True, "write": True}, "role:admins": {"write": True}},
    "tag": LONG_TEXT,
}


def token(number: int, prefix: str = "a") -> str:
    return prefix + f"{number:x}".zfill(64 - len(prefix))


def install(belfry: Belfry, number: int, **fields: object) -> str:
    standard = {
        "installationId": f"device-{number}",
        "deviceType": "ios" if number % 2 else "android",
        "deviceToken": token(number),
        "channels": ["news", f"group{number % 3}"],
        "level": number % 4,
        "localeIdentifier": "de-DE" if number % 5 == 0 else "en-US",
        "timeZone": "Europe/Lisbon",
    }
    object_id: str = belfry.call("POST", "/installations", standard | fields)["objectId"]
    return object_id


def fill_registry(belfry: Belfry) -> None:
    columns = {
        "level": {"type": "Number"},
        "tag": {"type": "String"},
        "plan": {"type": "String", "required": True, "defaultValue": "free"},
    }
    indexes = {"by_level": {"level": 1}, "by_tag": {"tag": 1}}
    belfry.call("PUT", "/schemas/_Installation", {"fields": columns, "indexes": indexes})
    belfry.send("DELETE", "/installations/imported01", key="delete-imported")
    for number in READERS:
        install(belfry, number, **(VALUES if number == 3 else {}))
    install(belfry, 31, channels=["faulty"], deviceToken=token(31, "dead0410"))
    install(belfry, 33, channels=["faulty"], deviceToken=token(33, "bad00400"))
    install(belfry, 35, channels=["stuck"])
    # Its ticket is stored, since its receipt is not due before the server stops.
    install(belfry, 41, channels=["faulty"], pushType="expo", deviceToken="ExponentPushToken[format]")
    for number, app in ((37, "com.example.one"), (39, "com.example.two")):
        install(belfry, number, channels=[], deviceToken=token(37), appIdentifier=app)
    permissions = {action: {"*": True} for action in ("get", "create", "update")}
    belfry.call(
        "PUT", "/schemas/_Installation", {"classLevelPermissions": permissions | {"protectedFields": {"*": ["secret"]}}}
    )


def fill_config(belfry: Belfry) -> None:
    first = {"checkout": "classic", "apiSecret": "s3cret", "until": VALUES["seenAt"], "limits": VALUES["prefs"]}
    rules = [{"where": {"channels": "group1"}, "value": "one-tap"}, {"percent": 50, "value": "wallet"}]
    for change in (
        {"params": first, "masterKeyOnly": {"apiSecret": True}, "author": "ops", "message": "First values"},
        {"params": {"checkout": "basket", "until": {"__op": "Delete"}}},
        {"rules": {"checkout": rules}},
    ):
        belfry.call("PUT", "/config", change)


def fill_config_over_time(belfry: Belfry) -> None:
    """Leaves a scheduled change, an experiment that has ended, and one that runs."""
    belfry.call("POST", "/config/scheduled", {"at": "2200-01-01T00:00:00Z", "params": {"sale": True}})
    trial = {"parameter": "limits", "value": {}, "percent": 50, "goal": {"event": "Left"}, "guard": {"event": "Crash"}}
    ended = "/config/experiments/" + belfry.call("POST", "/config/experiments", trial)["objectId"]
    belfry.lines("/config", "device-1")
    wait_for("the read to be counted", lambda: belfry.call("GET", ended)["history"])
    belfry.call("POST", f"{ended}/stop")
    # No device that the test asks about matches, or its reads would change the recorded replies.
    belfry.call("POST", "/config/experiments", trial | {"where": {"channels": "crowd"}})


def fill_analytics(belfry: Belfry) -> None:
    def event(name: str, number: int, at: str, **dimensions: str) -> object:
        return {"name": name, "at": at, "installationId": f"device-{number}", "dimensions": dimensions}

    opens = [event("AppOpened", n % 7 + 1, f"2016-02-{n // 3 + 1:02}T{n % 24:02}:20:00Z") for n in range(30)]
    plans = ("yearly", "monthly")
    payments = [event("Paid", n, f"2016-02-0{n}T23:50:00Z", plan=plans[n % 2], amount=f"{n}.10") for n in range(1, 6)]
    # The next start removes this one, and leaves its counts.
    outdated = event("Paid", 1, "2015-06-01T08:00:00Z", plan="yearly", amount="59")
    belfry.call("POST", "/events", {"events": [*opens, *payments, outdated]})
    view = {"event": "Paid", "by": "plan", "from": "2016-02-01", "to": "2016-02-08", "tz": "Asia/Kolkata"}
    belfry.call("PUT", "/analytics/views/payments", view)


def send_ended_pushes(belfry: Belfry) -> dict[str, str]:
    leaving = install(belfry, 25)
    audience = belfry.call("POST", "/push_audiences", {"name": "Readers", "query": '{"channels":"news"}'})
    greeting = {"alert": "Hello", "alert-de": "Hallo"}
    pushes = {
        "finished": belfry.deliver(audience_id=audience["objectId"], data=greeting, name="Hi", idempotency_key="hi"),
        "crowd": belfry.deliver(channels=["crowd"], data={"alert": "Everyone"}),
        "faulty": belfry.deliver(channels=["faulty"], data={"alert": "Anyone?"}),
        "failed": belfry.deliver(channels=["stuck"], data={"alert": "Stuck", "topic": "com.example.other"}),
        "byBehaviour": belfry.deliver(where={"$did": {"event": "AppOpened"}}, data={"alert": "Again?"}),
        "cancelled": belfry.push(channels=["news"], data={"alert": "Never"}, push_time="2200-01-01T00:00:00Z"),
    }
    belfry.call("POST", f"/push/{pushes['cancelled']}/cancel")
    belfry.call("DELETE", f"/installations/{leaving}")
    assert belfry.call("GET", f"/push/{pushes['failed']}")["state"] == "failed"
    return pushes


def fill_automations(belfry: Belfry) -> None:
    """They are left paused, or they would send whenever the data is opened."""

    def create(trigger: object, **push: object) -> str:
        body = {"name": "Reminder", "trigger": trigger, "push": {"data": {"alert": "Reminder"}, **push}}
        return "/automations/" + str(belfry.call("POST", "/automations", body)["objectId"])

    goal = {"event": "Bought", "withinSeconds": 3600, "sum": "amount"}
    at_once = create(
        {"event": "Viewed", "once": True}, template=True, data={"alert": "Seen {{ event.item }}"}, goal=goal
    )
    waiting = {"event": "Viewed", "delaySeconds": 86_400, "key": "item", "cancelOn": ["Left"]}
    later = create(waiting, goal={"event": "Left"}, holdout_percent=10)
    daily = create({"cron": "0 8 * * *", "tz": "Europe/Lisbon"}, channels=["news"])
    viewed = {"name": "Viewed", "installationId": "device-1", "dimensions": {"item": "boots"}}
    belfry.send("POST", "/events", {"events": [viewed]}, key="viewed")
    wait_for("the automation's push", lambda: belfry.call("GET", at_once)["sent"] == 1)
    bought = {"name": "Bought", "installationId": "device-1", "dimensions": {"amount": "19.99"}}
    belfry.call("POST", "/events", {"events": [bought]})
    wait_for("the conversion", lambda: belfry.call("GET", at_once)["goal"]["targeted"]["converted"] == 1)
    for automation in (at_once, later, daily):
        belfry.call("POST", f"{automation}/pause")


def send_past_quota(belfry: Belfry, rig: Rig) -> str:
    """Returns the id of a push that FCM has held up, and that was paused and resumed meanwhile."""
    rig.inject(projectQuota="exceeded")
    push = belfry.push(where={"installationId": "device-2"}, data={"alert": "Patience"})
    device = belfry.call("GET", "/installations?where=" + quote('{"installationId":"device-2"}'))["results"][0]
    outcome = f"/push/{push}/installations/{device['objectId']}"
    wait_for("a retry", lambda: belfry.call("GET", outcome).get("reason") == "QUOTA_EXCEEDED")
    belfry.call("POST", f"/push/{push}/pause")
    rig.inject(projectQuota="free")
    belfry.call("POST", f"/push/{push}/resume")
    wait_for("the first send", lambda: belfry.call("GET", f"/push/{push}")["sent"] == 1)
    return push


def send_under_policy(belfry: Belfry) -> str:
    """Returns the id of a template that was counted against a cap, which is too high to stop any later push."""
    belfry.call("PUT", "/push/policy", {"caps": [{"max": 100, "per": "day"}], "defaultTimeZone": "Europe/Lisbon"})
    push: str = belfry.deliver(where={"installationId": "device-1"}, template=True, data={"alert": "Level {{ level }}"})
    return push


def send_experiment(belfry: Belfry, rig: Rig) -> tuple[str, list[str]]:
    """Returns its id, and the tokens of its launch group."""
    rig.take_deliveries()
    arms = {"percent": 50, "a": {"data": {"alert": "Sale"}}, "b": {"data": {"alert": "Half price"}}}
    push = belfry.deliver(channels=["news"], data={"sound": "default"}, experiment=arms)
    deliveries = rig.take_deliveries()
    for delivery in deliveries[::3]:
        alert = delivery["payload"].get("aps", {}).get("alert")
        belfry.report_open(int(delivery["token"][1:], 16), md5(alert) if alert else push)
    wait_for("the opens", lambda: belfry.call("GET", f"/push/{push}")["opened"] == 4)
    return push, readers_without(deliveries)


def send_half(belfry: Belfry, rig: Rig) -> tuple[str, list[str]]:
    """Returns the id of a paused push, and the tokens that it has yet to reach."""
    push = belfry.push(channels=["news"], data={"alert": "Slowly", "badge": "Increment"}, rate=8)
    wait_for("ten sends", lambda: belfry.call("GET", f"/push/{push}")["sent"] >= 10)
    belfry.call("POST", f"/push/{push}/pause")
    belfry.stop()
    unsent = readers_without(rig.take_deliveries())
    assert unsent, "The push ended before it could be paused."
    return push, unsent


def leave_work_undone(belfry: Belfry, rig: Rig) -> str:
    """Leaves rows in every outbox, and returns the id of the push whose counts are among them."""
    rig.fail_webhooks("/late")
    for class_name, trigger, path in (
        ("_Installation", "beforeSave", "/check"),
        ("_Installation", "afterSave", "/saved"),
        ("@Config", "afterSave", "/late/config"),
        ("_PushStatus", "afterSave", "/late/push"),
    ):
        belfry.call("POST", "/hooks/triggers", {"className": class_name, "triggerName": trigger, "url": rig.hook(path)})
    belfry.call("POST", "/hooks/functions", {"functionName": "greet", "url": rig.hook("/greet")})
    belfry.call("PUT", "/config", {"params": {"launches": {"__op": "Increment", "amount": 2}}})
    wait_for(
        "old events to be removed",
        lambda: belfry.call("GET", "/analytics/series?event=Paid&measure=installations&last=999").get("completeFrom")
    )
    with closing(sqlite3.connect(belfry.data / "analytics.sqlite", isolation_level=None)) as analytics:
        analytics.execute("BEGIN IMMEDIATE")
        push = belfry.deliver(where={"deviceType": "android", "channels": "news"}, data={"alert": "Robots only"})
        belfry.kill()
    with rig.belfry(belfry.data, "belfry-analytics") as alone:
        alone.report_open(1, md5("Hello"))
        alone.call("POST", "/events", {"events": [{"name": "Left", "installationId": "device-2"}]})
    return push


def md5(text: str) -> str:
    return hashlib.md5(text.encode()).hexdigest()


def readers_without(deliveries: list[Any]) -> list[str]:
    return sorted({token(number) for number in READERS} - {delivery["token"] for delivery in deliveries})


def make_data(rig: Rig, data: Path) -> dict[str, Any]:
    """Returns what the test has to know of it."""
    twins = [{**DELETED_IMPORT, "objectId": f"twin00000{n}", "installationId": "twin"} for n in (1, 2)]
    rig.import_rows(data, [DELETED_IMPORT, *twins, *CROWD])
    with rig.belfry(data) as belfry:
        fill_registry(belfry)
        fill_config(belfry)
        fill_config_over_time(belfry)
        fill_analytics(belfry)
        pushes = send_ended_pushes(belfry)
        fill_automations(belfry)
        pushes["pastQuota"] = send_past_quota(belfry, rig)
        pushes["template"] = send_under_policy(belfry)
        later = {"channels": ["news"], "data": {"alert": "Later"}}
        pushes["scheduled"] = belfry.push(**later, push_time="2200-01-01T00:00:00Z", supersede_key="scheduled")
        pushes["localTime"] = belfry.push(**later, push_time="2200-01-01T09:00:00", if_past="next_day")
        pushes["experiment"], launch_tokens = send_experiment(belfry, rig)
        pushes["halfSent"], unsent_tokens = send_half(belfry, rig)
    with rig.belfry(data) as belfry:
        pushes["androidOnly"] = leave_work_undone(belfry, rig)
    return {
        "pushes": pushes,
        "unsentTokens": unsent_tokens,
        "launchTokens": launch_tokens,
        "deletedImport": DELETED_IMPORT,
    }


def paths_to_record(belfry: Belfry, pushes: dict[str, str]) -> list[str]:
    queries = [
        {"channels": "group1"},
        {"level": 2},
        {"tag": LONG_TEXT},
        {"user": VALUES["user"]},
        {"deviceToken": token(7)},
        {"installationId": {"$regex": "^device-2"}},
    ]
    rows = belfry.call("GET", "/installations?order=createdAt")["results"]
    devices = [row["objectId"] for row in rows if not re.fullmatch(r"crowd-\d\d", row["installationId"])]
    february = "from=2016-02-01&to=2016-02-12"
    return [
        *("/installations?order=createdAt", "/schemas/_Installation", "/push_audiences", "/push/channels"),
        "/push/policy",
        *(f"/installations?keys=installationId&where={quote(json.dumps(query))}" for query in queries),
        *("/hooks/triggers", "/hooks/functions", "/automations", "/push", STATUSES),
        *(f"/push/{push}/request" for push in pushes.values()),
        *(f"/installations/{device}/pushes" for device in devices),
        *("/config", "/config/versions", "/config/diff?from=1&to=4", "/config/explain?installationId=device-4"),
        *(f"/config/versions/{number}" for number in range(1, 8)),
        *("/config/scheduled", "/config/experiments?state=stopped"),
        *("/analytics/views", "/analytics/series?view=payments", "/analytics/export?from=2015-01-01&to=2016-03-02"),
        *(f"/analytics/active?{february}", f"/analytics/retention?{february}&days=10"),
        f"/analytics/series?event=AppOpened&by=$deviceType&{february}",
        f"/analytics/series?event=AppOpened&measure=installations&{february}",
        "/analytics/series?event=AppOpened&step=hour&from=2016-02-01&to=2016-02-02",
        "/analytics/series?event=Paid&by=plan&from=2015-05-31&to=2015-06-03",
        "/analytics/series?event=Paid&measure=sum&of=amount&step=month&from=2015-06-01&to=2016-03-01",
        "/analytics/series?event=Paid&measure=installations&from=2015-05-31&to=2015-06-03",
        *(
            f"/analytics/series?event={event}&by={dimension}&from=2016-03-01&to=2016-03-02"
            for event, dimension in (("$pushSent", "push"), ("$pushOpened", "arm"), ("$request", "class"))
        ),
    ]


def record_replies(rig: Rig, data: Path, pushes: dict[str, str]) -> list[Any]:
    """Starts a server as the test does. The requests of a client are those with an installation id."""
    opens = "/analytics/series?event=$pushOpened&from=2016-03-01&to=2016-03-02"
    with rig.belfry(data, pushRetentionDays=36_500, eventRetentionDays=36_500) as belfry:
        wait_for("the opens to be counted", lambda: belfry.call("GET", opens)["series"][0]["total"] == 5)
        answers = {path: belfry.lines(path) for path in paths_to_record(belfry, pushes)}
        # The first push has only now got its open, as it will in the test.
        del answers[STATUSES][0]["results"][0]["updatedAt"]
        replies = [{"path": path, "lines": lines} for path, lines in answers.items()]
        for device in (f"device-{number}" for number in range(1, 7)):
            replies.append({"path": "/config", "installationId": device, "lines": belfry.lines("/config", device)})
    return replies


def move_hooks(data: Path, old: str, new: str) -> None:
    with closing(sqlite3.connect(data / "push.sqlite", isolation_level=None)) as push:
        push.execute("UPDATE hook SET url = CAST(replace(url, ?, ?) AS BLOB)", (old, new))


def require_full_tables(data: Path) -> None:
    for file in data.glob("*.sqlite"):
        with closing(sqlite3.connect(file)) as database:
            for (table,) in database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall():
                has_rows = database.execute(f"SELECT 1 FROM {table}").fetchone()
                assert has_rows or table in TABLES_WITHOUT_ROWS + PASSING_TABLES, f"{table} in {file.name} is empty."


def dump_in_postgres(rig: Rig, data: Path) -> str:
    """It is a copy, so that one record of replies holds for both."""
    script = TESTS / "postgres.sh"
    with tempfile.TemporaryDirectory() as cluster:
        url = subprocess.check_output([script, "create", cluster], text=True).strip() + "/postgres"
        try:
            rig.run("copy", "--database", data, "--to", url)
            dump = subprocess.check_output(["pg_dump", "--no-owner", "--no-privileges", url], text=True)
        finally:
            subprocess.run([script, "crash", cluster], check=True)
    # An older psql does not know these commands.
    return "".join(line for line in dump.splitlines(True) if not line.startswith(("\\restrict", "\\unrestrict")))


def as_text(record: dict[str, Any], replies: list[Any]) -> str:
    """With a line for each reply, which keeps it small and lets a diff name the path."""
    members = [f"{json.dumps(name)}: {json.dumps(value)}" for name, value in record.items()]
    lines = ",\n".join(json.dumps(reply, separators=(",", ":")) for reply in replies)
    return "{\n" + ",\n".join([*members, f'"replies": [\n{lines}\n]']) + "\n}\n"


def main(executables: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        data, copy = Path(scratch, "data"), Path(scratch, "copy")
        with Rig.started(executables, Path(scratch, "making"), MADE_AT) as rig:
            record = make_data(rig, data)
            app_data = as_text(*make_app_data(rig, data, VALUES))
            move_hooks(data, rig.hook(""), STORED_ORIGIN)
        require_full_tables(data)
        with Rig.started(executables, Path(scratch, "recording"), MADE_AT + timedelta(days=2)) as rig:
            shutil.copytree(data, copy)
            move_hooks(copy, STORED_ORIGIN, rig.hook(""))
            expected = as_text(record, record_replies(rig, copy, record["pushes"])).replace(rig.hook(""), STORED_ORIGIN)
            dump = dump_in_postgres(rig, data)
        shutil.rmtree(OUTPUT, ignore_errors=True)
        shutil.copytree(data, OUTPUT / "sqlite")
    (OUTPUT / "postgres.sql").write_text(dump)
    (OUTPUT / "expected.json").write_text(expected)
    (OUTPUT / "expected-app-data.json").write_text(app_data)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
