"""What the two baselines share: the same analysis as thyrad's, from the usual libraries.

Where no library does a step (scan area, marks, outlines, the sonographic features), thyrad's own code does
it, which can only flatter them.
"""

import logging
from dataclasses import dataclass, field

import numpy as np
import SimpleITK as sitk  # noqa: N813
from pydicom.pixels import iter_pixels
from radiomics.featureextractor import RadiomicsFeatureExtractor

from pipeline.core.errors import RefusalError
from pipeline.core.findings import ImageFindings
from pipeline.core.graphs import Graph
from pipeline.core.outcomes import Outcome, Reason
from pipeline.dicom.header import Header
from pipeline.dicom.image import read_header
from pipeline.inference.annotated import AnnotatedCandidate
from pipeline.inference.detections import MeasuredNodule
from pipeline.nodules.cine import Tracker, sampled_frames
from pipeline.nodules.maps import map_views
from pipeline.nodules.segmentation import find_candidates
from pipeline.views.extract import views_of
from pipeline.views.view import pixel_aspect
from worker.common.chunks import chunks

RADIOMICS = "radiomics."


@dataclass
class _Image:
    header: Header
    tracker: Tracker
    frames: dict = field(default_factory=dict)
    analysed: set = field(default_factory=set)
    refusal: Reason = Reason.NOT_A_NECK
    detections: list = field(default_factory=list)

    def findings(self):
        if not self.analysed:
            return ImageFindings(self.refusal.outcome, self.refusal)
        return ImageFindings(
            Outcome.ANALYSED, frames_analysed=len(self.analysed), detections=tuple(self.detections)
        )


class Baseline:
    """A subclass gives `batch_size`, `run` for the graphs, and `radiomic_input`."""

    def __init__(self, bundle):
        self._manifest = manifest = bundle.manifest
        self._radiomic = [name for name in manifest.grade.features if name.startswith(RADIOMICS)]
        others = tuple(name for name in manifest.grade.features if name not in self._radiomic)
        grade = manifest.grade.model_copy(update={"features": others})
        self._without_radiomics = manifest.model_copy(update={"grade": grade})
        logging.getLogger("radiomics").setLevel(logging.ERROR)
        self._extractor = RadiomicsFeatureExtractor()
        self._extractor.disableAllFeatures()
        for kind in {name.split(".")[1] for name in self._radiomic}:
            self._extractor.enableFeatureClassByName(kind)

    def analyse(self, paths):
        """Findings, by SOP Instance UID."""
        images = []
        for batch in chunks(self._views(paths, images), self.batch_size):
            self._outline(batch)
        nodules = (
            (image, *self._measure(image, best, number))
            for image in images
            for number, track in enumerate(image.tracker.finish())
            for best in track.best
        )
        for batch in chunks(nodules, self.batch_size):
            self._grade(batch)
        return {image.header.sop_uid: image.findings() for image in images}

    def _views(self, paths, images):
        """Of the very frames that thyrad samples from a loop. The others are not even decoded."""
        for path in paths:
            header = read_header(path)
            numbers = sampled_frames(header.frames, header.frame_ms)
            images.append(image := _Image(header, Tracker(numbers, self._manifest.find.detection_threshold)))
            for number, frame in zip(numbers, iter_pixels(path, indices=numbers), strict=True):
                image.frames[number] = frame
                try:
                    yield from ((image, number, view) for view in views_of(frame, header))
                except RefusalError as refusal:
                    image.refusal = refusal.reason

    def _outline(self, batch):
        settings = self._manifest.find
        found = map_views(self, [view for *_, view in batch], settings)
        for (image, number, view), maps in zip(batch, found, strict=True):
            if maps.neck >= settings.neck_threshold:
                image.analysed.add(number)
                aspect = pixel_aspect(view, image.header.pixel_aspect)
                image.tracker.add(number, find_candidates(view, maps, settings, aspect))

    def _measure(self, image, best, track):
        nodule = MeasuredNodule.of(
            AnnotatedCandidate(best.candidate),
            best.frame,
            track,
            image.header.plane,
            (),
            self._without_radiomics,
        )
        values = dict(zip(self._without_radiomics.grade.features, nodule.features, strict=True))
        if self._radiomic:
            pixels, mask = self.radiomic_input(image.frames[best.frame], best.candidate)
            # With uint8 pixels and NumPy 2, PyRadiomics's bin edges overflow.
            arrays = pixels.astype(np.float32), mask.astype(np.uint8)
            measured = self._extractor.execute(*map(sitk.GetImageFromArray, arrays))
            for name in self._radiomic:
                values[name] = measured[name.replace(RADIOMICS, "original_").replace(".", "_")]
        return nodule, np.array([values[name] for name in self._manifest.grade.features], np.float32)

    def _grade(self, batch):
        images, nodules, features = zip(*batch, strict=True)
        crops = np.stack([nodule.crop for nodule in nodules])
        answer = self.run(Graph.GRADE, {"crops": crops, "features": np.stack(features)})
        for image, nodule, *graded in zip(
            images, nodules, answer["scores"], answer["descriptors"], strict=True
        ):
            image.detections.append(nodule.graded(*graded, self._manifest))
