"""What the log, and so the metrics, say of a finished batch."""

from collections import Counter
from collections.abc import Mapping, Sequence

from pipeline.core.findings import ImageFindings
from pipeline.core.stopwatch import Stage


def batch_facts(
    results: Sequence[ImageFindings], stored: int, batch_size: int, spent: Mapping[Stage, float]
) -> dict[str, object]:
    """A batch that lost its lease is analysed again, so its outcomes are left for that time."""
    counted = results if stored else []
    # An image that was refused took a frame's place all the same.
    places = sum(max(1, each.frames_analysed) for each in results)
    return {
        "images": stored,
        "frames": sum(each.frames_analysed for each in counted),
        "fill": round(min(1, places / batch_size), 3),
        "outcomes": dict(Counter(str(each.reason or each.outcome) for each in counted)),
        "seconds": round(sum(spent.values()), 3),
        "stages": {str(stage): round(seconds, 4) for stage, seconds in spent.items()},
    }
