"""A client cannot make a row, a query or a reply grow without bound. Each refusal names its limit."""

import pytest
from data_harness import Row, Table, relate, related_to, sign_up
from harness import ANY, CREATED, UPDATED, array_op, has, pattern

SETTINGS = {
    "limits": {"objectBytes": 10_000, "findRows": 20, "findReplyBytes": 50_000, "subqueryValues": 25},
}


def assert_past(limit, reply):
    assert reply.status in (400, 413), reply
    reply.expect(reply.status, {"code": 116, "error": pattern(f".*{limit}.*")})


def fill(t, table, bodies):
    replies = t.batch(t.master, *(("POST", table.path, body) for body in bodies)).ok(ANY)
    return [Row(table.name, reply["success"]["objectId"]) for reply in replies]


def test_a_client_cannot_grow_a_row_past_objectBytes(t):
    notes = Table(t)
    assert_past("objectBytes", t.client.post(notes.path, {"text": "x" * 10_000}))
    row = notes.add("a", {"lines": ["x" * 6000]}, by=t.client)
    for body in ({"lines": array_op("Add", "y" * 6000)}, {"more": "y" * 6000}, {"lines.1": "y" * 6000}):
        assert_past("objectBytes", t.client.put(row.path, body))
    t.client.get(notes.path).ok({"results": [has({"lines": ["x" * 6000]})]})


def test_a_master_can_store_a_larger_row_which_a_client_can_shrink(t):
    row = Table(t).add("a", {"text": "x" * 20_000})
    t.client.put(row.path, {"text": "short"}).ok(UPDATED)


def test_a_client_finds_and_skips_at_most_findRows(t):
    notes = Table(t)
    fill(t, notes, [{"number": number} for number in range(21)])
    t.client.get(notes.path, limit=20).ok({"results": [ANY] * 20})
    t.client.get(notes.path, where={"number": {"$gt": 0}}, limit=10**15).ok({"results": [ANY] * 20})
    notes.counts({}, 21)
    for parameters in ({"limit": 21}, {"skip": 20, "limit": 1}, {"skip": 2**53, "limit": 2**53, "order": "number"}):
        assert_past("findRows", t.client.get(notes.path, **parameters))
    t.master.get(notes.path).ok({"results": [ANY] * 21})


def test_hidden_rows_do_not_count_towards_findRows(t):
    notes = Table(t)
    fill(t, notes, [{"ACL": {}}] * 30 + [{"label": "a"}])
    notes.finds({}, "a")


def test_a_clients_reply_holds_at_most_findReplyBytes(t):
    notes = Table(t)
    fill(t, notes, [{"text": "x" * 9000}] * 6)
    t.client.get(notes.path, limit=5).ok({"results": [ANY] * 5})
    t.client.get(notes.path, keys="objectId").ok({"results": [ANY] * 6})
    assert_past("findReplyBytes", t.client.get(notes.path))
    t.batch(t.client, ("GET", notes.path, {})).ok([{"error": has({"code": 116})}])
    t.master.get(notes.path).ok({"results": [ANY] * 6})


def test_each_copy_of_an_included_row_counts_towards_findReplyBytes(t):
    notes, links = Table(t), Table(t)
    link = links.add("x", {"notes": [notes.add("a", {"text": "x" * 9000}).pointer] * 6})
    assert_past("findReplyBytes", t.client.get(link.path, include="notes"))
    assert_past("findReplyBytes", t.client.get(links.path, include="notes"))


def test_a_subquery_yields_at_most_subqueryValues(t):
    books, reviews = Table(t), Table(t)
    rows = fill(t, books, [{"number": number} for number in range(26)])
    reviews.add("a", {"book": rows[1].pointer, "number": 1})
    reviews.finds({"book": {"$inQuery": books.query({"number": {"$gt": 0}})}}, "a")
    for where in ({"book": {"$inQuery": books.query()}}, {"number": {"$dontSelect": books.select("number")}}):
        assert_past("subqueryValues", t.client.get(reviews.path, where=where))


def test_a_query_on_a_relation_reads_at_most_subqueryValues(t):
    books, shelves = Table(t), Table(t)
    shelf = shelves.add("x", {"books": relate(*fill(t, books, [{}] * 26))})
    assert_past("subqueryValues", t.client.get(books.path, where=related_to(shelf, "books"), limit=1))


def test_a_client_changes_a_bounded_number_of_members_in_one_save(t):
    shelves = Table(t)
    members = relate(*(Row("Book", f"book{number}") for number in range(10_001)))
    assert_past("", t.client.post(shelves.path, {"books": members}))
    shelves.counts({}, 0)


def test_clients_create_no_class_past_the_limit(deployment):
    t = deployment.start(limits={"classes": 3}).t
    for name in "ABC":
        t.client.post(f"/classes/{name}", {}).expect(201, CREATED)
    assert_past("classes", t.client.post("/classes/D", {}))
    t.client.post("/classes/A", {"more": 1}).expect(201, CREATED)
    t.master.post("/classes/D", {}).expect(201, CREATED)


@pytest.fixture
def t_with_default_limits(deployment):
    return deployment.start().t


def test_an_include_that_runs_in_a_circle_ends(t_with_default_limits):
    """Ten pointers to the row itself, twelve levels deep, would be a million million rows."""
    t = t_with_default_limits
    nodes = Table(t)
    row = nodes.add("a", {"padding": "x" * 2000})
    t.client.put(row.path, {"self": row.pointer, "copies": [row.pointer] * 10}).ok(UPDATED)
    t.client.get(row.path, include="self.self").ok(has({"self": row.included({"self": row.included()})}))
    for path in (row.path, nodes.path):
        assert_past("", t.client.get(path, include=".".join(["copies"] * 12)))
        assert_past("", t.client.get(path, keys=".".join(["copies"] * 12)))
        assert_past("", t.client.get(path, include=".".join(["self"] * 10_000)))
    t.client.get(row.path).ok(has({"label": "a"}))


@pytest.mark.parametrize("kind", ["$or", "$inQuery", "$select"])
def test_a_query_nested_too_deeply_is_refused(t, kind):
    nodes = Table(t)
    nodes.add("a")
    wrap = {
        "$or": lambda where: {"$or": [where]},
        "$inQuery": lambda where: {"parent": {"$inQuery": nodes.query(where)}},
        "$select": lambda where: {"label": {"$select": nodes.select("label", where)}},
    }[kind]
    where = {"label": "a"}
    for _ in range(100):
        where = wrap(where)
    assert_past("", t.client.get(nodes.path, where=where))
    assert_past("", t.client.post(nodes.path, {"_method": "GET", "where": where}))


def test_subqueries_count_towards_queryClauses(t):
    nodes = Table(t)
    clauses = {"$or": [{"number": number} for number in range(100)]}
    where = {"$or": [{"parent": {"$inQuery": nodes.query(clauses)}}] * 100}
    assert_past("queryClauses", t.client.post(nodes.path, {"_method": "GET", "where": where}))


# Each match is within `regexSteps`. It is their number that takes the time.
SLOW_WORD = "a" * 12 + "!"
SLOW_WHERE = {"$or": [{"words": {"$regex": f"^(a+)+[b{number}]"}} for number in range(100)]}


@pytest.mark.parametrize("place", ["find", "count", "subquery"])
def test_a_query_stops_after_querySeconds(deployment, place):
    t = deployment.start(limits={"querySeconds": 1}).t
    notes = Table(t)
    for _ in range(2):
        fill(t, notes, [{"words": [SLOW_WORD]}] * 1000)
    parameters = {
        "find": {"where": SLOW_WHERE},
        "count": {"where": SLOW_WHERE, "count": 1, "limit": 0},
        "subquery": {"where": {"note": {"$inQuery": notes.query(SLOW_WHERE)}}},
    }[place]
    assert_past("querySeconds", t.client.post(notes.path, {"_method": "GET", **parameters}))
    notes.counts({}, 2000)


def test_a_query_stops_within_one_row_that_would_take_minutes(t_with_default_limits):
    t = t_with_default_limits
    notes = Table(t)
    notes.add("a", {"words": [SLOW_WORD] * 50_000}, by=t.client)
    assert_past("one row", t.client.post(notes.path, {"_method": "GET", "where": SLOW_WHERE}))


def test_order_and_include_take_only_so_many_fields(t):
    notes = Table(t, {})
    notes.finds({}, "", order=",".join(f"f{n}" for n in range(32)), include=",".join(f"a.f{n}" for n in range(99)))
    t.client.get(notes.path, order=",".join(["label"] * 33)).error(116, pattern("order is past .*"))
    t.client.get(notes.path, include=",".join(f"a{n}.b" for n in range(51))).error(116, pattern("include is past .*"))


def test_a_search_holds_only_so_many_bytes_of_values(deployment):
    t = deployment.start(limits={"findReplyBytes": 20_000_000}).t
    notes = Table(t)
    for number, label in enumerate("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMN"):
        notes.add(label, {"text": f"{number:02}" + "x" * 900_000})
    among_all = {"text": {"$select": notes.select("text")}}
    t.client.get(notes.path, where=among_all, keys="label").error(116, pattern(".*subquery's answer.*findReplyBytes.*"))
    t.client.get(notes.path, order="text", keys="label").error(116, pattern(".*values to sort by.*findReplyBytes.*"))
    notes.lists({}, "NM", order="-text", keys="label", limit=2)
    notes.counts(among_all, 40, by=t.master)


def test_a_session_stays_small(deployment):
    ana = sign_up(deployment.start().t)
    ana.client.post("/sessions", {"note": "x" * 15_000}).expect(201)
    ana.client.post("/sessions", {"note": "x" * 17_000}).error(116)
