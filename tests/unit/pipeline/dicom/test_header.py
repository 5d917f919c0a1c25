import os
from datetime import UTC, date, datetime

import pytest
from pydicom import Dataset, uid

from pipeline.core.anatomy import Plane
from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom.header import Region, RegionKind
from pipeline.dicom.image import read_header
from pipeline.phantoms.dicom import Exam
from tests.support.encodings import transcode
from tests.support.scans import all_frames, refusal_of, scan, write

# pytest undoes the filter that the reader sets.
pytestmark = pytest.mark.filterwarnings("ignore:::pydicom.charset")

PANE = Region(RegionKind.TISSUE, 4, 4, 60, 44, (0.125, 0.25))


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (b"20240229", date(2024, 2, 29)),
        (b"1997.04.24", date(1997, 4, 24)),
        (b"2020-01-31", date(2020, 1, 31)),
        (b"20230229", None),
        (b"00000000", None),
        (b"unknown", None),
    ],
)
def test_dates(saved, value, expected):
    assert read_header(saved(StudyDate=value)).study_date == expected


@pytest.mark.parametrize(
    ("attributes", "age"),
    [
        ({"PatientAge": "045Y"}, 45),
        ({"PatientAge": "030M"}, 2),
        ({"PatientAge": "020D"}, 0),
        ({"PatientAge": b"17"}, 17),
        ({"PatientAge": b"old"}, None),
        ({"PatientAge": "999Y"}, None),
        ({"PatientBirthDate": "19820101"}, 18),
        ({"PatientBirthDate": "19820102"}, 17),
        ({"PatientBirthDate": "20100101"}, None),
        ({"PatientBirthDate": "19600101", "StudyDate": None, "ContentDate": "19900601"}, 30),
        ({"PatientBirthDate": "19600101", "StudyDate": None}, None),
    ],
)
def test_age_on_the_first_day_of_2000(saved, attributes, age):
    assert read_header(saved(**attributes)).patient.age_years == age


def test_rule_7_a_child_is_known_whichever_attribute_says_so(saved):
    this_year = datetime.now(UTC).year
    assert read_header(saved(PatientAge="040Y", PatientBirthDate="19900101")).patient.age_years == 10
    assert read_header(saved(PatientAge="010Y", PatientBirthDate="19000101")).patient.age_years == 10
    assert read_header(saved(StudyDate=None, PatientBirthDate=f"{this_year - 9}0101")).patient.age_years == 9


def test_rule_9_a_patient_is_an_issuer_and_an_id(saved):
    qualifiers = [item(UniversalEntityID="1.2.3")]
    patient = read_header(saved(PatientID="A/1:2", IssuerOfPatientID="North")).patient
    assert (patient.issuer, patient.id) == ("North", "A/1:2")
    assert read_header(saved(IssuerOfPatientIDQualifiersSequence=qualifiers)).patient.issuer == "1.2.3"


def test_text_is_fit_for_sql_and_terminals(saved):
    header = read_header(saved(PatientName=b"A\0B\x1b[2J^C\0\0", StudyDescription=b"x" * 9000))
    assert header.patient.name == "A B [2J^C"
    assert header.study_description == "x" * 255


def test_long_ids_stay_distinct(saved):
    first, second = (read_header(saved(PatientID=b"7" * 80 + end)).patient.id for end in (b"1", b"2"))
    assert first != second
    assert len(first) == 64


@pytest.mark.parametrize(
    ("character_set", "encoding"), [(None, "utf-8"), (None, "latin-1"), (b"NONSENSE", "latin-1")]
)
def test_names_in_an_undeclared_character_set(saved, character_set, encoding):
    path = saved(SpecificCharacterSet=character_set, PatientName="Müller^Jörg".encode(encoding))
    assert read_header(path).patient.name == "Müller^Jörg"


def test_malformed_uids_are_replaced_and_still_group(saved):
    first, second, third = (
        read_header(saved(StudyInstanceUID=value)).study_uid for value in (b"../a", b"../a", b"1." * 40)
    )
    assert first == second != third
    assert all(value.startswith("2.25.") and len(value) <= 64 for value in (first, third))


@pytest.mark.parametrize("encoding", ["implicit", "deflated"])
def test_an_image_without_uids_is_a_study_of_its_own(saved, tmp_path, encoding):
    first, second = (
        transcode(saved(StudyInstanceUID=None, PatientID=name), encoding, tmp_path / name) for name in "ab"
    )
    assert read_header(first) == read_header(first)
    assert read_header(first).study_uid != read_header(second).study_uid
    assert len(all_frames(first)) == 1


@pytest.mark.parametrize("encoding", ["planar", "implicit", "undefined_lengths"])
def test_rule_2_a_file_cut_anywhere_fails_and_never_joins_a_wrong_study(saved, tmp_path, encoding):
    path = transcode(saved(regions=[PANE]), encoding, tmp_path / "cut")
    data = path.read_bytes()
    named = data.index(Exam().study_uid.encode()) + len(Exam().study_uid)
    for length in range(len(data) - 48 * 64 + 8, 132, -3):
        os.truncate(path, length)
        assert refusal_of(path).reason is Reason.TRUNCATED, length
        if length > named:
            assert read_header(path).study_uid == Exam().study_uid
        elif length < named:
            with pytest.raises(RefusalError):
                read_header(path)


@pytest.mark.parametrize("content", [b"", b"a letter\n" * 99, bytes(4096), b"%PDF-1.7", b"PK\x03\x04...."])
def test_other_files_are_not_dicom(tmp_path, content):
    (tmp_path / "file.dcm").write_bytes(content)
    assert refusal_of(tmp_path / "file.dcm").reason is Reason.NOT_DICOM


def test_what_is_not_a_file_is_unreadable(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path, tmp_path / "pipe", tmp_path / "absent"):
        assert refusal_of(path).reason is Reason.UNREADABLE


@pytest.mark.parametrize(
    "encoding", ["implicit", "big_endian", "deflated", "no_file_meta", "undefined_lengths"]
)
def test_the_header_does_not_depend_on_the_encoding(saved, tmp_path, encoding):
    path = saved(regions=[PANE], PatientName="山田^太郎")
    header = read_header(path)
    assert (header.regions, header.pixel_aspect) == ((PANE,), 2)
    assert read_header(transcode(path, encoding, tmp_path / "other")) == header


@pytest.mark.parametrize(
    "fault",
    [
        {"PhysicalUnitsXDirection": 0},
        {"PhysicalUnitsYDirection": 4},
        {"PhysicalDeltaX": 0.0},
        {"PhysicalDeltaX": float("nan")},
        {"PhysicalDeltaY": float("inf")},
        {"PhysicalDeltaX": 1.0, "PhysicalDeltaY": 1.0},
        {"PhysicalDeltaX": 0.001},
        {"RegionSpatialFormat": 2},
    ],
)
def test_rule_4_a_doubtful_region_gives_no_millimetres(tmp_path, fault):
    dataset = scan(regions=[PANE])
    dataset.SequenceOfUltrasoundRegions[0].update(fault)
    (region,) = read_header(write(dataset, tmp_path / "scan")).regions
    assert region.mm_per_pixel is None


@pytest.mark.parametrize("corner", [(70, 44), (60, 50), (30, 22)])
def test_rule_4_a_resized_image_loses_all_its_regions(saved, corner):
    regions = [Region(RegionKind.TISSUE, 2, 2, *edge, (0.1, 0.1)) for edge in ((20, 20), corner)]
    header = read_header(saved(regions=regions))
    assert (header.regions, header.stale_regions) == ((), True)


def measures(*spacings):
    return [item(PixelMeasuresSequence=[item(PixelSpacing=spacing)]) for spacing in spacings]


@pytest.mark.parametrize(
    ("groups", "mm_per_pixel"),
    [
        ({"SharedFunctionalGroupsSequence": measures([0.2, 0.1])}, (0.1, 0.2)),
        ({"PerFrameFunctionalGroupsSequence": measures([0.2, 0.1], [0.2, 0.1])}, (0.1, 0.2)),
        ({"PerFrameFunctionalGroupsSequence": measures([0.2, 0.1], [0.1, 0.1])}, None),
        ({"SharedFunctionalGroupsSequence": measures([0, 0])}, None),
    ],
    ids=["shared", "per frame", "frames that differ", "zero"],
)
def test_an_enhanced_volume_is_calibrated_by_its_pixel_measures(saved, groups, mm_per_pixel):
    header = read_header(saved(SOPClassUID=uid.EnhancedUSVolumeStorage, **groups))
    assert header.regions == (Region(RegionKind.TISSUE, 0, 0, 64, 48, mm_per_pixel),)


def test_a_negative_delta_is_a_direction(tmp_path):
    dataset = scan(regions=[PANE])
    dataset.SequenceOfUltrasoundRegions[0].PhysicalDeltaY *= -1
    assert read_header(write(dataset, tmp_path / "scan")).regions == (PANE,)


@pytest.mark.parametrize(
    ("attributes", "aspect"),
    [
        ({"PixelAspectRatio": [4, 3]}, 4 / 3),
        ({"PixelSpacing": [0.2, 0.1]}, 2),
        ({"PixelAspectRatio": [1, 0]}, 1),
    ],
)
def test_pixel_aspect_without_regions(saved, attributes, aspect):
    assert read_header(saved(**attributes)).pixel_aspect == pytest.approx(aspect)


@pytest.mark.parametrize(
    ("attributes", "plane"),
    [
        ({"ViewCodeSequence": [item(CodeValue="62824007")]}, Plane.TRANSVERSE),
        ({"ViewName": "RT_THYROID_SAG"}, Plane.LONGITUDINAL),
        ({"ViewName": "Trans and long"}, Plane.UNKNOWN),
        ({"ViewName": "Transplant"}, Plane.UNKNOWN),
        ({"SeriesDescription": "Transverse"}, Plane.UNKNOWN),
        ({"ViewName": "Transverse", "regions": [PANE, PANE]}, Plane.UNKNOWN),
    ],
)
def test_rule_6_the_plane_is_known_only_when_the_image_says_so(saved, attributes, plane):
    assert read_header(saved(**attributes)).plane is plane


def test_synthetic(saved):
    assert not read_header(saved()).synthetic
    assert read_header(saved(ImageType=["DERIVED", "SECONDARY", "SYNTHETIC"])).synthetic
    phantom = read_header(saved(Manufacturer="thyrad phantom"))
    assert phantom.synthetic
    assert not phantom.own_result


@pytest.mark.parametrize(
    ("attributes", "frame_ms"),
    [({}, 0), ({"FrameTime": 100}, 100), ({"FrameTimeVector": [0, 80, 81]}, 80), ({"FrameTime": -5}, 0)],
)
def test_the_time_between_frames(saved, attributes, frame_ms):
    assert read_header(saved(**attributes)).frame_ms == frame_ms
