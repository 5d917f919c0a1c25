"""Freezes a small site as this release stores it: `python -m tests.upgrades.make_fixture NAME`.

Run it for a release that changes the schema or the bundle's format, and never for a folder that exists.
"""

import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import chdir, closing
from datetime import date
from pathlib import Path

from pydantic import SecretStr

from pipeline.backends.backend import BackendChoice
from pipeline.dicom.header import Patient
from pipeline.inference.loading import open_local_chain
from pipeline.phantoms.dicom import Exam
from tests.support.clinic import regrade
from tests.support.detections import box
from tests.support.outbox import deliver, outbox_sender_of, ris_sender_of
from tests.support.pacs import Pacs
from tests.support.reviewing import Reader
from tests.support.ris import Ris
from tests.support.servers import PostgreSQL, program, running
from tests.support.site import Site
from tests.support.tiny_bundle import speckle, write_tiny_bundle
from tests.upgrades.interface import as_toml, current_interface
from worker.common.worker_info import Model, Worker
from worker.intake.patient_merging import Merge, merge_patients
from worker.results.as_json import json_line
from worker.review.actions import BlindRead, Draw, RecordPathology, SetGland, SetReportText
from worker.settings.delivery import DeliveryMode
from worker.store import worker_registry
from worker.store.patients import PatientId
from worker.store.tables import bundles

NODULE = (30, 22)
OTHER_FINDINGS = "A thyroglossal cyst."


def exam(key):
    patient = Patient(f"PHANTOM-{key}", "THYRAD", f"SYNTHETIC^{key.upper()}", 50)
    return Exam(key, patient, accession=key, day=date(2026, 1, 15))


def serve_with(site, chain):
    """In place of the site's stand-in, and under a name that is not this machine's."""
    with site.database.writing() as connection:
        worker_registry.deregister(connection, site.worker)
        connection.execute(bundles.delete().where(bundles.c.id == site.worker.model.bundle_id))
        site.worker = Worker(Model(chain.bundle.id, chain.bundle.manifest, "cpu"), 1, "fixture")
        worker_registry.heartbeat(connection, site.worker)


def fill(site, chain, pacs):
    serve_with(site, chain)
    outbox_sender = outbox_sender_of(site, pacs, DeliveryMode.SIGNED_ONLY)
    ris_sender_of(site, Ris(), DeliveryMode.SIGNED_ONLY)  # It never sends, so its reports wait.
    site.send(speckle(exam("delivered")), speckle(exam("signed"), 1, NODULE), speckle(exam("held")))
    site.drain(chain.analyse)
    site.send(speckle(exam("signed"), 2), speckle(exam("held"), 1, NODULE))
    site.drain(chain.analyse)
    Reader(site, exam="delivered").sign()
    deliver(outbox_sender)
    Reader(site, "Poe^Bo", "signed").do(BlindRead(nodules=()))
    reader = Reader(site, exam="signed")
    reader.do(Draw(sop_uid=exam("signed").sop_uid(2), outline=box(20, 40, 30, 20)))
    reader.do(regrade(2, "4C"))
    reader.do(RecordPathology(nodule=2, kind="cytology", bethesda=2))
    reader.do(SetGland(echotexture="heterogeneous"))
    reader.do(SetReportText(item="other_findings", text=OTHER_FINDINGS))
    reader.sign()
    with site.database.writing() as connection:
        ids = PatientId("PHANTOM-delivered", "THYRAD"), PatientId("PHANTOM-merged", "THYRAD")
        merge_patients(connection, [Merge(*ids)], {}, "fixture")
    site.configure(priors_source=SecretStr(pacs.url))
    site.send(speckle(exam("queued"), 1, NODULE))


def sqlite_text(site):
    with closing(sqlite3.connect(site.database.file)) as connection:
        return "\n".join(connection.iterdump()) + "\n"


def postgresql_text(site):
    """Without comments, psql's commands, and the settings that only some servers know."""
    command = [program("pg_dump"), "--inserts", "--no-owner", site.settings.database_url.get_secret_value()]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    return "".join(f"{line}\n" for line in lines if line and not line.startswith(("--", "\\", "SET ")))


def main(folder):
    folder.mkdir()
    (folder / "interface.toml").write_text(as_toml(current_interface()))
    (pacs := Pacs()).start()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), running(PostgreSQL) as server:
        write_tiny_bundle(folder / "bundle", Path(scratch))
        chain = open_local_chain(folder / "bundle", BackendChoice.CPU, cache=Path(scratch), threads=1)
        kinds = {"sqlite": (None, sqlite_text), "postgresql": (server.new_database(), postgresql_text)}
        for kind, (url, as_text) in kinds.items():
            site = Site(Path(kind), url)  # Relative, since an image's row names its file.
            with site.database:
                fill(site, chain, pacs)
                (folder / f"{kind}.jsonl").write_text(
                    "".join(f"{json_line(report)}\n" for report in site.reports())
                )
                (folder / f"{kind}.sql").write_text(as_text(site))
            shutil.copytree(site.settings.spool / "sha256", folder / "spool" / "sha256", dirs_exist_ok=True)
    pacs.stop()


if __name__ == "__main__":
    main(Path(__file__).resolve().parent / sys.argv[1])
