import numpy as np
import pytest

from pipeline.phantoms.dicom import Exam, save, to_dicom
from tests.support.migrated import copy_schema
from worker.settings import Settings
from worker.store.database import Database


@pytest.fixture
def settings(request, tmp_path):
    settings = Settings(home=tmp_path / "home", min_free_mb=0)
    copy_schema(request, settings)
    return settings


@pytest.fixture
def database(settings):
    with Database(settings) as database:
        yield database


@pytest.fixture
def image_file(tmp_path):
    """Writes a small ultrasound image of the study with this key, with any attributes changed."""

    def write(study="a", number=1, **attributes):
        dataset = to_dicom(np.zeros((64, 64), np.uint8), Exam(study), number)
        dataset.update(attributes)
        return save(dataset, tmp_path / f"{study}{number}.dcm")

    return write
