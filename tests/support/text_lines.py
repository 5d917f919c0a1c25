"""Input for the text graphs."""

import cv2
import numpy as np

from pipeline.annotations.text_graph import ROWS


def drawn_lines(texts, width):
    lines = np.zeros((len(texts), 1, ROWS, width), np.uint8)
    for line, text in zip(lines, texts, strict=True):
        cv2.putText(line[0], text, (4, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255,), 1, cv2.LINE_AA)
    return lines
