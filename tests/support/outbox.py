"""Delivers a `Site`'s reports in the test's own process."""

from worker.delivery.render_process import render_and_spool
from worker.delivery.sender import OutboxSender
from worker.settings.delivery import Address, DeliveryMode


def outbox_sender_of(site, pacs, mode=DeliveryMode.ALL, make=render_and_spool):
    """From now on the site has a destination."""
    site.configure(delivery_mode=mode)
    return OutboxSender(site.settings, site.database, Address.parse(pacs.url), make)


def deliver(outbox_sender):
    while outbox_sender.run_once():
        pass
