"""The tables, in one module for each area. A change needs a migration, and a test checks that they agree."""

from importlib import import_module
from pkgutil import iter_modules

from worker.store.tables.audit import audit_events
from worker.store.tables.intake import bundles, images, jobs, studies, transfers, workers
from worker.store.tables.outbox import deliveries, delivery_objects, destination
from worker.store.tables.parts import metadata
from worker.store.tables.results import (
    findings,
    grades,
    nodules,
    possible_findings,
    reviews,
    revision_images,
    revisions,
    structures,
)

__all__ = [
    "audit_events",
    "bundles",
    "deliveries",
    "delivery_objects",
    "destination",
    "findings",
    "grades",
    "images",
    "jobs",
    "metadata",
    "nodules",
    "possible_findings",
    "reviews",
    "revision_images",
    "revisions",
    "structures",
    "studies",
    "transfers",
    "workers",
]

# `metadata` is whole, whichever tables the importer asked for.
for _area in iter_modules(__path__):
    import_module(f"{__name__}.{_area.name}")
