import csv
from dataclasses import replace
from datetime import date
from functools import cache

import cv2
import numpy as np
import pydicom
import pytest
from sqlalchemy import delete

from pipeline.core.descriptors import System
from pipeline.dicom.header import Patient
from pipeline.dicom.image import read_header
from pipeline.phantoms.screen import ScreenStyle
from pipeline.phantoms.study import random_study
from pipeline.phantoms.truth import truth_of
from pipeline.views.view import View
from tests.support.detections import HEALTHY, box, detection, image, kwak_scores
from tests.support.reviewing import Reader
from tests.support.servers import database_url, postgresql  # noqa: F401
from tests.support.site import Site, site  # noqa: F401
from training.data.sets import survey
from training.data.views import labelled_views
from worker.feedback import export as exporting
from worker.feedback.export_folder import ExportError
from worker.feedback.redact_text import redact_text
from worker.review.actions import (
    BlindNodule,
    BlindRead,
    Correct,
    Draw,
    RecordPathology,
    Reject,
    SetImpression,
)
from worker.store.tables import studies

# ruff: noqa: F811

PATIENT = Patient("ID-73519", "ST-ELSEWHERE", "Zyxwood^Quillon", 50)
SCREEN = ScreenStyle(rows=360, columns=480, banner="ZYXWOOD QUILLON ID-73519")
FALSE_ALARM = box(150, 60, 40, 25)
DESCRIBED = {
    **{"composition": "solid", "echogenicity": "hypoechoic", "shape": "taller"},
    **{"margin": "irregular", "foci": {"punctate"}},
}


@pytest.fixture
def clinic(tmp_path):
    clinic = Site(tmp_path, None)
    with clinic.database:
        yield clinic


@cache
def phantom(screen):
    """A healthy still, and two of a nodule."""
    return random_study(3, healthy=1, screen=screen)


def receive(site, key="a", *, patient=PATIENT, finds=(2,), false_alarm=False, screen=SCREEN, **found_as):
    """The model finds the nodule in the images that `finds` numbers. Returns a reader, and the true views."""
    study = phantom(screen)
    exam = replace(study.exam, key=key, patient=patient, accession=f"ACC-4471{key}", day=date(2024, 3, 9))
    study = replace(study, exam=replace(exam, synthetic=False))
    views = dict(zip((2, 3), truth_of(study)["nodules"][0]["views"], strict=True))
    scores = kwak_scores({"4A": 1.0})
    found = {
        views[number]["sop_uid"]: image(
            detection(outline=tuple(map(tuple, views[number]["outline"])), scores=scores, **found_as)
        )
        for number in finds
    }
    if false_alarm:
        found[study.exam.sop_uid(1)] = image(detection(outline=FALSE_ALARM, scores=kwak_scores({"2": 1.0})))
    datasets = study.datasets()
    for dataset in datasets:
        dataset.Manufacturer, dataset.InstitutionName = "=Acme", "St Elsewhere"
    site.send(*datasets)
    site.drain(lambda paths, _: [found.get(read_header(path).sop_uid, HEALTHY) for path in paths])
    return Reader(site, exam=key), views


def traced(view):
    return {"sop_uid": view["sop_uid"], "outline": view["outline"]}


def export(site, **options):
    exported = exporting.export_reviews(
        site.database, site.spool, site.folder / "export", actor="op", **{"system": None, **options}
    )
    with (site.folder / "export/manifest.csv").open(encoding="utf-8-sig") as file:
        return exported, list(csv.DictReader(file))


def told(rows, *columns):
    return sorted(tuple(row[column] for column in columns) for row in rows)


def test_each_label_says_how_it_came_about_and_training_reads_it(site):
    reader, views = receive(site)
    reader.do(Correct(nodule=1, margin="irregular", composition="solid"))
    reader.do(Draw(nodule=1, **traced(views[3])))
    assert export(site)[1] == []
    reader.sign()
    reader.do(RecordPathology(nodule=1, kind="cytology", bethesda=2))
    reader.do(RecordPathology(nodule=1, kind="histology", result="malignant"))
    _, rows = export(site)
    assert told(rows, "mask source") == [("accepted",), ("corrected",)]
    labels = ("margin", "margin source", "composition source", "pathology", "grade system", "scanner")
    assert set(told(rows, *labels)) == {("irregular", "corrected", "accepted", "malignant", "kwak", "Acme")}

    found = survey([site.folder / "export"])
    assert (found.problems, found.notes) == ([], [])
    scales = {frame.panes[0].mm_per_pixel[0] for (frame,) in phantom(SCREEN).images}
    areas = {cut.mask.sum() for (frame,) in phantom(SCREEN).images for cut in frame.nodules}
    for sample in found.samples:
        (cut,) = labelled_views(sample)
        assert any(cut.view.scale.mm_across == pytest.approx(scale) for scale in scales)
        assert any(cut.nodules[0].sum() == pytest.approx(area, rel=0.03) for area in areas)
        assert sample.patient.export and sample.sources.margin == "corrected"


def test_rule_9_nothing_in_an_export_names_the_patient(clinic):
    reader, views = receive(clinic)
    reader.do(SetImpression(text="Discussed with Mr Zyxwood."))
    reader.sign()
    _, (row,) = export(clinic)
    dataset = pydicom.dcmread(clinic.folder / "export" / row["image"])
    written = f"{dataset} {row} {(clinic.folder / 'export/export.json').read_text()}".lower()
    secrets = "73519", "elsewhere", "zyxwood", "4471", "20240309", "050y", "roe^", reader.study_uid
    assert [secret for secret in (*secrets, views[2]["sop_uid"]) if secret in written] == []
    assert [element.value for element in dataset if element.VR in ("DA", "TM", "DT") and element.value] == []
    (pane,) = phantom(SCREEN).images[1][0].panes
    assert dataset.Rows <= pane.bottom - pane.top and dataset.Columns <= pane.right - pane.left


def test_rule_9_a_name_printed_over_the_tissue_is_painted_out(clinic):
    named = ScreenStyle(rows=768, columns=1024, annotation="DOE JANE 1970-02-03")
    receive(clinic, screen=named)[0].sign()
    _, (row,) = export(clinic)
    (frame,) = phantom(named).images[1]
    (pane,) = frame.panes
    shown = np.atleast_3d(frame.pixels).max(2)[pane.top : pane.bottom, pane.left : pane.right]
    exported = pydicom.dcmread(clinic.folder / "export" / row["image"]).pixel_array

    def ink(pixels):
        corner = np.ascontiguousarray(pixels[-len(pixels) // 7 :])
        return (cv2.morphologyEx(corner, cv2.MORPH_TOPHAT, np.ones((7, 7), np.uint8)) > 110).sum()

    assert (ink(shown) > 300, ink(exported)) == (True, 0)


def test_rule_9_letters_that_were_not_taken_for_marks_are_painted_out_too():
    frame = np.full((300, 400), 60, np.uint8)
    cv2.putText(frame, "DOE JANE ROE", (40, 150), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255,), 1, cv2.LINE_AA)
    marks = frame > 60
    marks[:, np.arange(400) % 24 >= 12] = False  # Too sparse to be a row of marks.
    marks[:145] &= np.arange(400) < 60
    assert redact_text(frame, View(frame, marks, 0, 0, 0, None)).max() < 100


def test_an_outline_through_calipers_is_no_label_until_a_reader_redraws_it(clinic):
    reader, views = receive(clinic, from_calipers=True)
    reader.sign()
    assert export(clinic)[1] == []
    reader.do(Draw(nodule=1, sop_uid=views[2]["sop_uid"], outline=views[2]["outline"]))
    reader.sign()
    assert [row["mask source"] for row in export(clinic)[1]] == ["corrected"]


def test_rule_9_a_pseudonym_follows_the_issuer_the_id_and_the_sites_key(clinic, tmp_path):
    other_issuer, renamed = replace(PATIENT, issuer="OTHER"), replace(PATIENT, name="Married^Name")
    for key, patient in {"a": PATIENT, "b": renamed, "c": other_issuer}.items():
        receive(clinic, key, patient=patient)[0].sign()
    patients = [row["patient"] for row in export(clinic)[1]]
    assert sorted(map(patients.count, set(patients))) == [1, 2]
    elsewhere = Site(tmp_path / "elsewhere", None)
    with elsewhere.database:
        receive(elsewhere)[0].sign()
        assert export(elsewhere)[1][0]["patient"][-20:] not in "".join(patients)
        with pytest.raises(ExportError, match="another database"):
            exporting.export_reviews(
                elsewhere.database, elsewhere.spool, clinic.folder / "export", system=None, actor="op"
            )


def test_an_unmarked_frame_is_healthy_only_where_the_whole_study_is(clinic):
    reader, _ = receive(clinic, false_alarm=True)
    reader.do(Reject(nodule=2))
    reader.sign()
    assert told(export(clinic)[1], "nodule", "nodule source") == [("no", "corrected"), ("yes", "accepted")]
    reader.do(Reject(nodule=1))
    reader.sign()
    exported, rows = export(clinic)
    assert told(rows, "nodule", "nodule source") == [("no", "accepted"), *[("no", "corrected")] * 2]
    assert (exported.changed, list((clinic.folder / "export/masks").iterdir())) == (1, [])


def test_a_blinded_read_is_used_in_place_of_the_review(clinic):
    reader, views = receive(clinic)
    Reader(clinic, "Blind^Bo").do(BlindRead(nodules=[BlindNodule(**traced(views[3]), **DESCRIBED)]))
    reader.sign()
    _, (row,) = export(clinic, system=System.ACR)
    assert {value for name, value in row.items() if name.endswith("source")} == {"blinded"}
    assert (row["grade"], row["foci"]) == ("TR5", "punctate")


def test_a_nodule_that_pathology_proved_is_never_taught_as_healthy(clinic):
    reader, _ = receive(clinic)
    Reader(clinic, "Blind^Bo").do(BlindRead(nodules=[]))
    reader.sign()
    assert set(told(export(clinic)[1], "nodule", "nodule source")) == {("no", "blinded")}
    reader.do(RecordPathology(nodule=1, kind="histology", result="malignant"))
    assert told(export(clinic)[1], "nodule", "pathology") == [("yes", "malignant")]


def test_two_nodules_in_a_frame_keep_their_labels_apart(clinic):
    reader, views = receive(clinic)
    reader.do(Draw(sop_uid=views[2]["sop_uid"], outline=FALSE_ALARM))
    reader.do(Correct(nodule=2, **DESCRIBED))
    reader.sign()
    export(clinic)
    (sample,) = survey([clinic.folder / "export"]).samples
    (labelled, other), (cut,) = sample.nodules, labelled_views(sample)
    assert (sample.others, sample.labels.grade, sample.sources.grade) == ((other,), "5", "corrected")
    assert labelled.mask(*cut.view.pixels.shape).sum() == 41 * 26


def test_a_second_export_decodes_only_what_is_new_and_drops_what_is_purged(clinic, monkeypatch):
    receive(clinic)[0].sign()
    _, first = export(clinic)
    receive(clinic, "b", patient=Patient("2"))[0].sign()
    decoded, decode_scan_areas = [], exporting.decode_scan_areas
    monkeypatch.setattr(
        exporting, "decode_scan_areas", lambda *frame: decoded.append(frame) or decode_scan_areas(*frame)
    )
    exported, rows = export(clinic)
    assert (len(decoded), exported.changed, len(rows), first[0] in rows) == (1, 1, 2, True)
    audited = clinic.rows(
        "SELECT study_id FROM audit_events WHERE action = 'export' AND actor = 'op' ORDER BY id"
    )
    assert [row["study_id"] for row in audited] == [1, None, 2, None]

    clinic.spool.remove([row["digest"] for row in clinic.rows("SELECT digest FROM images")])
    assert export(clinic)[1] == rows
    clinic.execute(delete(studies).where(studies.c.id == 2))
    exported, rows = export(clinic)
    assert (exported.removed, rows, len(list(clinic.folder.glob("export/*/*")))) == (1, first, 2)
    (clinic.folder / "export" / first[0]["image"]).unlink()
    assert export(clinic)[0].left_out == {exporting.GONE: 1}


def test_a_folder_of_other_files_is_left_alone(clinic):
    (mine := clinic.folder / "export/images/mine.dcm").parent.mkdir(parents=True)
    mine.touch()
    with pytest.raises(ExportError, match="holds other files"):
        export(clinic)
    assert mine.exists()
