"""Screens that the phantom generator does not draw: other probes, traces and pages."""

import cv2
import numpy as np

from pipeline.core.errors import RefusalError
from pipeline.dicom.header import Header
from pipeline.views.extract import views_of

HEADER = Header("1.2", "1.2.3")


def box_of(view):
    return view.left, view.top, view.left + view.pixels.shape[1], view.top + view.pixels.shape[0]


def reason_for(frame, header=HEADER):
    try:
        views_of(frame, header)
    except RefusalError as refusal:
        return refusal.reason
    return None


def same_views(first, second):
    return len(first) == len(second) and all(
        (box_of(a), a.scale) == (box_of(b), b.scale)
        and np.array_equal(a.pixels, b.pixels)
        and np.array_equal(a.marks, b.marks)
        for a, b in zip(first, second, strict=True)
    )


def jpeg(frame, quality):
    return cv2.imdecode(
        cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_UNCHANGED
    )


def write(frame, text, x, y, colour=255, size=0.5):
    cv2.putText(frame, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, size, colour, 1, cv2.LINE_AA)
    return frame


def tissue(rows, columns, seed=0):
    """Speckle that is wider than tall, over patches of varied echo."""
    random = np.random.default_rng(seed)
    scatter = cv2.GaussianBlur(random.normal(size=(rows, columns, 2)), (0, 0), sigmaX=2.0, sigmaY=0.8)
    speckle = np.linalg.norm(scatter, axis=2)
    anatomy = cv2.resize(random.uniform(45, 135, (9, 6)), (columns, rows), interpolation=cv2.INTER_CUBIC)
    return (anatomy * (speckle / speckle.mean()) ** 0.35).clip(6, 255).astype(np.uint8)


def on_screen(picture, left=120, top=60, background=0, shape=(480, 640)):
    frame = np.full((*shape, *picture.shape[2:]), background, np.uint8)
    frame[top : top + picture.shape[0], left : left + picture.shape[1]] = picture
    return frame


def fan(radius, degrees, seed=0, depth=340):
    """`radius` is that of the probe's face, in pixels: 0 for a sector."""
    y, x = np.mgrid[:480, :640]
    half = np.radians(degrees / 2)
    down, across = y - 60 + radius * np.cos(half), x - 320
    distance = np.hypot(down, across)
    inside = (distance >= radius) & (distance < radius + depth) & (np.abs(np.arctan2(across, down)) < half)
    return write(tissue(480, 640, seed) * inside, "ABDOMEN", 10, 20)


def trapezoid(degrees, seed=0, footprint=300):
    y, x = np.mgrid[:480, :640]
    inside = (
        (y >= 60) & (y < 400) & (np.abs(x - 320) < footprint / 2 + (y - 60) * np.tan(np.radians(degrees)))
    )
    return tissue(480, 640, seed) * inside


def in_air(seed=0):
    depth = np.arange(340)[:, None]
    rings = 200 * np.exp(-depth / 40) * np.cos(depth / 4) ** 2
    noise = np.random.default_rng(seed).normal(18, 4, (340, 400))
    return on_screen((rings + noise).clip(0, 255).astype(np.uint8))


def _pulse(beats, random):
    """Beats that vary in length by a few per cent, as a heart's do."""
    rate = np.repeat(random.normal(1, 0.04, 8), 70) * beats / 560
    phase = (np.cumsum(rate) + random.random()) % 1
    return np.exp(-(((phase - 0.2) / 0.1) ** 2)) + 0.3 * np.exp(-(((phase - 0.55) / 0.2) ** 2))


def _under_a_scan(trace, seed):
    frame = on_screen(tissue(170, 220, seed), left=210, top=40)
    frame[240:440, 40:600] = trace
    return frame


def spectral_doppler(beats=4, seed=0):
    random = np.random.default_rng(seed)
    height = 170 - np.arange(200)[:, None]
    under = (height > 0) & (height < 25 + 130 * _pulse(beats, random))
    trace = (under * random.rayleigh(90, (200, 560))).clip(0, 255).astype(np.uint8)
    trace[170] = 255
    return _under_a_scan(trace, seed)


def m_mode(beats=4, seed=0):
    random = np.random.default_rng(seed)
    line = tissue(260, 40, seed)[:, 20]
    depth = np.arange(200)[:, None]
    moved = depth + 30 + 25 * _pulse(beats, random) * np.sin(depth / 45)
    trace = (line[moved.astype(int)] - 40.0) * 2 + random.normal(0, 6, (200, 560))
    return _under_a_scan(trace.clip(5, 255).astype(np.uint8), seed)


def page(paper, ink):
    frame = np.full((600, 800), paper, np.uint8)
    for y in range(40, 580, 26):
        write(frame, "Right lobe   4.52 x 1.61 x 1.48 cm   volume 5.6 ml   isthmus 0.31 cm", 40, y, ink, 0.6)
    return frame


def colour_bars():
    bars = [(r, g, b) for g in (191, 0) for r in (191, 0) for b in (191, 0)]
    return cv2.resize(np.array([bars], np.uint8), (640, 480), interpolation=cv2.INTER_NEAREST)


def photograph(seed=0):
    random = np.random.default_rng(seed)
    scene = cv2.resize(random.uniform(20, 230, (6, 8, 3)), (640, 480), interpolation=cv2.INTER_CUBIC)
    return (scene + random.normal(0, 5, scene.shape)).clip(0, 255).astype(np.uint8)


def elastogram(grey, seed=0):
    """A translucent rainbow over the middle of a scan."""
    pixels = np.dstack([grey] * 3)
    window = pixels[30:-80, 40:-40]
    stiffness = np.random.default_rng(seed).integers(0, 255, (5, 6), dtype=np.uint8)
    rainbow = cv2.applyColorMap(cv2.resize(stiffness, window.shape[1::-1]), cv2.COLORMAP_JET)
    window[:] = cv2.addWeighted(window, 0.65, rainbow, 0.35, 0)
    return pixels
