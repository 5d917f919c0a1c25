"""Nodule-free scenes made from scenes with a nodule.

Modern scanners gave only images with a nodule. Without these a network learns "this scanner, so a nodule".
Each edit is also made to scenes that keep their nodule, so that its traces tell the network nothing.
"""

from dataclasses import replace

import cv2
import numpy as np

from training.segmentation.scenes import Scene

MIN_STRIP_WIDTH = 0.22
"""As a fraction of the view's width."""
GAP = 0.03
SEAM = 16


def has_free_strip(scene: Scene) -> bool:
    """Return whether there is a wide enough strip without a nodule on either side."""
    return bool(max(map(len, _sides(scene))) >= MIN_STRIP_WIDTH * scene.pixels.shape[1])


def without_nodule(scene: Scene, other: Scene, rng: np.random.Generator) -> Scene:
    """Remove the nodule, by patching it or by joining nodule-free strips. Both scenes need such a strip."""
    left, right = _sides(scene)
    columns, choice = scene.pixels.shape[1], rng.random()
    _, _, width, _ = bounds = cv2.boundingRect(scene.nodule)
    if choice < 0.5 and width < 0.25 * columns and (patched := _patched(scene, bounds)):
        return replace(patched, nodule=np.zeros_like(scene.nodule))
    if choice < 0.7 and min(len(left), len(right)) > 2 * SEAM and len(left) + len(right) > columns / 2:
        return _joined(_strip(scene, left), _strip(scene, right))
    strip = _free_strip(scene)
    if len(max(left, right, key=len)) > columns / 2 and rng.random() < 0.5:
        return strip
    return _joined(strip, _mirrored(strip if rng.random() < 0.5 else _free_strip(other)))


def with_same_edits(scene: Scene, rng: np.random.Generator) -> Scene:
    """Add a patch or a seam, but keep the nodule. A mirrored result shows the nodule twice."""
    left, right = _sides(scene)
    free, columns = max(left, right, key=len), scene.pixels.shape[1]
    _, top, width, height = cv2.boundingRect(scene.nodule)
    if rng.random() < 0.5 and len(free) > 2 * width:
        start = int(rng.integers(free.start + width // 3, free.stop - width - width // 3))
        return _patched(scene, (start, top, width, height)) or scene
    reach = int(rng.integers(SEAM, max(SEAM + 1, columns // 4)))
    half = _strip(scene, range(max(left.stop - reach, 0), min(right.start + reach, columns)))
    if half.pixels.shape[1] > 0.7 * columns or not has_free_strip(scene):
        return scene
    return _joined(half, _mirrored(half if rng.random() < 0.5 else _free_strip(scene)))


def _sides(scene: Scene) -> tuple[range, range]:
    """The columns on each side of the nodules."""
    columns = scene.pixels.shape[1]
    left, _, width, _ = cv2.boundingRect(scene.nodule)
    gap = round(GAP * columns)
    return range(max(left - gap, 0)), range(min(left + width + gap, columns), columns)


def _strip(scene: Scene, columns: range) -> Scene:
    return scene.with_layers([layer[:, columns.start : columns.stop] for layer in scene.layers])


def _free_strip(scene: Scene) -> Scene:
    return _strip(scene, max(_sides(scene), key=len))


def _mirrored(scene: Scene) -> Scene:
    return scene.with_layers([layer[:, ::-1] for layer in scene.layers])


def _joined(first: Scene, second: Scene) -> Scene:
    """Join two scenes side by side, with a blended seam."""
    size = second.pixels.shape[1], first.pixels.shape[0]
    overlap = min(SEAM, first.pixels.shape[1], size[0]) - 1
    ramp = np.linspace(0, 1, overlap, dtype=np.float32)
    layers = []
    for one, two in ((first.pixels, second.pixels), (first.nodule, second.nodule)):
        other = cv2.resize(np.ascontiguousarray(two), size)
        seam = one[:, -overlap:] * (1 - ramp) + other[:, :overlap] * ramp
        layers.append(np.hstack([one[:, :-overlap], seam.astype(np.uint8), other[:, overlap:]]))
    return first.with_layers(layers)


def _patched(scene: Scene, bounds: tuple[int, ...] | cv2.typing.Rect) -> Scene | None:
    """Cover a box with tissue from the same depth. The brighter side is used, as it is likely gland."""
    left, top, width, height = bounds
    shift, columns = round(1.45 * width), scene.pixels.shape[1]
    sources = [
        start
        for start in (left - shift, left + shift)
        if 0 <= start <= columns - width and not scene.nodule[top : top + height, start : start + width].any()
    ]
    if not sources:
        return None
    source = max(sources, key=lambda start: scene.pixels[top : top + height, start : start + width].mean())
    cover = np.zeros(scene.pixels.shape, np.float32)
    cv2.ellipse(cover, ((left + width / 2, top + height / 2), (1.5 * width, 1.45 * height), 0), (1,), -1)
    alpha = cv2.blur(cover, (width // 4 + 1, height // 4 + 1))
    moved = np.roll(scene.pixels, left - source, axis=1)
    return replace(scene, pixels=(scene.pixels * (1 - alpha) + moved * alpha).astype(np.uint8))
