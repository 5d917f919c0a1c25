"""Five usual examinations, each signed with no editing. The reports are compared word for word."""

import re
from datetime import date
from pathlib import Path

import pytest

from tests.support.clinic import DOCS
from tests.support.examinations import bed, examine, isthmus, lobe, node, nodule
from worker.review.actions import LinkPrior

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
EXPECTED = Path(__file__).with_name("reports")
GLAND = lobe("right", 46, 15, 14), lobe("left", 44, 14, 13), isthmus(2.8)


def signed(reader):
    """The text, with the two things that differ from run to run made constant."""
    study = reader.sign()
    text = re.sub(
        r"on \d+ \w+ \d+ at \d\d:\d\d \S+\.$", "on 4 March 2026 at 09:12 CET.", study.signature.text
    )
    return text.replace(study.bundle_id, "starter") + "\n"


def test_a_normal_gland(clinic):
    text = signed(examine(clinic, *GLAND, reason="Globus sensation"))
    assert text == (EXPECTED / "normal.txt").read_text()
    assert "normal" not in text.lower()  # Rule 2.


def test_a_cyst(clinic):
    cyst = nodule(1, "left", "lower", (12.4, 9.1, 7.6), "cystic", "anechoic")
    reader = examine(clinic, *GLAND, cyst, reason="Incidental thyroid lesion on carotid Doppler")
    assert signed(reader) == (EXPECTED / "cyst.txt").read_text()


def test_a_multinodular_goitre(clinic):
    reader = examine(
        clinic,
        *(lobe("right", 68, 31, 28), lobe("left", 63, 27, 24), isthmus(7.5)),
        nodule(1, "right", "upper", (11, 9, 7), "spongiform", "isoechoic"),
        nodule(2, "right", "mid", (32, 24, 19), "solid", "isoechoic"),
        nodule(3, "right", "lower", (21, 16, 12), "mixed", "isoechoic"),
        nodule(4, "left", "mid", (12, 10, 8), "solid", "hypoechoic", foci=["macro"]),
        nodule(5, "left", "lower", (14, 11, 9), "solid", "hyperechoic"),
        nodule(6, "isthmus", None, (6, 6, 4), "cystic", "anechoic"),
        reason="Neck swelling",
        images=22,
    )
    assert signed(reader) == (EXPECTED / "goitre.txt").read_text()


def test_a_follow_up_with_growth_which_the_manual_shows(clinic):
    earlier = None
    for key, day, mm in (
        ("first", date(2024, 2, 20), (11, 8, 7)),
        ("second", date(2025, 2, 26), (12, 9, 7)),
        ("third", date(2026, 3, 4), (16, 12, 10)),
    ):
        found = nodule(1, "right", "mid", mm, "solid", "hypoechoic")
        reader = examine(
            clinic, *GLAND, found, key=key, day=day, reason="Follow-up of a right thyroid nodule", images=8
        )
        if earlier:
            reader.do(LinkPrior(nodule=1, study_uid=earlier.study_uid, prior_nodule=1))
        text, earlier = signed(reader), reader
    assert text == (EXPECTED / "growth.txt").read_text()
    assert f"```text\n{text}```" in (DOCS / "reference/report.md").read_text()


def test_a_thyroidectomy_with_a_node(clinic):
    reason = "Papillary thyroid carcinoma, rising thyroglobulin"
    reader = examine(clinic, bed("right"), bed("left"), node("right", "4", 18, 12, 11), reason=reason)
    assert signed(reader) == (EXPECTED / "thyroidectomy.txt").read_text()
