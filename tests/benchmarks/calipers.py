"""How well calipers are found, and what they add to the network: `python -m tests.benchmarks.calipers DATA`.

It is judged on TN5000's test list, on which nothing was tuned. `tn5000_calipers.csv` holds the calipers of
200 of its images, drawn with `random.Random(0)`. They are model-labelled, without sight of the finder's
output: one row for each pair, or an empty row for an image with none. No text is read here, so no symbol in
a result box is ignored.
"""

import argparse
import csv
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from pipeline.annotations.calipers import find_calipers, group_calipers
from pipeline.backends.backend import BackendChoice
from pipeline.core.errors import RefusalError
from pipeline.dicom.image import open_image
from pipeline.inference.loading import open_local_chain
from pipeline.nodules.from_calipers import apply_calipers
from pipeline.nodules.maps import map_views
from pipeline.nodules.segmentation import find_candidates
from pipeline.views.extract import views_of
from training.data.matching import match_boxes
from training.data.sample import Sample
from training.data.tn5000 import read_tn5000
from training.evaluation.bootstrap import proportion

LABELS = Path(__file__).with_name("tn5000_calipers.csv")
TOLERANCE_PIXELS = 6


@dataclass
class Result:
    """One image's pairs, in the frame's pixels, and whether its boxed nodule was located."""

    sample: Sample
    pairs: list = field(default_factory=list)
    by_network: bool = False
    with_calipers: bool = False


def read_labels():
    labels = {}
    with LABELS.open(newline="") as file:
        for image, *ends in list(csv.reader(file))[1:]:
            labels.setdefault(image, []).extend([np.array(ends, float).reshape(2, 2)] if all(ends) else [])
    return labels


def analyse(sample, chain):
    result, settings = Result(sample), chain.bundle.manifest.find
    with open_image(sample.image) as image:
        (frame,) = image.frames([0])
    try:
        views = views_of(frame, image.header)
    except RefusalError:
        return result
    boxes = [box.mask(*frame.shape[:2]) for box in sample.boxes]

    def locates(candidates):
        masks = np.zeros((len(candidates), *frame.shape[:2]), bool)
        for mask, candidate in zip(masks, candidates, strict=True):
            mask[candidate.view.box.slices] = candidate.mask
        return bool(match_boxes(masks, boxes))

    for view, maps in zip(views, map_views(chain.backend, views, settings), strict=True):
        pairs = find_calipers(frame[view.box.slices], view.marks)
        result.pairs += [np.add((pair.start, pair.end), (view.left, view.top)) for pair in pairs]
        if maps.neck >= settings.neck_threshold:
            candidates = find_candidates(view, maps, settings, 1.0)
            final = apply_calipers(view, group_calipers(pairs), candidates, maps, 1.0)
            result.by_network |= locates(candidates)
            result.with_calipers |= locates([candidate for candidate, _ in final])
    return result


def is_among(pair, others):
    distances = (np.linalg.norm(pair - ends, axis=1).max() for one in others for ends in (one, one[::-1]))
    return any(distance <= TOLERANCE_PIXELS for distance in distances)


def measure(results, labels):
    """Return the figures by name."""

    def share(flagged):
        return proportion([flag for _, flag in flagged], np.array([one.sample.group for one, _ in flagged]))

    labelled = [(one, labels[one.sample.image.stem]) for one in results if one.sample.image.stem in labels]
    figures = {
        "Pairs found": share([(one, is_among(pair, one.pairs)) for one, true in labelled for pair in true]),
        "Images with a false pair": share(
            [(one, not all(is_among(pair, true) for pair in one.pairs)) for one, true in labelled]
        ),
    }
    for name, images in {
        "labelled": [one for one, true in labelled if true],
        "found": [one for one in results if one.pairs],
    }.items():
        for kind, malignant in (("Cancers", True), ("Benign nodules", False)):
            own = [one for one in images if one.sample.labels.malignant is malignant]
            figures[f"{kind} with {name} calipers, located"] = share(
                [(one, one.with_calipers) for one in own]
            )
            figures[f"{kind} with {name} calipers, located by the network alone"] = share(
                [(one, one.by_network) for one in own]
            )
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tn5000")
    parser.add_argument("--bundle", type=Path, help="default: the starter")
    options = parser.parse_args()
    samples = [sample for sample in read_tn5000(options.data / "tn5000") if sample.test_only]
    with TemporaryDirectory() as cache:
        chain = open_local_chain(options.bundle, BackendChoice.CPU, cache=Path(cache), threads=1)
        results = [analyse(sample, chain) for sample in samples]
    for name, figure in measure(results, read_labels()).items():
        print(f"| {name} | {figure} | {figure and figure.count} |")  # noqa: T201


if __name__ == "__main__":
    main()
