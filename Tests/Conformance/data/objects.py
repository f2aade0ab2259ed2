"""Objects of any class."""

from data_harness import Row, Table, sign_up
from harness import ABSENT, CREATED, DELETE, STORED, UPDATED, Context, array_op, date, has, increment, point, unique


def case_create_and_get(t: Context) -> None:
    boats = Table(t)
    reply = t.client.post(boats.path, {"name": "Petrel", "berth": 12})
    created = reply.expect(201, CREATED)
    path = f"{boats.path}/{created['objectId']}"
    reply.header("Location", t.target.url + path)
    t.client.get(path).ok({**created, "updatedAt": created["createdAt"], "name": "Petrel", "berth": 12})


def case_every_type_comes_back(t: Context) -> None:
    values = {
        "text": "Maré 🌊",
        "whole": -7,
        "part": 0.25,
        "flag": False,
        "nothing": None,
        "when": date("2031-04-05T06:07:08.090Z"),
        "place": point(38.5, -9.25),
        "raw": {"__type": "Bytes", "base64": "YmVsZnJ5"},
        "link": Row(unique("Absent"), "abcdeFGH12").pointer,
        "list": [1, "two", [3], {"four": date("2030-01-01T00:00:00.000Z")}],
        "dict": {"a": {"b": []}},
    }
    row = Table(t).add("a", values, by=t.client)
    t.client.get(row.path).ok({**STORED, "label": "a", **values})


def case_update_touches_only_what_is_sent(t: Context) -> None:
    row = Table(t).add("a", {"name": "Petrel", "berth": 12, "note": "leaks"})
    before = t.client.get(row.path).ok(has(STORED))
    updated = t.client.put(row.path, {"berth": 14, "note": DELETE}).ok(UPDATED)
    t.client.get(row.path).ok(has({"name": "Petrel", "berth": 14, "note": ABSENT, **updated}))
    t.stored(row.path, {"createdAt": before["createdAt"]})


def case_operators_reply_with_the_result(t: Context) -> None:
    row = Table(t).add("a", {"trips": 2, "crew": ["Ana"], "log": {"miles": 10}})
    change = {"trips": increment(3), "crew": array_op("AddUnique", "Ana", "Bo"), "log.miles": increment(-4)}
    result = {"trips": 5, "crew": ["Ana", "Bo"], "log": {"miles": 6}}
    t.client.put(row.path, change).ok({**UPDATED, **result})
    t.stored(row.path, result)


def case_array_operators_compare_pointers(t: Context) -> None:
    people = Table(t)
    ana, bo = people.add("a").pointer, people.add("b").pointer
    row = Table(t).add("x", {"crew": [ana]})
    t.client.put(row.path, {"crew": array_op("AddUnique", ana, bo)}).ok({**UPDATED, "crew": [ana, bo]})
    t.client.put(row.path, {"crew": array_op("Remove", ana)}).ok({**UPDATED, "crew": [bo]})


def case_delete(t: Context) -> None:
    boats = Table(t)
    row = boats.add("a")
    boats.add("b")
    t.client.delete(row.path).ok({})
    t.client.get(row.path).error(101)
    t.client.put(row.path, {"label": "c"}).error(101)
    t.client.delete(row.path).error(101)
    boats.finds({}, "b")


def case_a_class_that_does_not_exist_is_empty(t: Context) -> None:
    nothing = Table(t)
    nothing.finds({}, "")
    nothing.counts({}, 0)
    t.client.get(f"{nothing.path}/abcdeFGH12").error(101)
    t.master.get(nothing.schema).error(103)


def case_each_class_has_its_own_ids_and_types(t: Context) -> None:
    boats, piers = Table(t), Table(t)
    boat = boats.add("a", {"size": 9})
    piers.add("b", {"size": "long"})
    t.client.get(f"{piers.path}/{boat.id}").error(101)
    t.client.post(boats.path, {"size": "long"}).error(111)
    boats.finds({}, "a")


def case_a_pointer_field_is_locked_to_its_class(t: Context) -> None:
    boats, piers, trips = Table(t), Table(t), Table(t)
    trip = trips.add("x", {"boat": boats.add("a").pointer})
    t.client.put(trip.path, {"boat": piers.add("b").pointer}).error(111)
    t.client.put(trip.path, {"boat": "a"}).error(111)
    t.client.put(trip.path, {"boat": None}).ok(UPDATED)
    trips.finds({"boat": None}, "x")


def case_names_that_are_refused(t: Context) -> None:
    boats = Table(t)
    boats.add("a")
    for body in ({"objectId": "abcdeFGH12"}, {"_hidden": 1}, {"two words": 1}, {"className": "Other"}):
        t.client.post(boats.path, body).error(105)
    t.client.post(boats.path, {"dict": {"$set": 1}}).error(121)
    boats.finds({}, "a")


def case_batch_across_classes(t: Context) -> None:
    boats, piers = Table(t), Table(t)
    old, kept = boats.add("a"), piers.add("b", {"visits": 1})
    t.batch(
        t.client,
        ("POST", boats.path, {"label": "c"}),
        ("PUT", kept.path, {"visits": increment(1)}),
        ("DELETE", old.path, {}),
        ("PUT", f"{piers.path}/abcdeFGH12", {"visits": 0}),
    ).ok([{"success": CREATED}, {"success": {**UPDATED, "visits": 2}}, {"success": {}}, {"error": has({"code": 101})}])
    boats.finds({}, "c")


def case_read_only_master_reads_all_and_writes_nothing(t: Context) -> None:
    boats = Table(t)
    row = boats.add("a", {"ACL": {}})
    boats.finds({}, "a", by=t.read_only)
    t.read_only.post(boats.path, {"label": "b"}).error(119)
    t.read_only.put(row.path, {"label": "b"}).error(119)
    t.read_only.delete(row.path).error(119)


def case_trigger_on_any_class_is_told_the_user(t: Context) -> None:
    boats, ana = Table(t, {}), sign_up(t)
    hook = t.receiver(lambda call: {"success": {**call["object"], "owner": call["user"]["username"]}})
    t.master.post("/hooks/triggers", {"className": boats.name, "triggerName": "beforeSave", "url": hook.url}).ok(
        has({})
    )
    t.defer(lambda: t.master.put(f"/hooks/triggers/{boats.name}/beforeSave", DELETE))
    row = boats.add("a", by=ana.client)
    hook.expect(has({"master": False, "user": has({"objectId": ana.id}), "object": has({"className": boats.name})}))
    t.stored(row.path, {"label": "a", "owner": ana.username})
