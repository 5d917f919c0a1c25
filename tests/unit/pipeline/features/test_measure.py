import os
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.core.errors import BundleError
from pipeline.features.measure import FEATURE_NAMES, measure
from tests.support.nodules import candidate_of, oval, speckled

NODULE = candidate_of(speckled(np.where(oval(), 60.0, 120.0)), oval())


def test_a_value_does_not_depend_on_what_else_is_asked_for():
    everything = measure(NODULE, FEATURE_NAMES)
    assert everything.dtype == np.float32
    assert everything.tolist() == [measure(NODULE, [name])[0] for name in FEATURE_NAMES]
    assert measure(NODULE, FEATURE_NAMES[::-1]).tolist() == everything.tolist()[::-1]
    assert measure(NODULE, []).shape == (0,)


def test_an_unknown_name_is_the_bundles_fault():
    with pytest.raises(BundleError, match=r"cannot measure sono\.aura"):
        measure(NODULE, ["sono.echo_ratio", "sono.aura"])


@st.composite
def scenes(draw):
    """Views down to one pixel, with outlines that are dots, lines, blots or the whole view."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    shape = draw(st.tuples(*[st.sampled_from([1, 2, 5, 60, 700])] * 2))

    def layer(share):
        return rng.random(shape) < share

    mask = layer(draw(st.sampled_from([0, 0, 0, 1]))).view(np.uint8)
    ends = rng.integers(0, shape[::-1], (draw(st.integers(1, 4)), 2))
    cv2.polylines(mask, [np.concatenate([ends[:1], ends])], False, 1, draw(st.sampled_from([1, 1, 3, 40])))
    pixels = draw(st.sampled_from([0, 255, None]))
    pixels = rng.integers(0, 256, shape, np.uint8) if pixels is None else np.full(shape, pixels, np.uint8)
    marks, gland = (layer(draw(st.sampled_from([0, 0.3, 1]))) for _ in range(2))
    return candidate_of(pixels, mask.view(bool), marks, draw(st.sampled_from([1.0, 0.4, 2.5]))), gland


@settings(max_examples=300)
@given(scenes())
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_every_value_is_finite_and_repeatable_and_the_view_is_untouched(scene):
    candidate, gland = scene
    candidate = replace(candidate, gland=gland)
    for array in (candidate.mask, candidate.view.pixels, candidate.view.marks, gland):
        array.setflags(write=False)
    values = measure(candidate, FEATURE_NAMES)
    assert np.isfinite(values).all()
    again = measure(candidate, FEATURE_NAMES)
    assert not [name for name, differs in zip(FEATURE_NAMES, values != again, strict=True) if differs]


def run(prefixes, **environment):
    script = f"""
import sys
from tests.support.nodules import *
measured(candidate_of(speckled(100.0 * oval()), oval()), {prefixes})
sys.stdout.write(str("numba" in sys.modules))
"""
    command = [sys.executable, "-c", script]
    return subprocess.check_output(command, env=os.environ | environment, text=True)


def test_the_kernels_run_where_no_cache_can_be_written():
    nowhere = {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": "/dev/null/cache",
    }
    assert run(("radiomics",), **nowhere) == "True"
