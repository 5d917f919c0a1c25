"""Small images for the tests of reading."""

import warnings

import cv2
import numpy as np
import pytest
from pydicom import config
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.tag import Tag

from pipeline.core.errors import RefusalError
from pipeline.dicom.image import open_image
from pipeline.phantoms.dicom import Exam, to_dicom


def speckle(seed=0, *, colour=False, shape=(48, 64)):
    """Grey texture in a black border; in colour, with an orange patch."""
    frame = np.zeros(shape, np.uint8)
    frame[4:-4, 4:-4] = np.random.default_rng(seed).integers(0, 256, (shape[0] - 8, shape[1] - 8))
    if colour:
        frame = cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB)
        frame[8:24, 8:24] = (230, 120, 20)
    return frame


def scan(pixels=None, *, regions=(), **attributes):
    """A data set. An attribute given as None is removed, and one given as bytes is written as it is."""
    dataset = to_dicom(speckle() if pixels is None else pixels, Exam(synthetic=False), regions=regions)
    for keyword, value in attributes.items():
        if value is None:
            dataset.pop(keyword, None)
        elif isinstance(value, bytes):
            value += b"\0" * (len(value) % 2)
            vr = dictionary_VR(keyword).split()[-1]
            dataset[keyword] = RawDataElement(Tag(keyword), vr, len(value), value, 0, False, True)
        else:
            with config.disable_value_validation():
                setattr(dataset, keyword, value)
    return dataset


def write(dataset, path):
    """Unlike a careful writer, this one leaves faults in."""
    with warnings.catch_warnings(), config.disable_value_validation():
        warnings.simplefilter("ignore")
        dataset.set_original_encoding(False, True, dataset._character_set)
        dataset.save_as(path)
    return path


def all_frames(path):
    with open_image(path) as image:
        return list(image.frames(range(image.header.frames)))


def refusal_of(path):
    """Why a file is refused when only its first frame is wanted."""
    with pytest.raises(RefusalError) as caught, open_image(path) as image:
        next(image.frames([0]))
    return caught.value
