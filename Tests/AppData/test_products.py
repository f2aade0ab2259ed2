"""Products, and the check of a receipt against a stand-in for the App Store."""

import base64
import json

import pytest
from data_harness import acl, download, keep_file, sign_up, upload
from deployment import Deployment
from harness import ABSENT, ANY, DELETE, Receiver, has, pattern, unique

BUNDLE = "com.example.tides"
FUTURE = "4102444800000"


def receipt(reply, environment="Production"):
    """A receipt from which the stand-in reads what to answer."""
    return base64.b64encode(json.dumps({"environment": environment, **reply}).encode()).decode()


def bought(*purchases, bundle=BUNDLE, latest=()):
    return {"status": 0, "receipt": {"bundle_id": bundle, "in_app": purchases}, "latest_receipt_info": latest}


def purchase(product, transaction="1", **fields):
    return {"product_id": product["productIdentifier"], "transaction_id": transaction, "quantity": "1", **fields}


def app_store(environment, wrong_environment):
    def answer(body):
        if body.get("password") != "the-secret":
            return {"status": 21004}
        reply = json.loads(base64.b64decode(body["receipt-data"]))
        return reply if reply["environment"] == environment else {"status": wrong_environment}

    return Receiver(answer, 200, lambda _: True)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    deployment = Deployment(tmp_path_factory.mktemp("server"))
    with app_store("Production", 21007) as production, app_store("Sandbox", 21008) as sandbox:
        urls = {"url": production.url, "sandboxUrl": sandbox.url}
        yield deployment.start(receipts={"bundleId": BUNDLE, "sharedSecret": "the-secret", **urls})
    deployment.close()


@pytest.fixture
def product(t):
    icon, asset = (keep_file(t, upload(t.master, name, name.encode())) for name in ("icon.png", "charts.zip"))
    fields = {"productIdentifier": unique(), "title": "Charts", "subtitle": "All", "order": 1}
    fields |= {"icon": icon, "download": asset}
    created = t.master.post("/classes/_Product", fields).expect(201)
    return {**fields, "path": f"/classes/_Product/{created['objectId']}"}


def validate(t, product, sent):
    return t.client.post("/validate_purchase", {"productIdentifier": product["productIdentifier"], "receipt": sent})


def test_clients_can_neither_write_products_nor_learn_their_downloads(t, product):
    client = sign_up(t).client
    client.get(product["path"]).ok(has({"title": "Charts", "download": ABSENT, "downloadName": ABSENT}))
    client.get("/classes/_Product", where={"downloadName": {"$regex": "^a"}}).error(119)
    client.post("/classes/_Product", {key: value for key, value in product.items() if key != "path"}).error(119)
    client.put(product["path"], {"title": "Mine"}).error(119)
    client.delete(product["path"]).error(119)


def test_an_update_keeps_a_product_whole(t, product):
    t.master.put(product["path"], {"title": DELETE}).error(111)
    t.master.put(product["path"], {"download": "charts.zip"}).error(111)
    t.master.put(product["path"], {"download": product["icon"]}).ok(ANY)
    t.stored(product["path"], {"downloadName": product["icon"]["name"]})
    t.master.put(product["path"], {"download": DELETE}).ok(ANY)
    t.stored(product["path"], {"download": ABSENT, "downloadName": ABSENT, "title": "Charts"})
    validate(t, product, receipt(bought(purchase(product)))).ok({})


@pytest.mark.parametrize("environment", ["Production", "Sandbox"])
def test_a_purchase_opens_the_download(t, product, environment):
    sent = receipt(bought(purchase(product)), environment)
    validate(t, product, sent).ok(product["download"])
    file = validate(t, product, {"__type": "Bytes", "base64": sent}).ok(product["download"])
    download(t, file).ok(b"charts.zip")


def test_a_receipt_must_name_this_app_and_a_standing_purchase_of_this_product(t, product):
    refunded = purchase(product, cancellation_date_ms="1700000000000")
    expired = purchase(product, expires_date_ms="1700000000000")
    for reply in (
        bought(purchase(product), bundle="com.example.other"),
        bought(purchase({"productIdentifier": "cheap"})),
        bought(),
        {"status": 0},
        bought(refunded),
        bought(purchase(product), latest=[refunded]),
        bought(expired),
    ):
        validate(t, product, receipt(reply)).error(119)
    for reply in (
        bought(refunded, purchase(product, "2")),
        bought(expired, latest=[purchase(product, "2", expires_date_ms=FUTURE)]),
    ):
        validate(t, product, receipt(reply)).ok(product["download"])


def test_the_app_stores_refusal_is_passed_on_and_its_outage_is_a_503(t, product):
    validate(t, product, receipt({"status": 21003})).ok({"status": 21003, "error": pattern(".*authenticate.*")})
    validate(t, product, receipt({"no": "status"})).expect(503, has({"code": 100}))


def test_an_unknown_or_hidden_product_is_not_found(t, product):
    unknown = {"productIdentifier": "unknown"}
    validate(t, unknown, receipt(bought(purchase(unknown)))).error(101)
    t.master.put(product["path"], acl()).ok(ANY)
    validate(t, product, receipt(bought(purchase(product)))).error(101)


def test_without_the_setting_no_receipt_is_checked(deployment):
    validate(deployment.start().t, {"productIdentifier": "a"}, "aGk=").error(119, pattern(".*setting receipts.*"))


@pytest.mark.parametrize(
    ("receipts", "named"),
    [({}, "bundleId"), ({"bundleId": "a", "secret": "b"}, "secret"), ({"bundleId": "a", "url": "here"}, "url")],
)
def test_a_wrong_setting_stops_the_start(deployment, receipts, named):
    with pytest.raises(RuntimeError, match=f"receipts.*{named}"):
        deployment.start(receipts=receipts)
