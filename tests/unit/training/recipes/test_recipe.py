import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from training.grading.augment import augment
from training.grading.network import Encoder
from training.recipes.recipe import FOLDER, RECIPES, Augmentation, RecipeError, load_recipe


def test_the_shipped_files_are_the_named_recipes():
    assert sorted(path.stem for path in FOLDER.glob("*.toml")) == sorted(RECIPES)
    assert [load_recipe(name).name for name in RECIPES] == list(RECIPES)


def test_the_default_network_stays_within_its_cost():
    recipe = load_recipe("default")
    encoder = Encoder(recipe.network).eval()
    with FlopCounterMode(display=False) as counter:
        encoder(torch.zeros(1, 2, recipe.crop.rows, recipe.crop.columns))
    assert 0 < counter.get_total_flops() / 2 <= 0.36e9
    assert sum(parameter.numel() for parameter in encoder.parameters()) <= 3e6


def test_scaling_cuts_both_schedules_and_never_to_nothing():
    recipe = load_recipe("se-inception")
    assert recipe.scaled(0.5).network.bridge.steps == recipe.network.bridge.steps / 2
    assert recipe.scaled(1e-9).network.training.steps == 1


@pytest.mark.parametrize(
    ("name", "old", "new", "complaint"),
    [
        ("prior-fusion", "depth", "dept", "dept: Extra inputs"),
        ("prior-fusion", '"ctirads"', '"ctirad"', "no feature or family of features is named ctirad"),
        ("prior-fusion", "depth", 'rising = ["sono.solidity"]\ndepth', "does not read sono.solidity"),
        ("prior-fusion", "[network]", "[network]\nimagenet = true", "no published ImageNet weights"),
        ("prior-fusion", "[network]", '[network]\npooling = "outline"', "needs resnet18"),
        ("prior-fusion", "[network]", "[network", "is not TOML"),
        ("prior-fusion", "[network]", "[network]\nrule_weight = 1", "needs a descriptor_weight"),
        ("se-inception", "107", "64", "at least 75 pixels"),
        ("googlenet-forest", "suspicious_from = 3", "", "set suspicious_from"),
        ("googlenet-forest", 'components = "all"', "", "a classifier needs inputs"),
    ],
)
def test_a_faulty_file_is_refused_with_its_fault(tmp_path, name, old, new, complaint):
    path = tmp_path / "mine.toml"
    path.write_text((FOLDER / f"{name}.toml").read_text().replace(old, new))
    with pytest.raises(RecipeError, match=complaint):
        load_recipe(path)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(RecipeError, match="one of default, prior-fusion"):
        load_recipe("defualt")


def test_the_outline_moves_with_the_pixels():
    crops = torch.zeros(16, 2, 32, 32, dtype=torch.uint8)
    crops[:, :, 4:12, 6:20] = 255
    moved = augment(crops, Augmentation(upside_down=True, rotation_degrees=30, zoom=0.2, shift=0.1))
    torch.testing.assert_close(moved[:, 0], moved[:, 1])
    assert len(moved.unique(dim=0)) == 16


def test_shifts_on_the_grid_make_nine_crops():
    torch.manual_seed(0)
    crops = torch.randint(256, (1, 2, 16, 16), dtype=torch.uint8).expand(200, -1, -1, -1)
    moved = augment(crops, Augmentation(mirror=False, shift=0.25, on_grid=True))
    assert len(moved.round().unique(dim=0)) == 9
