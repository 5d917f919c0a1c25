"""`thyrad status`: the queue, the workers and the failures."""

import json
from dataclasses import asdict

import typer
from rich.table import Column, Table

from worker.cli.options import AsJson, start
from worker.cli.terminal import console, table
from worker.common.errors import BrokerError
from worker.common.plurals import counted
from worker.results.overview import Outbox, Overview, read_overview
from worker.settings import Settings
from worker.store.schema import open_database


def status(as_json: AsJson = False) -> None:
    """Show the queue, the workers, the outbox, failures and held studies."""
    settings = start()
    with open_database(settings) as database, database.reading() as connection:
        overview = read_overview(connection, settings.lease_seconds)
    broker, problem = _broker(settings)
    if as_json:
        servers = {"database": str(database), "broker": broker, "broker_problem": problem}
        typer.echo(json.dumps(servers | asdict(overview)))
    else:
        _show(overview, str(database), problem or broker or "none: workers watch the database")


def _broker(settings: Settings) -> tuple[str | None, str | None]:
    if not settings.broker_url:
        return None, None
    from worker.jobs.broker import Broker  # noqa: PLC0415 - Celery is slow to import

    broker = Broker(settings)
    try:
        broker.check()
    except BrokerError as error:
        return str(broker), str(error)
    return str(broker), None


def _show(overview: Overview, database: str, broker: str) -> None:
    queue = overview.queue
    backlog = f"{counted(queue.waiting, 'image')} waiting, {queue.in_progress:,} in progress"
    if queue.retrying:
        backlog += f", {queue.retrying:,} retrying after a crash"
    if queue.oldest_seconds is not None:
        backlog += f"; the oldest came {queue.oldest_seconds:,} s ago"
    facts = Table.grid(Column(style="bold"), Column(overflow="fold"), padding=(0, 2))
    facts.add_row("Database", database)
    facts.add_row("Broker", broker)
    facts.add_row("Workers", str(len(overview.workers) or "none; start one with `thyrad worker`"))
    facts.add_row("Queue", backlog)
    facts.add_row("Studies", _format_counts(overview.studies))
    facts.add_row("Failed images", _format_counts(overview.failed_images))
    if overview.outbox.destination or not overview.ris_outbox.destination:
        facts.add_row("Destination", _destination(overview.outbox))
    if overview.outbox.destination:
        facts.add_row("Reports", _reports(overview.outbox))
    if (priors := overview.priors).waiting or priors.failed:
        counts = _format_counts({"waiting": priors.waiting, "failed": priors.failed})
        facts.add_row("Prior requests", "; ".join([counts, *priors.causes]))
    if overview.ris_outbox.destination:
        facts.add_row("RIS", _destination(overview.ris_outbox))
        facts.add_row("Reports", _reports(overview.ris_outbox))
    out = console()
    out.print(facts)
    if overview.workers:
        workers = table("Worker", "Bundle", "Backend", "Processes", "Seen")
        for worker in overview.workers:
            workers.add_row(
                worker.id,
                worker.bundle,
                worker.backend,
                str(worker.processes),
                f"{worker.seen_seconds_ago} s ago",
            )
        out.print("", workers)
    if overview.held:
        held = table("Held study", "Reasons")
        for study_uid, reasons in overview.held.items():
            held.add_row(study_uid, ", ".join(reasons))
        out.print(
            "", held, "See them with `thyrad results --status held`; settle each with `thyrad resolve`."
        )
    if overview.alerts:
        alerts = table("Study to check", "Alert")
        for study_uid, alert in overview.alerts.items():
            alerts.add_row(study_uid, alert)
        out.print("", alerts, "Signing clears an alert, and so does `thyrad resolve UID --keep first`.")
    troubles = table("Reports", "To", "State", "Cause", "Such as study")
    for channel, outbox in overview.outboxes.items():
        for trouble in outbox.troubles:
            count = f"{trouble.deliveries:,}"
            troubles.add_row(count, channel.name, trouble.state, trouble.cause, trouble.study_uid)
    if troubles.row_count:
        out.print("", troubles)
    if troubles.row_count or overview.failed_images or priors.failed:
        out.print("Once the cause is mended, run `thyrad retry`.")


def _destination(outbox: Outbox) -> str:
    if not outbox.destination:
        return "none: results stay in the database"
    return f"{outbox.destination}, mode {outbox.mode or 'signed_only for a research bundle, else all'}"


def _reports(outbox: Outbox) -> str:
    waited = "" if outbox.oldest_seconds is None else f"; the oldest has waited {outbox.oldest_seconds:,} s"
    return _format_counts(outbox.deliveries) + waited


def _format_counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "none"
