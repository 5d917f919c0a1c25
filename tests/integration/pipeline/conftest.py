import pytest

from pipeline.backends.backend import BackendChoice
from pipeline.inference.loading import open_local_chain
from pipeline.study.aggregate import aggregate_study


@pytest.fixture(scope="session")
def chain(tmp_path_factory):
    return open_local_chain(None, BackendChoice.CPU, cache=tmp_path_factory.mktemp("cache"), threads=2)


@pytest.fixture(scope="session")
def study_of(chain):
    def fold(paths):
        images = dict(zip(map(str, paths), chain.analyse(paths), strict=True))
        return aggregate_study(images, chain.bundle.manifest.labels, system=None, age_years=50)

    return fold
