"""The state of one image as it passes through the chain."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pipeline.annotations.erase import erase_lines
from pipeline.annotations.labels import combined
from pipeline.annotations.measurement_report import read_measurement_report
from pipeline.annotations.reader import PaneAnnotations, ScreenReader
from pipeline.annotations.vocabulary import Vocabulary
from pipeline.bundle.manifest import Manifest
from pipeline.core.anatomy import Plane
from pipeline.core.annotations import Label, Measurement
from pipeline.core.arrays import Pixels
from pipeline.core.errors import BackendError, RefusalError
from pipeline.core.findings import Detection, ImageFindings
from pipeline.core.outcomes import Outcome, Reason
from pipeline.core.stopwatch import Stage, timed
from pipeline.dicom.image import Image, open_image, read_header
from pipeline.inference.annotated import (
    AnnotatedCandidate,
    annotate_view,
    is_outside_gland,
    unoutlined_measurements,
)
from pipeline.inference.detections import MeasuredNodule
from pipeline.nodules.cine import Tracker, sampled_frames
from pipeline.nodules.segmentation import ViewMaps, find_candidates
from pipeline.views.loop import LoopViews
from pipeline.views.view import View, pixel_aspect

NOT_A_NECK = "the tissue does not look like a neck"


class ImageAnalysis:
    """Collects the results of one image. An error in any stage fails this image only, with a reason."""

    def __init__(
        self, path: Path, manifest: Manifest, reader: ScreenReader | None, vocabulary: Vocabulary
    ) -> None:
        self.nodules: list[MeasuredNodule] = []
        self._path = path
        self._manifest = manifest
        self._failure: RefusalError | None = None
        self._undecoded: list[RefusalError] = []
        self._skipped: dict[int, RefusalError] = {}
        self._analysed: set[int] = set()
        self._several_panes = False
        self._reader = reader
        self._vocabulary = vocabulary
        self._report: ImageFindings | None = None
        self._annotations: dict[tuple[int, int], PaneAnnotations] = {}
        """By frame and pane."""
        self._annotated: list[AnnotatedCandidate] = []
        self._measurements: list[Measurement] = []

    def frames(self) -> Iterator[tuple[int, list[View]]]:
        """Decode the sampled frames one at a time, and yield each one's number and views."""
        with self._isolated(), open_image(self._path) as image:
            self._header = image.header
            numbers = sampled_frames(image.header.frames, image.header.frame_ms)
            self._tracker = Tracker(numbers, self._manifest.find.detection_threshold)
            loop = LoopViews(image.header)
            for number, frame in self._decode(image, numbers):
                try:
                    with timed(Stage.VIEWS):
                        views = loop.views_of(frame)
                except RefusalError as refusal:
                    self._skipped[number], views = _without_traceback(refusal), []
                self._several_panes |= len(views) > 1
                if views and number in (numbers[0], numbers[-1]):
                    views = self._read_annotations(number, frame, views)
                yield number, views
        if self._failure and self._failure.reason is Reason.NOT_ULTRASOUND:
            with self._isolated():
                self._report = read_measurement_report(self._path, read_header(self._path), self._vocabulary)

    @timed(Stage.ANNOTATIONS)
    def _read_annotations(self, number: int, frame: Pixels, views: list[View]) -> list[View]:
        """Read the frame's annotations, and return its views with the text erased."""
        if not self._reader:
            return views
        erased = []
        for view, annotations in zip(views, self._reader.read(frame, views, self._header), strict=True):
            self._annotations[number, view.pane] = annotations
            erased.append(erase_lines(view, annotations.text))
        return erased

    @timed(Stage.OUTLINE)
    def add_outlines(self, frame: int, view: View, maps: ViewMaps) -> None:
        """Trace the nodules in a view's maps."""
        settings = self._manifest.find
        annotations = self._annotations.get((frame, view.pane)) if self._header.frames == 1 else None
        if maps.neck < settings.neck_threshold:
            self._measurements += unoutlined_measurements(annotations) if annotations else []
            self._skipped[frame] = RefusalError(Reason.NOT_A_NECK, NOT_A_NECK)
            return
        with self._isolated():
            self._analysed.add(frame)
            aspect = pixel_aspect(view, self._header.pixel_aspect)
            candidates = find_candidates(view, maps, settings, aspect)
            if annotations:
                nodules, measurements = annotate_view(view, annotations, candidates, maps, aspect)
                self._annotated += nodules
                self._measurements += measurements
            else:
                self._tracker.add(frame, candidates)

    @timed(Stage.MEASURE)
    def measure_nodules(self) -> None:
        """Measure the best frames of each track. Call this after the last `add_outlines`."""
        if self._refusal():
            return
        with self._isolated():
            # The header names one plane, and two panes usually show two.
            plane = Plane.UNKNOWN if self._several_panes else self._header.plane
            tracks = [[(0, nodule)] for nodule in self._annotated] + self._labelled_tracks()
            self.nodules = [
                MeasuredNodule.of(nodule, frame, number, plane, self._header.order, self._manifest)
                for number, track in enumerate(tracks)
                for frame, nodule in track
            ]
        self._annotated.clear()
        del self._tracker

    def _labelled_tracks(self) -> list[list[tuple[int, AnnotatedCandidate]]]:
        """Return each track's best frames. A loop's caption is what its first and last frames agree on."""
        tracks = self._tracker.finish()
        labelled = []
        for track in tracks:
            caption = combined(
                found.caption for (_, pane), found in self._annotations.items() if pane == track.pane
            )
            if is_outside_gland(caption):
                self._measurements.append(Measurement(caption))
                continue
            if sum(other.pane == track.pane for other in tracks) > 1:
                caption = Label(side=caption.side, plane=caption.plane)
            labelled.append(
                [(best.frame, AnnotatedCandidate(best.candidate, caption)) for best in track.best]
            )
        return labelled

    def findings(self, detections: tuple[Detection, ...]) -> ImageFindings:
        """Return the image's findings. A loop with a damaged frame has failed, but keeps its nodules."""
        if self._report:
            return self._report
        if refusal := self._failure or self._damage() or self._refusal():
            found = ImageFindings.refused(refusal)
        else:
            found = ImageFindings(Outcome.ANALYSED)
        order = self._header.order if self._measurements else ()
        measurements = (replace(measurement, frame=1, order=order) for measurement in self._measurements)
        found = replace(found, measurements=tuple(measurements))
        if self._refusal():
            return found
        return replace(found, frames_analysed=len(self._analysed), detections=detections)

    def _decode(self, image: Image, sampled: range) -> Iterator[tuple[int, Pixels]]:
        """Yield the sampled frames that decode. Suspect frames between them are tried too."""
        for number in sorted({*sampled, *image.suspect_frames}):
            try:
                (frame,) = image.frames([number])
            except RefusalError as refusal:
                if refusal.reason not in (Reason.CORRUPT, Reason.TRUNCATED):
                    raise
                self._undecoded.append(_without_traceback(refusal))
            else:
                if number in sampled:
                    yield number, frame

    def _damage(self) -> RefusalError | None:
        if not self._undecoded:
            return None
        first, frames = self._undecoded[0], self._header.frames
        count = f"{len(self._undecoded):,} of its {frames:,} frames could not be decoded: "
        return RefusalError(first.reason, count + first.detail) if frames > 1 else first

    def _refusal(self) -> RefusalError | None:
        """Return why the whole image is refused, if it is.

        In part of a loop the probe may lift off or Doppler may be on, but a loop does not change organ.
        """
        if self._failure:
            return self._failure
        # In the frames' order, so that a tie does not depend on how the views were batched.
        skipped = [self._skipped[frame] for frame in sorted(self._skipped.keys() - self._analysed)]
        counts = Counter(refusal.reason for refusal in skipped)
        if self._analysed and counts[Reason.NOT_A_NECK] <= len(self._analysed):
            return None
        return max(skipped, key=lambda refusal: counts[refusal.reason], default=self._damage())

    @contextmanager
    def _isolated(self) -> Iterator[None]:
        try:
            yield
        except BackendError:
            raise
        except RefusalError as refusal:
            self._failure = self._failure or _without_traceback(refusal)
        except Exception as error:  # noqa: BLE001 - the message may quote the file, so only the type is kept
            self._failure = RefusalError(Reason.CRASHED, f"the analysis raised {type(error).__name__}")


def _without_traceback(refusal: RefusalError) -> RefusalError:
    """Copy the error, because its traceback would keep the image's frames alive."""
    return RefusalError(refusal.reason, refusal.detail)
