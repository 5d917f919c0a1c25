"""The fields of the `batch_finished` log event, from which the metrics are also counted."""

from collections import Counter
from collections.abc import Mapping, Sequence

from pipeline.core.findings import ImageFindings
from pipeline.core.stopwatch import Stage


def batch_facts(
    results: Sequence[ImageFindings], stored: int, batch_size: int, spent: Mapping[Stage, float]
) -> dict[str, object]:
    """Summarise a batch. One that lost its lease is analysed again, so its outcomes are counted then."""
    counted = results if stored else []
    # An image that was refused took a frame's place all the same.
    places = sum(max(1, result.frames_analysed) for result in results)
    return {
        "images": stored,
        "frames": sum(result.frames_analysed for result in counted),
        "fill": round(min(1, places / batch_size), 3),
        "outcomes": dict(Counter(str(result.reason or result.outcome) for result in counted)),
        "seconds": round(sum(spent.values()), 3),
        "stages": {str(stage): round(seconds, 4) for stage, seconds in spent.items()},
    }
