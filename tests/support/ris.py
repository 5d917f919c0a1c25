"""A RIS made of other people's code: python-hl7 frames and parses its messages, and hl7apy validates them."""

import asyncio
import itertools
import socket
import threading
from contextlib import suppress
from typing import NamedTuple

import hl7
import pytest
from hl7.client import MLLPClient
from hl7.mllp import start_hl7_server
from hl7apy.consts import VALIDATION_LEVEL
from hl7apy.parser import parse_message

from tests.support.servers import free_port

LOOPBACK = "127.0.0.1"
ADT_SENDER = f"RIS:GENERAL@{LOOPBACK}"
"""What THYRAD_HL7_SENDERS must list for `adt` messages."""
SILENCE, CLOSE = "silence", "close"
"""Answers that are none. The RIS has stored the message."""

_control_ids = itertools.count(1)


def validate(content):
    """Raise unless hl7apy's strict mode finds the message to be valid HL7 2.5.1."""
    parsed = parse_message(content.decode(), validation_level=VALIDATION_LEVEL.STRICT, find_groups=True)
    assert parsed.validate()


class Report(NamedTuple):
    content: bytes
    message: hl7.Message
    stored: bool

    def field(self, name, number):
        """As it was sent, with its delimiters and escapes."""
        segment = self.message.segment(name)
        return str(segment[number]) if number < len(segment) else ""

    @property
    def control_id(self):
        return self.field("MSH", 10)

    @property
    def status(self):
        return self.field("OBR", 25)

    @property
    def observations(self):
        """Each OBX's value as text, by its code."""
        return {
            self.message.unescape(str(obx[3][0][0])): "\n".join(
                self.message.unescape(str(line)) for line in obx[5]
            )
            for obx in self.message.segments("OBX")
        }

    @property
    def study_uid(self):
        return self.observations["113014"]

    @property
    def text(self):
        """With the lines that were wrapped at a space joined again."""
        return self.observations["18748-4"].replace(" \n", " ")


def acknowledgement(report, code="AA", *more):
    return "\r".join([str(report.message.create_ack(code)).rstrip("\r"), *more]).encode()


class Ris:
    def __init__(self):
        self.port = free_port()
        self.url = f"mllp://{LOOPBACK}:{self.port}"
        self.answer = acknowledgement
        """Given a report, returns bytes, a list of them, SILENCE or CLOSE. It may block."""
        self.offers = []
        self._thread = None

    def start(self, tls=None):
        listening = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=(self._serve(tls, listening),), daemon=True)
        self._thread.start()
        assert listening.wait(90)

    def stop(self):
        if self._thread:
            self._loop.call_soon_threadsafe(self._stopping.set)
            self._thread.join()
        self._thread = None

    @property
    def reports(self):
        """Those that it stored, in order. As a real RIS does, it ignores a control id that it has."""
        return list({offer.control_id: offer for offer in self.offers if offer.stored}.values())

    def validate(self):
        for content in {offer.content for offer in self.offers}:
            validate(content)

    async def _serve(self, tls, listening):
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        server = await start_hl7_server(self._converse, LOOPBACK, self.port, limit=1 << 26, ssl=tls)
        listening.set()
        await self._stopping.wait()
        server.close()

    async def _converse(self, reader, writer):
        with suppress(asyncio.IncompleteReadError, OSError, asyncio.CancelledError):
            while True:
                content = await reader.readblock()
                report = Report(content, hl7.parse(content.decode()), stored=True)
                place = len(self.offers)
                self.offers.append(report)
                answer = await asyncio.to_thread(self.answer, report)
                if answer == CLOSE:
                    break
                for block in [] if answer == SILENCE else answer if isinstance(answer, list) else [answer]:
                    if b"MSA|AE" in block or b"MSA|AR" in block:
                        self.offers[place] = report._replace(stored=False)
                    writer.writeblock(block)
        writer.close()


@pytest.fixture
def ris():
    """When the test ends, every message that it was sent must be valid."""
    ris = Ris()
    ris.start()
    yield ris
    ris.stop()
    ris.validate()


def adt(event, *segments, sender="RIS|GENERAL", character_set="UNICODE UTF-8", control_id=None):
    """A message with these segments, such as `PID|1||B^^^GENERAL||Doe^Jane` and `MRG|A^^^GENERAL`."""
    control_id = control_id or f"M{next(_control_ids)}"
    header = (
        f"MSH|^~\\&|{sender}|THYRAD||20240501120000||ADT^{event}|{control_id}|P|2.5.1||||||{character_set}"
    )
    return "".join(f"{segment}\r" for segment in (header, "EVN||20240501120000", *segments))


def merge_message(old_id, new_id, issuer, name="Doe^Jane"):
    return adt("A40^ADT_A39", f"PID|1||{new_id}^^^{issuer}^MR||{name}", f"MRG|{old_id}^^^{issuer}^MR")


def send_adt(port, message, *, tls=None):
    """Send text or bytes with python-hl7's client, and return the parsed acknowledgement."""
    with MLLPClient(LOOPBACK, port) as client:
        client.socket.settimeout(90)
        if tls:
            client.socket = tls.wrap_socket(client.socket, server_hostname=LOOPBACK)
        return parse_answer(client.send_message(message if isinstance(message, bytes) else message.encode()))


def send_raw(port, content):
    """Send bytes with no framing. Return all that comes back before the listener hangs up."""
    with socket.create_connection((LOOPBACK, port), 90) as connection, connection.makefile("rb") as stream:
        connection.sendall(content)
        return stream.read()


def parse_answer(frame):
    if not (frame.startswith(b"\x0b") and frame.endswith(b"\x1c\r")):
        raise ConnectionError("no acknowledgement")
    return hl7.parse(frame[1:-2].decode("latin-1"))


def code_of(answer):
    return str(answer.segment("MSA")[1])
