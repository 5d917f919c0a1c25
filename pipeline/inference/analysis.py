"""One image's way through the chain: what has been learned of it so far."""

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
from pipeline.inference.detections import Measured
from pipeline.nodules.cine import Tracker, sampled_frames
from pipeline.nodules.segmentation import ViewMaps, find_candidates
from pipeline.views.extract import views_of
from pipeline.views.view import View

NOT_A_NECK = "the tissue does not look like a neck"


class Analysis:
    """Whatever goes wrong in here ends this image alone, with a reason."""

    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.measured: list[Measured] = []
        self._path = path
        self._manifest = manifest
        self._failure: RefusalError | None = None
        self._undecoded: list[RefusalError] = []
        self._skipped: dict[int, RefusalError] = {}
        self._analysed: set[int] = set()
        self._several_panes = False

    def frames(self) -> Iterator[tuple[int, list[View]]]:
        """Each sampled frame's number and views, decoded when asked for."""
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
    def outline(self, frame: int, view: View, maps: ViewMaps | None) -> None:
        """A view that the sieve dismissed has no maps."""
        settings = self._manifest.find
        if maps and maps.neck < settings.neck_threshold:
            self._skipped[frame] = RefusalError(Reason.NOT_A_NECK, NOT_A_NECK)
            return
        with self._isolated():
            self._analysed.add(frame)
            aspect = pixel_aspect(view, self._header.pixel_aspect)
            self._tracker.add(frame, find_candidates(view, maps, settings, aspect) if maps else [])

    @timed(Stage.MEASURE)
    def measure(self) -> None:
        """Call once every view has been outlined."""
        if self._refusal():
            return
        with self._isolated():
            # The header names one plane, and two panes usually show two.
            plane = Plane.UNKNOWN if self._several_panes else self._header.plane
            self.measured = [
                Measured.of(glimpse, number, plane, self._manifest)
                for number, track in enumerate(self._tracker.finish())
                for glimpse in track.best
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
        """A loop may lift off the skin or switch Doppler on, but it does not change organ."""
        if self._failure:
            return self._failure
        # In the frames' order, so that a tie does not turn on how the views fell into runs.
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
    """A traceback would keep the image's frames alive."""
    return RefusalError(refusal.reason, refusal.detail)


def pixel_aspect(view: View, from_header: float) -> float:
    return view.scale.mm_down / view.scale.mm_across if view.scale else from_header
