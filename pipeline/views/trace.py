"""Detects M-mode and spectral Doppler: their horizontal axis is time, so they repeat with the pulse."""

import cv2
import numpy as np

from pipeline.views.blocks import block_means
from pipeline.views.screen import Screen

MIN_PERIODICITY = 0.5
MIN_PERIODICITY_IF_TALL = 0.7
"""A trace is a wide band. In a picture of a scan's shape, anatomy may repeat by chance."""
MIN_BEATS = 2.5
"""More than two, since a two-pane screen may show the same picture twice."""
MAX_BEATS = 14


def shows_trace(screen: Screen) -> bool:
    """Whether the screen shows an M-mode or spectral Doppler trace."""
    if _is_duplex(screen):
        return True
    match = _periodicity(screen)
    if match < MIN_PERIODICITY:
        return False
    stats = cv2.connectedComponentsWithStats(screen.echoes)[2][1:]
    _, top, width, height, _ = stats[stats[:, cv2.CC_STAT_AREA].argmax()]
    tall = width < 1.8 * height and top + height > 0.75 * len(screen.echoes)
    return not tall or match >= MIN_PERIODICITY_IF_TALL


def _is_duplex(screen: Screen) -> bool:
    """Detect a small picture above a band that crosses the screen. This works even without a pulse."""
    rows, columns = screen.echoes.shape
    counts = np.count_nonzero(screen.echoes, axis=1)
    gaps = np.flatnonzero(counts[rows // 4 : 2 * rows // 3] < 0.06 * columns)
    if not gaps.size:
        return False
    gap = rows // 4 + gaps[0]
    picture = np.count_nonzero(screen.echoes[:gap].any(axis=0))
    band = counts[gap:] >= 0.15 * columns
    width = np.count_nonzero(screen.echoes[gap:].any(axis=0))
    above = np.count_nonzero(counts[:gap] >= 0.1 * columns) >= 0.15 * rows
    wide = width >= max(0.6 * columns, 1.5 * picture, 2.2 * band.sum())
    return bool(above and wide and band.sum() >= 0.15 * rows)


def _periodicity(screen: Screen) -> float:
    """How well the screen's lower half, where traces are drawn, matches itself one and two beats on."""
    rows, columns = screen.echoes.shape
    echoes = screen.echoes[rows // 2 :]
    left, _, width, _ = cv2.boundingRect(echoes)
    if width < max(0.55 * columns, 3 * MAX_BEATS):
        return 0.0
    lower = screen.grey[rows // 2 * screen.cell : rows * screen.cell]
    cells = block_means(lower, screen.cell, screen.cell) * (echoes > 0)
    band = cells[:, left : left + width].astype(np.float32)
    band -= cv2.blur(band, (width // 2 | 1, 1), borderType=cv2.BORDER_REFLECT)
    energy = np.square(band).mean(axis=1)
    # A row of thumbnails repeats too, but is not as tall as a trace.
    if np.count_nonzero(energy > max(25, 0.15 * energy.max())) < 0.15 * rows:
        return 0.0
    power = np.square(np.abs(np.fft.rfft(band, 256 if width <= 128 else 512))).sum(axis=0)
    match = np.fft.irfft(power)[:width] / np.arange(width, 0, -1)
    match /= match[0]
    beats = np.arange(width // MAX_BEATS + 1, int(width / MIN_BEATS))
    fell = np.minimum.accumulate(match)[beats] < 0
    twice = np.maximum.reduce([match[2 * beats + slip] for slip in (-1, 0, 1)])
    return float((np.minimum(match[beats], twice) * fell).max())
