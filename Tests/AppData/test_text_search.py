"""`$text` and `$score`."""

import pytest
from data_harness import ARRAY, STRING, Table, acl, search
from harness import ABSENT, ANY, has


def table_of(t, **texts):
    table = Table(t)
    for label, text in texts.items():
        table.add(label, {"text": text})
    return table


def test_it_searches_the_named_field_and_builds_no_index(t):
    table = Table(t)
    table.add("a", {"title": "Ferry", "body": "Harbour"})
    table.add("b", {"title": "Harbour", "body": "Ferry"})
    schema = t.master.get(table.schema).body
    table.finds({"title": search("ferry")}, "a")
    table.finds({"body": search("ferry")}, "b")
    table.finds({"$or": [{"title": search("ferry")}, {"body": search("ferry")}]}, "ab")
    table.finds({"$nor": [{"title": search("ferry")}]}, "b")
    table.finds({"absent": search("ferry")}, "")
    t.master.get(table.schema).ok(schema)


def test_stems_stop_words_phrases_and_exclusions(t):
    table = table_of(t, a="Baking the cakes", b="Bo's pre-war cake tin", c="The Who", d="tin cake, baked")
    for term, labels in {
        "bake": "ad",
        "the": "",
        "": "",
        "bo": "b",
        "post-war": "b",
        '"cake tin"': "b",
        '"cake ti"': "",
        '"the who"': "c",
        '"tin" "baked"': "d",
        '"cake tin': "b",
        "cake -bakes": "b",
        'cake -"cake tin"': "ad",
        "-cake": "",
    }.items():
        table.finds({"text": search(term)}, labels)


def test_case_and_accents(t):
    table = table_of(t, a="Résumé", b="resume", c="re\u0301sume\u0301", d="СЫРНИКИ", e="Straße")
    table.finds({"text": search("resume")}, "abc")
    table.finds({"text": search("RÉSUMÉ")}, "abc")
    table.finds({"text": search("résumé", diacriticSensitive=True)}, "ac")
    table.finds({"text": search("Resume", caseSensitive=True)}, "a")
    table.finds({"text": search("сырники")}, "d")
    table.finds({"text": search("strasse")}, "e")


def test_languages(t):
    table = table_of(t, a="Les chansons aimées", b="the cakes")
    table.finds({"text": search("aimer")}, "")
    table.finds({"text": search("aimer", language="fr")}, "a")
    table.finds({"text": search("aimees", language="French")}, "a")
    table.finds({"text": search("cake", language="none")}, "")
    table.finds({"text": search("the", language="none")}, "b")


def test_arrays_counts_and_subqueries(t):
    posts, likes = Table(t, {"tags": ARRAY}), Table(t)
    first = posts.add("a", {"tags": ["old ferries", 5, "harbour"]})
    posts.add("b", {"tags": ["ferry"], **acl()})
    likes.add("x", {"post": first.pointer})
    likes.add("y", {"post": posts.add("c", {"tags": ["gulls"]}).pointer})
    posts.counts({"tags": search("ferry")}, 1)
    posts.finds({"tags": search("ferry -harbour")}, "")
    posts.finds({"tags": search('"ferries harbour"')}, "")
    likes.finds({"post": {"$inQuery": posts.query({"tags": search("ferry")})}}, "x")


def test_installations_have_no_text_search_but_their_subqueries_do(t):
    table = table_of(t, a="Ferry", b="Gull")
    t.install({"appName": "a"})
    t.install({"appName": "b"})
    t.find({"appName": search("a")}).error(102)
    t.finds({"appName": {"$select": table.select("label", {"text": search("ferries")})}}, "a")


def test_scores(t):
    table = table_of(t, a="coffee and cream", b="coffee", c="tea", d="coffee, coffee, milk, cream", e="Coffee shops")
    where = {"text": search("coffee")}
    scores = {"d": 1.125, "b": 1, "e": 0.75, "a": 0.75}
    reply = t.client.get(table.path, where=where, order="$score,-label", keys="$score,label")
    reply.ok({"results": [has({"label": x, "score": score, "text": ABSENT}) for x, score in scores.items()]})
    reply = t.client.get(table.path, where=where, order="-$score", skip=1, limit=1)
    reply.ok({"results": [has({"label": "b", "score": ABSENT})]})
    t.client.get(table.path, order="$score").error(102)
    t.client.get(table.path, keys="$score").error(102)


def test_a_protected_field_cannot_be_searched(t):
    table = Table(t, {"text": STRING}, protectedFields={"*": ["text"]})
    t.client.get(table.path, where={"text": search("a")}).error(119)
    t.master.get(table.path, where={"text": search("a")}).ok(ANY)


@pytest.mark.parametrize(
    ("where", "code"),
    [
        ({"text": {"$text": "a"}}, 107),
        ({"text": {"$text": {"$search": "a"}}}, 107),
        ({"text": search("a", casesensitive=True)}, 107),
        ({"text": search("a", caseSensitive="yes")}, 107),
        ({"text": search("a", language="klingon")}, 102),
        ({"text": search("a " * 101)}, 116),
        ({"text": search("a" * 5000)}, 116),
        ({"$or": [{"text": search("a")}] * 9}, 116),
    ],
)
def test_a_malformed_or_large_search_is_refused(t, where, code):
    t.client.get("/classes/Notice", where=where).error(code)
