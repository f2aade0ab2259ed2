"""Webhooks on the saves, deletes and finds of the app's own classes."""

import pytest
from data_harness import NUMBER, Table, acl, relate, related_to, sign_up
from harness import ABSENT, ANY, CREATED, DELETE, STORED, UPDATED, has, increment, pattern

SETTINGS = {"limits": {"transactionMilliseconds": 30_000}}


def hook(table, name, answer, status=200):
    """Sets a trigger on the class for the length of the test, and returns its receiver."""
    t = table.t
    receiver = t.receiver(answer, status)
    t.master.post("/hooks/triggers", {"className": table.name, "triggerName": name, "url": receiver.url}).ok(ANY)
    t.defer(lambda: t.master.put(f"/hooks/triggers/{table.name}/{name}", DELETE))
    return receiver


@pytest.fixture
def staff(t):
    """The public rows a and b, and the private row p. Clients do not see `pay`."""
    table = Table(t, {"pay": NUMBER}, protectedFields={"*": ["pay"]})
    table.a = table.add("a", {"pay": 10})
    table.b = table.add("b", {"pay": 20})
    table.p = table.add("p", {"pay": 30, "ACL": {}})
    return table


def test_save_triggers_see_the_write_the_row_and_the_user(t, staff):
    ana = sign_up(t)
    before, after = hook(staff, "beforeSave", {}), hook(staff, "afterSave", {})
    ana.client.put(staff.a.path, {"pay": increment(1)}).ok(UPDATED)
    call = {
        "master": False,
        "user": has({"objectId": ana.id, "username": ana.username, "sessionToken": ana.token, "password": ABSENT}),
        "original": {**STORED, "className": staff.name, "label": "a", "pay": 10},
    }
    before.expect(has({**call, "triggerName": "beforeSave", "object": has({"label": "a", "pay": increment(1)})}))
    after.expect(has({**call, "triggerName": "afterSave", "object": has({"label": "a", "pay": 11})}))


def test_beforeSave_replaces_the_write_and_its_reply_hides_what_is_hidden(t, staff):
    hook(staff, "beforeSave", lambda call: {"success": {**call["object"], "label": "edited", "pay": 99}})
    created = t.client.post(staff.path, {"label": "c"}).expect(201, {**CREATED, "label": "edited"})
    t.client.put(staff.a.path, {"label": "c"}).ok({**UPDATED, "label": "edited"})
    for path in (staff.a.path, f"{staff.path}/{created['objectId']}"):
        t.stored(path, {"label": "edited", "pay": 99})


def test_a_relation_changes_through_a_beforeSave_that_returns_the_row(t, staff):
    teams = Table(t)
    hook(teams, "beforeSave", lambda call: {"success": call["object"]})
    team = teams.add("x", {"staff": relate(staff.a)}, by=t.client)
    t.client.put(team.path, {"staff": relate(staff.b)}).ok(UPDATED)
    t.client.put(team.path, {"label": "y"}).ok(UPDATED)
    staff.finds(related_to(team, "staff"), "ab")


@pytest.mark.parametrize(("answer", "status"), [({"error": "Not today"}, 200), ({}, 500)])
def test_a_before_trigger_that_refuses_or_fails_stops_the_write(t, staff, answer, status):
    after = [hook(staff, name, {}) for name in ("afterSave", "afterDelete")]
    for name in ("beforeSave", "beforeDelete"):
        hook(staff, name, answer, status)
    t.client.post(staff.path, {"label": "c"}).error(141)
    t.client.put(staff.a.path, {"label": "c"}).error(141)
    t.master.delete(staff.b.path).error(141)
    staff.finds({}, "ab")
    assert [receiver.calls for receiver in after] == [[], []]


def test_a_write_that_is_not_allowed_calls_no_trigger(t, staff):
    receivers = [hook(staff, name, {}) for name in ("beforeSave", "afterSave", "beforeDelete", "afterDelete")]
    t.client.put(staff.p.path, {"label": "c"}).error(101)
    t.client.delete(staff.p.path).error(101)
    staff.permit(create={})
    t.client.post(staff.path, {"label": "c"}).error(119)
    assert [receiver.calls for receiver in receivers] == [[]] * 4


def test_access_is_checked_again_after_beforeSave(t, staff):
    def close_the_row(call):
        if not call["master"]:
            t.master.put(staff.a.path, acl(["*"]))
        return {}

    hook(staff, "beforeSave", close_the_row)
    t.client.put(staff.a.path, {"label": "c"}).error(101)
    staff.finds({}, "ab")


def test_delete_triggers_see_the_row_and_afterDelete_cannot_undo_it(t, staff):
    before, after = hook(staff, "beforeDelete", {}), hook(staff, "afterDelete", {"error": "Too late"})
    t.client.delete(staff.a.path).ok({})
    for receiver in (before, after):
        receiver.expect(has({"user": ABSENT, "object": {**STORED, "className": staff.name, "label": "a", "pay": 10}}))
    staff.finds({}, "b")


def test_a_transaction_calls_afterSave_only_once_it_is_stored(t, staff):
    after = hook(staff, "afterSave", {})
    hook(staff, "beforeSave", lambda call: {"error": "No"} if call["object"]["label"] == "z" else {})

    def create(*labels):
        items = [{"method": "POST", "path": t.mount + staff.path, "body": {"label": label}} for label in labels]
        return t.client.post("/batch", {"requests": items, "transaction": True})

    create("c", "z").error(141)
    create("c", 5).error(111)
    create("d", "e").ok([{"success": CREATED}] * 2)
    after.expect(*(has({"object": has({"label": label})}) for label in "de"))
    staff.finds({}, "abde")


def test_beforeFind_is_told_the_query_and_its_kind(t, staff):
    before = hook(staff, "beforeFind", {})
    staff.finds({"label": "a"}, "a", limit=5)
    staff.counts({}, 2)
    t.client.get(staff.b.path).ok(has({"label": "b"}))
    before.expect(
        has({"query": has({"where": {"label": "a"}, "limit": 5}), "count": False, "isGet": False}),
        has({"count": True, "isGet": False}),
        has({"query": has({"where": {"objectId": staff.b.id}}), "isGet": True}),
    )


def test_beforeFind_replaces_the_query_whose_rows_are_filtered_as_usual(t, staff):
    hook(staff, "beforeFind", {"success": {"where": {"pay": {"$gte": 20}}, "order": "-pay"}})
    t.client.get(staff.path, where={"label": "a"}).ok({"results": [has({"label": "b", "pay": ABSENT})]})
    staff.lists({"label": "a"}, "pb", by=t.master)


def test_a_beforeFind_that_returns_the_query_does_not_let_a_client_name_hidden_fields(t, staff):
    hook(staff, "beforeFind", lambda call: {"success": call["query"]})
    staff.finds({"label": "a"}, "a")
    t.client.get(staff.path, where={"pay": 10}).error(119)
    t.client.get(staff.path, order="pay").error(119)


def test_afterFind_replaces_the_rows_which_are_filtered_as_usual(t, staff):
    private = t.master.get(staff.p.path).ok(ANY)

    def edit(call):
        return {"success": [{**row, "label": row["label"].upper(), "pay": 1} for row in [*call["objects"], private]]}

    after = hook(staff, "afterFind", edit)
    t.client.get(staff.path, order="label").ok({"results": [has({"label": x, "pay": ABSENT}) for x in "AB"]})
    after.expect(has({"objects": [has({"className": staff.name, "label": label}) for label in "ab"]}))
    t.client.get(staff.a.path).ok(has({"label": "A", "pay": ABSENT}))


def test_afterFind_can_hide_every_row(t, staff):
    hook(staff, "afterFind", {"success": []})
    staff.finds({}, "")
    t.client.get(staff.a.path).error(101)


@pytest.mark.parametrize("name", ["beforeFind", "afterFind"])
@pytest.mark.parametrize("answer", [{"error": "Closed"}, {"success": "rows"}], ids=str)
def test_a_find_trigger_that_refuses_or_makes_no_sense_fails_the_read(t, staff, name, answer):
    hook(staff, name, answer)
    t.client.get(staff.path).error(141, pattern(f"Closed|.*{name}.*"))
    t.client.get(staff.a.path).error(141)


def test_a_redirect_calls_the_triggers_of_the_class_that_it_reads(t, staff):
    teams = Table(t)
    teams.add("x", {"staff": relate(staff.a)})
    hook(staff, "beforeFind", {"error": "Closed"})
    t.client.get(teams.path, redirectClassNameForKey="staff").error(141)


def test_an_include_or_a_subquery_cannot_get_round_a_find_trigger(t, staff):
    links = Table(t)
    link = links.add("x", {"who": staff.a.pointer})
    hook(staff, "beforeFind", {"error": "Closed"})
    t.client.get(link.path, include="who").error(141)
    t.client.get(links.path, where={"who": {"$inQuery": staff.query()}}).error(141)


def test_sessions_take_no_save_triggers(t):
    for name in ("beforeSave", "afterSave"):
        trigger = {"className": "_Session", "triggerName": name, "url": t.receiver({}).url}
        t.master.post("/hooks/triggers", trigger).error(143)


def test_includes_and_subqueries_see_what_find_triggers_leave(t, staff):
    links = Table(t)
    for label, row in (("x", staff.a), ("y", staff.b)):
        links.add(label, {"who": row.pointer})

    def only_a(call):
        return {"success": {"where": {"$and": [call["query"]["where"], {"label": "a"}]}}}

    def with_rank(call):
        return {"success": [{**row, "rank": "mate"} for row in call["objects"]]}

    hook(staff, "beforeFind", only_a)
    hook(staff, "afterFind", with_rank)
    rows = t.client.get(links.path, include="who", order="label").expect(200)["results"]
    assert [(row.get("who", {}).get("rank"), "pay" in row.get("who", {})) for row in rows] == [
        ("mate", False),
        (None, False),
    ]
    links.finds({"who": {"$inQuery": staff.query()}}, "x")


def test_a_find_trigger_that_searches_its_own_class_comes_to_an_end(t, staff):
    hook(staff, "beforeFind", {"success": {"where": {"label": {"$select": staff.select("label")}}}})
    t.client.get(staff.path).error(116)
