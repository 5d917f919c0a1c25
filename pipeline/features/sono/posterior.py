"""What the nodule does to the tissue behind it: fluid brightens it, and calcium shadows it."""

import numpy as np

from pipeline.features.patch import BLACK, MIN_ECHO, Patch

NAMES = ("posterior_ratio", "posterior_shadow")

GAP = 6
"""Rows left out below the outline, for the capsule and for an outline that is too tight."""
SHADOW_WIDTH = 9


def features(patch: Patch) -> dict[str, float]:
    rows, columns = patch.box
    pixels, clear = patch.pixels[rows.stop + GAP :], patch.clear[rows.stop + GAP :]
    # Edges cast shadows of their own, so the middle is compared with what lies clear of both.
    edge = (columns.stop - columns.start) // 6
    if len(pixels) < GAP or columns.stop - columns.start - 2 * edge < SHADOW_WIDTH:
        return {"posterior_ratio": 1.0, "posterior_shadow": 0.0}
    echoes = (pixels * clear).sum(axis=0, dtype=np.float64) / np.maximum(clear.sum(axis=0), 1)
    behind = echoes[columns.start + edge : columns.stop - edge]
    flanks = np.concatenate([echoes[: max(columns.start - GAP, 0)], echoes[columns.stop + GAP :]])
    flanks = flanks[flanks > BLACK]
    mean = behind.sum() / len(behind)
    reference = flanks.sum() / len(flanks) if len(flanks) else mean
    darkest = np.convolve(behind, np.ones(SHADOW_WIDTH), "valid").min() / SHADOW_WIDTH
    return {
        "posterior_ratio": max(mean, MIN_ECHO) / max(reference, MIN_ECHO),
        "posterior_shadow": 1 - max(darkest, MIN_ECHO) / max(mean, MIN_ECHO),
    }
