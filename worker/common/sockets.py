"""The ports that a command listens on."""

import os
import socket
from ipaddress import IPv4Address, IPv6Address

from worker.common.errors import ListenError

BACKLOG = 2048
"""Callers that overflow it wait a second or more to try again."""


def listen_on(host: IPv4Address | IPv6Address, port: int, remedy: str) -> socket.socket:
    """Open a listening TCP socket, or raise `ListenError` with the cause and `remedy`."""
    family = socket.AF_INET6 if host.version == 6 else socket.AF_INET
    everywhere = family == socket.AF_INET6 and host.is_unspecified
    try:
        listener = socket.create_server(
            (str(host), port), family=family, backlog=BACKLOG, dualstack_ipv6=everywhere
        )
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise ListenError(f"Cannot listen on port {port} of {host}: {cause}. {remedy}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # Each connection inherits it.
    return listener
