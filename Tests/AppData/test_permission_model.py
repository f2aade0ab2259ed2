"""In a random app, every route shows and changes exactly what the reference allows.

BELFRY_TEST_SEEDS, a list such as "7 8 9", replaces the usual seeds.
"""

import json
import os
from collections import Counter
from copy import deepcopy
from random import Random

import pytest
from harness import ANY
from live_client import LiveClient
from permission_reference import Judgement
from random_app import CLASSES, PLAIN_CLASSES, RELATIONS, ROWS_PER_CLASS, RandomApp

SEEDS = [int(seed) for seed in os.environ.get("BELFRY_TEST_SEEDS", "1 2").split()]

READS = ["get", "find", "find_by_id", "count", "include", "keys", "order", "subquery", "members", "owners", "redirect"]
WRITES = ["create", "update", "increment", "relate", "add_field", "delete"]
RULES = [
    "class is closed",
    "class needs a session",
    "pointer field admits",
    "pointer field hides",
    "ACL hides",
    "role admits",
    "inherited role admits",
    "field is hidden",
    "user field reveals",
    "hidden field is named",
]


def comparable(value, caller):
    """Without times, and without the caller's own token and identities, which only some routes show."""
    if isinstance(value, list):
        return [comparable(item, caller) for item in value]
    if not isinstance(value, dict):
        return value
    dropped = {"createdAt", "updatedAt"}
    if value.get("sessionToken") == caller.token:
        dropped.add("sessionToken")
    if value.get("objectId") == caller.user_id:
        dropped.add("authData")
    return {name: comparable(item, caller) for name, item in value.items() if name not in dropped}


class Trial:
    """One random request by one caller. Each method that READS or WRITES names makes one, and checks its reply."""

    def __init__(self, app, outcomes):
        self.app = app
        self.random = app.random
        self.outcomes = outcomes
        self.caller = self.random.choice(app.callers)
        self.judgement = Judgement(app.store, self.caller.user_id)
        self.is_batched = app.chance(0.25)
        self.description = ""

    def run(self, route):
        getattr(self, route)()
        outcome = "refused" if self.judgement.refusals else "answered"
        self.outcomes.update([f"{route} {outcome}", *self.judgement.reasons])
        if self.is_batched:
            self.outcomes[f"batch {outcome}"] += 1

    def send(self, method, path, body):
        """Returns the reply's body, or None if the request was rightly refused."""
        judgement = self.judgement
        self.description = (
            f"{method} {path} {json.dumps(body)}\nbatched: {self.is_batched}\nkeys: {sorted(judgement.keys)}\n"
            + "\n".join(f"{name}: {json.dumps(value)}" for name, value in self.app.store.permissions.items())
        )
        if self.is_batched:
            item = self.app.t.batch(self.caller.client, (method, path, body)).ok([ANY])[0]
            reply = item.get("success", item.get("error"))
        else:
            reply = self.caller.client.post(path, {**body, "_method": method}).body
        if "error" in reply:
            assert reply["code"] in judgement.refusals | judgement.optional_refusals, f"{reply}\n{self.description}"
            return None
        assert not judgement.refusals, f"{reply}\n{self.description}"
        return comparable(reply, self.caller)

    def expect(self, path, parameters, expected):
        reply = self.send("GET", path, parameters)
        assert reply is None or reply == comparable(expected, self.caller), self.description

    # Reads.

    def any_class(self):
        return self.random.choice(CLASSES)

    def any_relation(self):
        """An owner, one of its relations, and the class that it holds."""
        owner = self.app.record(self.random.choice([name for name in CLASSES if RELATIONS[name]]))
        return owner, *self.random.choice(list(RELATIONS[owner.class_name].items()))

    def query(self, class_name, where, order=(), includes=(), keys=None, operation="find", redirect=None):
        """`redirect` is the class to ask instead, and its relation that leads to `class_name`."""
        order = [*order, "objectId"]
        records = self.judgement.ordered(class_name, self.judgement.search(class_name, where, operation), order)
        parameters = {"where": where, "order": ",".join(order)}
        expected = {}
        if self.app.chance(0.2):
            parameters |= {"skip": 1, "limit": 2}
            records = records[1:3]
        if operation == "find" and self.app.chance(0.15):
            parameters["count"] = 1
            expected["count"] = len(self.judgement.search(class_name, where, "count"))
        if includes:
            parameters["include"] = ",".join(includes)
        if keys is not None:
            parameters["keys"] = ",".join(keys)
        expected["results"] = [self.judgement.presented(record, includes, keys) for record in records]
        if redirect:
            parameters["redirectClassNameForKey"] = redirect[1]
            expected["results"] = [{**row, "className": class_name} for row in expected["results"]]
        self.expect(f"/classes/{redirect[0] if redirect else class_name}", parameters, expected)
        if not self.judgement.refusals:
            self.outcomes[f"{class_name} {'found' if records else 'not found'}"] += 1

    def get(self):
        record = self.app.record(self.any_class())
        includes = self.app.some(["link", "owner"], 0, 1)
        parameters = {"include": includes[0]} if includes else {}
        self.expect(record.path, parameters, self.judgement.get(record, includes))

    def find(self):
        class_name = self.any_class()
        self.query(class_name, self.app.plain_where(class_name))

    def find_by_id(self):
        record = self.app.record(self.any_class())
        self.query(record.class_name, {"objectId": record.id}, operation="get")

    def count(self):
        class_name = self.any_class()
        where = (self.app.plain_where if self.app.chance(0.7) else self.app.subquery_where)(class_name)
        expected = {"results": [], "count": len(self.judgement.search(class_name, where, "count"))}
        self.expect(f"/classes/{class_name}", {"where": where, "count": 1, "limit": 0}, expected)

    def include(self):
        paths = ["link", "links", "owner", "readers", "link.link", "link.owner", "links.link", "owner.link.link"]
        self.query(self.any_class(), {}, includes=self.app.some(paths, 1, 2))

    def keys(self):
        names = ["secret", "score", "info", "email", "link.secret", "owner.email", "owner.secret", "links.score"]
        self.query(self.any_class(), {}, keys=self.app.some(names, 1, 3))

    def order(self):
        self.query(self.any_class(), {}, order=self.app.some(["score", "-secret", "info.word"], 1, 2))

    def subquery(self):
        class_name = self.any_class()
        self.query(class_name, self.app.subquery_where(class_name))

    def members(self):
        owner, key, target = self.any_relation()
        where = {"$relatedTo": {"object": owner.pointer, "key": key}}
        self.query(target, self.app.plain_where(target) | where if self.app.chance(0.3) else where)

    def owners(self):
        owner, key, target = self.any_relation()
        member = self.app.record(target).pointer
        constraint = self.random.choice([member, {"$ne": member}, {"$inQuery": self.app.subquery(target, 1)}])
        self.query(owner.class_name, {key: constraint})

    def redirect(self):
        owner, key, target = self.any_relation()
        where = {"$relatedTo": {"object": owner.pointer, "key": key}} if self.app.chance(0.6) else {}
        self.query(target, where, redirect=(owner.class_name, key))

    # Writes.

    def put(self, record, body):
        self.judgement.change(record, "update")
        reply = self.send("PUT", record.path, body)
        if reply is not None:
            self.app.note_update(record, body)
        return reply

    def create(self):
        class_name = self.random.choice(PLAIN_CLASSES)
        fields = self.app.fields(class_name)
        self.judgement.enter(class_name, "create")
        if reply := self.send("POST", f"/classes/{class_name}", fields):
            self.app.note_creation(class_name, reply["objectId"], fields)

    def update(self):
        record = self.app.record(self.any_class())
        assert self.put(record, self.app.fields(record.class_name, record)) in (None, {}), self.description

    def increment(self):
        """The reply has the new value if a get would show it, and lacks it if no read would."""
        record = self.app.record(self.any_class())
        reply = self.put(record, {"score": {"__op": "Increment", "amount": 1}})
        if reply is None:
            return
        if self.judgement.may_read(record, "score", "get"):
            assert reply == {"score": record.fields["score"]}, self.description
            self.outcomes["operator's value is shown"] += 1
        elif not self.judgement.may_read(record, "score", "find"):
            assert reply == {}, self.description
            self.outcomes["operator's value is hidden"] += 1

    def relate(self):
        owner, key, _ = self.any_relation()
        self.put(owner, {key: self.app.relation_change(owner, key)})

    def add_field(self):
        record = self.app.record(self.random.choice(PLAIN_CLASSES))
        self.judgement.change(record, "addField")
        self.put(record, {f"extra{self.random.getrandbits(40)}": True})

    def delete(self):
        record = self.app.record(max(PLAIN_CLASSES, key=lambda name: len(self.app.store.records[name])))
        self.judgement.change(record, "delete")
        if self.send("DELETE", record.path, {}) is not None:
            self.app.note_deletion(record)
        if len(self.app.store.records[record.class_name]) < ROWS_PER_CLASS:
            self.app.create(record.class_name, self.app.fields(record.class_name))


def assert_stored_alike(app):
    """A refused write has changed nothing, and an accepted one no more than it said."""
    for class_name in CLASSES:
        rows = app.t.master.get(f"/classes/{class_name}", limit=1000).ok(ANY)["results"]
        others = {"objectId", "createdAt", "updatedAt", "sessionToken", *RELATIONS[class_name]}
        stored = {row["objectId"]: {name: row[name] for name in row.keys() - others} for row in rows}
        assert stored == {record.id: record.fields for record in app.store.rows(class_name)}


def assert_all_met(outcomes, expected):
    assert [outcome for outcome in expected if not outcomes[outcome]] == [], outcomes


@pytest.mark.parametrize("seed", SEEDS)
def test_requests_show_and_change_exactly_what_the_reference_allows(deployment, seed):
    app = RandomApp(deployment.start().t, Random(seed))
    outcomes = Counter()
    for _ in range(70):
        app.change_permissions(app.random.choice(CLASSES))
        app.change_permissions(app.random.choice(CLASSES))
        app.change_role()
        for route in READS + WRITES + ["increment"]:
            Trial(app, outcomes).run(route)
    assert_stored_alike(app)

    assert_all_met(outcomes, RULES)
    routes = [*READS, *WRITES, "batch"]
    assert_all_met(outcomes, [f"{route} {outcome}" for route in routes for outcome in ("answered", "refused")])
    assert_all_met(outcomes, [f"{name} {outcome}" for name in CLASSES for outcome in ("found", "not found")])
    things = ["included row", "owner", "operator's value"]
    assert_all_met(outcomes, [f"{thing} is {outcome}" for thing in things for outcome in ("shown", "hidden")])
    assert_all_met(outcomes, ["subquery finds rows", "subquery finds nothing"])


class Subscriber:
    """One caller's socket, and the queries that it has subscribed to, by their ids."""

    def __init__(self, app, caller, outcomes):
        self.app = app
        self.caller = caller
        self.outcomes = outcomes
        self.queries = {}
        self.last_number = 0
        self.socket = LiveClient(app.t.target.url)
        self.socket.connect(**({"sessionToken": caller.token} if caller.token else {}))
        # Draining needs a class that is never closed.
        self.socket.subscribe({"className": "Unused", "where": {}}, request_id=0)

    def judgement(self):
        return Judgement(self.app.store, self.caller.user_id)

    def subscribe(self, class_name):
        """Adds a subscription, and ends the oldest once there are many."""
        where = self.app.plain_where(class_name)
        judgement = self.judgement()
        judgement.search(class_name, where)
        self.last_number += 1
        query = {"className": class_name, "where": where}
        reply = self.socket.ask(op="subscribe", requestId=self.last_number, query=query)
        context = (reply, class_name, where, judgement.keys, self.app.store.permissions[class_name])
        if judgement.refusals:
            assert reply.get("code") in judgement.refusals, context
        else:
            assert reply["op"] == "subscribed", context
            self.queries[self.last_number] = (class_name, where)
        self.outcomes["subscription refused" if judgement.refusals else "subscribed"] += 1
        if len(self.queries) > 2 * len(CLASSES):
            oldest = min(self.queries)
            del self.queries[oldest]
            assert self.socket.ask(op="unsubscribe", requestId=oldest)["op"] == "unsubscribed"

    def received_events(self):
        """The events, by subscription. One that the rules no longer allow may end with an error."""
        events = {}
        for message in self.socket.drain():
            number = message["requestId"]
            if message["op"] == "error":
                judgement = self.judgement()
                judgement.search(*self.queries.pop(number))
                assert message["code"] in judgement.refusals, message
                self.outcomes["subscription ended"] += 1
            else:
                assert number not in events, message
                events[number] = {name: message[name] for name in ("op", "object", "original") if name in message}
        return events

    def expect_events(self, class_name, before, after):
        events = self.received_events()
        expected = {}
        for number, (subscribed_class, where) in self.queries.items():
            if subscribed_class == class_name:
                judgement = self.judgement()
                if event := judgement.event(class_name, where, before, after):
                    expected[number] = event
                self.outcomes.update([event["op"] if event else "no event", *judgement.reasons])
        context = (self.queries, self.judgement().keys, self.app.store.permissions[class_name], before, after)
        assert comparable(events, self.caller) == comparable(expected, self.caller), context


def random_write(app, class_name):
    """Makes one as the master, and returns the row as it was before and after."""
    kind = app.random.random()
    if class_name in PLAIN_CLASSES and kind < 0.2:
        return None, app.create(class_name, app.fields(class_name))
    record = app.record(class_name)
    if class_name in PLAIN_CLASSES and kind < 0.4 and len(app.store.records[class_name]) > 3:
        app.delete(record)
        return record, None
    before = deepcopy(record)
    app.update(record, app.fields(class_name, record))
    return before, record


@pytest.mark.parametrize("seed", SEEDS)
def test_live_queries_tell_exactly_what_the_reference_allows(deployment, seed):
    """Subscriptions stay open while roles and permissions change."""
    live_classes = [*PLAIN_CLASSES, "_User"]
    t = deployment.start(liveQuery={"classNames": [*live_classes, "Unused"]}).t
    app = RandomApp(t, Random(seed))
    outcomes = Counter()
    subscribers = [Subscriber(app, caller, outcomes) for caller in app.callers]
    for class_name in live_classes * 10:
        for subscriber in subscribers:
            subscriber.subscribe(class_name)
        for _ in range(3):
            before, after = random_write(app, class_name)
            for subscriber in subscribers:
                subscriber.expect_events(class_name, before, after)
        app.change_role()
        app.change_permissions(app.random.choice(live_classes))
    for subscriber in subscribers:
        subscriber.socket.close()

    assert_all_met(outcomes, ["subscribed", "subscription refused", "subscription ended", "no event", "version is cut"])
    assert_all_met(outcomes, ["create", "update", "enter", "leave", "delete"])
    assert_all_met(outcomes, ["pointer field hides", "ACL hides", "inherited role admits", "field is hidden"])
