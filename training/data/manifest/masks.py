"""Decodes mask files (images and NIfTI) as annotation tools save them."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.core.arrays import Mask
from training.data.drawings import DataError, Polygon

MIN_REGION_PIXELS = 16
"""Smaller regions are accidental brush marks."""
MAX_LABELS = 8
"""With more values than this, a mask has soft edges or was saved as JPEG."""


@dataclass(frozen=True)
class MaskFile:
    """A mask file that a manifest names. Common export mistakes raise `DataError`."""

    path: Path

    def mask(self, rows: int, columns: int) -> Mask:
        mask: Mask = self._labels(rows, columns) > 0
        return mask

    def outlines(self, rows: int, columns: int) -> tuple[Polygon, ...]:
        """Return the outer contour of each connected region, ignoring holes."""
        labels = self._labels(rows, columns)
        pieces, _ = cv2.findContours((labels > 0).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        outlines = []
        for piece in pieces:
            outline = Polygon.through(piece.reshape(-1, 2))
            inside = labels[outline.mask(rows, columns)]
            if len(np.unique(inside[inside > 0])) > 1:
                raise self._error("has labels that touch, such as gland and nodule. Save the nodule's alone")
            if len(inside) >= MIN_REGION_PIXELS:
                outlines.append(outline)
        return tuple(sorted(outlines, key=lambda outline: min(outline.points)))

    def _labels(self, rows: int, columns: int) -> NDArray[Any]:
        values = self._volume() if self.path.name.lower().endswith((".nii", ".nii.gz")) else self._picture()
        if values.shape != (rows, columns):
            size = "x".join(map(str, values.shape[::-1]))
            raise self._error(f"is {size} and its image {columns}x{rows}. Draw it on that image")
        if self.path.suffix.lower() in (".jpg", ".jpeg") or len(np.unique(values)) > MAX_LABELS:
            share = values / max(values.max(), 128 if values.dtype == np.uint8 else 0)
            if np.count_nonzero(abs(share - 0.5) < 0.3) > np.count_nonzero(share >= 0.8):
                raise self._error("has many shades, as a scan has. Save the mask alone, white on black")
            values = share > 0.5
        if values[[0, 0, -1, -1], [0, -1, 0, -1]].all():
            raise self._error("covers all four corners. Save it white on black")
        return values

    def _picture(self) -> NDArray[Any]:
        data = np.fromfile(self.path, np.uint8)
        picture = cv2.imdecode(data, cv2.IMREAD_UNCHANGED) if data.size else None
        if picture is None:
            raise self._error("cannot be read. Save it as PNG or NIfTI")
        if picture.ndim == 2:
            return picture
        if picture.shape[2] == 4 and not picture[..., 3].all():  # Painted on a transparent layer.
            return picture[..., 3]
        return np.asarray(picture[..., :3].max(axis=2))

    def _volume(self) -> NDArray[Any]:
        import nibabel  # noqa: PLC0415 - slow, and rarely needed
        from nibabel.filebasedimages import ImageFileError  # noqa: PLC0415 - slow, and rarely needed

        try:
            volume = nibabel.Nifti1Image.from_image(nibabel.load(self.path))
            if any(length > 1 for length in volume.shape[2:]):
                raise self._error("has several slices. Save one mask for each still image")
            voxels = np.asarray(volume.dataobj).reshape(volume.shape[:2])
        except (ImageFileError, OSError, EOFError, zlib.error) as error:
            raise self._error("is damaged. Save it again") from error
        if np.linalg.det(volume.affine[:2, :2]) < 0:
            raise self._error("was drawn on a mirrored copy. Draw it on the DICOM or picture itself")
        # ITK-SNAP keeps the picture's own order of pixels, and NIfTI's first axis is x.
        return np.ascontiguousarray(voxels.T)

    def _error(self, fault: str) -> DataError:
        return DataError(f"mask {self.path.name!r} {fault}.")
