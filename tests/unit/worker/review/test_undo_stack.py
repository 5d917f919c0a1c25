from dataclasses import replace

from tests.support.desk import Desk
from tests.support.detections import detection, image
from worker.review.undo_stack import _deserialise, _serialise


def test_a_snapshot_stores_the_recheck_reason_under_its_columns_name():
    desk = Desk(image(detection()))
    reviewed = replace(desk[1], recheck_reason="It has a new view.")
    stored = _serialise([reviewed])
    assert stored[0]["look"] == "It has a new view."
    assert _deserialise(stored, desk.fresh) == {1: reviewed}
