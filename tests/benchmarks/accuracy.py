"""A bundle's accuracy through `thyrad grade`: `python -m tests.benchmarks.accuracy DATA`.

It is judged on TN5000's test list, on fold 0 of DDTI, TG3K and the carotid frames, and on TN3K. The starter
saw none of these. Intervals resample patients, sweeps, or TN5000's blocks of 50 images.
"""

import argparse
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from pipeline.core.anatomy import Plane
from pipeline.dicom.header import Region, RegionKind
from pipeline.nodules.overlap import dice, fill_outlines
from pipeline.phantoms.dicom import Exam, save, to_dicom
from pipeline.views.dots import find_crosses
from pipeline.views.marks import find_marks
from pipeline.views.strokes import stroke_width
from tests.support.commands import Thyrad
from training.data.drawings import BoxDrawing
from training.data.folds import TEST_FOLD, assign_folds
from training.data.matching import match_boxes
from training.data.pictures import first_frame
from training.data.sample import Sample
from training.data.sets import read_samples
from training.data.tn5000 import read_tn5000
from training.evaluation.bootstrap import bootstrap, mean, proportion, quadratic_kappa, specificity_at
from training.evaluation.delong import auc
from training.evaluation.levels import acr_level_figures

KWAK = ("2", "3", "4A", "4B", "4C", "5")
CHANGES = {
    "a one-pixel shift": lambda grey: np.pad(grey, ((1, 0), (1, 0)), "edge")[:-1, :-1],
    "a JPEG save": lambda grey: cv2.imdecode(
        cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], 0
    ),
    "10% more gain": lambda grey: cv2.convertScaleAbs(grey, alpha=1.1),
}


@dataclass
class Graded:
    """One image with its study from `thyrad grade`. `located` is the nodule that matches its box, if any."""

    sample: Sample
    grey: np.ndarray
    study: dict

    def __post_init__(self):
        boxes = [box.mask(*self.grey.shape) for box in self.sample.boxes]
        views = [(nodule, view) for nodule in reversed(self.study["nodules"]) for view in nodule["views"]]
        masks = [fill_outlines([view["outline"]], *self.grey.shape) for _, view in views] if boxes else []
        matched = match_boxes(masks, boxes)
        self.located = views[matched[0]][0] if matched else None

    @property
    def level(self):
        """The located nodule's ACR level, or 0."""
        return int(self.located["grade"]["category"].removeprefix("TR")) if self.located else 0

    @property
    def box_window(self):
        (box,) = self.sample.boxes
        return np.s_[max(box.top - 20, 0) : box.bottom + 20, max(box.left - 20, 0) : box.right + 20]


def held_out(data):
    """Return the samples that the starter was not trained on."""
    samples = read_samples([data / name for name in ("ddti", "tg3k", "carotid")])
    folds = assign_folds(samples)
    samples = [sample for sample in samples if folds[sample.group] == TEST_FOLD]
    samples += [sample for sample in read_tn5000(data / "tn5000") if sample.test_only]
    return samples + [
        Sample(path.stem, "tn3k", path, path.stem, True) for path in sorted(data.glob("tn3k/*.jpg"))
    ]


def measure(samples, folder, *, bundle=None, every=1):
    """Return the figures by name. The changed copies and the cysts are made from one image in `every`."""

    settings = {"bundle": bundle} if bundle else {}

    def grade(samples, name):
        studies = Thyrad(folder / name).json("grade", *(sample.image for sample in samples), **settings)
        # Files with the same bytes are one study.
        by_content = {Path(study["images"][0]["file"]).read_bytes(): study for study in studies}
        return [
            Graded(sample, first_frame(sample.image)[0], by_content[sample.image.read_bytes()])
            for sample in samples
        ]

    def grade_pictures(pairs, name):
        (folder / name).mkdir(parents=True)
        samples = [
            replace(sample, image=folder / name / f"{place}.png") for place, (sample, _) in enumerate(pairs)
        ]
        for sample, (_, grey) in zip(samples, pairs, strict=True):
            cv2.imwrite(sample.image, grey)
        return grade(samples, name)

    graded = grade(samples, "originals")
    sets = {
        name: [image for image in graded if image.sample.source == name]
        for name in {s.source for s in samples}
    }
    biopsied, healthy = sets["tn5000"], sets["tg3k"] + sets["carotid"]
    figures = (
        _detection(biopsied)
        | _outlines(biopsied, sets["ddti"])
        | _malignancy(biopsied)
        | _readers(sets["ddti"])
    )
    figures["Healthy frames with a false nodule"] = _share(healthy, lambda image: image.study["nodules"])
    figures["Healthy frames refused"] = _share(healthy, lambda image: image.study["images"][0]["reason"])
    figures["TN3K images with a nodule reported"] = _share(
        sets.get("tn3k", []), lambda image: image.study["nodules"]
    )

    some = [image for image in biopsied if image.located][::every]
    for name, change in CHANGES.items():
        changed = grade_pictures(
            [(image.sample, change(image.grey)) for image in some], name.replace("%", "")
        )
        same = [first.level == second.level for first, second in zip(some, changed, strict=True)]
        figures[f"The same level after {name}"] = proportion(same, _groups(some))
    figures["Advice undetermined, where the size is known"] = _undetermined(some, folder / "planes", settings)
    rng = np.random.default_rng(0)
    cysts = grade_pictures(
        [_with_cyst(image, rng) for image in (sets["tg3k"] + biopsied[::4])[::every]], "cysts"
    )
    figures["Plain cysts at TR1"] = _share(cysts, lambda image: image.level == 1)
    return figures


def _undetermined(biopsied, folder, settings):
    """Measure undetermined advice. TN5000 has no scale, so each image is sent as both planes, 40 mm wide."""
    exams = [Exam(str(place), description="", synthetic=False) for place in range(len(biopsied))]
    for exam, image in zip(exams, biopsied, strict=True):
        rows, columns = image.grey.shape
        regions = [Region(RegionKind.TISSUE, 0, 0, columns, rows, (40 / columns,) * 2)]
        for number, plane in enumerate((Plane.TRANSVERSE, Plane.LONGITUDINAL), 1):
            save(
                to_dicom(image.grey, exam, number, regions=regions, plane=plane),
                folder / "in" / f"{exam.key}-{number}",
            )
    groups = {exam.study_uid: image.sample.group for exam, image in zip(exams, biopsied, strict=True)}
    studies = Thyrad(folder).json("grade", folder / "in", **settings)
    found = [(groups[study["study_uid"]], nodule) for study in studies for nodule in study["nodules"]]
    return proportion(
        [nodule["advice"] == "undetermined" for _, nodule in found], [group for group, _ in found]
    )


def _groups(graded):
    return np.array([image.sample.group for image in graded])


def _share(graded, flag):
    return proportion([bool(flag(image)) for image in graded], _groups(graded))


def _detection(biopsied):
    bare = [image for image in biopsied if not find_marks(image.grey)[image.box_window].any()]
    figures = {"Images refused": _share(biopsied, lambda image: image.study["images"][0]["reason"])}
    for words, images in (("", biopsied), (", without calipers", bare)):
        for kind, malignant in (("Cancers", True), ("Benign nodules", False)):
            own = [image for image in images if image.sample.labels.malignant is malignant]
            figures[f"{kind} located{words}"] = _share(own, lambda image: image.located)
    return figures


def _dice(images, *lists):
    """Of the outlines in these lists of each study's result."""
    scores = []
    for image in images:
        found = [view["outline"] for name in lists for one in image.study[name] for view in one["views"]]
        drawn = np.any([drawing.mask(*image.grey.shape) for drawing in image.sample.nodules], axis=0)
        scores.append(dice(fill_outlines(found, *image.grey.shape), drawn))
    return mean(scores, _groups(images))


def _outlines(biopsied, ddti):
    outlined = [image for image in ddti if image.sample.nodules]
    sized = [(image, ratio) for image in biopsied if image.located and (ratio := _size_over_calipers(image))]
    ratios, groups = np.array([ratio for _, ratio in sized]), _groups([image for image, _ in sized])
    median = lambda weights: np.array([np.median(np.repeat(ratios, row.astype(int))) for row in weights])  # noqa: E731
    return {
        "DDTI Dice": _dice(outlined, "nodules", "possible_findings"),
        "DDTI Dice, without possible findings": _dice(outlined, "nodules"),
        "Outline's length over the calipers' distance, median": bootstrap(median, groups),
        "Lengths within 15% of the calipers' distance": proportion(abs(ratios - 1) <= 0.15, groups),
    }


def calipers_in(grey, window):
    ink = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, np.ones((5, 5), np.uint8)) > 50
    return find_crosses((find_marks(grey) & ink)[window].copy(), stroke_width(grey))


def _size_over_calipers(image):
    """Return the outline's length over the distance of the furthest calipers, given one or two pairs."""
    crosses = np.array(calipers_in(image.grey, image.box_window))
    if len(crosses) not in (2, 4):
        return None
    line = max((second - first for first, second in combinations(crosses, 2)), key=np.linalg.norm)
    return float(np.ptp(np.array(image.located["views"][0]["outline"]) @ line) / (line @ line))


def _malignancy(biopsied):
    """Return the malignancy figures of located nodules. Two also count misses, as least suspicious."""
    malignant, groups = np.array([image.sample.labels.malignant for image in biopsied]), _groups(biopsied)
    risks = np.array([image.located["risk"]["probability"] if image.located else 0 for image in biopsied])
    levels = np.array([image.level for image in biopsied])
    found = levels > 0
    located = acr_level_figures(malignant[found], levels[found], groups[found])
    with_misses = acr_level_figures(malignant, levels, groups)
    return {
        "Malignancy AUC": auc(malignant[found], risks[found], groups[found]),
        "Malignancy AUC, with the misses": auc(malignant, risks, groups),
        "Specificity at 95% sensitivity": specificity_at(0.95, malignant[found], risks[found], groups[found]),
        "AUC of the ACR level": located.get("acr_auc"),
        "Cancers at TR4 or above": located.get("cancers_suspicious"),
        "Cancers at TR4 or above, with the misses": with_misses.get("cancers_suspicious"),
        "Benign nodules at TR3 or below": located.get("benign_low"),
    }


def _readers(ddti):
    """Compare with DDTI's readers, by each case's most suspicious nodule. A case with none is left out."""
    cases = {}
    for image in ddti:
        cases.setdefault(image.sample.id.partition("_")[0], (image, []))[1].extend(image.study["nodules"])
    found = [(image, nodules) for image, nodules in cases.values() if nodules]
    graded = [(image, nodules) for image, nodules in found if image.sample.labels.grade]
    described = [(image, nodules) for image, nodules in found if image.sample.labels.foci is not None]
    kwak = [
        max(
            KWAK.index(grade["category"])
            for one in nodules
            for grade in one["grades"]
            if grade["system"] == "kwak"
        )
        for _, nodules in graded
    ]
    sized = [(image, one) for image in ddti for one in image.study["nodules"] if one["size_mm"]]
    return {
        "Kappa of the Kwak grade": quadratic_kappa(
            np.array([KWAK.index(image.sample.labels.grade) for image, _ in graded]),
            np.array(kwak),
            _groups([image for image, _ in graded]),
        ),
        "AUC for punctate foci": _punctate_auc(described),
        # DDTI records one kind of calcification a case, so "macro" does not say that there is no other.
        "AUC for punctate foci, without the cases of macrocalcification": _punctate_auc(
            [(image, nodules) for image, nodules in described if "macro" not in image.sample.labels.foci]
        ),
        "Advice undetermined, with a size from one view": proportion(
            [one["advice"] == "undetermined" for _, one in sized], _groups([image for image, _ in sized])
        ),
    }


def _punctate_auc(cases):
    return auc(
        np.array(["punctate" in image.sample.labels.foci for image, _ in cases]),
        np.array([max(one["descriptors"]["foci"]["punctate"] for one in nodules) for _, nodules in cases]),
        _groups([image for image, _ in cases]),
    )


def _with_cyst(image, rng):
    """A dark oval in a healthy gland, or over a boxed nodule. Training simulates cysts in another way."""
    grey, sample = image.grey.astype(np.float32), image.sample
    if sample.boxes:
        (box,) = sample.boxes
        x, y = (box.left + box.right) // 2, (box.top + box.bottom) // 2
        across, down = (box.right - box.left) // 2, (box.bottom - box.top) // 2
    else:
        room = cv2.distanceTransform(sample.gland.mask(*grey.shape).view(np.uint8), cv2.DIST_L2, 3)
        _, radius, _, (x, y) = cv2.minMaxLoc(room)
        across, down = max(round(0.85 * radius), 5), max(round(0.65 * radius), 4)
    oval = cv2.ellipse(np.zeros_like(grey), (x, y), (across, down), 0, 0, 360, 1, cv2.FILLED)
    grey[y : y + 4 * down, max(x - across, 0) : x + across] *= rng.uniform(1, 1.3)
    inside = cv2.GaussianBlur(oval, (0, 0), 1)
    pixels = grey * (1 - inside) + rng.normal(rng.uniform(4, 12), 2, grey.shape) * inside
    box = BoxDrawing(x - across, y - down, x + across, y + down)
    return replace(sample, boxes=(box,)), pixels.clip(0, 255).astype(np.uint8)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tn5000, ddti, tg3k, carotid and tn3k")
    parser.add_argument("--bundle", type=Path, help="default: the starter")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        figures = measure(
            held_out(options.data.resolve()), Path(folder), bundle=options.bundle and options.bundle.resolve()
        )
    for name, figure in figures.items():
        print(f"| {name} | {figure} | {figure and figure.count} |")  # noqa: T201


if __name__ == "__main__":
    main()
