#!/usr/bin/env python3
"""A webhook receiver to start from. It needs only Python's standard library.

    WEBHOOK_KEY=secret Deploy/example-receiver.py 8700

Register http://127.0.0.1:8700/ for any of the hooks in HANDLERS; docs/webhooks.md shows how.
"""

import hmac
import json
import os
import sys
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Call = dict[str, Any]

KEY = os.environ["WEBHOOK_KEY"].encode()
# A real receiver keeps these in its database.
seen_deliveries: set[str] = set()


class RefusalError(Exception):
    """Its text reaches the caller with code 141."""


def before_saving_installation(call: Call) -> Call:
    installation: Call = call["object"]
    tier = call.get("original", {}).get("tier", "free")
    if installation.setdefault("tier", tier) != tier and not call["master"]:
        raise RefusalError("Only the server can change the tier.")
    return installation


def before_saving_config(call: Call) -> None:
    if not call["object"]["message"]:
        raise RefusalError("Say in message why the config changes.")


def after_push(call: Call) -> None:
    report = call["report"]
    print(f"Push {report['objectId']} is {report['state']}: {report['sent']} sent.", flush=True)


def greet(call: Call) -> str:
    return f"Hello, {call['params'].get('name', 'world')}!"


HANDLERS: dict[str, Callable[[Call], object]] = {
    "_Installation.beforeSave": before_saving_installation,
    "@Config.beforeSave": before_saving_config,
    "_PushStatus.afterSave": after_push,
    "greet": greet,
}


def answer(call: Call) -> Call:
    name = call.get("functionName") or f"{call['object']['className']}.{call['triggerName']}"
    if name not in HANDLERS:
        return {"error": f"There is no handler for {name}."}
    try:
        return {"success": HANDLERS[name](call)}
    except RefusalError as refusal:
        return {"error": str(refusal)}


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        if not hmac.compare_digest(self.headers.get("X-Parse-Webhook-Key", "").encode(), KEY):
            self.send_error(403)
            return
        call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        # A stored call can come more than once, always with the same id.
        delivery = self.headers.get("X-Belfry-Delivery")
        body = json.dumps({} if delivery in seen_deliveries else answer(call)).encode()
        if delivery:
            seen_deliveries.add(delivery)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Receiver)
    print(f"Listening at http://127.0.0.1:{server.server_port}/", flush=True)
    server.serve_forever()
