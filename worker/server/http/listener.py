"""The HTTP listener, which runs the application in a thread."""

import math
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from worker.common.listener import Listener
from worker.common.sockets import listen_on
from worker.common.timeouts import DRAIN_SECONDS, SILENCE_SECONDS
from worker.settings import Settings

MAX_CONNECTIONS = 512
READ_TIMEOUT_SECONDS = SILENCE_SECONDS + 5
"""Longer than the routes' own timeout, so that a route can answer a silent sender first."""


class HttpListener:
    """Runs uvicorn on the HTTP port, which is bound on construction."""

    def __init__(self, settings: Settings, application: FastAPI, tls: ssl.SSLContext | None) -> None:
        listening = listen_on(settings.host, settings.http_port, "Check THYRAD_HTTP_PORT and THYRAD_HOST.")
        self._socket = Listener(listening, "http", MAX_CONNECTIONS)
        config = uvicorn.Config(
            _with_deadlines(application, self._socket),
            loop="asyncio",  # uvloop would accept without calling the listener.
            ssl_context_factory=(lambda *_: tls) if tls else None,
            log_config=None,
            access_log=False,  # Paths hold study UIDs.
            server_header=False,
            proxy_headers=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
        config.load()
        self._server = _Server(config, self._socket)

    def stop(self) -> None:
        """Stop accepting requests. Those in progress get some time to finish."""
        self._server.should_exit = True

    @contextmanager
    def listening(self) -> Iterator[int]:
        """Serve until the block ends, and yield the port."""
        thread = threading.Thread(target=self._server.run, args=([self._socket],), name="http")
        port = self._socket.getsockname()[1]
        thread.start()
        try:
            yield port
        finally:
            self.stop()
            thread.join()


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, listener: Listener) -> None:
        super().__init__(config)
        self._listener = listener

    async def on_tick(self, counter: int) -> bool:
        self._listener.expire()
        return await super().on_tick(counter)


def _with_deadlines(application: ASGIApp, listener: Listener) -> ASGIApp:
    """Wrap an application so that a connection times out only while thyrad is waiting for the client."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        peer, more_body = tuple(scope["client"] or ()), True

        async def receive_in_time() -> Message:
            nonlocal more_body
            listener.wait_for(peer, READ_TIMEOUT_SECONDS if more_body else math.inf)
            message = await receive()
            more_body = message.get("more_body", False)
            listener.wait_for(peer, math.inf)
            return message

        listener.wait_for(peer, math.inf)
        try:
            await application(scope, receive_in_time, send)
        finally:
            listener.wait_for(peer, READ_TIMEOUT_SECONDS)  # To read the answer, and to ask again.

    return serve
