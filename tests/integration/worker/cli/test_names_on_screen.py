"""Rule 11: of the text on a screen, only parsed values are kept."""

import sqlite3
from contextlib import closing

import cv2
import numpy as np

from pipeline.annotations.recogniser import Recogniser
from pipeline.annotations.text_graph import text_graphs
from pipeline.annotations.text_lines import find_text_lines
from pipeline.backends.cpu import CpuBackend
from pipeline.phantoms.dicom import Exam, save, to_dicom
from pipeline.phantoms.tissue import random_scan

NAMES = "HARTNETT", "VERHAEGEN", "MARMADUKE", "K7351946"
LINES = {
    "HARTNETT K7351946": (20, 25),
    "RT MID SAG #2 VERHAEGEN": (170, 480),
    "MARMADUKE 1.43 cm": (20, 550),
}


def test_rule_11_no_name_on_the_screen_reaches_the_database_a_log_or_the_result(thyrad, tmp_path):
    frame = np.zeros((600, 800), np.uint8)
    frame[100:500, 150:650] = random_scan(3, 400, 500, nodules=1).pixels
    for text, corner in LINES.items():
        cv2.putText(frame, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255,), 1, cv2.LINE_AA)
    recogniser = Recogniser(CpuBackend(text_graphs(fixed_widths=False), threads=1))
    legible = " ".join(recogniser.read(line).text for line in find_text_lines(frame[:100], []))
    assert "HARTNETT" in legible

    done = thyrad.run(
        "grade", save(to_dicom(frame, Exam("a")), tmp_path / "a.dcm"), "--json", log_level="debug"
    )
    assert '"sonographer_number": 2' in done.stdout
    (file,) = thyrad.settings["home"].glob("*.db")
    with closing(sqlite3.connect(file)) as connection:
        stored = "\n".join(connection.iterdump())
    assert "study_revised" in done.stderr and "findings" in stored
    everything = f"{stored} {done.stdout} {done.stderr}".upper()
    assert [name for name in NAMES if name in everything] == []
