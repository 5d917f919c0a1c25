"""Writes manifest.csv for ThyroidXL. Run it in the set's folder."""

import csv
import json
from pathlib import Path

patients = json.loads(Path("stats/id2info_eng.json").read_text("utf-8"))
pathology = {1: "malignant", 2: "malignant", 3: "benign", 4: "benign"}
with Path("manifest.csv").open("w", newline="") as file:
    out = csv.writer(file)
    out.writerow(["image", "mask", "patient", "pathology"])
    for image in sorted(Path().glob("*/images/*.png")):
        patient = image.name.partition("_")[0]
        mask = image.parent.with_name("masks") / image.name
        out.writerow([image, mask, f"xl-{patient}", pathology[patients[patient]["conclusion"]]])
