"""What the pages say and record, over plain HTTP."""

import html
import re
import signal
from datetime import date

import cv2
import numpy as np

from pipeline.core.descriptors import DescriptorProbabilities, Focus
from pipeline.core.findings import ImageFindings
from pipeline.core.outcomes import Outcome, Reason
from pipeline.dicom.header import Patient
from pipeline.phantoms.dicom import to_dicom
from tests.support.detections import HEALTHY, detection, image, kwak_scores
from tests.support.reviewing import ALL_FIVE, LOW, exam_of, side_by_side, sop
from tests.support.site import cut_short, scan
from tests.support.web import attribute
from worker.common.processes import IsolatedProcess
from worker.review.actions import Correct, SetSide, SetSize
from worker.store.tables import reviews
from worker.web import charts
from worker.web.users import Role

ROE = Patient("MRN-2", name="Roe^Rex")


def graded(category):
    return {1: image(detection(scores=kwak_scores({category: 1.0})))}


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def listed(rows):
    return [int(key) for key in re.findall(r'class="open" href="/\w+/(\d+)"', rows)]


def test_the_worklist_is_ordered_searched_and_filtered(database_url, clinic, visit):
    clinic.grade(graded("3"), exam_of("a")).sign()
    clinic.grade({1: HEALTHY}, exam_of("b"))
    clinic.grade(graded("5"), exam_of("c", patient=ROE, day=date(2025, 1, 1)))
    clinic.grade(graded("4A"), exam_of("d"))
    viewer = visit(Role.VIEWER)
    for filters, expected in [
        ({}, [3, 4, 2]),
        ({"stage": "all"}, [3, 4, 1, 2]),
        ({"stage": "signed"}, [1]),
        ({"order": "arrival"}, [4, 3, 2]),
        ({"search": "rex"}, [3]),
        ({"grade": "4+"}, [3, 4]),
        ({"status": "no_nodule"}, [2]),
        ({"since": "2025-01-01"}, [3]),
        ({"until": "2024-12-31"}, [4, 2]),
    ]:
        assert listed(viewer.rows(**filters)) == expected, filters
    for name, values in re.findall(r'<select name="(\w+)">(.*?)</select>', viewer.page("/worklist"), re.S):
        for value in re.findall('value="(.+?)"(?:>| )', values.replace('value=""', "")):
            viewer.rows(**{name: value})


def test_the_worklist_names_a_biopsy_that_a_less_suspicious_nodule_needs(clinic, visit):
    ann = clinic.grade({1: side_by_side()})
    ann.do(SetSize(nodule=1, dimensions_mm=(6,)))
    assert re.search(r"6\.0 mm .* Biopsy \(FNA\) Nodule 2: 4A, at least 14\.0 mm", text_of(visit().rows()))


def test_signing_names_the_loose_ends_and_a_size_in_centimetres(clinic, visit):
    ann = clinic.grade(
        {1: image(detection()), 2: image(detection(size=None, descriptors=DescriptorProbabilities()))}
    )
    reader = visit()

    def cautions():
        dialog = re.search('<dialog id="signing".*?</dialog>', reader.page("/studies/1"), re.S)[0]
        return re.findall('<p class="caution small">(.*?)</p>', dialog)

    assert cautions() == [
        "The advice is undetermined: nodule 2.",
        "Some descriptors were not assessed, so the grade may be wrong: nodule 2.",
        "No side is stated: nodules 1, 2.",
    ]
    for number in (1, 2):
        ann.do(Correct(nodule=number, **ALL_FIVE))
        ann.do(SetSide(nodule=number, side="left"))
        ann.do(SetSize(nodule=number, dimensions_mm=(1.4,)))
    assert sorted(cautions()) == [
        "Nodule 1: Check the typed size, 1.4 mm: the outline measures 14 mm.",
        "Nodule 2: Check that the typed size, 1.4, is in millimetres.",
    ]
    for number in (1, 2):
        ann.do(SetSize(nodule=number, dimensions_mm=(14,)))
    assert not cautions()


def test_a_name_that_can_log_in_can_read_blind_and_sign_and_the_blinded_outline_is_shown(site, clinic, visit):
    site.configure(blinded_share=1)
    clinic.grade({1: image(detection())})
    reader = visit(name="\u062d\u0633\u0646\u200c\u0632\u0627\u062f\u0647")
    subject = attribute(reader.page("/blinded/1"), "data-subject")
    found = {"sop_uid": sop(1), "outline": LOW, **ALL_FIVE}
    reader.post("/blinded/1", json=subject | {"nodules": [found]}).raise_for_status()
    reader.act(1, "sign", accept_remaining=True).raise_for_status()
    outlines = {
        outline["nodule"]: outline["outline"]
        for outline in attribute(reader.page("/studies/1"), "data-outlines")
    }
    assert outlines["B"] == [list(point) for point in LOW] != outlines[1]


def test_rule_8_each_result_on_a_page_carries_its_review_state_and_its_bundles_status(clinic, visit):
    clinic.grade(graded("3"), exam_of("earlier", day=date(2020, 1, 1))).sign()
    clinic.grade(graded("5"))
    viewer = visit(Role.VIEWER)
    newer, older = map(text_of, re.findall("<tr>.*?</tr>", viewer.rows(stage="all"), re.S)[1:])
    assert newer.endswith("Preliminary Research model Synthetic") and "Signed Research model" in older
    page = viewer.page("/studies/2")
    heading = re.search('<header class="patient".*?</header>', page, re.S)[0]
    others = re.search('<details id="others".*?</details>', page, re.S)[0]
    assert "Preliminary Research model" in text_of(heading) and "Signed Research model" in text_of(others)
    assert "Lymph nodes were not assessed." in page and "data-action=" not in page


def test_rule_6_what_the_model_cannot_see_is_never_shown_as_absent(clinic, visit):
    clinic.grade(
        {1: image(detection(descriptors=DescriptorProbabilities(foci={Focus.MACRO: 0.1}), size=None))}
    )
    page = visit().page("/studies/1")
    assert 'aria-pressed="true"' not in re.search("<article.*?ACR TI-RADS points", page, re.S)[0]
    assert re.search("Not assessed: composition,.* punctate foci", text_of(page))
    assert attribute(page[page.index("nodule-1-confirm") :], "data-action") == {
        "action": "confirm",
        "nodule": 1,
    }
    assert "Not known: no trustworthy scale" in page


def test_rule_1_each_image_that_was_not_analysed_is_listed_with_its_reason(clinic, visit):
    skipped = ImageFindings(Outcome.SKIPPED, Reason.COLOUR_FLOW, "it shows colour flow")
    clinic.grade({1: HEALTHY, 2: skipped, 3: ImageFindings(Outcome.FAILED, Reason.CORRUPT)})
    shown = text_of(visit().page("/studies/1"))
    assert "Image 2 Skipped: it shows colour flow" in shown and "Image 3 Failed: Corrupt" in shown
    assert "Incomplete" in shown


def test_a_late_image_refuses_a_stale_signature_and_reopens_a_signed_study(site, clinic, visit):
    clinic.grade({1: side_by_side()})
    reader = visit()
    seen = attribute(reader.page("/studies/1"), "data-subject")
    clinic.send({2: HEALTHY})
    assert "data-action=" not in reader.page("/studies/1")
    clinic.drain()
    assert reader.act(1, "sign", seen, accept_remaining=True).status_code == 409
    assert reader.act(1, "accept", seen | {"study_uid": "1.2"}, nodule=1).status_code == 404
    assert site.count(reviews) == 0
    reader.act(1, "set_side", nodule=1, side="left").raise_for_status()
    reader.act(1, "sign", accept_remaining=True).raise_for_status()
    clinic.grade({3: HEALTHY})
    shown = text_of(reader.page("/studies/1"))
    assert "Reopened. Dr Ash signed revision 2" in shown and "Nodule 1 , left" in shown
    assert "Preliminary Reopened" in text_of(reader.rows())


def test_frames_are_lossless_and_a_lost_file_or_a_crash_is_explained(site, visit, monkeypatch):
    frames = list(np.random.default_rng(0).integers(0, 256, (3, 48, 64, 3), np.uint8))
    other_patients = scan(exam_of(patient=ROE), 4)
    site.send(to_dicom(frames, exam_of(), 1), cut_short(site.save(scan(exam_of(), 2))), scan(exam_of(), 3))
    site.send(other_patients)
    digests = {row["sop_uid"]: row["digest"] for row in site.rows("SELECT * FROM images")}
    loop, cut, lost, held = (f"/studies/1/images/{digests[sop(number)]}" for number in range(1, 5))
    site.spool.path(digests[sop(3)]).unlink()
    viewer = visit(Role.VIEWER)
    for number in (3, 1):
        response = viewer.get(f"{loop}/frames/{number}")
        decoded = cv2.imdecode(np.frombuffer(response.content, np.uint8), cv2.IMREAD_COLOR_RGB)
        assert np.array_equal(decoded, frames[number - 1]) and response.headers["X-Frames"] == "3"
    for path, reason in [
        (f"{loop}/frames/4", "no frame 4"),
        (f"{cut}/frames/1", "cannot be shown"),
        (f"{lost}/frames/1", "no longer kept"),
        (f"{held}/frames/1", "no such image"),
        (f"{loop}/frames/1".replace("studies/1", "studies/2"), "no such image"),
    ]:
        assert reason in viewer.get(path).json()["detail"]
    assert len(site.rows("SELECT id FROM audit_events WHERE action = 'view_images'")) == 1

    call = IsolatedProcess.call
    monkeypatch.setattr(
        IsolatedProcess, "call", lambda process, *_: call(process, signal.raise_signal, signal.SIGKILL)
    )
    assert "crashed the decoder" in viewer.get(f"{loop}/frames/2").json()["detail"]
    assert viewer.get("/worklist").status_code == 200


def test_a_blinded_reader_is_sent_the_same_whatever_the_model_said(site, clinic, visit):
    site.configure(blinded_share=1)
    skipped = ImageFindings(Outcome.SKIPPED, Reason.NOT_A_NECK)
    clinic.grade({1: side_by_side(), 2: skipped}, exam_of("a"))
    clinic.grade({1: HEALTHY, 2: HEALTHY}, exam_of("b"))
    clinic.grade(graded("3") | {2: HEALTHY}, exam_of("c"))
    reader = visit(Role.READER)

    def but_for_ids(markup):
        return re.sub(r"[0-9a-f]{64}|1\.2\.[0-9.]+|(studies|blinded)/\d|<time.*?</time>", "", markup)

    rows = reader.rows("/blinded")
    assert listed(rows) == [3, 2, 1]
    assert len({but_for_ids(row) for row in re.findall("<tr>.*?</tr>", rows, re.S)[1:]}) == 1
    assert len({but_for_ids(reader.page(f"/blinded/{key}")) for key in (1, 2, 3)}) == 1


def test_only_a_drawn_study_whose_result_was_not_shown_can_be_read_blind(database_url, site, clinic, visit):
    site.configure(blinded_share=1)
    for key, patient in zip("abcd", (ROE, ROE, Patient("listed"), Patient("unseen")), strict=True):
        clinic.grade(graded("5"), exam_of(key, patient=patient))
    site.configure(blinded_share=0)
    clinic.grade(graded("5"), undrawn := exam_of("e"))
    reader, as_viewer = visit(), visit(Role.VIEWER)
    begun = attribute(reader.page("/blinded/3"), "data-subject") | {"nodules": []}
    as_viewer.page("/studies/1")
    as_viewer.rows(search="listed")
    assert listed(reader.rows("/blinded")) == [4]
    assert [reader.get(f"/blinded/{key}").status_code for key in range(1, 6)] == [303, 303, 303, 200, 303]
    assert "cannot be blinded" in reader.post("/blinded/3", json=begun).json()["detail"]
    assert (
        "not drawn"
        in reader.post("/blinded/5", json=begun | {"study_uid": undrawn.study_uid}).json()["detail"]
    )
    assert listed(visit(name="Dr Birch").rows("/blinded")) == [4, 3, 2, 1]


def test_the_quality_page_plots_each_month_and_scanner(site, clinic, visit):
    reader = visit()
    assert "No study has been signed" in reader.page("/quality")
    clinic.grade(graded("4B"), exam_of("a", day=date(2020, 1, 5))).sign()
    clinic.grade(graded("5"), exam_of("b", day=date(2020, 3, 5)))
    reader.act(2, "correct", nodule=1, **ALL_FIVE).raise_for_status()
    reader.act(2, "sign").raise_for_status()
    plots = re.findall("<figure.*?</figure>", reader.page("/quality"), re.S)
    (scanner,) = site.rows("SELECT DISTINCT scanner FROM studies")
    assert scanner["scanner"] in plots[-1]
    for plot in (plots[0], plots[-1]):
        heights = [float(y) for y in re.findall('cy="(.*?)"', plot)]
        assert heights == [charts.height_of(1), charts.height_of(0)]
        assert "January 2020: 100%, 1 of 1" in plot and "Feb 2020" in plot


def test_an_operator_resolves_what_was_shown_retries_and_reads_the_audit(database_url, site, clinic, visit):
    clinic.grade({1: ImageFindings(Outcome.FAILED, Reason.CRASHED)}, exam_of("b", accession="ACC-B"))
    clinic.grade({1: HEALTHY})
    clinic.send({2: HEALTHY}, exam_of(patient=ROE))
    operator = visit(Role.OPERATOR, name="Op Olsen")
    page = operator.page("/operations")
    assert "Roe, Rex MRN-2" in text_of(page) and "1 image crashed" in text_of(page)
    ruling = attribute(page, "data-body") | {"keep": "last"}
    clinic.send({3: HEALTHY}, exam_of(patient=Patient("MRN-3")))
    assert operator.post("/operations/held/2", json=ruling).status_code == 409
    ruling = attribute(operator.page("/operations"), "data-body")
    assert (
        operator.post("/operations/held/2", json=ruling)
        .json()["message"]
        .endswith("Images kept: 1. Set aside: 2.")
    )
    assert operator.post("/operations/retry", json={"kind": "images"}).json()["message"] == "Queued again: 1."

    visit(Role.VIEWER, name="Vic Viewer").page("/studies/1")
    of_the_study = text_of(operator.rows("/audit", patient="ACC-B"))
    assert (
        re.search("Vic Viewer View study .* Op Olsen Retry", of_the_study) and "Resolve" not in of_the_study
    )
    own = text_of(operator.rows("/audit", actor="Op Olsen"))
    assert re.search("View audit .* Retry .* Resolve .* Login", own) and "Vic" not in own


def test_rule_9_no_patient_is_in_a_url_a_title_the_log_or_an_events_content(site, clinic, log, visit):
    exam = exam_of(patient=Patient("MRN-88417", name="Zyxwood^Una"), accession="ACC-88417")
    site.configure(blinded_share=1)
    clinic.grade({1: side_by_side()}, exam)
    reader = visit()
    pages = [
        reader.rows("/blinded", search="Zyxwood"),
        reader.page("/blinded/1"),
        reader.rows(search="Zyxwood"),
    ]
    reader.post("/blinded/1/decline", json={"study_uid": exam.study_uid}).raise_for_status()
    pages += [reader.page("/studies/1"), reader.rows("/audit", patient="MRN-88417")]
    assert all("MRN-88417" in page for page in pages)
    reader.act(1, "reject", nodule=1, reason="Zyxwood").raise_for_status()
    reader.post("/worklist", json={"grade": "Zyxwood"})
    logged = log()
    assert "serve_started" in logged
    public = re.findall(r'(?:href|src|action|data-url|data-actions)="(.*?)"|<title>(.*?)<', "".join(pages))
    for secret in ("Zyxwood", "88417", exam.study_uid, exam.sop_uid(1)):
        assert (
            secret not in f"{public} {logged} {site.rows('SELECT actor, action, content FROM audit_events')}"
        )
