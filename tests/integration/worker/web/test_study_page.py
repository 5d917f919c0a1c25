"""What the study page says, read over HTTP."""

import re
from dataclasses import replace

from tests.integration.worker.review.test_risk import DOUBTFUL, seen
from tests.integration.worker.web.test_pages import text_of
from tests.support.detections import BIOPSIED, biopsy_scores, detection, image
from tests.support.reviewing import PATIENT, exam_of


def test_rule_7_the_pages_name_the_prevalence_beside_the_risk(site, clinic, visit):
    site.worker = site.new_worker("biopsied", labels=BIOPSIED)
    clinic.grade({1: image(detection(scores=biopsy_scores(0.9)))})
    reader = visit()
    assert "50% at a prevalence of 10%" in text_of(reader.rows())
    assert "Probability of malignancy: 50%, at a prevalence of 10%." in text_of(reader.page("/studies/1"))


def part(page, pattern):
    return text_of(re.search(pattern, page, re.S)[0])


def test_rules_5_and_6_doubt_is_shown_beside_the_advice_and_stays_out_of_the_signed_text(site, clinic, visit):
    site.configure(system=None)
    site.worker = site.new_worker("biopsied", labels=BIOPSIED)
    ann, reader = clinic.grade(seen(0.5, DOUBTFUL)), visit()
    page = reader.page("/studies/1")
    nodule = part(page, "<article.*?</article>")
    for words in (
        "TR2 ACR TI-RADS by rules Nodule 1 · 90% range TR2 to TR4",
        "Advice: no biopsy or follow-up.",
        "Probability of a biopsy at this size:",
        "With solid composition (40%): TR3, follow-up.",
        "comet-tail foci, rim foci (marked ?)",
        "Probability of malignancy: 10%, at a prevalence of 10%.",
    ):
        assert words in nodule
    to_sign = part(page, '<pre tabindex="0">.*?</pre>')
    assert to_sign == " ".join(ann.sign().signature.text.partition("Signed by")[0].split())
    assert (
        "%" not in to_sign
        and to_sign.count("ot assessed") == 1
        and "Lymph nodes were not assessed." in to_sign
    )


def test_rule_7_the_page_gives_a_child_no_advice(clinic, visit):
    clinic.grade({1: image(detection())}, exam_of(patient=replace(PATIENT, age_years=12)))
    page = text_of(visit().page("/studies/1"))
    assert "no advice for a patient under 18" in page and "Advice:" not in page
