import math
from dataclasses import replace
from itertools import compress, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.core.descriptors import (
    Composition,
    DescriptorProbabilities,
    Echogenicity,
    Focus,
    Margin,
    Shape,
    System,
)
from pipeline.tirads.description import GROUPS, Description
from pipeline.tirads.ordinal import credible_range, median_index
from pipeline.tirads.table import load_table
from pipeline.tirads.uncertainty import category_probabilities, in_words, not_assessed
from tests.support.detections import certain

distributions = (
    st.lists(st.integers(0, 100), min_size=2, max_size=6)
    .filter(any)
    .map(lambda weights: [weight / sum(weights) for weight in weights])
)


@given(distributions)
def test_the_range_is_the_shortest_run_that_holds_nine_tenths_and_the_median(probabilities):
    first, last = credible_range(probabilities)
    assert sum(probabilities[first : last + 1]) > 0.9 - 1e-5
    assert first <= median_index(probabilities) <= last
    assert all(sum(probabilities[start : start + last - first]) < 0.9 for start in range(len(probabilities)))


@given(distributions)
def test_the_median_has_the_least_expected_error(probabilities):
    places = range(len(probabilities))
    errors = [sum(p * abs(place - guess) for place, p in enumerate(probabilities)) for guess in places]
    assert errors[median_index(probabilities)] == pytest.approx(min(errors))


def test_ties_go_to_the_more_suspicious_side():
    assert median_index([0.5, 0.5]) == 1
    assert credible_range([0.1, 0.8, 0.1]) == (1, 2)
    assert credible_range(np.float32([0.02, 0.04, 0.3, 0.4, 0.2, 0.04]).tolist()) == (2, 4)


@pytest.mark.parametrize("seed", range(3))
def test_probabilities_are_the_sum_over_all_combinations(seed):
    rng = np.random.default_rng(seed)

    def spread(values):
        shuffled = [values[index] for index in rng.permutation(len(values))]
        return dict(zip(shuffled, rng.dirichlet(np.ones(len(values))), strict=True))

    groups = [spread(list(values)) for values in (Composition, list(Echogenicity)[1:], Shape, Margin)]
    foci = {focus: rng.random() for focus in Focus}
    found = category_probabilities(DescriptorProbabilities(*groups, foci))
    for table in map(load_table, System):
        expected = dict.fromkeys(table.categories, 0.0)
        for *values, present in product(*groups, product((True, False), repeat=4)):
            chance = math.prod(group[value] for group, value in zip(groups, values, strict=True))
            chance *= math.prod(
                p if there else 1 - p for p, there in zip(foci.values(), present, strict=True)
            )
            expected[table.score(Description(*values, frozenset(compress(foci, present)))).category] += chance
        assert found[table.system] == pytest.approx(list(expected.values()))


def test_tissue_that_looks_anechoic_counts_as_very_hypoechoic():
    darkest = category_probabilities(certain(echogenicity="very_hypoechoic"))
    assert category_probabilities(certain(echogenicity="anechoic")) == darkest


@pytest.mark.parametrize("group", GROUPS)
def test_rule_6_a_group_that_was_not_assessed_widens_the_range(group):
    settled = certain(echogenicity="isoechoic")
    unsettled = replace(settled, **{group: {}})
    assert credible_range(category_probabilities(settled)[System.ACR]) == (2, 2)
    assert credible_range(category_probabilities(unsettled)[System.ACR]) != (2, 2)
    assert not_assessed(unsettled) == (group,)


def test_a_value_with_no_entry_is_named_and_one_of_no_probability_is_not():
    descriptors = replace(certain(), foci={Focus.MACRO: 0.0, Focus.PUNCTATE: 0.3})
    assert not_assessed(descriptors) == ("foci.comet_tail", "foci.rim")
    assert [*map(in_words, not_assessed(descriptors))] == ["comet-tail foci", "rim foci"]
