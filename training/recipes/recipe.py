"""The schema of a recipe, and loading it from TOML."""

import math
import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, ValidationError, model_validator

from pipeline.bundle.manifest import BUNDLE_NAME, Enhancement, GradeSettings, ManifestSection
from pipeline.core.errors import ThyradError
from pipeline.features.measure import FEATURE_NAMES

FOLDER = Path(__file__).parent
RECIPES = ("default", "prior-fusion", "radiomics-fusion", "googlenet-forest", "se-inception", "nclsnet")
DESCRIPTOR_FAMILIES = ("ctirads", "sono", "spots")

Architecture = Literal["resnet18", "shufflenet", "inception-v3", "googlenet", "se-inception", "nclsnet"]
WITH_IMAGENET_WEIGHTS: tuple[Architecture, ...] = ("resnet18", "inception-v3")
# Unpadded convolutions leave nothing of a smaller crop.
SMALLEST_CROP: dict[Architecture, int] = {"inception-v3": 75, "se-inception": 75}
OUTLINE_STRIDE = 16
"""The stride of ResNet's last feature map, to which the outline is downsampled for pooling."""

Share = Annotated[float, Field(gt=0, le=1)]


class RecipeError(ThyradError):
    """A recipe is missing or is not valid."""


class Augmentation(ManifestSection):
    """The limits of the random changes to a training crop. Lengths are fractions of its side."""

    mirror: bool = True
    upside_down: bool = False
    rotation_degrees: float = Field(default=0, ge=0, le=180)
    zoom: float = Field(default=0, ge=0, lt=1)
    shift: float = Field(default=0, ge=0, le=0.5)
    on_grid: bool = False
    """Rotate by whole eighths of a turn, and shift to one of nine places."""
    gain: float = Field(default=0, ge=0, le=1)
    """The natural logarithm of the greatest change of brightness and of gamma."""
    noise: float = Field(default=0, ge=0)
    """Standard deviation, in grey levels."""


class Schedule(ManifestSection):
    """The optimiser and the length of one training stage."""

    steps: int = Field(ge=1)
    batch: int = Field(default=32, ge=2)
    optimiser: Literal["adam", "rmsprop", "sgd"] = "adam"
    rate: float = Field(gt=0)
    weight_decay: float = Field(default=0, ge=0)


class Network(ManifestSection):
    """The grader's CNN and how it is trained."""

    architecture: Architecture
    imagenet: bool = False
    pooling: Literal["whole", "outline"] = "whole"
    """`outline` adds the average inside the outline to the average over the crop."""
    loss: Literal["ordinal", "classes"] = "ordinal"
    descriptor_weight: float = Field(default=0, ge=0)
    """The loss weight of descriptor labels. Above zero, the network corrects the measured descriptors."""
    rule_weight: float = Field(default=0, ge=0)
    """The loss weight of biopsies and grades as weak labels of the descriptors (see `RuleLoss`)."""
    dropout: float = Field(default=0, ge=0, lt=1)
    frozen: bool = False
    """Only the head learns from the nodules."""
    augmentation: Augmentation = Augmentation()
    bridge: Schedule | None = None
    """Pretraining on breast ultrasound with pathology labels, before training on thyroid nodules."""
    training: Schedule

    @model_validator(mode="after")
    def _has_weights(self) -> Self:
        if self.imagenet and self.architecture not in WITH_IMAGENET_WEIGHTS:
            raise ValueError(f"{self.architecture} has no published ImageNet weights")
        return self


class Inputs(ManifestSection):
    """The classifier's input columns."""

    measured: tuple[str, ...] = ()
    """Features, or families such as `sono` and `radiomics.glcm`."""
    components: NonNegativeInt | Literal["all"] = 0
    """Principal components of the network's embedding; `all` is the embedding itself."""

    @model_validator(mode="after")
    def _is_known(self) -> Self:
        if unknown := [name for name in self.measured if not features_of((name,))]:
            raise ValueError(f"no feature or family of features is named {', '.join(unknown)}")
        return self

    @property
    def features(self) -> tuple[str, ...]:
        return features_of(self.measured)


class Boosting(ManifestSection):
    """Settings of an XGBoost classifier."""

    kind: Literal["xgboost"]
    loss: Literal["ordinal", "classes"] = "ordinal"
    rounds: int = Field(ge=1)
    thresholds: int = Field(default=5, ge=1)
    """The quantiles of each column at which one round may split. They move from round to round."""
    depth: int = Field(ge=1, le=12)
    rate: Share
    row_share: Share = 1
    column_share: Share = 1
    min_child_weight: float = Field(default=1, ge=0)
    network_share: float = Field(default=0, ge=0, lt=1)
    """The weight of the network's own score, when it is mixed with the trees' score."""
    rising: tuple[str, ...] = ()
    """Columns with a monotonic constraint: a higher value never lowers an ordinal score."""
    falling: tuple[str, ...] = ()


class Forest(ManifestSection):
    kind: Literal["forest"]
    trees: int = Field(ge=1)
    depth: int = Field(default=12, ge=1, le=32)


class Svm(ManifestSection):
    kind: Literal["svm"]
    correlation_limit: Share = 0.9
    compare: bool = False
    """Score eleven other classifiers on the same inner folds."""


class NetworkAlone(ManifestSection):
    """No separate classifier: the network's head gives the score."""

    kind: Literal["network"]


class Recipe(ManifestSection):
    """A complete grading method: crop, augmentation, network, classifier inputs and classifier."""

    name: str = Field(pattern=BUNDLE_NAME)
    suspicious_from: int | None = Field(default=None, ge=3, le=5)
    """Makes a two-class recipe. Where the labels are grades, this level and those above it are positive."""
    crop: Enhancement
    crop_margin: float = Field(default=0.25, ge=0)
    jittered_copies: int = Field(default=0, ge=0)
    restyle: bool = False
    """Apply appearance augmentation to the copies."""
    simulate: bool = False
    """Add copies with simulated fluid and calcium."""
    inner_folds: int = Field(default=3, ge=2)
    network: Network
    inputs: Inputs = Inputs()
    classifier: Boosting | Forest | Svm | NetworkAlone = Field(discriminator="kind")
    average_with_network: bool = False

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        smallest = SMALLEST_CROP.get(self.network.architecture, 32)
        if self.crop.rows != self.crop.columns or self.crop.rows < smallest:
            raise ValueError(f"the crop must be square, and at least {smallest} pixels wide")
        if self.network.pooling == "outline" and (
            self.network.architecture != "resnet18" or self.crop.rows % OUTLINE_STRIDE
        ):
            raise ValueError(
                f"pooling by outline needs resnet18, and a crop in steps of {OUTLINE_STRIDE} pixels"
            )
        if self.network.rule_weight and not self.network.descriptor_weight:
            raise ValueError("rule_weight needs a descriptor_weight")
        if isinstance(self.classifier, Boosting):
            if self.classifier.network_share and self.classifier.loss != self.network.loss:
                raise ValueError("network_share needs the network and the trees to have the same loss")
            constrained = {*self.classifier.rising, *self.classifier.falling}
            if strangers := constrained - set(self.inputs.features):
                raise ValueError(f"the classifier does not read {', '.join(sorted(strangers))}")
        if isinstance(self.classifier, Forest | Svm) and self.suspicious_from is None:
            raise ValueError(f"a {self.classifier.kind} tells two classes apart: set suspicious_from")
        if isinstance(self.classifier, NetworkAlone) != (self.inputs == Inputs()):
            raise ValueError("a classifier needs inputs, and a network alone takes none")
        return self

    @property
    def features(self) -> tuple[str, ...]:
        """The graph's `features` input: the classifier's, and those that the descriptors are read from."""
        return features_of(DESCRIPTOR_FAMILIES + self.inputs.measured)

    @property
    def uses_bridge(self) -> bool:
        return self.network.bridge is not None

    def settings(self, descriptors: tuple[str, ...] = ()) -> GradeSettings:
        """Return the `grade` section of the bundle's manifest."""
        return GradeSettings(
            crop=self.crop, crop_margin=self.crop_margin, features=self.features, descriptors=descriptors
        )

    def scaled(self, share: float) -> Self:
        """Return the same recipe with `share` of the network's training steps."""
        schedules = {
            name: schedule.model_copy(update={"steps": max(1, math.ceil(schedule.steps * share))})
            for name, schedule in [("bridge", self.network.bridge), ("training", self.network.training)]
            if schedule
        }
        return self.model_copy(update={"network": self.network.model_copy(update=schedules)})


def features_of(families: tuple[str, ...]) -> tuple[str, ...]:
    """Expand names of features or families to feature names, in the pipeline's order."""
    prefixes = tuple(f"{family}." for family in families)
    return tuple(name for name in FEATURE_NAMES if f"{name}.".startswith(prefixes))


def load_recipe(name_or_path: str | Path) -> Recipe:
    """Load a built-in recipe by name, or a TOML file by path."""
    path = FOLDER / f"{name_or_path}.toml" if name_or_path in RECIPES else Path(name_or_path)
    try:
        return Recipe.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise RecipeError(f"{path} is neither a readable file nor one of {', '.join(RECIPES)}.") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise RecipeError(f"{path} is not TOML: {error}") from error
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(str, problem['loc'])) or 'recipe'}: {problem['msg']}"
            for problem in error.errors()
        )
        raise RecipeError(f"{path} is not a valid recipe. {'; '.join(problems)}") from error
