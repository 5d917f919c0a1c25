"""Draws augmented examples from the scenes of one fold."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import cv2
import numpy as np

from pipeline.bundle.manifest import Enhancement
from pipeline.core.arrays import Pixels
from pipeline.views.enhance import enhance
from training.data.restyle import restyle, with_calipers
from training.data.sample import Organ
from training.data.views import LabelledView
from training.recipes.segmentation import STRIDE, ExampleMix
from training.segmentation.geometry import as_fan, as_trapezoid, reframe
from training.segmentation.grafts import cyst, decoy, graft
from training.segmentation.negatives import has_free_strip, with_same_edits, without_nodule
from training.segmentation.scenes import Scene

WORKING_SCALE = 1.5
"""Examples are augmented at a higher resolution than the network's input, as real views have."""
MIN_NODULE_SHARE = 0.0005
UPSIDE_DOWN, TRAPEZOID, EDITED, CALIPERS = 0.03, 0.08, 0.2, 0.3
"""The shares of the examples that are changed in these ways."""
REAL_NODULES = ("nodule", "boxed", "boxed_benign")
RARE = 0.05
"""The share of the real nodules under which a kind is rare."""


def example_type(view: Enhancement) -> np.dtype[Any]:
    """Return the NumPy record type of one stored training example."""
    return np.dtype(
        [
            ("view", np.uint8, (1, view.rows, view.columns)),
            ("maps", np.uint8, (2, view.rows // STRIDE, view.columns // STRIDE)),
            ("triage", np.uint8, (3,)),
            ("knows_gland", np.uint8),
        ]
    )


@dataclass(frozen=True)
class SceneLibrary:
    """One fold's scenes by kind. An example mixes scenes of one library only, so it belongs to one fold."""

    scenes: dict[str, Sequence[Scene]]

    @classmethod
    def of(cls, views: Iterable[LabelledView]) -> Self:
        scenes = [(scene_of(view), view.sample) for view in views if view.is_outlined]
        necks = [(scene, sample) for scene, sample in scenes if scene.is_neck]
        nodules = [(scene, sample) for scene, sample in necks if scene.nodule.any()]
        healthy = [scene for scene, _ in necks if not scene.nodule.any()]
        hosts = [scene for scene in healthy if nodules and scene.gland is not None]
        # A benign nodule often has neighbours that nobody marked.
        solitary = [scene for scene, sample in nodules if sample.labels.malignant is not False]
        return cls(
            {
                "nodule": [scene for scene, sample in nodules if not sample.boxes],
                "boxed": [scene for scene, sample in nodules if sample.boxes and sample.labels.malignant],
                "boxed_benign": [
                    scene for scene, sample in nodules if sample.boxes and not sample.labels.malignant
                ],
                "beside_nodule": list(filter(has_free_strip, solitary)),
                "healthy": healthy,
                "donor": [scene for scene, _ in nodules],
                "grafted": hosts,
                "decoy": hosts,
                "cyst": [scene for scene, _ in nodules],
                "grafted_cyst": hosts,
                "breast": [scene for scene, _ in scenes if not scene.is_neck],
                "fan": [scene for scene, _ in scenes],
            }
        )

    def draw(self, mix: ExampleMix, view: Enhancement, rng: np.random.Generator) -> tuple[Any, ...]:
        """Draw one augmented example, as a record of `example_type`."""
        shares = self.shares(mix)
        kind = str(rng.choice(list(shares), p=np.divide(list(shares.values()), sum(shares.values()))))
        shape = round(view.rows * WORKING_SCALE), round(view.columns * WORKING_SCALE)
        scene = reframe(self._edited(kind, rng), shape, rng)
        pixels = with_calipers(scene.pixels, rng) if rng.random() < CALIPERS else scene.pixels
        scene = replace(scene, pixels=restyle(pixels, rng))
        if kind == "fan":
            scene = as_fan(scene, rng)
        elif rng.random() < TRAPEZOID:
            scene = as_trapezoid(scene, rng)
        if rng.random() < UPSIDE_DOWN:
            scene = replace(
                scene.with_layers([layer[::-1].copy() for layer in scene.layers]), upside_down=True
            )
        return example_of(scene, view)

    def shares(self, mix: ExampleMix) -> dict[str, float]:
        """Return each kind's sampling weight.

        Real nodules keep their total weight, whichever kinds exist. A rare kind gets less of that total.
        """
        shares = {kind: share for kind, share in mix if self.scenes.get(kind)}
        counts = {kind: len(self.scenes[kind]) for kind in REAL_NODULES if shares.get(kind)}
        weights = {
            kind: shares[kind] * min(1, count / sum(counts.values()) / RARE) for kind, count in counts.items()
        }
        joint = sum(getattr(mix, kind) for kind in REAL_NODULES)
        return shares | {kind: joint * weight / sum(weights.values()) for kind, weight in weights.items()}

    def _edited(self, kind: str, rng: np.random.Generator) -> Scene:
        scene = self._pick(kind, rng)
        match kind:
            case "beside_nodule":
                return without_nodule(scene, self._pick(kind, rng), rng)
            case "grafted":
                return graft(scene, self._pick("donor", rng), rng)
            case "decoy":
                return decoy(scene, self._pick("donor", rng), rng)
            case "cyst" | "grafted_cyst":
                return cyst(scene, rng)
            case "nodule" | "boxed" | "boxed_benign" if rng.random() < EDITED:
                return with_same_edits(scene, rng)
        return scene

    def _pick(self, kind: str, rng: np.random.Generator) -> Scene:
        return self.scenes[kind][int(rng.integers(len(self.scenes[kind])))]


def example_of(scene: Scene, view: Enhancement) -> tuple[Any, ...]:
    """Preprocess a scene into a record of `example_type`."""
    nodule = _coarse(scene.nodule, view)
    gland = nodule if scene.gland is None else _coarse(scene.gland, view)
    triage = nodule.mean() > 255 * MIN_NODULE_SHARE, scene.is_neck, scene.upside_down
    return enhance(scene.pixels, view), (nodule, gland), triage, scene.gland is not None


def scene_of(labelled: LabelledView) -> Scene:
    pixels = labelled.view.pixels
    nodule = np.any([np.zeros(pixels.shape, bool), *labelled.nodules], axis=0) * np.uint8(255)
    gland = None if labelled.gland is None else labelled.gland * np.uint8(255)
    is_neck = labelled.sample.organ is Organ.THYROID
    return Scene(pixels, nodule, gland, is_neck).shrunk(labelled.pixel_aspect)


def _coarse(mask: Pixels, view: Enhancement) -> Pixels:
    size = view.columns // STRIDE, view.rows // STRIDE
    return cast(Pixels, cv2.resize(mask, size, interpolation=cv2.INTER_AREA))
