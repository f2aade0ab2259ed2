"""A web site on an origin of its own that uses Belfry's script, and a visitor to it in the full Chromium."""

import json
import os
import shutil
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness import FROM_SOURCE, ROOT, png
from polling import wait_for

PAGE = """<!doctype html>
<title>Harbour</title>
<script src="/push-service.js"></script>
<button id="notify">Notify me</button>
<script type="module">
  import { BelfryPush } from "SCRIPTS/web.js";
  const push = new BelfryPush({ appId: "dev", serverURL: SERVER_URL });
  document.querySelector("#notify").onclick = () => push.subscribe({ channels: ["web-news"] });
  Object.assign(window, { BelfryPush, push });
</script>"""
WORKER = 'importScripts("/push-service.js", "SCRIPTS/web-worker.js");'
# It has names that Belfry's script has too, and notifications of its own.
OWN_WORKER = f"""const worker = "the site's";
{WORKER}
function show() {{ return registration.showNotification("The site's own"); }}
addEventListener("notificationclick", (event) => self.clicked = event.notification.title);"""


class Site(ThreadingHTTPServer):
    """`subscription` is the one that push-service.js gives the browser."""

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), SiteHandler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.belfry = server
        self.subscription = None
        scripts = "/source" if FROM_SOURCE else f"{server.url}/push"
        server_url = json.dumps(server.url) if FROM_SOURCE else "undefined"
        self.page = PAGE.replace("SCRIPTS", scripts).replace("SERVER_URL", server_url)
        self.scripts = {
            "/belfry-worker.js": WORKER.replace("SCRIPTS", scripts),
            "/own-worker.js": OWN_WORKER.replace("SCRIPTS", scripts),
            "/empty-worker.js": "",
            "/push-service.js": (Path(__file__).parent / "push-service.js").read_text(),
            **{f"/source/{file.name}": file.read_text() for file in (ROOT / "Services/Push/Embedded").iterdir()},
        }
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def subscribe(self, key):
        self.subscription = {**self.belfry.web_subscription(uuid.uuid4().hex), "expirationTime": None, "key": key}

    def close(self):
        self.shutdown()
        self.server_close()


class SiteHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/subscription":
            self._reply("application/json", json.dumps(self.server.subscription).encode())
        elif self.path in self.server.scripts:
            self._reply("text/javascript", self.server.scripts[self.path].encode())
        elif self.path.endswith(".js"):
            self.send_error(404)
        elif self.path.endswith(".png"):
            self._reply("image/png", png((0, 0, 0), (9, 9, 9)))
        else:
            self._reply("text/html", self.server.page.encode())

    def do_POST(self):
        key = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.server.subscription:
            self.server.subscribe(key)
        self._reply("text/plain", b"", 200 if self.server.subscription["key"] == key else 409)

    def do_DELETE(self):
        self.server.subscription = None
        self._reply("text/plain", b"")

    def _reply(self, content_type, body, status=200):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def launch_on_desktop(playwright, profile, desktop):
    """The headless shell shows no notifications. This Chromium can resolve no name, so it reaches only loopback."""
    return playwright.chromium.launch_persistent_context(
        profile,
        executable_path=shutil.which("chromium"),
        env={**os.environ, "DBUS_SESSION_BUS_ADDRESS": desktop.address},
        args=["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    )


class Visitor:
    """A tab on the site, which has been allowed to notify."""

    def __init__(self, context, desktop, site):
        self.context = context
        self.desktop = desktop
        self.site = site
        self.page = context.new_page()
        self.devtools = context.new_cdp_session(self.page)
        self.registrations = {}
        self.devtools.on("ServiceWorker.workerRegistrationUpdated", self._note_registrations)
        self.devtools.send("ServiceWorker.enable")
        self.set_permission("granted")
        self.page.goto(site.origin)

    def set_permission(self, setting):
        permission = {"permission": {"name": "notifications"}, "setting": setting, "origin": self.site.origin}
        self.devtools.send("Browser.setPermission", permission)

    def configure(self, **options):
        """Gives the page a `push` with these options."""
        options = {"appId": "dev", "serverURL": self.site.belfry.url, **options}
        self.page.evaluate("options => { window.push = new BelfryPush(options) }", options)

    def call(self, method, **changes):
        return self.page.evaluate("([method, changes]) => push[method](changes)", [method, changes])

    def error_of(self, method, **changes):
        script = """([method, changes]) => push[method](changes).then(
            () => null, ({name, reason, code, message}) => ({name, reason, code, message}))"""
        return self.page.evaluate(script, [method, changes])

    def wait_for(self, what, check):
        """Playwright learns of new tabs and workers only while it is being called."""
        return wait_for(what, lambda: self.page.wait_for_timeout(1) or check())

    def deliver(self, text):
        """Hands the worker a push, as the browser does once it has decrypted one."""
        registration = self.wait_for("the worker's registration", lambda: next(iter(self.registrations), None))
        message = {"origin": self.site.origin, "registrationId": registration, "data": text}
        self.devtools.send("ServiceWorker.deliverPushMessage", message)

    def banners(self):
        return [one for one in self.desktop.banners.values() if f":{self.site.server_port}\n" in f"{one.text}\n"]

    def banner(self, text):
        def find():
            return next((one for one in self.banners() if text in one.title or text in one.text), None)

        return self.wait_for(f"a notification with {text!r}", find)

    def notifications(self):
        return self.page.evaluate("""async () => {
            const [registration] = await navigator.serviceWorker.getRegistrations();
            const shown = await registration.getNotifications();
            return shown.map(({title, body, image, icon, renotify}) => ({title, body, image, icon, renotify}));
        }""")

    def worker(self):
        def find():
            return [one for one in self.context.service_workers if one.url.startswith(f"{self.site.origin}/")]

        return self.wait_for("the worker", find)[-1]

    def tabs(self):
        """The path of each tab that shows the site."""
        urls = [page.url for page in self.context.pages if page.url.startswith(f"{self.site.origin}/")]
        return sorted(url.removeprefix(self.site.origin) for url in urls)

    def leave(self):
        """A later site may get the same port, and so the same origin."""
        self.devtools.send("Storage.clearDataForOrigin", {"origin": self.site.origin, "storageTypes": "all"})
        self.desktop.banners = {}
        for page in self.context.pages[1:]:
            page.close()

    def _note_registrations(self, event):
        for one in event["registrations"]:
            if one["scopeURL"].startswith(f"{self.site.origin}/") and not one["isDeleted"]:
                self.registrations[one["registrationId"]] = one
