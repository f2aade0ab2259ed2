"""The peer: sends pushes with pywebpush. It reads a job as a line of JSON, and prints the CPU seconds that it took.

It is given every advantage: its connections are kept, and one VAPID token serves all pushes.
"""

import asyncio
import json
import ssl
import time
from collections.abc import Iterator
from typing import Any

import aiohttp
import requests
from py_vapid import Vapid
from pywebpush import WebPusher

Job = dict[str, Any]
TTL = 3600


def vapid_headers(job: Job) -> dict[str, str]:
    details = job["vapidDetails"]
    claims = {"sub": details["subject"], "aud": job["origin"], "exp": int(time.time()) + TTL}
    return dict(Vapid.from_string(details["privateKey"]).sign(claims))


def require_accepted(status: int) -> None:
    if status != 201:
        raise RuntimeError(f"A push was answered with {status}.")


def send_in_turn(job: Job) -> float:
    headers = vapid_headers(job)
    with requests.Session() as session:
        session.verify = job["ca"]
        session.trust_env = False
        cpu_before = time.process_time()
        for subscription in job["subscriptions"]:
            pusher = WebPusher(json.loads(subscription), requests_session=session)
            require_accepted(pusher.send(job["text"], dict(headers), ttl=TTL).status_code)
        return time.process_time() - cpu_before


async def send_together(job: Job) -> float:
    headers = vapid_headers(job)

    async def send_each(subscriptions: Iterator[str]) -> None:
        for subscription in subscriptions:
            pusher = WebPusher(json.loads(subscription), aiohttp_session=session)
            require_accepted((await pusher.send_async(job["text"], dict(headers), ttl=TTL)).status)

    connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=job["ca"]))
    async with aiohttp.ClientSession(connector=connector) as session:
        subscriptions = iter(job["subscriptions"])
        cpu_before = time.process_time()
        await asyncio.gather(*(send_each(subscriptions) for _ in range(job["inFlight"])))
        return time.process_time() - cpu_before


if __name__ == "__main__":
    given = json.loads(input())
    print(send_in_turn(given) if given["inFlight"] == 1 else asyncio.run(send_together(given)), flush=True)
