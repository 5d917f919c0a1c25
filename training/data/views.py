"""Splits a sample and its masks into views, with the same code as the worker."""

from dataclasses import dataclass

from pipeline.core.arrays import Mask
from pipeline.core.errors import RefusalError
from pipeline.dicom.image import open_image
from pipeline.views.extract import views_of
from pipeline.views.view import View, pixel_aspect
from training.data.sample import Sample


@dataclass(frozen=True)
class LabelledView:
    """One view of a sample, with the masks cropped to it."""

    sample: Sample
    view: View
    pixel_aspect: float
    nodules: tuple[Mask, ...]
    """The masks of the nodules that lie in this view."""
    gland: Mask | None
    others: tuple[Mask, ...] = ()
    """The nodules that the labels do not describe."""
    boxes: tuple[Mask, ...] = ()

    @property
    def is_outlined(self) -> bool:
        """Whether the masks are complete, so that segmentation can train on this view.

        In an image with a nodule, a pane without an outline may still show that nodule.
        """
        return not self.boxes and (bool(self.nodules) or not self.sample.has_nodule)


def labelled_views(sample: Sample) -> list[LabelledView]:
    """Return a sample's views, or an empty list if the worker would refuse the image."""
    try:
        with open_image(sample.image) as image:
            header, frame = image.header, next(image.frames([0]))
            views = views_of(frame, header)
    except RefusalError:
        return []
    rows, columns = frame.shape[:2]
    nodules = [drawing.mask(rows, columns) for drawing in sample.nodules]
    boxes = [drawing.mask(rows, columns) for drawing in sample.boxes]
    gland = sample.gland.mask(rows, columns) if sample.gland else None
    return [
        LabelledView(
            sample,
            view,
            pixel_aspect(view, header.pixel_aspect),
            _within(nodules, view),
            None if gland is None else _cut(gland, view),
            tuple(_cut(drawing.mask(rows, columns), view) for drawing in sample.others),
            _within(boxes, view),
        )
        for view in views
    ]


def _within(masks: list[Mask], view: View) -> tuple[Mask, ...]:
    return tuple(part for mask in masks if (part := _cut(mask, view)).sum() > mask.sum() / 4)


def _cut(mask: Mask, view: View) -> Mask:
    rows, columns = view.pixels.shape
    return mask[view.top : view.top + rows, view.left : view.left + columns].copy()
