"""A photo-sharing app: my posts and those of the people I follow, newest first."""

import time

from data_harness import Account, Row, Table, acl, download, keep_file, sign_up, upload
from harness import ABSENT, Context, Object, date, has


class App:
    """Ana follows Bo, and Bo follows Cy. Posts, oldest first: a by Ana, b by Bo, c by Cy, d by Bo, e by Ana."""

    def __init__(self, t: Context) -> None:
        self.follows, self.posts = Table(t), Table(t)
        self.ana, self.bo, self.cy = (sign_up(t, acl(["*"])) for _ in range(3))
        self.ana_follows_bo = self.follow(self.ana, self.bo)
        self.follow(self.bo, self.cy)
        authors = {"a": self.ana, "b": self.bo, "c": self.cy, "d": self.bo, "e": self.ana}
        self.rows = {label: self.post(label, author) for label, author in authors.items()}

    def follow(self, fan: Account, star: Account) -> Row:
        fields = {"fromUser": fan.pointer, "toUser": star.pointer, **acl(["*"], [fan.id])}
        return self.follows.add("f", fields, by=fan.client)

    def post(self, label: str, author: Account, fields: Object | None = None) -> Row:
        time.sleep(0.003)  # so that no two posts share a millisecond
        body = {"user": author.pointer, **acl(["*"], [author.id]), **(fields or {})}
        return self.posts.add(label, body, by=author.client)

    def where(self, reader: Account) -> Object:
        followed = {"$select": self.follows.select("toUser", {"fromUser": reader.pointer})}
        return {"$or": [{"user": followed}, {"user": reader.pointer}]}

    def shows(self, reader: Account, labels: str, **params: object) -> None:
        self.posts.lists(self.where(reader), labels, by=reader.client, order="-createdAt", include="user", **params)


def case_as_the_ios_sdk_asks(t: Context) -> None:
    app = App(t)
    body = {"_method": "GET", "where": app.where(app.ana), "include": "user", "order": "-createdAt"}
    app.ana.client.post(app.posts.path, body).ok(
        {
            "results": [
                has({"label": label, "user": author.included({"username": author.username, "sessionToken": ABSENT})})
                for label, author in (("e", app.ana), ("d", app.bo), ("b", app.bo), ("a", app.ana))
            ]
        }
    )


def case_following_changes_the_timeline_at_once(t: Context) -> None:
    app = App(t)
    app.shows(app.cy, "c")
    app.follow(app.ana, app.cy)
    app.follow(app.ana, app.cy)
    app.shows(app.ana, "edcba")
    app.ana.client.delete(app.ana_follows_bo.path).ok({})
    app.shows(app.ana, "eca")


def case_pages(t: Context) -> None:
    app = App(t)
    app.shows(app.ana, "ed", limit=2)
    app.shows(app.ana, "ba", limit=2, skip=2)
    app.posts.counts(app.where(app.ana), 4, by=app.ana.client)
    seen = t.stored(app.rows["d"].path, {})["createdAt"]
    older = {**app.where(app.ana), "createdAt": {"$lt": date(seen)}}
    app.posts.lists(older, "ba", by=app.ana.client, order="-createdAt")


def case_private_posts_and_private_authors(t: Context) -> None:
    app = App(t)
    app.post("p", app.bo, acl([app.bo.id], [app.bo.id]))
    app.shows(app.bo, "pdcb")
    app.bo.client.put(app.bo.path, acl([app.bo.id])).ok(has({}))
    reply = app.ana.client.get(app.posts.path, where=app.where(app.ana), order="-createdAt", include="user", limit=2)
    reply.ok({"results": [has({"label": "e", "user": app.ana.included()}), has({"label": "d", "user": ABSENT})]})


def case_a_photo_and_its_likes(t: Context) -> None:
    app, likes = App(t), Table(t)
    file = keep_file(t, upload(app.bo.client, "image.jpg", b"\xff\xd8 a photo", "image/jpeg"))
    post = app.post("p", app.bo, {"imageFile": file})
    newest = app.ana.client.get(app.posts.path, where=app.where(app.ana), order="-createdAt", limit=1)
    download(t, newest.ok({"results": [has({"imageFile": file})]})["results"][0]["imageFile"]).ok(b"\xff\xd8 a photo")
    for label, fan, liked in (("x", app.ana, post), ("y", app.cy, post), ("z", app.cy, app.rows["a"])):
        likes.add(label, {"fromUser": fan.pointer, "toPost": liked.pointer}, by=fan.client)
    reply = app.bo.client.get(likes.path, where={"toPost": post.pointer}, include="fromUser", order="label")
    reply.ok({"results": [has({"fromUser": fan.included({"username": fan.username})}) for fan in (app.ana, app.cy)]})
