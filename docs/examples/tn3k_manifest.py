"""Writes manifest.csv for TN3K. Run it in the set's folder."""

import csv
from pathlib import Path

with Path("manifest.csv").open("w", newline="") as file:
    out = csv.writer(file)
    out.writerow(["image", "mask", "patient", "malignant"])
    for part in ("trainval", "test"):
        for name, label in csv.reader(Path(f"label4{part}.csv").read_text("utf-8-sig").splitlines()):
            out.writerow([f"{part}-image/{name}", f"{part}-mask/{name}", f"tn3k-{part}-{name}", label])
