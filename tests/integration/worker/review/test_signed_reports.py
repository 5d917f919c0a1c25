"""What reaches the PACS once a reader has signed."""

import numpy as np
import pydicom
import pytest

from pipeline.bundle.manifest import BundleStatus
from pipeline.core.anatomy import Side
from pipeline.study.key_image import draw_key_image
from tests.support.detections import HEALTHY
from tests.support.pacs import KEY_IMAGE, dsrdump, errors_in, items, replaced, values
from tests.support.reviewing import ALL_FIVE, LOW, Reader, side_by_side, sop
from worker.common.errors import ReviewError
from worker.delivery.render_process import render_and_spool
from worker.delivery.sender import OutboxSender
from worker.review.actions import BlindRead, Correct, Draw, Reject, SetSide, SetSize, Sign
from worker.settings.delivery import Address, DeliveryMode
from worker.store.entries import with_side


@pytest.fixture
def deliver(site, pacs):
    site.configure(delivery_mode=DeliveryMode.ALL)
    sender = OutboxSender(site.settings, site.database, Address.parse(pacs.url), render_and_spool)

    def run():
        while sender.run_once():
            pass

    return run


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_report_and_key_images_say_what_the_reader_signed(site, clinic, pacs, deliver):
    ann = clinic.grade({1: side_by_side(), 2: HEALTHY})
    deliver()
    for action in (
        Reject(nodule=1),
        Correct(nodule=2, margin="irregular", foci={"punctate"}),
        SetSide(nodule=2, side="left"),
        SetSize(nodule=2, dimensions_mm=(16,)),
        Draw(sop_uid=sop(2), outline=LOW),
        Correct(nodule=3, **ALL_FIVE),
    ):
        ann.do(action)
    signed = Reader(site, "Żółć Ann (" + "a" * 150 + ")").do(Sign())
    ann.do(Reject(nodule=2))  # Unsigned, and so no part of what has yet to be made.
    deliver()

    preliminary, final = pacs.stored()
    assert values(preliminary, "Tracking Identifier") == ["Nodule 1", "Nodule 2"]
    assert values(final, "Tracking Identifier") == ["Nodule 1", "Nodule 2"]
    assert signed.names == {2: "1", 3: "2"}
    assert (final.VerificationFlag, replaced(final)) == ("VERIFIED", [preliminary.SOPInstanceUID])
    assert values(final, "Assessment Category") == ["kwak_4C", "kwak_4A"]
    assert values(final, "Source of the grade") == ["reader", "reader"]
    assert (values(final, "Margin"), values(final, "Long axis")) == (["irregular", "smooth"], [16])
    assert values(final, "Finding Site") == ["79163004", "69748006"]
    assert items(final, "Image Region")[1].GraphicData[:2] == [100.5, 170.5]
    assert values(final, "Report text")[0].splitlines() == signed.signature.text.splitlines()
    assert [dataset.InstanceNumber for dataset in pacs.stored(KEY_IMAGE)] == [1, 2, 2, 3]

    made = site.rows("SELECT digest FROM delivery_objects WHERE number >= 0 ORDER BY delivery_id, number")[3:]
    report, corrected, added = (site.spool.path(row["digest"]) for row in made)
    assert errors_in(report) == errors_in(corrected) == errors_in(added) == []
    assert "Lymph nodes were not assessed." in dsrdump(report)

    def jpeg_error(review, side):
        drawn = draw_key_image(
            np.full((300, 400), 90, np.uint8),
            with_side(signed.nodules[2].nodule, Side(side)),
            name=signed.nodules[2].name,
            review=review,
            bundle_status=BundleStatus.RESEARCH,
            synthetic=True,
        )
        return np.abs(pydicom.dcmread(corrected).pixel_array.astype(int) - drawn).mean()

    wrong = jpeg_error("preliminary", "left"), jpeg_error("signed", "right")
    assert jpeg_error("signed", "left") < min(1, *wrong)


def test_rule_8_only_another_signature_replaces_a_signed_report(site, clinic, pacs, deliver):
    ann = clinic.grade({1: HEALTHY})
    deliver()
    ann.sign()
    ann.do(Draw(sop_uid=sop(1), outline=LOW))
    ann.do(Correct(nodule=1, **ALL_FIVE))
    ann.do(Sign())
    clinic.grade({2: HEALTHY})
    deliver()
    _, first, amended = pacs.stored()
    assert (values(first, "Study status"), values(amended, "Study status")) == (["no_nodule"], ["graded"])
    assert ("amended" in amended.SeriesDescription, replaced(amended)) == (True, [first.SOPInstanceUID])
    with pytest.raises(ReviewError, match="gone to the PACS"):
        Reader(site, "Bob").do(BlindRead(nodules=()))
    ann.do(Sign())
    deliver()
    assert (values(pacs.stored()[-1], "Revision"), len(pacs.stored())) == (["2"], 4)
