"""Every release opens what every earlier one stored. When this fails, mend the code and not the fixture."""

import json

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import update

from pipeline.backends.backend import BackendChoice
from pipeline.inference.loading import open_local_chain
from tests.support.outbox import deliver, outbox_sender_of, ris_sender_of
from tests.support.pacs import KEY_IMAGE
from tests.support.reviewing import Reader
from tests.support.ris import ris  # noqa: F401
from tests.support.tiny_bundle import speckle
from tests.upgrades.conftest import only_release
from tests.upgrades.make_fixture import OTHER_FINDINGS, exam, serve_with
from worker.results.as_json import json_line
from worker.review.actions import Accept, SetSide
from worker.settings.delivery import DeliveryMode
from worker.store.tables import delivery_objects, metadata


def as_far_as(old, new):
    """`new` without the keys that have been added since."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: as_far_as(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as, old, new))
    return pytest.approx(new) if isinstance(new, float) else new


def test_an_earlier_database_upgrades_to_the_models_and_gives_the_same_results(old_site, release):
    with old_site.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        lines = (release / f"{connection.dialect.name}.jsonl").read_text().splitlines()
    then, now = list(map(json.loads, lines)), [json.loads(json_line(report)) for report in old_site.reports()]
    assert then == as_far_as(then, now)
    assert sorted(row["status"] for row in old_site.rows("SELECT status FROM study_results")) == [
        *("graded", "held", "no_nodule", "pending")
    ]
    assert all(old_site.spool.has(row["digest"]) for row in old_site.rows("SELECT digest FROM images"))


def test_an_earlier_site_carries_on_with_its_bundle(old_site, release, pacs, tmp_path):
    chain = open_local_chain(release / "bundle", BackendChoice.CPU, cache=tmp_path, threads=1)
    assert chain.bundle.id == old_site.result("signed")["bundle"]["id"]
    assert chain.description.endswith(", FP32")
    serve_with(old_site, chain)
    old_site.drain(chain.analyse)
    assert old_site.result("queued")["status"] == "graded"

    deliver(outbox_sender_of(old_site, pacs, DeliveryMode.SIGNED_ONLY))
    assert ([report.VerificationFlag for report in pacs.stored()], len(pacs.stored(KEY_IMAGE))) == (
        ["VERIFIED"],
        2,
    )

    old_site.send(speckle(exam("signed"), 3))
    old_site.drain(chain.analyse)
    study = Reader(old_site, exam="signed").study
    assert (study.stage, study.signature.reviewer, study.shown.revision) == ("reopened", "Roe^Ann", 3)
    assert (study.nodules[2].decision, study.nodules[2].pathology[0].bethesda) == ("added", 2)


def test_accepting_a_nodule_again_does_not_reopen_an_earlier_signature(old_site):
    reader = Reader(old_site, exam="signed")
    before = reader.study
    for number in before.names:
        assert reader.do(Accept(nodule=number)) == before
    assert (before.stage, before.names) == ("signed", {1: "1", 2: "2"})


@only_release("0.1")
def test_a_report_of_an_earlier_release_keeps_its_text(old_site):
    reader = Reader(old_site, exam="signed")
    (stored,) = old_site.rows(
        f"SELECT report_text FROM signed_reports WHERE is_latest AND study_uid = '{reader.study_uid}'"
    )
    text, signature = reader.report.text, reader.study.signature
    assert "  Composition: " in stored["report_text"] and f"UTC.\n\n{stored['report_text']}\n\nModel " in text
    assert text.startswith(
        f"THYROID ULTRASOUND\nSigned by Roe^Ann on {signature.signed_at:%Y-%m-%d at %H:%M}"
    )
    reader.do(SetSide(nodule=2, side="left"))
    assert "it replaces the report signed by Ann Roe" in reader.sign().signature.text


@only_release("0.2")
def test_waiting_hl7_reports_a_merge_and_the_follow_up_list_carry_on(old_site, ris):  # noqa: F811
    deliver(ris_sender_of(old_site, ris, DeliveryMode.SIGNED_ONLY))
    merged, signed = ris.reports
    assert (merged.message["PID.F3.R1.C1"], merged.status) == ("PHANTOM-merged", "F")
    assert OTHER_FINDINGS in signed.text and signed.text == Reader(old_site, exam="signed").report.text
    entries = old_site.rows("SELECT recommendation FROM follow_ups WHERE closed_by IS NULL ORDER BY nodule")
    assert [entry["recommendation"] for entry in entries] == ["biopsy", "rescan"]
    assert [row["state"] for row in old_site.rows("SELECT state FROM prior_requests")] == ["waiting"]


def test_a_key_image_that_was_sent_with_no_hash_is_not_sent_again(old_site, pacs):
    sender = outbox_sender_of(old_site, pacs, DeliveryMode.SIGNED_ONLY)
    deliver(sender)
    old_site.execute(update(delivery_objects).values(content=None))
    reader = Reader(old_site, exam="signed")
    reader.do(SetSide(nodule=2, side="left"))
    reader.sign()
    deliver(sender)
    assert sorted(image.InstanceNumber for image in pacs.stored(KEY_IMAGE)) == [1, 2, 2]
