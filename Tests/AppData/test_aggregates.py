"""`/aggregate`: pipelines and `distinct`."""

import json

import pytest
from data_harness import Table, search, sign_up
from harness import ABSENT, STORED, TIMESTAMP, Context, any_order, date, has, pattern, user

SETTINGS = {"limits": {"findRows": 30, "findReplyBytes": 20_000}}


@pytest.fixture(scope="module")
def sales(server):
    table = Table(Context(server.t.target))  # A context of its own keeps the class for all tests.
    for label, seller, amount, day, fields in [
        ("a", "ana", 10, 1, {"shop": {"town": "Oslo"}, "note": "Late ferries"}),
        ("b", "ana", 5, 3, {"shop": {"town": "Bodø"}}),
        ("c", "bo", 7, 2, {"shop": {"town": "Oslo"}}),
        ("d", "cy", None, 4, {}),
    ]:
        table.add(label, {"seller": user(seller), "amount": amount, "at": date(june(day)), **fields})
    return table


def june(day):
    return f"2026-06-0{day}T00:00:00.000Z"


def run(table, *stages):
    return table.t.master.get(f"/aggregate/{table.name}", pipeline=stages)


def labels(reply):
    return "".join(row["label"] for row in reply.expect(200)["results"])


def test_group_with_every_accumulator(sales):
    group = {"_id": "$seller", "n": {"$sum": 1}, "sum": {"$sum": "$amount"}, "mean": {"$avg": "$amount"}}
    group |= {"least": {"$min": "$amount"}, "last": {"$max": "$at"}}
    assert run(sales, {"$group": group}, {"$sort": {"_id": 1}}).body["results"] == [
        {"objectId": "ana", "n": 2, "sum": 15, "mean": 7.5, "least": 5, "last": date(june(3))},
        {"objectId": "bo", "n": 1, "sum": 7, "mean": 7, "least": 7, "last": date(june(2))},
        {"objectId": "cy", "n": 1, "sum": 0, "mean": None, "least": None, "last": date(june(4))},
    ]


def test_group_by_nothing_by_a_path_and_by_several_fields(sales):
    run(sales, {"$group": {"objectId": None, "n": {"$sum": 1}}}).ok({"results": [{"objectId": None, "n": 4}]})
    towns = [{"objectId": town} for town in ("Oslo", "Bodø", None)]
    run(sales, {"$group": {"_id": "$shop.town"}}).ok({"results": any_order(towns)})
    group = {"$group": {"_id": {"who": "$_p_seller", "at": "$at"}}}
    reply = run(sales, group, {"$match": {"_id.who": "ana", "_id.at": {"$gt": june(1)}}})
    reply.ok({"results": [{"objectId": {"who": "ana", "at": date(june(3))}}]})


@pytest.mark.parametrize("before", [[], [{"$skip": 0}]], ids=["leading", "later"])
@pytest.mark.parametrize(
    ("match", "expected"),
    [
        ({"seller": "ana"}, "ab"),
        ({"seller": user("bo")}, "c"),
        ({"_p_seller": {"$in": ["_User$bo", "cy"]}}, "cd"),
        ({"at": {"$gte": "2026-06-02T00:00:00Z", "$lt": date(june(4))}}, "bc"),
        ({"$or": [{"seller": "cy"}, {"shop.town": "Bodø"}], "createdAt": {"$gt": "2000-01-01T00:00:00Z"}}, "bd"),
        (json.dumps({"amount": {"$gt": 6}}), "ac"),
    ],
)
def test_match(sales, before, match, expected):
    assert labels(run(sales, *before, {"$match": match}, {"$sort": {"label": 1}})) == expected


def test_a_leading_match_has_the_whole_query_grammar(sales):
    assert labels(run(sales, {"$match": {"note": search("ferry")}})) == "a"
    assert labels(run(sales, {"$match": {"label": {"$select": sales.select("label", {"amount": 7})}}})) == "c"


def test_project_sort_skip_limit_and_count(sales):
    first = {"$match": {"label": "a"}}
    run(sales, first).ok({"results": [has({**STORED, "seller": user("ana"), "at": date(june(1))})]})
    reply = run(sales, first, {"$project": {"_id": 0, "amount": 1, "town": "$shop.town", "createdAt": True, "no": 1}})
    reply.ok({"results": [{"amount": 10, "town": "Oslo", "createdAt": TIMESTAMP}]})
    run(sales, first, {"$project": {"shop": 0}}).ok({"results": [has({**STORED, "shop": ABSENT, "amount": 10})]})
    assert labels(run(sales, {"$project": {"label": 1, "who": "$seller"}}, {"$match": {"who": "bo"}})) == "c"
    assert labels(run(sales, {"$sort": {"shop.town": -1, "amount": 1}}, {"$skip": 1}, {"$limit": 2})) == "ab"
    run(sales, {"$limit": 3}, {"$count": "n"}).ok({"results": [{"n": 3}]})
    run(sales, {"$match": {"label": "z"}}, {"$count": "n"}).ok({"results": []})


def test_the_forms_that_the_sdks_send(t, sales):
    path, counted = f"/aggregate/{sales.name}", {"results": [{"n": 2}]}
    stages = {"$match": {"seller": "ana"}, "$count": "n"}
    t.master.get(path, **{name: json.dumps(value) for name, value in stages.items()}).ok(counted)
    t.master.post(path, {"_method": "GET", "pipeline": stages, "readPreference": "PRIMARY"}).ok(counted)
    t.read_only.get(path, pipeline=[{"$count": "n"}], where={"seller": user("ana")}).ok(counted)
    t.master.get("/aggregate/Unknown", pipeline=[{"$group": {"_id": "$a"}}]).ok({"results": []})


@pytest.mark.parametrize(
    "stage",
    [
        {"$out": "Copy"},
        {"$merge": {"into": "Copy"}},
        {"$lookup": {}},
        {"$limit": 1, "$skip": 1},
        {"$limit": 0},
        {"$skip": "1"},
        {"$sort": {"amount": 2}},
        {"$count": "a.b"},
        {"$group": {}},
        {"$group": {"_id": {"$month": "$at"}}},
        {"$group": {"_id": None, "all": {"$push": "$amount"}}},
        {"$group": {"_id": "$$ROOT"}},
        {"$project": {"a": 1, "b": 0}},
        {"$project": {"a": {"$add": [1, 2]}}},
        {"$match": {"at": "yesterday"}},
        {"$match": {"amount": {"$mod": [2, 0]}}},
        {"$match": {"$expr": {}}},
    ],
)
def test_anything_beyond_the_basics_is_refused(t, sales, stage):
    run(sales, stage).error(102)
    t.read_only.get(f"/aggregate/{sales.name}", pipeline=[{"$skip": 0}, stage]).error(102)


def test_what_is_held_in_memory_is_bounded(t):
    table = Table(t)
    t.batch(t.master, *[("POST", table.path, {"n": n, "text": f"{n:01000}"}) for n in range(40)]).expect(200)
    small = {"$project": {"n": 1, "_id": 0}}
    for stages in ([small], [{"$group": {"_id": "$n"}}, {"$limit": 1}], [small, {"$sort": {"n": 1}}, {"$count": "n"}]):
        run(table, *stages).error(116, pattern(".*findRows.*"))
    for stages in ([{"$limit": 25}], [{"$group": {"_id": "$n", "t": {"$max": "$text"}}}, {"$limit": 1}]):
        run(table, *stages).error(116, pattern(".*findReplyBytes.*"))
    t.master.get(f"/aggregate/{table.name}", distinct="n").error(116)
    run(table, small, {"$sort": {"n": -1}}, {"$skip": 1}, {"$limit": 2}).ok({"results": [{"n": 38}, {"n": 37}]})
    run(table, {"$group": {"_id": None, "sum": {"$sum": "$n"}}}).ok({"results": [{"objectId": None, "sum": 780}]})


def test_users_come_without_secrets(t):
    ana = sign_up(t)
    for name, match in (("_User", {"_id": ana.id}), ("_Session", {"user": ana.id})):
        rows = t.master.get(f"/aggregate/{name}", pipeline=[{"$match": match}]).expect(200)["results"]
        assert len(rows) == 1
        assert not any(secret in json.dumps(rows) for secret in (ana.token, ana.password, "$2"))


def test_installations_have_pipelines_only_with_app_data(t, deployment):
    t.install()
    pipeline = [{"$match": t.scope}, {"$group": {"_id": "$deviceType", "n": {"$sum": 1}}}]
    t.master.get("/aggregate/_Installation", pipeline=pipeline).ok({"results": [{"objectId": "ios", "n": 1}]})
    deployment.start(appData=None).t.master.get("/aggregate/_Installation", pipeline=pipeline).error(102)
