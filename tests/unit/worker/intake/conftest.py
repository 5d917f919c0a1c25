import shutil

import numpy as np
import pytest

from pipeline.phantoms.dicom import Exam, save, to_dicom
from worker.settings import Settings
from worker.store.database import Database
from worker.store.schema import upgrade


@pytest.fixture(scope="session")
def migrated_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("migrated") / "home"
    with Database(Settings(home=home)) as database:
        upgrade(database)
    return home


@pytest.fixture
def settings(migrated_home, tmp_path):
    return Settings(home=shutil.copytree(migrated_home, tmp_path / "home"), min_free_mb=0)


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
