"""Study-level metrics, on studies simulated from single images and aggregated as the worker does.

A pool is the images that one bundle served, so no study mixes two bundles.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import poch

from pipeline.bundle.manifest import LabelScale
from pipeline.core.outcomes import Outcome
from pipeline.study.aggregate import aggregate_study
from pipeline.study.result import Status, StudyResult
from training.evaluation.bootstrap import SEED, Numbers, bootstrap, proportion
from training.evaluation.figure import Figure, FigureTable, table_of
from training.evaluation.images import EvaluatedImage, groups_of

HEALTHY_STUDY = 40
FRAMES_PER_NODULE = 60
DRAWS = 500

Pool = Sequence[EvaluatedImage]


def aggregate_images(images: Pool, labels: LabelScale) -> StudyResult:
    """Aggregate images as one study. Each image's SOP UID is its index."""
    keyed = {str(number): image.findings for number, image in enumerate(images)}
    return aggregate_study(keyed, labels, system=None, age_years=None)


def study_figures(pools: Sequence[Pool], labels: LabelScale) -> FigureTable:
    """Measure how often healthy studies are clear, and one nodule among healthy frames is reported."""
    generator = np.random.default_rng(SEED)
    healthy = [[image for image in pool if not image.sample.has_nodule] for pool in pools]
    stills: list[tuple[EvaluatedImage, bool]] = []
    for pool, frames in zip(pools, healthy, strict=True):
        if frames:
            showing = [image for image in pool if image.sample.has_nodule]
            stills += [(still, _is_reported(still, frames, labels, generator)) for still in showing]
    outlined = [(still, reported) for still, reported in stills if still.sample.nodules]
    full = [frames for frames in healthy if len(frames) >= HEALTHY_STUDY]
    used, every = (sum(map(len, group)) for group in (full, healthy))
    drawn_from = f" (drawn from {used} of the {every})" if used < every else ""
    return table_of(
        {
            "healthy_study_clear": (
                f"Studies of {HEALTHY_STUDY} healthy frames that come out no_nodule{drawn_from}",
                _clear_studies(full, labels, generator),
            ),
            "still_reported": (
                f"One nodule still among {FRAMES_PER_NODULE} healthy frames: reported",
                proportion([reported for _, reported in stills], [still.sample.group for still, _ in stills]),
            ),
            "still_detected": (
                f"One nodule still among {FRAMES_PER_NODULE} healthy frames: reported and detected",
                proportion(
                    [reported and still.detected for still, reported in outlined],
                    [still.sample.group for still, _ in outlined],
                ),
            ),
        }
    )


def _draw(frames: Pool, count: int, generator: np.random.Generator) -> list[EvaluatedImage]:
    return [frames[index] for index in generator.choice(len(frames), count, replace=len(frames) < count)]


def _is_reported(
    still: EvaluatedImage, frames: Pool, labels: LabelScale, generator: np.random.Generator
) -> bool:
    """Return whether the still's nodule is reported. A false positive in a healthy frame does not count."""
    result = aggregate_images([still, *_draw(frames, FRAMES_PER_NODULE, generator)], labels)
    return any(view.sop_uid == "0" for nodule in result.nodules for view in nodule.views)


def _clear_studies(
    pools: Sequence[Pool], labels: LabelScale, generator: np.random.Generator
) -> Figure | None:
    """Estimate the proportion of healthy studies with no nodule reported.

    Studies drawn from one pool share frames, so the interval resamples the patients and not the studies.
    """
    frames = [image for pool in pools for image in pool]
    if not frames:
        return None
    pool_of = np.repeat(np.arange(len(pools)), [len(pool) for pool in pools])
    studies = (
        _draw(pools[pool_of[draw * len(frames) // DRAWS]], HEALTHY_STUDY, generator) for draw in range(DRAWS)
    )
    clear = sum(aggregate_images(study, labels).status is Status.NO_NODULE for study in studies) / DRAWS
    members = pool_of[:, None] == np.arange(len(pools))
    quiet = np.array([not (frame.reported or frame.findings.outcome is Outcome.FAILED) for frame in frames])

    def chance(weights: Numbers) -> Numbers:
        sizes, harmless = weights @ members, (weights * quiet) @ members
        counted = np.where(sizes >= HEALTHY_STUDY, sizes, 0)
        chances: Numbers = np.nansum(counted * _ways(harmless) / _ways(sizes), axis=1) / counted.sum(axis=1)
        return chances

    exact = bootstrap(chance, groups_of(frames))
    interval = exact and exact.interval and (min(clear, exact.interval[0]), max(clear, exact.interval[1]))
    return Figure(value=clear, interval=interval or None, count=DRAWS, percent=True)


def _ways(frames: Numbers) -> Numbers:
    """Return the number of ordered ways to draw a study's frames from `frames`."""
    ways: Numbers = poch(np.maximum(frames - HEALTHY_STUDY + 1, 0), HEALTHY_STUDY)
    return ways
