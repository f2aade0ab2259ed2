"""What the other services do with app data: targeting, templates, installations' ACLs, and the counts of requests."""

import json

import pytest
from data_harness import Table, acl, log_in, make_role, relate, related_to, sign_up
from deployment import Deployment
from harness import apns_token, contains, has, pattern, unique
from polling import eventually


@pytest.fixture(scope="module")
def dev(tmp_path_factory):
    """`belfry dev`, whose inbox shows what each device got."""
    deployment = Deployment(tmp_path_factory.mktemp("dev"))
    yield deployment.start_dev().t
    deployment.close()


class Phone:
    """An installation that points at a user. `logged_in` is that user's session on it, if it has one."""

    def __init__(self, t, user, *, logs_in=True):
        self.token = apns_token()
        installation_id = unique("Phone")
        client = t.as_device(installation_id)
        self.logged_in = log_in(t, user, by=client) if logs_in else None
        body = {"installationId": installation_id, "deviceType": "ios", "deviceToken": self.token, "user": user.pointer}
        self.id = client.post("/installations", body).expect(201)["objectId"]


def alerts(t, push, phones):
    """Sends the push, and returns the alert that each phone got, or None."""
    path = f"/push/{t.push(push).rpartition('/')[2]}"
    eventually(lambda: t.master.get(path).ok(has({"endedAt": pattern(".+")})))
    inbox = t.master.get("/simulator/inbox").expect(200)["results"]
    got = {delivery["token"]: delivery["payload"]["aps"]["alert"] for delivery in inbox if "aps" in delivery["payload"]}
    return [got.get(phone.token) for phone in phones]


def test_a_template_reads_the_user_only_while_that_is_logged_in_on_the_device(dev):
    ana = sign_up(dev, {"nickname": "Ana", "home": {"town": "Faro"}, "authData": {"anonymous": {"id": unique()}}})
    phones = [Phone(dev, ana), Phone(dev, ana, logs_in=False), Phone(dev, ana)]
    phones[2].logged_in.client.post("/logout", {}).ok({})
    where = {"user": ana.pointer}
    text = '{{ user.nickname | default: "you" }}, {{ user.home.town | default: "here" }}'
    secret = '{{ user.authData.anonymous.id | default: "-" }}{{ user.password | default: "-" }}'

    push = {"where": where, "template": True, "data": {"alert": f"{text} {secret}"}}
    assert alerts(dev, push, phones) == ["Ana, Faro --", "you, here --", "you, here --"]

    push = {"where": where, "template": True, "data": {"alert": "{{ user.nickname }}{{ user.nick | default: 1 }}"}}
    dev.master.post("/push/preview", {**push, "sample": {"installation": phones[0].id}}).ok(has({
        "template": has({"missingValue": 2}),
        "sample": has({"data": {"alert": "Ana1"}}),
        "warnings": contains(pattern('.*"nick", which no user has.*')),
    }))  # fmt: skip


def test_a_push_goes_through_classes_relations_and_users(dev):
    ana, bo, cy = (sign_up(dev, {"plan": plan}) for plan in ("gold", "free", "gold"))
    clubs = Table(dev)
    club = clubs.add("c", {"members": relate(ana, bo), "ACL": {}})
    members = {"className": "_User", "where": {**related_to(club, "members"), "plan": "gold"}}
    phones = [Phone(dev, user, logs_in=False) for user in (ana, bo, cy)]
    push = {"where": {"user": {"$inQuery": members}}, "data": {"alert": "Regatta"}}
    assert alerts(dev, push, phones) == ["Regatta", None, None]

    misspelt = {"user": {"$notInQuery": {"className": "Blockd", "where": {}}}}
    dev.master.post("/push", {**push, "where": misspelt}).error(115, pattern(".*Blockd, which does not exist.*"))


def test_an_installation_knows_users_and_roles(t):
    ana, bo, cy = (sign_up(t) for _ in range(3))
    support = make_role(t, bo)
    path = t.install({"user": ana.pointer, **acl([ana.id, support.key], [ana.id])})
    ana.client.get(path, include="user").ok(has({"user": ana.included({"username": ana.username})}))
    assert "user" not in bo.client.get(path, include="user").expect(200)
    bo.client.put(path, {"badge": 1}).error(101)
    cy.client.get(path).error(101)
    ana.client.put(path, {"badge": 2}).expect(200)

    with_phone = {"query": {"className": "_Installation", "where": {"badge": 2}}, "key": "user.objectId"}
    where = {"objectId": {"$select": with_phone}}
    t.master.get("/users", where=where).ok({"results": [has({"objectId": ana.id})]})
    ana.client.get("/users", where=where).error(119)


def test_requests_are_counted_by_class_unless_that_does_not_exist(deployment):
    t = deployment.start().t
    created = t.client.post("/classes/Post", {}).expect(201)
    t.client.get(f"/classes/Post/{created['objectId']}").expect(200)
    t.client.get("/classes/Absent").expect(200)
    t.client.get("/users").expect(200)

    def check():
        series = t.master.get("/analytics/series", event="$request", by="class").expect(200)["series"]
        totals = {entry["key"]: entry["total"] for entry in series if entry["key"] != "analytics"}
        assert totals == {"Post": 2, "classes": 1, "_User": 1}

    eventually(check)


def test_a_subquery_on_app_data_needs_that_scope(deployment):
    scopes = {"sender": ["push"], "backend": ["push", "data"]}
    t = deployment.start(apiKeys=[{"name": name, "key": f"{name}-key", "scopes": scopes[name]} for name in scopes]).t
    sender, backend = (t.client.with_headers({"X-Parse-Master-Key": f"{name}-key"}) for name in scopes)
    ana = sign_up(t)
    users = {"className": "_User", "where": {"email": {"$regex": "^a"}}}
    through_devices = {"className": "_Installation", "where": {"user": {"$notInQuery": users}}}
    for condition in ({"$inQuery": users}, {"$select": {"query": through_devices, "key": "user"}}):
        audience = {"name": unique(), "query": json.dumps({"$or": [{"user": condition}]})}
        sender.post("/push_audiences", audience).expect(403, has({"error": pattern(".*needs the scope data.*")}))
        backend.post("/push_audiences", audience).expect(201)
    sender.post("/push_audiences", {"name": unique(), "query": json.dumps({"user": ana.pointer})}).expect(201)
