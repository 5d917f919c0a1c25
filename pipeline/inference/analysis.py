"""The state of one image as it passes through the chain."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pipeline.bundle.manifest import Manifest
from pipeline.core.arrays import Pixels
from pipeline.core.errors import RefusalError
from pipeline.core.findings import Detection, ImageFindings, Plane
from pipeline.core.outcomes import Outcome, Reason
from pipeline.core.stopwatch import Stage, timed
from pipeline.dicom.image import Image, open_image
from pipeline.inference.detections import MeasuredNodule
from pipeline.nodules.cine import Tracker, sampled_frames
from pipeline.nodules.segmentation import ViewMaps, find_candidates
from pipeline.views.extract import views_of
from pipeline.views.view import View

NOT_A_NECK = "the tissue does not look like a neck"


class ImageAnalysis:
    """Collects the results of one image. An error in any stage fails this image only, with a reason."""

    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.nodules: list[MeasuredNodule] = []
        self._path = path
        self._manifest = manifest
        self._failure: RefusalError | None = None
        self._undecoded: list[RefusalError] = []
        self._skipped: dict[int, RefusalError] = {}
        self._analysed: set[int] = set()
        self._several_panes = False

    def frames(self) -> Iterator[tuple[int, list[View]]]:
        """Decode the sampled frames one at a time, and yield each one's number and views."""
        with self._isolated(), open_image(self._path) as image:
            self._header = image.header
            numbers = sampled_frames(image.header.frames, image.header.frame_ms)
            self._tracker = Tracker(numbers, self._manifest.find.detection_threshold)
            for number, frame in self._decode(image, numbers):
                try:
                    with timed(Stage.VIEWS):
                        views = views_of(frame, image.header)
                except RefusalError as refusal:
                    self._skipped[number], views = _without_traceback(refusal), []
                self._several_panes |= len(views) > 1
                yield number, views

    @timed(Stage.OUTLINE)
    def add_outlines(self, frame: int, view: View, maps: ViewMaps | None) -> None:
        """Trace the nodules in a view's maps. A view that the pre-filter screened out has no maps."""
        settings = self._manifest.find
        if maps and maps.neck < settings.neck_threshold:
            self._skipped[frame] = RefusalError(Reason.NOT_A_NECK, NOT_A_NECK)
            return
        with self._isolated():
            self._analysed.add(frame)
            aspect = pixel_aspect(view, self._header.pixel_aspect)
            self._tracker.add(frame, find_candidates(view, maps, settings, aspect) if maps else [])

    @timed(Stage.MEASURE)
    def measure_nodules(self) -> None:
        """Measure the best frames of each track. Call this after the last `add_outlines`."""
        if self._refusal():
            return
        with self._isolated():
            # The header names one plane, and two panes usually show two.
            plane = Plane.UNKNOWN if self._several_panes else self._header.plane
            self.nodules = [
                MeasuredNodule.of(best, number, plane, self._manifest)
                for number, track in enumerate(self._tracker.finish())
                for best in track.best
            ]
        del self._tracker

    def findings(self, detections: tuple[Detection, ...]) -> ImageFindings:
        """Return the image's findings. A loop with a damaged frame has failed, but keeps its nodules."""
        if refusal := self._failure or self._damage() or self._refusal():
            found = ImageFindings.refused(refusal)
        else:
            found = ImageFindings(Outcome.ANALYSED)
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
        except RefusalError as refusal:
            self._failure = self._failure or _without_traceback(refusal)
        except Exception as error:  # noqa: BLE001 - the message may quote the file, so only the type is kept
            self._failure = RefusalError(Reason.CRASHED, f"the analysis raised {type(error).__name__}")


def _without_traceback(refusal: RefusalError) -> RefusalError:
    """Copy the error, because its traceback would keep the image's frames alive."""
    return RefusalError(refusal.reason, refusal.detail)


def pixel_aspect(view: View, from_header: float) -> float:
    """Return a pixel's height over its width."""
    return view.scale.mm_down / view.scale.mm_across if view.scale else from_header
