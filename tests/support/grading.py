"""Labelled phantom nodules, and recipes cut down to a moment's work."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from pipeline.core.descriptors import Echogenicity, System
from pipeline.nodules.candidate import Candidate
from pipeline.phantoms.neck import random_neck
from pipeline.phantoms.probe import random_probe
from pipeline.phantoms.tissue import scan
from pipeline.views.view import View
from training.data.sample import Labels, Organ, Sample
from training.grading.fit import fit_grader
from training.grading.table import build_table
from training.grading.target import Target
from training.recipes.recipe import SMALLEST_CROP, load_recipe

KWAK = Target(System.KWAK)
GRADE_OF_ECHO = {
    Echogenicity.ANECHOIC: "5",
    Echogenicity.VERY_HYPOECHOIC: "4C",
    Echogenicity.HYPOECHOIC: "4A",
    Echogenicity.ISOECHOIC: "2",
    Echogenicity.HYPERECHOIC: "2",
}


@cache
def phantom_row(seed):
    """The darker the nodule, the higher its grade: a rule that any working recipe can learn."""
    neck = random_neck(seed, 1)
    nodule, picture = neck.nodules[0], scan(neck, random_probe(neck, seed), 128, 160, seed=seed)
    view = View(picture.pixels, np.zeros_like(picture.gland), left=0, top=0, pane=0, scale=None)
    grade = GRADE_OF_ECHO[nodule.echogenicity]
    labels = Labels(grade, grade != "2", nodule.composition, nodule.echogenicity, nodule.margin, nodule.foci)
    sample = Sample(
        f"phantom/{seed}",
        "phantom",
        Path(),
        f"phantom/{seed}",
        has_nodule=True,
        labels=labels,
        system=System.KWAK,
    )
    return Candidate(view, picture.nodule_mask, gland=picture.gland), sample


def phantom_table(recipe, seeds, organ=Organ.THYROID):
    rows = map(phantom_row, seeds)
    return build_table(((candidate, replace(sample, organ=organ)) for candidate, sample in rows), recipe)


def brief(name, steps=2):
    """A shipped recipe with small crops, two inner folds, few steps and random starting weights."""
    recipe = load_recipe(name)
    settings, side = recipe.model_dump(), SMALLEST_CROP.get(recipe.network.architecture, 32)
    settings |= {"inner_folds": 2, "jittered_copies": min(recipe.jittered_copies, 1), "restyle": False}
    settings["crop"] |= {"rows": side, "columns": side}
    settings["network"]["imagenet"] = False
    for schedule in filter(None, (settings["network"]["bridge"], settings["network"]["training"])):
        schedule |= {"steps": steps, "batch": 8}
    for count in {"rounds", "trees"} & settings["classifier"].keys():
        settings["classifier"][count] = 30
    return recipe.model_validate(settings)


def fitted(recipe, nodules, workdir, bridge=None, target=KWAK):
    calibrating = frozenset(np.unique(nodules.groups)[::3].tolist())
    return fit_grader(
        recipe, nodules, bridge, target=target, calibrating=calibrating, seed=0, device="cpu", workdir=workdir
    )
