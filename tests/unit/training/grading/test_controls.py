from unittest.mock import Mock

import pytest

from pipeline.core.descriptors import System
from training.common.controls import Control
from training.grading.experiment import Experiment
from training.recipes.recipe import RecipeError, load_recipe


def test_a_split_by_crop_is_refused_where_a_nodule_has_one_crop():
    experiment = Experiment(recipe=load_recipe("nclsnet"), system=System.KWAK, control=Control.BY_CROP)
    with pytest.raises(RecipeError, match="would leak nothing"):
        experiment.enter(Mock())
