"""Views with their masks: the raw material of training examples."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import cast

import cv2

from pipeline.core.arrays import Pixels

MAX_SIDE = 448


@dataclass(frozen=True)
class Scene:
    """A view's pixels with its masks, before or during augmentation."""

    pixels: Pixels
    nodule: Pixels
    """0 or 255, as is the gland."""
    gland: Pixels | None = None
    is_neck: bool = True
    upside_down: bool = False

    @property
    def layers(self) -> Iterator[Pixels]:
        yield self.pixels
        yield self.nodule
        if self.gland is not None:
            yield self.gland

    def with_layers(self, layers: list[Pixels]) -> "Scene":
        gland = layers[2] if len(layers) > 2 else None
        return replace(self, pixels=layers[0], nodule=layers[1], gland=gland)

    def shrunk(self, pixel_aspect: float = 1.0) -> "Scene":
        """Resample to square pixels, at no more resolution than the strongest zoom needs."""
        rows, columns = self.pixels.shape[0] * pixel_aspect, self.pixels.shape[1]
        factor = min(1.0, MAX_SIDE / max(rows, columns))
        size = round(columns * factor), round(rows * factor)
        return self.with_layers(
            [cast(Pixels, cv2.resize(layer, size, interpolation=cv2.INTER_AREA)) for layer in self.layers]
        )
