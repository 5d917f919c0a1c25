"""What we send, read back by pydicom, highdicom, dciodvfy and dsrdump."""

from contextlib import nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import highdicom
import numpy as np
import pydicom
import pytest

from pipeline.bundle.manifest import BundleStatus, LabelScale
from pipeline.core.anatomy import Plane
from pipeline.core.descriptors import DescriptorProbabilities
from pipeline.core.errors import RefusalError
from pipeline.core.findings import ImageFindings
from pipeline.core.outcomes import Reason
from pipeline.dicom.header import Patient
from pipeline.dicom.image import open_image, read_header
from pipeline.phantoms.dicom import Exam, save, to_dicom
from pipeline.study.aggregate import aggregate_study
from pipeline.study.key_image import draw_key_image
from tests.support.detections import (
    BIOPSIED,
    HEALTHY,
    KWAK,
    biopsy_scores,
    box,
    detection,
    image,
    kwak_scores,
)
from tests.support.pacs import dsrdump, errors_in, items, replaced, values
from worker.common.errors import UndeliverableError
from worker.delivery.documents import render_object
from worker.delivery.leases import REPORT
from worker.delivery.report_data import ReportData, ReportSignature, SourceImage

EXAM = Exam("a", Patient("MRN-1", "GENERAL", "Doe^Jane", 50), accession="ACC-1", synthetic=False)
FRAME = np.full((300, 400), 90, np.uint8)
NODULE = image(detection())
MOMENT = datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC)
CHARACTER_SETS = ["Arab", "Fren", "Germ", "Greek", "H31", "H32", "Hbrw", "I2", "Russ", "X1", "X2"]
# Of the oldest samples: their own UIDs, which a report must repeat; and a retired class that dciodvfy
# does not know to be multi-frame, though an outline needs its frame.
EXCUSED = ('Illegal root for UID - "999.', "Referenced SOP Class that is not multi-frame")
# A spool in which a file's digest is its path.
IN_PLACE = SimpleNamespace(file=lambda digest: nullcontext(Path(digest)))


def report_data_of(findings_by_path, *, labels=KWAK, age_years=50, **changes):
    headers = {path: read_header(path) for path in findings_by_path}
    findings = {headers[path].sop_uid: found for path, found in findings_by_path.items()}
    result = aggregate_study(findings, labels, system=labels.system, age_years=age_years)
    sources = [
        SourceImage(h.sop_class_uid, h.sop_uid, h.series_uid, str(path)) for path, h in headers.items()
    ]
    data = ReportData(
        report_uid="2.25.1",
        released_at=MOMENT,
        study_uid=next(iter(headers.values())).study_uid,
        revision=1,
        result=result,
        nodule_numbers=tuple(range(1, len(result.nodules) + 1)),
        images={source.sop_uid: source for source in sources},
        bundle_id="starter-0123456789ab",
        bundle_status=BundleStatus.RESEARCH,
    )
    return replace(data, **changes)


@pytest.fixture
def scan(tmp_path):
    return save(to_dicom(FRAME, EXAM), tmp_path / "scan.dcm")


@pytest.fixture
def made(tmp_path):
    """An object that both checkers have passed."""

    def make(data, number=REPORT, excused=()):
        path = tmp_path / f"made-{number}.dcm"
        path.write_bytes(render_object(data, number, IN_PLACE)[1])
        assert [error for error in errors_in(path) if not any(each in error for each in excused)] == []
        if number == REPORT:
            assert data.result.summary in dsrdump(path)
        return pydicom.dcmread(path)

    return make


def test_a_report_has_the_outline_size_descriptors_and_algorithm(scan, made):
    report = made(report_data_of({scan: NODULE}))
    assert (report.StudyInstanceUID, report.AccessionNumber) == (EXAM.study_uid, "ACC-1")
    assert (report.PatientID, report.IssuerOfPatientID, report.PatientName) == (
        "MRN-1",
        "GENERAL",
        "Doe^Jane",
    )
    (group,) = highdicom.sr.srread(report.filename).content.get_planar_roi_measurement_groups()
    assert group.tracking_identifier == "Nodule 1"
    outline = [*detection().outline, detection().outline[0]]
    assert np.array_equal(group.roi.value, np.array(outline) + 0.5)
    assert [values(report, name) for name in ("Composition", "Echogenicity")] == [["solid"], ["hypoechoic"]]
    assert set(values(report, "Algorithm Parameters")) == {"bundle starter-0123456789ab (research)"}
    (study,) = report.CurrentRequestedProcedureEvidenceSequence
    (series,) = study.ReferencedSeriesSequence
    assert [each.ReferencedSOPInstanceUID for each in series.ReferencedSOPSequence] == [EXAM.sop_uid(1)]


def test_rule_5_a_grade_has_its_system_source_probabilities_and_range(scan, made):
    unsure = image(detection(scores=kwak_scores({"4A": 0.3, "4B": 0.4, "4C": 0.3})))
    report = made(report_data_of({scan: unsure}))
    names = ["Assessment Category", "Grading system", "Source of the grade", "Recommended Follow-up"]
    names += [f"{end} category of the 90% range" for end in ("Lowest", "Highest")]
    assert [value for name in names for value in values(report, name)] == [
        *("kwak_4B", "kwak", "model", "fna", "kwak_4A", "kwak_4C")
    ]
    assert values(report, "Probability of Kwak TI-RADS 4B") == [40]
    others = values(report, "Other grade")
    assert len(others) == 5 and all("by rules, 90% range" in line and "100%" in line for line in others)


def test_rule_4_a_lower_bound_is_never_given_as_the_size(scan, made, tmp_path):
    def sizes(*detections):
        report = made(report_data_of({loop: image(*detections)}))
        return values(report, "Largest diameter, at least"), values(report, "Long axis")

    loop = save(to_dicom([FRAME, FRAME], EXAM), tmp_path / "loop.dcm")
    assert sizes(detection()) == ([14], [])
    assert sizes(detection(), detection(frame=2, plane=Plane.LONGITUDINAL)) == ([], [14])
    assert sizes(detection(size=None)) == ([], [])


def test_rule_6_what_was_not_assessed_is_named_and_given_no_value(scan, made):
    report = made(report_data_of({scan: image(detection(descriptors=DescriptorProbabilities()))}))
    (named,) = values(report, "Not assessed")
    assert "margin" in named and "foci" in named
    assert values(report, "Margin") == values(report, "Foci") == []


def test_rule_7_a_risk_of_malignancy_comes_with_its_prevalence(scan, made):
    report = made(report_data_of({scan: image(detection(scores=biopsy_scores(0.9)))}, labels=BIOPSIED))
    names = (
        "Probability of malignancy",
        "Prevalence of malignancy assumed",
        "Probability of a biopsy at this size",
    )
    assert [values(report, name) for name in names] == [[50], [10], [0]]


def test_rule_7_a_child_gets_no_advice_and_suspicion_is_not_called_malignancy(scan, made):
    labels = LabelScale(system=None, classes=("low", "high"), meaning="suspicion")
    risky = image(detection(scores={"low": 0.25, "high": 0.75}))
    report = made(report_data_of({scan: risky}, labels=labels, age_years=12))
    assert values(report, "Recommended Follow-up") == []
    assert values(report, "Probability of suspicion") == [75]
    assert "malignan" not in dsrdump(report.filename).lower()


@pytest.mark.parametrize(
    ("reason", "status", "words", "completion"),
    [
        (None, "no_nodule", "none detected in 1 of 1 images", "COMPLETE"),
        (Reason.NOT_A_NECK, "not_gradable", "Not gradable", "COMPLETE"),
        (Reason.CORRUPT, "failed", "cannot be ruled out", "PARTIAL"),
    ],
)
def test_rule_2_and_7_a_study_with_no_nodule_says_why(scan, made, reason, status, words, completion):
    findings = ImageFindings.refused(RefusalError(reason, "")) if reason else HEALTHY
    report = made(report_data_of({scan: findings}))
    assert (values(report, "Study status"), report.CompletionFlag) == ([status], completion)
    text = dsrdump(report.filename)
    assert words in text and "Lymph nodes were not assessed." in text and "normal" not in text.lower()


def test_rule_8_each_object_is_marked_preliminary_and_research_until_signed(scan, made):
    data = report_data_of({scan: NODULE})
    report, capture = made(data), made(data, 1)
    assert (report.PreliminaryFlag, report.VerificationFlag) == ("PRELIMINARY", "UNVERIFIED")
    assert (values(report, "Review state"), values(report, "Model status")) == (["preliminary"], ["research"])
    assert all("preliminary, research model" in each.SeriesDescription for each in (report, capture))
    drawn = draw_key_image(
        FRAME, data.nodules[1], name="1", review="preliminary", bundle_status=BundleStatus.RESEARCH
    )
    assert np.abs(capture.pixel_array.astype(int) - drawn).mean() < 1

    signed = replace(
        data, report_uid="2.25.2", signature=ReportSignature("Roe^Ann", MOMENT), replaces=("2.25.1",)
    )
    final = made(signed)
    assert (final.PreliminaryFlag, final.VerificationFlag) == ("FINAL", "VERIFIED")
    assert (values(final, "Review state"), values(final, "Model status")) == (["signed"], ["research"])
    assert final.VerifyingObserverSequence[0].VerifyingObserverName == "Roe^Ann"
    assert replaced(final) == [report.SOPInstanceUID]
    (series,) = final.PredecessorDocumentsSequence[0].ReferencedSeriesSequence
    assert series.SeriesInstanceUID == report.SeriesInstanceUID
    assert not np.array_equal(made(signed, 1).pixel_array, capture.pixel_array)


def test_the_key_image_of_a_large_frame_is_small(tmp_path, made):
    speckled = np.random.default_rng(0).integers(0, 256, (1200, 1920), np.uint8)
    capture = made(report_data_of({save(to_dicom(speckled, EXAM), tmp_path / "large.dcm"): NODULE}), 1)
    assert capture.Columns == 800 and Path(capture.filename).stat().st_size < 300_000


def test_our_objects_are_known_as_ours_and_come_out_the_same_again(scan, made):
    data = report_data_of({scan: NODULE})
    for number in (REPORT, 1):
        assert read_header(Path(made(data, number).filename)).own_result
        assert render_object(data, number, IN_PLACE) == render_object(data, number, IN_PLACE)


def test_a_cine_loop_gives_one_outline_a_track_with_its_frame(tmp_path, made):
    loop = save(to_dicom([FRAME] * 3, EXAM), tmp_path / "loop.dcm")
    growing = [detection(frame=n, outline=box(100, 80, 40 * n, 30), size=None) for n in (1, 3, 2)]
    data = report_data_of({loop: image(*growing, detection(track=1, outline=box(5, 5, 20, 20)))})
    regions = items(made(data), "Image Region")
    frames = [each.ContentSequence[0].ReferencedSOPSequence[0].ReferencedFrameNumber for each in regions]
    assert sorted(frames) == [1, 3]
    assert made(data, 2).SourceImageSequence[0].ReferencedFrameNumber in frames


@pytest.mark.parametrize("name", CHARACTER_SETS)
def test_a_name_in_any_character_set_survives_byte_for_byte(shared_data, tmp_path, made, name):
    path = shared_data / "dicom" / "charset" / f"chr{name}.dcm"
    source = pydicom.dcmread(path)
    raw = source.get_item("PatientName").value.rstrip()
    data = report_data_of({path: image(detection(outline=box(2, 2, 9, 9)))})
    report = made(data)
    assert report.get_item("PatientName").value.rstrip() == raw
    assert (report.SpecificCharacterSet, report.PatientName) == (
        source.SpecificCharacterSet,
        source.PatientName,
    )

    # A signer whose name that character set may lack.
    signed = made(replace(data, signature=ReportSignature("Żółć^李", MOMENT)))
    assert signed.PatientName == source.PatientName
    assert signed.VerifyingObserverSequence[0].VerifyingObserverName == "Żółć^李"


def test_real_scanners_faults_do_not_reach_what_we_send(shared_data, made):
    """Retired SOP classes, dotted dates and missing attributes."""
    for path in sorted((shared_data / "dicom" / "us").glob("*.dcm")):
        data = report_data_of({path: NODULE})
        assert (
            made(data, excused=EXCUSED if "acme" in path.stem else ()).PatientID
            == read_header(path).patient.id
        )
        try:
            with open_image(path):
                pass
        except RefusalError:
            continue
        assert made(data, 1).StudyInstanceUID == data.study_uid


def test_an_image_with_no_study_uid_gets_no_invented_study(tmp_path):
    orphan = to_dicom(FRAME, EXAM)
    del orphan.StudyInstanceUID
    with pytest.raises(UndeliverableError, match="Study Instance UID"):
        render_object(report_data_of({save(orphan, tmp_path / "orphan.dcm"): HEALTHY}), REPORT, IN_PLACE)
