"""A stand-in for a Linux desktop's notification area, through which a test sees and clicks what Chromium shows.

Chromium hands its notifications to the desktop over D-Bus. A click that comes back that way is a real one to the
browser, so the service worker may open and focus windows, which it may not for an event that a script has made.
"""

import subprocess
import threading
from contextlib import suppress
from dataclasses import dataclass

from jeepney import DBusAddress, HeaderFields, MessageType, new_method_return, new_signal
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection

SERVICE = "org.freedesktop.Notifications"
SENDER = DBusAddress("/org/freedesktop/Notifications", interface=SERVICE)
BUS_SETTINGS = """<busconfig>
  <listen>unix:tmpdir=/tmp</listen>
  <policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy>
</busconfig>"""


@dataclass
class Banner:
    id: int
    title: str
    # Chromium puts the site's address before the push's text.
    text: str


class Desktop:
    """`address` is that of its own bus. `banners` are the notifications on the screen, by their ids."""

    def __init__(self, folder):
        settings = folder / "bus.conf"
        settings.write_text(BUS_SETTINGS)
        command = ["dbus-daemon", "--config-file", settings, "--print-address", "--nofork"]
        self.bus = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.address = self.bus.stdout.readline().strip()
        self.banners = {}
        self.last_id = 0
        self.sending = threading.Lock()
        self.connection = open_dbus_connection(self.address)
        self.connection.send_and_get_reply(message_bus.RequestName(SERVICE))
        self.thread = threading.Thread(target=self._serve, daemon=True)
        self.thread.start()

    def click(self, banner):
        self._send(new_signal(SENDER, "ActionInvoked", "us", (banner.id, "default")))

    def close(self):
        self.bus.terminate()
        self.bus.communicate()
        self.thread.join()
        self.connection.close()

    def _serve(self):
        # The connection breaks when the bus is stopped.
        with suppress(OSError):
            while True:
                call = self.connection.receive()
                if call.header.message_type == MessageType.method_call:
                    self._send(
                        new_method_return(call, *self._answer(call.header.fields[HeaderFields.member], call.body))
                    )

    def _answer(self, method, arguments):
        """Returns the reply's signature and values."""
        if method == "GetCapabilities":
            return "as", (["actions", "body"],)
        if method == "GetServerInformation":
            return "ssss", ("Desktop", "Tests", "1", "1.2")
        if method == "Notify":
            _, replaced_id, _, title, text, *_ = arguments
            self.last_id += 1
            banner = Banner(replaced_id or self.last_id, title, text)
            self.banners = {**self.banners, banner.id: banner}
            return "u", (banner.id,)
        if method == "CloseNotification":
            self.banners = {key: banner for key, banner in self.banners.items() if key != arguments[0]}
        return None, ()

    def _send(self, message):
        with self.sending:
            self.connection.send(message)
