"""Made-up iPhones, and their registration."""

import hashlib
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from figures import progress
from gateway import ORDINARY_TOKEN, TOPIC
from server import MOUNT, Server, start_server

BROADCAST_CHANNEL = "scores"
OTHER_CHANNEL = "news"
PATH = "/classes/_Installation"

BATCH_SIZE = 500
SEEDING_CONNECTIONS = 2
PLACES = [
    ("en-GB", "Europe/London"),
    ("en-US", "America/New_York"),
    ("pt-BR", "America/Sao_Paulo"),
    ("de-DE", "Europe/Berlin"),
    ("ja-JP", "Asia/Tokyo"),
]


@dataclass(frozen=True)
class Device:
    """Its ids follow from its number, but are scattered as real ones are, which is what an index pays for."""

    number: int
    channel: str = BROADCAST_CHANNEL
    token_prefix: str = ORDINARY_TOKEN

    @property
    def object_id(self) -> str:
        return self._digits("object")[:12]

    @property
    def token(self) -> str:
        return self.token_prefix + self._digits("token")[len(self.token_prefix) :]

    @property
    def user(self) -> dict[str, str]:
        return {"__type": "Pointer", "className": "_User", "objectId": self._digits("user")[:10]}

    @property
    def installation(self) -> dict[str, object]:
        """What the Apple SDK saves, with the channel and the user that an app adds."""
        locale, zone = PLACES[self.number % len(PLACES)]
        return {
            "deviceType": "ios",
            "installationId": str(uuid.UUID(self._digits("installation")[:32], version=4)),
            "deviceToken": self.token,
            "timeZone": zone,
            "localeIdentifier": locale,
            "badge": 0,
            "appName": "Match Night",
            "appVersion": "412",
            "appIdentifier": TOPIC,
            "parseVersion": "6.1.1",
            "channels": {"__op": "AddUnique", "objects": [self.channel]},
            "user": self.user,
        }

    def _digits(self, purpose: str) -> str:
        return hashlib.sha256(f"{purpose} {self.number}".encode()).hexdigest()


def seed(folder: Path, count: int, device: Callable[[int], Device]) -> None:
    """Registers the devices numbered below `count`, with a server of its own so that this counts in no figure."""
    start = time.monotonic()
    batches = [range(count)[first : first + BATCH_SIZE] for first in range(0, count, BATCH_SIZE)]
    with start_server(folder) as server, ThreadPoolExecutor(SEEDING_CONNECTIONS) as pool:
        saves = pool.map(lambda numbers: save_batch(server, [device(number) for number in numbers]), batches)
        for numbers, _ in zip(batches, saves, strict=True):
            if numbers.stop * 10 // count > numbers.start * 10 // count:
                rate = numbers.stop / (time.monotonic() - start)
                progress(f"Seeded {numbers.stop:,} of {count:,} devices ({rate:,.0f} a second).")


def save_batch(server: Server, devices: list[Device]) -> None:
    requests = [{"method": "POST", "path": MOUNT + PATH, "body": device.installation} for device in devices]
    for result in server.call("POST", "/batch", {"requests": requests}).json:
        if "success" not in result:
            raise RuntimeError(f"An installation was refused: {result}")
