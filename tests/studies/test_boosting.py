"""The notebooks' boosted trees give scikit-learn's predictions, to the last bit."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from agency.studies.classifiers.boosting import BoostedTrees

RNG = np.random.default_rng(0)
ROWS = np.column_stack([RNG.normal(size=(1500, 2)), RNG.integers(0, 4, (1500, 2))])
MERIT = ROWS[:, 0] * ROWS[:, 2] + ROWS[:, 1] + RNG.normal(size=1500)
WITH_GAPS = np.where(RNG.random(ROWS.shape) < 0.2, np.nan, ROWS)
# Whole numbers are split halfway, so many of these lie exactly on a threshold.
PROBES = np.vstack([RNG.integers(-8, 9, (5000, 4)) / 2, [[np.inf] * 4, [-np.inf] * 4]])


@pytest.mark.parametrize(
    ("settings", "rows", "label", "is_quick"),
    [
        pytest.param({"max_depth": 3}, ROWS, MERIT > 0, True, id="8 leaves"),
        pytest.param({}, ROWS, MERIT > 0, True, id="31 leaves"),
        pytest.param({"max_leaf_nodes": 64}, ROWS, MERIT > 0, True, id="64 leaves"),
        pytest.param({"min_samples_leaf": 1000}, ROWS, MERIT > 0, True, id="no splits"),
        pytest.param({}, WITH_GAPS, np.isnan(WITH_GAPS[:, 0]), True, id="fitted with gaps"),
        pytest.param({"max_leaf_nodes": 65}, ROWS, MERIT > 0, False, id="65 leaves"),
        pytest.param({}, ROWS, np.digitize(MERIT, [-1, 1]), False, id="three classes"),
        pytest.param({"categorical_features": [2]}, ROWS, MERIT > 0, False, id="a category"),
    ],
)
def test_the_predictions_are_scikit_learns(settings, rows, label, is_quick):
    settings = {"max_iter": 10, "min_samples_leaf": 2} | settings
    ours = BoostedTrees(**settings).fit(rows, label)
    theirs = HistGradientBoostingClassifier(**settings).fit(rows, label)
    assert (ours.leaves_ is not None) == is_quick
    for asked in (ROWS, ROWS[:1], WITH_GAPS, PROBES if is_quick else PROBES[:-2]):
        assert np.array_equal(ours.predict_proba(asked), theirs.predict_proba(asked))
