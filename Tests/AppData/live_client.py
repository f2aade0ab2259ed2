"""A WebSocket client for live queries, small enough that a test can also make it misbehave."""

import base64
import hashlib
import json
import secrets
import socket
import time
from urllib.parse import urlsplit

from deployment import APP_ID

CONTINUATION, TEXT, BINARY, CLOSE, PING, PONG = 0, 1, 2, 8, 9, 10
ACCEPT_SUFFIX = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
# No test gives a subscription this id.
UNUSED_REQUEST_ID = 2_000_000_000


class Refused(Exception):
    """The server has answered the handshake with another status than 101."""

    def __init__(self, status, body):
        super().__init__(status, body)
        self.status = status
        self.body = body


class Closed(Exception):
    """The socket has ended. `code` is that of the closing frame, or None if there was none."""

    def __init__(self, code=None):
        super().__init__(code)
        self.code = code


class LiveClient:
    """One socket. Pings are answered only while a message is being waited for."""

    def __init__(self, url, headers=None, timeout=30):
        address = urlsplit(url)
        self.socket = socket.create_connection((address.hostname, address.port), timeout=timeout)
        self.input = self.socket.makefile("rb")
        self.last_class = None
        try:
            self._shake_hands(address, headers or {})
        except Exception:
            self.close()
            raise

    def _shake_hands(self, address, headers):
        key = base64.b64encode(secrets.token_bytes(16)).decode()
        usual = {
            "Host": address.netloc,
            "Upgrade": "websocket",
            "Connection": "Upgrade",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": key,
        }
        lines = "".join(f"{name}: {value}\r\n" for name, value in (usual | headers).items())
        self.socket.sendall(f"GET {address.path or '/'} HTTP/1.1\r\n{lines}\r\n".encode())
        status = int(self.input.readline().split()[1])
        reply = {}
        while line := self.input.readline().decode().strip():
            name, value = line.split(":", 1)
            reply[name.lower()] = value.strip()
        if status != 101:
            raise Refused(status, json.loads(self.input.read(int(reply["content-length"]))))
        expected = base64.b64encode(hashlib.sha1((key + ACCEPT_SUFFIX).encode()).digest()).decode()
        assert reply["sec-websocket-accept"] == expected

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.input.close()
        self.socket.close()

    def write_frame(self, opcode, data=b"", final=True):
        size = len(data)
        if size < 126:
            length = bytes([0x80 | size])
        elif size < 1 << 16:
            length = bytes([0x80 | 126]) + size.to_bytes(2)
        else:
            length = bytes([0x80 | 127]) + size.to_bytes(8)
        mask = secrets.token_bytes(4)
        masked = bytes(byte ^ mask[place % 4] for place, byte in enumerate(data))
        self.socket.sendall(bytes([(0x80 if final else 0) | opcode]) + length + mask + masked)

    def read_frame(self):
        """Returns the opcode and the data. Belfry never splits a message into several frames."""
        first, size = self._read(2)
        assert first & 0x80
        if size >= 126:
            size = int.from_bytes(self._read(2 if size == 126 else 8))
        return first & 0x0F, self._read(size)

    def _read(self, count):
        try:
            data = self.input.read(count)
        except ConnectionResetError:
            raise Closed() from None
        if len(data) < count:
            raise Closed()
        return data

    def send(self, **message):
        self.write_frame(TEXT, json.dumps(message).encode())

    def receive(self):
        """Returns the next message, or raises Closed. Pings alone do not keep it waiting past the socket's timeout."""
        deadline = time.monotonic() + self.socket.gettimeout()
        while time.monotonic() < deadline:
            opcode, data = self.read_frame()
            if opcode == TEXT:
                return json.loads(data)
            if opcode == CLOSE:
                raise Closed(int.from_bytes(data[:2]) if data else None)
            if opcode == PING:
                self.write_frame(PONG, data)
        raise TimeoutError("No message has come.")

    def ask(self, **message):
        self.send(**message)
        return self.receive()

    def connect(self, **fields):
        reply = self.ask(op="connect", applicationId=APP_ID, **fields)
        assert reply["op"] == "connected", reply
        return self

    def subscribe(self, query, request_id=1, **fields):
        reply = self.ask(op="subscribe", requestId=request_id, query=query, **fields)
        assert (reply["op"], reply["requestId"]) == ("subscribed", request_id), reply
        self.last_class = query["className"]
        return self

    def drain(self):
        """Returns the messages about all the writes that have been acknowledged so far.

        Belfry answers a `subscribe` only after those, so this subscribes once more, to no row of the class that was
        last subscribed to. If that is refused, as it is after a logout, later messages may still be on their way.
        """
        query = {"className": self.last_class, "where": {"objectId": {"$in": []}}}
        self.send(op="subscribe", requestId=UNUSED_REQUEST_ID, query=query)
        messages = []
        while (message := self.receive()).get("requestId") != UNUSED_REQUEST_ID:
            messages.append(message)
        if message["op"] == "subscribed":
            self.send(op="unsubscribe", requestId=UNUSED_REQUEST_ID)
            while (message := self.receive()).get("requestId") != UNUSED_REQUEST_ID:
                messages.append(message)
        return messages

    def wait_until_closed(self):
        """Reads past any messages, and returns the code of the closing frame, if there is one."""
        try:
            while True:
                self.receive()
        except Closed as closed:
            return closed.code
