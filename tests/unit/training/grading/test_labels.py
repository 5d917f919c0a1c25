from dataclasses import replace

import numpy as np
import pytest

from pipeline.core.descriptors import Composition, Focus, Margin, System
from pipeline.features.measure import measure
from pipeline.nodules.crop import crop_nodule
from pipeline.nodules.overlap import dice
from tests.support.grading import KWAK, brief, phantom_row, phantom_table
from training.data.ddti import read_ddti
from training.data.drawings import DataError
from training.data.sample import Labels
from training.grading.descriptors import assessable
from training.grading.jitter import jitter
from training.grading.label_arrays import UNKNOWN, descriptor_truth, label_arrays
from training.grading.table import NoduleTable, build_table
from training.grading.target import PATHOLOGY, Classes, Target


def labelled(labels, groups=None):
    groups = np.arange(len(labels)).astype(str) if groups is None else np.array(groups)
    return NoduleTable(
        None, None, np.array(labels), None, groups, groups, groups, None, np.full(len(labels), "original")
    )


@pytest.mark.parametrize(
    ("target", "level", "organs", "meaning"),
    [
        (PATHOLOGY, None, ["thyroid"], "malignancy"),
        (PATHOLOGY, None, ["breast"], "suspicion"),
        (PATHOLOGY, None, ["thyroid", "breast"], "suspicion"),
        (KWAK, None, ["thyroid"], "suspicion"),
        (KWAK, 4, ["thyroid"], "suspicion"),
    ],
)
def test_rule_7_only_thyroid_pathology_gives_malignancy(target, level, organs, meaning):
    assert Classes(target, level).scale(organs).meaning == meaning


@pytest.mark.parametrize(
    ("system", "level", "below", "first"),
    [(System.KWAK, 4, "3", "4A"), (System.KWAK, 3, "2", "3"), (System.ACR, 4, "TR3", "TR4")],
)
def test_a_two_class_recipe_divides_any_scale_at_its_level(system, level, below, first):
    classes = Classes(Target(system), level)
    assert [classes.index(Labels(grade)) for grade in (below, first, None)] == [0, 1, None]
    assert classes.names == (f"below {first}", f"{first} or above")


def test_a_grade_of_another_system_is_refused():
    with pytest.raises(DataError, match="'TR4' is not a grade of kwak"):
        Classes(KWAK).index(Labels("TR4"))


def test_rule_6_a_descriptor_is_assessed_only_with_enough_patients_for_and_against():
    labels = [Labels(composition=Composition.SOLID, margin=Margin.SMOOTH, foci=frozenset({Focus.MACRO}))] * 10
    labels += [Labels(composition=Composition.MIXED, foci=frozenset({Focus.MACRO, Focus.PUNCTATE}))] * 10
    labels += [Labels(composition=Composition.CYSTIC)] * 10
    table = labelled(labels, [*map(str, range(20)), *["one patient"] * 10])
    assert assessable(table) == ("composition.mixed", "composition.solid", "foci.punctate")


def test_rule_6_ddti_teaches_nothing_that_it_does_not_label(shared_data):
    samples = read_ddti(shared_data / "ddti")
    columns = assessable(labelled([each.labels for each in samples], [each.group for each in samples]))
    assert {"composition.solid", "margin.irregular", "foci.punctate"} <= set(columns)
    unseen = {"spongiform", "cystic", "extrathyroidal", "rim", "comet_tail"}
    assert not unseen & {column.partition(".")[2] for column in columns}


def test_what_was_not_recorded_is_unknown_and_not_absent():
    columns = ("composition.mixed", "composition.solid", "foci.punctate")
    assert descriptor_truth(Labels(), columns) == [UNKNOWN] * 3
    assert descriptor_truth(Labels(composition=Composition.CYSTIC), columns) == [UNKNOWN] * 3
    assert descriptor_truth(Labels(composition=Composition.SOLID, foci=frozenset()), columns) == [0, 1, 0]


def test_every_patient_weighs_the_same():
    answers = label_arrays(labelled([Labels("2")] * 4 + [Labels()], list("aaaab")), Classes(KWAK), ())
    assert answers.weights.tolist() == [0.25] * 4 + [1]
    assert answers.classes.tolist() == [0] * 4 + [UNKNOWN]


def test_a_row_holds_what_the_worker_computes_and_its_copies_share_its_group():
    recipe, (candidate, sample) = brief("default"), phantom_row(3)
    table = phantom_table(recipe, range(5))
    table = table.take((table.groups == sample.group) & ~table.simulated)
    assert table.original.tolist() == [True, False]
    np.testing.assert_array_equal(table.crops[0], crop_nodule(candidate, recipe.settings()))
    np.testing.assert_array_equal(table.features[0], measure(candidate, recipe.features))
    assert (table.features[0] != table.features[1]).any()
    np.testing.assert_array_equal(table.features, phantom_table(recipe, [3]).features[:2])


def test_echo_is_measured_against_the_outlined_gland():
    recipe, (candidate, sample) = brief("default"), phantom_row(3)
    table = build_table([(candidate, sample), (replace(candidate, gland=None), sample)], recipe)
    table = table.take(~table.simulated)
    with_gland, without = table.features[:, recipe.features.index("sono.gland_ratio")].reshape(2, -1)
    assert (with_gland != without).all()


def test_a_jittered_outline_is_near_its_original():
    generator, mask = np.random.default_rng(0), phantom_row(3)[0].mask
    overlaps = [dice(mask, jitter(mask, generator)) for _ in range(30)]
    assert 0.7 < min(overlaps) < np.mean(overlaps) < 0.95


def test_a_one_pixel_outline_in_a_corner_makes_finite_rows():
    candidate, sample = phantom_row(3)
    mask = np.zeros_like(candidate.mask)
    mask[0, 0] = True
    assert np.isfinite(
        build_table([(replace(candidate, mask=mask), sample)], brief("default")).features
    ).all()


def test_a_table_of_nothing_is_refused():
    with pytest.raises(DataError, match="No nodule has an outline"):
        build_table([], brief("default"))


def test_a_simulated_copy_shows_what_its_labels_say_and_weighs_little():
    recipe = brief("default")
    table = phantom_table(recipe, range(30))
    cysts = table.simulated & np.array([each.composition is Composition.CYSTIC for each in table.labels])
    fluid = table.features[:, recipe.features.index("sono.cystic_fraction")]
    assert np.median(fluid[cysts]) > 0.8 > 0.2 > np.median(fluid[table.original])
    assert not any(each.grade or each.malignant for each in table.labels[table.simulated])
    weights = label_arrays(table, Classes(PATHOLOGY), ()).weights
    assert weights[~table.simulated].sum() == pytest.approx(30)
    assert weights[table.simulated].max() < 0.2


def test_model_labels_train_descriptors_and_never_replace_a_biopsy():
    candidate, sample = phantom_row(3)
    sample = replace(sample, labels=Labels(malignant=True), model_labels=Labels(margin=Margin.IRREGULAR))
    assert build_table([(candidate, sample)], brief("default")).labels[0] == Labels(
        malignant=True, margin=Margin.IRREGULAR
    )
