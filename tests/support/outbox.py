"""Delivers a `Site`'s reports in the test's own process."""

from worker.delivery.oru import render_message
from worker.delivery.render_process import render_and_spool
from worker.delivery.sender import OutboxSender
from worker.settings.delivery import Address, DeliveryMode


def outbox_sender_of(site, pacs, mode=DeliveryMode.ALL, make=render_and_spool):
    """From now on the site has a destination."""
    site.configure(delivery_mode=mode)
    return OutboxSender(site.settings, site.database, Address.parse(pacs.url), make)


def ris_sender_of(site, ris, mode=DeliveryMode.ALL, **settings):
    """From now on the site has a RIS. A failed attempt is due again at once."""
    site.configure(delivery_mode=mode, delivery_retry_seconds=0, **settings)
    return OutboxSender(site.settings, site.database, Address.parse_mllp(ris.url), render_message)


def deliver(outbox_sender):
    while outbox_sender.run_once():
        pass
