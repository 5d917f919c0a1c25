"""Sends HL7 messages to the RIS by MLLP."""

import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from worker.common.errors import DeliveryError, UndeliverableError, UnreachableError
from worker.delivery.statuses import SendFile
from worker.hl7.acknowledgements import Acknowledgement, read_acknowledgement
from worker.hl7.errors import MessageError
from worker.hl7.framing import MllpStream
from worker.settings.delivery import Address

PROBE_SECONDS = 0.3


@contextmanager
def connection(address: Address, tls: ssl.SSLContext | None, seconds: float) -> Iterator[SendFile]:
    """Connect, and yield a function that sends one message and waits for its acknowledgement."""
    with _connect(address, tls, seconds) as opened:
        yield partial(_send, MllpStream(opened), seconds)


def probe(address: Address, tls: ssl.SSLContext | None, seconds: float) -> None:
    """Raise DeliveryError unless the RIS accepts a connection and keeps it open. No message is sent."""
    # A firewall, or a TLS 1.3 server that refuses our certificate, hangs up only after the handshake.
    with _connect(address, tls, seconds) as opened, _network_errors(), suppress(TimeoutError):
        opened.settimeout(PROBE_SECONDS)
        answer = "speaks another protocol" if opened.recv(1) else "closed the connection at once"
        raise UnreachableError(f"the RIS {answer}")


def _connect(address: Address, tls: ssl.SSLContext | None, seconds: float) -> socket.socket:
    with _network_errors():
        opened = socket.create_connection((address.host, address.port), seconds)
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return tls.wrap_socket(opened, server_hostname=address.host) if tls else opened


@contextmanager
def _network_errors() -> Iterator[None]:
    try:
        yield
    except ssl.SSLError as error:
        raise UnreachableError(f"TLS with the RIS failed: {error.reason}") from None
    except TimeoutError:
        raise UnreachableError("the RIS did not answer in time") from None
    except OSError as error:
        raise UnreachableError(f"no connection to the RIS: {error.strerror}") from None
    except EOFError:
        raise UnreachableError("the RIS closed the connection without an acknowledgement") from None
    except MessageError as error:
        raise UnreachableError(f"the RIS's answer is no acknowledgement: {error}") from None


def _send(stream: MllpStream, seconds: float, path: Path, control_id: str) -> None:
    content, deadline = path.read_bytes(), time.monotonic() + seconds
    with _network_errors():
        stream.send(content, seconds)
        answer = read_acknowledgement(stream.receive(deadline - time.monotonic()))
        while answer.code == "CA":  # It has only queued the message. The application's answer follows.
            answer = read_acknowledgement(stream.receive(deadline - time.monotonic()))
    # A RIS that could not read the message cannot quote its id.
    if answer.code in {"AE", "AR", "CE", "CR"} and answer.control_id in {control_id, ""}:
        raise _refusal(answer)
    if answer.control_id != control_id:
        raise UnreachableError("the RIS acknowledged another control id")
    if answer.code != "AA":
        raise UnreachableError("the RIS answered with an unknown acknowledgement code")


def _refusal(answer: Acknowledgement) -> DeliveryError:
    """AE is about the message, so retrying rarely helps. AR is also how a RIS says that it is unavailable."""
    kind = UndeliverableError if answer.code.endswith("E") else DeliveryError
    condition = f", {answer.error} {answer.error.meaning}" if answer.error else ""
    error = kind(f"the RIS answered {answer.code}{condition}")
    error.refusal = answer.reason
    return error
