from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from pipeline.core.errors import BackendError
from pipeline.phantoms.study import random_study


@pytest.mark.parametrize("output", ["nodule", "presence", "neck", "scores", "descriptors"])
def test_rule_2_an_overflow_is_never_read_as_a_finding(chain, tmp_path, output):
    def run(graph, inputs):
        answer = chain.backend.run(graph, inputs)
        return {name: values * (np.nan if name == output else 1) for name, values in answer.items()}

    overflowing = replace(chain, backend=SimpleNamespace(run=run, description="a faulty device"))
    with pytest.raises(BackendError, match=output):
        overflowing.analyse(random_study(3, healthy=0).write(tmp_path))
