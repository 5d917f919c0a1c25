"""A cost-sensitive random forest."""

from sklearn.ensemble import RandomForestClassifier

from training.grading.classifier import Classifier, FeatureMatrix
from training.grading.lowering.trees import lower_forest
from training.recipes.recipe import Forest


def fit_forest(examples: FeatureMatrix, settings: Forest, seed: int) -> Classifier:
    """Fit a random forest, with each row weighted by the inverse of its class's frequency."""
    answers = examples.answers
    forest = RandomForestClassifier(settings.trees, max_depth=settings.depth, random_state=seed)
    forest.fit(examples.columns, answers.classes, answers.weights / answers.shares[answers.classes])
    importances = dict(zip(examples.names, forest.feature_importances_.tolist(), strict=True))
    return Classifier(lower_forest(forest), importances)
