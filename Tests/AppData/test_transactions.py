"""All-or-nothing batches, and request ids, on app data."""

import pytest
from data_harness import Table, acl, relate, related_to, sign_up, unrelate
from harness import ABSENT, ANY, CREATED, UPDATED, has, increment, unique

# A client's transaction has a time limit, which a busy machine must not reach here.
SETTINGS = {"limits": {"transactionMilliseconds": 30_000}}


def transaction(t, client, *requests):
    items = [{"method": method, "path": t.mount + path, "body": body} for method, path, body in requests]
    return client.post("/batch", {"requests": items, "transaction": True})


def once(client):
    return client.with_headers({"X-Parse-Request-Id": unique()})


class Shop:
    """Two classes, and a list of writes that creates, updates, relates and deletes in them."""

    def __init__(self, t):
        self.goods = Table(t)
        self.carts = Table(t)
        self.a, self.b, self.c = (self.goods.add(label, {"stock": 5}) for label in "abc")
        self.cart = self.carts.add("x", {"goods": relate(self.a)})
        self.writes = [
            ("POST", self.carts.path, {"label": "y", "coupon": "new column", "goods": relate(self.b)}),
            ("PUT", self.b.path, {"stock": increment(-1)}),
            ("PUT", self.cart.path, {"goods": {"__op": "Batch", "ops": [unrelate(self.a), relate(self.b)]}}),
            ("DELETE", self.c.path, {}),
        ]

    def assert_unchanged(self, t):
        self.goods.finds({"stock": 5}, "abc")
        self.goods.finds(related_to(self.cart, "goods"), "a")
        self.carts.finds({}, "x")
        t.master.get(self.carts.schema).ok(has({"fields": has({"coupon": ABSENT})}))


@pytest.fixture
def shop(t):
    return Shop(t)


def test_a_transaction_applies_all_its_writes(t, shop):
    replies = [CREATED, {**UPDATED, "stock": 4}, UPDATED, {}]
    transaction(t, t.client, *shop.writes).ok([{"success": reply} for reply in replies])
    shop.goods.finds({}, "ab")
    shop.goods.finds(related_to(shop.cart, "goods"), "b")
    shop.carts.finds({"goods": shop.b.pointer}, "xy")


def test_a_failed_item_undoes_rows_relations_and_columns(t, shop):
    locked = shop.goods.add("d", {"ACL": {}})
    for failing, code in (
        (("PUT", shop.a.path, {"stock": "many"}), 111),
        (("PUT", locked.path, {"stock": 0}), 101),
        (("PUT", shop.c.path, {"stock": 0}), 101),
        (("POST", Table(t, create={}).path, {}), 119),
    ):
        transaction(t, t.client, *shop.writes, failing).error(code)
        shop.assert_unchanged(t)


def test_a_failed_transaction_declares_no_class(t, shop):
    boats = Table(t)
    transaction(t, t.client, ("POST", boats.path, {"size": 1}), ("PUT", shop.a.path, {"stock": "many"})).error(111)
    t.master.get(boats.schema).error(103)
    boats.add("a", {"size": "large"})


def test_later_items_see_earlier_ones(t, shop):
    take = ("PUT", shop.a.path, {"stock": increment(-2)})
    transaction(t, t.client, take, take).ok([{"success": has({"stock": stock})} for stock in (3, 1)])
    boats = Table(t)
    transaction(t, t.client, ("POST", boats.path, {"size": 1}), ("POST", boats.path, {"size": "large"})).error(111)


def test_a_transaction_runs_as_its_caller(t):
    ana, bo, notes = sign_up(t), sign_up(t), Table(t)
    write = ("PUT", notes.add("a", acl([ana.id], [ana.id])).path, {"label": "b"})
    transaction(t, bo.client, write).error(101)
    transaction(t, ana.client, write, ("PUT", ana.path, {"nickname": "Ana"})).ok([{"success": UPDATED}] * 2)
    notes.finds({}, "b", by=ana.client)


def test_a_transaction_cannot_mix_app_data_with_installations(t, shop):
    install = ("POST", "/installations", t.device())
    for writes in ([*shop.writes, install], [install, *shop.writes]):
        transaction(t, t.master, *writes).error(107)
        shop.assert_unchanged(t)
        t.count(0)


def test_a_plain_batch_can_mix_them_and_its_items_fail_alone(t, shop):
    writes = [("POST", "/installations", t.device()), ("PUT", shop.a.path, {"stock": "many"}), shop.writes[1]]
    t.batch(t.client, *writes).ok([{"success": CREATED}, {"error": has({"code": 111})}, {"success": ANY}])
    shop.goods.finds({"stock": 4}, "b")
    t.count(1)


def test_a_repeated_request_id_writes_nothing(t, shop):
    client = once(t.client)
    client.post(shop.carts.path, {"label": "y"}).expect(201, CREATED)
    client.post(shop.carts.path, {"label": "y"}).error(159)
    client.put(shop.a.path, {"stock": increment(1)}).error(159)
    shop.carts.finds({}, "xy", by=client)
    t.stored(shop.a.path, {"stock": 5})


def test_a_request_id_stays_claimed_after_a_refusal(t, shop):
    client = once(t.client)
    client.put(shop.a.path, {"stock": "many"}).error(111)
    client.put(shop.a.path, {"stock": 6}).error(159)


def test_a_repeated_batch_writes_nothing(t, shop):
    take = ("PUT", shop.a.path, {"stock": increment(-1)})
    for send in (t.batch, lambda *arguments: transaction(t, *arguments)):
        client = once(t.client)
        send(client, take, take).ok([{"success": ANY}] * 2)
        send(client, take, take).error(159)
    t.stored(shop.a.path, {"stock": 1})


def test_a_request_id_holds_on_another_replica_and_after_a_crash(deployment):
    first, second = deployment.start(), deployment.start()
    header = {"X-Parse-Request-Id": unique()}
    first.t.client.with_headers(header).post("/classes/Order", {}).expect(201, CREATED)
    first.kill()
    second.t.client.with_headers(header).post("/classes/Order", {}).error(159)
    second.t.client.get("/classes/Order").ok({"results": [ANY]})
