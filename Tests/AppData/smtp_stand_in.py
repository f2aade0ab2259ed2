"""A mail server on loopback that keeps what it is sent. It offers no TLS."""

import base64
import email
import email.policy
import re
import threading
from dataclasses import dataclass
from socketserver import StreamRequestHandler, ThreadingTCPServer

from polling import wait_for


@dataclass(frozen=True)
class Mail:
    sender: str
    recipients: list[str]
    raw: bytes

    @property
    def message(self):
        return email.message_from_bytes(self.raw, policy=email.policy.default)

    @property
    def link(self):
        return re.search(r"https?://\S+", self.message.get_content())[0]


class SMTPStandIn(ThreadingTCPServer):
    """Use it in a `with`, and give Belfry `mail=stand_in.setting`."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Conversation)
        self.port = self.server_address[1]
        self.url = f"smtp://127.0.0.1:{self.port}"
        self.setting = {"url": self.url, "from": "no-reply@example.com"}
        self.mails = []
        # Each log-in, as (user, password).
        self.logins = []
        # Replies for the next recipients, in place of taking them.
        self.refusals = []
        # While it is clear, the server does not greet.
        self.is_answering = threading.Event()
        self.is_answering.set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def server_close(self):
        self.is_answering.set()
        self.shutdown()
        super().server_close()

    def sent_to(self, address):
        return [mail for mail in self.mails if address in mail.recipients]

    def wait_for_mail(self, address, number=1):
        """Returns that mail among those to the address, counting from 1."""
        return wait_for(f"mail to {address}", lambda: self.sent_to(address)[number - 1 :], timeout=30, interval=0.01)[0]


class Conversation(StreamRequestHandler):
    def handle(self):
        self.server.is_answering.wait()
        self.sender = ""
        self.recipients = []
        self.reply("220 stand-in")
        while line := self.rfile.readline().decode().rstrip("\r\n"):
            self.reply(self.answer(line))

    def reply(self, text):
        self.wfile.write(f"{text}\r\n".encode())

    def answer(self, line):
        command = line[:4].upper()
        if command == "EHLO":
            return "250-stand-in\r\n250-SMTPUTF8\r\n250 AUTH PLAIN"
        if command == "AUTH":
            self.reply("334 ")
            _, user, password = base64.b64decode(self.rfile.readline()).decode().split("\0")
            self.server.logins.append((user, password))
            return "535 Refused" if password == "wrong" else "235 Welcome"
        if command == "MAIL":
            self.sender = re.search("<(.*)>", line)[1]
        elif command == "RCPT":
            if self.server.refusals:
                return self.server.refusals.pop(0)
            self.recipients.append(re.search("<(.*)>", line)[1])
        elif command == "DATA":
            self.reply("354 Go on")
            lines = list(iter(lambda: self.rfile.readline() or b".\r\n", b".\r\n"))
            self.server.mails.append(Mail(self.sender, self.recipients, b"".join(lines)))
        elif command == "QUIT":
            return "221 Bye"
        elif command != "NOOP":
            return "502 Not implemented"
        return "250 OK"
