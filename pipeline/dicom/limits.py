"""How large an input may be. Each limit lies well above what a scanner writes."""

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason

FILE_BYTES = 8 << 30
SCREENSHOT_BYTES = 256 << 20
HEADER_BYTES = 256 << 20
"""All that precedes the pixels, once inflated. Some scanners keep raw echoes there."""
HEADER_READS = 500_000
"""An attribute takes two or three."""
FRAME_PIXELS = 25_000_000
FRAME_SIDE = 16_384
FRAMES = 20_000
CINE_PIXELS = 8_000_000_000
FRAGMENTS = 500_000
REPORT_BYTES = 4 << 20
REPORT_ITEMS = 5000
REPORT_DEPTH = 16
REPORT_STRUCTURES = 100
REPORT_READS = 100_000
"""These five are for the content of a structured report."""
ZIP_FILES = 100_000
ZIP_BYTES = 64 << 30
ZIP_INDEX_BYTES = 32 << 20
INFLATION = 200
"""How many times its own size a deflated file may grow, once it is past INFLATION_FREE_BYTES."""
INFLATION_FREE_BYTES = 256 << 20


def check(what: str, amount: int, limit: int) -> None:
    """Refuse an amount over its limit as too large."""
    if amount > limit:
        raise RefusalError(Reason.TOO_LARGE, f"{what}: {amount:,}, and the limit is {limit:,}")


def check_picture(rows: int, columns: int, frames: int = 1) -> None:
    check("pixels along a side", max(rows, columns), FRAME_SIDE)
    check("pixels in a frame", rows * columns, FRAME_PIXELS)
    check("frames", frames, FRAMES)
    check("pixels in all frames", rows * columns * frames, CINE_PIXELS)


def check_inflation(packed: int, unpacked: int) -> None:
    check(f"bytes unpacked from {packed:,}", unpacked, max(INFLATION_FREE_BYTES, INFLATION * packed))
