"""Uploads and downloads, beyond what the conformance cases hold."""

import base64
import hashlib
import http.client
import json
import os
import re
import select
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from data_harness import download, keep_file, sign_up, sign_up_anonymously, transfer, upload, with_session
from deployment import APP_ID, MASTER_KEY, free_port
from harness import ABSENT, ANY, DELETE, has, id_of, pattern
from polling import wait_for

SETTINGS = {"maxUploadSize": "1mb", "limits": {"bodyBytes": 100_000}}
CHUNK = 255 << 10
MEGABYTE = 1 << 20
AS_MASTER = {"X-Parse-Application-Id": APP_ID, "X-Parse-Master-Key": MASTER_KEY}


def begin_upload(server, name, headers):
    """Sends the head of an upload, and leaves the body to the caller."""
    connection = http.client.HTTPConnection("127.0.0.1", int(server.port), timeout=60)
    connection.putrequest("POST", f"/parse/files/{name}")
    for header, value in headers.items():
        connection.putheader(header, value)
    connection.endheaders()
    return connection


def reply_to(connection):
    reply = connection.getresponse()
    try:
        return reply.status, json.loads(reply.read())
    finally:
        connection.close()


def count(deployment, table):
    return int(deployment.sql(f"SELECT count(*) FROM {table}"))


def half_upload(server):
    """An upload of four chunks, of which two are stored."""
    before = count(server.deployment, "file_chunk")
    connection = begin_upload(server, "half.bin", {**AS_MASTER, "Content-Length": 4 * CHUNK})
    connection.send(b"a" * (2 * CHUNK + 1))
    wait_for("two chunks", lambda: count(server.deployment, "file_chunk") == before + 2)
    return connection


def file_trigger(t, name, answer):
    receiver = t.receiver(answer)
    t.master.post("/hooks/triggers", {"className": "@File", "triggerName": name, "url": receiver.url}).ok(ANY)
    t.defer(lambda: t.master.put(f"/hooks/triggers/@File/{name}", DELETE))
    return receiver


@pytest.mark.parametrize("size", [1, 20_000, CHUNK - 1, CHUNK, CHUNK + 1, 2 * CHUNK, MEGABYTE])
def test_a_file_comes_back_whole_whatever_bodyBytes_says(t, size):
    data = os.urandom(size)
    assert download(t, keep_file(t, upload(t.master, "data.bin", data))).body == data


def test_bytes_that_are_json_stay_bytes(t):
    data = b'{"_method":"DELETE","base64":"aGk="}'
    download(t, keep_file(t, upload(t.master, "a.json", data, "application/json"))).ok(data)


def test_a_body_without_a_length_is_stored_up_to_the_limit(t, server):
    data = os.urandom(600_000)
    pieces = (data[start : start + 70_000] for start in range(0, len(data), 70_000))
    assert download(t, keep_file(t, upload(t.master, "a.bin", pieces))).body == data
    before = count(server.deployment, "file_chunk")
    upload(t.master, "a.bin", iter([b"a" * MEGABYTE, b"a"])).expect(413, has({"code": 130}))
    upload(t.master, "a.bin", iter([])).error(130)
    assert (count(server.deployment, "file_chunk"), count(server.deployment, "pending_content")) == (before, 0)


@pytest.mark.parametrize(
    ("name", "headers", "status", "code"),
    [
        ("a.png", {"X-Parse-Application-Id": APP_ID}, 400, 130),
        ("a.png", {"X-Parse-Application-Id": APP_ID, "X-Parse-Session-Token": "r:" + "0" * 32}, 400, 209),
        ("a%24.png", AS_MASTER, 400, 122),
        ("a/b.png", AS_MASTER, 400, 122),
        ("a.png", {**AS_MASTER, "Content-Length": MEGABYTE + 1}, 413, 130),
        ("a.png", {**AS_MASTER, "Content-Encoding": "gzip"}, 415, 130),
    ],
)
def test_a_refusal_comes_before_the_body_is_sent(server, name, headers, status, code):
    actual, reply = reply_to(begin_upload(server, name, {"Content-Length": 500_000, **headers}))
    assert (actual, reply["code"]) == (status, code)


def test_a_client_that_asks_is_told_to_continue(server):
    connection = begin_upload(server, "a.txt", {**AS_MASTER, "Content-Length": 2, "Expect": "100-continue"})
    assert connection.sock.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    connection.send(b"hi")
    assert reply_to(connection)[0] == 201


def test_a_client_that_closes_its_sending_side_after_the_body_is_answered(server):
    connection = begin_upload(server, "a.bin", {**AS_MASTER, "Content-Length": MEGABYTE})
    connection.send(b"a" * MEGABYTE)
    connection.sock.shutdown(socket.SHUT_WR)
    assert reply_to(connection)[0] == 201


def test_the_read_only_key_neither_uploads_nor_deletes(t):
    file = keep_file(t, upload(t.master, "a.txt", b"kept"))
    upload(t.read_only, "a.txt", b"hello").error(119)
    t.read_only.delete(f"/files/{file['name']}").error(119)
    download(t, file).ok(b"kept")


@pytest.mark.parametrize(
    ("name", "content_type"),
    [
        ("a.HTML", "image/png"),
        ("a.png.htm", "image/png"),
        ("a.html.", "text/plain"),
        ("a.html%20.%20", "text/plain"),
        ("a.svg", "image/png"),
        ("a.xhtml", "text/plain"),
        ("a.xml", "text/plain"),
        ("a", "Text/HTML; charset=utf-8"),
        ("a.", "image/svg+xml"),
        ("a", "text/xml"),
    ],
)
def test_a_clients_html_svg_and_xml_are_refused_by_the_final_name(t, ana, name, content_type):
    upload(with_session(t, ana), name, b"<script>", content_type).error(130, pattern(".*HTML.*"))


@pytest.fixture(scope="module")
def ana(server):
    return server.t.client.post("/users", {"username": "ana", "password": "secret"}).expect(201)["sessionToken"]


@pytest.mark.parametrize(
    ("name", "content_type", "disposition"),
    [
        ("a.PNG", "image/png", ABSENT),
        ("a.html.jpg", "image/jpeg", ABSENT),
        ("a.mp3", "audio/mpeg", ABSENT),
        ("a.mov", "video/quicktime", ABSENT),
        ("a.txt", "text/plain; charset=utf-8", ABSENT),
        ("a.svg", "image/svg+xml", "attachment"),
        ("a.html", "text/html", "attachment"),
        ("a.pdf", "application/pdf", "attachment"),
        ("a.unheard", "application/octet-stream", "attachment"),
    ],
)
def test_a_download_cannot_run_as_a_page(t, name, content_type, disposition):
    reply = download(t, keep_file(t, upload(t.master, name, b"<script>", "text/html")))
    reply.header("Content-Type", content_type)
    reply.header("Content-Disposition", disposition)
    reply.header("X-Content-Type-Options", "nosniff")
    reply.header("Content-Security-Policy", "sandbox")


def test_ranges(t):
    size = 2 * CHUNK + 10
    data = os.urandom(size)
    file = keep_file(t, upload(t.master, "a.bin", data))
    parts = {
        "0-0": (0, 0),
        f"{CHUNK - 1}-{2 * CHUNK}": (CHUNK - 1, 2 * CHUNK),
        f"{size - 1}-": (size - 1, size - 1),
        "-12": (size - 12, size - 1),
        f"-{size + 1}": (0, size - 1),
        "5-" + "9" * 30: (5, size - 1),
    }
    for asked, (first, last) in parts.items():
        reply = download(t, file, {"Range": f"bytes={asked}"})
        assert (reply.status, reply.body) == (206, data[first : last + 1])
        reply.header("Content-Range", f"bytes {first}-{last}/{size}")
    for asked in (f"{size}-", "-0", "9" * 30 + "-"):
        reply = download(t, file, {"Range": f"bytes={asked}"})
        reply.expect(416)
        reply.header("Content-Range", f"bytes */{size}")
    for ignored in ("bytes=5-2", "bytes=0-1,4-5", "bytes=-", "bytes=a-b", "lines=0-1"):
        reply = download(t, file, {"Range": ignored})
        assert (reply.status, reply.body) == (200, data)


def test_conditions_and_head(t):
    file = keep_file(t, upload(t.master, "a.txt", b"0123456789"))
    path = file["url"].removeprefix(t.target.url)
    head = transfer(t.bare.with_headers({"Range": "bytes=0-1"}), "HEAD", path)
    head.expect(200, "")
    head.header("Content-Length", "10")
    head.header("Accept-Ranges", "bytes")
    head.header("Cache-Control", "public, max-age=86400")
    tag = head.header("ETag", pattern(r'"\w+"'))
    download(t, file, {"If-None-Match": f'"other", W/{tag}'}).expect(304, "")
    download(t, file, {"If-Match": '"other"'}).expect(412)
    download(t, file, {"If-Match": tag, "If-Range": tag, "Range": "bytes=0-1"}).expect(206, b"01")
    for stale in ('"other"', f"W/{tag}", "Thu, 01 Jan 2026 00:00:00 GMT"):
        download(t, file, {"If-Range": stale, "Range": "bytes=0-1"}).ok(b"0123456789")


def test_downloads_share_a_connection_and_are_open_to_other_origins(t, server):
    file = keep_file(t, upload(t.master, "a.txt", b"hello"))
    path = file["url"].removeprefix(server.origin)
    connection = http.client.HTTPConnection("127.0.0.1", int(server.port), timeout=30)
    for method, body, header, word in [
        ("GET", b"hello", "Access-Control-Expose-Headers", "Content-Range"),
        ("HEAD", b"", "Access-Control-Allow-Origin", "*"),
        ("OPTIONS", b"{}", "Access-Control-Allow-Headers", "If-Range"),
    ]:
        connection.request(method, path)
        reply = connection.getresponse()
        assert (reply.read(), reply.will_close) == (body, False)
        assert word in reply.getheader(header)
    connection.close()
    t.bare.get(f"/files/other-app/{file['name']}").expect(404)


def test_metadata_shows_only_what_the_uploader_gave(t, server):
    bo = sign_up(t)
    body = {"_ApplicationId": APP_ID, "_SessionToken": bo.token, "base64": base64.b64encode(b"hi").decode()}
    file_data = {"metadata": {"place": "Oslo"}, "tags": {"album": "private"}}
    file = keep_file(t, t.bare.post("/files/a.txt", {**body, "fileData": file_data}))
    t.bare.get(f"/files/{APP_ID}/metadata/{file['name']}").ok({"metadata": {"place": "Oslo"}})
    t.bare.get(f"/files/{APP_ID}/metadata/unknown.txt").expect(404)
    uploader = server.deployment.sql("SELECT uploader FROM file ORDER BY created_at DESC")
    assert uploader in (str(bo.id.encode()), "\\x" + bo.id.encode().hex())  # As SQLite or PostgreSQL prints bytes.
    file = keep_file(t, upload(bo.client.with_headers({"X-Parse-File-Metadata": '{"n":1}'}), "a.txt", b"hi"))
    t.bare.get(f"/files/{APP_ID}/metadata/{file['name']}").ok({"metadata": {"n": 1}})
    t.bare.post("/files/a.txt", {**body, "base64": "not base64!"}).error(130)
    t.bare.post("/files/a.txt", {**body, "fileData": {"metadata": 5}}).error(107)
    t.bare.post("/files/a.txt", {**body, "fileData": {"directory": "a"}}).error(107)


def test_a_file_cannot_be_part_of_a_batch(t):
    reply = t.batch(t.master, ("POST", "/files/a.txt", {"base64": "aGk="}))
    assert "cannot be part of a batch" in json.dumps(reply.body)


def test_triggers_are_told_of_a_file_and_its_user(t):
    bo = sign_up(t)
    hooks = {name: file_trigger(t, name, {}) for name in ("beforeSave", "afterSave", "beforeDelete", "afterDelete")}
    file = keep_file(t, upload(bo.client, "a.txt", b"hello"))
    t.master.delete(f"/files/{id_of(file['url'])}").expect(200)
    for name, hook in hooks.items():
        user = has({"objectId": bo.id}) if "Save" in name else ABSENT
        hook.expect(has({"triggerName": name, "file": file, "fileSize": 5, "user": user}))


def test_triggers_can_refuse(t, server):
    file = keep_file(t, upload(t.master, "a.txt", b"kept"))
    before = count(server.deployment, "file_chunk")
    file_trigger(t, "beforeSave", {"error": "Too large"})
    file_trigger(t, "beforeDelete", {"error": "In use"})
    upload(t.master, "a.bin", b"a" * MEGABYTE).error(130, "Too large")
    t.master.delete(f"/files/{file['name']}").error(153, "In use")
    download(t, file).ok(b"kept")
    assert count(server.deployment, "file_chunk") == before


def test_a_lost_client_leaves_nothing(server):
    before = count(server.deployment, "file_chunk")
    half_upload(server).close()
    wait_for("the chunks to go", lambda: count(server.deployment, "pending_content") == 0, timeout=20)
    assert count(server.deployment, "file_chunk") == before


def test_uploads_at_once_do_not_mix(t):
    contents = [os.urandom(CHUNK * 2 + number) for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda data: upload(t.master, "a.bin", data), contents))
    assert [download(t, keep_file(t, reply)).body for reply in replies] == contents


def test_one_user_cannot_take_every_upload_slot(t, server):
    bo = sign_up(t)
    headers = {**bo.client.headers, "Content-Length": 10, "Expect": "100-continue"}
    waiting = [begin_upload(server, "a.txt", headers) for _ in range(64)]
    assert {connection.sock.recv(12) for connection in waiting} == {b"HTTP/1.1 100"}
    upload(bo.client, "a.txt", b"hello").expect(503)
    keep_file(t, upload(t.master, "a.txt", b"hello"))
    for connection in waiting:
        connection.close()
    wait_for("a free slot", lambda: upload(bo.client, "a.txt", b"hello").status == 201, timeout=20)


def test_after_a_kill_no_file_is_half_there_and_its_chunks_go_once_they_expire(deployment):
    server = deployment.start()
    whole = keep_file(server.t, upload(server.t.master, "a.bin", b"a" * MEGABYTE))
    connection = half_upload(server)
    server.kill()
    connection.close()
    deployment.sql("UPDATE pending_content SET expires_at = 1")
    server.restart()
    assert count(deployment, "file") == 1
    wait_for("the chunks to go", lambda: count(deployment, "pending_content") == 0)
    assert count(deployment, "file_chunk") == 5
    assert download(server.t, whole).body == b"a" * MEGABYTE


def test_another_process_removes_only_expired_content(deployment):
    server = deployment.start()
    abandoned = half_upload(server)
    deployment.sql("UPDATE pending_content SET expires_at = 1")
    slow = half_upload(server)
    other = deployment.start()
    wait_for("the expired chunks to go", lambda: count(deployment, "pending_content") == 1)
    for connection in (abandoned, slow):
        connection.send(b"a" * (2 * CHUNK - 1))
    assert reply_to(abandoned)[0] == 503
    status, file = reply_to(slow)
    assert status == 201
    assert transfer(other.t.bare, "GET", f"/files/{APP_ID}/{file['name']}").body == b"a" * (4 * CHUNK)
    other.t.master.delete(f"/files/{file['name']}").expect(200)
    assert count(deployment, "file_chunk") == 0


def test_an_upload_that_only_trickles_is_refused(deployment):
    server = deployment.start(limits={"requestSeconds": 2})
    connection = begin_upload(server, "a.bin", {**AS_MASTER, "Content-Length": 900})
    while not select.select([connection.sock], [], [], 0.05)[0]:
        connection.send(b"a")
    assert reply_to(connection)[0] == 408


def test_a_backup_and_a_copy_hold_the_files(deployment, tmp_path):
    data, t = os.urandom(MEGABYTE), deployment.start().t
    name = upload(t.master, "a.bin", data).expect(201)["name"]
    for command in (["backup"], ["copy", "--to"]):
        target = str(tmp_path / command[0])
        result = deployment.run(*command, target)
        assert result.returncode == 0, result.stderr
        assert transfer(deployment.start(database=target).t.bare, "GET", f"/files/{APP_ID}/{name}").body == data


def peak_memory(server):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]) << 10


def test_200_megabytes_pass_in_flat_memory_through_the_front_door(deployment):
    port = free_port()
    data = deployment.start(("belfry-data",), port=port, maxUploadSize="200mb")
    front = deployment.start(dataUrl=f"http://127.0.0.1:{port}")
    before = [peak_memory(server) for server in (data, front)]
    block, sent = os.urandom(MEGABYTE), hashlib.sha256()
    connection = begin_upload(front, "film.mp4", {**AS_MASTER, "Content-Length": 200 * MEGABYTE})
    for _ in range(200):
        connection.send(block)
        sent.update(block)
    status, file = reply_to(connection)
    assert (status, file["url"]) == (201, f"{front.url}/files/{APP_ID}/{file['name']}")
    connection.request("GET", file["url"].removeprefix(front.origin))
    reply, received = connection.getresponse(), hashlib.sha256()
    assert reply.getheader("Content-Length") == str(200 * MEGABYTE)
    while piece := reply.read(MEGABYTE):
        received.update(piece)
    connection.close()
    assert received.digest() == sent.digest()
    assert download(front.t, file, {"Range": "bytes=-3"}).body == block[-3:]
    growth = [peak_memory(server) - start for server, start in zip((data, front), before, strict=True)]
    assert max(growth) < 64 * MEGABYTE, growth
    upload(front.t.client, "a.bin", block).error(130)


def test_fileUpload_says_who_may_upload_what(deployment):
    options = {"enableForPublic": True, "enableForAnonymousUser": True, "enableForAuthenticatedUser": False}
    t = deployment.start(fileUpload={**options, "fileExtensions": ["^(png|svg)$"]}).t
    upload(t.client, "a.png", b"a").expect(201)
    upload(sign_up_anonymously(t).client, "a", b"a", "image/png").expect(201)
    upload(sign_up(t).client, "a.png", b"a").error(130, pattern(".*enableForAuthenticatedUser.*"))
    upload(t.client, "a.txt", b"a").error(130, pattern(".*fileExtensions.*"))
    upload(t.client, "a.svg", b"a").error(130)
    upload(t.master, "a.txt", b"a").expect(201)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"maxUploadSize": "20 parsecs"}, "maxUploadSize"),
        ({"fileUpload": {"enableForPublik": True}}, "enableForPublik"),
        ({"fileUpload": {"fileExtensions": ["("]}}, "fileExtensions"),
    ],
)
def test_a_wrong_setting_stops_the_start(deployment, settings, named):
    with pytest.raises(RuntimeError, match=named):
        deployment.start(**settings)
