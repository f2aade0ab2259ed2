"""Files, and the products that point at them."""

import base64

from data_harness import Row, Table, download, keep_file, sign_up, sign_up_anonymously, upload
from harness import CREATED, Context, has, id_of, pattern, unique

PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4


def case_upload_and_download(t: Context) -> None:
    reply = upload(sign_up(t).client, "gull.png", PICTURE, "image/png")
    file = keep_file(t, reply)
    reply.check("name", pattern(r"[0-9a-f]{32}_gull\.png"), file["name"])
    reply.check("url", f"{t.target.url}/files/{t.target.app_id}/{file['name']}", file["url"])
    reply.header("Location", file["url"])
    got = download(t, file)
    got.ok(PICTURE)
    got.header("Content-Type", "image/png")
    got.header("Content-Length", str(len(PICTURE)))


def case_one_name_twice_makes_two_files(t: Context) -> None:
    first, second = (keep_file(t, upload(t.master, "tide%20table.txt", data)) for data in (b"ebb", b"flow"))
    download(t, first).ok(b"ebb")
    reply = download(t, second)
    reply.ok(b"flow")
    reply.check("name", pattern(r".*_tide table\.txt"), second["name"])


def case_the_javascript_form(t: Context) -> None:
    body = {
        "base64": base64.b64encode(PICTURE).decode(),
        "_ContentType": "image/png",
        "_ApplicationId": t.target.app_id,
        "_SessionToken": sign_up(t).token,
        "fileData": {"metadata": {}, "tags": {}},
    }
    reply = t.bare.with_headers({"Content-Type": "text/plain"}).post("/files/gull", body)
    file = keep_file(t, reply)
    reply.check("an extension from the type", pattern(r".*_gull\.png"), file["name"])
    download(t, file).ok(PICTURE)


def case_only_real_users_upload(t: Context) -> None:
    upload(t.client, "note.txt", b"hello").error(130)
    upload(sign_up_anonymously(t).client, "note.txt", b"hello").error(130)
    upload(t.bare, "note.txt", b"hello").forbidden()


def case_uploads_that_are_refused(t: Context) -> None:
    client = sign_up(t).client
    upload(client, "note.txt", b"").error(130)
    upload(client, "page.html", b"<p>hello", "text/html").error(130)
    for name in ("price%24.txt", "..%2Fnote.txt", "n" * 129):
        upload(client, name, b"hello").error(122)


def case_a_range(t: Context) -> None:
    file = keep_file(t, upload(t.master, "digits.txt", b"0123456789"))
    for asked, data in (("2-4", b"234"), ("7-", b"789"), ("-2", b"89")):
        download(t, file, {"Range": f"bytes={asked}"}).expect(206, data)


def case_a_file_field_gets_its_url_from_the_name(t: Context) -> None:
    file, posts = keep_file(t, upload(t.master, "gull.png", PICTURE, "image/png")), Table(t)
    row = posts.add("a", {"image": {**file, "url": "http://127.0.0.1/stale.png"}})
    t.client.get(row.path).ok(has({"image": file}))
    t.client.put(row.path, {"image": "gull.png"}).error(111)
    t.client.delete(row.path).ok({})
    download(t, file).ok(PICTURE)


def case_only_master_deletes(t: Context) -> None:
    ana = sign_up(t)
    file = keep_file(t, upload(ana.client, "note.txt", b"hello"))
    path = f"/files/{id_of(file['url'])}"
    ana.client.delete(path).forbidden()
    t.master.delete(path).expect(200)
    download(t, file).expect(404)
    t.master.delete(path).error(153)


def case_products(t: Context) -> None:
    file, identifier = keep_file(t, upload(t.master, "chart.png", PICTURE, "image/png")), unique("pro")
    product = {"productIdentifier": identifier, "title": "Charts", "subtitle": "All coasts", "order": 1, "icon": file}
    t.master.post("/classes/_Product", {**product, "title": None}).error(111)
    created = t.master.post("/classes/_Product", {**product, "download": file}).expect(201, has(CREATED))
    row = Row("_Product", created["objectId"])
    t.defer(lambda: t.master.delete(row.path))
    t.stored(row.path, {"download": file, "downloadName": file["name"]})
    t.client.get("/classes/_Product", where={"productIdentifier": identifier}).ok({"results": [has(product)]})
    t.client.post("/validate_purchase", {"productIdentifier": identifier}).error(107)
