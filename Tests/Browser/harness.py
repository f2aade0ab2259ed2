"""A release `belfry`, and a Chromium tab on its console."""

import json
import os
import re
import shutil
import struct
import subprocess
import urllib.parse
import urllib.request
import zlib
from datetime import UTC, datetime, timedelta
from pathlib import Path

from polling import wait_for

ROOT = Path(__file__).resolve().parents[2]
EXECUTABLE = Path(os.environ.get("BELFRY_TEST_EXECUTABLES", ROOT / ".build/release")) / "belfry"
# With this set, the tab gets the console's files from the source folder, so an edit needs no build.
FROM_SOURCE = "BELFRY_CONSOLE_FROM_SOURCE" in os.environ
APP_ID = "dev"
MASTER_KEY = "dev-master"
READ_ONLY_KEY = "dev-read-only"
SERVE = ["serve", "--app-id", APP_ID, "--master-key", MASTER_KEY, "--read-only-master-key", READ_ONLY_KEY]
PHONE = {"width": 390, "height": 844}
DESKTOP = {"width": 1280, "height": 860}
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
# Breaks out of text, of an attribute and of a script, wherever it is not kept as text.
MARKUP = "\"'></script><img src=x onerror=alert(1)><b id=injected>&amp;</b>"


class Server:
    def __init__(self, folder, command=("dev",), port=0):
        self.folder = Path(folder)
        self.command = list(command)
        self.log = self.folder / "log"
        self.start(port)

    def start(self, port):
        arguments = [*self.command, "--port", str(port), "--database", self.folder / "data", "--log-level", "debug"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen([EXECUTABLE, *arguments], stdout=log, stderr=log, cwd=self.folder)
        ready = r"Server URL +(\S+)" if self.command[0] == "dev" else r"listening at (\S+),"
        self.url = wait_for("Belfry to listen", lambda: re.search(ready, self.log.read_text()))[1]
        self.port = urllib.parse.urlsplit(self.url).port
        self.origin = f"http://127.0.0.1:{self.port}"

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def send(self, method, path, body=None, headers=None, **query):
        """Returns the reply's JSON and headers. A header that is given as None is left out."""
        headers = {"X-Parse-Application-Id": APP_ID, "X-Parse-Master-Key": MASTER_KEY, **(headers or {})}
        request = urllib.request.Request(
            self.url + _with_query(path, query),
            method=method,
            data=None if body is None else json.dumps(body).encode(),
            headers={name: value for name, value in headers.items() if value is not None},
        )
        with OPENER.open(request) as reply:
            return json.load(reply), reply.headers

    def call(self, method, path, body=None, headers=None, **query):
        return self.send(method, path, body, headers, **query)[0]

    def push(self, body):
        return self.send("POST", "/push", body)[1]["X-Parse-Push-Status-Id"]

    def finished(self, push_id):
        """Waits for the push's end, and returns its report."""
        wait_for("the push to end", lambda: self.call("GET", f"/push/{push_id}").get("endedAt"))
        return self.call("GET", f"/push/{push_id}")

    def register(self, count, prefix="device", **fields):
        """Saves iPhones whose installation ids are `prefix-0` and so on."""
        path = f"{urllib.parse.urlsplit(self.url).path}/installations"
        rows = [
            {"deviceType": "ios", "installationId": f"{prefix}-{number}", "deviceToken": os.urandom(32).hex(), **fields}
            for number in range(count)
        ]
        for start in range(0, count, 1000):
            requests = [{"method": "POST", "path": path, "body": row} for row in rows[start : start + 1000]]
            self.call("POST", "/batch", {"requests": requests, "transaction": True})

    def web_subscription(self, name):
        """A browser's subscription whose pushes arrive in the simulator's inbox."""
        subscription = self.call("GET", "/simulator/inbox", limit=0)["webSubscription"]
        return {**subscription, "endpoint": subscription["endpoint"] + name}

    def track(self, installation_id, event, **dimensions):
        self.call("POST", f"/events/{event}", {"dimensions": dimensions}, {"X-Parse-Installation-Id": installation_id})

    def track_all(self, installation_ids, event, **dimensions):
        events = [{"name": event, "installationId": one, "dimensions": dimensions} for one in installation_ids]
        if events:
            self.call("POST", "/events", {"events": events})

    def read_config(self, installation_id):
        """Reads the parameters as that device's app would."""
        headers = {"X-Parse-Master-Key": None, "X-Parse-Installation-Id": installation_id}
        return self.call("GET", "/config", headers=headers)["params"]

    def schedule_a_failure(self, change):
        """Schedules a config change for the newest version only, and publishes another before it is due."""
        for attempt in range(6):
            newest = self.call("GET", "/config/versions", limit=1)["results"][0]["version"]
            at = datetime.now(UTC) + timedelta(seconds=2**attempt)
            scheduled = self.call("POST", "/config/scheduled", {"at": at.isoformat(), "ifVersion": newest, **change})
            self.call("PUT", "/config", {"params": {"revision": newest}})
            # On a busy machine it may have been applied first.
            if scheduled["objectId"] in [one["objectId"] for one in self.call("GET", "/config/scheduled")["results"]]:
                return
        raise AssertionError("Every scheduled change was applied before the next version.")

    def outcomes(self, push_id, where):
        """Returns the devices that match, each with what became of the push there."""
        devices = self.call("GET", "/installations", where=where, limit=10_000)["results"]
        return [{**one, **self.call("GET", f"/push/{push_id}/installations/{one['objectId']}")} for one in devices]

    def save_rows(self, class_name, rows):
        """Returns a pointer to each new row."""
        path = f"{urllib.parse.urlsplit(self.url).path}/classes/{class_name}"
        replies = self.call(
            "POST", "/batch", {"requests": [{"method": "POST", "path": path, "body": row} for row in rows]}
        )
        return [
            {"__type": "Pointer", "className": class_name, "objectId": one["success"]["objectId"]} for one in replies
        ]

    def upload(self, name, content):
        """Returns the value for a File column."""
        headers = {"X-Parse-Application-Id": APP_ID, "X-Parse-Master-Key": MASTER_KEY, "Content-Type": "text/plain"}
        with OPENER.open(urllib.request.Request(f"{self.url}/files/{name}", content, headers)) as reply:
            return {"__type": "File", "name": json.load(reply)["name"]}

    def device(self, installation_id):
        return self.call("GET", "/installations", where={"installationId": installation_id})["results"][0]


class Tab:
    """`page` is Playwright's. `errors` gathers console errors, exceptions, alerts, and requests that are forbidden."""

    def __init__(self, browser, server, viewport=DESKTOP, theme="light", zone="Europe/Lisbon"):
        self.server = server
        self.errors = []
        self.expected_failures = []
        self.context = browser.new_context(viewport=viewport, color_scheme=theme, locale="en-US", timezone_id=zone)
        self.page = self.context.new_page()
        self.page.on("console", self._check_message)
        self.page.on("pageerror", lambda error: self.errors.append(error.stack or error.message))
        self.page.on("request", self._check_request)
        self.page.on("dialog", self._check_dialog)
        if FROM_SOURCE:
            self.context.route(re.compile(r"/console/(.*\.(js|css|svg))?$"), _serve_source)

    def visit(self, route="/", **query):
        """Loads the console afresh, as a pasted link would."""
        self.page.goto("about:blank")
        self.page.goto(f"{self.server.origin}/console/#{_with_query(route, query)}")
        return self.page

    def go(self, route, **query):
        """Follows a link to another route within the loaded console, which takes a tenth of the time of `visit`."""
        shown = self.page.locator("main").element_handle()
        self.page.evaluate("fragment => location.hash = fragment", _with_query(route, query))
        shown.wait_for_element_state("hidden")
        return self.page

    def sign_in(self, key=MASTER_KEY):
        self.visit()
        self.page.locator("main").wait_for()
        if self.page.get_by_role("button", name="Sign out").is_visible():
            self.page.get_by_role("button", name="Sign out").click()
        self.page.get_by_label("Master key").fill(key)
        self.page.keyboard.press("Enter")
        self.page.get_by_role("navigation", name="Main").wait_for()
        return self.page

    def expect_failure(self, text):
        """Chromium logs every failed request as an error. Those whose message has this text are not errors."""
        self.expected_failures.append(str(text))

    def settle(self):
        """Waits until nothing is loading."""
        self.page.locator("main h1").wait_for()
        self.page.locator(".skeleton, .spinner, [aria-busy=true]").last.wait_for(state="detached")

    def _check_message(self, message):
        is_expected = message.text.startswith("Failed to load") and any(
            text in message.text for text in self.expected_failures
        )
        if message.type in ("error", "warning") and not is_expected:
            self.errors.append(f"{message.text} at {message.location.get('url')}")

    def _check_request(self, request):
        is_local = request.url.removeprefix("blob:").startswith(f"{self.server.origin}/")
        if not is_local or MASTER_KEY in request.url or READ_ONLY_KEY in request.url:
            self.errors.append(f"A request went to {request.url}")

    def _check_dialog(self, dialog):
        if dialog.type != "beforeunload":
            self.errors.append(f"A script opened a dialog: {dialog.message}")
        dialog.accept()


def launch_chromium(playwright):
    return playwright.chromium.launch(
        executable_path=shutil.which("chromium-headless-shell") or shutil.which("chromium")
    )


def png(top, bottom, size=96):
    """A square picture that fades from one colour to another."""
    colours = [bytes(a + (b - a) * line // size for a, b in zip(top, bottom, strict=True)) for line in range(size)]
    pixels = zlib.compress(b"".join(b"\0" + colour * size for colour in colours))
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", size, size, 8, 2, 0, 0, 0), b"IDAT" + pixels, b"IEND"]
    framed = [struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks]
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def _with_query(path, query):
    texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in query.items()}
    return f"{path}?{urllib.parse.urlencode(texts)}" if texts else path


def _serve_source(route):
    folder = ROOT / "Services/Console/Embedded"
    name = route.request.url.split("/console/", 1)[1]
    if name:
        route.fulfill(path=folder / name)
    else:
        route.fulfill(response=route.fetch(), body=(folder / "index.html").read_bytes())
