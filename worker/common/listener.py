"""A listening socket that silent peers cannot use up.

Every connection has a deadline while its peer is expected to speak. At the limit, the one that is nearest to
its deadline is dropped. A server that is given this socket only has to move deadlines and call `expire`.
"""

import errno
import math
import resource
import socket
import ssl
import time
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any

import structlog

GREETING_SECONDS = 10
"""The time allowed for a TLS handshake and the first request."""
LOG_SECONDS = 60
EXHAUSTED_PAUSE_SECONDS = 0.05

Peer = tuple[Any, ...]

log = structlog.get_logger()


@dataclass
class _Connection:
    socket: socket.socket
    deadline: float


class Listener(socket.socket):
    def __init__(self, listening: socket.socket, name: str, max_connections: int) -> None:
        """Take over `listening`. However many are asked for, half of the process's open files stay free."""
        super().__init__(fileno=listening.detach())
        self._name = name
        files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._max_connections = min(max_connections, files // 2) if files > 0 else max_connections
        self._connections: dict[Peer, _Connection] = {}
        self._log_at = -math.inf

    def accept(self) -> tuple[socket.socket, Any]:
        """Accept a connection.

        After dropping one to make room, raise `BlockingIOError`, so that the server can close it first.
        """
        if self._is_full() and self._drop_idlest("too many connections are open"):
            raise BlockingIOError
        try:
            connection, address = super().accept()
        except OSError as error:
            if error.errno not in {errno.EMFILE, errno.ENFILE}:
                raise
            if not self._drop_idlest("the process has no open files left"):
                time.sleep(EXHAUSTED_PAUSE_SECONDS)
            raise BlockingIOError from None
        if self._is_full():  # Every connection is busy.
            connection.close()
            raise BlockingIOError
        self._connections[address[:2]] = _Connection(connection, time.monotonic() + GREETING_SECONDS)
        return connection, address

    def wait_for(self, peer: Peer, seconds: float) -> None:
        """Set how long a peer has from now on. With `math.inf`, its connection is never dropped."""
        if connection := self._connections.get(peer[:2]):
            connection.deadline = time.monotonic() + seconds

    def secure(self, peer: Peer, connection: socket.socket, tls: ssl.SSLContext) -> ssl.SSLSocket:
        """Start TLS on a connection, and return the socket that replaces it. Close it if that fails."""
        secured = tls.wrap_socket(connection, True, do_handshake_on_connect=False)
        self._connections[peer[:2]] = _Connection(secured, time.monotonic() + GREETING_SECONDS)
        try:
            secured.do_handshake()
        except OSError:
            secured.close()
            raise
        return secured

    def drop_all(self) -> None:
        """Hang up on every peer."""
        for connection in self._connections.copy().values():
            hang_up(connection.socket)

    def expire(self) -> None:
        """Hang up on the peers whose time is over. Call it often, from the thread that accepts."""
        self._forget_closed()
        for peer, connection in self._connections.copy().items():
            if connection.deadline < time.monotonic():
                self._drop(peer)

    def _is_full(self) -> bool:
        if len(self._connections) >= self._max_connections:
            self._forget_closed()
        return len(self._connections) >= self._max_connections

    def _forget_closed(self) -> None:
        for peer, connection in self._connections.copy().items():
            if connection.socket.fileno() < 0 and self._connections[peer] is connection:
                del self._connections[peer]

    def _drop_idlest(self, cause: str) -> bool:
        if time.monotonic() > self._log_at:
            log.warning("connections_dropped", listener=self._name, cause=cause, open=len(self._connections))
            self._log_at = time.monotonic() + LOG_SECONDS
        deadlines = {peer: connection.deadline for peer, connection in self._connections.copy().items()}
        idlest = min(deadlines, key=deadlines.__getitem__, default=None)
        if idlest is None or deadlines[idlest] == math.inf:
            return False
        self._drop(idlest)
        return True

    def _drop(self, peer: Peer) -> None:
        hang_up(self._connections.pop(peer).socket)


def peer_address(peer: Peer) -> str:
    """Return a peer's IP address. On a dual-stack socket, an IPv4 peer's is unwrapped."""
    address = ip_address(peer[0])
    return str(getattr(address, "ipv4_mapped", None) or address)


def hang_up(connection: socket.socket) -> None:
    """End a connection from any thread, beneath any TLS. Whoever reads from it then closes it."""
    with suppress(OSError):
        socket.socket.shutdown(connection, socket.SHUT_RDWR)
