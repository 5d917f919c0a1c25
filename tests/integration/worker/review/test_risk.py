"""A two-class bundle on a site with the default system: where its risk shows, and what a signature keeps."""

import csv
import io
from dataclasses import replace

import pytest

from pipeline.core.anatomy import Plane
from pipeline.core.descriptors import Composition, Focus
from tests.support.detections import BIOPSIED, biopsy_scores, certain, detection, image, size_of
from tests.support.reviewing import exam_of
from worker.cli.listing import print_listing
from worker.cli.report import render_report
from worker.cli.terminal import console
from worker.results.as_csv import write_csv
from worker.results.filters import Filter
from worker.results.worklist import read_worklist
from worker.review.actions import Correct, SetSide
from worker.review.cautions import cautions_of

DOUBTFUL = replace(
    certain("mixed", "isoechoic"),
    composition={Composition.MIXED: 0.6, Composition.SOLID: 0.4},
    foci={Focus.MACRO: 0.0, Focus.PUNCTATE: 0.2},
)


def seen(score, descriptors=None):
    same = {"scores": biopsy_scores(score), "descriptors": descriptors or certain(), "size": size_of(20.0)}
    return {1: image(detection(**same), detection(frame=2, plane=Plane.LONGITUDINAL, **same))}


@pytest.fixture(autouse=True)
def _biopsy_bundle(site):
    site.configure(system=None)
    site.worker = site.new_worker("biopsied", labels=BIOPSIED)


def test_rule_7_the_prevalence_is_wherever_the_risk_is(site, clinic, capsys):
    clinic.grade(seen(0.9)).do(Correct(nodule=1, shape="taller"))

    risk = {"meaning": "malignancy", "probability": pytest.approx(0.5), "prevalence": 0.1}
    assert site.result()["nodules"][0]["risk"] == risk
    (row,) = site.rows("SELECT risk_meaning, risk, risk_prevalence FROM nodule_results")
    assert list(row.values()) == list(risk.values())
    write_csv(site.reports(), sheet := io.StringIO())
    (row,) = csv.DictReader(io.StringIO(sheet.getvalue()))
    assert (row["risk_meaning"], row["risk"], row["risk_prevalence"]) == ("malignancy", "0.5", "0.1")
    for show in (print_listing, lambda reports: console().print(render_report(*reports))):
        capsys.readouterr()
        show(site.reports())
        assert {"malignancy:", "50%,", "prevalence", "10%."} <= set(capsys.readouterr().out.split())


def test_the_risk_orders_the_worklist_but_buries_no_level_that_a_reader_gave(site, clinic):
    def listed():
        with site.database.reading() as connection:
            entries = read_worklist(connection, Filter()).entries
        return [round(entry.riskiest.risk, 2) for entry in entries]

    clinic.grade(seen(0.5), exam_of("a"))
    clinic.grade(seen(0.9, certain(echogenicity="isoechoic")), exam_of("b"))
    low = clinic.grade(seen(0.1, certain(shape="taller")), exam_of("c"))
    assert listed() == [0.5, 0.1, 0.01]
    low.do(Correct(nodule=1))
    assert listed() == [0.5, 0.01, 0.1]


def test_rule_6_signing_confirms_what_is_shown_and_drops_the_models_doubts(clinic):
    reader = clinic.grade(seen(0.9, DOUBTFUL))
    before = reader.do(SetSide(nodule=1, side="left"))
    grade = before.nodules[1].nodule.grade
    assert (grade.category, grade.range, grade.advice) == ("TR2", ("TR2", "TR4"), "undetermined")
    assert list(cautions_of(before.active_nodules)) == [
        "Nodule 1: Probability of malignancy: 50%, at a prevalence of 10%. "
        "Check the descriptors, since signing confirms TR2.",
        "Nodule 1: Signing rules out what the model cannot see: rim foci.",
    ]

    signed = reader.sign()
    reviewed = signed.nodules[1]
    grade = reviewed.nodule.grade
    assert (reviewed.decision, grade.source, grade.range, grade.advice) == (
        "accepted",
        "reader",
        ("TR2", "TR2"),
        "none",
    )
    assert (
        "Nodule 1: left lobe, 20 x 20 x 8 mm (1.7 mL).\n"
        "  Mixed cystic and solid (1), isoechoic (1), wider than tall (0), smooth margin (0), "
        "no echogenic foci (0).\n"
        "  ACR TI-RADS TR2, not suspicious (2 points).\n\n"
    ) in signed.signature.text
    assert "20 mm, ACR TI-RADS TR2. No biopsy or follow-up is needed." in signed.signature.text
    assert "%" not in signed.signature.text
    assert reader.do(SetSide(nodule=1, side="left")).stage == "signed"
