"""A folder of small phantom pictures for manifests to list."""

import cv2

from pipeline.phantoms.tissue import random_scan

ROWS, COLUMNS = 120, 160


def write_pictures(folder, count=3):
    """`images/0.png` and `masks/0.png` onwards; returns the masks."""
    scans = [random_scan(seed, ROWS, COLUMNS) for seed in range(count)]
    for kind in ("images", "masks"):
        (folder / kind).mkdir(parents=True)
    for number, scan in enumerate(scans):
        cv2.imwrite(folder / f"images/{number}.png", scan.pixels)
        cv2.imwrite(folder / f"masks/{number}.png", scan.nodule_mask.astype("uint8") * 255)
    return [scan.nodule_mask for scan in scans]
