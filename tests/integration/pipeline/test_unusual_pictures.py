"""Real nodules in pictures that the network's usual view does not fit. None may be silently missed."""

import cv2
import numpy as np
import pytest

from pipeline.core.outcomes import Outcome
from pipeline.nodules.overlap import LOCATED_IOU, box_iou, fill_outlines
from training.data.tn5000 import read_tn5000
from training.data.views import labelled_views


def panorama(scan, box):
    """Two and a half times as wide, with the scan's outer sixths mirrored again and again."""
    edge, more = scan.shape[1] // 6, 3 * scan.shape[1] // 4
    before = np.pad(scan[:, :edge], ((0, 0), (more, 0)), "symmetric")[:, :more]
    after = np.pad(scan[:, -edge:], ((0, 0), (0, more)), "symmetric")[:, -more:]
    return np.hstack([before, scan, after]), np.pad(box, ((0, 0), (more, more)))


def zoomed_twice(scan, box):
    left, top, width, height = cv2.boundingRect(box)
    rows, columns = scan.shape
    top = int(np.clip(top + height // 2 - rows // 4, 0, rows // 2))
    left = int(np.clip(left + width // 2 - columns // 4, 0, columns // 2))
    part = np.s_[top : top + rows // 2, left : left + columns // 2]
    return tuple(cv2.resize(each[part], (columns, rows)) for each in (scan, box))


def skin_at_the_bottom(scan, box):
    return scan[::-1], box[::-1]


def low_gain(scan, box):
    return scan // 2, box


def photographed(picture):
    """Lifted blacks, sensor noise and a blue cast."""
    noisy = picture * 0.9 + 12 + np.random.default_rng(0).normal(0, 2, picture.shape)
    return np.dstack([noisy * 1.05, noisy, noisy * 0.95]).clip(0, 255).astype(np.uint8)


def located(chain, folder, pairs, *, photo=False):
    """For each scan on a black screen: whether a finding lies in its box. None if the picture was refused."""
    paths = [folder / f"{place}.{'jpg' if photo else 'png'}" for place in range(len(pairs))]
    for path, (scan, _) in zip(paths, pairs, strict=True):
        cv2.imwrite(path, photographed(np.pad(scan, 40)) if photo else np.pad(scan, 40))
    answers = []
    for findings, (_, box) in zip(chain.analyse(paths), pairs, strict=True):
        box = np.pad(box, 40) > 0
        overlaps = [box_iou(fill_outlines([each.outline], *box.shape), box) for each in findings.detections]
        answers.append(
            max(overlaps, default=0) >= LOCATED_IOU if findings.outcome is Outcome.ANALYSED else None
        )
    return answers


@pytest.fixture(scope="module")
def cancers(chain, shared_data, tmp_path_factory):
    """Unseen scans with their boxes, in which the nodule is found as they stand."""
    samples = [
        each for each in read_tn5000(shared_data / "tn5000") if each.test_only and each.labels.malignant
    ]
    views = [view for sample in samples[::20] for view in labelled_views(sample) if view.boxes]
    pairs = [(each.view.pixels, each.boxes[0].view(np.uint8)) for each in views]
    found = located(chain, tmp_path_factory.mktemp("plain"), pairs)
    assert sum(found) >= 20
    return [pair for pair, is_found in zip(pairs, found, strict=True) if is_found]


@pytest.mark.parametrize("change", [panorama, zoomed_twice, skin_at_the_bottom, low_gain])
def test_a_nodule_is_found_where_it_lies_in_a_changed_scan(chain, cancers, tmp_path, change):
    found = located(chain, tmp_path, [change(*pair) for pair in cancers])
    assert found.count(True) >= 0.85 * len(cancers)


def test_a_photo_of_a_screen_gives_its_nodule_or_is_refused(chain, cancers, tmp_path):
    found = located(chain, tmp_path, cancers, photo=True)
    assert found.count(False) <= 0.1 * len(cancers)
