"""The reader of scanners' reports, on synthetic reports in each maker's shape."""

import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

from pipeline.annotations.measurement_report import read_measurement_report
from pipeline.annotations.vocabulary import VocabularyError, load_vocabulary
from pipeline.backends.backend import BackendChoice
from pipeline.core.annotations import Origin
from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Outcome, Reason
from pipeline.dicom.image import read_header
from pipeline.inference.loading import open_local_chain
from pipeline.phantoms.dicom import Exam, save
from tests.support.measurement_reports import (
    DEPTH,
    DISTANCE,
    FINDINGS,
    GROUP,
    LATERALITY,
    LEFT,
    LENGTH,
    RIGHT,
    SITE,
    THYROID,
    WIDTH,
    coded,
    container,
    nodule_report,
    num,
    report,
    text,
    three,
)
from tests.support.tiny_bundle import write_tiny_bundle

UNDESCRIBED = Exam("a", description="")
SELECTED = coded("DCM:121404:Selection Status", "DCM:121410:User chosen value")
MEAN = coded("DCM:121401:Derivation", "SRT:R-00317:Mean")
NODULE = coded("DCM:121071:Finding", "SCT:27925004:Knoten")


def read(path, vocabulary=None):
    return read_measurement_report(path, read_header(path), load_vocabulary(vocabulary))


@pytest.fixture
def structures(tmp_path):
    def in_words(dataset, vocabulary=None):
        findings = read(save(dataset, tmp_path / "report.dcm"), vocabulary)
        return findings and [
            " ".join(
                [str(part) for part in vars(found.label).values() if part]
                + [f"{(distance.axis or '?')[0]}={distance.mm:g}" for distance in found.distances]
            )
            for found in findings.measurements
        ]

    return in_words


def older_ge(name, side, cm):
    parts = text("GEK:43133:Name", name), text("GEK:43130:Side", side), num("GEK:43128:Value", cm, unit="cm")
    return container("GEK:43125:Measurement", *parts)


def philips(kind, label, cm, *modifiers, concept=DISTANCE):
    parts = text("99PMSBLUS:T1:Label", label), *modifiers, num(concept, cm, unit="cm")
    return container(f"99PMSBLUS:T2:{kind}", *parts)


def custom(name, mm):
    return num("99GEMS:GEU-1:Custom", mm, text("99GEMS:GEU-1005-5:Measurement Label", name))


SHAPES = {
    "inherited and overriding modifiers": (
        container(
            FINDINGS,
            coded(SITE, THYROID),
            container(
                GROUP, coded(LATERALITY, RIGHT), *three(45, 16, 14), num(LENGTH, 41, coded(LATERALITY, LEFT))
            ),
            container(GROUP, coded(LATERALITY, LEFT), num(DISTANCE, 3, coded(SITE, "SRT:T-B6300:Isthme"))),
        ),
        ["right lobe l=45 w=16 d=14", "left lobe l=41", "isthmus lobe d=3"],
    ),
    "values twice, once selected": (
        container(
            "99GEMS:1:Lt Thyroid Nodule 2",
            *(num(LENGTH, 12.5, SELECTED), num(LENGTH, 12.5), num(LENGTH, 13.4)),
            *(num(WIDTH, 8), num(WIDTH, 9), num(DISTANCE, 7, SELECTED), num(DISTANCE, 7)),
        ),
        ["left nodule 2 l=12.5 w=9 ?=7"],
    ),
    "named containers, and names in text children": (
        container(
            FINDINGS,
            *(coded(SITE, THYROID), coded(LATERALITY, RIGHT)),
            container("99GEMS:2:Nodule 1", *three(21, 15, 11)),
            *(custom("Lt Nod2 Inf L", 9), custom("LtNodule2 H", 6), custom("Nodule 1 Circ", 50)),
            *(custom("Rt LN Level 3 W", 7), custom("Rt Kidney L", 110), custom("Skin L", 4)),
        ),
        ["right nodule 1 l=21 w=15 d=11", "left lower nodule 2 l=9 d=6", "right lymph_node 3 w=7"],
    ),
    "a container for each measurement": (
        container(
            FINDINGS,
            *(
                older_ge("Thyroid L", "Rt", 4.4),
                older_ge("Thyroid L", "L", 4),
                older_ge("Thyroid W", "Rt", 1.5),
            ),
            *(older_ge("Thyroid Nodule L", "Lt", 2), older_ge("Thyroid Nodule W", "Lt", 1.4)),
            *(older_ge("Thyroid Nodule L", "Lt", 0.8), older_ge("Thyroid Nodule W", "Lt", 0.5)),
        ),
        ["right lobe l=44 w=15", "left lobe l=40", "left nodule l=20 w=14", "left nodule l=8 w=5"],
    ),
    "user-defined concepts": (
        container(
            "99PMSBLUS:T0:User-defined concepts",
            *(
                philips("Measurement", f"Rt Thyroid Nod 1 D{n}", cm)
                for n, cm in ((1, 1.1), (2, 1.43), (3, 0.9))
            ),
            philips("Measurement", "Thyroid Lobe Trans", 1.6, coded(LATERALITY, LEFT)),
            philips("Calculation", "Rt Thyroid Nod 1 Size", 3.43, concept="99PMSBLUS:T3:Value"),
        ),
        ["right nodule 1 ?=14.3 ?=11 ?=9", "left lobe w=16"],
    ),
    "mixed units, and calculated values under the same code": (
        container(
            "TSBus:1:Left Thyroid Nodule 1",
            *(num(LENGTH, 1.9, unit="cm"), num(LENGTH, 2.1, MEAN, unit="cm"), num(WIDTH, 12), num(DEPTH, 0)),
            num("SRT:G-D705:Volume", 1.2, num("DCM:121207:Höhe", 1, unit="cm"), unit="ml"),
        ),
        ["left nodule 1 l=19 w=12 d=10"],
    ),
    "current codes in another language, with identifiers": (
        container(
            FINDINGS,
            coded("SCT:363698007:Ort", "SCT:69748006:Drüse", coded("SCT:272741003:Seite", "SCT:7771000:Sin")),
            container(GROUP, NODULE, text("DCM:125010:Kennung", "3"), num("SCT:410668003:Lang", 14)),
            container(GROUP, NODULE, *three(10, 9, 8)),
            container(GROUP, NODULE, *three(11, 9, 7)),
            container(GROUP, num(DISTANCE, 17)),
        ),
        ["left nodule 3 l=14", "left nodule l=10 w=9 d=8", "left nodule l=11 w=9 d=7"],
    ),
    "text alone": (
        container(
            FINDINGS,
            text("99X:1:Rt Thyroid Nodule 1", "1,8 x 1,2 x 0,9 cm"),
            text("99X:2:Thyroid Isthmus", "3.1 mm"),
            text("99X:3:Lt Thyroid Nodule 1", "was 14 mm last year"),
        ),
        ["right nodule 1 ?=18 ?=12 ?=9", "isthmus lobe d=3.1"],
    ),
    "a side that contradicts the name": (
        container("99X:1:Rt Thyroid Nodule 1", coded(LATERALITY, LEFT), num(LENGTH, 9)),
        ["nodule 1 l=9"],
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_gives_one_measurement_for_each_structure(structures, shape):
    content, expected = SHAPES[shape]
    assert structures(report(content, exam=UNDESCRIBED)) == expected


@pytest.mark.parametrize(
    ("sop_class", "syntax"),
    [
        (uid.BasicTextSRStorage, uid.ImplicitVRLittleEndian),
        (uid.EnhancedSRStorage, uid.DeflatedExplicitVRLittleEndian),
        (uid.ComprehensiveSRStorage, uid.ExplicitVRLittleEndian),
    ],
)
def test_rule_11_only_parsed_values_are_kept(tmp_path, sop_class, syntax):
    dataset = report(text("99X:1:Rt Nodule 1 Wright L", "12 mm"), sop_class=sop_class)
    dataset.file_meta.TransferSyntaxUID = syntax
    findings = read(save(dataset, tmp_path / "report.dcm"))
    (found,) = findings.measurements
    assert (findings.outcome, findings.reason) == (Outcome.SKIPPED, Reason.MEASUREMENT_REPORT)
    assert (found.frame, found.order, found.distances[0].origin) == (None, (2, 900), Origin.SR)
    assert "WRIGHT" not in repr(findings).upper()


def changed(dataset, **attributes):
    dataset.update(attributes)
    return dataset


MASS = container("99X:1:Rt Mass 1", *three(18, 12, 9))
NOT_THE_SCANNERS_THYROID = {
    "no organ": report(MASS, exam=UNDESCRIBED),
    "another examination": nodule_report(Exam("a", description="US OBSTETRIC")),
    "another site": report(container(FINDINGS, coded(SITE, "SRT:T-62000:Liver"), MASS)),
    "an unknown site": report(num(DISTANCE, 9, coded(SITE, "SRT:T-42310:Aortic isthmus"))),
    "another title": report(MASS, num("99X:2:Rt SD L", 2), title="DCM:125000:Report"),
    "an impression": report(MASS, text("DCM:121073:Impression", "Biopsy.")),
    "a reader's title": report(MASS, title="LN:18748-4:Diagnostic Imaging Report"),
    "other software": report(MASS, title="DCM:126000:Imaging Measurement Report"),
    "verified": changed(nodule_report(), VerificationFlag="VERIFIED"),
    "thyrad's own": changed(nodule_report(), Manufacturer="thyrad"),
}


@pytest.mark.parametrize("case", NOT_THE_SCANNERS_THYROID)
def test_other_reports_give_nothing(structures, case):
    assert structures(report(MASS)) == ["right nodule 1 l=18 w=12 d=9"]
    assert structures(NOT_THE_SCANNERS_THYROID[case]) is None


def test_a_site_adds_its_own_codes(structures, tmp_path):
    dataset = report(
        num("99ACME:17:M17", 12), num(WIDTH, 7, text("99ACME:5:Tag", "Lt Nod 2")), title="DCM:126000:Report"
    )
    site = tmp_path / "site.toml"
    site.write_text(
        '[codes]\n"99ACME:17" = "right nodule 1 length"\n'
        '[code_roles]\nname = ["99ACME:5"]\nnone = ["DCM:126000"]'
    )
    assert structures(dataset) is None
    assert structures(dataset, site) == ["right nodule 1 l=12", "left nodule 2 w=7"]
    (mistaken := tmp_path / "mistaken.toml").write_text('[code_roles]\nnmae = ["99ACME:5"]')
    with pytest.raises(VocabularyError, match="nmae"):
        load_vocabulary(mistaken)


def item(content):
    return struct.pack("<HHL", 0xFFFE, 0xE000, len(content)) + content


def sequence(content, length=None):
    return struct.pack("<HH2s2xL", 0x40, 0xA730, b"SQ", length or len(content)) + content


def nested(levels):
    return sequence(item(nested(levels - 1))) if levels else b""


UNDEFINED = 0xFFFFFFFF
BAD_CONTENT = {
    "deep": (nested(40), Reason.TOO_LARGE, "levels in the report"),
    "deep, of undefined lengths": (
        sequence(struct.pack("<HHL", 0xFFFE, 0xE000, UNDEFINED), UNDEFINED) * 5000,
        Reason.TOO_LARGE,
        "nested too deeply",
    ),
    "wide": (sequence(item(b"") * 6000), Reason.TOO_LARGE, "items in the report"),
    "huge": (sequence(item(b"") * 600_000), Reason.TOO_LARGE, "bytes in the report"),
    "cut short": (nested(3)[:-10], Reason.TRUNCATED, "ends early"),
    "garbled": (sequence(b"not a sequence"), Reason.TRUNCATED, "ends early"),
}


@pytest.mark.parametrize("case", BAD_CONTENT)
def test_a_report_that_cannot_be_read_fails_by_name(tmp_path, case):
    content, reason, detail = BAD_CONTENT[case]
    path = save(report(), tmp_path / "report.dcm")
    path.write_bytes(path.read_bytes() + content)
    findings = read(path)
    assert (findings.outcome, findings.reason) == (Outcome.FAILED, reason) and detail in findings.detail


def test_endless_nesting_is_named_at_any_depth_of_the_callers_stack(tmp_path):
    def read_below(calls):
        return read_below(calls - 1) if calls else read(path)

    path = save(report(), tmp_path / "report.dcm")
    path.write_bytes(path.read_bytes() + BAD_CONTENT["deep, of undefined lengths"][0])
    assert {read_below(calls).reason for calls in range(10)} == {Reason.TOO_LARGE}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return save(nodule_report(), tmp_path_factory.mktemp("report") / "whole.dcm")


@pytest.mark.filterwarnings("ignore:Failed to decode")
@given(st.dictionaries(st.integers(1, 900), st.integers(0, 255), min_size=1, max_size=4))
def test_no_damage_raises_anything_but_a_refusal(whole, damage):
    content = bytearray(whole.read_bytes())
    for from_end, byte in damage.items():
        content[-from_end] = byte
    (path := whole.with_name("damaged.dcm")).write_bytes(content)
    try:
        findings = read(path)
    except RefusalError:
        return
    assert findings is None or findings.outcome is Outcome.FAILED or findings.measurements


def test_the_chain_reads_a_report_with_screen_reading_off(whole, tmp_path):
    write_tiny_bundle(tmp_path / "bundle", tmp_path)
    chain = open_local_chain(tmp_path / "bundle", BackendChoice.CPU, cache=tmp_path, threads=1)
    found, other = chain.analyse([whole, save(report(), tmp_path / "empty.dcm")])
    assert chain.reader is None and found == read(whole) and found.measurements
    assert other.reason is Reason.NOT_ULTRASOUND
