"""Redis, through Celery. A message says only that there may be work; losing one loses nothing."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from celery import Celery
from kombu.exceptions import KombuError
from redis.exceptions import ClusterCrossSlotError, ClusterDownError, MovedError, RedisError

from worker.common.errors import BrokerError
from worker.settings import Settings

DRAIN_TASK = "thyrad.drain"
SHARED_QUEUE = "thyrad"
MAX_WAKES = 64
SOCKET_SECONDS = 5


def queue_of(bundle_id: str) -> str:
    """Return a bundle's own queue, for pinned work whose wake-up a worker with another bundle would waste."""
    return f"{SHARED_QUEUE}.{bundle_id}"


class Broker:
    """Sends wake-up messages to the Celery workers."""

    def __init__(self, settings: Settings) -> None:
        if settings.broker_url is None:
            raise BrokerError("THYRAD_BROKER_URL is not set.")
        address = settings.broker_url.get_secret_value()
        parts = urlsplit(address)
        self._name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        self.app = Celery("thyrad", set_as_current=False)
        self.app.conf.update(
            # These two, unlike `broker_url`, do not yield to another program's CELERY_BROKER_URL.
            broker_read_url=address,
            broker_write_url=address,
            # With no timeout, a publish to a server that has vanished hangs.
            broker_transport_options={
                "socket_timeout": SOCKET_SECONDS,
                "socket_connect_timeout": SOCKET_SECONDS,
                "socket_keepalive": True,
            },
            # kombu would check no certificate. The URL's own `ssl_` options replace this.
            broker_use_ssl=parts.scheme == "rediss" and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
            task_default_queue=SHARED_QUEUE,
            task_ignore_result=True,
        )

    def __str__(self) -> str:
        return self._name

    def check(self) -> None:
        """Raise `BrokerError` unless a wake-up would get through."""
        with self._connection() as connection:
            # It moves nothing. But a replica, a full server and a cluster all refuse it, as they do Celery.
            connection.default_channel.client.rpoplpush(
                f"{SHARED_QUEUE}.probe.from", f"{SHARED_QUEUE}.probe.to"
            )

    def wake(self, wanted: int, queue: str = SHARED_QUEUE) -> None:
        """Top the queue up to this many messages, so that no backlog or outage can flood it."""
        with self._connection() as connection:
            waiting = connection.default_channel.queue_declare(queue).message_count
            for _ in range(min(wanted, MAX_WAKES) - waiting):
                self.app.send_task(
                    DRAIN_TASK, queue=queue, connection=connection, retry=False, ignore_result=True
                )

    @contextmanager
    def _connection(self) -> Iterator[Any]:
        try:
            with self.app.connection_for_write(transport_options={"max_retries": 0}) as connection:
                connection.default_channel.client.ping()
                yield connection
        except (KombuError, RedisError, OSError, ValueError) as error:
            raise BrokerError(f"Cannot reach the broker at {self}: {_explain(error)}") from None


def _explain(error: Exception) -> str:
    cause = str(error).rstrip(".")
    if isinstance(error, ClusterCrossSlotError | ClusterDownError | MovedError) or "in cluster mode" in cause:
        return "it runs in cluster mode, which Celery cannot use. Use a Redis with cluster mode disabled."
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        return f"{cause}. For a private authority, end THYRAD_BROKER_URL with ?ssl_ca_certs=/path/ca.pem."
    return f"{cause}. Check that Redis is running, and THYRAD_BROKER_URL."
