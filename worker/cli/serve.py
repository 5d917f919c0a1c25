"""`thyrad serve`."""

from contextlib import nullcontext

import structlog

from worker.cli.options import start
from worker.common.processes import StopSignal
from worker.jobs.local_pool import LocalPool
from worker.server.access import check_access
from worker.server.monitoring.process import monitored


def serve() -> None:
    """Receive studies by C-STORE and STOW-RS, serve the web page, and send the results on, until stopped.

    It listens on loopback unless THYRAD_HOST says otherwise. Without THYRAD_BROKER_URL it is a worker too.
    On SIGTERM or Ctrl-C it lets the current transfers and batches finish.
    """
    settings = start("info")
    check_access(settings)
    if settings.report_template:
        from worker.review.report.samples import check_template  # noqa: PLC0415 - slow to import

        check_template(settings.report_template)
    with (
        monitored(settings, "serve"),
        StopSignal() as stop,
        nullcontext() if settings.broker_url else LocalPool(settings) as pool,
    ):
        from worker.cli import serve_loop  # noqa: PLC0415 - slow, so done while the bundle loads

        if pool:
            serve_loop.serve_and_work(settings, stop, pool)
        else:
            serve_loop.serve_for_workers(settings, stop)
    structlog.get_logger().info("serve_stopped")
