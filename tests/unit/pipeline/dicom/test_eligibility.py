import pytest
from pydicom import uid

from pipeline.core.outcomes import Reason
from pipeline.dicom.examination import other_examination
from pipeline.dicom.header import RESULT_MANUFACTURER, Region, RegionKind
from pipeline.dicom.image import read_header
from tests.support.scans import all_frames, refusal_of

TISSUE, COLOUR, TRACE = (Region(kind, 4, 4, 60, 44, None) for kind in RegionKind)
CAPTURE = {"SOPClassUID": uid.SecondaryCaptureImageStorage, "Modality": "OT"}

KEPT = """
US THYROID; Thyroid and carotid; CAROTID/THYR; US neck; Neck and lymph nodes; Soft tissue head/neck
Small parts; Ultrasound; Echo; Doppler; US guided FNA; Sono Abdomen + SD; Schilddrüse und Lymphknoten
Halsweichteile, Abdomen; Échographie thyroïdienne et mammaire; Écho cervicale et ganglions; Tiroides y mama
Ecografia tireoide e carótidas; Ecografia collo e linfonodi; Schildklier en lymfeklieren; Tiroit ve meme
USG tarczycy i piersi; Sköldkörtel och lymfkörtlar; УЗИ щитовидной железы и лимфоузлов; 甲状腺及颈部淋巴结
갑상선 및 경동맥; Thyreoidea, Parotis; Struma/Carotis; US_THYROID_BREAST; Thryoid
Parathyroid; Neck/Carotid; Hals mit Lymphknoten; Neck abdomen
"""
SKIPPED = """
US CAROTID BILATERAL; Carotis-Duplex; Halsschlagader; Doppler des troncs supra-aortiques; Carótidas
颈动脉超声; 頸動脈エコー; 경동맥 초음파; УЗИ сонных артерий; Salivary glands; Parotid; Speicheldrüsen
US NECK LYMPH NODES; Cervical lymph node; Neck salivary glands; Carotid Doppler neck; 颈部淋巴结
Lymph node; Linfonodi; Axilla; US BREAST LEFT
Mammasonographie; Echocardiogram; US_ABD_COMPLETE; Écho abdominale
Renal; OB 20 weeks
Scrotum; Knee; УЗИ брюшной полости; 乳腺
"""


def descriptions(text):
    return [part for line in text.strip().splitlines() for part in line.split("; ")]


def test_descriptions_that_keep_a_study():
    assert [text for text in ["", *descriptions(KEPT)] if other_examination(text)] == []


def test_descriptions_that_name_only_another_examination():
    assert [text for text in descriptions(SKIPPED) if not other_examination(text)] == []


@pytest.mark.parametrize(
    "attributes",
    [
        {"SOPClassUID": uid.SecondaryCaptureImageStorage},
        {"SOPClassUID": uid.SecondaryCaptureImageStorage, "Modality": None},
        {"SOPClassUID": uid.SecondaryCaptureImageStorage, "Modality": "OT", "regions": [TISSUE]},
        {"SOPClassUID": "1.2.840.10008.5.1.4.1.1.6", "Modality": None},
        {"ImageType": ["DERIVED", "SECONDARY"]},
        {"ImageType": ["ORIGINAL", "PRIMARY", "ABDOMINAL"]},
        {"StudyDescription": "Carotid", "SeriesDescription": "Thyroid"},
        {"StudyDescription": "Carotid", "ImageType": ["ORIGINAL", "PRIMARY", "THYROID"]},
        {"StudyDescription": "Abdomen", "BodyPartExamined": "NECK"},
        {"UltrasoundColorDataPresent": 1},
        {"ImageType": ["ORIGINAL", "PRIMARY", "", "0011"]},
        {"ImageType": ["ORIGINAL", "PRIMARY", "", "0011"], "regions": [TISSUE, COLOUR]},
        {"regions": [COLOUR]},
        {"ImageType": ["ORIGINAL", "PRIMARY", "", "0008"], "regions": [TISSUE, TRACE]},
    ],
)
def test_what_the_header_leaves_to_the_pixels(saved, attributes):
    assert len(all_frames(saved(**attributes))) == 1


@pytest.mark.parametrize(
    ("attributes", "reason"),
    [
        ({"Modality": "CT"}, Reason.NOT_ULTRASOUND),
        ({"SOPClassUID": uid.CTImageStorage, "Modality": "CT"}, Reason.NOT_ULTRASOUND),
        ({"SOPClassUID": uid.SecondaryCaptureImageStorage, "Modality": "DOC"}, Reason.NOT_ULTRASOUND),
        (CAPTURE | {"ConversionType": "SD"}, Reason.NOT_ULTRASOUND),
        (CAPTURE | {"BitsAllocated": 1}, Reason.NOT_ULTRASOUND),
        ({"SOPClassUID": uid.ComprehensiveSRStorage, "PixelData": None, "Rows": None}, Reason.NOT_ULTRASOUND),
        ({"SOPClassUID": uid.SecondaryCaptureImageStorage, "PixelData": None}, Reason.TRUNCATED),
        ({"StudyDescription": "US carotid"}, Reason.OTHER_EXAMINATION),
        ({"StudyDescription": "US carotid", "BodyPartExamined": "NECK"}, Reason.OTHER_EXAMINATION),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "", "0002"]}, Reason.TRACE),
        ({"ImageType": ["ORIGINAL", "PRIMARY"], "regions": [TRACE]}, Reason.TRACE),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "", "0101"], "regions": [COLOUR]}, Reason.COLOUR_FLOW),
    ],
)
def test_what_the_header_rules_out(saved, attributes, reason):
    assert refusal_of(saved(**attributes)).reason is reason


@pytest.mark.parametrize("modality", ["US", "OT", "SC", None])
@pytest.mark.parametrize(
    "sop_class", [uid.SecondaryCaptureImageStorage, uid.MultiFrameTrueColorSecondaryCaptureImageStorage]
)
def test_a_capture_that_names_no_modality_is_a_screenshot(saved, sop_class, modality):
    path = saved(SOPClassUID=sop_class, Modality=modality)
    assert read_header(path).has_modality == (modality == "US")
    assert len(all_frames(path)) == 1


def test_our_own_key_image_is_never_analysed(saved):
    path = saved(SOPClassUID=uid.SecondaryCaptureImageStorage, Manufacturer=RESULT_MANUFACTURER)
    assert read_header(path).own_result
    assert refusal_of(path).reason is Reason.OWN_RESULT
