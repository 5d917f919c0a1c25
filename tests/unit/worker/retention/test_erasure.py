"""Whose rows a purge deletes, and when it refuses."""

import pytest
from sqlalchemy import insert, update

from tests.support.sqlite_site import grade_study, write
from worker.retention.erasure import BusyError, Person, PurgeError, erase, find_patient_data, other_issuers
from worker.store.audit import audit
from worker.store.columns import Now
from worker.store.tables import deliveries, images, studies
from worker.store.tables.upkeep import removals

PATIENT = Person("HERE", "12")


@pytest.fixture(autouse=True)
def two_patients(site):
    """One id under two issuers. Study 1 has the images 1 to 3, and study 2 has 4 to 6."""
    for exam, issuer in (("a", "HERE"), ("b", "THERE")):
        study_id = grade_study(site, exam)
        identity = {"patient_id": "12", "patient_issuer": issuer}
        site.execute(update(studies).where(studies.c.id == study_id).values(identity))
        site.execute(update(images).where(images.c.study_id == study_id).values(identity))


def purge_rows(site):
    write(site, erase, PATIENT, write(site, find_patient_data, PATIENT).study_ids, "operator")
    return [row["id"] for row in site.rows("SELECT id FROM images ORDER BY id")]


def hold(site, image_id, issuer):
    held = {"state": "held", "objection": "other_patient", "patient_issuer": issuer}
    site.execute(update(images).where(images.c.id == image_id).values(held))


def test_the_same_id_under_another_issuer_is_another_patient(site):
    assert write(site, other_issuers, PATIENT) == ["THERE"]
    assert (purge_rows(site), site.count(studies), site.count(removals)) == ([4, 5, 6], 1, 3)


def test_the_audit_trail_keeps_the_event_and_loses_the_patient(site):
    for study_id in (1, 2):
        write(site, audit, "reader", "view", {}, study_id)
    purge_rows(site)
    rows = site.rows("SELECT study_id, patient_id FROM audit_events WHERE action = 'view' ORDER BY id")
    assert [tuple(row.values()) for row in rows] == [(None, None), (2, "12")]


def test_an_image_that_is_held_in_another_patients_study_goes_too(site):
    hold(site, 6, "HERE")
    assert (purge_rows(site), site.count(studies)) == ([4, 5], 1)


def test_a_study_that_holds_another_patients_image_is_refused(site):
    hold(site, 3, "THERE")
    with pytest.raises(PurgeError, match="resolve"):
        purge_rows(site)
    assert (site.count(images), site.count(removals)) == (6, 0)


def test_a_purge_waits_until_a_deliverys_lease_ends(site):
    report = {"study_id": 1, "revision_id": 1, "report_uid": "1.2", "priority": 1, "state": "waiting"}
    site.execute(insert(deliveries).values(lease_token="t", next_attempt_at=Now(60), **report))
    with pytest.raises(BusyError):
        purge_rows(site)
    site.execute(update(deliveries).values(next_attempt_at=Now(-1)))
    assert purge_rows(site) == [4, 5, 6]
