"""Fonts from Debian's packages."""

from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pipeline.phantoms.canvas import LINE_SPACING

PACKAGES = (
    "fonts-dejavu-core fonts-dejavu-extra fonts-liberation2 fonts-wqy-microhei "
    "fonts-lato fonts-urw-base35 fonts-paratype fonts-go fonts-hack fonts-arphic-gbsn00lp"
)


@dataclass(frozen=True)
class FontFile:
    name: str
    smooth: bool = True
    """Older scanners draw text without anti-aliasing."""

    def __call__(self, text, size):
        return _render(self, text, size)


@lru_cache(maxsize=1024)
def _render(file, text, size):
    font = _load(file.name, size)
    mode = "L" if file.smooth else "1"
    line = Image.new("L", (round(font.getlength(text, mode)) + 2, round(LINE_SPACING * size)))
    draw = ImageDraw.Draw(line)
    draw.fontmode = mode
    draw.text((0, size), text, 255, font, anchor="ls")
    return np.asarray(line)


@cache
def _load(name, size):
    path = next(Path("/usr/share/fonts").rglob(name), None)
    if path is None:
        raise SystemExit(f"The font {name} is missing. Run: apt-get install {PACKAGES}")
    return ImageFont.truetype(path, size)
