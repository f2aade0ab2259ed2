"""A photo-sharing app on `belfry dev`: sign-up, following, photos, the timeline, and a push to the followers."""

import time

import pytest
from data_harness import acl, download, sign_up, upload
from harness import ABSENT, ANY, CREATED, apns_token, has, unique


class Phone:
    """One user with the app on one device."""

    def __init__(self, t, name):
        self.name = name
        self.account = sign_up(t, {"username": name, "email": f"{name}@example.com", **acl(["*"])})
        self.client = self.account.client
        self.me = self.account.pointer
        self.own_acl = acl(["*"], [self.account.id])
        self.device_token = apns_token()
        device = {"deviceType": "ios", "installationId": unique(), "deviceToken": self.device_token, "user": self.me}
        self.client.post("/installations", {**device, "appIdentifier": "com.example.photos"}).expect(201, CREATED)

    def follow(self, other):
        body = {"fromUser": self.me, "toUser": other.me, **self.own_acl}
        return "/classes/Follow/" + self.client.post("/classes/Follow", body).expect(201, CREATED)["objectId"]

    def post(self, caption):
        time.sleep(0.002)  # No two posts may share a millisecond.
        file = upload(self.client, "photo.jpg", b"\xff\xd8" + caption.encode(), "image/jpeg").expect(201)
        body = {"author": self.me, "caption": caption, "photo": {"__type": "File", **file}, **self.own_acl}
        self.client.post("/classes/Post", body).expect(201, CREATED)

    def timeline(self):
        following = {"query": {"className": "Follow", "where": {"fromUser": self.me}}, "key": "toUser"}
        where = {"$or": [{"author": {"$select": following}}, {"author": self.me}]}
        return self.client.get("/classes/Post", where=where, include="author", order="-createdAt", limit=20)


@pytest.fixture
def t(deployment):
    return deployment.start_dev().t


def test_the_timeline_has_my_posts_and_those_of_people_i_follow(t):
    ana, bo, cy = (Phone(t, name) for name in ("ana", "bo", "cy"))
    following = ana.follow(bo)
    bo.follow(cy)
    for author, caption in ((ana, "Harbour"), (bo, "Ferry"), (cy, "Gull"), (bo, "Pier")):
        author.post(caption)

    by_bo = bo.account.included({"username": "bo", "email": ABSENT, "sessionToken": ABSENT})
    mine = has({"caption": "Harbour", "author": ana.account.included({"username": "ana"})})
    posts = ana.timeline().ok({"results": [*(has({"caption": x, "author": by_bo}) for x in ("Pier", "Ferry")), mine]})
    download(t, posts["results"][0]["photo"]).ok(b"\xff\xd8Pier")

    bo.client.delete(following).error(101)
    ana.client.delete(following).ok({})
    ana.timeline().ok({"results": [mine]})


def test_a_new_post_is_pushed_to_the_followers_alone(t):
    pushes = []

    def tell_followers(call):
        followers = {"query": {"className": "Follow", "where": {"toUser": call["object"]["author"]}}, "key": "fromUser"}
        alert = f"{call['user']['username']} posted {call['object']['caption']}"
        pushes.append(t.push({"where": {"user": {"$select": followers}}, "data": {"alert": alert}}))
        return {}

    trigger = {"className": "Post", "triggerName": "afterSave", "url": t.receiver(tell_followers).url}
    t.master.post("/hooks/triggers", trigger).ok(ANY)
    ana, bo, cy, di = phones = [Phone(t, name) for name in ("ana", "bo", "cy", "di")]
    for fan, star in ((ana, bo), (cy, bo), (cy, bo), (bo, di)):
        fan.follow(star)

    bo.post("Ferry")
    di.post("Gull")
    t.finished(pushes[0], 2)
    t.finished(pushes[1], 1)
    names = {phone.device_token: phone.name for phone in phones}
    inbox = t.master.get("/simulator/inbox").ok(ANY)["results"]
    received = [(names.get(push["token"]), push["payload"]["aps"]["alert"]) for push in inbox]
    assert sorted(pair for pair in received if "posted" in str(pair[1])) == [
        ("ana", "bo posted Ferry"),
        ("bo", "di posted Gull"),
        ("cy", "bo posted Ferry"),
    ]
